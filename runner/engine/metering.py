"""Charges a run for the paid calls that are given no run, such as embeddings, speech and the reading of pictures."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from typing import Any

from runner.core.errors import SpendRefused
from runner.core.events import ignore
from runner.core.model import PricedModel, Reply, Request
from runner.core.serialization import encode
from runner.core.usage import Quote, Usage, background_meter, is_in_background, meter
from runner.engine.halt import Halt
from runner.engine.model_call import call_model, charge, reserve_without_cap
from runner.engine.run import Run, TurnState

_charged_run: ContextVar[Run] = ContextVar("charged_run")


async def paid_step(
    run: Run, name: str, effect: Callable[[], Awaitable[tuple[object, Usage]]], *, given: object
) -> Any:
    """A journalled step that may cost something, such as embedding. Its value comes back as plain JSON."""

    async def plain() -> Any:
        with charged_to(run):
            return json.loads(encode(await effect()))

    value, spent = await run.step(name, plain, given=given, decode=lambda stored: stored)
    if (usage := Usage.from_json(spent)).total_tokens:
        await charge(run, usage)
    return value


@contextmanager
def charged_to(run: Run) -> Iterator[None]:
    """Puts the embeddings and speech that are asked for within it under the run's caps, and in its ledger."""
    token, run_token = meter.set(partial(_metered, run)), _charged_run.set(run)
    background_token = background_meter.set(partial(_metered_in_background, run))
    try:
        yield
    finally:
        meter.reset(token)
        _charged_run.reset(run_token)
        background_meter.reset(background_token)


async def call_unjournalled(model: PricedModel, request: Request, purpose: str) -> Reply:
    """A call within `charged_to`, held to that run's limits. The caller stores what it needs of the reply."""
    run = _charged_run.get()
    async with _detached(run) if is_in_background() else nullcontext(run.branch(purpose)) as own:
        return await call_model(own, model, request, ignore, purpose=purpose, is_step=False)


@asynccontextmanager
async def _detached(run: Run) -> AsyncIterator[Run]:
    """A run that charges the same agents and user, but shares no lock or write with `run`, which may have ended."""
    own = None
    for above in reversed(run.ancestry):
        state = TurnState(agent_id=above.state.agent_id)
        own = Run("", run.journal, ignore, run.started_at, run.user, parent=own, state=state)
    assert own
    own.ledger = run.ledger.copy() if run.ledger else None
    own.caps = run.caps.copy_for(own) if run.caps else None
    try:
        yield own
    finally:
        if own.ledger:
            await own.ledger.flush()


@asynccontextmanager
async def _metered_in_background(run: Run, purpose: str, quote: Quote) -> AsyncIterator[Callable[[Usage], None]]:
    async with _detached(run) as own, _metered(own, purpose, quote) as report:
        yield report


@asynccontextmanager
async def _metered(run: Run, purpose: str, quote: Quote) -> AsyncIterator[Callable[[Usage], None]]:
    reservation, reported = None, list[Usage]()
    try:
        # A call with no known price is not a free one.
        if quote.least.cost_usd != 0 and run.caps:
            reservation = await run.caps.reserve(run, quote, purpose)
        elif quote.least.cost_usd != 0:
            reservation = await reserve_without_cap(run, purpose, quote.model, quote.least)
    except Halt as halt:
        raise SpendRefused(halt.failure.message if halt.failure else "") from None
    try:
        yield reported.append
    except asyncio.CancelledError:
        # The provider bills for a request that nobody waits for any more.
        reported.append(quote.least)
        raise
    finally:
        usage = next(iter(reported), None)
        if reservation:
            reservation.close(quote.model, usage)
            await reservation.settle()
        elif usage and run.ledger:
            run.ledger.add(run.agent_ids, quote.model, usage)
