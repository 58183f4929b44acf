"""One entry under `tools`, as the module of its kind sees it."""

import zlib
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from runner.core.errors import EXIT_CODES
from runner.core.messages import Json, ToolSpec
from runner.definitions import options
from runner.definitions.files import path_from
from runner.definitions.loader import Definition
from runner.definitions.problems import DefinitionError, Problem
from runner.definitions.schema.validation import with_defaults
from runner.definitions.setting import Setting
from runner.definitions.shape import Shape
from runner.definitions.source import Place
from runner.engine.tool import Tool
from runner.formats.json_schema import full_schema
from runner.formats.schema_fields import field_paths, key_of
from runner.plugin.tool_kind import Access, ToolAction, ToolKind

if TYPE_CHECKING:
    from runner.oauth.sign_in import SignIn

# The longest that every provider accepts.
MAX_TOOL_NAME = 64
# The most that a `tool` seat takes, whose result is data and so is not cut to what a model has room for.
MAX_DATA_CHARACTERS, _MAX_DATA_ROWS = 4_000_000, 100_000
_TIMEOUT_MS = 30_000


class ToolStartError(DefinitionError):
    """The definition is sound, but a tool's server or program would not start."""

    status, kind = "failed", "tool"
    exit_code = EXIT_CODES[status]


class Declaration(NamedTuple):
    name: str
    kind: ToolKind
    # Valid by the schema, with defaults.
    settings: options.Tool
    definition: Definition
    # For a live toolset: the `Listing.tools` to build from, in place of asking for them.
    listing: list[Json] | None = None

    @property
    def access(self) -> Access:
        return self.kind.access(self.settings) if callable(self.kind.access) else self.kind.access

    @property
    def writes(self) -> bool | Literal["unknown"]:
        """Whether it changes anything, as far as can be told without building it."""
        if "readOnly" in self.settings:
            return not self.settings["readOnly"]
        return self.kind.writes(self.settings) if callable(self.kind.writes) else self.kind.writes

    @property
    def written(self) -> Setting:
        """Its settings with their places in the file."""
        return self.definition.written.nearest("tools", self.name)

    @property
    def parameters(self) -> Json:
        """Those in the file, the fixed ones included."""
        schema = full_schema(self.settings.get("parameters", {}))
        if not (self.fixed and self.kind.takes_fixed_names):
            return schema
        declared = {key_of(path[-1]) for path in field_paths(schema)}
        more: Json = {name: {} for name in self.fixed if key_of(name) not in declared}
        return schema | {"properties": schema.get("properties", {}) | more}

    @property
    def gives_data(self) -> bool:
        """Whether a `tool` seat takes its result, and not a model."""
        return self.definition.is_plain

    @property
    def max_result_characters(self) -> int | None:
        """None leaves it to the tool."""
        return MAX_DATA_CHARACTERS if self.gives_data else self.settings.get("maxResultChars")

    @property
    def timeout_seconds(self) -> float:
        return self.settings.get("timeoutMs", _TIMEOUT_MS) / 1000

    @property
    def fixed(self) -> Json:
        return self.settings.get("fixed", {})

    def is_fixed(self, parameter: str) -> bool:
        return key_of(parameter) in map(key_of, self.fixed)

    def prefixed(self, name: str) -> str:
        """The name under which one of a toolset's tools is offered. `prefix` is beside the kind's key or inside it."""
        inside = dict(self.settings).get(self.kind.name)
        prefix = self.settings.get("prefix") or (inside.get("prefix") if isinstance(inside, dict) else None)
        if not prefix:
            return name
        whole = f"{prefix}{'' if prefix.endswith(('_', '-')) else '_'}{name}"
        return whole if len(whole) <= MAX_TOOL_NAME else with_checksum(whole, whole)

    def parameter_place(self, name: str) -> Place:
        """Where a parameter is named."""
        declared = self.written.nearest("parameters")
        found = declared.get("properties", name) or self.written.get("parameters", name)
        return (found or self.written.get("fixed", name) or declared).key_place

    def spec(self, description: str = "", parameters: Json | None = None) -> ToolSpec:
        """What the model is told. The file's own description and parameters win over those given here."""
        schema = self.parameters if parameters is None or "parameters" in self.settings else parameters
        return ToolSpec(self.name, self.settings.get("description", description), schema)

    def path(self, *keys: str) -> Path:
        """Resolves the path setting at `keys`, from its file's folder. A shorthand, as in `table: a.csv`, counts."""
        setting = self.written.nearest(*keys)
        return path_from(setting.place, setting.value)

    def kind_settings(self, shorthand_for: str) -> dict[str, Any]:
        """The settings of a kind that may also be written as a single text, with their defaults."""
        value, shape = dict(self.settings)[self.kind.name], tool_shape().properties[self.kind.name]
        settings: dict[str, Any] = with_defaults({shorthand_for: value} if isinstance(value, str) else value, shape)
        if self.gives_data and "maxRows" in settings and not self.written.get(self.kind.name, "maxRows"):
            return settings | {"maxRows": _MAX_DATA_ROWS}
        return settings


def with_checksum(name: str, identity: str) -> str:
    """A tool's name with an ending that depends only on `identity`, cut so that it is not too long."""
    return f"{name[: MAX_TOOL_NAME - 9]}_{zlib.crc32(identity.encode(errors='replace')):08x}"


def tool_shape() -> Shape:
    return Shape.of_file("agent.schema.json").properties["tools"].others


class Listing(NamedTuple):
    """What a live toolset has now."""

    # In a form of its module's own. It is journalled and recorded.
    tools: list[Json]
    # Why the agent has to do without it.
    outage: str = ""
    # Anything else that the file's owner should hear of.
    remarks: Sequence[str] = ()


class LiveToolset(Protocol):
    @property
    def may_gain_tools(self) -> bool:
        """Whether it says that its list can change, or the agent was loaded without it."""

    async def current(self, *, is_new_turn: bool) -> Listing:
        """Asked before each model call, so it waits only briefly."""


class ToolModule(Protocol):
    """What the module of a ToolKind provides."""

    def check(self, tool: Declaration) -> Iterable[Problem]:
        """Optional. It may read files. It never starts a program, imports the writer's Python, or uses the network."""

    def build(self, tool: Declaration) -> list[Tool]:
        """Only after `check` found no error. Raises DefinitionError or ToolStartError."""

    async def probe(self, tool: Declaration) -> str:
        """Optional, for `doctor`. It tries what the tool depends on, changes nothing, and says what it found.

        It may block. Raises AgentrunError.
        """

    def sign_in(self, tool: Declaration) -> "SignIn | None":
        """Only for a kind that takes `signIn`: how `login`, `logout` and `doctor` find it. It uses no network."""

    def follow(self, tool: Declaration) -> LiveToolset:
        """Only for a kind that `is_live`. It starts nothing, and keeps open what `build` starts."""

    def schemas(self, tool: Declaration) -> dict[str, Json]:
        """Optional, where the file does not list the parameters: those of each tool, as far as `check` can tell."""

    def actions(self, tool: Declaration, written: Json, also_named: Collection[str]) -> Iterable[ToolAction]:
        """Only for a kind with no `action`. `written` keeps each ${NAME}; `also_named` are names in safety settings."""


# The tools that a model is given, each with the entry that it comes from.
Offered = list[tuple[Tool, Declaration]]
