"""From the entries under `tools` to tools. Each kind has a module, imported when it is used."""

from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from typing import cast

from runner.definitions.loader import Definition
from runner.definitions.problems import Problem
from runner.engine.tool import Tool
from runner.plugin.declaration import Declaration, Kind

_MODULES = {
    "returns": "fixed",
    "handledByCaller": "fixed",
    "http": "http",
    "openapi": "openapi",
    "table": "table",
    "command": "command",
    "python": "python",
    "mcp": "mcp",
    "clock": "clock",
    "calculator": "calculator",
    "readFile": "files",
    "listFiles": "files",
    "writeFile": "files",
    "fetchPage": "fetch_page",
}
_TIMEOUT_MS = 30_000


def declarations(definition: Definition) -> list[Declaration]:
    return [Declaration(name, settings, definition) for name, settings in definition.tools.items()]


def _module(tool: Declaration) -> Kind:
    return cast(Kind, import_module(f"runner.tools.{_MODULES[tool.kind]}"))


def problems_of(tool: Declaration) -> Iterator[Problem]:
    """Nothing is said of a tool that is already known to have something wrong with it."""
    if tool.kind in _MODULES and not any(item.has_errors for item in tool.written.walk()):
        yield from _module(tool).check(tool)


def build_tools(tool: Declaration) -> list[Tool]:
    return [with_limits(one, tool) for one in _module(tool).build(tool)]


def with_limits(built: Tool, tool: Declaration) -> Tool:
    settings = tool.settings
    timeout_ms = settings.get("timeoutMs", None if built.delegates else _TIMEOUT_MS)
    return replace(
        built,
        changes_world=not settings["readOnly"] if "readOnly" in settings else built.changes_world,
        source=tool.name,
        timeout_seconds=timeout_ms and timeout_ms / 1000,
        max_result_characters=settings.get("maxResultChars", built.max_result_characters),
    )
