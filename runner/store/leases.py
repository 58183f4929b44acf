"""Let one process at a time do a thing, such as take a turn in a session. A dead process holds nothing."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from contextvars import copy_context
from typing import TypeVar

from runner.core.cancellation import wait_until_done
from runner.store import processes
from runner.store.database import Database, Statement, StoreError

T = TypeVar("T")
_MAX_PAUSE = 0.5
_RETRY_SECONDS = 1
_releasing: set[asyncio.Task[None]] = set()


async def is_live(database: Database, claim: str) -> bool:
    process = claim.rpartition("/")[0]
    return claim in processes.held if process == processes.this_process() else await database.is_alive(process)


async def holder_of(database: Database, name: str) -> str | None:
    return next((claim for (claim,) in await database.query("SELECT claim FROM leases WHERE name = ?", (name,))), None)


async def is_held(database: Database, name: str) -> bool:
    holder = await holder_of(database, name)
    return holder is not None and await is_live(database, holder)


@asynccontextmanager
async def lease(database: Database, name: str, waiting: Callable[[], None] = lambda: None) -> AsyncIterator[str]:
    """Holds the named lease, and yields the token that proves it. `waiting` is called if another holds it."""
    claim, pause = processes.new_claim(), 0.01
    try:
        while not await database.write(("INSERT INTO leases VALUES (?, ?) ON CONFLICT DO NOTHING", (name, claim))):
            while (holder := await holder_of(database, name)) and await is_live(database, holder):
                await asyncio.sleep(min(pause, _MAX_PAUSE))
                if pause < _MAX_PAUSE <= 2 * pause:
                    waiting()
                pause = min(2 * pause, _MAX_PAUSE)
            await database.write(("DELETE FROM leases WHERE name = ? AND claim = ?", (name, holder)))
        yield claim
    finally:
        processes.held.discard(claim)
        release = ("DELETE FROM leases WHERE name = ? AND claim = ?", (name, claim))
        try:
            await database.write(release)
        except StoreError:
            retry_in_background(database, release)


async def in_thread_under_lease(database: Database, name: str, work: Callable[[], T]) -> T:
    """A thread cannot be cancelled, so a caller that is cancelled keeps the lease until the thread has ended."""
    async with lease(database, name):
        done = asyncio.get_running_loop().run_in_executor(None, copy_context().run, work)
        try:
            return await asyncio.shield(done)
        finally:
            await wait_until_done(done)


def retry_in_background(database: Database, release: Statement) -> None:
    """For a write that gives up a claim. Until it is made, other processes are kept out while this one lives."""
    _releasing.add(task := asyncio.create_task(_keep_trying(database, release)))
    task.add_done_callback(_releasing.discard)


async def _keep_trying(database: Database, release: Statement) -> None:
    while True:
        await asyncio.sleep(_RETRY_SECONDS)
        with suppress(StoreError):
            await database.write(release)
            return
