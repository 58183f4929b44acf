"""One model call within a run: journalled, charged, and held to the run's limits."""

import json
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from runner.core.events import Emit, Event, EventType
from runner.core.messages import Json, Message, estimate_tokens
from runner.core.model import ModelEventEmitter, PricedModel, Reply, Request
from runner.core.secrets import StreamRedactor, redact, redact_json
from runner.core.serialization import encode
from runner.core.usage import Usage
from runner.engine.recorder import elapsed_ms
from runner.engine.run import Run

# Low on purpose: a guess must not stop a call that would have stayed within the limit.
_CHARACTERS_PER_PROMPT_TOKEN = 5


async def call_model(
    run: Run, model: PricedModel, request: Request, emit: Emit, *, background: bool = False, purpose: str = "judge"
) -> Reply:
    """Calls `model` as a step of `run`. A `background` call counts only toward the daily limit, and never halts."""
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
        await charge(run, usage, call, background=background)
    if reply.message.text and not streamed:
        # It came from the journal.
        model_events(Event("text", {"text": reply.message.text}))
    model_events.end(reply)
    return reply


def _prompt_tokens(request: Request) -> int:
    characters = len(request.system) + len(request.context) + sum(message.characters for message in request.messages)
    return characters // _CHARACTERS_PER_PROMPT_TOKEN


async def _call_and_log(run: Run, model: PricedModel, request: Request, emit: Emit, purpose: str) -> Reply:
    """Makes the real call, redacts secrets from the reply and logs it. A replayed step never gets here."""
    began, written, recorder = time.time(), 0, run.recorder
    redactors: dict[EventType, StreamRedactor] = {kind: StreamRedactor(run.secrets) for kind in ("thinking", "text")}

    def flush(kind: EventType) -> None:
        if rest := redactors[kind].rest():
            emit(Event(kind, {"text": rest}))

    def listen(event: Event) -> None:
        nonlocal written
        if event.type not in redactors:
            return emit(event)
        written += len(event.data["text"])
        if event.type == "text":
            flush("thinking")
        if text := redactors[event.type].add(event.data["text"]):
            emit(Event(event.type, event.data | {"text": text}))
        return None

    def log_call(reply: Reply | None = None) -> None:
        if not recorder or log_call not in recorder.in_flight:
            return
        recorder.in_flight.remove(log_call)
        if reply is None:
            # The provider bills for a call that we cut short, but never says how much.
            guess = Usage(_prompt_tokens(request), estimate_tokens(written))
            spent = replace(guess, cost_usd=model.cost(guess)) if written else Usage()
            reply = Reply(model.id, Message("assistant"), "aborted", spent)
        data: Json = {"purpose": purpose, "model": reply.model, "askedModel": model.id, "stopReason": reply.stop_reason}
        if reply.error:
            data["error"] = reply.error.to_json()
        data["durationMs"] = elapsed_ms(began)
        was_billed = reply.usage.total_tokens or written or reply.stop_reason not in ("error", "aborted")

        def content() -> Json:
            said = {"system": request.system, "context": request.context, "messages": request.messages}
            return dict(redact_json(json.loads(encode(said | {"reply": reply.message})), run.secrets))

        # A judge is shown text that a guardrail may be about to remove.
        is_judge = purpose == "judge"
        recorder.log(run, "modelCall", data, reply.usage if was_billed else None, None if is_judge else content)

    if recorder:
        recorder.in_flight.append(log_call)
    try:
        reply = await model.call(request, listen)
        if run.secrets and redact(whole := encode(reply), run.secrets) != whole:
            reply = Reply.from_json(redact_json(json.loads(whole), run.secrets))
            reply = replace(reply, message=replace(reply.message, replay=None))
        log_call(reply)
    finally:
        log_call()
    for kind in redactors:
        flush(kind)
    return reply


async def paid_step(
    run: Run, name: str, effect: Callable[[], Awaitable[tuple[object, Usage]]], *, given: object
) -> Any:
    """A journalled step that may cost something, such as embedding. Its value comes back as plain JSON."""

    async def plain() -> Any:
        return json.loads(encode(await effect()))

    value, spent = await run.step(name, plain, given=given, decode=lambda stored: stored)
    if (usage := Usage.from_json(spent)).total_tokens:
        await charge(run, usage)
    return value


async def charge(run: Run, usage: Usage, call: object = None, *, background: bool = False) -> None:
    """Adds `usage` to the run and those above it, and settles `call` with their limiters."""
    for one in () if background else run.ancestry:
        one.state.usage += usage
    for limiter in run.limiters:
        await limiter.settle(run, call, usage, background=background)
