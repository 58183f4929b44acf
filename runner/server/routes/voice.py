"""The WebSocket for talking to an agent. Its token is checked again for as long as it is open."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

from starlette.websockets import WebSocket, WebSocketDisconnect

from runner.build.compiled_agent import CompiledAgent
from runner.core.errors import SpendRefused, VoiceError
from runner.core.events import Event
from runner.core.messages import Json
from runner.core.principal import Principal
from runner.runtime.metering import metering
from runner.runtime.registry import ServedAgent
from runner.server.auth import Authenticator, HttpError
from runner.server.endpoints import ServerContext, agent_called, field, invalid, read_json, refuse_unknown_fields
from runner.server.routes.chat import check_session_name, has_voice
from runner.server.serializers import event_for
from runner.voice.dialogue import Dialogue, SendMessage
from runner.voice.sound import STT_SAMPLE_RATE

logger = logging.getLogger(__name__)
_SECONDS_FOR_THE_TOKEN = 10
_SECONDS_BETWEEN_CHECKS = 2
_SECONDS_FOR_LAST_WORDS = 5
_BYTES_A_SECOND = STT_SAMPLE_RATE * 2
_MAX_BYTES_A_MESSAGE = 256 * 1024
_MAX_SECONDS_A_TURN = 120
# How far the sound may run ahead of the clock, as after a stall in the network.
_MAX_SECONDS_AHEAD = 180
_POLICY_VIOLATION = 1008


class VoiceSocket:
    def __init__(
        self,
        socket: WebSocket,
        context: ServerContext,
        authenticator: Authenticator,
        explain: Callable[[Exception], HttpError],
    ) -> None:
        self._socket, self._context, self._authenticator, self._explain = socket, context, authenticator, explain
        self._token, self._principal = "", Principal("visitor")
        self._dialogue: Dialogue | None = None
        # None ends it.
        self._outgoing: asyncio.Queue[Json | bytes | None] = asyncio.Queue()

    async def run(self) -> None:
        socket = self._socket
        try:
            self._authenticator.check_address(socket.headers.get("host", ""), socket.headers.get("origin"))
        except HttpError:
            await socket.close(_POLICY_VIOLATION)
            return
        await socket.accept()
        sending, code = asyncio.create_task(self._send()), 1000
        try:
            await self._admit()
            await self._converse()
        except WebSocketDisconnect:
            pass
        except Exception as error:
            self.report(error)
            code = _POLICY_VIOLATION
        finally:
            self._outgoing.put_nowait(None)
            with suppress(Exception):  # The other end may have gone, or stopped reading.
                await asyncio.wait_for(sending, _SECONDS_FOR_LAST_WORDS)
                await socket.close(code)

    def send_json(self, message: Json) -> None:
        self._outgoing.put_nowait(message)

    def show(self, event: Event) -> None:
        if shown := event_for(self._principal, event):
            self.send_json(shown)

    def play(self, wav: bytes) -> None:
        self._outgoing.put_nowait(wav)

    def report(self, error: Exception) -> None:
        if isinstance(error, VoiceError):
            name = self._socket.path_params["agent"]
            logger.error(f"{name}: {error}", extra={"agent": name})
            error = HttpError(503, "voice_failed", str(error))
        elif isinstance(error, SpendRefused):
            error = HttpError(429, "spend_limit", str(error))
        refusal = self._explain(error)
        self.send_json({"type": "problem", "code": refusal.code, "message": str(refusal)})

    @asynccontextmanager
    async def one_turn(self) -> AsyncIterator[tuple[CompiledAgent, SendMessage]]:
        agent, host = await self._check(), self._context.host
        conversation = host.conversation(agent, self._principal, self._socket.path_params["session"])
        # Hearing and speaking take as much work as the run between them, so they are under its slot.
        with (
            host.run_slot(admission := host.admit(self._principal, "chat")),
            metering(agent.compiled.definition, [agent.compiled.model], self._principal),
        ):
            yield agent.compiled, partial(host.send, conversation, admission=admission)

    async def _admit(self) -> None:
        """Read the token from the first message. In the address, proxies would write it to their logs."""
        with suppress(TimeoutError):
            first = await asyncio.wait_for(self._receive(), _SECONDS_FOR_THE_TOKEN)
            self._token = field(first, "token", str, "")
        self._context.host.admit(await self._authenticator.authenticate(self._token))
        check_session_name(self._socket.path_params["session"])

    async def _check(self) -> ServedAgent:
        """Check the token and the agent again, since either can change while the socket is open."""
        self._principal = await self._authenticator.authenticate(self._token)
        self._context.host.authorize(self._principal, "chat")
        agent = await agent_called(self._context.host.registry, self._socket.path_params["agent"], self._principal)
        if not has_voice(agent):
            raise HttpError(
                404, "no_voice", f"{agent.compiled.name} has no voice. Its file needs the line  voice: true"
            )
        if self._dialogue:
            self._dialogue.follow(agent.compiled)
        return agent

    async def _converse(self) -> None:
        tasks = [asyncio.create_task(self._listen(await self._check())), asyncio.create_task(self._keep_checking())]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            if self._dialogue:
                # A shutdown closes every socket at once, but lets the answers in progress finish and be stored.
                await (self._dialogue.finish() if self._context.host.is_closing else self._dialogue.stop())

    async def _keep_checking(self) -> None:
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_CHECKS)
            await self._check()

    async def _listen(self, agent: ServedAgent) -> None:
        max_seconds = min(_MAX_SECONDS_A_TURN, self._context.max_bytes // _BYTES_A_SECOND)
        dialogue = self._dialogue = await Dialogue.open(self, agent.compiled, max_seconds)
        self.send_json({"type": "ready"})
        audio_until = 0.0
        while True:
            message = await self._receive()
            if isinstance(message, bytes):
                # However little it holds, a message takes work.
                audio_until = max(audio_until, time.monotonic()) + max(len(message) / _BYTES_A_SECOND, 0.005)
                if audio_until - time.monotonic() > _MAX_SECONDS_AHEAD:
                    raise HttpError(429, "rate_limit_exceeded", "The sound is arriving faster than anyone can speak.")
                await dialogue.feed(message)
                continue
            refuse_unknown_fields(message, "type")
            if field(message, "type", str) != "stop":
                raise invalid("After the token, a message is either sound or has the type 'stop'.")
            await dialogue.stop()
            self._context.host.admit(self._principal)

    async def _receive(self) -> Json | bytes:
        message = await self._socket.receive()
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        is_sound = message.get("bytes") is not None
        content: bytes = message["bytes"] if is_sound else message["text"].encode()
        if len(content) > _MAX_BYTES_A_MESSAGE:
            limit = _MAX_BYTES_A_MESSAGE // 1024
            raise HttpError(413, "request_too_large", f"That message is larger than the limit of {limit} KB.")
        return content if is_sound else read_json(content)

    async def _send(self) -> None:
        while (message := await self._outgoing.get()) is not None:
            await (self._socket.send_bytes(message) if isinstance(message, bytes) else self._socket.send_json(message))
