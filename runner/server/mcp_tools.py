"""The agents as the tools of an MCP server, on standard input and output."""

import asyncio
import base64
import re
import sys
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from runner.core.descriptions import describe_files, describe_writes
from runner.core.errors import AgentrunError, InputError
from runner.core.events import ignore
from runner.core.files import OutputFile
from runner.core.principal import Principal
from runner.core.results import Result, without_hidden_sources
from runner.core.text import listing
from runner.formats.json_schema import schema_errors
from runner.runtime.project_host import ProjectHost
from runner.store.files import StoredFiles

_INPUT = {
    "type": "object",
    "properties": {
        "message": {"type": "string", "description": "What to ask or tell the agent."},
        "session": {"type": "string", "description": "Any name. Use it again to carry the same conversation on."},
    },
    "required": ["message"],
    "additionalProperties": False,
}
# The client is a model, which gets the answer and not the work behind it.
_SHARED = ("status", "text", "runId", "parsed", "sources", "cited", "grounding", "usage", "files")


async def offer(host: ProjectHost, principal: Principal) -> None:
    async def by_tool_name() -> dict[str, str]:
        return {_tool_name(name): name for name in await host.registry.newest()}

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        tools = []
        for tool, name in (await by_tool_name()).items():
            agent = host.registry.agents[name].compiled
            about = agent.definition.options.get("description") or f"Ask {agent.name}."
            tools.append(types.Tool(name=tool, title=agent.name, description=about.strip(), input_schema=_INPUT))
        return types.ListToolsResult(tools=tools)

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        args, name = params.arguments or {}, (await by_tool_name()).get(params.name)
        try:
            if name is None:
                for path, (_, error) in host.registry.broken.items():
                    if _tool_name(path.stem) == params.name:
                        raise InputError(f"The file of '{path.stem}' has an error.\n\n{error}")
                raise InputError(f"There is no agent called '{params.name}'.")
            if problems := schema_errors(args, _INPUT):
                raise InputError(f"The arguments are wrong: {'; '.join(problems)}.")
            conversation = host.conversation(host.registry.agents[name], principal, args.get("session"))
            result = await host.send(conversation, args["message"], ignore)
        except AgentrunError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        shown = without_hidden_sources(result.to_json())
        texts = [_in_words(result), *describe_files(shown)]
        files = await StoredFiles(host.store).of_result(shown)
        return types.CallToolResult(
            content=[*(types.TextContent(text=text) for text in texts), *(_resource(result, one) for one in files)],
            structured_content={name: value for name, value in shown.items() if name in _SHARED},
            is_error=result.status != "completed",
        )

    server: Server[Any] = Server(
        "agentrun", version=version("agentrun-yaml"), on_list_tools=list_tools, on_call_tool=call_tool
    )
    async with stdio_server() as (reading, writing):
        timekeepers = [asyncio.create_task(work()) for work in (host.expire_approvals, host.expire_conversations)]
        try:
            await server.run(reading, writing, server.create_initialization_options())
        finally:
            for task in timekeepers:
                task.cancel()
            await asyncio.wait(timekeepers)
            # What a tool left in the buffer would reach the client once standard output is its own again.
            sys.stdout.flush()


def _resource(result: Result, file: OutputFile) -> types.EmbeddedResource:
    uri, blob = f"agentrun://runs/{result.run_id}/{quote(file.name)}", base64.b64encode(file.data).decode()
    return types.EmbeddedResource(resource=types.BlobResourceContents(uri=uri, mime_type=file.media_type, blob=blob))


def _tool_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", _spelt_out, name)[:64]


def _spelt_out(character: re.Match[str]) -> str:
    return "_" if character[0].isascii() else f"u{ord(character[0]):x}"


def _in_words(result: Result) -> str:
    if result.status == "completed":
        return result.text
    if result.status == "waiting":
        commands = " and ".join(f"`agentrun approvals approve {request['id']}`" for request in result.approvals)
        writes = describe_writes(result.to_json())
        opening = f"{writes} The rest" if writes else "Not done yet: it"
        return f"{opening} is waiting for a person, who can allow it with {commands}."
    if result.status == "toolCalls":
        names = listing([call["name"] for call in result.tool_calls if not call.keys() & {"result", "error"}])
        return f"There is no whole answer. It needs its caller to run {names}, which cannot be done through MCP."
    reason = result.error.message if result.error else f"It ended as {result.status}."
    reason = f"{reason} {describe_writes(result.to_json())}".strip()
    return f"There is no whole answer. {reason}\n\n{result.text}".strip()
