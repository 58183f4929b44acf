"""`agentrun memory import` and `export`."""

import asyncio
import sys
import time
from contextlib import closing
from typing import Any

import click

from runner.cli import exits
from runner.cli.commands.memory.lookup import all_traces, memory_options, open_memory
from runner.cli.terminal.display import Display
from runner.cli.terminal.streams import is_terminal
from runner.core.events import Emit, Event
from runner.core.principal import LOCAL_OWNER
from runner.core.secrets import redact
from runner.core.text import count, listing, strip_control_codes
from runner.memory import transfer
from runner.runtime.metering import metering


@click.command("import")
@memory_options
def import_(file: str, user: str, variables: dict[str, Any], seat: str | None) -> None:
    """Add memories from standard input: one JSON object a line, with "text" and "at"."""
    node, memory = open_memory(file, variables, seat, embeds=True, create=True)
    if is_terminal(sys.stdin):
        raise click.UsageError("Give the memories as a file, by ending the command with  < notes.jsonl")
    try:
        text = sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise click.ClickException("This is not UTF-8 text. Save it as UTF-8 and try again.") from None
    lines = transfer.read_lines(
        redact(text, node.definition.secrets).replace("\r", "\n" * ("\n" not in text)).split("\n"),
        user,
        time.time(),
    )
    if not lines:
        exits.say("There was nothing to read. Give the memories as a file, by ending the command with  < notes.jsonl")
        return

    async def add(emit: Emit) -> int:
        def report(done: int) -> None:
            if len(lines) > 1000:
                emit(Event("progress", {"task": "Importing", "done": done, "total": len(lines), "unit": "memories"}))

        return await transfer.import_lines(await memory.open(user, time.time(), emit), lines, report)

    with closing(Display(None)) as display, metering(node.definition, node.all_plans, LOCAL_OWNER.named(user)):
        added = asyncio.run(add(display.show))
    options = memory.settings.options
    limits = ["'types'"] * ("types" in options) + ["'keepDays'"] * ("keepDays" in options)
    why = f", or is left out by {listing(limits, 'or')}" if limits else ""
    rest = f" The rest was there already{why}." if added < len(lines) else ""
    exits.say(f"Imported {added:,} of {count(len(lines), 'line')}.{rest}")


@click.command()
@memory_options
@click.option("--json", "as_json", is_flag=True, help="Print JSON lines, which import can read.")
def export(file: str, user: str, variables: dict[str, Any], seat: str | None, as_json: bool) -> None:
    """Print all that is remembered, as Markdown."""
    node, memory = open_memory(file, variables, seat)
    traces = all_traces(memory, user)
    if as_json:
        for trace in traces:
            exits.print_json(transfer.to_json(trace, time.time()))
    else:
        for line in transfer.as_markdown(f"What {node.definition.name} remembers of {user or 'you'}", traces):
            print(strip_control_codes(line))
