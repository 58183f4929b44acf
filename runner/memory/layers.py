"""The layers that recall before a turn, and store the exchange once the whole run has completed."""

import asyncio
import random
from collections import ChainMap
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from runner.core.errors import user_message
from runner.core.events import notice
from runner.core.messages import NO_CAPTION, Json, Message
from runner.core.model import Reply, Request
from runner.core.results import Result
from runner.core.secrets import redact
from runner.core.usage import Usage
from runner.definitions.setting import if_enabled
from runner.engine.batched import current_batcher
from runner.engine.halt import Halt
from runner.engine.layers import Layer, Next
from runner.engine.metering import paid_step
from runner.engine.run import Run
from runner.memory.consolidation import consolidate
from runner.memory.context import MemoryContext, Question, after_recall, build_context
from runner.memory.emotions import Emotion, emotion_of
from runner.memory.encoder import MAX_CHARACTERS, encode
from runner.memory.intervals import next_after
from runner.memory.manager import AgentMemory, MemoryManager
from runner.memory.writer import reconcile_facts, remember

AskModel = Callable[[Run, str, Any, Json], Awaitable[Json | None]]

RECALL_SECONDS = 5.0
_QUERY_CHARACTERS = 2000
_BACKFILL_PER_TURN = 256


@dataclass(eq=False)
class MemoryLayer(Layer):
    """Recalls and remembers. It is inside the input guardrails and outside the output ones, so sees what passed."""

    memory: AgentMemory
    default_mood: str
    tokens: int
    secrets: Collection[str]
    # None for a model that cannot be trusted to judge or to sum up.
    ask: AskModel | None
    # False where a check further out may never see this agent's answer.
    keeps_answers: bool = True
    # False for a seat that only adds its answers to its agency's memory.
    recalls: bool = True
    # A seat takes the person's own words, unless its guardrails have been through its task instead.
    uses_original_message: bool = True

    async def turn(self, run: Run, messages: Sequence[Message], proceed: Next[Sequence[Message], Result]) -> Result:
        if run.is_anonymous:
            return await proceed(run, messages)
        conversation = (run.conversation if self.uses_original_message else ()) or messages
        said = [message for message in conversation if message.role == "user"]
        mood = emotion_of(said[-1].mood or self.default_mood)
        context = MemoryContext()
        if self.recalls:
            known = {message.text.strip()[:MAX_CHARACTERS] for message in conversation[:-1]}
            before = " ".join(message.text for message in said[-2:-1])[-_QUERY_CHARACTERS:]
            recall = partial(self._recall, run, Question(said[-1].text[:_QUERY_CHARACTERS], before, known), mood)
            context = MemoryContext(*await paid_step(run, "recall", recall, given=said[-1].text))
            run.state.context[self] = context.text
        later = run.branch("memory")
        result = await proceed(run, messages)
        is_the_person = run.parent is None or conversation is run.conversation
        texts = {"user_statement" if is_the_person else "external": said[-1].text} if self.recalls else {}
        texts |= {"agent_inference": result.text} if self.keeps_answers else {}
        if result.status == "completed":
            run.finalizers.append(_MemoryFinalizer(later, partial(self._remember, later, texts, mood, context)))
        return result

    async def _recall(self, run: Run, question: Question, mood: Emotion) -> tuple[MemoryContext, Usage]:
        try:
            async with asyncio.timeout(RECALL_SECONDS):
                if manager := await self.memory.find(run.user, run.started_at.timestamp(), run.emit):
                    context = await build_context(manager, question, mood, self.tokens, random.Random(run.id))
                    return context, manager.usage
        except TimeoutError:
            run.emit(notice(f"Recall took more than {RECALL_SECONDS:g} seconds, so this answer goes without memories."))
        except Exception as error:  # Whatever is wrong with a memory, the person still gets an answer.
            run.emit(notice(f"Recall failed, so this answer goes without memories. {user_message(error)}"))
        return MemoryContext(), Usage()

    async def _remember(self, run: Run, texts: dict[str, str], mood: Emotion, context: MemoryContext) -> None:
        now, settings = run.started_at.timestamp(), self.memory.settings
        manager = await self.memory.open(run.user, now, run.emit)

        async def store() -> tuple[None, Usage]:
            await after_recall(manager, context, mood)
            traces = []
            for source, text in texts.items():
                if text == NO_CAPTION:
                    continue
                # Several seats may get the person's message, which was still said only once.
                origin = f"{run.id}/{'' if source == 'user_statement' else run.path + source}"
                safe = redact(text, self.secrets)
                traces.append(await asyncio.to_thread(encode, safe, now, origin, source, mood, settings))
            added = await remember(manager, [trace for trace in traces if trace])
            await reconcile_facts(manager, {subject for trace in added for subject in trace.facts})
            if self.recalls:
                await self._maintain(run, manager)
            return None, manager.usage

        await paid_step(run, "remember", store, given=None)

    async def _maintain(self, run: Run, manager: MemoryManager) -> None:
        await manager.backfill_embeddings(_BACKFILL_PER_TURN)
        if "keepDays" in manager.settings.options:
            await self.memory.scopes.expire(manager.kept_since)
        cycle, last = if_enabled(manager.settings.options["consolidation"]), manager.record.consolidated_at
        is_due = cycle and next_after(cycle["interval"])(last) <= manager.now
        # A cycle is claimed once, so it cannot be left halfway to wait for a batch service.
        if is_due and not current_batcher.get() and await manager.stored.claim_cycle(last, manager.now):
            await consolidate(manager, partial(self._ask, run))

    async def _ask(self, run: Run, task: str, subject: Any, fields: Json) -> Json | None:
        # The answer is whole already, so a limit that is reached now stops only this.
        with suppress(Halt):
            return await self.ask(run, task, subject, fields) if self.ask else None
        return None


@dataclass
class _MemoryFinalizer:
    run: Run
    work: Callable[[], Awaitable[None]]

    async def finish(self, result: Result) -> Result:
        if result.status != "completed":
            return result
        try:
            await self.work()
        except Exception as error:  # The answer stands.
            self.run.emit(notice(f"This exchange could not be remembered. {user_message(error)}"))
        return replace(result, usage=self.run.ancestry[-1].state.usage)

    def cancel(self) -> None:
        """Nothing runs before `finish`."""


class ContextLayer(Layer):
    """Tells the model what these layers noted for this turn, or for the turn of an agency above."""

    def __init__(self, sources: Sequence[Layer]) -> None:
        self._sources = sources

    async def model(self, run: Run, request: Request, proceed: Next[Request, Reply]) -> Reply:
        contexts = ChainMap(*(one.state.context for one in run.ancestry))
        notes = [contexts.get(layer, "") for layer in self._sources]
        return await proceed(run, replace(request, context="\n\n".join(filter(None, [*notes, request.context]))))
