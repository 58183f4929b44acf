"""One start of a batch: takes its lease, answers the rows and writes the results."""

import errno
import hashlib
import logging
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import click

from runner.cli.commands.batch.options import Options
from runner.cli.commands.batch.resumption import open_batch
from runner.cli.commands.batch.summary import summarize
from runner.cli.terminal.progress import Downloads
from runner.core.errors import EXIT_CODES
from runner.core.messages import Json
from runner.core.text import count
from runner.definitions.files import name_from
from runner.definitions.source import short_path
from runner.formats.json_schema import full_schema
from runner.plugin.node import Node
from runner.store.batches import Batch, BatchSettings
from runner.store.database import Database
from runner.store.leases import is_held, lease
from runner.store.location import open_store
from runner.workers import output_table
from runner.workers.batch import BatchRunner, add_rows
from runner.workers.economy.rounds import EconomyRunner, jobs_of
from runner.workers.input_table import Table
from runner.workers.row_masks import RowMasker

logger = logging.getLogger(__name__)


async def run_batch(
    agent: Node, table: Table, masker: RowMasker, target: Path, settings: BatchSettings, options: Options
) -> int:
    definition = agent.definition
    root, store = definition.root, open_store(definition.root, definition.env)
    name = f"{definition.id}\0{name_from(root, target)}".encode(errors="replace")
    batch, bar = Batch(store, hashlib.sha256(name).hexdigest()[:16], options.limit), Downloads()
    if not store.is_shared and await is_held(store, batch.id):
        raise click.ClickException(f"This batch is running already, and will write {short_path(target)}.")

    def report(tally: Mapping[str, int], spent: float) -> None:
        total = sum(tally.values())
        if (done := total - tally.get("pending", 0) - tally.get("running", 0)) < total:
            bar.show("Answering", done, total, "rows", f", ${spent:,.4f} spent" if spent else "")

    async with lease(
        store, batch.id, lambda: logger.info("Waiting for another command that is running this batch to end.")
    ):
        jobs = jobs_of(agent, store, batch)
        await open_batch(batch, jobs, table, target, settings, options)
        await add_rows(batch, masker.masked(table.rows(settings["userColumn"], keys_as_shown=settings["keysAsShown"])))
        tally = await batch.tally()
        if target.suffix.lower() == ".xlsx" and await batch.last_number() > output_table.MAX_EXCEL_ROWS:
            raise click.ClickException(
                f"Excel holds {output_table.MAX_EXCEL_ROWS:,} rows at most. Write to .csv instead."
            )
        if tally.get("done"):
            logger.info(
                f"{tally['done']:,} of {count(sum(tally.values()), 'row')} were done before. --fresh does them again."
            )
        try:
            limits = options.concurrency, options.per_worker
            if options.economy:
                why = await EconomyRunner(batch, store, jobs, root, min(limits)).run()
            else:
                why = await BatchRunner(batch, store, limits, report).run(root, definition.env)
        finally:
            bar.close()
        await store.scrub(quickly=True)
        fields = full_schema(definition.options.get("output", {})).get("properties", {})
        try:
            statuses = await _write(store, batch, target, settings, table, list(fields), masker.original_cells())
        except OSError as error:
            hint = "Make room on the disk." if error.errno == errno.ENOSPC else "If it is open in Excel, close it."
            logger.info(f"{short_path(target)} cannot be written ({error.strerror}). {hint}")
            logger.info("The answers are kept. Run the same command again, without --fresh, to write them.")
            return EXIT_CODES["failed"]
        return await summarize(batch, target, statuses, why, options.limit)


async def _write(
    store: Database,
    batch: Batch,
    target: Path,
    settings: BatchSettings,
    table: Table,
    fields: list[str],
    originals: Iterator[Json],
) -> Counter[str]:
    if copy := output_table.keep_if_edited(target, settings.get("written")):
        logger.info(
            f"{short_path(target)} has been changed since it was written. That version is kept as {short_path(copy)}."
        )
    statuses = await output_table.write_results(store, batch, target, table, fields, originals)
    await batch.save_settings(settings | {"written": output_table.fingerprint(target)})
    return statuses
