"""Watch a live deck with a model behind any OpenAI-compatible endpoint: llama.cpp, Ollama, LM Studio.

Usage: python examples/orchestrator.py MODEL --url http://127.0.0.1:8080/v1 --profile qwen
"""

import argparse
import os
import sys
from dataclasses import replace
from urllib.parse import urlsplit

import openai

from oriel import Answer, Eyes, OrielError
from oriel.agent import Conversation, Loop

TOOL_ROUNDS = 3
TURNS_KEPT = 20  # Then only the last digests stay, so that a small model's context never fills.


class Watcher:
    """One conversation with the model, which may call Oriel's tools before each reply."""

    def __init__(self, eyes: Eyes, options: argparse.Namespace, name: str, task: str) -> None:
        self.eyes, self.options, self.name, self.task = eyes, options, name, task
        self.local = urlsplit(options.url).hostname in ("127.0.0.1", "localhost", "::1")
        # Neither a proxy nor a redirect may carry a local request off this machine.
        http = openai.DefaultHttpxClient(trust_env=not self.local, follow_redirects=False)
        key = os.environ.get("OPENAI_API_KEY") or "none"
        self.client = openai.OpenAI(base_url=options.url, api_key=key, http_client=http)
        self.talk, self.turns = Conversation("openai"), 0
        self.tools = self.talk.tools()

    def takes_tools(self) -> bool:
        """With no picture in the prompt, its length shows whether the tools are in it. If not, a warning is logged."""
        probe = Conversation("openai")
        probe.say("Hello.")
        request = probe.request(tools=self.tools, model=self.options.model, max_tokens=1)
        try:
            probe.reply(self.client.chat.completions.create(**request))
        except (openai.BadRequestError, openai.InternalServerError) as error:
            print(f"The server refused a request with tools, so none are offered: {error}", file=sys.stderr)
            return False
        return not probe.tools_dropped

    def reuse(self) -> str:
        prefix = self.talk.prefix
        if prefix.server_reuse is None:
            return f"{self.name}: the server reported no prefix reuse figures"
        counts = f"{prefix.cached_tokens} of {prefix.prompt_tokens} prompt tokens"
        return f"{self.name}: prefix reuse {prefix.server_reuse:.0%} by the server's count ({counts})"

    def __call__(self, look: Answer) -> None:
        if self.turns and self.turns % TURNS_KEPT == 0:
            self.talk.trim()
        self.turns += 1
        self.talk.see(self.cleared(look))
        for rounds_left in reversed(range(TOOL_ROUNDS + 1)):
            request = self.talk.request(self.task, self.tools, model=self.options.model, max_tokens=300)
            choice = {"tool_choice": "auto" if rounds_left else "none"} if self.tools else {}
            response = self.client.chat.completions.create(**request, **choice)
            calls = self.talk.reply(response)
            for call in calls:
                self.talk.result(call, self.cleared(call.run(self.eyes)))
            if not calls:
                print(f"{self.name}, look {look.look_id}: {response.choices[0].message.content!r}", flush=True)
                return

    def cleared(self, answer: Answer | OrielError) -> Answer | OrielError:
        """Without its picture, if that may show a person and would leave this machine."""
        if self.local or self.options.send_people or isinstance(answer, OrielError):
            return answer
        if self.eyes.audit(answer.look_id).meta["shows_person"] == "no":
            return answer
        print(f"look {answer.look_id}: picture withheld, as it may show a person; see --send-people", file=sys.stderr)
        return replace(answer, jpeg=None, text=f"{answer.text}\nnote: picture withheld, as it may show a person")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="the model's name at the endpoint")
    parser.add_argument("--url", default="http://127.0.0.1:8080/v1")
    parser.add_argument("--profile", default="qwen", help="the price profile of the model's family")
    parser.add_argument("--budget", type=int, default=600, help="tokens for each tactical look")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--send-people", action="store_true", help="let pictures that may show a person leave")
    options = parser.parse_args(arguments)
    try:
        with Eyes(model=options.profile, client="orchestrator") as eyes:
            quick = Watcher(eyes, options, "tactical", "You watch a screen. Say in one sentence what just changed.")
            slow = Watcher(eyes, options, "deliberate", "You watch a screen. Say what the user is doing.")
            flashes = []

            def reflex(reading):
                """It fires many times for each reply, so it only keeps count."""
                flashes.extend(moment.box for moment in reading.moments if moment.kind == "flash")

            loop = Loop(eyes, reflex=reflex, tactical=quick, deliberate=slow, tactical_budget=options.budget)
            with quick.client, slow.client:
                if not quick.takes_tools():
                    quick.tools = slow.tools = []
                loop.run(options.seconds)
            if flashes:
                print(f"reflex: {len(flashes)} came and went, the last in native:{flashes[-1]}")
            print(dict(loop.counts), quick.reuse(), slow.reuse(), sep="\n")
    except (OrielError, openai.OpenAIError) as error:
        sys.exit(f"orchestrator: {error}")


if __name__ == "__main__":
    main()
