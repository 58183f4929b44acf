"""`agentrun memory list` and `search`."""

import asyncio
import time
from contextlib import closing
from typing import Any

import click

from runner.cli import exits
from runner.cli.arguments import queries_in
from runner.cli.commands.memory.lookup import all_traces, memory_options, open_memory
from runner.cli.project_store import json_option
from runner.cli.terminal.display import Display
from runner.core.events import Emit
from runner.core.principal import LOCAL_OWNER
from runner.core.text import shorten, strip_control_codes
from runner.memory import transfer
from runner.memory.emotions import Emotion
from runner.memory.recall import rank
from runner.memory.traces import Trace
from runner.runtime.metering import metering


@click.command("list")
@memory_options
@click.option("--all", "with_retired", is_flag=True, help="Also those that are no longer true.")
@json_option
def list_(file: str, user: str, variables: dict[str, Any], seat: str | None, with_retired: bool, as_json: bool) -> None:
    """List the memories, oldest first."""
    _, memory = open_memory(file, variables, seat)
    traces = [one for one in all_traces(memory, user) if with_retired or one.status != "retired"]
    if as_json:
        exits.print_json([transfer.to_json(trace, time.time()) for trace in traces])
    elif traces:
        print(strip_control_codes("\n".join(map(_line, traces))))
    else:
        exits.say(
            f"Nothing is remembered of '{user}'." if user else "Nothing is remembered. To name a user, add --user ID."
        )


def _line(trace: Trace) -> str:
    who, text = "user" if trace.source == "user_statement" else "agent", shorten(trace.current_text, 100)
    return f"{trace.number:5}  {trace.when.astimezone():%Y-%m-%d}  {trace.status:7}  {who:5}  {text}"


@click.command()
@memory_options
@click.argument("words", nargs=-1, required=True, metavar="QUERY")
@click.option("--top", type=click.IntRange(1, 1000), metavar="N", help="How many to show. memory.topK if left out.")
@json_option
def search(
    file: str,
    user: str,
    variables: dict[str, Any],
    seat: str | None,
    words: tuple[str, ...],
    top: int | None,
    as_json: bool,
) -> None:
    """Show what the agent would recall, and change nothing. With - as QUERY, read one question a line."""
    payer, memory = open_memory(file, variables, seat, embeds=True)
    top = top or memory.settings.options["topK"]

    async def show(emit: Emit) -> None:
        for query in queries_in(words):
            manager = await memory.find(user, time.time(), emit)
            winners = (await rank(manager, query, top, Emotion())).winners if manager else []
            _print_found([(trace, score) for trace, _, score in winners], as_json)

    with closing(Display(None)) as display, metering(payer.definition, payer.all_plans, LOCAL_OWNER.named(user)):
        asyncio.run(show(display.show))


def _print_found(found: list[tuple[Trace, float]], as_json: bool) -> None:
    if as_json:
        exits.print_json(
            [
                {"text": one.current_text, "at": transfer.moment_of(one), "score": round(score, 4)}
                for one, score in found
            ]
        )
        return
    for trace, score in found:
        text = strip_control_codes(shorten(trace.current_text, 600))
        print(f"{trace.when.astimezone():%Y-%m-%d}  ({score:.2f})  {text}")
    if not found:
        exits.say("No memory fits that.")
