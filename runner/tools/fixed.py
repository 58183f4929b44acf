"""Tools that do nothing themselves: one that returns a fixed value, and one that is left to the caller."""

from typing import Any

from runner.core.messages import Json
from runner.definitions.problems import Problem
from runner.engine.run import Run
from runner.engine.tool import Tool
from runner.plugin.declaration import Declaration


def check(tool: Declaration) -> list[Problem]:
    return []


def build(tool: Declaration) -> list[Tool]:
    async def give(run: Run, args: Json) -> Any:
        return tool.settings["returns"]

    return [Tool(tool.spec(), give if tool.kind == "returns" else None)]
