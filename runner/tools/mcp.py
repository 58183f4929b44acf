"""The `mcp` kind: the tools of an MCP server."""

import asyncio
import logging
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from runner.core.messages import Json, ToolSpec
from runner.core.network_variables import network_part
from runner.core.secrets import redact
from runner.core.serialization import encode
from runner.core.text import count, listing, nearest, shell_word
from runner.definitions.path_suggestions import suggest
from runner.definitions.problems import DefinitionError, Problem
from runner.definitions.setting import Setting
from runner.definitions.source import short_path
from runner.engine.run import Run
from runner.engine.tool import Tool, ToolError
from runner.plugin.setting_values import quoted_value
from runner.plugin.tool_declaration import Declaration, Listing, ToolStartError
from runner.plugin.tool_kind import ToolAction
from runner.tools.batch_files import altered_arguments
from runner.tools.checks import is_misspelt
from runner.tools.placeholders import PLACEHOLDER
from runner.tools.programs import environment, find_program, folder_of, missing_program, variable_problems
from runner.tools.request_parts import is_web_address

if TYPE_CHECKING:
    from mcp import types

    from runner.oauth.sign_in import SignIn
    from runner.tools.mcp_connection import ServerError
    from runner.tools.mcp_server import Server

_CHECK_COMMAND = "Check its 'command' and 'env'. Typing the command into a terminal may show more."
_CHECK_URL = "Check its 'url', and any key under 'headers'."
# How long loading waits for an optional server that has no `timeoutMs`. It is picked up if it answers later.
_OPTIONAL_SECONDS = 10
_log = logging.getLogger(__name__)


def check(tool: Declaration) -> Iterator[Problem]:
    written = tool.written.nearest("mcp")
    settings = written.entries
    if ("command" in settings) == ("url" in settings):
        hint = "Give it one: 'command' for a program to start, or 'url' for a server that is already running."
        has = "both a command and a url" if "url" in settings else "neither a command nor a url"
        yield Problem(written.key_place, f"'{tool.name}' has {has}.", hint)
        return
    used, unused, instead = ("url", "env", "headers") if "url" in settings else ("command", "headers", "env")
    if unused in settings:
        message = f"'{unused}' has no effect on a server that has a {used}."
        yield Problem(settings[unused].key_place, message, f"Use '{instead}', or remove it.")
    for item in written.walk():
        if isinstance(item.value, str) and PLACEHOLDER.search(item.value):
            message = "A server is shared by every call, so its settings cannot hold a placeholder."
            yield Problem(item.place, message, "Write the value out, or take it from the environment with ${NAME}.")
    yield from variable_problems(settings.get("env"))
    if (beside := tool.written.get("optional")) and beside.value != settings.get("optional", beside).value:
        yield Problem(beside.key_place, f"'{tool.name}' is both optional and not.", "Keep one 'optional'.")
    if (signing := settings.get("signIn")) and "url" in settings:
        from runner.oauth.checks import check_sign_in

        url, headers = settings["url"].value, settings.get("headers")
        yield from check_sign_in(signing, service_url=url, headers=headers, can_discover=True)
    elif signing and signing.value is not False:
        hint = "Give the program its key under 'env', or remove this."
        yield Problem(signing.key_place, "'signIn' has no effect on a server that has a command.", hint)
    if "url" in settings:
        if not settings["url"].unresolved and not is_web_address(settings["url"].value):
            yield Problem(
                settings["url"].place, "This is not a web address.", "It looks like https://tools.example/mcp"
            )
    elif program := find_program(settings["command"], written.plain().get("env", {})):
        yield from altered_arguments(program, settings["command"])
    else:
        yield replace(missing_program(tool, settings["command"]), severity="warning")


def build(tool: Declaration) -> list[Tool]:
    server = _server_if_any(tool)
    listed = _loaded(tool, is_optional=_is_optional(tool)) if tool.listing is None else tool.listing

    def offer(one: Json) -> Tool:
        async def execute(run: Run, args: Json) -> Any:
            from runner.tools.mcp_connection import ServerError
            from runner.tools.mcp_results import output_of

            if server is None:
                raise ToolError(f"The program of the MCP server '{tool.name}' cannot be found.")
            try:
                result = await server.call(one["remote"], args, run.idempotency_key, tool.timeout_seconds)
            except ServerError as error:
                raise _call_error(tool, error, run) from None
            return await asyncio.to_thread(output_of, result, tool.prefixed(one["name"]), as_data=tool.gives_data)

        description = "\n".join(filter(None, (tool.settings.get("description"), one["description"])))
        return Tool(ToolSpec(one["name"], description, one["parameters"]), execute)

    return [*map(offer, listed)]


class _LiveServer:
    def __init__(self, tool: Declaration) -> None:
        self._tool, self._server = tool, _server_if_any(tool)

    @property
    def may_gain_tools(self) -> bool:
        # A replay has no server to ask, and its recording passed with one.
        return self._server is None or self._server.is_down or self._server.last_listed.may_change

    async def current(self, *, is_new_turn: bool) -> Listing:
        from runner.tools.mcp_connection import ServerError

        tool = self._tool
        try:
            self._server = server = self._server or _server(tool)
            named = (await server.current(tool.timeout_seconds, is_new_turn=is_new_turn)).tools
        except (ServerError, ToolStartError) as error:
            if _is_optional(tool) or not self._server:
                problem = _start_problem(tool, error) if isinstance(error, ServerError) else error.problems[0]
                outage = f"Going on without '{tool.name}', which is optional. {problem.message} {problem.hint}"
                return Listing([], outage.strip())
            # Its tools stay on offer, and a call says what is wrong.
            named = self._server.last_listed.tools
        lacking = (_no_such_tool(tool, item, named) for item in _lacking(tool, named))
        remarks = [f"{one.message} {one.hint}" for one in lacking]
        return Listing(_listed(tool, named), remarks=remarks if named else [f"'{tool.name}' has no tools just now."])


follow = _LiveServer


async def probe(tool: Declaration) -> str:
    return f"The MCP server answers, and gives {count(len(_loaded(tool, is_optional=False)), 'tool')}."


def sign_in(tool: Declaration) -> "SignIn | None":
    settings = tool.settings["mcp"]
    if settings.get("signIn", False) is False or "url" not in settings:
        return None
    from runner.oauth.discovery import discover
    from runner.oauth.sign_in import sign_in_for

    url, definition = settings["url"], tool.definition
    ask_server = partial(discover, url=url, headers=settings.get("headers", {}), env=definition.env)
    return sign_in_for(settings["signIn"], service_url=url, definition=definition, discover=ask_server)


def _is_optional(tool: Declaration) -> bool:
    return bool(tool.settings.get("optional") or tool.settings["mcp"].get("optional"))


def _server(tool: Declaration) -> "Server":
    """It is not started yet. Raises ToolStartError."""
    from runner.tools.mcp_connection import Address
    from runner.tools.mcp_server import server_at
    from runner.tools.program_network import with_network

    settings = tool.settings["mcp"]
    if "url" in settings:
        headers, signed = tuple(sorted(settings.get("headers", {}).items())), sign_in(tool)
        identity = encode([str(signed.file.path), settings["signIn"]]) if signed else ""
        return server_at(
            Address((), None, network_part(tool.definition.env), settings["url"], headers, identity), signed
        )
    command, env = tool.written.nearest("mcp", "command"), settings.get("env", {})
    if (program := find_program(command, env)) is None:
        raise ToolStartError([missing_program(tool, command)])
    env = with_network(environment(env), tool.definition.env)
    return server_at(Address((program, *settings["command"][1:]), folder_of(command), tuple(sorted(env.items()))), None)


def _server_if_any(tool: Declaration) -> "Server | None":
    """None in a replay, and while its program is missing."""
    with suppress(ToolStartError):
        return None if tool.definition.files.is_replay else _server(tool)
    return None


def _loaded(tool: Declaration, *, is_optional: bool) -> list[Json]:
    """Starts the server, and gives its list. Raises DefinitionError."""
    from runner.tools.mcp_connection import ServerError

    patience = tool.timeout_seconds if "timeoutMs" in tool.settings else _OPTIONAL_SECONDS
    try:
        server = _server(tool)
        named, may_change = server.load(tool.timeout_seconds, patience if is_optional else None)
        if not named:
            raise ServerError("has no tools")
    except (ServerError, ToolStartError) as error:
        if is_optional:
            return []
        if isinstance(error, ToolStartError):
            raise
        if server.is_down:
            tool.definition.files.awaited.append(partial(server.is_back, tool.timeout_seconds))
        raise ToolStartError([_start_problem(tool, error)]) from None
    listed, lacking = _listed(tool, named), _lacking(tool, named)
    # A server that announces changes may yet bring a tool, but probably not one that is nearly another's name.
    is_typo = any(is_misspelt(item.value, _spellings(tool, named)) for item in lacking)
    if lacking and (is_typo or not (listed and may_change)):
        raise DefinitionError([_no_such_tool(tool, item, named) for item in lacking])
    return listed


def _spellings(tool: Declaration, named: "dict[str, types.Tool]") -> dict[str, str]:
    """Our name of a tool, for each name by which `allow` may know it."""
    ours = {tool.prefixed(name): name for name in named} | {name: name for name in named}
    return ours | {remote.name: name for name, remote in named.items()}


def _listed(tool: Declaration, named: "dict[str, types.Tool]") -> list[Json]:
    """The tools that `allow` lets through, in the form of a Listing. It is a stored format."""
    if allow := tool.settings["mcp"].get("allow"):
        ours = _spellings(tool, named)
        named = {ours[name]: named[ours[name]] for name in allow if name in ours}
    return [
        {
            "name": name,
            "remote": remote.name,
            "description": remote.description or remote.title or "",
            "parameters": {"type": "object", "properties": {}}
            | {key: value for key, value in remote.input_schema.items() if key != "$schema"},
        }
        for name, remote in named.items()
    ]


def _lacking(tool: Declaration, named: "dict[str, types.Tool]") -> list[Setting]:
    """The names under `allow` that the server does not have."""
    if not (allow := tool.written.get("mcp", "allow")):
        return []
    ours = _spellings(tool, named)
    return [item for item in allow.value if item.value not in ours]


def _no_such_tool(tool: Declaration, item: Setting, named: "dict[str, types.Tool]") -> Problem:
    theirs, message = [remote.name for remote in named.values()], f"'{tool.name}' has no tool called '{item.value}'."
    return suggest(item, message, nearest(item.value, theirs), f"It has {listing(theirs or ['none'])}.")


def _start_problem(tool: Declaration, error: "ServerError") -> Problem:
    message, said = _explained(tool, error)
    usual = _CHECK_COMMAND if "command" in tool.settings["mcp"] else _CHECK_URL * ("reached" not in message)
    advice = _sign_in_advice(tool, error) or usual
    return Problem(tool.written.nearest("mcp").key_place, message, f"{advice}\n{said}".strip())


def _call_error(tool: Declaration, error: "ServerError", run: Run) -> ToolError:
    message, said = _explained(tool, error)
    if not (advice := _sign_in_advice(tool, error)):
        if said and not run.may_see_setup:
            # The server is shared, so what it printed may be about someone else's call.
            _log.warning("%s\n%s", message, said)
            return ToolError(message)
        return ToolError(f"{message}\n{said}".strip())
    from runner.oauth.errors import SignInError

    # A stranger's model is told none of it, so the owner must hear of it here.
    _log.warning("%s %s", message, advice)
    return SignInError(message, advice)


def _explained(tool: Declaration, error: "ServerError") -> tuple[str, str]:
    lines = error.errors.last_lines(tool.definition.secrets)
    message = redact(f"The MCP server '{tool.name}' {error}.", tool.definition.secrets)
    return message, lines and f"Its last error lines:\n{lines}"


def _sign_in_advice(tool: Declaration, error: "ServerError") -> str:
    """What to write or type, if the server would not let us in."""
    refusal, signed = error.refusal, sign_in(tool)
    if not refusal or not (refusal.status == 401 or refusal.scopes):
        return ""
    if refusal.cause:
        return str(refusal.cause)
    if not signed:
        command = f"agentrun login {shell_word(short_path(tool.definition.path))}"
        keys = "Check the key under 'headers'. Or, if" if "headers" in tool.settings["mcp"] else "If"
        return f"{keys} it wants a sign-in, write  signIn: true  beside its 'url', and run  {command}"
    then = f", and run  {signed.login_command}" if signed.needs_browser else "."
    if refusal.scopes:
        return f"It needs the scopes {refusal.scopes}. Put them under 'signIn' as 'scopes'{then}"
    return f"It does not accept the token that the sign-in gave. Check 'signIn'{then}"


def actions(tool: Declaration, written: Json, also_named: Collection[str]) -> Iterator[ToolAction]:
    """The server is not started, so any name that a safety setting has is taken to be one of its tools."""
    settings = written["mcp"] if isinstance(written["mcp"], dict) else {}
    server = settings.get("command") or settings.get("url")
    where = quoted_value(server, ("tools", tool.name, "command"))
    start = tool.prefixed("")
    allowed = [name if name.startswith(start) else tool.prefixed(name) for name in settings.get("allow") or ()]
    for name in allowed or [tool.name, *(name for name in also_named if name.startswith(start))]:
        action = f"use {'any tool of ' * (name == tool.name)}the MCP server {where}"
        yield ToolAction(name, action, is_risky=True, writes=True, identity=server)
