"""Finds the `${NAME}`s that a test on the real model can do without."""

from collections.abc import Iterable, Iterator

from runner.definitions.loader import Definition
from runner.definitions.setting import Setting
from runner.definitions.source import Place
from runner.plugin.node import Node
from runner.testing.suite import Case
from runner.tools.kinds import declarations

# A test takes no message from outside and tells nobody of its runs.
_NEVER_USED = (
    *(("channels",), ("schedule",), ("on",), ("observability",)),
    *(("hitl", "handler", "webhook"), ("hitl", "handler", "headers")),
)
# The settings of a tool that only a real call uses. The others shape what the model is offered, or when it must ask.
_OF_A_CALL = (
    *(("http", name) for name in ("url", "headers", "query", "json", "form", "signIn")),
    *(("openapi", name) for name in ("baseUrl", "headers", "signIn")),
    *(("sql", "database"), ("command",), ("env",)),
)


def optional_variables(agent: Node, cases: Iterable[Case]) -> set[Place]:
    """Where an unset variable does no harm. `agent` was checked as `validate` does, so it lists those that are unset.

    A stand-in in any of `cases` is enough, since the others may never call that tool.
    """
    stood_in = {name for case in cases for name in case.stand_ins}
    unused = (one for node in agent.walk() for one in _unused_settings(node.definition, stood_in))
    return {problem.place for setting in unused for item in setting.walk() for problem in item.unfilled}


def _unused_settings(definition: Definition, stood_in: set[str]) -> Iterator[Setting]:
    written = definition.written
    found = [written.get(*path) for path in _NEVER_USED]
    found += [trigger.get("secret") for trigger in written.entries_at("triggers").values()]
    for tool in declarations(definition):
        # A stand-in that is named after none of the file's entries is for a tool of a toolset.
        may_have_one = tool.kind.is_toolset and stood_in - definition.tools.keys()
        if tool.name in stood_in or may_have_one or tool.writes:
            found += [tool.written.get(*path) for path in _OF_A_CALL]
            found += [address for address in [tool.written.get("http")] if address and not address.entries]
    return filter(None, found)
