"""`look`: now."""

from oriel.looks.arguments import LookArguments
from oriel.looks.context import Call
from oriel.looks.draft import Draft
from oriel.looks.present import find_present, present_draft
from oriel.looks.refs import check_scale
from oriel.looks.since import look_for_change


def answer(call: Call, arguments: LookArguments) -> Draft:
    check_scale(arguments.box)
    if arguments.since or arguments.wait:
        return look_for_change(call, arguments)
    return present_draft(call, find_present(call, arguments.deck))
