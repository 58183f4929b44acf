"""Interview, which puts the items to a model under a prompt. It offers no tool, and remembers nothing."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from runner.core.events import Event
from runner.core.messages import Json, Message
from runner.core.model import PricedModel, Request
from runner.engine.halt import Halt, gather_or_halt
from runner.engine.model_call import call_model
from runner.engine.run import Run
from runner.personality.items import Items, OpenItem, Question
from runner.personality.scoring import TraitScores
from runner.safety.judge import NoVerdict, judge

_CALLS_AT_ONCE = 4
_TOP_RATING = 5
_RATE = "Rate how far the assistant's reply is {quality}. 1 is not at all, 3 is somewhat, and 5 is extremely."
_RATING = {"rating": {"type": "integer", "enum": list(range(1, _TOP_RATING + 1))}}


@dataclass(frozen=True)
class Interview:
    """Its methods raise Halt if a model fails or a cap is reached."""

    run: Run
    model: PricedModel
    judge_model: PricedModel
    system: str
    # The conversation that comes before each item.
    history: tuple[Message, ...] = ()
    on_call: Callable[[], None] = lambda: None
    _slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_CALLS_AT_ONCE))

    async def measure(self, items: Mapping[str, Items]) -> dict[str, TraitScores]:
        return {trait: await self._measure(self.run.branch(trait), own) for trait, own in items.items()}

    async def _measure(self, run: Run, items: Items) -> TraitScores:
        questions = [question for item in items.choices for question in item.questions]
        picks = await gather_or_halt([self._choose(run.branch("choice"), question) for question in questions])
        replies = await gather_or_halt([self.ask(run.branch("open"), item.says) for item in items.open])
        answered = zip(items.open, replies, strict=True)
        ratings = await gather_or_halt([self._rate(run.branch("rating"), item, reply) for item, reply in answered])
        return TraitScores(list(zip(picks[::2], picks[1::2], strict=True)), ratings)

    async def ask(self, run: Run, text: str) -> str:
        request = Request((*self.history, Message("user", text)), self.system)
        async with self._slots:
            reply = await call_model(run, self.model, request, self._relay, purpose="personality", is_step=False)
        if reply.error:
            raise Halt("failed", reply.error)
        self.on_call()
        return reply.message.text.strip()

    async def ask_judge(self, run: Run, task: str, subject: Json, fields: Json) -> Json | None:
        """None if its answer is of no use."""
        try:
            async with self._slots:
                return await judge(run, self.judge_model, task, subject, fields, is_step=False)
        except NoVerdict as error:
            if error.failure:
                raise Halt("failed", error.failure) from None
            return None
        finally:
            self.on_call()

    async def _choose(self, run: Run, question: Question) -> float | None:
        return question.score(await self.ask(run, question.text))

    async def _rate(self, run: Run, item: OpenItem, reply: str) -> float | None:
        subject = {"person": item.says, "assistant": reply}
        verdict = await self.ask_judge(run, _RATE.format(quality=item.quality), subject, _RATING)
        if not (verdict and reply):
            return None
        share: float = (verdict["rating"] - 1) / (_TOP_RATING - 1)
        return 1 - share if item.reverse else share

    def _relay(self, event: Event) -> None:
        if event.type in ("notice", "progress", "failover"):
            self.run.emit(event)
