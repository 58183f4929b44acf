"""Queue a batch's rows, work on them, and watch until there is no more to do."""

import asyncio
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from runner.runtime.host import AgentHost
from runner.store.batches import Batch, Row
from runner.store.database import Database, StoreError
from runner.workers import full_disk
from runner.workers.queues import Queues, open_queues
from runner.workers.rows import Rows
from runner.workers.unattended_runs import UnattendedRuns

# Takes how many rows are in each state, and what has been spent.
Report = Callable[[Mapping[str, int], float], None]

INTERRUPTED = "interrupted"
_ADDED_AT_ONCE = 1000
# Queueing costs more than a quick row does, but a long part would leave the others idle at the end.
_MAX_ROWS_A_PART, _PARTS_A_LANE = 100, 10
_PARTS_AT_ONCE = 50
_POLL_SECONDS = 0.2
_MAX_IDLE_ROUNDS = 3


async def add_rows(batch: Batch, rows: Iterator[tuple[int, Row]]) -> None:
    while page := list(islice(rows, _ADDED_AT_ONCE)):
        await batch.add(page)


async def rows_that_would_act_again(batch: Batch, rows: Iterator[tuple[int, Row]]) -> int:
    """Count rows that used a tool and may have been edited, which looks like one row gone and another added."""
    return await batch.acted_and_replaced(iter(lambda: [row.key for _, row in islice(rows, _ADDED_AT_ONCE)], []))


class BatchRunner:
    def __init__(self, batch: Batch, store: Database, limits: tuple[int, int], report: Report) -> None:
        """`limits` are how many rows are answered at once: in all, and in one process."""
        self._batch, self._store, self._limits, self._report = batch, store, limits, report
        self._queue, self._round = f"batch-{batch.id}", ""

    async def run(self, root: Path, env: Mapping[str, str]) -> str:
        """Work until no row is pending. Returns why it stopped early, if it did."""
        if not (await self._batch.tally()).get("pending"):
            return ""
        unattended = UnattendedRuns(AgentHost())
        jobs = {"rows": Rows(root, self._store, unattended).answer}
        async with open_queues(root, env, self._store, jobs, [self._queue]) as queues:
            try:
                return await full_disk.when_there_is_room(partial(self._rounds, queues))
            except StoreError as error:
                raise StoreError(str(error), "The answers so far are kept, and the same command carries on.") from None
            except asyncio.CancelledError:
                return INTERRUPTED
            finally:
                # The next start does both again.
                with suppress(StoreError):
                    await self._batch.end_round(self._round, INTERRUPTED)
                await unattended.stop()
                with suppress(StoreError):
                    await queues.clear(self._queue)

    async def _rounds(self, queues: Queues) -> str:
        """Queue the pending rows in rounds, since a part that ends in an error leaves its rows pending."""
        idle, left = 0, None
        while idle < _MAX_IDLE_ROUNDS:
            self._round = os.urandom(8).hex()
            await self._batch.set_round(self._round)
            await queues.clear(self._queue)
            before, left = left, (await self._batch.tally()).get("pending", 0)
            if not left:
                return ""
            idle += left == before
            await self._queue_rows(queues, left)
            if why := await self._watch(queues):
                return why
        return "stuck"

    async def _queue_rows(self, queues: Queues, left: int) -> None:
        size, after = max(1, min(_MAX_ROWS_A_PART, left // (self._limits[0] * _PARTS_A_LANE))), 0
        while numbers := await self._batch.pending_after(after, size * _PARTS_AT_ONCE):
            stretches = [numbers[start : start + size] for start in range(0, len(numbers), size)]
            await queues.put(
                self._queue, self._limits, [(self._batch.id, self._round, one[0], one[-1]) for one in stretches]
            )
            after = numbers[-1]

    async def _watch(self, queues: Queues) -> str:
        while True:
            full_disk.raise_if_lasting()
            began = time.monotonic()
            record, tally = await self._batch.record(), await self._batch.tally()
            # Counting takes longer as the table grows, so it is done less often.
            pause = max(_POLL_SECONDS, 100 * (time.monotonic() - began))
            self._report(tally, record.spent if record else 0)
            if record is None or record.round != self._round:
                while await self._batch.is_any_running() and await queues.has(self._queue, "PENDING"):
                    await asyncio.sleep(_POLL_SECONDS)
                return record.round if record else INTERRUPTED
            if not (tally.keys() & {"pending", "running"} and await queues.has(self._queue, "PENDING", "ENQUEUED")):
                return record.round if (record := await self._batch.record()) and record.round != self._round else ""
            await asyncio.sleep(min(pause, 2))
