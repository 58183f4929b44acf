"""`verifyCitations` and the grounding guard: check an answer's claims against its sources."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from runner.core.events import Event, notice
from runner.core.messages import Json, Message
from runner.core.model import Failure, PricedModel
from runner.core.passages import Embedder, EmbeddingsUnavailable, Passage
from runner.core.results import Result
from runner.core.text import count
from runner.core.usage import Usage
from runner.definitions.setting import if_enabled
from runner.engine.layers import Layer, Next
from runner.engine.metering import paid_step
from runner.engine.run import Run
from runner.knowledge.claims import claims_in, result_text, yes_or_no_in
from runner.knowledge.retrieval import journaled_search, question_in
from runner.knowledge.settings import GUARD, guard_entry
from runner.knowledge.user_functions import CheckFailed, FunctionEmbedder, function_search
from runner.knowledge.verdicts import check_claims
from runner.plugin.builder import Builder
from runner.plugin.node import Node
from runner.safety.judge import NoVerdict, judge

_VERDICTS = {"type": "array", "items": {"type": "string", "enum": ["supported", "contradicted", "unverifiable"]}}
_TASK = "For each claim, in order, say whether the sources support it, contradict it, or leave it unverifiable."


class CitationLayer(Layer):
    """Adds `grounding` to the result. Under a guard that blocks, it holds the answer back until that has passed."""

    def __init__(self, builder: Builder, node: Node) -> None:
        definition, written = node.definition, node.definition.written.nearest("verifyCitations")
        settings = self._settings = if_enabled(definition.options.get("verifyCitations")) or {}
        self._embedder: Embedder | None = (
            FunctionEmbedder(written.entries["embedFn"], definition) if "embedFn" in settings else node.embedder()
        )
        self._retrieve = function_search(written.entries["retrieve"], definition) if "retrieve" in settings else None
        self._judge = builder.model_for(node, written) if settings.get("judge") else None
        self._guard = guard_entry(definition)
        self._blocks = bool(self._guard and self._guard.action == "block")

    async def turn(self, run: Run, messages: Sequence[Message], proceed: Next[Sequence[Message], Result]) -> Result:
        if not (self._guard and self._blocks):
            return (await self._checked(run, messages, await proceed(run, messages)))[0]
        with run.withhold_text() as quiet:
            result = await proceed(quiet, messages)
            ends_in_answer = result.messages[-1].role == "assistant" and not result.messages[-1].tool_calls
            unsaid = result.messages[:-1] if ends_in_answer else result.messages
            run.state.messages = list(unsaid)
            checked, objection = await self._checked(run, messages, result)
        if objection is None:
            run.release_text(result.text)
            return checked
        # The verdicts quote the claims, so they are withheld with the answer.
        withheld = replace(checked, text="", parsed=None, grounding=None, messages=unsaid)
        if result.status != "completed":
            return withheld
        message = self._guard.get("message") or f"The answer was withheld: {objection}."
        return replace(withheld, status="blocked", error=Failure("guardrail", message))

    async def _checked(self, run: Run, messages: Sequence[Message], result: Result) -> tuple[Result, str | None]:
        """The result with its `grounding`, and what the guard would hold against it."""
        if result.status != "completed":
            return result, ""
        grounding = None
        try:
            asked = question_in(run, messages)
            grounding = await self._grounding(run, asked, result)
            claims = claims_in(result.text)
            is_bare = not claims and yes_or_no_in(result.text, asked[0])
            if grounding is None:
                objection = "there are no sources for it" if claims or is_bare else None
            elif is_bare and not self._judge:
                objection = "a bare yes or no cannot be checked against the sources"
            else:
                unsupported = grounding["totalClaims"] - grounding["supportedCount"]
                objection = f"the sources do not support {count(unsupported, 'claim')} in it" if unsupported else None
        except (CheckFailed, EmbeddingsUnavailable) as error:
            run.emit(notice(f"The answer could not be checked against its sources. {error}"))
            objection = "it could not be checked against its sources"
        if self._guard:
            verdict = {"guardrailId": GUARD, "on": "output", "passed": objection is None, "enforced": True}
            action = "block" if self._blocks else "warn"
            run.emit(Event("guardrail-result", verdict | {"action": action, "reason": objection or ""}))
            if objection and not self._blocks:
                run.emit(notice(f"Take care with this answer: {objection}."))
        return replace(result, grounding=grounding, usage=run.state.usage, sources=run.sources), objection

    async def _grounding(self, run: Run, asked: tuple[str, str], result: Result) -> Json | None:
        if self._retrieve:
            run.cite(await journaled_search(run, "sources", self._retrieve, *asked))
        if not (sources := _sources(run, result, result_text)):
            return None
        # The form that the judge is shown, and that the step is hashed by.
        quoted = _sources(run, result, partial(json.dumps, ensure_ascii=False))
        check = partial(
            check_claims,
            result.text,
            sources,
            emit=run.emit,
            support=self._settings.get("supportThreshold", 0.6),
            unverifiable=self._settings.get("unverifiableThreshold", 0.3),
            question=asked[0],
            judge=partial(_verdicts, run.branch("claims"), self._judge, quoted) if self._judge else None,
        )

        async def with_or_without_embeddings() -> tuple[Json, Usage]:
            try:
                return await check(embedder=self._embedder)
            except EmbeddingsUnavailable:
                # The default embedding model can be done without. One that the writer chose cannot.
                if "embedFn" in self._settings:
                    raise
                return await check(embedder=None)

        grounding: Json = await paid_step(run, "grounding", with_or_without_embeddings, given=(result.text, quoted))
        return grounding


def _sources(run: Run, result: Result, as_text: Callable[[object], str]) -> list[Passage]:
    """What a tool returned is as good a source as a document."""
    calls = (call for call in result.tool_calls if "result" in call)
    from_tools = (Passage(f"tool {call['name']}", "", as_text(call["result"])) for call in calls)
    return [*(hit.passage for hit in run.state.sources), *from_tools]


async def _verdicts(run: Run, model: PricedModel, sources: Sequence[Passage], claims: list[str]) -> list[str]:
    shown = {"sources": [source.text for source in sources], "claims": claims}
    try:
        answer = await judge(run, model, _TASK, shown, {"verdicts": _VERDICTS})
    except NoVerdict as error:
        raise CheckFailed(str(error)) from None
    if len(answer["verdicts"]) != len(claims):
        raise CheckFailed("The judge did not give one verdict for each claim.")
    return list(answer["verdicts"])
