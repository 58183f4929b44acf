"""`rag`: put the passages that fit a message in front of the model."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from runner.core.events import Emit, notice
from runner.core.messages import Message
from runner.core.model import Reply, Request
from runner.core.passages import Hit, Passage, fit_to_window, format_passages
from runner.core.results import Result
from runner.core.usage import Usage
from runner.engine.layers import Layer, Next
from runner.engine.metering import paid_step
from runner.engine.run import Run

# From a question and the conversation before it, to passages.
Search = Callable[[str, str, Emit], Awaitable[tuple[list[Hit], Usage]]]

QUERY_CHARACTERS = 2000
_CONTEXT_CHARACTERS = 600


def question_in(run: Run, messages: Sequence[Message]) -> tuple[str, str]:
    """What was asked, and the little that came just before it. A seat searches for what its agency was asked."""
    said = [message for message in run.conversation or messages if message.role == "user"]
    return said[-1].text[:QUERY_CHARACTERS], " ".join(one.text for one in said[-3:-1])[-_CONTEXT_CHARACTERS:]


async def journaled_search(run: Run, name: str, search: Search, question: str, context: str) -> list[Hit]:
    """A resumed run gets the passages that it had, whatever has happened to the documents since."""
    found = await paid_step(run, name, lambda: search(question, context, run.emit), given=(question, context))
    return [Hit(Passage(*passage), score) for passage, score in found]


class RetrievalLayer(Layer):
    def __init__(self, search: Search, window: int | None, *, shows_sources: bool) -> None:
        self._search, self._window, self._shows_sources = search, window, shows_sources

    async def turn(self, run: Run, messages: Sequence[Message], proceed: Next[Sequence[Message], Result]) -> Result:
        found = await journaled_search(run, "retrieval", self._search, *question_in(run, messages))
        hits = fit_to_window(found, self._window)
        if len(hits) < len(found):
            run.emit(notice(f"The model has room for only {len(hits)} of the {len(found)} passages that were found."))
        run.cite(hits, shown=self._shows_sources)
        run.state.context[self] = format_passages(hits)
        return await proceed(run, messages)

    async def model(self, run: Run, request: Request, proceed: Next[Request, Reply]) -> Reply:
        return await proceed(run, replace(request, context=run.state.context[self]))
