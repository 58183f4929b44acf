"""`agentrun search`."""

import asyncio
import textwrap
from collections.abc import Iterable
from contextlib import closing

import click

from runner.cli import exits
from runner.cli.arguments import queries_in, var_option
from runner.cli.searchable import documents_of
from runner.cli.terminal.display import Display
from runner.core.text import strip_control_codes
from runner.knowledge.retrieval import Search


@click.command()
@click.argument("file")
@click.argument("words", nargs=-1, required=True, metavar="QUERY")
@var_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON list for each query.")
def command(file: str, words: tuple[str, ...], variables: dict[str, object], as_json: bool) -> None:
    """Show the passages that the agent would get for a question. With - as QUERY, read one question a line."""
    with documents_of(file, variables, to_search=True) as (documents,):
        search = documents.search_for()
        assert search is not None
        asyncio.run(_show(search, queries_in(words), as_json))


async def _show(search: Search, queries: Iterable[str], as_json: bool) -> None:
    with closing(Display(None)) as display:
        for query in queries:
            hits = (await search(query, "", display.show))[0] if query else []
            if as_json:
                exits.print_json([hit.to_json() for hit in hits])
                continue
            for (source, location, text), score in hits:
                heading = f"{', '.join(filter(None, [source, location]))}  ({score:.2f})"
                print(strip_control_codes(f"{heading}\n{textwrap.indent(text, '  ')}\n"))
            if not hits:
                exits.say("No passage fits that.")
