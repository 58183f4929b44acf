"""What the schema cannot say about tools."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from runner.core.text import listing
from runner.definitions.problems import Fix, Problem, warning
from runner.definitions.schema.shape import Shape
from runner.definitions.setting import Setting
from runner.definitions.source import Place
from runner.formats.json_schema import ref_resolves

# The strictest provider's rule.
_TOOL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
KINDS = ("returns", "http", "table", "command", "python", "mcp", "openapi", "agent", "builtin")
SERVER_TOOLS = ("webSearch", "webFetch", "advisor")
_FILE_TOOLS = ("readFile", "listFiles", "writeFile")
_DESCRIBED_HERE = ("returns", "http", "table", "command", "handledByCaller")
# The settings that only some tools have, and which those are, by kind or by the name of a builtin.
_ONLY_FOR = {
    "maxUses": SERVER_TOOLS,
    "allowedDomains": ("fetchPage", "webSearch", "webFetch"),
    "blockedDomains": ("fetchPage", "webSearch", "webFetch"),
    "model": ("advisor",),
    "folder": _FILE_TOOLS,
    "env": ("command",),
    "readOnly": ("http", "command", "python", "mcp", "openapi", "handledByCaller"),
    "parameters": (*_DESCRIBED_HERE, "python"),
}
_NEEDED_BY = {"advisor": "model", **dict.fromkeys(_FILE_TOOLS, "folder")}


def kind_of(settings: Mapping[str, Any]) -> str:
    """For a builtin, its name."""
    kind = next((kind for kind in settings if kind in KINDS), "handledByCaller")
    return str(settings["builtin"]) if kind == "builtin" else kind


def check_tools(tools: Setting, problems: list[Problem], provided: Collection[str]) -> None:
    """It also turns a list of tools into a map. A program carries out the `provided` ones."""
    if isinstance(tools.value, list):
        tools.value = _by_name(tools.value, problems)
    for name, tool in tools.entries.items():
        place = tool.key.place if tool.key else tool.nearest("name").place
        problems += _name_problems(name, tool, place)
        problems += dangling_references(tool.entries.get("parameters"))
        problems += () if name in provided else _kind_problems(name, tool, place)


def _name_problems(name: str, tool: Setting, place: Place) -> Iterator[Problem]:
    if (written := tool.entries.get("name")) and written.value != name:
        message = f"This tool is already called '{name}', on line {place.line}."
        yield Problem(written.place, message, "Remove this line, or make the two names the same.")
    if not _TOOL_NAME.fullmatch(name):
        tidy = re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_")
        fix = Fix.replacing(place, tidy, certain=False) if _TOOL_NAME.fullmatch(tidy) else None
        hint = "Use up to 64 plain letters, digits, _ and -, and start with a letter."
        yield Problem(place, f"Models do not accept '{name[:80]}' as the name of a tool.", hint, fix)


def _kind_problems(name: str, tool: Setting, place: Place) -> Iterator[Problem]:
    settings = tool.entries
    kinds = [kind for kind in settings if kind in KINDS]
    by_caller = settings.get("handledByCaller")
    if len(kinds) > 1:
        message = f"'{name}' has both '{kinds[0]}' and '{kinds[1]}', and a tool does one thing."
        yield Problem(settings[kinds[1]].key_place, message, "Keep one, or make two tools.")
        return
    if tool.has_errors:
        return
    if kinds and by_caller and by_caller.value:
        message = f"'{name}' has '{kinds[0]}', so it cannot also be handled by the caller."
        yield Problem(by_caller.key_place, message, "Keep one of the two.")
    elif not kinds and not (by_caller and by_caller.value):
        message = f"'{name}' has nothing that carries it out, so the run will end when the model calls it."
        yield warning(
            place,
            message,
            "Give it http, table or returns or, if a program of yours carries it out,  handledByCaller: true",
        )
    kind = kind_of(tool.plain())
    for setting, suited in _ONLY_FOR.items():
        if setting in settings and kind not in suited:
            message = f"'{setting}' has no effect on a tool of the kind {kind}."
            yield Problem(settings[setting].key_place, message, f"It is for {listing(suited)}. Remove it.")
    if "description" not in settings and kind in _DESCRIBED_HERE:
        message = f"'{name}' has no description, so the model has to guess what it is for."
        yield warning(place, message, "Add one under it:  description: What it does, and when to use it.")
    if (needed := _NEEDED_BY.get(kind)) and needed not in settings:
        about = Shape.of_file("agent.schema.json").properties["tools"].others.properties[needed]
        yield Problem(
            place,
            f"'{name}' needs '{needed}'.",
            f"{about.get('description')}\nFor example:  {needed}: {about.get('examples')[0]}",
        )
    for setting in settings.keys() & {"askWhen", "timeoutMs", "maxResultChars"} if kind in SERVER_TOOLS else ():
        yield Problem(
            settings[setting].key_place, f"The provider runs {kind} itself, so '{setting}' cannot apply.", "Remove it."
        )
    if (whole := tool.nearest("parameters", "type")).value == "array":
        yield Problem(whole.place, "A tool's parameters are a group, not a list.", "Give the list a name.")


def dangling_references(fields: Setting | None) -> Iterator[Problem]:
    for item in fields.walk() if fields else ():
        reference = item.entries.get("$ref")
        if fields and reference and not ref_resolves(str(reference.value), fields.plain()):
            yield Problem(
                reference.place, "This $ref leads nowhere.", "It can point only within this schema, as #/$defs/name."
            )


def _by_name(tools: list[Setting], problems: list[Problem]) -> dict[str, Setting]:
    named: dict[str, Setting] = {}
    for tool in tools:
        name = tool.entries.get("name")
        if name and named.setdefault(name.value, tool) is not tool:
            lines = f"{named[name.value].nearest('name').place.line} and {name.place.line}"
            problems.append(
                Problem(name.place, f"Two tools are called '{name.value}', on lines {lines}.", "Rename one.")
            )
    return named
