"""The routes that the bubble calls. They are public, so each checks the site, the visitor and the limits itself.

All are POST with the credentials in the body, which spares a browser its preflight and keeps them out of proxies' logs.
"""

import asyncio
import logging
import re
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from runner.core.messages import Json
from runner.core.rate_limit import RateLimiter
from runner.core.text import shorten
from runner.frontend_settings.website import origins_in, website_of
from runner.handover.settings import words_of
from runner.runtime.handover import leave_address
from runner.runtime.host import Admission
from runner.runtime.registry import ServedAgent
from runner.server.auth import Authenticator, HttpError
from runner.server.downloads import download
from runner.server.endpoints import ServerContext, field, invalid, read_body, read_json, refuse_unknown_fields
from runner.server.responses import EventStreamResponse, Write
from runner.server.website.answers import Answers, Listener
from runner.server.website.cors import CrossOriginResponse, preflight
from runner.server.website.formatting import Formatter
from runner.server.website.limits import AddressLimits, address_of
from runner.server.website.script import script_response
from runner.server.website.transcript import UNFINISHED, entry_for, guardrail_messages
from runner.server.website.visitors import BadToken, Visitor, digest, random_id, visitor_in
from runner.store.conversations import StoredExchanges, transcript_of
from runner.store.handovers import Handovers

logger = logging.getLogger(__name__)
_PATH = "/channels/{agent}/website"
_CALL = re.compile(r"/channels/[^/]+/website(\.js|/\w+)")
_TRY_PAGE = Path(__file__).parents[1] / "page/bubble/try.html"
_CREDENTIALS = ("visitor", "token", "preview")
# JSON may spend this many bytes on a character. The rest is room for a token.
_BYTES_A_CHARACTER, _OTHER_BYTES = 12, 16_384
# The bubble then connects again, and so is checked against the file as it is by then.
_STREAM_SECONDS = 300
_SECONDS_BETWEEN_READS = 5
_MAX_ENTRIES = 200


def is_for_other_sites(path: str) -> bool:
    """Whether the route checks the Origin header itself."""
    return bool(_CALL.fullmatch(path))


class _Call(NamedTuple):
    agent: ServedAgent
    settings: Json
    visitor: Visitor
    # The agent and the network address.
    caller: str
    body: Json

    @property
    def exchanges(self) -> StoredExchanges:
        compiled, visitor = self.agent.compiled, self.visitor
        return StoredExchanges(compiled.store, compiled.definition.id, visitor.principal, visitor.conversation)


class Website:
    def __init__(self, context: ServerContext, authenticator: Authenticator) -> None:
        self._host, self._authenticator, self._proxies = context.host, authenticator, context.trusted_proxies
        self._limits, self._logged = AddressLimits(), RateLimiter()
        self.answers = Answers(context.host)

    def routes(self, refusal_for: Callable[[Exception], HttpError]) -> list[Route]:
        def route(name: str, handler: Callable[[_Call], Awaitable[Response]], *fields: str) -> Route:
            async def handle(request: Request) -> Response:
                agent, settings = await self._agent(request)

                async def respond() -> Response:
                    if request.method == "OPTIONS":
                        return preflight(request.headers.get("access-control-request-headers", ""))
                    return await handler(await self._admitted(request, agent, settings, *fields))

                origin = request.headers.get("origin")
                return CrossOriginResponse(origin if origin in origins_in(settings) else None, respond, refusal_for)

            return Route(f"{_PATH}/{name}", handle, methods=["POST", "OPTIONS"])

        return [
            Route(_PATH, self._try_page),
            Route(f"{_PATH}.js", self._script),
            route("messages", self._message, "id", "text"),
            route("transcript", self._transcript),
            route("events", self._events, "blocks"),
            route("rating", self._rating, "position", "rating"),
            route("file", self._file, "id"),
            route("address", self._address, "address"),
        ]

    async def _agent(self, request: Request) -> tuple[ServedAgent, Json]:
        # An unknown name must not start a scan of the files, nor differ from an agent that has no website.
        name, registry = request.path_params["agent"], self._host.registry
        agent = await registry.get(name) if name in registry.agents else None
        if not agent or not (settings := website_of(agent.compiled.definition)):
            raise HttpError(404, "not_found", "No agent of that name has 'channels.website'.")
        return agent, settings

    async def _script(self, request: Request) -> Response:
        agent, settings = await self._agent(request)
        return await script_response(request, settings, agent.compiled.name)

    async def _try_page(self, request: Request) -> Response:
        """With a refusal too, as for the main page: it holds no data, and the browser may have kept a token."""
        try:
            await self._authenticator.authenticate(request.query_params.get("token", ""))
        except HttpError as refusal:
            return FileResponse(_TRY_PAGE, refusal.status, refusal.headers)
        return FileResponse(_TRY_PAGE)

    def _warn(self, agent: ServedAgent, topic: str, message: str) -> None:
        """At most once a minute for a topic, since anyone can cause it."""
        name = agent.path.stem
        if not self._logged.retry_after(f"{name} {topic}", 1):
            logger.warning(f"{name} on website: {message}", extra={"agent": name})

    async def _admitted(self, request: Request, agent: ServedAgent, settings: Json, *fields: str) -> _Call:
        if "x-forwarded-for" in request.headers and not self._proxies:
            message = "Behind a proxy, all visitors share the limits of its address. Start serve with --trust-proxy."
            self._warn(agent, "proxy", message)
        caller = f"{agent.path.stem} {address_of(request, self._proxies)}"
        self._limits.count_request(caller, settings["visitorsPerAddress"])
        body = read_json(await read_body(request, settings["maxMessageLength"] * _BYTES_A_CHARACTER + _OTHER_BYTES))
        if preview := field(body, "preview", str, ""):
            principal = await self._authenticator.authenticate(preview)
            self._host.authorize(principal, "chat")
            if not principal.may_use(agent.path.name):
                raise HttpError(403, "permission_denied", "Your link is for other agents.")
        elif (origin := request.headers.get("origin", "")) not in origins_in(settings):
            self._warn(agent, "site", f"A page of {shorten(origin, 80)!r} was refused, as it is not under 'sites'.")
            raise HttpError(403, "origin_not_allowed", "Pages of this site may not use the chat.")
        refuse_unknown_fields(body, *_CREDENTIALS, *fields)
        if body.get("token") and "secret" not in settings:
            self._warn(agent, "token", "A page has data-token, which counts for nothing until the file has 'secret'.")
        try:
            visitor = visitor_in(body, agent.compiled.definition.id, settings.get("secret"))
        except BadToken as error:
            self._warn(agent, str(error), str(error))
            raise
        return _Call(agent, settings, visitor, caller, body)

    def _admit_message(self, call: _Call) -> Admission:
        visitors, controls = call.settings["visitorsPerAddress"], call.agent.compiled.definition.options["controls"]
        cap = controls.get("maxDailyCostPerUserUSD")
        # A customer cannot become another, so their own cap is enough.
        if cap and not call.visitor.principal.identity and self._limits.spent_today(call.caller) >= visitors * cap:
            self._warn(
                call.agent, "spend", "The visitors of one address have spent all that 'visitorsPerAddress' allows."
            )
            raise HttpError(403, "unavailable", "The chat is not available just now.")
        admission = self._host.admit(call.visitor.principal, "chat", call.agent)
        self._limits.count_message(call.caller, visitors * call.settings["messagesPerMinute"])
        return admission

    async def _message(self, call: _Call) -> Response:
        text = field(call.body, "text", str).replace("\0", "").strip()
        visitor, longest = call.visitor, call.settings["maxMessageLength"]
        if not text:
            raise invalid("A message cannot be empty.")
        if len(text) > longest:
            raise HttpError(413, "request_too_large", f"A message cannot be longer than {longest:,} characters.")
        # The same however often it is sent.
        run_id = digest(visitor.conversation, random_id(call.body, "id"))[:16]
        conversation = self._host.conversation(call.agent, visitor.principal, visitor.conversation)

        def spent(cost: float) -> None:
            if not visitor.principal.identity:
                self._limits.add_spend(call.caller, cost)

        await self.answers.send(conversation, text, run_id, partial(self._admit_message, call), spent)
        return JSONResponse({"id": run_id}, 202)

    async def _read(self, call: _Call, conversation: str | None) -> tuple[Json, int | None]:
        """The transcript, and the revision that it is of. That is None if there is no conversation."""
        store, definition = self._host.store, call.agent.compiled.definition
        if not conversation or not (state := await Handovers(store).find(conversation)):
            return {"type": "transcript", "state": "agent", "entries": []}, None
        turns = await transcript_of(store, conversation, last=_MAX_ENTRIES)
        messages = guardrail_messages(definition)
        return {
            "type": "transcript",
            "state": state.state,
            "asksAddress": bool(state.asks_address),
            "staff": words_of(definition)["staff"],
            "entries": [entry_for(turn, self.answers.given_up, messages) for turn in turns],
        }, state.revision

    async def _transcript(self, call: _Call) -> Response:
        return JSONResponse((await self._read(call, await call.exchanges.id()))[0])

    async def _events(self, call: _Call) -> Response:
        async def plain(write: Write) -> None:
            async def show(transcript: Json) -> None:
                write(transcript)

            await follow(show, write)

        async def formatted(write: Write) -> None:
            formatter = Formatter(write)
            drafting = asyncio.create_task(formatter.write_drafts())
            try:
                await follow(formatter.write_transcript, formatter.add)
            finally:
                drafting.cancel()

        async def follow(show: Callable[[Json], Awaitable[None]], listener: Listener) -> None:
            with self._limits.stream(call.caller, call.settings["visitorsPerAddress"]):
                conversation = await call.exchanges.id()
                shown, revision = await self._read(call, conversation)
                await show(shown)
                ends_at, read_at = min(time.time() + _STREAM_SECONDS, call.visitor.expires_at), time.time()
                with self.answers.listening(call.visitor.conversation, listener):
                    while conversation and revision is not None and time.time() < ends_at and not self._host.is_closing:
                        has_changed = await self._host.changes.wait(conversation, revision, 1)
                        # A run can be given up or withdrawn with no new revision.
                        is_open = any(entry.get("status") in UNFINISHED for entry in shown["entries"])
                        if has_changed or (is_open and time.time() - read_at > _SECONDS_BETWEEN_READS):
                            (newest, revision), read_at = await self._read(call, conversation), time.time()
                            if newest != shown:
                                await show(shown := newest)

        return EventStreamResponse(formatted if field(call.body, "blocks", bool, False) else plain)

    async def _rating(self, call: _Call) -> Response:
        position, rating = call.body.get("position"), call.body.get("rating")
        if type(position) is not int or not 0 < position < 2**31 or rating not in ("up", "down", None):
            raise invalid("Give an entry's 'position', and a 'rating' of up, down or null.")
        if not await call.exchanges.rate(position, rating):
            raise HttpError(404, "not_found", "There is no answer at that position.")
        return JSONResponse({"rating": rating})

    async def _file(self, call: _Call) -> Response:
        file_id = field(call.body, "id", str)
        results = (turn.result for turn in await call.exchanges.transcript() if turn.kind == "turn")
        result = next((one for one in results if any(file["id"] == file_id for file in one.get("files", ()))), None)
        return await download(self._host.store, result, file_id)

    async def _address(self, call: _Call) -> Response:
        address, conversation = field(call.body, "address", str), await call.exchanges.id()
        self._host.admit(call.visitor.principal, "chat", call.agent)
        if not conversation or not await leave_address(call.agent, conversation, address):
            raise HttpError(409, "not_asked", "No address is being asked for.")
        return JSONResponse({"left": True})
