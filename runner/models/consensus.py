"""Second opinions on a model's reply. They are reported, and never change or delay it."""

import asyncio
import re
from collections.abc import Awaitable, Sequence
from functools import reduce
from typing import NamedTuple

from runner.core.messages import Json
from runner.core.model import Failure, PricedModel, Reply
from runner.core.results import Consensus
from runner.core.usage import Usage, add_by_model

_AGREEMENTS = ("full", "partial", "divergent")
# Scripts without spaces are compared character by character.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]|[^\W\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]+")


class Panel(NamedTuple):
    models: Sequence[PricedModel]
    sample_rate: float
    threshold: float
    wait_seconds: float


class Opinions:
    """The other models' replies to one request, asked for at once and collected later."""

    def __init__(self, panel: Panel, calls: Sequence[Awaitable[Reply]]) -> None:
        self._tasks = {asyncio.ensure_future(call): model.id for model, call in zip(panel.models, calls, strict=True)}

    def cancel(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def collect(self, seconds: float) -> list[Reply]:
        try:
            done, _ = await asyncio.wait(self._tasks, timeout=seconds)
        finally:
            self.cancel()
        late = Failure("network", "It had not finished in time.")
        return [task.result() if task in done else Reply.failed(model, late) for task, model in self._tasks.items()]


def verdict(rounds: Sequence[tuple[Reply, Sequence[Reply]]], threshold: float) -> Consensus:
    """The `consensus` of a result. Each round is a reply and the second opinions on it; the worst counts."""
    agreement, calls_match = 0, True
    similarities: list[float] = []
    details: list[str] = []
    for reply, others in rounds:
        answered = [other for other in others if other.error is None]
        details += [f"{other.model} gave no answer. {other.error.message}" for other in others if other.error]
        if not answered:
            agreement, similarities = max(agreement, 1), [*similarities, 0.0]
        for other in answered:
            similarities.append(similarity := _overlap(reply.message.text, other.message.text))
            if _calls(other) != _calls(reply):
                agreement, calls_match = 2, False
                details.append(f"{other.model} would have made other tool calls.")
            elif similarity < threshold:
                agreement = max(agreement, 1)
                details.append(f"{other.model} shares {similarity:.0%} of its words with the answer.")
            if other.stop_reason != reply.stop_reason:
                details.append(f"{other.model} stopped with {other.stop_reason}, not {reply.stop_reason}.")
    everyone = [one for reply, others in rounds for one in (reply, *others)]
    spend: dict[str, Usage] = reduce(add_by_model, ({o.model: o.usage} for _, others in rounds for o in others), {})
    return {
        "agreement": _AGREEMENTS[agreement],
        "toolCallsMatch": calls_match,
        "textSimilarity": round(min(similarities), 4),
        "details": details,
        "models": list(dict.fromkeys(one.model for one in everyone)),
        "usageByModel": {model: usage.to_json() for model, usage in spend.items()},
    }


def _calls(reply: Reply) -> list[tuple[str, Json]]:
    return [(call.name, call.args) for call in reply.message.tool_calls]


def _overlap(first: str, second: str) -> float:
    ours, theirs = (set(_WORD.findall(text.lower())) for text in (first, second))
    return len(ours & theirs) / len(ours | theirs) if ours or theirs else 1.0
