"""Deleting a conversation, which stops its runs in any process and withdraws what they asked for."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from runner.core.model import Failure
from runner.core.results import Result
from runner.core.usage import Usage
from runner.engine.halt import Halt
from runner.store.approvals import Approvals
from runner.store.conversations import StoredExchanges
from runner.store.database import Database, StoreError
from runner.store.journal import writes_of
from runner.store.runs import Runs

DELETED = Failure("deleted", "The conversation was deleted.")
_POLL_SECONDS = 1.0
# What stops each run of this process, by its id.
_stoppers: dict[str, Callable[[], None]] = {}


async def delete_conversation(store: Database, exchanges: StoredExchanges) -> bool:
    """Returns False if there is no such conversation."""
    if (run_ids := await exchanges.delete()) is None:
        return False
    for run_id in _stoppers.keys() & run_ids:
        _stoppers[run_id]()
    asking = {one.request["runId"] for one in await Approvals(store).pending()}
    for run_id in asking.intersection(run_ids):
        await Approvals(store).withdraw(run_id, DELETED.message)
    runs = Runs(store)
    for run in await runs.newest(0):
        # Nothing can carry it on now, and an unfinished run is never pruned.
        if run.id in run_ids and run.shown_status == "interrupted":
            writes = tuple(await writes_of(store, run.id))
            ended = Result("aborted", "", "aborted", "", run.id, Usage(), error=DELETED, writes=writes)
            await runs.end(replace(ended, definition=dict(run.definition)), run.owner)
    return True


async def halt_if_deleted(store: Database, run_id: str) -> None:
    if await Runs(store).is_discarded(run_id):
        raise Halt("aborted", DELETED)


@asynccontextmanager
async def until_deleted(store: Database, run_id: str) -> AsyncIterator[None]:
    """Cancels the work inside it, and raises Halt, when the run's conversation is deleted."""
    loop = asyncio.get_running_loop()
    # A timer until a look is due, so that a short turn costs no task.
    pending: asyncio.TimerHandle | asyncio.Task[None]

    def stop() -> None:
        if not scope.expired():
            scope.reschedule(0)

    async def look() -> None:
        nonlocal pending
        with suppress(StoreError):  # The run's own next write reports it.
            if await Runs(store).is_discarded(run_id):
                stop()
        pending = loop.call_later(_POLL_SECONDS, start_looking)

    def start_looking() -> None:
        nonlocal pending
        pending = loop.create_task(look())

    pending = loop.call_later(_POLL_SECONDS, start_looking)
    try:
        async with asyncio.timeout(None) as scope:
            _stoppers[run_id] = stop
            yield
    except TimeoutError:
        if not scope.expired():
            raise
        raise Halt("aborted", DELETED) from None
    finally:
        _stoppers.pop(run_id, None)
        pending.cancel()
