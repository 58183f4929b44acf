"""Ways in which a run ends early, from any depth."""

import asyncio
from collections.abc import Coroutine, Sequence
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
    """A step that changes the world started and never finished. Only a person can say whether it happened."""


async def gather_or_halt(work: Sequence[Coroutine[Any, Any, T]]) -> list[T]:
    """Run concurrently. One that has to wait for a person lets the others finish; any other halt cancels them."""
    waiting: dict[int, Halt] = {}
    results: dict[int, T] = {}

    async def settle(index: int) -> None:
        try:
            results[index] = await work[index]
        except Halt as halt:
            if halt.status != "waiting":
                raise
            waiting[index] = halt

    try:
        async with asyncio.TaskGroup() as group:
            for index in range(len(work)):
                group.create_task(settle(index))
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    finally:
        for unstarted in work:
            unstarted.close()
    if waiting:
        raise Halt("waiting", approvals=tuple(one for index in sorted(waiting) for one in waiting[index].approvals))
    return [results[index] for index in range(len(work))]
