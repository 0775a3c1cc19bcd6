"""What a browser window's title says about it."""

import re
from functools import lru_cache

_BROWSER = re.compile(r"chrom|brave|edge|vivaldi|opera|thorium|firefox|librewolf|waterfox|floorp|\bzen\b|safari")
_DASH = re.compile(r" [-\u2013\u2014] ")
_EDGE_TABS = re.compile(r" and \d+ more pages?$")
_UNSEEN = dict.fromkeys((0xAD, 0x200B, *range(0x202A, 0x202F)))  # Soft hyphens, and marks of writing direction.

# Chrome and its kin say that a window is private only until its first page loads.
_PRIVATE_START_PAGES = (
    *("new incognito tab", "new private tab", "new inprivate tab", "neuer inkognitotab", "nuova scheda incognito"),
    *("nouvel onglet de navigation privée", "nueva pestaña de incógnito", "nova guia anônima", "yeni gizli sekme"),
    *("novo separador anónimo", "nieuw incognitotabblad", "nowa karta incognito", "новая вкладка инкогнито"),
    *("нова анонімна вкладка", "새 시크릿 탭", "新しいシークレット タブ", "新的无痕式标签页", "新無痕分頁"),
)
_PASSWORD_PAGES = (
    # Chromium's, Brave's and Edge's
    *("password manager", "passwortmanager", "gestionnaire de mots de passe", "gestor de contraseñas"),
    *("administrador de contraseñas", "gerenciador de senhas", "gestor de palavras-passe", "gestore delle password"),
    *("wachtwoordmanager", "menedżer haseł", "şifre yöneticisi", "менеджер паролей", "менеджер паролів"),
    *("비밀번호 관리자", "パスワード マネージャー", "密码管理工具", "密碼管理工具"),
    # Firefox's and Safari's
    *("passwords", "logins & passwords", "passwörter", "mots de passe", "contraseñas", "senhas", "wachtwoorden"),
    *("hasła", "пароли", "паролі", "비밀번호", "パスワード", "密码", "密碼"),
    # An extension in a tab or a window of its own
    *("1password", "bitwarden", "dashlane", "enpass", "keeper", "lastpass", "nordpass", "proton pass", "roboform"),
)
_MAKER = re.compile(r"^(google|microsoft)[ -]?| (d[eio] )?google$")
_PASSWORD_ADDRESS = re.compile(r"about:logins|\w+://(password-manager|(settings|wallet)/(\w+/)?passwords)")


def is_browser(program: str) -> bool:
    return bool(_BROWSER.search(program.casefold()))


def is_chromium(program: str) -> bool:
    """Whether it is Chromium or Chrome, whose kin draw their own toolbars."""
    return "chrom" in program.casefold()


@lru_cache(maxsize=256)
def shows_private_start_page(title: str, program: str) -> bool:
    return _page(title, program) in _PRIVATE_START_PAGES


@lru_cache(maxsize=256)
def shows_passwords(title: str, program: str) -> bool:
    """Only a page's whole title counts, so that an article about password managers is recorded."""
    page = _page(title, program)
    return _MAKER.sub("", page) in _PASSWORD_PAGES or bool(_PASSWORD_ADDRESS.match(page))


def names_its_browser(title: str) -> bool:
    """A page's window does, but on macOS; an installed web app's and the developer tools' do not."""
    *page, last = _DASH.split(title)
    return bool(page) and is_browser(last)


def _page(title: str, program: str) -> str:
    """The page's own title in lower case, without what the browser adds; empty for any other program."""
    if not is_browser(program):
        return ""
    title = " ".join(title.translate(_UNSEEN).casefold().split())
    if not names_its_browser(title):
        return title
    *parts, browser = _DASH.split(title)
    if len(parts) > 1 and ("edge" in browser or title.startswith(f"{parts[0]} \u2014 ")):
        parts.pop()  # Edge and Firefox add the profile's name.
    return _EDGE_TABS.sub("", " - ".join(parts))
