"""One entry under `tools`, as the module of its kind sees it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from runner.core.errors import EXIT_CODES
from runner.core.messages import Json, ToolSpec
from runner.definitions import options
from runner.definitions.files import path_from
from runner.definitions.loader import Definition
from runner.definitions.problems import DefinitionError, Problem
from runner.definitions.setting import Setting
from runner.definitions.tool_checks import kind_of
from runner.engine.tool import Tool
from runner.formats.json_schema import full_schema


class ToolStartError(DefinitionError):
    """The definition is sound, but a tool's server or program would not start."""

    status, kind = "failed", "tool"
    exit_code = EXIT_CODES[status]


class Declaration(NamedTuple):
    name: str
    # Valid by the schema, with defaults.
    settings: options.Tool
    definition: Definition

    @property
    def kind(self) -> str:
        return kind_of(self.settings)

    @property
    def written(self) -> Setting:
        """For the places of its settings."""
        return self.definition.written.nearest("tools", self.name)

    @property
    def parameters(self) -> Json:
        return full_schema(self.settings.get("parameters", {}))

    def spec(self, description: str = "", parameters: Json | None = None) -> ToolSpec:
        """The file's own description and parameters win over those given here."""
        schema = self.parameters if parameters is None or "parameters" in self.settings else parameters
        return ToolSpec(self.name, self.settings.get("description", description), schema)

    def path(self, *keys: str) -> Path:
        """The path under these keys, or under as many of them as are written."""
        setting = self.written.nearest(*keys)
        return path_from(setting.place, setting.value)

    def group(self, shorthand_for: str) -> dict[str, Any]:
        """The settings of a kind that may also be written as a single text, with their defaults."""
        from runner.definitions.schema.shape import Shape
        from runner.definitions.schema.validation import with_defaults

        value = dict(self.settings)[self.kind]
        shape = Shape.of_file("agent.schema.json").properties["tools"].others.properties[self.kind]
        settings: dict[str, Any] = with_defaults({shorthand_for: value} if isinstance(value, str) else value, shape)
        return settings


class Kind(Protocol):
    """A module for one or more kinds of tool."""

    def check(self, tool: Declaration) -> Iterable[Problem]:
        """It may read files. It never starts a program, imports the writer's Python, or uses the network."""

    def build(self, tool: Declaration) -> list[Tool]:
        """Only after `check` found no error. Raises DefinitionError or CannotStart."""


Offered = list[tuple[Tool, Declaration]]
