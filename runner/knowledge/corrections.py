"""Put a corrected answer ahead of other passages, when its question is like the one that was asked."""

from collections.abc import Sequence
from typing import Any

from runner.core.events import Emit
from runner.core.passages import Embedder, EmbeddingsUnavailable, Hit, Passage
from runner.core.usage import Usage
from runner.search.like_questions import shared_words, words_of
from runner.search.relevance import is_calibrated

# Of shared words, or as a cosine. Lower than for grouping, since a correction that does not apply does little harm.
_ALIKE, _RELATED = 0.5, 0.25
_MAX_CORRECTIONS = 2


class Corrections:
    def __init__(self) -> None:
        self._words: dict[str, frozenset[str]] = {}
        self._vectors: dict[tuple[str, str], Any] = {}

    async def put_first(
        self, asked: str, passages: Sequence[Passage], hits: list[Hit], embedder: Embedder | None, emit: Emit
    ) -> tuple[list[Hit], Usage]:
        """`passages` are all the corrected answers, each under its question. `hits` are what the search found."""
        own, found = words_of(asked), {hit.passage.location for hit in hits}
        # Held here too, since a search of other collections may replace them while this one waits.
        words = self._words = {
            one.location: self._words.get(one.location) or words_of(_question_in(one.location)) for one in passages
        }
        likeness = {location: shared_words(own, words[location]) for location in words if location}
        cosines, usage = await self._cosines(asked, list(likeness), embedder, emit) if embedder else ({}, Usage())
        for location, cosine in cosines.items():
            # Another model's cosines may be high for any two texts, so they only reorder what was found.
            if location in found or (embedder and is_calibrated(embedder.id)):
                likeness[location] = max(likeness[location], cosine)
        for location in reversed(sorted(likeness, key=lambda one: -likeness[one])[:_MAX_CORRECTIONS]):
            if likeness[location] >= _RELATED:
                correction = [one for one in passages if one.location == location]
                hits = _with(correction, words[location], hits, is_first=likeness[location] >= _ALIKE)
        return hits, usage

    async def _cosines(
        self, asked: str, locations: list[str], embedder: Embedder, emit: Emit
    ) -> tuple[dict[str, float], Usage]:
        keys = [(embedder.id, one) for one in locations]
        vectors = {key: self._vectors[key] for key in keys if key in self._vectors}
        new = [key for key in keys if key not in vectors]
        try:
            matrix, usage = await embedder.embed([asked, *(_question_in(one) for _, one in new)], emit)
        except EmbeddingsUnavailable:
            # The search has reported it.
            return {}, Usage()
        vectors |= zip(new, matrix[1:], strict=True)
        self._vectors = {key: one for key, one in vectors.items() if len(one) == matrix.shape[1]}
        return {location: float(one @ matrix[0]) for (_, location), one in self._vectors.items()}, usage


def _with(correction: list[Passage], words: frozenset[str], hits: list[Hit], *, is_first: bool) -> list[Hit]:
    """First of all, or else ahead of the first passage on the corrected question, which may be the wrong one."""
    others = [hit for hit in hits if hit.passage not in correction]
    for at, hit in enumerate(hits):
        shared = words & words_of(f"{hit.passage.location} {hit.passage.text}")
        if is_first or hit.passage in correction or 2 * len(shared) > len(words):
            return [*others[:at], *(Hit(one, hit.score) for one in correction), *others[at:]]
    return [Hit(one, 1.0) for one in correction] if is_first else hits


def _question_in(location: str) -> str:
    return location.rpartition(" > ")[2]
