"""`agentrun batch`."""

import asyncio
import logging
import math
import shutil
import tempfile
from pathlib import Path
from typing import Any

import click

from runner.build.checker import check
from runner.build.compiled_agent import message_masks
from runner.cli.arguments import agent_path, missing, output_path, var_option
from runner.cli.commands.batch.execution import run_batch
from runner.cli.commands.batch.options import Options
from runner.cli.commands.batch.reading import read_table
from runner.cli.logs import log_to_stderr
from runner.core.usage import Usage
from runner.definitions.files import Files
from runner.definitions.loader import read_definition
from runner.definitions.project import absolute
from runner.models.pricing import cost_of
from runner.plugin.node import Node
from runner.plugin.overrides import Overrides
from runner.workers import output_table
from runner.workers.batch_settings import without_unused
from runner.workers.economy.rounds import require_batch_services
from runner.workers.row_masks import RowMasker, message_columns
from runner.workers.rows import names_used, variables_of

logger = logging.getLogger(__name__)
_BUILT_IN = {"name", "user", "today"}
_at_once = click.IntRange(1, 5000)


@click.command()
@click.argument("file")
@click.argument("table")
@click.option("--out", required=True, metavar="PATH", help="Where the results go: a .csv, .xlsx or .jsonl file.")
@click.option(
    "--column", metavar="NAME", default="message", show_default=True, help="The column that holds each message."
)
@click.option("--message", metavar="TEXT", help="Make each message from columns, as in 'Reply to {{ name }}'.")
@click.option(
    "--limit", type=click.IntRange(1, 10**9), metavar="N", help="Try the first N rows, and estimate the cost of all."
)
@click.option("--user-column", metavar="NAME", help="The column that says whose memory each row uses.")
@click.option("--sheet", metavar="NAME", help="Which sheet of an Excel file.")
@click.option("--concurrency", default=8, type=_at_once, show_default=True, metavar="N", help="Rows at once, in all.")
@click.option("--per-worker", default=64, type=_at_once, show_default=True, metavar="N", help="And in one process.")
@click.option("--max-cost", type=click.FloatRange(0, min_open=True), metavar="USD", help="Stop before spending more.")
@click.option("--economy", is_flag=True, help="Pay half at Anthropic or OpenAI, and wait up to a day for each step.")
@click.option("--model", metavar="ID", help="Use this model instead of the file's.")
@var_option
@click.option("--redo-changed", is_flag=True, help="Answer changed rows again, even those that have used a tool.")
@click.option("--fresh", is_flag=True, help="Answer every row again, and replace the file.")
def command(file: str, table: str, out: str, **given: Any) -> int:
    """Answer each row of a CSV, Excel or JSON lines TABLE. Run it again to carry on and to retry rows that failed."""
    log_to_stderr("plain")
    path, source, options = agent_path(file), absolute(table), Options(**given)
    if not source.is_file():
        raise missing(table)
    if not math.isfinite(options.max_cost or 0):
        raise click.UsageError("--max-cost needs a number of dollars, such as 20.")
    target = output_path(out, "--out", *output_table.ENDINGS)
    if target.exists() and target.samefile(source):
        raise click.UsageError("--out must be another file than the table.")
    if options.message is not None and options.column != "message":
        raise click.UsageError("--message takes the place of --column. Leave one out.")
    if target.suffix.lower() == ".xlsx":
        # The results are a copy of the workbook, which may be edited while the batch runs.
        folder = click.get_current_context().with_resource(tempfile.TemporaryDirectory())
        source = shutil.copyfile(source, Path(folder, source.name))
    written = read_definition(path, Files(), to_run=False, variables=options.variables)
    rows, settings = read_table(written, source, options)
    agent, warnings = check(path, Files(), Overrides(options.model, variables_of(rows.first, settings)), to_run=True)
    in_message = [name for name in options.variables if name in settings.get("template", "")]
    for problem in without_unused(warnings, [*settings["variables"], *in_message]):
        logger.info(f"{problem}\n")
    if options.max_cost:
        _require_prices(agent)
    if options.economy:
        require_batch_services(agent)
        settings["economy"] = True
    for name in sorted(_BUILT_IN & settings["variables"].keys() & set(names_used(written))):
        logger.info(
            f"{{{{ {name} }}}} is taken from the column '{settings['variables'][name]}', in place of its usual value."
        )
    with tempfile.TemporaryFile("w+", encoding="ascii") as originals:
        masker = RowMasker(message_masks(agent), message_columns(settings), originals)
        return asyncio.run(run_batch(agent, rows, masker, target, settings, options))


def _require_prices(agent: Node) -> None:
    for plan in agent.all_plans:
        if cost_of(plan.choice.provider, plan.info, Usage(1, 1)) is None:
            message = f"--max-cost cannot be kept, because the price of {plan.choice.id} is not known."
            raise click.ClickException(f"{message} Add to the agent's file:  price: {{input: 2, output: 10}}")
