"""`discovery`: of many tools, offer those that suit the message, and let the model look for others."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import zip_longest

from runner.core.messages import Json, Message, ToolSpec
from runner.core.model import Reply, Request
from runner.core.passages import Embedder
from runner.core.results import Result
from runner.core.text import shorten
from runner.engine.layers import Layer, Next
from runner.engine.metering import paid_step
from runner.engine.run import Run
from runner.engine.tool import Tool
from runner.knowledge.retrieval import question_in
from runner.search.tool_finder import Profile, ToolFinder
from runner.tools.budget import fitting

# Gives the names of the tools that suit a text, best first.
Chooser = Callable[[Run, str, Profile], Awaitable[list[str]]]
# How much of a description is searched by keywords.
_SUMMARY = 200
# Where room is limited, a search leaves some for the tools that are in use.
_MAX_FOUND = 15
_SEARCH = ToolSpec(
    "discover_capabilities",
    "You have more tools than are shown. Describe what you need to do, and the ones that fit become available.",
    {
        "type": "object",
        "properties": {"query": {"type": "string"}},
        "required": ["query"],
        "additionalProperties": False,
    },
)


class DiscoveryLayer(Layer):
    def __init__(
        self, specs: Sequence[ToolSpec], choose: Chooser, profile: Profile, *, is_limited: bool, window: int | None
    ) -> None:
        """`is_limited`: the tools would not all fit a model of this `window`, so no more are shown than do."""
        self._specs, self._choose, self._profile = {spec.name: spec for spec in specs}, choose, profile
        self._is_limited, self._window = is_limited, window

    async def turn(self, run: Run, messages: Sequence[Message], proceed: Next[Sequence[Message], Result]) -> Result:
        question, before = question_in(run, messages)
        # Most wanted first.
        relevant = run.local(self, list[str])
        relevant[:] = await self._choose(run, question, self._profile)
        if before:
            # A follow-up such as "yes, do it" names no tool by itself.
            relevant[:] = _in_turn(relevant, await self._choose(run, f"{before} {question}", "precision"))
        run.add_tool(Tool(_SEARCH, self._search, delegates=True))
        return await proceed(run, messages)

    async def model(self, run: Run, request: Request, proceed: Next[Request, Reply]) -> Reply:
        used = [call.name for message in reversed(request.messages[-20:]) for call in message.tool_calls]
        current = {spec.name: spec for spec in request.tools if spec.name in self._specs}
        wanted = _in_turn(run.local(self, list[str]), [name for name in dict.fromkeys(used) if name in current])
        shown = self._shown(current[name] for name in wanted if name in current)
        offered = (shown.get(one.name, one) for one in request.tools if one.name in shown or one.name not in current)
        return await proceed(run, replace(request, tools=tuple(offered)))

    def _shown(self, wanted: Iterable[ToolSpec]) -> dict[str, ToolSpec]:
        return fitting(wanted, self._window) if self._is_limited else {spec.name: spec for spec in wanted}

    async def _search(self, run: Run, args: Json) -> Json | str:
        names = await self._choose(run, args["query"], "aggressive")
        found = self._shown(self._specs[name] for name in names[: _MAX_FOUND if self._is_limited else None])
        relevant = run.local(self, list[str])
        relevant[:] = dict.fromkeys([*found, *relevant])
        told = {name: shorten(self._specs[name].description, 120) for name in found}
        return told or "No tool fits that. Try other words."


def by_meaning(specs: Sequence[ToolSpec], embedder: Embedder | None) -> Chooser:
    finder = ToolFinder(specs, embedder)

    async def choose(run: Run, query: str, profile: Profile) -> list[str]:
        names: list[str] = await paid_step(
            run, "discovery", lambda: finder.relevant(query, profile, run.emit), given=query
        )
        return names

    return choose


def by_keywords(specs: Sequence[ToolSpec]) -> Chooser:
    """For a file that did not ask for discovery. It needs no model, and always chooses alike, so it is no step."""

    @cache
    def finder() -> ToolFinder:
        # In a large API, the words of the parameters drown those that say what an operation does.
        return ToolFinder([ToolSpec(one.name, one.description[:_SUMMARY], {}) for one in specs], None)

    async def choose(run: Run, query: str, profile: Profile) -> list[str]:
        names, _ = await (await asyncio.to_thread(finder)).relevant(query, profile, run.emit)
        return names

    return choose


def _in_turn(first: Sequence[str], second: Sequence[str]) -> list[str]:
    """The best of each, then the next best of each, and so on."""
    return list(dict.fromkeys(name for pair in zip_longest(first, second) for name in pair if name))
