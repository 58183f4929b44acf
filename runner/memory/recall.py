"""Ranks memories by how they bear on a message. Nothing here changes one."""

import math
import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from runner.memory.emotions import Emotion
from runner.memory.manager import QUESTION_MARKER, MemoryIndex, MemoryManager, speaker_marker
from runner.memory.traces import DAY, Trace
from runner.search.keywords import query_terms
from runner.search.words import terms

# Relevance decides. All the rest together only settles close calls, so that age never hides an answer.
_RELEVANCE_WEIGHT = 0.9
_ADJACENT_SECONDS = 5 * 60
# An answer such as "It is 4411" makes sense only with the line before it, and a question points to the line after.
# Other neighbours lend little, since they take places from memories that fit by themselves.
_FROM_A_QUESTION, _FROM_BEFORE, _FROM_AFTER = 0.45, 0.2, 0.12
# Meaning counts for more than with documents. A remark has few words, so a shared one is more often chance.
_SEMANTIC_BOOST = 1.5
# A name that opens this many of the memories is one side of a dialogue.
_SHARE_OF_A_SPEAKER, _FEWEST_LINES_OF_A_SPEAKER = 0.15, 10
# What a memory loses for not being that speaker's, and again for not even naming them.
_OTHER_SPEAKER = 0.15
_CAPITALISED = re.compile(r"\b[^\W\d_a-z]\w+")
_MAX_NAMES = 16
_WEIGHT_OF_CONVERSATION = 0.5
_MAX_TERMS_OF_A_FOLLOW_UP = 2
_SPARE, _MAX_READ = 20, 2000
_LONGEST_CHAIN = 20
BEST = 5


class Recalled(NamedTuple):
    trace: Trace
    similarity: float
    score: float


class Ranking(NamedTuple):
    winners: list[Recalled]
    losers: list[Recalled]


async def rank(
    manager: MemoryManager, query: str, top: int, mood: Emotion, *, before: str = "", known: Collection[str] = ()
) -> Ranking:
    """The `top` best memories and the runners-up. `before` is the preceding conversation; `known` texts are skipped."""
    import numpy as np

    index = await manager.index()
    if not index.numbers or not query.strip():
        return Ranking([], [])
    with index.lock:
        speakers = _speakers(index, query)
    query = _in_first_person(query, speakers)
    wanted = [query_terms(query) or terms(query)]
    if before and len(set(query_terms(query))) <= _MAX_TERMS_OF_A_FOLLOW_UP:
        wanted.append(query_terms(before))
    vectors = await manager.embed([query, before][: len(wanted)])
    with index.lock:
        fit = _relevance(index, wanted, vectors, speakers)
    positions = np.flatnonzero(fit)
    # Of equals, the newest.
    positions = positions[np.lexsort((-positions, -fit[positions]))]
    read = 2 * top + _SPARE + len(known)
    while True:
        distinct: dict[str, tuple[Trace, float]] = {}
        for trace, similarity in await _follow_replacements(
            manager, {index.numbers[at]: float(fit[at]) for at in positions[:read]}
        ):
            if trace.text not in known and trace.type in manager.settings.types:
                distinct.setdefault(trace.text, (trace, similarity))
        # Repeats and retired memories can fill all the first places.
        if len(distinct) >= top or read >= min(len(positions), _MAX_READ):
            break
        read *= 4
    candidates = list(distinct.values())[: 2 * top]
    scored = [
        Recalled(trace, similarity, _score(trace, similarity, _activation(trace, candidates[:BEST]), mood, manager.now))
        for trace, similarity in candidates
    ]
    scored.sort(key=lambda one: -one.score)
    return Ranking(scored[:top], scored[top:])


def _speakers(index: MemoryIndex, query: str) -> list[str]:
    """Those whom the query names, where the memories are a transcript."""
    fewest = max(_FEWEST_LINES_OF_A_SPEAKER, _SHARE_OF_A_SPEAKER * len(index.numbers))
    names = list(dict.fromkeys(_CAPITALISED.findall(query)))[:_MAX_NAMES]
    return [name for name in names if index.collection.holding([speaker_marker(name)]).sum() >= fewest]


def _in_first_person(query: str, speakers: Sequence[str]) -> str:
    """Rewrites the speakers' names as "I". A name would match every greeting, by keyword and by meaning alike."""
    if not speakers:
        return query
    name = "|".join(speakers)
    reworded = re.sub(rf"\b(?:{name})(?: (?:{name}))*\b(['’]s\b)?", lambda found: "my" if found[1] else "I", query)
    return reworded if query_terms(reworded) else query


def _relevance(
    index: MemoryIndex, wanted: Sequence[Sequence[str]], vectors: Sequence[Any], speakers: Sequence[str]
) -> Any:
    """For each memory, from 0 for an unrelated one to 1 for the best."""
    import numpy as np

    fit = np.zeros(len(index.numbers))
    for words, vector, weight in zip(wanted, vectors, (1, _WEIGHT_OF_CONVERSATION), strict=False):
        evidence = index.collection.scores(words, vector)
        by_words = evidence._replace(cosines=None).strength()
        strength = by_words + _SEMANTIC_BOOST * (evidence.strength() - by_words)
        # Strength is measured from the average memory. Among a few, one below the average may still be needed.
        fit += weight * evidence.relevant(None) * np.logaddexp(0, strength)
    together = np.abs(np.diff(index.times)) <= _ADJACENT_SECONDS
    lent = np.zeros_like(fit)
    lent[1:] = (
        np.where(index.collection.holding([QUESTION_MARKER])[:-1], _FROM_A_QUESTION, _FROM_BEFORE) * fit[:-1] * together
    )
    lent[:-1] = np.maximum(lent[:-1], _FROM_AFTER * fit[1:] * together)
    fit += lent
    if speakers:
        for signs in ([speaker_marker(name) for name in speakers], terms(" ".join(speakers))):
            fit *= 1 - _OTHER_SPEAKER * (index.collection.holding(signs) == 0)
    return fit / (fit.max() or 1)


async def _follow_replacements(manager: MemoryManager, similarities: dict[int, float]) -> list[tuple[Trace, float]]:
    """Loads the matches, best first. What replaced a memory gets its score, since it answers the same questions."""
    traces = await manager.numbered(similarities)
    waiting = [trace for trace in traces.values() if trace.replaced_by]
    for _ in range(_LONGEST_CHAIN):
        traces |= await manager.numbered({one.replaced_by for one in waiting if one.replaced_by} - traces.keys())
        pairs = [(old, traces[old.replaced_by]) for old in waiting if old.replaced_by in traces]
        for old, new in pairs:
            similarities[new.number] = max(similarities.get(new.number, 0), similarities[old.number])
        waiting = list({new.number: new for _, new in pairs if new.replaced_by}.values())
    found = [(trace, similarities[number]) for number, trace in traces.items() if trace.status != "retired"]
    return sorted(found, key=lambda pair: (-pair[1], -pair[0].at))


def _activation(trace: Trace, best: Sequence[tuple[Trace, float]]) -> float:
    """Spreading activation from the best few. One hop only: a second would fall below 0.1, where spreading stops."""

    def link(other: Trace) -> float:
        apart = abs(other.at - trace.at)
        if other is trace:
            return 2
        return 0.5 if apart <= DAY and set(other.entities) & set(trace.entities) else 0.3 * (apart <= _ADJACENT_SECONDS)

    activation = max(similarity * link(other) * 0.5 for other, similarity in best)
    return activation if activation >= 0.1 else 0


def _score(trace: Trace, similarity: float, activation: float, mood: Emotion, now: float) -> float:
    vividness = (
        0.25 * trace.strength_at(now)
        + 0.15 * max(0.0, mood.valence * trace.emotion.valence)
        + 0.10 * math.exp(-max(0.0, now - trace.accessed_at) / (7 * DAY))
        + 0.10 * activation
        + 0.05 * (0.5 + 0.5 * trace.confidence)
    ) / 0.65
    return similarity * (_RELEVANCE_WEIGHT + (1 - _RELEVANCE_WEIGHT) * vividness)
