from oriel.cli import command

command()
