"""RetryModel, which calls a model again after a transient failure."""

from dataclasses import replace

from runner.core.events import Emit, Event
from runner.core.model import Model, Reply, Request
from runner.net.retry import Retry

FIRST_WAIT_SECONDS = 0.5
_MAX_BACKOFF_SECONDS = 30.0
_MAX_ASKED_WAIT_SECONDS = 60.0


def provider_retry(attempts: int) -> Retry:
    return Retry(attempts, FIRST_WAIT_SECONDS, _MAX_BACKOFF_SECONDS, jitter=0.25)


class OutputWatch:
    """Passes events on, and remembers whether any of the reply went out: after that it cannot start again."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self.began = False

    def emit(self, event: Event) -> None:
        self.began = self.began or event.type in ("text", "thinking")
        self._emit(event)


class RetryModel:
    def __init__(self, model: Model, attempts: int) -> None:
        self._model, self._attempts = model, attempts
        self.id = model.id

    async def call(self, request: Request, emit: Emit) -> Reply:
        output = OutputWatch(emit)
        async for retry in provider_retry(self._attempts):
            reply = await self._model.call(request, output.emit)
            error = reply.error
            if error is None or not error.retryable or output.began or retry.is_last:
                break
            if error.retry_after_seconds is not None:
                retry.wait = error.retry_after_seconds
            if retry.wait > _MAX_ASKED_WAIT_SECONDS:
                message = f"{error.message} It asks for a wait of {retry.wait:.0f} seconds, so try again then."
                return replace(reply, error=replace(error, message=message))
            which = f"try {retry.attempt + 1} of {self._attempts}"
            message = f"{error.message} Waiting {retry.wait:.1f} seconds to retry ({which})."
            emit(Event("notice", {"message": message, "isRetry": True}))
        return reply
