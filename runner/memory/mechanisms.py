"""The eight `cognitiveMechanisms`. Each takes its own settings, and those that change traces do so in place."""

import copy
import random
from collections.abc import Sequence
from typing import Any, cast

from runner.definitions.options import (
    EmotionRegulation,
    FeelingOfKnowing,
    InducedForgetting,
    InvoluntaryRecall,
    Reconsolidation,
    SchemaEncoding,
    SourceDecay,
    TemporalGist,
)
from runner.memory.emotions import Emotion
from runner.memory.settings import EnabledMechanisms, Traits
from runner.memory.traces import DAY, HOUR, Trace

_MAX_GISTS = 20
_GIST_WORDS = 30
# A feeling of knowing above this is a sure one, and any other is on the tip of the tongue.
HIGH_CONFIDENCE = 0.6
# For each mechanism: the setting that a trait scales, and the factor at a trait of 0 and its slope.
_SCALING = {
    "reconsolidation": ("driftRate", "emotionality", 0.5, 1.0),
    "retrievalInducedForgetting": ("suppressionFactor", "conscientiousness", 0.7, 0.6),
    "involuntaryRecall": ("probability", "openness", 0.5, 1.0),
    "metacognitiveFOK": ("partialActivationThreshold", "extraversion", 1.3, -0.6),
    "schemaEncoding": ("noveltyBoost", "openness", 0.8, 0.4),
    "emotionRegulation": ("reappraisalRate", "agreeableness", 0.7, 0.6),
}
_DOUBTED_SOURCES = {"agent_inference": 0.5, "reflection": 0.4}


def scaled(mechanisms: EnabledMechanisms, traits: Traits) -> EnabledMechanisms:
    """A copy that is adjusted to the personality. With no traits given, the settings stay as written."""
    on: Any = copy.deepcopy(mechanisms)
    for name, settings in on.items() if traits else ():
        if name in _SCALING:
            setting, trait, base, slope = _SCALING[name]
            value = settings[setting] * (base + slope * traits[trait])
            settings[setting] = value if setting == "noveltyBoost" else min(1.0, value)
        elif name == "sourceConfidenceDecay":
            given = settings["decayMultipliers"]
            settings["decayMultipliers"] = given | {
                source: max(min(floor, given[source]), given[source] - 0.15 * traits["honesty"])
                for source, floor in _DOUBTED_SOURCES.items()
            }
    return cast(EnabledMechanisms, on)


def reconsolidate(trace: Trace, mood: Emotion, settings: Reconsolidation) -> None:
    """Moves a recalled memory's emotion toward the present mood."""
    immune = settings["immuneAboveImportance"]
    if trace.is_correction or trace.strength >= (immune / 10 if immune > 1 else immune):
        return
    moves = [settings["driftRate"] * (to - now) for now, to in zip(trace.emotion, mood, strict=True)]
    if wanted := sum(map(abs, moves)):
        allowed = min(wanted, max(0.0, settings["maxDriftPerTrace"] - trace.drift))
        trace.emotion = Emotion(
            *(now + move * allowed / wanted for now, move in zip(trace.emotion, moves, strict=True))
        )
        trace.drift += allowed


def suppress_competitors(losers: Sequence[tuple[Trace, float]], settings: InducedForgetting) -> list[Trace]:
    """Weakens the losers that are most like a winner, and returns them. Each comes with that similarity."""
    competitors = [
        trace
        for trace, similarity in losers
        if similarity >= settings["similarityThreshold"] and 0.1 <= trace.strength < 0.9
    ][: settings["maxSuppressionsPerQuery"]]
    for trace in competitors:
        trace.stability *= 1 - settings["suppressionFactor"]
    return competitors


def involuntary(
    unretrieved: Sequence[Trace], now: float, rng: random.Random, settings: InvoluntaryRecall
) -> Trace | None:
    fit = [
        trace
        for trace in unretrieved
        if trace.status == "active"
        and now - trace.at > settings["minAgeDays"] * DAY
        and trace.strength >= settings["minStrength"]
    ]
    if not fit or rng.random() >= settings["probability"]:
        return None
    return rng.choices(fit, [max(0.01, trace.emotion.intensity) for trace in fit])[0]


def feeling_of_knowing(
    score: float,
    cutoff: float,
    similarity: float,
    entities: Sequence[str],
    asked: Sequence[str],
    settings: FeelingOfKnowing,
) -> float | None:
    """How near a memory came to being recalled. `cutoff` is the lowest score that was; `asked` are entities."""
    threshold = settings["partialActivationThreshold"]
    if not threshold <= score < cutoff:
        return None
    overlap = len(set(entities) & set(asked)) / max(len(entities), len(asked), 1)
    return 0.4 * (score - threshold) / (cutoff - threshold) + 0.3 * similarity + 0.3 * overlap


def due_for_gist(traces: Sequence[Trace], now: float, settings: TemporalGist) -> list[Trace]:
    return [
        trace
        for trace in traces
        if trace.gist is None
        and trace.type in ("episodic", "semantic")
        and now - trace.at >= settings["ageThresholdDays"] * DAY
        and trace.recalls < settings["minRetrievalCount"]
        and trace.strength < 0.9
    ][:_MAX_GISTS]


def is_long(trace: Trace) -> bool:
    return len(trace.current_text.split()) > _GIST_WORDS


def shorten_to_gist(trace: Trace, written: str | None, settings: TemporalGist) -> None:
    """Gives a trace its gist. `written` is a model's short form, if there is one."""
    gist = trace.current_text
    if is_long(trace):
        usable = written and len(written.split()) < 50
        gist = written if written and usable else " ".join(gist.split()[:_GIST_WORDS]) + " ..."
        lost = [name for name in trace.entities if name not in gist and name in trace.current_text]
        gist += f" (mentions {', '.join(lost)})" if lost and settings["preserveEntities"] else ""
        gist += f" (felt {trace.emotion.word})" if settings["preserveEmotionalContext"] else ""
    trace.gist, trace.strength = gist, trace.strength * 0.8


def fit_to_schema(trace: Trace, nearest_centre: float | None, settings: SchemaEncoding) -> None:
    if nearest_centre is not None:
        is_familiar = nearest_centre >= settings["clusterSimilarityThreshold"]
        trace.strength = min(1.0, trace.strength * settings["congruencyDiscount" if is_familiar else "noveltyBoost"])


def decay_by_source(traces: Sequence[Trace], now: float, settings: SourceDecay) -> None:
    for trace in traces:
        if now - trace.source_decayed_at >= HOUR:
            factor = cast(float, settings["decayMultipliers"].get(trace.source, 1))
            trace.stability *= max(factor, 0.9) if trace.strength >= 0.8 else factor
            trace.source_decayed_at = now


def regulate(traces: Sequence[Trace], settings: EmotionRegulation) -> None:
    def is_heated(trace: Trace) -> bool:
        return abs(trace.emotion.valence) > settings["suppressionThreshold"] and trace.emotion.arousal > 0.6

    heated = sorted(
        (one for one in traces if is_heated(one) and one.strength < 0.9), key=lambda one: -one.emotion.arousal
    )
    kept = 1 - settings["reappraisalRate"]
    for trace in heated[: settings["maxRegulationPerCycle"]]:
        valence, arousal, dominance = trace.emotion
        trace.emotion = Emotion(valence * kept, arousal * kept, dominance)
        if is_heated(trace):
            trace.strength *= 0.9
