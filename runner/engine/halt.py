"""Exceptions that end a run early from any depth, a `gather` that understands them, and writes that outlast them."""

import asyncio
from collections.abc import Coroutine, Sequence
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

from runner.core.cancellation import wait_until_done
from runner.core.messages import Json
from runner.core.model import Failure
from runner.core.results import Status

T = TypeVar("T")
# The writes in progress under `interruptible`.
_open_writes: ContextVar[set[asyncio.Task[Any]]] = ContextVar("open_writes")


class Halt(Exception):
    """Ends the whole run. Whoever started the run turns it into a result."""

    def __init__(self, status: Status, failure: Failure | None = None, approvals: tuple[Json, ...] = ()) -> None:
        super().__init__(status)
        self.status, self.failure, self.approvals = status, failure, approvals


class UnknownOutcome(Exception):
    """A step with side effects started and never finished. Only a person can say whether it happened."""


async def finish_write(write: Coroutine[Any, Any, T]) -> T:
    """Runs `write` to its end even if the caller is cancelled, since one that is cut short has an unknown outcome.

    The caller then gets the result, and is cancelled at its next wait. Only `interruptible` cuts a write short.
    """
    task, caller = asyncio.create_task(write), asyncio.current_task()
    assert caller is not None
    (writes := _open_writes.get(set())).add(task)
    cancellation = await wait_until_done(task)
    writes.discard(task)
    if cancellation:
        if task.cancelled() or task.exception():
            raise asyncio.CancelledError
        caller.uncancel()
        caller.cancel()
    return task.result()


async def interruptible(work: Coroutine[Any, Any, T]) -> T:
    """Runs `work` so that cancelling the caller, as Ctrl-C does, stops it at once, even in the middle of a write."""
    context, writes = copy_context(), set[asyncio.Task[Any]]()
    context.run(_open_writes.set, writes)
    task = asyncio.create_task(work, context=context)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        for one in (task, *writes):
            one.cancel()
        await task
        raise


async def gather_or_halt(work: Sequence[Coroutine[Any, Any, T]]) -> list[T]:
    """Runs `work` concurrently. A halt cancels the rest, except that waiting for approval lets them finish."""

    async def outcome_of(coroutine: Coroutine[Any, Any, T]) -> T | Halt:
        try:
            return await coroutine
        except Halt as halt:
            if halt.status != "waiting":
                raise
            return halt

    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(outcome_of(coroutine)) for coroutine in work]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    finally:
        for unstarted in work:
            unstarted.close()
    outcomes = [task.result() for task in tasks]
    if waiting := [halt for halt in outcomes if isinstance(halt, Halt)]:
        raise Halt("waiting", approvals=tuple(request for halt in waiting for request in halt.approvals))
    return [result for result in outcomes if not isinstance(result, Halt)]
