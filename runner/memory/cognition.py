"""What `memory`, `cognitiveMechanisms`, `runtime` and `cognition` come to together, and what of it cannot work."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from runner.core.messages import Json
from runner.core.passages import Embedder
from runner.core.text import listing
from runner.definitions.loader import Definition
from runner.definitions.problems import Problem, warning
from runner.definitions.schema.validation import with_defaults
from runner.definitions.setting import Setting
from runner.definitions.shape import Shape
from runner.models.connect import ModelPlans
from runner.models.settings import MissingCredentials, SettingError
from runner.plugin.feature import CheckContext

_NEED_CONSOLIDATION = ("temporalGist", "schemaEncoding", "sourceConfidenceDecay", "emotionRegulation")


class Cognition(NamedTuple):
    # With their defaults. None when off.
    memory: Json | None = None
    mechanisms: Json | None = None
    sentiment: bool = False
    # None for all of them.
    presets: Sequence[str] | None = ()


def cognition_of(definition: Definition) -> Cognition:
    options: Json = dict(definition.options)
    profile = options.get("cognition", "light" if options.get("runtime") == "gmi" else None)
    chosen: Json = profile if isinstance(profile, dict) else {}
    if profile == "full":
        chosen = {"sentiment": True, "metaprompts": "all"}
    memory = _filled("memory", chosen.get("memory", options.get("memory", profile == "full")))
    mechanisms = chosen.get("mechanisms", options.get("cognitiveMechanisms", profile is not None))
    presets = chosen.get("metaprompts", False)
    return Cognition(
        None if options.get("memory") is False else memory,
        _filled("cognitiveMechanisms", mechanisms),
        chosen.get("sentiment", False),
        None if presets in ("all", True) else presets or (),
    )


def _filled(key: str, value: Any) -> Json | None:
    return None if value is False else with_defaults(value, Shape.of_file("agent.schema.json").properties[key])


def embedder_for_memory(definition: Definition, memory: Json, models: ModelPlans) -> Embedder | None:
    """Raises SettingError."""
    from runner.models.embeddings import embedder_for
    from runner.models.embeddings.truncated import TruncatedEmbedder

    setting = memory.get("embedding", {})
    parts = setting if isinstance(setting, dict) else {"model": setting}
    name = ":".join(parts[part] for part in ("provider", "model") if part in parts)
    name = name or definition.options.get("rag", {}).get("vectorStore", {}).get("embeddingModel", "local")
    if name.lower() == "none" or definition.files.is_replay:
        return None
    embedder = embedder_for(name, models.main.settings, definition.env)
    return TruncatedEmbedder(embedder, parts["dimension"]) if "dimension" in parts else embedder


def memory_problems(context: CheckContext) -> Iterator[Problem]:
    definition = context.node.definition
    entries, cognition = definition.written.entries, cognition_of(definition)
    inner = entries["cognition"].entries if "cognition" in entries else {}
    for own, other in (("memory", "memory"), ("mechanisms", "cognitiveMechanisms")):
        if own in inner and other in entries and inner[own].plain() != entries[other].plain():
            wins, loses = (
                (entries[other], inner[own])
                if own == other and entries[other].value is False
                else (inner[own], entries[other])
            )
            if loses.value is not True:
                yield warning(loses.key_place, f"This has no effect: line {wins.key_place.line} wins over it.")
    mechanisms = inner.get("mechanisms", entries.get("cognitiveMechanisms"))
    if mechanisms and cognition.mechanisms and not cognition.memory:
        report = warning if definition.options.get("memory") is False else Problem
        yield report(mechanisms.key_place, "The mechanisms act on memories, and memory is off.", "Write  memory: true")
    if mechanisms and cognition.mechanisms and cognition.memory and not _is_on(cognition.memory["consolidation"]):
        idle = [name for name in _NEED_CONSOLIDATION if _is_on(cognition.mechanisms[name])]
        if idle:
            message = f"With consolidation off, there is no effect from {listing(idle)}."
            yield warning(mechanisms.key_place, message, "Turn consolidation on, or set each of these to false.")
    if inner.get("metaprompts") and inner["metaprompts"].value and not cognition.sentiment:
        yield Problem(inner["metaprompts"].key_place, "'metaprompts' needs  sentiment: true  beside it.")
    written = inner.get("memory", entries.get("memory"))
    if cognition.memory and written:
        yield from _problems_within(definition, cognition.memory, written, context.node.models, context.to_run)


def _is_on(setting: bool | Json) -> bool:
    return bool(setting.get("enabled", True)) if isinstance(setting, dict) else setting


def _unused_memories(agency: Definition) -> Iterator[Setting]:
    """Those of seats that use the agency's shared memory instead."""
    for seat in agency.seats.values():
        if seat.options.get("memory") is not False and not guards_input(seat):
            if cognition_of(seat).memory and (own := seat.written.entries.get("memory")):
                yield own
            yield from _unused_memories(seat)


def guards_input(definition: Definition) -> bool:
    from runner.safety.guardrails.entries import entries_of

    return any(entry.on == "input" for entry in entries_of(definition))


def _problems_within(
    definition: Definition, memory: Json, written: Setting, models: ModelPlans | None, to_run: bool
) -> Iterator[Problem]:
    from runner.memory.intervals import next_after

    if memory["shared"] and not definition.seats:
        yield warning(written.entries["shared"].key_place, "'shared' has an effect only in an agency.")
    for own in _unused_memories(definition) if memory["shared"] else ():
        message = "This has no effect: with  shared: true  the seat uses the agency's memory."
        yield warning(own.key_place, message, "Remove one of the two.")
    if interval := written.get("consolidation", "interval"):
        try:
            if not interval.unresolved:
                next_after(interval.value)
        except ValueError:
            hint = 'Write  12 hours  or  1 week, an ISO duration such as  PT12H, or a cron line such as  "0 3 * * *"'
            yield Problem(interval.place, "This does not say how often in a way that can be read.", hint)
    setting = written.entries.get("embedding")
    try:
        if models and setting and not any(item.unresolved for item in setting.walk()):
            embedder_for_memory(definition, memory, models)
    except SettingError as error:
        if setting and (to_run or not isinstance(error, MissingCredentials)):
            yield Problem(setting.place, error.message, error.hint.replace("embeddingModel", "embedding"))
