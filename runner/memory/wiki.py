"""A soul's wiki at work: its passages that fit a message, and the tool that opens a page."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from runner.core.messages import Json, Message, ToolSpec
from runner.core.passages import Hit, Passage
from runner.core.results import Result
from runner.core.text import listing, nearest, squash
from runner.definitions.souls.wiki import TOOL, Page
from runner.engine.layers import Layer, Next
from runner.engine.run import Run
from runner.engine.tool import Tool, ToolError
from runner.search.collection import Collection, packed_words
from runner.search.keywords import query_terms
from runner.search.ranker import rank

_MATCHES = 8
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
    """By keywords, so that a wiki needs no embedding model."""

    def __init__(
        self, read: Callable[[], list[Passage]], present: Callable[[Sequence[Hit]], tuple[list[Hit], str]]
    ) -> None:
        """`present` gives those hits that the model has room for, and the words in which it gets them."""
        self._read, self._present = read, present

    @cached_property
    def _passages(self) -> tuple[list[Passage], Collection]:
        passages, collection = self._read(), Collection()
        for source, location, text in passages:
            collection.add(packed_words(f"{source.rpartition('/')[2].removesuffix('.md')} {location} {text}"))
        return passages, collection

    def search(self, question: str) -> list[Hit]:
        (passages, collection), wanted = self._passages, query_terms(question[:2000])
        ranked = rank(collection.scores(wanted), None, len(wanted), _MATCHES, None) if passages else []
        return [Hit(passages[at], score) for at, score in ranked]

    async def turn(self, run: Run, messages: Sequence[Message], proceed: Next[Sequence[Message], Result]) -> Result:
        question = next(one.text for one in reversed(run.conversation or messages) if one.role == "user")
        if found := self.search(question):
            hits, run.state.context[self] = self._present(found)
            run.cite(hits)
        return await proceed(run, messages)
