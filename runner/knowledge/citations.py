"""`verifyCitations` and the grounding guard: check an answer's claims against its sources."""

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from runner.core.errors import AgentrunError
from runner.core.events import Event, notice
from runner.core.messages import Json, Message
from runner.core.model import Failure
from runner.core.passages import Embedder, EmbeddingsUnavailable, Passage
from runner.core.results import Result
from runner.core.text import count
from runner.core.usage import Usage
from runner.engine.layers import Layer, Next
from runner.engine.model_call import paid_step
from runner.engine.run import Run
from runner.knowledge.claims import claims_in, yes_or_no_in
from runner.knowledge.retrieval import Search, journaled_search, question_in
from runner.knowledge.verdicts import check_claims

Judge = Callable[[Run, list[str], list[str]], Awaitable[list[str]]]


class CheckFailed(AgentrunError):
    """A judge or one of the writer's functions failed."""


class Guard(NamedTuple):
    blocks: bool
    message: str | None


class Checker(NamedTuple):
    embedder: Embedder | None
    support: float
    unverifiable: float
    # In place of the passages that the model was given.
    retrieve: Search | None = None
    judge: Judge | None = None
    # The default embedding model is done without when it cannot be had. One that the writer chose is not.
    needs_embedder: bool = False


class CitationLayer(Layer):
    def __init__(self, checker: Checker, guard: Guard | None) -> None:
        self._checker, self._guard = checker, guard

    async def turn(self, run: Run, messages: Sequence[Message], proceed: Next[Sequence[Message], Result]) -> Result:
        if not (self._guard and self._guard.blocks):
            result = await proceed(run, messages)
            return (await self._checked(run, messages, result))[0] if result.status == "completed" else result
        with run.withhold_text() as quiet:
            result = await proceed(quiet, messages)
            unsaid = (
                result.messages[:-1]
                if result.messages[-1].role == "assistant" and not result.messages[-1].tool_calls
                else result.messages
            )
            run.state.messages = list(unsaid)
            checked, objection = (
                await self._checked(run, messages, result) if result.status == "completed" else (result, "")
            )
        if objection is None:
            run.release_text(result.text)
            return checked
        # The verdicts quote the claims, so they are withheld with the answer.
        withheld = replace(checked, text="", parsed=None, grounding=None, messages=unsaid)
        if result.status != "completed":
            return withheld
        message = self._guard.message or f"The answer was withheld: {objection}."
        return replace(withheld, status="blocked", error=Failure("guardrail", message))

    async def _checked(self, run: Run, messages: Sequence[Message], result: Result) -> tuple[Result, str | None]:
        """The result with its `grounding`, and what the guard would hold against it."""
        grounding = None
        try:
            asked = question_in(run, messages)
            grounding = await self._grounding(run, asked, result)
            claims = claims_in(result.text)
            is_bare = not claims and yes_or_no_in(result.text, asked[0])
            if grounding is None:
                objection = "there are no sources for it" if claims or is_bare else None
            elif is_bare and not self._checker.judge:
                objection = "a bare yes or no cannot be checked against the sources"
            else:
                unsupported = grounding["totalClaims"] - grounding["supportedCount"]
                objection = f"the sources do not support {count(unsupported, 'claim')} in it" if unsupported else None
        except (CheckFailed, EmbeddingsUnavailable) as error:
            run.emit(notice(f"The answer could not be checked against its sources. {error}"))
            objection = "it could not be checked against its sources"
        if self._guard:
            verdict = {
                "passed": objection is None,
                "enforced": True,
                "action": "block" if self._guard.blocks else "warn",
            }
            run.emit(
                Event(
                    "guardrail-result",
                    {"guardrailId": "grounding-guard", "on": "output", **verdict, "reason": objection or ""},
                )
            )
            if objection and not self._guard.blocks:
                run.emit(notice(f"Take care with this answer: {objection}."))
        return replace(result, grounding=grounding, usage=run.state.usage, sources=run.sources), objection

    async def _grounding(self, run: Run, asked: tuple[str, str], result: Result) -> Json | None:
        checker = self._checker
        if checker.retrieve:
            run.cite(await journaled_search(run, "sources", checker.retrieve, *asked))
        sources = [hit.passage for hit in run.state.sources]
        # What a tool returned is as good a source as a document.
        sources += [
            Passage(f"tool {call['name']}", "", json.dumps(call["result"], ensure_ascii=False))
            for call in result.tool_calls
            if "result" in call
        ]
        if not sources:
            return None
        judge = checker.judge and partial(checker.judge, run.branch("claims"))
        check = partial(
            check_claims,
            result.text,
            sources,
            emit=run.emit,
            support=checker.support,
            unverifiable=checker.unverifiable,
            question=asked[0],
            judge=judge,
        )

        async def with_or_without_embeddings() -> tuple[Json, Usage]:
            try:
                return await check(embedder=checker.embedder)
            except EmbeddingsUnavailable:
                if checker.needs_embedder:
                    raise
                return await check(embedder=None)

        grounding: Json = await paid_step(run, "grounding", with_or_without_embeddings, given=(result.text, sources))
        return grounding
