"""Taking turns by voice: sound comes in, and events and speech go out."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from runner.build.compiled_agent import CompiledAgent
from runner.core.events import Emit, Event
from runner.core.messages import Json
from runner.voice.endpointer import Endpointer
from runner.voice.engines import listener_for, settings_of, speaker_for
from runner.voice.reader import Reader
from runner.voice.sound import STT_SAMPLE_RATE, Sound

# The end of the speech takes a moment to leave the loudspeaker and come back through the microphone.
_SECONDS_OF_ECHO = 0.3

SendMessage = Callable[[str, Emit], Awaitable[object]]


class VoiceConnection(Protocol):
    """The connection to the person who is talking."""

    def send_json(self, message: Json) -> None: ...

    def show(self, event: Event) -> None: ...

    def play(self, wav: bytes) -> None: ...

    def report(self, error: Exception) -> None: ...

    def one_turn(self) -> AbstractAsyncContextManager[tuple[CompiledAgent, SendMessage]]:
        """Admit a turn, or raise if a limit does not allow one."""


class Dialogue:
    def __init__(self, connection: VoiceConnection, endpointer: Endpointer, max_seconds: int) -> None:
        self._connection, self._endpointer, self._max_seconds = connection, endpointer, max_seconds
        self._allows_barge_in = True
        self._turn: asyncio.Task[None] | None = None
        self._reader: Reader | None = None
        # What was said, until it has been made out. Someone who only paused goes on from there.
        self._untranscribed = b""
        # Speech is sent faster than it is played.
        self._plays_until = 0.0

    @classmethod
    async def open(cls, connection: VoiceConnection, compiled: CompiledAgent, max_seconds: int) -> "Dialogue":
        """Start a dialogue once its models are ready, so that nobody talks into a download. Raises VoiceError."""
        settings = settings_of(compiled)
        for engine in (listener_for(settings), speaker_for(settings)):
            await engine.prepare(connection.show)
        dialogue = cls(connection, await asyncio.to_thread(Endpointer, settings.silence_ms(), max_seconds), max_seconds)
        dialogue.follow(compiled)
        return dialogue

    def follow(self, compiled: CompiledAgent) -> None:
        settings = settings_of(compiled)
        self._endpointer.silence_ms, self._allows_barge_in = settings.silence_ms(), settings.allows_barge_in()

    async def feed(self, samples: bytes) -> None:
        if not self._allows_barge_in and self._is_answering():
            samples = bytes(len(samples))
        for change in await asyncio.to_thread(self._endpointer.feed, samples):
            if change == "began":
                await self._interrupt()
                self._connection.send_json({"type": "hearing"})
            elif isinstance(change, Sound) and len(self._untranscribed + change.samples) <= self._max_bytes():
                self._untranscribed += change.samples
                self._turn = asyncio.create_task(self._take_turn())
            else:
                self._untranscribed = b""
                message = f"That is longer than the limit of {self._max_seconds} seconds. Say it in shorter parts."
                self._connection.send_json({"type": "problem", "code": "too_long", "message": message})

    async def stop(self) -> None:
        await self._interrupt()
        self._untranscribed = b""

    async def finish(self) -> None:
        if self._turn:
            await asyncio.wait([self._turn])

    def _max_bytes(self) -> int:
        # The endpointer's own limit is in whole frames.
        return (self._max_seconds + 1) * STT_SAMPLE_RATE * 2

    def _is_answering(self) -> bool:
        return bool(self._turn and not self._turn.done()) or time.monotonic() < self._plays_until + _SECONDS_OF_ECHO

    async def _interrupt(self) -> None:
        if self._turn and not self._turn.cancelling():
            self._turn.cancel()
        if self._is_answering():
            self._stop_speaking()
        # The run stores how it ended.
        await self.finish()

    def _stop_speaking(self) -> None:
        if self._reader:
            self._reader.stop()
        self._plays_until = 0.0
        self._connection.send_json({"type": "hush"})

    def _play(self, sentence: str, sound: Sound) -> None:
        self._plays_until = max(self._plays_until, time.monotonic()) + sound.seconds
        self._connection.send_json({"type": "speech", "text": sentence})
        self._connection.play(sound.wav())

    async def _take_turn(self) -> None:
        try:
            await self._answer()
        except Exception as error:
            self._untranscribed = b""
            self._connection.report(error)
        finally:
            self._connection.send_json({"type": "turn-end"})

    async def _answer(self) -> None:
        connection = self._connection
        connection.send_json({"type": "transcribing"})
        async with connection.one_turn() as (compiled, send):
            settings = settings_of(compiled)
            text = await listener_for(settings).transcribe(Sound(self._untranscribed, STT_SAMPLE_RATE), connection.show)
            self._untranscribed = b""
            if not any(map(str.isalnum, text)):
                connection.send_json(
                    {"type": "problem", "code": "no_speech", "message": "No words were heard. Say it again."}
                )
                return
            connection.send_json({"type": "heard", "text": text})
            reader = self._reader = Reader(speaker_for(settings), self._play, connection.show)

            def emit(event: Event) -> None:
                if event.type == "final-output" and event.data["status"] in ("blocked", "refused"):
                    self._stop_speaking()
                reader.follow(event)
                connection.show(event)

            try:
                await send(text, emit)
                await reader.finish()
            finally:
                reader.stop()
