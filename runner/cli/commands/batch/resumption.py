"""Opens a batch, and refuses to carry on an earlier start in a way that would pay or act twice."""

import logging
from pathlib import Path

import click

from runner.cli.commands.batch.options import Options
from runner.core.text import count
from runner.definitions.source import short_path
from runner.store.batches import Batch, BatchSettings
from runner.workers import output_table
from runner.workers.batch import rows_that_would_act_again
from runner.workers.economy.jobs import Jobs
from runner.workers.input_table import Table

logger = logging.getLogger(__name__)


async def open_batch(
    batch: Batch, jobs: Jobs, table: Table, target: Path, settings: BatchSettings, options: Options
) -> None:
    """Adds to `settings` what it keeps from an earlier start."""
    has_requests = await _has_requests(jobs, options)
    earlier, choice = await batch.record(), "Choose another --out, or add --fresh to start again and replace it."
    settings["written"] = earlier.settings.get("written") if earlier else None
    settings["keysAsShown"] = not earlier or options.fresh or earlier.settings.get("keysAsShown", False)
    rows = table.rows(None, keys_as_shown=settings["keysAsShown"])
    if options.fresh:
        settings["written"] = output_table.fingerprint(target) if target.exists() else None
        await batch.delete()
    elif earlier is None and target.exists() and target.stat().st_size:
        raise click.ClickException(f"{short_path(target)} is there already, and is not from this batch. {choice}")
    elif (
        earlier
        and earlier.settings.get("template") != settings.get("template")
        and (await batch.has_answers() or await batch.has_runs_to_resume())
    ):
        raise click.ClickException(f"{short_path(target)} was begun with another --message. {choice}")
    elif (
        earlier
        and _job_of(table.in_present_names(earlier.settings)) != _job_of(settings)
        and (has_requests or await batch.has_answers())
    ):
        raise click.ClickException(f"{short_path(target)} was begun with another --model, --var or column. {choice}")
    elif not options.redo_changed and (gone := await rows_that_would_act_again(batch, rows)):
        raise click.ClickException(
            f"The table no longer has {count(gone, 'row')} that used a tool or asked to, and has rows that are new."
            " If those are the same rows with a cell changed, their tools would run a second time, so nothing was"
            " started. A new column, or Excel rewriting dates and numbers, is such a change.\n"
            "Put the table back as it was, or add --redo-changed to answer the new rows."
        )
    await batch.open(settings)


async def _has_requests(jobs: Jobs, options: Options) -> bool:
    """Whether an earlier start with --economy has paid for requests that this one is to carry on from."""
    await jobs.discard_drafts()
    if not await jobs.requests.exist():
        return False
    if options.fresh:
        logger.info("Cancelling what was sent before. Whatever the provider has answered already is charged for.")
        await jobs.collect(cancel=True)
    elif not options.economy:
        raise click.ClickException(
            "This batch was begun with --economy, and its requests would be paid for twice."
            " Add --economy to pick them up, or --fresh to cancel them and start again."
        )
    return not options.fresh


def _job_of(settings: BatchSettings) -> list[object]:
    """With any of these changed, the answers so far would not be answers to the same question."""
    return [settings.get(name) for name in ("model", "given", "column", "userColumn")]
