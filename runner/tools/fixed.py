"""Tools that do nothing themselves: one that returns a fixed value, and one that is left to the caller."""

from collections.abc import Collection
from typing import Any

from runner.core.messages import Json
from runner.engine.run import Run
from runner.engine.tool import Tool
from runner.plugin.tool_declaration import Declaration
from runner.plugin.tool_kind import ToolAction


def build(tool: Declaration) -> list[Tool]:
    async def give(run: Run, args: Json) -> Any:
        return tool.settings["returns"]

    return [Tool(tool.spec(), give if "returns" in tool.settings else None)]


def actions(tool: Declaration, written: Json, also_named: Collection[str]) -> list[ToolAction]:
    return [ToolAction(tool.name, "ask the calling program to act", not written.get("readOnly"), writes=False)]
