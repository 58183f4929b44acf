"""A soul's wiki: the layer that finds its passages for a message, and the tool that opens a page."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from runner.core.messages import Json, Message, ToolSpec
from runner.core.passages import Hit, Passage, fit_to_window, format_passages
from runner.core.results import Result
from runner.core.text import listing, nearest, squash
from runner.definitions.files import name_from
from runner.definitions.souls.wiki import TOOL, Page
from runner.engine.layers import Layer, Next
from runner.engine.run import Run
from runner.engine.tool import Tool, ToolError
from runner.search.collection import Collection, packed_words
from runner.search.keywords import query_terms
from runner.search.ranker import rank

_MATCHES = 8
_MAX_CHARACTERS = 8000
_SPEC = ToolSpec(
    TOOL,
    "Open a page of your wiki.",
    {
        "type": "object",
        "properties": {"id": {"type": "string", "description": "The page's name, as listed or as in a [[link]]."}},
        "required": ["id"],
        "additionalProperties": False,
    },
)


def page_tool(pages: Mapping[str, Page]) -> Tool:
    async def execute(run: Run, args: Json) -> str:
        wanted = args["id"].strip(" []").partition("|")[0].removeprefix("memory/").removesuffix(".md")
        close = [name for name in pages if squash(wanted) in (squash(name), squash(name.rpartition("/")[2]))]
        if wanted in pages or len(close) == 1:
            return pages[wanted if wanted in pages else close[0]].body
        close = close or nearest(wanted, pages, cutoff=0.5)
        raise ToolError("There is no such page." + (f" Did you mean {listing(close[:5], 'or')}?" if close else ""))

    return Tool(_SPEC, execute)


class WikiLayer(Layer):
    """Notes the passages that fit the message. It searches by keywords, so that a wiki needs no embedding model."""

    def __init__(self, pages: Mapping[str, Page], root: Path, window: int | None) -> None:
        self._pages, self._root = pages, root
        self._room = min(_MAX_CHARACTERS, window // 2) if window else _MAX_CHARACTERS

    @cached_property
    def _passages(self) -> tuple[list[Passage], Collection]:
        from runner.formats.documents.markdown import markdown_sections
        from runner.formats.documents.splitter import split

        passages, collection = [], Collection()
        for page in self._pages.values():
            passages += split(name_from(self._root, page.path), markdown_sections(page.body))
        for source, location, text in passages:
            collection.add(packed_words(f"{source.rpartition('/')[2].removesuffix('.md')} {location} {text}"))
        return passages, collection

    def _search(self, question: str) -> list[Hit]:
        (passages, collection), wanted = self._passages, query_terms(question)
        ranked = rank(collection.scores(wanted), None, len(wanted), _MATCHES, None) if passages else ()
        return [Hit(passages[at], score) for at, score in ranked]

    async def turn(self, run: Run, messages: Sequence[Message], proceed: Next[Sequence[Message], Result]) -> Result:
        question = next(one.text for one in reversed(run.conversation or messages) if one.role == "user")
        if found := await asyncio.to_thread(self._search, question[:2000]):
            hits = fit_to_window(found, self._room)
            run.state.context[self] = format_passages(hits)
            run.cite(hits)
        return await proceed(run, messages)
