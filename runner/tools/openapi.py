"""A tool for each operation in an OpenAPI file."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from runner.core.messages import Json, ToolSpec
from runner.core.text import count, listing, nearest, shorten
from runner.definitions.path_suggestions import suggest
from runner.definitions.problems import DefinitionError, Problem, warning
from runner.definitions.setting import Setting, is_known
from runner.engine.run import Run
from runner.engine.tool import Tool
from runner.plugin.changes import quote
from runner.plugin.tool_declaration import Declaration
from runner.plugin.tool_kind import ToolAction
from runner.tools import request_parts as parts
from runner.tools.kinds import READ_METHODS
from runner.tools.openapi_arguments import arguments_of, schema_for
from runner.tools.openapi_file import operations_of
from runner.tools.openapi_names import allowed, by_name
from runner.tools.openapi_operations import Operation
from runner.tools.page_settings import page_problems, reading_words
from runner.tools.placeholders import check_placeholders, values_for

if TYPE_CHECKING:
    from runner.oauth.sign_in import SignIn

# Of the operations that are left out, so many get a warning each.
_MAX_EXPLAINED = 5
_NO_ADDRESS = "the file does not give its whole address"


def check(tool: Declaration) -> Iterator[Problem]:
    written = tool.written.nearest("openapi")
    yield from parts.header_problems(written)
    yield from page_problems(written)
    if headers := written.entries.get("headers"):
        yield from check_placeholders(tool, headers)
    if (base := written.entries.get("baseUrl")) and "{{" in base.value:
        yield Problem(base.place, "'baseUrl' cannot have a placeholder in it.", "Write it out, or use ${SHOP_URL}.")
    elif base:
        yield from parts.address_problems(base)
    if not _is_known(tool):
        return
    try:
        yield from _operation_problems(tool, written)
    except DefinitionError as error:
        yield from error.problems
        return
    if signs_in := written.get("signIn"):
        from runner.oauth.checks import check_sign_in

        yield from check_sign_in(signs_in, service_url=_service_url(tool), headers=written.get("headers"))


def _is_known(tool: Declaration) -> bool:
    """Whether `path` and `allow` name no unset variable."""
    file = tool.written.nearest("openapi", "path")
    return all(map(is_known, (file, *(tool.written.get("openapi", "allow") or file).walk())))


def _operation_problems(tool: Declaration, written: Setting) -> Iterator[Problem]:
    file, settings, everything = written.nearest("path"), tool.kind_settings("path"), operations_of(tool)
    chosen = allowed(tool, everything, settings.get("allow"))
    offered = _offered(tool, settings).values()
    if not offered and (relative := next((one for one in chosen if not one.problem), None)):
        example = f"https://shop.example{relative.server if relative.server.startswith('/') else '/api'}"
        hint = f"Put the file's name under 'path', and add beside it:  baseUrl: {example}"
        yield Problem(file.place, f"{file.value} does not give the service's whole address.", hint)
        return
    if "allow" in settings and everything:
        for item in written.entries["allow"].value:
            yield from _allow_problems(tool, item, allowed(tool, chosen, [item.value]), settings)
    else:
        yield from _left_out(file, [(one.id, reason) for one in chosen if (reason := _problem(one, settings))])
        if not offered:
            yield Problem(file.place, f"{file.value} has no operation that can be a tool.")
    if settings.get("pages") and offered and not any(one.method == "GET" for one in offered):
        message = "'pages' is for operations that read a list with GET, and none of these does."
        yield Problem(written.entries["pages"].key_place, message, "Remove it.")


def _allow_problems(tool: Declaration, item: Setting, matches: list[Operation], settings: Json) -> Iterator[Problem]:
    if not matches:
        ids = [one.id for one in operations_of(tool)]
        message = f"{settings['path']} has no operation called '{item.value}'."
        yield suggest(item, message, nearest(item.value, ids), shorten(f"It has {listing(ids)}.", 400))
    for one in matches:
        if reason := _problem(one, settings):
            yield Problem(item.place, f"'{one.id}' cannot be a tool: {reason}.", "Remove it from 'allow'.")


def _left_out(file: Setting, reasons: list[tuple[str, str]]) -> Iterator[Problem]:
    hint = "List those you want under 'allow'."
    for name, reason in reasons[:_MAX_EXPLAINED]:
        yield warning(file.place, f"'{name}' is left out: {reason}.", hint)
    if rest := [name for name, _ in reasons[_MAX_EXPLAINED:]]:
        message = shorten(f"Also left out: {count(len(rest), 'operation')}, {listing(rest)}.", 600)
        yield warning(file.place, message, f"{hint} If one of these is among them, you are told why.")


def _problem(operation: Operation, settings: Json) -> str:
    """Why it cannot be a tool. Empty if it can."""
    has_address = "baseUrl" in settings or parts.is_web_address(operation.server)
    return operation.problem or ("" if has_address else _NO_ADDRESS)


def _offered(tool: Declaration, settings: Json) -> dict[str, Operation]:
    """By name, without the prefix."""
    allow = settings.get("allow")
    usable = [one for one in allowed(tool, operations_of(tool), allow) if not _problem(one, settings)]
    return by_name(tool, usable, allow)


def _servers(tool: Declaration) -> list[str]:
    """The one that most operations use comes first."""
    settings = tool.kind_settings("path")
    if "baseUrl" in settings:
        return [settings["baseUrl"]]
    return [server for server, _ in Counter(one.server for one in _offered(tool, settings).values()).most_common()]


def _service_url(tool: Declaration) -> str:
    return next(iter(_servers(tool)), "")


def sign_in(tool: Declaration) -> "SignIn | None":
    if not (settings := tool.kind_settings("path").get("signIn")):
        return None
    from runner.oauth.sign_in import sign_in_for

    return sign_in_for(settings, service_url=_service_url(tool), definition=tool.definition)


def build(tool: Declaration) -> list[Tool]:
    settings, signed_in = tool.kind_settings("path"), sign_in(tool)
    return [_tool_for(tool, settings, name, one, signed_in) for name, one in _offered(tool, settings).items()]


def _tool_for(tool: Declaration, settings: Json, name: str, operation: Operation, signed_in: "SignIn | None") -> Tool:
    arguments = arguments_of(operation, settings.get("headers", {}))
    pages, pick = settings.get("pages") if operation.method == "GET" else None, settings.get("pick")

    async def call(run: Run, args: Json) -> Any:
        from runner.tools.http_request import send
        from runner.tools.openapi_request import request_for

        url, headers, body = request_for(operation, arguments, args, settings.get("baseUrl", operation.server))
        headers |= parts.fill_headers(settings.get("headers", {}), values_for(tool, run, {}))
        return await send(tool, run, operation.method, url, headers, body, signed_in, pages, pick, lists_only=True)

    description = f"{tool.settings.get('description', '')}\n{operation.description}".strip()
    spec = ToolSpec(name, description, schema_for(arguments))
    sent_as = {shown: one.sent_as for shown, one in arguments.items()}
    return Tool(spec, call, changes_world=operation.method not in READ_METHODS, sent_as=sent_as)


def schemas(tool: Declaration) -> dict[str, Json]:
    settings = tool.kind_settings("path")
    offered = _offered(tool, settings) if _is_known(tool) else {}
    headers = settings.get("headers", {})
    return {tool.prefixed(name): schema_for(arguments_of(one, headers)) for name, one in offered.items()}


async def probe(tool: Declaration) -> str:
    from runner.net.reach import reach

    return " ".join([await reach(server, tool.definition.env) for server in _servers(tool)])


def actions(tool: Declaration, written: Json, also_named: Collection[str]) -> Iterator[ToolAction]:
    settings = written["openapi"] if isinstance(written["openapi"], dict) else {}
    if not isinstance(tool.written.nearest("openapi", "path").value, str):
        return
    with suppress(DefinitionError):
        # An operation that only lacks an address is listed too, since the file may be about to get one.
        for name, one in _offered(tool, {"baseUrl": ""} | settings).items():
            writes, base = one.method not in READ_METHODS, settings.get("baseUrl", one.server)
            action = f"send {quote(one.method)} to {quote(base.rstrip('/') + one.path)}"
            action += reading_words(settings) if one.method == "GET" else ""
            yield ToolAction(tool.prefixed(name), action, writes, writes, server=base)
