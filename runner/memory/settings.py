"""The effective memory settings: `memory`, `cognitiveMechanisms`, `runtime` and `cognition` combined."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypedDict, cast

from runner.core.passages import Embedder
from runner.definitions import options
from runner.definitions.loader import Definition
from runner.definitions.schema.validation import with_defaults
from runner.definitions.setting import if_enabled
from runner.definitions.shape import Shape
from runner.plugin.node import Node

TYPES = ("episodic", "semantic", "procedural", "prospective", "relational")


class Traits(dict[str, float]):
    """Personality traits by name. One that is not given is 0.5."""

    def __missing__(self, trait: str) -> float:
        return 0.5


class EnabledMechanisms(TypedDict, total=False):
    reconsolidation: options.Reconsolidation
    retrievalInducedForgetting: options.InducedForgetting
    involuntaryRecall: options.InvoluntaryRecall
    metacognitiveFOK: options.FeelingOfKnowing
    temporalGist: options.TemporalGist
    schemaEncoding: options.SchemaEncoding
    sourceConfidenceDecay: options.SourceDecay
    emotionRegulation: options.EmotionRegulation


class Cognition(NamedTuple):
    """What an agent's file turns on. `memory` and `mechanisms` have their defaults, and are None when off."""

    memory: options.Memory | None
    mechanisms: EnabledMechanisms | None
    sentiment: bool
    # None for all of them.
    presets: Sequence[str] | None


class MemorySettings(NamedTuple):
    options: options.Memory
    traits: Traits
    # Already scaled by the traits.
    mechanisms: EnabledMechanisms

    @property
    def types(self) -> Sequence[str]:
        return self.options.get("types", TYPES)

    @property
    def working_slots(self) -> int:
        return 7 + (self.traits["openness"] > 0.6) - (self.traits["conscientiousness"] > 0.6)


def cognition_of(definition: Definition) -> Cognition:
    agent = definition.options
    profile = agent.get("cognition", "light" if agent.get("runtime") == "gmi" else None)
    chosen: options.Cognition = profile if isinstance(profile, dict) else {}
    if profile == "full":
        chosen = {"sentiment": True, "metaprompts": "all"}
    memory = agent.get("memory") is not False and chosen.get("memory", agent.get("memory", profile == "full"))
    mechanisms = chosen.get("mechanisms", agent.get("cognitiveMechanisms", profile is not None))
    presets = chosen.get("metaprompts", False)
    return Cognition(
        None if memory is False else _with_defaults("memory", memory),
        None if mechanisms is False else enabled_mechanisms(mechanisms),
        chosen.get("sentiment", False),
        None if presets is True or presets == "all" else presets or (),
    )


def enabled_mechanisms(written: options.Mechanisms | bool) -> EnabledMechanisms:
    groups = _with_defaults("cognitiveMechanisms", written)
    return cast(EnabledMechanisms, {name: group for name, group in groups.items() if if_enabled(group)})


def _with_defaults(key: str, value: object) -> Any:
    return with_defaults(value, Shape.of_file("agent.schema.json").properties[key])


def embedder_for_memory(node: Node, memory: options.Memory) -> Embedder | None:
    """The model that `memory.embedding` names, cut to its `dimension`. Raises SettingError."""
    from runner.models.embeddings.truncated import TruncatedEmbedder

    setting = memory.get("embedding", "")
    parts: options.MemoryEmbedding = {"model": setting} if isinstance(setting, str) else setting
    embedder = node.embedder(":".join(parts[part] for part in ("provider", "model") if part in parts))
    return TruncatedEmbedder(embedder, parts["dimension"]) if embedder and "dimension" in parts else embedder


def has_input_guardrails(definition: Definition) -> bool:
    from runner.safety.guardrails.entries import entries_of

    return any(entry.on == "input" for entry in entries_of(definition))
