"""Ask again after a failure that may pass."""

import asyncio
import random
from dataclasses import replace

from runner.core.events import Emit, Event, notice
from runner.core.model import Model, Reply, Request

FIRST_WAIT_SECONDS = 0.5
_LONGEST_BACKOFF_SECONDS = 30.0
_LONGEST_ASKED_WAIT_SECONDS = 60.0


def backoff(attempt: int) -> float:
    longest: float = min(FIRST_WAIT_SECONDS * 2 ** min(attempt - 1, 10), _LONGEST_BACKOFF_SECONDS)
    return longest * random.uniform(0.75, 1)


class OutputWatch:
    """Passes events on, and remembers whether any of the reply went out: after that it cannot start again."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self.began = False

    def __call__(self, event: Event) -> None:
        if event.type in ("text", "thinking"):
            self.began = True
        self._emit(event)


class RetryModel:
    def __init__(self, model: Model, attempts: int) -> None:
        self._model, self._attempts = model, attempts

    @property
    def id(self) -> str:
        return self._model.id

    async def call(self, request: Request, emit: Emit) -> Reply:
        output = OutputWatch(emit)
        attempt = 1
        while True:
            reply = await self._model.call(request, output)
            error = reply.error
            if error is None or not error.retryable or output.began or attempt >= self._attempts:
                return reply
            wait = error.retry_after_seconds
            if wait is None:
                wait = backoff(attempt)
            elif wait > _LONGEST_ASKED_WAIT_SECONDS:
                message = f"{error.message} It asks for a wait of {wait:.0f} seconds, so try again then."
                return replace(reply, error=replace(error, message=message))
            attempt += 1
            emit(notice(f"{error.message} Waiting {wait:.1f} seconds to retry (try {attempt} of {self._attempts})."))
            await asyncio.sleep(wait)
