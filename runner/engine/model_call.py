"""One model call within a run: journalled, charged, and held to the run's limits."""

import json
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from runner.core.events import Emit, Event
from runner.core.messages import Json, Message, estimate_tokens
from runner.core.model import ModelEventEmitter, PricedModel, Reply, Request
from runner.core.secrets import StreamRedactor, redact, redact_json
from runner.core.serialization import encode
from runner.core.usage import Usage
from runner.engine.run import Run

# Low on purpose: a guess must not stop a call that would have stayed within the limit.
_CHARACTERS_PER_PROMPT_TOKEN = 5


async def call_model(
    run: Run, model: PricedModel, request: Request, emit: Emit, *, background: bool = False, purpose: str = "judge"
) -> Reply:
    """A call made `aside` counts toward the daily limit, but is not in this run's usage and never halts it."""
    model_events, call, written = ModelEventEmitter(model.id, emit), object(), 0
    limiters = () if background else run.limiters
    estimate = Usage(_prompt_tokens(request) if limiters else 0)
    streamed = False

    def listen(event: Event) -> None:
        nonlocal written, estimate, streamed
        streamed = streamed or event.type == "text"
        model_events(event)
        if limiters and event.type in ("text", "thinking"):
            written += len(event.data["text"])
            estimate = Usage(estimate.prompt_tokens, estimate_tokens(written))
            for limiter in limiters:
                limiter.update(run, call, estimate)

    async def ask() -> Reply:
        for limiter in limiters:
            await limiter.reserve(run, call, estimate, model)
        if run.interceptor:
            return await run.interceptor.answer(run.next_key("reply"), model, request, listen)
        return await _call_and_log(run, model, request, listen, "opinion" if background else purpose)

    usage = Usage()
    try:
        reply = await run.step("model", ask, given=request, decode=Reply.from_json, keep=lambda one: one.error is None)
        usage = reply.usage
        if limiters and not usage.total_tokens and reply.message.characters:
            # A server that reports no counts must not be a way round a limit.
            estimate = Usage(estimate.prompt_tokens, estimate_tokens(reply.message.characters))
            written = reply.message.characters
    finally:
        if not usage.total_tokens and written:
            usage = replace(estimate, cost_usd=model.cost(estimate))
        if not background:
            run.charge(usage)
        for limiter in run.limiters:
            await limiter.settle(run, call, usage, background=background)
    if reply.message.text and not streamed:
        # It came from the journal.
        model_events(Event("text", {"text": reply.message.text}))
    model_events.end(reply)
    return reply


def _prompt_tokens(request: Request) -> int:
    characters = len(request.system) + len(request.context) + sum(message.characters for message in request.messages)
    return characters // _CHARACTERS_PER_PROMPT_TOKEN


async def _call_and_log(run: Run, model: PricedModel, request: Request, emit: Emit, purpose: str) -> Reply:
    """The call itself, which a resumed run does not come to again. A secret that the model repeats is hidden."""
    began, written, token = time.time(), 0, object()
    redactors = {kind: StreamRedactor(run.secrets) for kind in ("thinking", "text")}

    def release(kind: Any) -> None:
        if rest := redactors[kind].rest():
            emit(Event(kind, {"text": rest}))

    def listen(event: Event) -> None:
        nonlocal written
        if event.type not in redactors:
            return emit(event)
        written += len(event.data["text"])
        if event.type == "text":
            release("thinking")
        if text := redactors[event.type].add(event.data["text"]):
            emit(Event(event.type, event.data | {"text": text}))
        return None

    def account(reply: Reply | None = None) -> None:
        if not run.recorder or not run.recorder.unfinished.pop(token, None):
            return
        if reply is None:
            # The provider bills for a call that we cut short, but never says how much.
            guess = Usage(_prompt_tokens(request), estimate_tokens(written))
            spent = replace(guess, cost_usd=model.cost(guess)) if written else Usage()
            reply = Reply(model.id, Message("assistant"), "aborted", spent)
        data: Json = {"purpose": purpose, "model": reply.model, "askedModel": model.id, "stopReason": reply.stop_reason}
        if reply.error:
            data["error"] = {"kind": reply.error.kind, "message": reply.error.message}
        was_billed = reply.usage.total_tokens or written or reply.stop_reason not in ("error", "aborted")

        def content() -> Json:
            said = {"system": request.system, "context": request.context, "messages": request.messages}
            return dict(redact_json(json.loads(encode(said | {"reply": reply.message})), run.secrets))

        # A judge is shown text that a guardrail may be about to remove.
        shown = None if purpose == "judge" else content
        run.log("modelCall", data, usage=reply.usage if was_billed else None, began=began, content=shown)

    if run.recorder:
        run.recorder.unfinished[token] = account
    try:
        reply = await model.call(request, listen)
        if run.secrets and redact(whole := encode(reply), run.secrets) != whole:
            reply = Reply.from_json(redact_json(json.loads(whole), run.secrets))
            reply = replace(reply, message=replace(reply.message, replay=None))
        account(reply)
    finally:
        account()
    for kind in redactors:
        release(kind)
    return reply


async def paid_step(
    run: Run, name: str, effect: Callable[[], Awaitable[tuple[object, Usage]]], *, given: object
) -> Any:
    """Other work that may cost something, such as embedding. Its value comes back as plain JSON."""

    async def plain() -> Any:
        return json.loads(encode(await effect()))

    value, spent = await run.step(name, plain, given=given, decode=lambda stored: stored)
    if (usage := Usage.from_json(spent)).total_tokens:
        run.charge(usage)
        for limiter in run.limiters:
            await limiter.settle(run, None, usage, background=False)
    return value
