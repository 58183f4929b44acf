"""StallTimeout, for a provider that stops sending in mid-reply."""

import asyncio

from runner.core.events import Emit, notice

NOTICE_SECONDS = 15.0


class StallTimeout:
    """Emits a notice after a silence, and expires `deadline` after a longer one. `reset` only reads the clock."""

    def __init__(self, model: str, stall_seconds: float, deadline: asyncio.Timeout, emit: Emit) -> None:
        self._model, self._deadline, self._emit = model, deadline, emit
        self._stall_seconds = stall_seconds or float("inf")
        self._loop = asyncio.get_running_loop()
        self._last_chunk_at = self._loop.time()
        self._noticed_silence_since: float | None = None
        self._check()

    def reset(self) -> None:
        self._last_chunk_at = self._loop.time()

    def stop(self) -> None:
        self._timer.cancel()

    def _check(self) -> None:
        silent = self._loop.time() - self._last_chunk_at
        if silent >= self._stall_seconds:
            self._deadline.reschedule(0)
            return
        if silent >= NOTICE_SECONDS and self._noticed_silence_since != self._last_chunk_at:
            self._noticed_silence_since = self._last_chunk_at
            self._emit(notice(f"Nothing from {self._model} for {NOTICE_SECONDS:g} seconds. Still waiting."))
        until_notice = NOTICE_SECONDS - silent % NOTICE_SECONDS
        self._timer = self._loop.call_later(min(until_notice, self._stall_seconds - silent), self._check)
