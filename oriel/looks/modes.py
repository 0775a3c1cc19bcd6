"""Drafting an action's answer in the mode that was asked for."""

from importlib import import_module

from oriel.looks.arguments import Arguments, ImageArguments, ReplayArguments
from oriel.looks.context import Call
from oriel.looks.draft import Draft


def draft_for(call: Call, arguments: Arguments) -> Draft:
    in_words = call.mode != "picture" and isinstance(arguments, ImageArguments)
    module = "replay_text" if in_words and isinstance(arguments, ReplayArguments) else call.action
    draft: Draft = import_module(f"oriel.looks.{module}").answer(call, arguments)
    if in_words and module == call.action:
        from oriel.looks.frame_text import with_frame_text

        return with_frame_text(call, draft, arguments)
    return draft
