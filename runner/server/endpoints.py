"""What a route is given, and how it says who may call it."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from dataclasses import field as dataclass_field
from typing import Any, Literal, NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from runner.core.messages import Json
from runner.core.principal import Principal, Right
from runner.core.text import listing, nearest, shorten
from runner.runtime.host import Admission
from runner.runtime.project_host import ProjectHost
from runner.runtime.registry import AgentRegistry, ServedAgent
from runner.server.auth import HttpError
from runner.server.live_runs import LiveRuns

_KINDS = {str: "text", bool: "true or false", list: "a list", dict: "an object"}
MAX_DEPTH = 50
_MAX_BYTES_ON_THE_LOOP = 2**16


@dataclass(frozen=True)
class ServerContext:
    host: ProjectHost
    # Whether it was started with --edit.
    has_studio: bool
    max_bytes: int
    # The address that people use, with any path and without the final slash.
    url: str = ""
    # How many stand in front of the server, and add to X-Forwarded-For.
    trusted_proxies: int = 0
    live_runs: LiveRuns = dataclass_field(default_factory=LiveRuns)
    # Whether a link that names no view leads to the studio.
    starts_in_studio: bool = False


@dataclass(frozen=True)
class RouteCall:
    request: Request
    principal: Principal
    admission: Admission
    context: ServerContext

    def part(self, name: str) -> str:
        return str(self.request.path_params[name])

    async def agent(self, name: str | None = None) -> ServedAgent:
        """The agent of that name, or else the one in the path."""
        name = self.part("agent") if name is None else name
        return await agent_called(self.context.host.registry, name, self.principal)

    async def agents(self) -> dict[str, ServedAgent]:
        """Those that the caller may use."""
        served = await self.context.host.registry.newest()
        return {name: agent for name, agent in served.items() if self.principal.may_use(agent.path.name)}

    async def files(self) -> list[str] | None:
        """What the store has the caller's agents under. None if their link is not limited."""
        if self.principal.agents is None:
            return None
        return [agent.compiled.definition.id for agent in (await self.agents()).values()]

    async def body(self) -> bytes:
        return await read_body(self.request, self.context.max_bytes)

    async def json(self) -> Json:
        return await parse_body(await self.body())


async def agent_called(registry: AgentRegistry, name: str, principal: Principal) -> ServedAgent:
    """To a link that is limited to other agents, it does not exist."""
    if (agent := await registry.get(name)) and principal.may_use(agent.path.name):
        return agent
    for path, (files, _) in registry.broken.items():
        if path.stem == name and principal.may_use(path.name):
            why = (
                f"'{name}' waits for a service that is down" if files.awaited else f"The file of '{name}' has an error"
            )
            raise HttpError(503, "model_not_ready", f"{why}. The server's window shows it.")
    known = [other for other, agent in registry.agents.items() if principal.may_use(agent.path.name)]
    hint = "".join(f" Did you mean '{close}'?" for close in nearest(name, known)[:1])
    raise HttpError(404, "model_not_found", f"There is no agent called '{shorten(name, 60)}'.{hint}")


async def read_body(request: Request, limit: int) -> bytes:
    too_large = HttpError(413, "request_too_large", f"The request is larger than the limit of {limit / 2**20:g} MB.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > limit:
            raise too_large
    return bytes(body)


async def parse_body(body: bytes) -> Json:
    """A large one is read on a thread, since checking millions of values takes seconds."""
    return await asyncio.to_thread(read_json, body) if len(body) > _MAX_BYTES_ON_THE_LOOP else read_json(body)


def read_json(body: bytes) -> Json:
    try:
        return dict(checked_json(json.loads(body, parse_constant=int), MAX_DEPTH).items())
    except (ValueError, AttributeError, RecursionError):
        raise invalid(f"The body must be one JSON object, nested no more than {MAX_DEPTH} deep.") from None


def checked_json(value: Any, depth: int) -> Any:
    """Limit the nesting, and replace lone surrogates, which JSON allows but nothing could store or send."""
    if depth < 0:
        raise ValueError
    if isinstance(value, dict):
        return {checked_json(name, depth): checked_json(item, depth - 1) for name, item in value.items()}
    if isinstance(value, list):
        return [checked_json(item, depth - 1) for item in value]
    return value.encode(errors="replace").decode() if isinstance(value, str) and not value.isascii() else value


def invalid(message: str) -> HttpError:
    return HttpError(400, "invalid_request", message)


def field(body: Any, name: str, kind: type, otherwise: Any = ...) -> Any:
    """A field of the body, checked for its type. Without `otherwise`, it is required."""
    value = body.get(name) if isinstance(body, dict) else None
    if value is None and otherwise is not ...:
        return otherwise
    if not isinstance(value, kind):
        raise invalid(f"'{name}' must be {_KINDS[kind]}.")
    return value


def refuse_unknown_fields(body: Any, *names: str) -> None:
    """Refuse any other field, so that a misspelt one does not pass for one that was left out."""
    if isinstance(body, dict) and (unknown := [name for name in body if name not in names]):
        hint = "".join(f" Did you mean '{close}'?" for close in nearest(unknown[0], names)[:1])
        raise invalid(f"There is no field called '{shorten(unknown[0], 60)}'.{hint} The fields are {listing(names)}.")


# What it returns is sent as JSON, unless it is a Response.
Handler = Callable[[RouteCall], Awaitable[Response | Json | list[Any]]]


def rows_asked_for(call: RouteCall) -> tuple[int, int | None]:
    """A transcript's `after` and `last`, from the address."""

    def number(name: str, what: str) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", given := call.request.query_params.get(name, "0")):
            raise invalid(f"'{name}' must be {what}.")
        return int(given)

    return number("after", "a position in the conversation"), number("last", "a number of rows") or None


class Endpoint(NamedTuple):
    method: str
    path: str
    # "any" takes any valid token.
    right: Right | Literal["any"]
    handler: Handler


class Routes(list[Endpoint]):
    def add(self, method: str, path: str, right: Right | Literal["any"]) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.append(Endpoint(method, path, right, handler))
            return handler

        return register
