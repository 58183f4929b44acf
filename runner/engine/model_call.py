"""One model call within a run: journalled, charged, and held to the run's limits."""

import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from runner.core.events import Emit, Event, EventType
from runner.core.messages import Json, Message, estimate_tokens
from runner.core.model import Attempts, ModelEventEmitter, PricedModel, Reply, Request, current_attempts
from runner.core.secrets import StreamRedactor, redact, redact_json
from runner.core.serialization import encode
from runner.core.usage import Quote, Usage
from runner.engine.batched import Deferred, current_batcher
from runner.engine.halt import Halt
from runner.engine.recorder import elapsed_ms
from runner.engine.run import Run
from runner.engine.step_hash import hash_of

if TYPE_CHECKING:
    from runner.engine.ledger import Reservation

# Low on purpose: a guess must not stop a call that would have stayed within the limit.
_CHARACTERS_PER_PROMPT_TOKEN = 5
# Room for input whose size cannot be told from the request: an image, a PDF, or what a provider's own tool reads.
_IMAGE_TOKENS, _UNKNOWN_TOKENS = 5000, 200_000
_UNTRIED_TOKENS = 1_000_000
_SAMPLE_TOKENS = 1000
# Calls whose replies are no part of the conversation.
_SIDE_PURPOSES = ("judge", "picture")


class _Bill:
    """What one call may cost, and what it did: by the provider's counts or, where those are missing, an estimate."""

    def __init__(self, run: Run, model: PricedModel, request: Request) -> None:
        self._run, self._model, self._request = run, model, request
        self.written = 0
        self.attempts = Attempts([], [])
        self.reservation: Reservation | None = None
        self.closed: Reply | None = None
        # Its batch reserves for it and charges for it.
        self.is_batched = False

    @cached_property
    def prompt_tokens(self) -> int:
        return self._characters // _CHARACTERS_PER_PROMPT_TOKEN

    @cached_property
    def _characters(self) -> int:
        request = self._request
        return len(request.system) + len(request.context) + sum(message.characters for message in request.messages)

    @cached_property
    def _characters_with_tools(self) -> int:
        return self._characters + sum(len(tool.description) + len(str(tool.parameters)) for tool in self._request.tools)

    async def reserve(self, purpose: str) -> None:
        """Reserves unless the call is free. Only a cap is worth the time that looking a price up takes."""
        run, model = self._run, self._model
        if self.is_batched:
            return
        if run.caps:
            if (quote := self.quote()).most:
                self.reservation = await run.caps.reserve(run, quote, purpose)
        elif model.fallbacks or model.cost(Usage(1, 1), look_up=False) != 0:
            tokens = self.prompt_tokens
            likely = Usage(tokens, cost_usd=model.cost(Usage(tokens), look_up=False))
            self.reservation = await reserve_without_cap(run, purpose, model.id, likely)

    def quote(self) -> Quote:
        model, request, least = self._model, self._request, Usage(self.prompt_tokens)
        # Text has at most about a token for each character.
        tokens = self._characters_with_tools
        files = (file for message in request.messages for file in message.files)
        tokens += sum(_IMAGE_TOKENS if file.is_image else _UNKNOWN_TOKENS for file in files)
        most = model.max_cost(tokens + _UNKNOWN_TOKENS * bool(request.server_tools))
        untried = max(most, model.max_cost(_UNTRIED_TOKENS, _UNTRIED_TOKENS))
        rate = (model.cost(Usage(0, _SAMPLE_TOKENS)) or 0) / _SAMPLE_TOKENS
        return Quote(model.id, replace(least, cost_usd=model.cost(least)), most, untried, rate, model.fallbacks)

    def costed(self, reply: Reply | None, *, is_sent: bool = False) -> Reply:
        """`reply` with the usage that the provider bills for it. None stands for a call that we cut short."""
        if reply is None:
            is_sent = bool(in_flight := self.attempts.in_flight)
            model, usage = next(((one.model, one.usage) for one in in_flight), (self._model.id, Usage()))
            reply = Reply(model, Message("assistant"), "aborted", usage)
        known = reply.usage
        if known.total_tokens and reply.stop_reason not in ("error", "aborted"):
            return reply
        written = estimate_tokens(max(self.written, reply.message.characters))
        if not (known.total_tokens or written or is_sent):
            return reply
        prompt = known.prompt_tokens or estimate_tokens(self._characters_with_tools)
        usage = replace(known, prompt_tokens=prompt, completion_tokens=max(known.completion_tokens, written))
        if usage == known and known.cost_usd is not None:
            return reply
        return replace(reply, usage=replace(usage, cost_usd=self._model.cost(usage, reply.model)))

    def close(self, reply: Reply | None) -> Reply:
        """Ends a call that was really made, once, and records it unless its reservation will."""
        if self.closed is None:
            self.closed = closed = self._with_broken_tries(self.costed(reply))
            if self._run.ledger and not (self.reservation or self.is_batched) and closed.usage.total_tokens:
                self._run.ledger.add(self._run.agent_ids, closed.model, closed.usage)
        return self.closed

    def _with_broken_tries(self, reply: Reply) -> Reply:
        """Adds the tries that broke off before any text, and so were made again."""
        broken = self.attempts.broken_off
        is_the_last = reply.usage.total_tokens and reply.error and reply.error.kind == "network"
        for one in broken[:-1] if is_the_last else broken:
            lost = _Bill(self._run, self._model, self._request).costed(one, is_sent=True).usage
            if not reply.usage.total_tokens:
                reply = replace(reply, model=one.model, usage=lost)
                continue
            # Where the reply is priced later, so is this.
            lost = replace(lost, cost_usd=None) if reply.usage.cost_usd is None else lost
            reply = replace(reply, usage=reply.usage + Usage(cost_usd=lost.cost_usd, extra={one.model: lost}))
        return reply


def quote_for(run: Run, model: PricedModel, request: Request) -> Quote:
    return _Bill(run, model, request).quote()


async def reserve_without_cap(run: Run, purpose: str, model: str, likely: Usage) -> "Reservation | None":
    """Puts a call on record before it starts, so that it counts even if the process dies."""
    if not run.ledger:
        return None
    reservation = run.ledger.reservation(run.agent_ids)
    try:
        await reservation.make(likely.cost_usd or 0, likely, run.id, run.describe_call(purpose, model))
    except BaseException:
        await reservation.settle()
        raise
    return reservation


@asynccontextmanager
async def _settled_after(bill: _Bill) -> AsyncIterator[None]:
    try:
        yield
    finally:
        if bill.reservation:
            await bill.reservation.settle()


async def call_model(
    run: Run,
    model: PricedModel,
    request: Request,
    emit: Emit,
    *,
    background: bool = False,
    purpose: str = "judge",
    is_step: bool = True,
) -> Reply:
    """Calls `model` as a step of `run`. A `background` call counts only toward the caps, and never halts."""
    limiters, purpose = ((), "opinion") if background else (run.limiters, purpose)
    # Pictures are read for the index, which no row can wait a round for.
    if batcher := None if purpose == "picture" else current_batcher.get():
        model = batcher(run, model, run.peek_key("model") if is_step else hash_of(request), purpose)
    model_events, bill = ModelEventEmitter(model.id, emit), _Bill(run, model, request)
    bill.is_batched = batcher is not None
    streamed = False

    def listen(event: Event) -> None:
        nonlocal streamed
        streamed = streamed or event.type == "text"
        model_events.emit(event)
        if event.type in ("text", "thinking"):
            bill.written += len(event.data["text"])
            for limiter in limiters:
                limiter.update(run, bill, Usage(bill.prompt_tokens, estimate_tokens(bill.written)))
            if run.caps and bill.reservation and not background:
                bill.reservation.update(estimate_tokens(bill.written))

    async def ask() -> Reply:
        for limiter in limiters:
            await limiter.reserve(run, bill, Usage(bill.prompt_tokens), model)
        try:
            await bill.reserve(purpose)
        except Halt as halt:
            if background and halt.failure:
                return Reply.failed(model.id, halt.failure)
            raise
        reply, token = None, current_attempts.set(bill.attempts)
        try:
            if run.interceptor:
                reply = await run.interceptor.answer(run.next_key("reply"), model, request, listen)
            else:
                reply = await _call_and_log(run, model, request, listen, purpose, bill)
            return bill.close(reply) if reply.error else reply
        finally:
            closed = bill.close(reply)
            current_attempts.reset(token)
            if bill.reservation:
                bill.reservation.close(closed.model, closed.usage if closed.usage.total_tokens else None)
                # Otherwise it rides with the reply into the journal. A masker may itself wait for this money.
                if maskers:
                    await bill.reservation.settle()

    reply, maskers = None, () if purpose in _SIDE_PURPOSES else run.reply_maskers
    try:
        async with _settled_after(bill):
            if is_step:
                reply = await run.step(
                    "model", ask, given=request, decode=Reply.from_json, keep=lambda one: not one.error, maskers=maskers
                )
            else:
                reply = await ask()
    finally:
        # A result has no cost that the server did not report, unless that would be a way round a limit.
        usage = reply.usage if reply and not (limiters or run.caps) else (bill.closed or bill.costed(reply)).usage
        if not background:
            await charge(run, usage, bill)
    if reply.message.text and not streamed:
        # It came from the journal.
        model_events.emit(Event("text", {"text": reply.message.text}))
    model_events.end(reply)
    return reply


async def _call_and_log(run: Run, model: PricedModel, request: Request, emit: Emit, purpose: str, bill: _Bill) -> Reply:
    """Makes the real call, redacts secrets from the reply and logs it. A replayed step never gets here."""
    began, recorder = time.time(), run.recorder
    thinking, text = StreamRedactor(run.secrets), StreamRedactor(run.secrets)
    redactors: dict[EventType, StreamRedactor] = {"thinking": thinking, "text": text}

    def flush(kind: EventType) -> None:
        if rest := redactors[kind].rest():
            emit(Event(kind, {"text": rest}))

    def listen(event: Event) -> None:
        if not (redactor := redactors.get(event.type)):
            return emit(event)
        if thinking.held and redactor is text:
            flush("thinking")
        if shown := redactor.add(piece := event.data["text"]):
            emit(event if shown is piece else Event(event.type, event.data | {"text": shown}))
        return None

    def log_call(given: Reply | None = None) -> None:
        if not recorder or log_call not in recorder.in_flight:
            return
        recorder.in_flight.remove(log_call)
        reply = bill.close(given)
        data: Json = {"purpose": purpose, "model": reply.model, "askedModel": model.id, "stopReason": reply.stop_reason}
        if reply.error:
            data["error"] = reply.error.to_json()
        data["durationMs"] = elapsed_ms(began)
        if (was_billed := reply.usage.total_tokens) and reply is not given:
            data["estimated"] = True

        def content() -> Json:
            said = {"system": request.system, "context": request.context, "messages": request.messages}
            return dict(redact_json(json.loads(encode(said | {"reply": reply.message})), run.secrets))

        # A judge is shown text that a guardrail may be about to remove, and a picture is large.
        is_private = purpose in _SIDE_PURPOSES
        recorder.log(run, "modelCall", data, reply.usage if was_billed else None, None if is_private else content)

    if recorder:
        recorder.in_flight.append(log_call)
    try:
        earlier = run.ancestry[-1].state.earlier
        if earlier and purpose == "answer" and (earlier.is_inherited or not run.parent):
            reply = await earlier.call(model, request, listen)
        else:
            reply = await model.call(request, listen)
        if run.secrets and redact(whole := encode(reply), run.secrets) != whole:
            reply = Reply.from_json(redact_json(json.loads(whole), run.secrets))
            reply = replace(reply, message=replace(reply.message, replay=None))
        log_call(reply)
    except Deferred:
        if recorder:
            recorder.in_flight.remove(log_call)
        raise
    finally:
        log_call()
    for kind in redactors:
        flush(kind)
    return reply


async def charge(run: Run, usage: Usage, call: object = None) -> None:
    """Adds `usage` to the run and those above it, and settles `call` with their limiters."""
    for one in run.ancestry:
        one.state.usage += usage
    for limiter in run.limiters:
        await limiter.settle(run, call, usage)
