"""Exceptions that end a run early from any depth, and a `gather` that understands them."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any, TypeVar

from runner.core.messages import Json
from runner.core.model import Failure
from runner.core.results import Status

T = TypeVar("T")


class Halt(Exception):
    """Ends the whole run. Whoever started the run turns it into a result."""

    def __init__(self, status: Status, failure: Failure | None = None, approvals: tuple[Json, ...] = ()) -> None:
        super().__init__(status)
        self.status, self.failure, self.approvals = status, failure, approvals


class UnknownOutcome(Exception):
    """A step with side effects started and never finished. Only a person can say whether it happened."""


class OpenWrites:
    """Keeps a halt, which cancels the other seats, from cutting a write short and leaving its outcome unknown."""

    def __init__(self) -> None:
        self._ends: list[asyncio.Event] = []
        self._has_halted = False

    async def run(self, write: Callable[[], Awaitable[T]]) -> T:
        self._ends.append(ended := asyncio.Event())
        try:
            if not self._has_halted:
                return await write()
            # It begins while a halt may be on its way here, and so has to outlast that.
            task = asyncio.ensure_future(write())
            try:
                return await asyncio.shield(task)
            finally:
                await task
        finally:
            self._ends.remove(ended)
            ended.set()

    async def let_finish(self) -> None:
        """Call this before raising a halt, or a failure that ends the team."""
        self._has_halted = True
        while self._ends:
            await self._ends[0].wait()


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
