"""A tool for each operation in an OpenAPI file."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from runner.core.messages import Json, ToolSpec
from runner.core.text import listing, nearest, shorten
from runner.definitions.path_suggestions import read_named, suggest
from runner.definitions.problems import DefinitionError, Problem, warning
from runner.definitions.setting import Setting
from runner.engine.run import Run
from runner.engine.tool import Tool
from runner.plugin.changes import quote
from runner.plugin.tool_declaration import Declaration
from runner.plugin.tool_kind import ToolAction
from runner.tools import request_parts as parts
from runner.tools.kinds import READ_METHODS
from runner.tools.openapi_file import FORM, Argument, Inputs, Operation, operations_in
from runner.tools.openapi_schemas import UnusableOperation
from runner.tools.placeholders import as_text, check_placeholders, values_for

# The fewest that a large provider accepts in one request.
_MAX_TOOLS = 128


def check(tool: Declaration) -> Iterator[Problem]:
    written = tool.written.nearest("openapi")
    file = written.nearest("path")
    yield from parts.header_problems(written)
    if headers := written.entries.get("headers"):
        yield from check_placeholders(tool, headers)
    if (base := written.entries.get("baseUrl")) and "{{" in base.value:
        yield Problem(base.place, "'baseUrl' cannot have a placeholder in it.", "Write it out, or use ${SHOP_URL}.")
    elif base:
        yield from parts.address_problems(base)
    if not all(map(parts.is_known, written.entries.get("allow", file).walk())) or not parts.is_known(file):
        return
    try:
        everything = _all(tool)
    except DefinitionError as error:
        yield from error.problems
        return
    allowed: dict[str, Setting] = {one.value: one for one in getattr(written.entries.get("allow"), "value", [])}
    for name, item in allowed.items():
        if everything and not any(name in (one.id, one.name) for one in everything):
            message, ids = f"{file.value} has no operation called '{name}'.", [one.id for one in everything]
            close, hint = nearest(name, ids), shorten(f"It has {listing(ids)}.", 400)
            yield suggest(item, message, close, hint)
    names: list[str] = []
    for one in _allowed(tool):
        try:
            one.inputs(tool.kind_settings("path").get("headers", {}))
        except UnusableOperation as reason:
            if asked := allowed.get(one.id) or allowed.get(one.name):
                yield Problem(asked.place, f"'{one.id}' cannot be a tool: {reason}.", "Remove it from 'allow'.")
            else:
                yield warning(file.place, f"'{one.id}' is left out: {reason}.", "List those you want under 'allow'.")
            continue
        if one.name in names:
            yield Problem(file.place, f"Two operations are called '{one.name}'.", "Change the operationId of one.")
        if not base and not parts.is_web_address(one.server):
            hint = "Put the file's name under 'path', and add beside it:  baseUrl: https://shop.example/api"
            yield Problem(file.place, f"{file.value} does not give the service's whole address.", hint)
        names.append(one.name)
    if not everything or not (names or allowed):
        yield Problem(file.place, f"{file.value} has no operation that can be a tool.")
    elif len(names) > _MAX_TOOLS:
        message = f"This gives the model {len(names)} tools, and many models accept at most {_MAX_TOOLS}."
        yield warning(file.place, message, "List those you want under 'allow'.")


def build(tool: Declaration) -> list[Tool]:
    return [_tool_for(tool, operation, inputs) for operation, inputs in _usable(tool)]


def schemas(tool: Declaration) -> dict[str, Json]:
    if not all(map(parts.is_known, tool.written.nearest("openapi", "path").walk())):
        return {}
    return {operation.name: _schema(inputs) for operation, inputs in _usable(tool)}


async def probe(tool: Declaration) -> str:
    from runner.net.reach import reach

    base = tool.kind_settings("path").get("baseUrl")
    servers = dict.fromkeys(base or operation.server for operation, _ in _usable(tool))
    return " ".join([await reach(server, tool.definition.env) for server in servers])


def _all(tool: Declaration) -> list[Operation]:
    files = tool.definition.files
    # What was checked is what is built, even if the file has changed in between.
    source = files.sources.get(tool.path("openapi", "path"))
    return operations_in(source or read_named(tool.written.nearest("openapi", "path"), files))


def _allowed(tool: Declaration) -> list[Operation]:
    allow = tool.kind_settings("path").get("allow")
    return [one for one in _all(tool) if allow is None or one.id in allow or one.name in allow]


def _usable(tool: Declaration) -> Iterator[tuple[Operation, Inputs]]:
    headers = tool.kind_settings("path").get("headers", {})
    for operation in _allowed(tool):
        try:
            yield operation, operation.inputs(headers)
        except UnusableOperation:
            continue


def _tool_for(tool: Declaration, operation: Operation, inputs: Inputs) -> Tool:
    settings, arguments = tool.kind_settings("path"), inputs.arguments
    base, mark, base_query = settings.get("baseUrl", operation.server).strip().partition("?")
    # A name in the file need not be one that a placeholder can have.
    slots = {one.sent_as: f"_{name}" for name, one in arguments.items() if one.goes_in == "path"}
    path = re.sub(r"\{([^{}]*)\}", lambda match: f"{{{{{slots[match[1]]}}}}}", operation.path)
    address = f"{base.rstrip('/')}{path}{mark}{base_query}"

    async def call(run: Run, args: Json) -> Any:
        from runner.tools.http_request import form_body, json_body, send

        given: dict[str, Json] = {"path": {}, "query": {}, "header": {}, "field": {}, "body": {}}
        for name, one in arguments.items():
            if name in args:
                given[one.goes_in] |= _spelled(one, args[name])
        url = parts.fill_address(address, {slots[name]: value for name, value in given["path"].items()})
        headers = {name.lower(): parts.header_value(as_text(value)) for name, value in given["header"].items()}
        headers |= parts.fill_headers(settings.get("headers", {}), values_for(tool, run, {}))
        body, content = None, given["body"].get("body", given["field"])
        if inputs.media_type and (given["body"] or given["field"] or inputs.needs_body):
            is_form = inputs.media_type == FORM
            body = form_body(list(content.items())) if is_form else json_body(content, inputs.media_type)
        return await send(
            tool, run, operation.method, parts.with_query(url, list(given["query"].items())), headers, body
        )

    description = f"{tool.settings.get('description', '')}\n{operation.description}".strip()
    spec = ToolSpec(operation.name, description, _schema(inputs))
    sent_as = {name: one.sent_as for name, one in arguments.items()}
    return Tool(spec, call, changes_world=operation.method not in READ_METHODS, sent_as=sent_as)


def _schema(inputs: Inputs) -> Json:
    return {
        "type": "object",
        "properties": {name: one.schema for name, one in inputs.arguments.items()},
        "required": [name for name, one in inputs.arguments.items() if one.required],
        "additionalProperties": False,
    }


def _spelled(argument: Argument, value: Any) -> Json:
    """The names and values that stand for one argument in the request."""
    if isinstance(value, list) and argument.separator:
        return {argument.sent_as: argument.separator.join(map(as_text, value))}
    if isinstance(value, dict) and argument.goes_in == "query":
        if argument.is_deep:
            return {f"{argument.sent_as}[{key}]": item for key, item in value.items()}
        # Only where the file lists the names, or the model could add any parameter it liked.
        if argument.schema.get("additionalProperties") is False:
            return value
    return {argument.sent_as: value}


def actions(tool: Declaration, written: Json, also_named: Collection[str]) -> Iterator[ToolAction]:
    settings = written["openapi"] if isinstance(written["openapi"], dict) else {}
    file = tool.written.nearest("openapi", "path")
    with suppress(DefinitionError):
        for one in operations_in(read_named(file, tool.definition.files)) if isinstance(file.value, str) else ():
            if "allow" not in settings or {one.id, one.name} & set(settings["allow"]):
                writes, base = one.method not in READ_METHODS, settings.get("baseUrl", one.server)
                action = f"send {quote(one.method)} to {quote(base.rstrip('/') + one.path)}"
                yield ToolAction(one.name, action, writes, writes, server=base)
