"""Read an answer aloud while it is still being written."""

import asyncio
from collections.abc import Callable

from runner.core.errors import SpendRefused, VoiceError
from runner.core.events import Emit, Event, notice
from runner.voice.engines import Speaker
from runner.voice.sentences import SentenceStream
from runner.voice.sound import Sound


class Reader:
    """Speaks `text` events a sentence at a time. A guardrail that can block or redact holds those back first."""

    def __init__(self, speaker: Speaker, play: Callable[[str, Sound], None], emit: Emit) -> None:
        self._speaker, self._play, self._emit = speaker, play, emit
        self._sentences = SentenceStream()
        self._waiting: asyncio.Queue[str | None] = asyncio.Queue()
        self._task = asyncio.create_task(self._read())

    def follow(self, event: Event) -> None:
        whole = []
        if event.type == "text":
            whole = self._sentences.add(event.text)
        # An `agent-end` with a status is a seat's, and may come in the middle of the answer.
        elif event.type in ("tool-call", "final-output") or (event.type == "agent-end" and "status" not in event.data):
            whole = self._sentences.finish()
        for sentence in whole:
            self._waiting.put_nowait(sentence)

    async def finish(self) -> None:
        self._waiting.put_nowait(None)
        await asyncio.wait([self._task])
        if not self._task.cancelled():
            self._task.result()

    def stop(self) -> None:
        self._task.cancel()

    async def _read(self) -> None:
        try:
            while sentence := await self._waiting.get():
                self._play(sentence, await self._speaker.say(sentence, self._emit))
        except (VoiceError, SpendRefused) as error:
            self._emit(notice(f"The answer cannot be read aloud. {error}"))
