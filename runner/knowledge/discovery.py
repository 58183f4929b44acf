"""`discovery`: of many tools, offer those that suit the message, and let the model look for others."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from runner.core.messages import Json, Message, ToolSpec
from runner.core.model import Reply, Request
from runner.core.passages import Embedder
from runner.core.results import Result
from runner.core.text import shorten
from runner.engine.layers import Layer, Next
from runner.engine.model_call import paid_step
from runner.engine.run import Run
from runner.engine.tool import Tool
from runner.knowledge.retrieval import question_in
from runner.search.tool_finder import ToolFinder

Profile = Literal["aggressive", "balanced", "precision"]
# With no more than this, leaving some out saves too little to be worth a missed tool.
FEW_TOOLS = 8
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
    def __init__(self, specs: Sequence[ToolSpec], embedder: Embedder | None, profile: Profile) -> None:
        self._finder, self._profile = ToolFinder(specs, embedder), profile
        self._descriptions = {spec.name: spec.description for spec in specs}

    async def turn(self, run: Run, messages: Sequence[Message], proceed: Next[Sequence[Message], Result]) -> Result:
        question, before = question_in(run, messages)
        relevant = run.local(self, set[str])
        relevant.clear()
        relevant.update(await self._relevant(run, question, self._profile))
        if before:
            # A follow-up such as "yes, do it" names no tool by itself.
            relevant.update(await self._relevant(run, f"{before} {question}", "precision"))
        run.add_tool(Tool(_SEARCH, self._search, delegates=True))
        return await proceed(run, messages)

    async def model(self, run: Run, request: Request, proceed: Next[Request, Reply]) -> Reply:
        used = {call.name for message in request.messages[-20:] for call in message.tool_calls}
        wanted = run.local(self, set[str]) | used
        offered = tuple(spec for spec in request.tools if spec.name in wanted or spec.name not in self._descriptions)
        return await proceed(run, replace(request, tools=offered))

    async def _relevant(self, run: Run, query: str, profile: Profile) -> list[str]:
        names: list[str] = await paid_step(
            run, "discovery", lambda: self._finder.relevant(query, profile, run.emit), given=query
        )
        return names

    async def _search(self, run: Run, args: Json) -> Json | str:
        names = await self._relevant(run, args["query"], "aggressive")
        run.local(self, set[str]).update(names)
        return {name: shorten(self._descriptions[name], 120) for name in names} or "No tool fits that. Try other words."
