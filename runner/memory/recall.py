"""Ranks memories by how they bear on a message. Nothing here changes one."""

import asyncio
import math
import re
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from runner.memory.emotions import Emotion
from runner.memory.manager import MemoryManager
from runner.memory.periods import periods_in
from runner.memory.relevance import ADJACENT_SECONDS, in_first_person, relevance, speakers_in
from runner.memory.reranking import is_worth_reranking, reranked
from runner.memory.traces import DAY, Trace
from runner.search.keywords import query_terms
from runner.search.words import terms

# Relevance decides. All the rest together only settles close calls, so that age never hides an answer.
_RELEVANCE_WEIGHT = 0.9
# Each memory is indexed with its month.
_MAY_I = re.compile(r"(?:^|(?<=[.,!?] ))may (?=I\b|we\b)", re.I)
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
    manager: MemoryManager,
    query: str,
    top: int,
    mood: Emotion,
    *,
    before: str = "",
    known: Collection[str] = (),
    seconds: float | None = None,
) -> Ranking:
    """The `top` best memories and the runners-up. `before` is the preceding conversation; `known` texts are skipped.

    With `seconds`, no model is downloaded for reranking, and the first order stands once that time has passed.
    """
    import numpy as np

    began, index = time.monotonic(), await manager.index()
    if not index.numbers or not query.strip():
        return Ranking([], [])
    with index.lock:
        speakers = speakers_in(index, query)
    reworded = in_first_person(_MAY_I.sub("", query), speakers)
    periods, undated = periods_in(reworded)
    wanted = [query_terms(reworded) or terms(reworded)]
    if before and len(set(query_terms(reworded))) <= _MAX_TERMS_OF_A_FOLLOW_UP:
        wanted.append(query_terms(before))
    vectors = await manager.embed([undated or reworded, before][: len(wanted)])
    with index.lock:
        found = relevance(index, wanted, vectors, speakers, periods)
    fit = found.fit
    can_rerank = vectors[0] is not None and manager.can_rerank(may_download=seconds is None)
    # A follow-up means little without the conversation, which the reranker does not read.
    if can_rerank and len(wanted) == 1 and is_worth_reranking(query):
        with suppress(TimeoutError):
            async with asyncio.timeout(None if seconds is None else began + seconds - time.monotonic()):
                fit = await reranked(manager, index, query, found, known)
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
        return 0.5 if apart <= DAY and set(other.entities) & set(trace.entities) else 0.3 * (apart <= ADJACENT_SECONDS)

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
