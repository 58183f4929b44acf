"""`conversations`: its load-time checks, and what `diff` says of it."""

from collections.abc import Iterator

from runner.definitions.problems import Problem, warning
from runner.plugin.changes import Power
from runner.plugin.feature import CheckContext, Feature
from runner.plugin.snapshot import AgentSnapshot


def _check(context: CheckContext) -> Iterator[Problem]:
    definition = context.node.definition
    written = definition.written.entries["conversations"]
    if definition.seat and not definition.seat_file:
        yield Problem(written.key_place, "The agency holds the conversation, so this goes at the top of the file.")
    elif definition.options.get("conversations", {}).get("review") and not definition.options["history"]:
        yield warning(written.key_place, "With 'history: false' no conversation is kept, so there is none to review.")


def _powers(agent: AgentSnapshot) -> Iterator[Power]:
    if isinstance(settings := agent.settings.get("conversations"), dict) and settings.get("review"):
        text = "Staff with the right to review can now read colleagues' own conversations with it."
        yield Power(text, text, (("conversations", "review"),))


FEATURE = Feature(check=_check, powers=_powers)
