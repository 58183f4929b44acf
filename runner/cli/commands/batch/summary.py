"""Says how a batch ended, and picks its exit code."""

import logging
from collections import Counter
from pathlib import Path

from runner.core.errors import EXIT_CODES
from runner.core.text import count, listing
from runner.definitions.source import short_path
from runner.store.batches import Batch
from runner.workers import output_table
from runner.workers.batch import INTERRUPTED
from runner.workers.economy.rounds import UNSENT
from runner.workers.rows import CAPPED, FAILING, MAX_FAILURES_IN_A_ROW

logger = logging.getLogger(__name__)
_WHY = {
    CAPPED: "The next row might have gone past --max-cost. To go on, raise it and run the same command again.",
    FAILING: f"It stopped after {MAX_FAILURES_IN_A_ROW} failures in a row. Put the cause right, and run it again.",
    INTERRUPTED: "Stopped. The same command carries on from here.",
    UNSENT: "The same command carries on from here.",
    "stuck": "Some rows could not be kept in the store. Run the same command again.",
}


async def summarize(batch: Batch, target: Path, statuses: Counter[str], why: str, limit: int | None) -> int:
    """`statuses` are those of the rows that were written, and `why` is why it stopped early, if it did."""
    record = await batch.record()
    spent = f" It has cost ${record.spent:,.4f}." if record and record.spent else ""
    logger.info(
        f"Wrote {short_path(target)}: {listing([f'{times:,} {status}' for status, times in statuses.items()])}.{spent}"
    )
    if limit and statuses["pending"] and await batch.last_number() > limit:
        logger.info(_estimate(await output_table.costs_of_first(batch, limit), statuses))
        tried = await batch.tally()
        # Rows that were not asked for do not make it a failure.
        statuses -= Counter(pending=statuses["pending"] - tried.get("pending", 0) - tried.get("running", 0))
    if why in _WHY:
        logger.info(_WHY[why])
    elif statuses.keys() & {"failed", "waiting"}:
        logger.info(
            "The column 'error' says why. The same command takes those rows up again, and leaves the others alone."
        )
    elif statuses.keys() - {"completed"}:
        logger.info("The columns 'status' and 'error' say how each row ended.")
    if why == UNSENT:
        return EXIT_CODES["failed"]
    if why == INTERRUPTED:
        return EXIT_CODES["aborted"]
    worst = next((status for status in ("failed", "waiting") if status in statuses), "stopped")
    return 0 if statuses.keys() <= {"completed"} else EXIT_CODES[worst]


def _estimate(costs: list[float | None], statuses: Counter[str]) -> str:
    total, left, known = statuses.total(), statuses["pending"], [cost for cost in costs if cost is not None]
    if not costs:
        estimate = "No row has been answered, so the cost of all cannot be estimated."
    elif len(known) < len(costs):
        estimate = (
            "The cost of all cannot be estimated, because the model's price is not known."
            " Add to the agent's file:  price: {input: 2, output: 10}"
        )
    else:
        each = sum(known) / len(known)
        estimate = (
            f"If the others are like the {len(known):,} answered, all {count(total, 'row')} will cost about"
            f" ${each * total:,.4f}, of which ${each * left:,.4f} is still to pay."
        )
    return (
        f"This was a trial, so the results are partial: {left:,} of {count(total, 'row')} are still 'pending'.\n"
        f"{estimate}\nTo answer the rest, run it again without --limit. Finished rows are not paid for again."
    )
