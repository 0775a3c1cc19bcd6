"""Finding what is shaped like a credential in a line of text, so that it is neither stored nor quoted.

The rules of detect-secrets know providers' keys as they are issued. OCR drops and misreads characters, and screens cut
and wrap lines, so the rules here go by what survives that: a label, a prefix, or letters in no order. None of them
takes plain hexadecimal for a credential, which is what leaves hashes, UUIDs and error codes alone.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache

REDACTED = "[redacted]"
Span = tuple[int, int]

# They take a SHA-512 in base64, a key's heading, and `user:password@` in a manual for secrets.
_UNUSED_DETECTORS = ("AzureStorageKeyDetector", "PrivateKeyDetector", "BasicAuthDetector")
_LONG = re.compile(r"[A-Za-z0-9]{12}")
_RUN = re.compile(r"(?<![\w+/-])[\w+/-]{16,}(?:==?(?!\w))?", re.ASCII)
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_WORD = re.compile(r"(?=[A-Z]?[a-z]{0,3}[aeiouy]|[AEIOU])[A-Za-z][a-z]{2,}")
_NO_SECRET_FOLLOWS = re.compile(
    r"(?:sha-?\d+|md5|\bh1|hash|digest|checksum|etag|(?:\b|_)id|base64|ssh-\w+|nistp\d+)[\"']?[-:=, ]+[\"']?$", re.I
)
_HASH = re.compile(r"sha\d+-|req_|_Z[A-Z]")
_FOLDERS = re.compile(r"(?:(?:[a-z][a-z_-]*|v?\d)?/)*(.*?)(?:/[a-z]*)*")
_FRAGMENT = re.compile(r"[ .]([\w+/=-]+)", re.ASCII)
_PREFIXED = re.compile(
    r"(?<![A-Za-z0-9])(?:"
    r"(?:gh[pousr]|github[_ ]?pat|glpat|xox[abeprs]|xapp|whsec|shp(?:at|ss)|dop[_ ]v1|[sr]k[_ ](?:live|test))[_ -]{0,2}"
    r"|(?:sk|hf|npm|gsk|xai|pplx|hvs)[_.-]|AIza|dapi|ya29\.|AGE-SECRET-KEY-"
    r")(?P<body>[\w-]{8,})|A[KS][Il1]A(?=[A-Z]*\d|[A-Z]{16}\b)[A-Z0-9][A-Za-z0-9]{9,}|\beyJ[\w-]{12,}(?:\.[\w-]+)*",
    re.ASCII,
)
KEY_HEADING = re.compile(r"BEGIN[A-Z0-9 ]{0,20}PRIVATE ?KEY(?: ?BLOCK)?-*")
_KEY = re.compile(KEY_HEADING.pattern + r"(?:\\n|\s)*([A-Za-z0-9+/]{16}[\w+/=\\\s]*)")
_CARD = re.compile(
    r"(?<![\w-])(?<!\d\.)(?!(?<=\d, )\d{4},)"
    r"(?:(?:4\d|5[1-5]|2[2-7]|6[0245]|35)\d\d(?:(?:[ -]?\d{4}){3}|(?:, \d{4}){3}(?!, \d))"
    r"|3[47]\d\d[ -]?\d{6}[ -]?\d{5})"
    r"(?![\w-]|\.\d)"
)
# OCR may misread the colon of a login, so a long name with a digit in it counts too.
_LOGINS = re.compile(
    r":// ?(?P<url>[^\s/:@\[]{0,200}: ?[^\s/]{1,400}|(?=[^\s/@]{0,99}\d)[^\s/@]{10,400}) ?@"
    r"|\bcur[l1I]\b.{0,200}? (?:-u|--user)[ =]?[\"']?[^\s:]+:(?P<curl>[^\s\"']+)"
    r"|\b(?:mysq[l1I]\w*|mariadb|sshpass(?= -p)|docker [l1I]ogin)\b.{0,200}? -p ?(?<!mysql -p )(?P<option>\S+)"
)
_PASSWORD = (
    r"pass[_ ]?(?:w[o0]rd|wd|phrase|code|wort)|pwd|(?<![a-z])(?:pass|psk)(?==)|(?<=_)pass|contraseña|密码|パスワード"
)
_NUMBER = r"(?<![a-z])(?:cv[vc]2?|pin(?: code)?|(?:security|verification|one-time) code|card number)"
_TOKEN = (
    r"t[o0]ken|secret|credentials?|authorization|cookie|(?<![a-z])(?:auth|sig|signature)(?==)|(?<=[_?&])key"
    r"|(?:api|access|secret|private|auth|account|client|licen[cs]e|encryption|signing|master|recovery)[_ -]?key"
)
_NAME = rf"(?:(?P<password>{_PASSWORD})|(?P<number>{_NUMBER})|{_TOKEN})(?:[_ ]?(?:key|base))*"
_HINT = re.compile(
    "pass|pwd|psk|contras|密码|パス|cv[vc]|pin|code|card|t[o0]ken|secret|cred|auth|cookie|sig|key|bearer"
)
_LABEL = re.compile(
    rf"(?:{_NAME}(?:[\"'\]]{{0,2}} {{0,9}}(?P<sign>:=|=>|[:=\N{{FULLWIDTH COLON}}](?![:=]))"
    r"| (?P<verb>is):?(?= )|[;t]?(?= ))"
    r" *(?:[\"']?(?:bearer|basic|token) +)?|\bbearer +)"
    r"(?=[bfr]?(?P<quote>[\"'`“‘])(?P<inner>[^\"'`”’]*)|(?P<bare>\S+))",  # noqa: RUF001
    re.I,
)
_ONLY_LABEL = re.compile(rf"(?:^(?:[\w'-]+ ){{0,3}}\w*?{_NAME}|{_NAME.replace('?P<', '?P<_')}[\"']? ?[:=])$", re.I)
_STAND_IN = re.compile(r"\[redacted|\$[{(]|\$[A-Za-z_:]+\W*$|\{|<.*>|<[a-z_ -]+$|%[s(]|%\w+%|[\W_xX]*$|~?\.{0,2}/\w+/")
_CODE = re.compile(
    r"[&*!(\[]*[A-Za-z_][\w.:]*(?:[(\[]|<[A-Za-z]|->)"
    r"|[&*]?[A-Za-z_]+(?:\??\.[A-Za-z_]+)+\W*$|[A-Za-z_]+[,;):]+$"
)
_NAME_OF_VALUE = re.compile(r"[a-z]*(?:_[a-z]+)+|[A-Z]*(?:_[A-Z]+)+|[A-Za-z]*(?:[Pp]assword|[Pp]asswd|PASSWORD|pwd)")
_NO_VALUE = frozenset(
    """a an and any at await bool boolean bytes can cannot changed command empty enter error expired failed
    false field forgot hidden if in incorrect int invalid is lambda missing must new nil no none not null ok on off
    option optional options or please required reset set should sorry str string text that the this to too true
    undefined unset updated valid weak wrong yes you your""".split()  # noqa: SIM905
)


def redacted(text: str) -> str:
    """`text` with `[redacted]` in place of each credential. Doing it twice changes nothing more."""
    return without(text, credentials_in(text))


def credentials_in(text: str) -> list[Span]:
    spans = [*_labelled(text), *_logins(text), *_cards(text), *(found.span(1) for found in _KEY.finditer(text))]
    keys = [*_prefixed(text), *_scrambled(text), *(_issued(text) if _LONG.search(text) else ())]
    return spans + [(start, _end_of_key(text, end)) for start, end in keys]


def without(text: str, spans: Iterable[Span]) -> str:
    """Spans may overlap, and lie partly or wholly outside the text."""
    parts: list[str] = []
    reached = 0
    for start, end in sorted(spans):
        if max(start, reached) < min(end, len(text)):
            if start > reached or not parts:
                parts += [text[reached : max(0, start)], REDACTED]
            reached = end
    return "".join(parts) + text[reached:]


def is_value_of(label: str, text: str) -> bool:
    """Whether a line is the value of a label that stands alone, beside it or above it."""
    if not could_be_value(text) or not _ONLY_LABEL.search(label := label[-80:].strip(" *")):
        return False
    return redacted(joined := f"{label.rstrip(':= ')}: {text}") != joined


def could_be_value(text: str) -> bool:
    """A word or a number alone on its line, and no word of any language."""
    return bool(re.fullmatch(r"[!-~]{6,}(?: [!-~]+)?|\d[\d -]{2,}", text)) and is_fragment(text.split()[0])


def is_fragment(word: str) -> bool:
    """Whether it could be a piece of a key or a password, unlike `Done`, `README.md` or `user@host:~$`."""
    return bool(re.search(r"[0-9]|[a-z][A-Z]{2}|[A-Z]{2}[a-z]|[a-z][A-Z][a-z]?(?![a-z])|\w[!#%^*+]|=$", word))


@cache
def _library_rules() -> list[re.Pattern[str]]:
    """Only its patterns are used. Its detectors can also try a key on the provider's server, and are never run."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.plugins.base import RegexBasedDetector

    kinds: Iterable[type] = get_mapping_from_secret_type_to_class().values()
    detectors = [kind() for kind in kinds if issubclass(kind, RegexBasedDetector)]
    return [rule for one in detectors if type(one).__name__ not in _UNUSED_DETECTORS for rule in one.denylist]


def _issued(text: str) -> Iterator[Span]:
    if re.search(r"[0-9]", text):
        for rule in _library_rules():
            for found in rule.finditer(text):
                start, end = found.span(next((n for n, part in enumerate(found.groups(""), 1) if len(part) > 15), 0))
                if is_fragment(text[start:end]):
                    yield start, end


def _prefixed(text: str) -> Iterator[Span]:
    for found in _PREFIXED.finditer(text):
        parts = re.split("[_-]", found["body"] or "")
        if not found["body"] or any(len(part) >= 20 or (len(part) >= 8 and _is_mixed(part)) for part in parts):
            yield found.span()


def _is_mixed(word: str) -> bool:
    """A name changes between letters, capitals and digits far less often than a key does."""
    return len(_PIECE.findall(word)) >= 0.3 * len(word) and sum(map(len, _WORD.findall(word))) < 0.7 * len(word)


def _scrambled(text: str) -> Iterator[Span]:
    for run in _RUN.finditer(text):
        if not any(map(_is_scrambled, re.findall(r"[A-Za-z0-9+]{16,}", run[0]))):
            continue
        if not (_HASH.match(run[0]) or _NO_SECRET_FOLLOWS.search(text[max(0, run.start() - 20) : run.start()])):
            yield (_FOLDERS.fullmatch(text, *run.span()) or run).span(1)


def _is_scrambled(word: str) -> bool:
    small, capitals = sum(map(str.islower, word)), sum(map(str.isupper, word))
    if min(small, capitals) < 0.15 * len(word) or len(re.findall("[G-Zg-z]", word)) < 0.25 * len(word):
        return False
    return len(_PIECE.findall(word)) >= 0.36 * len(word) and sum(map(len, _WORD.findall(word))) < 0.55 * len(word)


def _end_of_key(text: str, end: int) -> int:
    """A misread key runs on past its rule's length, and past spaces that are not on the screen."""
    end += len(re.split(r"[^\w+-]", text[end:], maxsplit=1, flags=re.ASCII)[0])
    while (more := _FRAGMENT.match(text, end)) and _goes_on(text[max(0, end - 4) : end], more[1]):
        end = more.end()
    return end


def _goes_on(tail: str, word: str) -> bool:
    """Whether a word is more of the key that ends so."""
    if re.fullmatch(r"(?i)[0-9a-f]{7,}", tail + word) and re.search(r"\d", word):
        return True
    is_alike = re.search("[a-z].*[A-Z]|[A-Z]{2}", word) or (len(word) >= 8 and re.search(r"\d[a-z]+\d", word))
    return bool(is_alike) and _is_mixed(word) and is_fragment(word) and "=" not in word.rstrip("=")


def _cards(text: str) -> Iterator[Span]:
    for found in _CARD.finditer(text):
        digits = [int(digit) for digit in reversed(found[0]) if digit.isdigit()]
        if (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0:  # Luhn's check.
            yield found.span()


def _logins(text: str) -> Iterator[Span]:
    for found in _LOGINS.finditer(text):
        if found.lastgroup and not _STAND_IN.match(found[found.lastgroup].split(":")[-1]):
            yield found.span(found.lastgroup)


def _labelled(text: str) -> Iterator[Span]:
    for found in _LABEL.finditer(text) if _HINT.search(text.lower()) else ():
        start, end = found.span("inner" if found["quote"] else "bare")
        if not found["quote"] and re.search(r"[?&;][\w-]*$", text[max(0, found.start() - 30) : found.start()]):
            end = start + len(re.split("[&;]", found["bare"])[0])  # In a URL or a connection string.
        if found["number"]:
            if (found["sign"] or found["verb"]) and (digits := re.match(r"\d(?:[ -]?\d){2,}\b", text[start:])):
                yield start, start + digits.end()
        elif _is_secret(found, text[start:end]):
            words = re.fullmatch(r"[a-z]+(?: [a-z]+)+", text[start:]) if found["sign"] == ":" else None
            yield start, len(text) if words else end if found["quote"] else _end_of_key(text, end)


def _is_secret(label: re.Match[str], value: str) -> bool:
    word, before = value.rstrip(".,;!?)\"'"), label.string[max(0, label.start() - 30) : label.start()]
    if _STAND_IN.match(value) or (not label["quote"] and _CODE.match(value)):
        return False
    is_stated = label["sign"] or (label["verb"] and re.search(r"\b(?:my|our|wi-?fi) $", before, re.I))
    is_option = re.search(r"(?:^| )--[a-z-]*$", before) and not word.startswith("-") and not word.isupper()
    if label["password"] and (is_stated or is_option):
        is_prompt = label["quote"] and not re.match(r"\w", value[:1]) and not is_fragment(value)
        return len(word) > 2 and not (
            is_prompt or word.lower().lstrip("(") in _NO_VALUE or _NAME_OF_VALUE.fullmatch(word)
        )
    if " " in word or "://" in word or not is_fragment(word):
        return False
    if label["password"] and label["verb"]:
        return len(word) >= 4
    if is_stated or is_option or label["verb"] or label["password"]:  # As in .netrc, or with the colon misread.
        return len(word) >= 8 and (_is_mixed(word) or bool(re.search(r"[a-z]\d|\d[a-z]|\d{8}", word, re.I)))
    return len(word) >= 16 and _is_mixed(word)
