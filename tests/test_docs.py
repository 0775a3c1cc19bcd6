"""The manual agrees with the product."""

import re
import shlex
from pathlib import Path

import pytest

from docs.generate import PAGES, generated
from oriel import cli
from oriel.looks.arguments import ACTIONS
from oriel.settings import Settings, load_settings

ROOT = Path(__file__).parent.parent
EVERY_PAGE = pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@EVERY_PAGE
def test_generated_tables_are_current(page):
    assert page.read_text(encoding="utf-8") == generated(page), "run `make docs`"


@EVERY_PAGE
def test_links_lead_somewhere_and_the_readme_lists_every_page(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        assert (target := page.parent / (name or page.name)).exists()
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
    assert page.name == "README.md" or f"docs/{page.name}" in (ROOT / "README.md").read_text(encoding="utf-8")


@EVERY_PAGE
def test_commands_shown_are_accepted(page):
    for line in "".join(blocks(page, "(?:sh|console)")).replace("\\\n", "").splitlines():
        if found := re.match(r"(?:\$ )?oriel (.*?)(?: [|&>].*)?$", line):
            words = cli.joined_words(shlex.split(found[1], comments=True))
            assert cli.build_parser(words).parse_args(words).command


@pytest.mark.parametrize("name", ["commands.md", "prices.md", "privacy.md"])
def test_settings_shown_are_accepted(name, tmp_path):
    for block in blocks(ROOT / "docs" / name, "toml"):
        (tmp_path / "oriel.toml").write_text(block, encoding="utf-8")
        assert load_settings(tmp_path).profile()


def test_every_setting_is_described():
    page = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    assert [name for name in Settings.model_fields if f"`{name}`" not in page] == []


def test_every_argument_is_described():
    page = (ROOT / "docs/tools.md").read_text(encoding="utf-8")
    names = {name for action in ACTIONS.values() for name in action.arguments.names()}
    assert [name for name in names if f"\n| `{name}` |" not in page] == []


def test_the_python_example_runs(capsys):
    (example,) = blocks(ROOT / "docs/tools.md", "python")
    exec(example)
    assert "of 500 tokens" in capsys.readouterr().out
