"""`oriel doctor`."""

from argparse import ArgumentParser, Namespace

from oriel.base.errors import OrielError
from oriel.cli.options import add_json_option, print_json
from oriel.doctor.checks import examine
from oriel.doctor.finding import Finding


def configure(parser: ArgumentParser, command: str) -> None:
    parser.add_argument("--names", action="store_true", help="also list window titles, device names and addresses")
    add_json_option(parser)


def run(options: Namespace) -> None:
    made: list[tuple[str, Finding]] = []
    for section, finding in examine(options.home, names=options.names):
        if not options.json:
            if not made or made[-1][0] != section:
                print(section)
            words = f"{finding.subject:<24}  {finding.detail}".strip()
            print(f"  {finding.state:<4}  {words}", flush=True)  # The next source may take a while to answer.
        made.append((section, finding))
    if options.json:
        print_json({"findings": [{"section": section, **finding._asdict()} for section, finding in made]})
    elif not options.names:
        print("This report has no titles, device names or addresses, so it is safe to paste. --names shows them.")
    if failures := sum(finding.state == "fail" for _, finding in made):
        raise OrielError(f"{failures} of the checks failed. Each says how to mend it.")
