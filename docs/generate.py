"""Write the manual's generated tables from the code. Run with `make docs`; a test checks that they are current."""

import re
from pathlib import Path

from oriel.base.geometry import Size
from oriel.budget.profiles import PROFILES
from oriel.looks.arguments import ACTIONS

PAGES = sorted(Path(__file__).parent.glob("*.md"))


def table(*rows):
    head, *body = (f"| {' | '.join(map(str, row))} |" for row in rows)
    return "\n".join([head, "|---" * len(rows[0]) + "|", *body])


def tools():
    rows = [
        (f"`{name}`", action.description, " ".join(f"`{one}`" for one in action.arguments.names()), action.ceiling)
        for name, action in ACTIONS.items()
    ]
    return table(("Tool", "As a model is told", "Arguments", "Most tokens"), *rows)


def profiles():
    sizes = Size(1280, 720), Size(512, 288)
    rows = [(f"`{name}`", profile.models, *map(profile.image_tokens, sizes)) for name, profile in PROFILES.items()]
    return table(("Profile", "Models", *sizes), *rows)


def generated(page):
    makers = {maker.__name__: maker for maker in (tools, profiles)}
    pattern = r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)"
    text = page.read_text(encoding="utf-8")
    return re.sub(pattern, lambda found: f"{found[1]}{makers[found[2]]()}\n{found[3]}", text, flags=re.DOTALL)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(generated(page), encoding="utf-8")
