"""FallbackModel, which moves on to another model when one is busy or unreachable."""

from collections.abc import Sequence

from runner.core.events import Emit, Event
from runner.core.model import RETRYABLE_KINDS, PricedModel, Reply, Request
from runner.core.usage import Usage
from runner.models.retry import OutputWatch


class FallbackModel:
    def __init__(self, models: Sequence[PricedModel]) -> None:
        self._models = models
        self.id, self.fallbacks = models[0].id, tuple(model.id for model in models[1:])

    def cost(self, usage: Usage, model: str | None = None, *, look_up: bool = True) -> float | None:
        return next((one for one in self._models if one.id == model), self._models[0]).cost(usage, look_up=look_up)

    def max_cost(self, prompt_tokens: int, completion_tokens: int | None = None) -> float:
        return max(one.max_cost(prompt_tokens, completion_tokens) for one in self._models)

    async def call(self, request: Request, emit: Emit) -> Reply:
        output = OutputWatch(emit)
        reply = await self._models[0].call(request, output.emit)
        for model in self._models[1:]:
            # A fallback that we could not even send the request to, say for an image, is passed over.
            unfit = (
                reply.error
                and reply.model != self.id
                and reply.error.kind == "invalidRequest"
                and reply.error.status is None
            )
            if reply.error is None or not (unfit or reply.error.kind in RETRYABLE_KINDS) or output.began:
                break
            error = reply.error.to_json()
            emit(Event("failover", {"from": reply.model, "to": model.id, "error": error}))
            reply = await model.call(request, output.emit)
        return reply
