"""Turns a message into a Trace: its type, emotion, strength and facts."""

import re
from collections.abc import Sequence

from runner.memory.emotions import Emotion, sentiment_of
from runner.memory.facts import facts_in
from runner.memory.settings import MemorySettings, Traits
from runner.memory.traces import MONTH, Trace

MAX_CHARACTERS = 20_000
_MAX_ENTITIES = 12


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b", re.IGNORECASE)


_NOVELTY = _any_of("new|first time|never before|surpris\\w+|unexpected\\w*|discovered")
_PROCEDURE = _any_of("how to|steps?|procedure|instructions?|afterwards")
_EMOTION = _any_of("feel|felt|love|hate|angry|furious|sad|happy|afraid|worried|upset|thrilled")
_SOCIAL = _any_of("friends?|family|wife|husband|partner|mother|father|son|daughter|sister|brother|colleagues?|team")
_COOPERATION = _any_of("together|agreed?|help(?:ed)?|share|shared|cooperat\\w+")
_ETHICS = _any_of("fair|unfair|honest\\w*|promised?|lied?|ethic\\w+|cheat\\w*")
_CONTRADICTION = _any_of("actually|correction|no longer|not any ?more|i meant|instead|changed|moved")
_KINDS = {
    "prospective": _any_of(
        # "Remind me what it costs" asks for an answer now.
        "remind me(?!,? (?:again,? )?(?:what|who|where|which|why|how|of (?:my|the|your)))"
        "|don['’]t let me forget|next time (?:we|i)"
    ),
    "relational": _any_of(
        "(?:never|don['’]t|do not) (?:ever )?(?:call|contact|phone|email|text|ask) me|i (?:don['’]t )?trust you"
    ),
    "procedural": _any_of("from now on|please always|whenever i ask|always (?:answer|reply|send|use|write)"),
}
# A capitalised word that does not open its sentence, or a code such as A-1042.
_ENTITY = re.compile(r"(?<=[\w,] )(?:[A-Z][a-zà-ÿ]+(?: [A-Z][a-zà-ÿ]+)*)|\b[A-Z]{0,4}-?\d{3,}\b")


def entities_in(text: str) -> list[str]:
    return list(dict.fromkeys(name.strip("-") for name in _ENTITY.findall(text)))[:_MAX_ENTITIES]


def encode(text: str, at: float, origin: str, source: str, mood: Emotion, settings: MemorySettings) -> Trace | None:
    """Makes the trace of a text. None if the agent keeps no memories of its type."""
    text, traits = text.strip()[:MAX_CHARACTERS].encode(errors="replace").decode(), settings.traits
    facts = facts_in(text) if source == "user_statement" else []
    kind = _type_of(text, source, any(fact.replaces for fact in facts), settings.types)
    if not text or kind is None:
        return None
    sentiment, sensitivity = sentiment_of(text), 0.2 + 0.8 * traits["emotionality"]
    emotion = Emotion(0.7 * sentiment + 0.3 * mood.valence, mood.arousal, mood.dominance)
    is_flashbulb = emotion.intensity > 0.8
    strength = min(
        1.0,
        0.5
        * _attention(text, traits, sensitivity)
        * max(0.3, 1 - 4 * (mood.arousal - 0.5) ** 2)
        * (1 + 0.5 * emotion.intensity * sensitivity)
        * (1 + 0.3 * sensitivity * max(0.0, mood.valence * sentiment))
        * (2 if is_flashbulb else 1),
    )
    return Trace(
        text,
        at,
        origin,
        kind,
        source,
        emotion=emotion,
        strength=strength,
        stability=MONTH * (1 + 6 * strength) * (5 if is_flashbulb else 1),
        accessed_at=at,
        entities=entities_in(text),
        is_correction=source == "user_statement" and bool(_CONTRADICTION.search(text)),
        facts={fact.subject: ["" if fact.has_ended else fact.value, fact.words] for fact in facts},
    )


def _type_of(text: str, source: str, states_fact: bool, kept: Sequence[str]) -> str | None:
    if source in ("agent_inference", "reflection"):
        fitting = ["semantic"]
    else:
        special = [kind for kind, pattern in _KINDS.items() if pattern.search(text)]
        fitting = [*special, "episodic", *(["semantic"] if states_fact else [])]
    return next((kind for kind in fitting if kind in kept), None)


def _attention(text: str, traits: Traits, sensitivity: float) -> float:
    bonuses = (
        (_NOVELTY, 0.15 * (0.3 + 0.7 * traits["openness"])),
        (_PROCEDURE, 0.15 * (0.3 + 0.7 * traits["conscientiousness"])),
        (_EMOTION, 0.1 * sensitivity),
        (_SOCIAL, 0.1 * (0.2 + 0.8 * traits["extraversion"])),
        (_COOPERATION, 0.1 * (0.2 + 0.8 * traits["agreeableness"])),
        (_ETHICS, 0.1 * (0.2 + 0.8 * traits["honesty"])),
        (_CONTRADICTION, 0.15),
    )
    return min(1.0, 0.575 + sum(bonus for pattern, bonus in bonuses if pattern.search(text)))
