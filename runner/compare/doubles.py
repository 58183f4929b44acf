"""The test doubles of a comparison, in which a tool that changes something needs no stand-in."""

from collections.abc import Awaitable, Callable
from typing import Any

from runner.core.messages import Json
from runner.engine.run import Run
from runner.engine.tool import Tool
from runner.plugin.tool_declaration import Declaration
from runner.testing.recording import Recording
from runner.testing.replay import Replay
from runner.testing.suite import Case, Suite

# What the model is told, so that it goes on to the answer that it would really give.
DONE = "Done."


async def _pretend(run: Run, args: Json) -> Any:
    return DONE


class Doubles(Replay):
    def __init__(self, suite: Suite, case: Case) -> None:
        super().__init__(suite, case, Recording(), None)
        # Tools' names. Two seats may each have a tool of one name, so a name can be in several.
        self.stood_in: set[str] = set()
        self.withheld: set[str] = set()
        self.real: set[str] = set()

    def tools(self, entry: Declaration, build: Callable[[], list[Tool]]) -> list[Tool]:
        tools = super().tools(entry, build)
        for tool in tools:
            is_stood_in = self._case.stand_ins.keys() & {tool.spec.name, entry.name}
            names = self.stood_in if is_stood_in else self.withheld if tool.execute is _pretend else self.real
            names.add(tool.spec.name)
        return tools

    def _in_place_of_write(self, name: str) -> Callable[[Run, Json], Awaitable[Any]]:
        return _pretend

    def is_harmless(self, request: Json) -> bool:
        """Whether approving this request makes nothing happen."""
        is_withheld = request["type"] == "tool" and request["action"] in self.withheld - self.real
        return is_withheld or request["type"] == "output"
