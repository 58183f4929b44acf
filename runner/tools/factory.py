"""Builds the tools of an entry under `tools`, with the module that its kind names."""

from dataclasses import replace
from importlib import import_module
from typing import cast

from runner.engine.tool import Tool
from runner.plugin.tool_declaration import Declaration, ToolModule
from runner.plugin.tool_kind import ToolKind


def module_of(kind: ToolKind) -> ToolModule:
    return cast(ToolModule, import_module(f"runner.tools.{kind.module}"))


def build_tools(tool: Declaration) -> list[Tool]:
    return [with_limits(with_prefix(one, tool), tool) for one in module_of(tool.kind).build(tool)]


def with_prefix(built: Tool, tool: Declaration) -> Tool:
    return replace(built, spec=replace(built.spec, name=tool.prefixed(built.spec.name)))


def with_limits(built: Tool, tool: Declaration) -> Tool:
    """Applies the settings that every kind has. Only `readOnly` can make a tool count as a read against its kind."""
    settings = tool.settings
    return replace(
        built,
        changes_world=bool(tool.writes) or (built.changes_world and "readOnly" not in settings),
        source=tool.name,
        timeout_seconds=None if built.delegates and "timeoutMs" not in settings else tool.timeout_seconds,
        max_result_characters=tool.max_result_characters or built.max_result_characters,
    )
