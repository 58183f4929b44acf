"""`agentrun documents`."""

import asyncio
import textwrap
from contextlib import closing
from typing import TYPE_CHECKING

import click

from runner.cli import exits
from runner.cli.arguments import var_option
from runner.cli.searchable import documents_of
from runner.cli.terminal.display import Display
from runner.core.events import Emit, Event
from runner.core.messages import Json
from runner.core.text import count, nearest, strip_control_codes
from runner.formats.documents.content import UnreadableDocument
from runner.knowledge.survey import contents, survey

if TYPE_CHECKING:
    from runner.knowledge.documents import Documents


@click.command()
@click.argument("file")
@click.argument("document", required=False)
@var_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON: a list of the documents, or the one that is named.")
def command(file: str, document: str | None, variables: dict[str, object], as_json: bool) -> None:
    """List an agent's documents, with what was read from each and what was not.

    With the path or address of a DOCUMENT, show its text as the model gets it.
    """
    with documents_of(file, variables, to_search=False) as every, closing(Display(None)) as display:

        def emit(event: Event) -> None:
            # The list itself says what could not be read.
            if event.type != "notice":
                display.show(event)

        found = asyncio.run(_one(every, document, emit)) if document else asyncio.run(_all(every, emit))
    if as_json:
        exits.print_json(found)
    elif isinstance(found, list):
        print(strip_control_codes(_listing(found)))
    else:
        print(strip_control_codes(found["text"]))
        for problem in found["problems"]:
            exits.say(strip_control_codes(problem))


async def _all(every: list["Documents"], emit: Emit) -> list[Json]:
    listed, faults = await survey(every, emit)
    for fault in faults:
        exits.say(strip_control_codes(fault))
    return listed


async def _one(every: list["Documents"], name: str, emit: Emit) -> Json:
    for documents in every:
        try:
            found = await documents.read_now(name, emit)
        except UnreadableDocument as error:
            raise click.ClickException(strip_control_codes(str(error))) from None
        if found:
            return contents(*found)
    sources = [source for documents in every for source in documents.files()]
    if len(same := [source for source in sources if source.endswith(f"/{name}")]) == 1:
        return await _one(every, same[0], emit)
    hint = f"Did you mean {close[0]}?" if (close := same or nearest(name, sources)) else "Leave it out to list them."
    raise click.ClickException(f"{name} is not among this agent's documents. {hint}")


def _listing(listed: list[Json]) -> str:
    lines = []
    for one in listed:
        size = f"{count(one['passages'], 'passage')}, {count(one['characters'], 'character')}"
        lines.append(f"{one['source']}: {size if one['passages'] else 'not read'}")
        lines += [textwrap.indent(problem, "  ") for problem in one["problems"]]
    totals = [
        f"{number:,} {words}"
        for status, words in (("read", "read in full"), ("partial", "read in part"), ("unread", "not read"))
        if (number := sum(one["status"] == status for one in listed))
    ]
    return "\n".join([*lines, "", f"{count(len(listed), 'document')}: {', '.join(totals) or 'none read'}."]).lstrip()
