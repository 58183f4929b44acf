"""Opens a batch's table, and works out how its rows become messages."""

import logging
from contextlib import suppress
from pathlib import Path

import click

from runner.cli.commands.batch.options import Options
from runner.definitions.loader import Definition
from runner.formats.tables.workbooks import SheetError
from runner.store.batches import BatchSettings
from runner.workers.batch_settings import batch_settings
from runner.workers.input_table import Table
from runner.workers.message_template import MESSAGE, MessageTemplate

logger = logging.getLogger(__name__)


def read_table(definition: Definition, source: Path, options: Options) -> tuple[Table, BatchSettings]:
    sheet, text = options.sheet, options.message
    if text is None:
        table = Table(source, sheet, [options.column], logger.warning)
        return table, _settings(definition, table, table.column(options.column, "--column"), options)
    template = MessageTemplate(text, definition.options.get("vars", {}) | options.variables)
    try:
        table = Table(source, sheet, template.required, logger.warning)
    except SheetError:
        # A misspelt name fits no sheet, and is the better thing to report.
        for name in template.required:
            with suppress(SheetError):
                Table(source, sheet, [name], lambda warning: None).use_template(template)
        raise
    if not (columns := table.use_template(template)):
        if not text.strip():
            raise click.UsageError("--message is empty.")
        logger.warning("--message names no column, so every row gets the same message.")
    return table, _settings(definition, table, MESSAGE, options) | {"template": text, "templateColumns": columns}


def _settings(definition: Definition, table: Table, column: str, options: Options) -> BatchSettings:
    return batch_settings(table, column, [definition], options.variables) | {
        "agent": definition.id,
        "model": options.model,
        "userColumn": options.user_column and table.column(options.user_column, "--user-column"),
        "maxCost": options.max_cost,
    }
