"""`agentrun search`."""

import asyncio
import textwrap
from collections.abc import Iterable

import click

from runner.build.checker import check
from runner.cli import exits
from runner.cli.arguments import agent_path, queries_in, var_option
from runner.cli.terminal.display import Display
from runner.core.principal import LOCAL_OWNER
from runner.core.text import strip_control_codes
from runner.definitions.files import Files
from runner.definitions.problems import DefinitionError, errors_in
from runner.knowledge.documents import Documents
from runner.knowledge.retrieval import Search
from runner.plugin.feature import CheckContext
from runner.plugin.overrides import Overrides
from runner.runtime.metering import metering
from runner.store.location import open_store


@click.command()
@click.argument("file")
@click.argument("words", nargs=-1, required=True, metavar="QUERY")
@var_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON list for each query.")
def command(file: str, words: tuple[str, ...], variables: dict[str, object], as_json: bool) -> None:
    """Show the passages that the agent would get for a question. With - as QUERY, read one question a line."""
    from runner.knowledge.checks import document_problems

    # The chat model's key is not needed, but an embedding model's is.
    node = check(agent_path(file), Files(), Overrides(variables=variables), to_run=False).root
    definition = node.definition
    if "rag" not in definition.options:
        raise click.ClickException(f"{file} has no documents. Add  rag: {{documents: [help/]}}")
    if node.models is None:
        check(definition.path, Files(), Overrides(variables=variables), to_run=True)
    if problems := errors_in(document_problems(CheckContext(node, [definition], Overrides(), to_run=True))):
        raise DefinitionError(problems)
    search = Documents(node, open_store(definition.root, definition.env)).search_for()
    assert search is not None
    with metering(definition, node.all_plans, LOCAL_OWNER):
        asyncio.run(_show(search, queries_in(words), as_json))


async def _show(search: Search, queries: Iterable[str], as_json: bool) -> None:
    display = Display(None)
    try:
        for query in queries:
            hits = (await search(query, "", display.show))[0] if query else []
            if as_json:
                exits.print_json([hit.to_json() for hit in hits])
            elif not hits:
                exits.say("No passage fits that.")
            for (source, location, text), score in () if as_json else hits:
                print(
                    strip_control_codes(
                        f"{', '.join(filter(None, [source, location]))}  ({score:.2f})\n{textwrap.indent(text, '  ')}\n"
                    )
                )
    finally:
        display.close()
