"""What the bundle and the plugin start. A host may run this with no arguments, so the usual ones are here."""

import sys

from oriel.cli import main

sys.exit(main(["serve", "--record", *sys.argv[1:]]))
