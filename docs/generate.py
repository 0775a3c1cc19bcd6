"""Write the manual's generated tables from the code. Run with `make docs`; a test checks that they are current."""

import re
from pathlib import Path
from typing import Any

from oriel.base.geometry import Size
from oriel.budget.profiles import PROFILES
from oriel.cli import COMMANDS
from oriel.looks.arguments import ACTIONS

PAGES = sorted(Path(__file__).parent.glob("*.md"))


def meaning(schema: dict[str, Any]) -> str:
    return (schema.get("description") or ", ".join(schema.get("enum", ["see below"]))).replace("|", "\\|")


def table(*rows):
    head, *body = (f"| {' | '.join(map(str, row))} |" for row in rows)
    return "\n".join([head, "|---" * len(rows[0]) + "|", *body])


def tools():
    sections = []
    for name, action in ACTIONS.items():
        rows = [
            (f"`{argument}`", schema["type"], meaning(schema))
            for argument, schema in action.arguments.properties().items()
        ]
        about = f"{action.description} At most {action.ceiling:,} tokens."
        sections.append(f"## `{name}`\n\n{about}\n\n{table(('Argument', 'Type', 'Meaning'), *rows)}")
    return "\n\n".join(sections)


def profiles():
    sizes = Size(1280, 720), Size(1024, 1024), Size(512, 288)
    rows = [(f"`{name}`", profile.models, *map(profile.image_tokens, sizes)) for name, profile in PROFILES.items()]
    return table(("Profile", "Models", *sizes), *rows)


def commands():
    return table(("Command", "Does"), *((f"`oriel {name}`", summary) for name, (_, summary) in COMMANDS.items()))


def generated(page):
    makers = {maker.__name__: maker for maker in (tools, profiles, commands)}
    pattern = r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)"
    text = page.read_text(encoding="utf-8")
    return re.sub(pattern, lambda found: f"{found[1]}{makers[found[2]]()}\n{found[3]}", text, flags=re.DOTALL)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(generated(page), encoding="utf-8")
