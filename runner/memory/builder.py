"""Builds the layers for an agent's memory, its moods and its wiki."""

import re
from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

from runner.core.events import owner_notice
from runner.core.messages import Json
from runner.definitions.loader import Definition
from runner.engine.layers import Layer
from runner.engine.run import Run
from runner.memory.layers import AskModel, ContextLayer, MemoryLayer
from runner.memory.manager import AgentMemory
from runner.memory.mechanisms import scaled
from runner.memory.moods import PRESETS, MoodLayer
from runner.memory.settings import MemorySettings, Traits, cognition_of, embedder_for_memory, has_input_guardrails
from runner.memory.wiki import WikiLayer
from runner.plugin.builder import Builder
from runner.plugin.node import Chain, Node
from runner.safety.guardrails.entries import entries_of
from runner.safety.judge import NoVerdict, judge
from runner.store.database import Database
from runner.store.memories import AgentKey

_MAX_TOKENS = 2000
_SHARE_OF_WINDOW = 8


def _key_of(definition: Definition) -> AgentKey:
    soul = definition.prompt.soul
    name = re.sub(r"[\W_]+", "-", (soul.name or definition.options.get("name", "")).casefold()).strip("-")
    return AgentKey(soul.agent_id or name or f"./{definition.id}", definition.id, bool(soul.agent_id))


def memory_of(node: Node, store: Database, *, embeds: bool = True) -> AgentMemory | None:
    definition, cognition = node.definition, cognition_of(node.definition)
    if cognition.memory is None:
        return None
    traits = Traits(definition.prompt.traits)
    settings = MemorySettings(cognition.memory, traits, scaled(cognition.mechanisms or {}, traits))
    embedder = embedder_for_memory(node, cognition.memory) if embeds else None
    return AgentMemory(store, _key_of(definition), settings, embedder)


class MemoryLayers:
    """Makes each agent's memory and mood layers, once a build, since a seat's layers must know its agency's."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        # Weak, since each team or specialist that a model makes has definitions of its own.
        self._built = WeakKeyDictionary[Definition, tuple[MoodLayer | None, MemoryLayer | None]]()

    def around_turn(self, chain: Chain) -> Iterator[Layer]:
        moods, layer = self._of(chain)
        yield from filter(None, [moods, layer])
        shared = None if layer else self._inherited(chain)
        if shared and shared.memory.settings.options["shared"] and _answers_are_checked(chain):
            yield MemoryLayer(shared.memory, shared.default_mood, 0, self._builder.secrets, None, recalls=False)

    def in_loop(self, chain: Chain, *, with_wiki: bool) -> Iterator[Layer]:
        moods, layer = self._of(chain)
        node, pages = chain[-1], chain[-1].definition.prompt.soul.wiki.pages
        wiki = WikiLayer(pages, node.definition.root, node.window) if with_wiki and pages else None
        if sources := list(filter(None, [moods, layer or self._inherited(chain), wiki])):
            yield from filter(None, [wiki, ContextLayer(sources)])

    def _inherited(self, chain: Chain) -> MemoryLayer | None:
        """The memory layer of the nearest agency above. None for a seat whose input guardrails recall would bypass."""
        definition = chain[-1].definition
        if not definition.seat or definition.options.get("memory") is False or has_input_guardrails(definition):
            return None
        return self._of(chain[:-1])[1] or self._inherited(chain[:-1])

    def _of(self, chain: Chain) -> tuple[MoodLayer | None, MemoryLayer | None]:
        definition = chain[-1].definition
        if definition not in self._built:
            self._built[definition] = self._moods(chain[-1]), self._memory_layer(chain)
        return self._built[definition]

    def _moods(self, node: Node) -> MoodLayer | None:
        cognition, soul = cognition_of(node.definition), node.definition.prompt.soul
        if not cognition.sentiment:
            return None
        presets = list(PRESETS) if cognition.presets is None else cognition.presets
        return MoodLayer(soul.default_mood, soul.allowed_moods, presets, self._ask(node))

    def _memory_layer(self, chain: Chain) -> MemoryLayer | None:
        node, shared = chain[-1], self._inherited(chain)
        is_shared = shared and shared.memory.settings.options["shared"]
        if is_shared or not (memory := memory_of(node, self._builder.store)):
            return None
        assert node.models is not None
        return MemoryLayer(
            memory,
            node.definition.prompt.soul.default_mood,
            min(_MAX_TOKENS, (node.window or _MAX_TOKENS * _SHARE_OF_WINDOW) // _SHARE_OF_WINDOW),
            self._builder.secrets,
            # The trial model makes things up, and here nobody would notice.
            None if node.models.main.choice.id == "local" else self._ask(node),
            keeps_answers=_answers_are_checked(chain),
            uses_original_message=not has_input_guardrails(node.definition),
        )

    def _ask(self, node: Node) -> AskModel:
        model = self._builder.model_for(node, None)

        async def ask(run: Run, task: str, subject: Any, fields: Json) -> Json | None:
            try:
                return await judge(run, model, task, subject, fields)
            except NoVerdict as error:
                run.emit(owner_notice(f"A question about the agent's mood or memories went unanswered. {error}"))
                return None

        return ask


def _answers_are_checked(chain: Chain) -> bool:
    """False if a check further out would miss this seat's answer: judges and approvers see only the final one."""
    return not any(
        one.definition.options["hitl"].get("approvals", {}).get("beforeReturn")
        or any(e.on == "output" and (e.needs_model or e.id == "grounding-guard") for e in entries_of(one.definition))
        for one in chain[:-1]
    )
