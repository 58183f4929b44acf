"""`agentrun compare`."""

import asyncio
import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from runner.cli import exits
from runner.cli.arguments import agent_path, missing, output_path, var_option
from runner.cli.project_store import json_option
from runner.cli.terminal.display import Display
from runner.cli.terminal.markdown import console_for
from runner.compare import inputs, page, terminal, wording
from runner.compare.commit_files import CommitCopy
from runner.compare.comparison import Comparison
from runner.compare.report import Dialogue, Report, Turn
from runner.compare.side import Side
from runner.core.errors import EXIT_CODES
from runner.core.events import Event
from runner.core.messages import Json
from runner.core.text import count, listing, strip_control_codes
from runner.definitions.agent_file import is_test_file
from runner.definitions.project import absolute
from runner.definitions.source import short_path
from runner.engine.halt import interruptible
from runner.formats.atomic import write_atomic
from runner.testing.suite import read_suite

# Both a folder's name and a revision may have an @ of their own.
_AT_REVISION = re.compile(r"(.+?\.(?:ya?ml|json))@(.*)", re.IGNORECASE)
_MODEL_ID = re.compile(r"local|[\w-]{2,}:\S+")
_MAX_NAMED = 5
_WAYS = """Name two things to compare, in one of these ways:
  agentrun compare agents/a.yaml agents/b.yaml
  agentrun compare agents/a.yaml@HEAD agents/a.yaml
  agentrun compare agents/a.yaml --model ID --model ID"""


@click.command()
@click.argument("files", nargs=-1, metavar="A [B]")
@click.option("--model", "models", multiple=True, metavar="ID", help="A model to compare. Give two, or just one.")
@click.option("--messages", metavar="TABLE", help="Ask these, and not the tests: a CSV, Excel or JSON lines file.")
@click.option("--column", metavar="NAME", help="The table's column that holds each message.  [default: message]")
@click.option("--sheet", metavar="NAME", help="Which sheet of an Excel file.")
@var_option
@click.option("--out", metavar="PATH", help="Also write the comparison as a page, to this .html file.")
@json_option
def command(files: tuple[str, ...], models: tuple[str, ...], out: str | None, as_json: bool, **options: Any) -> int:
    """Give two agents the same messages, and show their answers side by side, with cost and time.

    A and B are agents' files. FILE@REV is a file as it was in a commit, such as agents/support.yaml@HEAD. The messages
    are those of their tests, or of --messages. Tools that change something never run.
    """
    with tempfile.TemporaryDirectory(prefix="agentrun-compare-", ignore_cleanup_errors=True) as scratch:
        sides = _sides(files, models, Path(scratch))
        asked = _asked(sides, options)
        comparison = Comparison(sides, asked)
        target = _page_path(out) if out is not None else None
        _announce(comparison, sides, asked)
        try:
            _run(comparison, sides, quiet=as_json)
        finally:
            is_kept = not target or _write_page(comparison.report, target)
    report = comparison.report
    if as_json:
        exits.print_json(report.to_json())
    else:
        terminal.print_totals(console_for(stderr=False), report)
    if report.cut_short:
        exits.say(wording.CUT_SHORT[report.cut_short])
    return EXIT_CODES[report.status] or (0 if is_kept else EXIT_CODES["failed"])


def _sides(files: Sequence[str], models: Sequence[str], scratch: Path) -> list[Side]:
    if not 1 <= len(files) <= 2 or len(models) > 2:
        raise click.UsageError(_WAYS)
    if not all(model.strip() for model in models):
        raise click.UsageError("--model needs a model's name. To list them:  agentrun models")
    found = [_file_and_copy(written, scratch / str(number)) for number, written in enumerate(files)]
    chosen: list[str | None] = [*models] * (2 // len(models)) if models else [None, None]
    if len(found) == 1 and models:
        found, chosen = found * 2, [None, *models][-2:]
    elif len(found) == 1 and found[0][1]:
        found.append((agent_path(short_path(found[0][0])), None))
    elif len(found) == 1:
        raise click.UsageError(_WAYS)
    return [Side(file, model, copy) for (file, copy), model in zip(found, chosen, strict=True)]


def _file_and_copy(written: str, scratch: Path) -> tuple[Path, CommitCopy | None]:
    match = None if os.path.exists(written) else _AT_REVISION.fullmatch(written)
    if not match and not os.path.exists(written):
        _refuse_other_kinds(written)
    path = absolute(match[1]) if match else agent_path(written)
    if is_test_file(path):
        raise click.UsageError(f"{written} is a file of tests. Name the agent's own file, and its tests are found.")
    if match and not match[2]:
        raise click.UsageError(f"Put a version after the @. For the last one that you saved:  {written}HEAD")
    return path, CommitCopy(path, match[2], scratch) if match else None


def _refuse_other_kinds(written: str) -> None:
    """For what is typed in the place of an agent's file, and is not meant as one."""
    file, at, revision = written.partition("@")
    if at and file.lower().endswith(".md"):
        raise click.UsageError(
            f"{file} is not an agent's file. Name an agent that uses it, and its soul and skills come from that "
            f"version too:  agentrun compare agents/NAME.yaml@{revision or 'HEAD'}"
        )
    if _MODEL_ID.fullmatch(written):
        raise click.UsageError(
            f"There is no file {written}. For a model, name an agent's file and add  --model {written}"
        )
    if " " in written and "/" not in written and not written.lower().endswith((".yaml", ".yml", ".json")):
        raise click.UsageError(
            f"There is no file {written}. If that is a message, put it in a table with a column called 'message', "
            "and add  --messages questions.csv"
        )


def _asked(sides: Sequence[Side], options: Json) -> list[inputs.Test] | inputs.Rows:
    written, given = options["messages"], options["variables"]
    path = absolute(written) if written is not None else None
    if path and not path.is_file():
        raise missing(written)
    if path and not is_test_file(path):
        return inputs.read_rows(path, options["sheet"], options["column"] or "message", sides, given, exits.say)
    if options["column"] or options["sheet"]:
        raise click.UsageError("--column and --sheet are for a table. Name one with  --messages TABLE")
    if tests := inputs.tests_in([read_suite(path)] if path else inputs.suites_of(sides), given):
        return tests
    raise click.UsageError(
        f"There is nothing to ask. Write tests in {short_path(sides[0].file.with_suffix('.test.yaml'))}, or add"
        "  --messages questions.csv  with a column called 'message'."
    )


def _page_path(written: str) -> Path:
    path = output_path(written, "--out", ".html")
    if not page.may_replace(path):
        raise click.ClickException(f"{written} is there already, and is not a comparison. Choose another --out.")
    return path


def _announce(comparison: Comparison, sides: Sequence[Side], asked: list[inputs.Test] | inputs.Rows) -> None:
    for problem in comparison.warnings:
        exits.say(f"{problem}\n")
    if names := sorted({short_path(path) for side in sides if side.copy for path in side.copy.borrowed}):
        more = [f"{len(names) - _MAX_NAMED:,} more"] * (len(names) > _MAX_NAMED)
        exits.say(f"Git keeps no versions of {listing(names[:_MAX_NAMED] + more)}, so today's are used.")
    what = count(len(asked.cells), "message") if isinstance(asked, inputs.Rows) else count(len(asked), "test")
    exits.say(f"Giving both sides {what}. Ctrl-C stops, and keeps the answers so far.\n")


def _run(comparison: Comparison, sides: Sequence[Side], *, quiet: bool) -> None:
    display, console, noticed = Display(None), console_for(stderr=False), set[str]()

    def emit(event: Event) -> None:
        if event.type == "progress":
            display.show(event)
        elif event.type == "notice" and (message := event.data["message"]) not in noticed:
            noticed.add(message)
            for side in sides:
                message = side.without_scratch(message)
            exits.say(strip_control_codes(message))

    def show(conversation: Dialogue, turn: Turn) -> None:
        if not quiet:
            display.clear_the_way()
            terminal.print_turn(console, comparison.report, conversation, turn)

    try:
        asyncio.run(interruptible(comparison.run(emit, show)))
    except KeyboardInterrupt:
        comparison.report.cut_short = "aborted"
    finally:
        display.close()


def _write_page(report: Report, path: Path) -> bool:
    """A page that cannot be written must not take the printed answers with it."""
    if not report.conversations:
        return True
    try:
        write_atomic(path, page.render(report))
    except OSError as error:
        exits.say(f"{short_path(path)} cannot be written ({error.strerror}).")
        return False
    exits.say(f"Wrote {short_path(path)}.")
    return True
