"""The second stage of recall: a cross-encoder reads the likeliest memories, each with the line before it.

The weights are in the units of a softmax, fitted as docs/developers/performance.md describes.
"""

import re
from collections.abc import Collection, Sequence
from typing import Any

from runner.memory.excerpt import excerpt
from runner.memory.manager import MemoryIndex, MemoryManager
from runner.memory.periods import MONTHS, Period, periods_in
from runner.memory.relevance import ADJACENT_SECONDS, Relevance
from runner.memory.traces import Trace
from runner.search.content_words import content_words
from runner.search.language import is_english

# Those nearest in meaning are added, since near misses that share the question's words can fill the first places.
_LIKELIEST, _NEAREST = 40, 8
# Repeats take no place, so more are read.
_READ_PER_PLACE = 5
_MAX_QUESTION, _MAX_BEFORE = 400, 300
_LOGIT, _FIT, _SPEAKER, _DATE = 0.5, 1.5, 1.2, 1.2
# People tell of their lives in the first person, and with a word of time.
_FIRST_PERSON, _TIME, _TIME_IF_ASKED_WHEN = 0.7, 0.7, 1.2
# A difference of this much divides the score by e.
_SCALE = 4.0
_OF_ONESELF = re.compile(r"\b(?:i|my|me|we|our)\b", re.I)
_OF_TIME = re.compile(
    r"\b(?:yesterday|today|tomorrow|tonight|ago|just|recently"
    r"|(?:last|next|this) (?:week|month|year|night|weekend|summer|\w+day))\b",
    re.I,
)
_STATEMENT = re.compile(r"(?!.*\b(?:what|which|who|where|when|why|how|tell|remind|remember|recall)\b)[^?]*[.!]", re.I)


def is_worth_reranking(query: str) -> bool:
    """The model was trained on short questions in English."""
    return len(query) <= _MAX_QUESTION and not _STATEMENT.fullmatch(query.strip()) and is_english([query])


async def reranked(
    manager: MemoryManager, index: MemoryIndex, query: str, found: Relevance, known: Collection[str]
) -> Any:
    """`found.fit` with the likeliest put in a better order, or unchanged if the model cannot say."""
    import numpy as np

    pool = await _distinct(manager, index, found.fit, _LIKELIEST, known)
    if found.cosines is not None:
        pool |= await _distinct(manager, index, np.maximum(found.cosines, 0) * (found.fit > 0), _NEAREST, known)
    if len(pool) < 2 or not is_english(trace.text for trace in pool.values()):
        return found.fit
    periods, undated = periods_in(query)
    logits = await manager.rerank(undated, await _passages(manager, index, pool, set(content_words(query))))
    if not logits:
        return found.fit
    asks_when = query.lstrip().lower().startswith("when")
    scores = np.array(
        [
            _LOGIT * logit
            + _FIT * found.fit[at]
            + _SPEAKER * found.by_speaker[at]
            + _DATE * max(found.by_date[at], _names_the_month(trace.text, periods))
            + _FIRST_PERSON * bool(_OF_ONESELF.search(trace.text))
            + (_TIME + _TIME_IF_ASKED_WHEN * asks_when) * bool(_OF_TIME.search(trace.text))
            for (at, trace), logit in zip(pool.items(), logits, strict=True)
        ]
    )
    shares = np.exp((scores - scores.max()) / _SCALE)
    fit = found.fit * shares.min()
    fit[list(pool)] = shares
    return fit


async def _distinct(
    manager: MemoryManager, index: MemoryIndex, scores: Any, count: int, known: Collection[str]
) -> dict[int, Trace]:
    """The best by their positions. Of those with the same text only the first, and of equals the newest."""
    import numpy as np

    positions = np.flatnonzero(scores)[::-1]
    best = positions[np.argsort(-scores[positions], kind="stable")[: count * _READ_PER_PLACE]].tolist()
    traces = await manager.numbered(index.numbers[at] for at in best)
    first: dict[str, tuple[int, Trace]] = {}
    for at in best:
        if (trace := traces.get(index.numbers[at])) and trace.text not in known:
            first.setdefault(trace.text, (at, trace))
    return dict(list(first.values())[:count])


async def _passages(manager: MemoryManager, index: MemoryIndex, pool: dict[int, Trace], asked: set[str]) -> list[str]:
    follows = [at for at in pool if at and abs(index.times[at] - index.times[at - 1]) <= ADJACENT_SECONDS]
    traces = await manager.numbered(index.numbers[at - 1] for at in follows)
    before = {at: line.text[-_MAX_BEFORE:] for at in follows if (line := traces.get(index.numbers[at - 1]))}
    return [f"{before.get(at, '')} {excerpt(trace.text, asked)}".lstrip() for at, trace in pool.items()]


def _names_the_month(text: str, periods: Sequence[Period]) -> bool:
    return any(MONTHS[period.month - 1] in text for period in periods)
