"""Ranks passages by keyword scores and cosines together. Their scales differ, so each counts by its z-score."""

from typing import Any, NamedTuple

_COSINE_WEIGHT = 0.7
# Unrelated texts have a cosine near 0, and rarely reach this.
_MIN_COSINE = 0.2
# A question with more terms than this stands alone.
MAX_FOLLOW_UP_TERMS = 3
_MIN_HITS_TO_RESERVE_ONE = 3


class Scores(NamedTuple):
    """How well one text fits each passage, as arrays."""

    keywords: Any
    # None with keywords alone.
    cosines: Any
    # Where the arrays hold only the likeliest passages: the scores of all passages, or of a sample.
    population: "Scores | None" = None

    def strength(self) -> Any:
        population = self.population or self
        meaning = 0 if self.cosines is None else _COSINE_WEIGHT * _z_scores(self.cosines, population.cosines)
        return _z_scores(self.keywords, population.keywords) + meaning

    def relevant(self, min_score: float | None) -> Any:
        if self.cosines is None:
            return self.keywords > 0
        return (self.keywords > 0) | (self.cosines >= _MIN_COSINE) if min_score is None else self.cosines >= min_score


def rank(
    query: Scores, context: Scores | None, term_count: int, top: int, min_score: float | None
) -> list[tuple[int, float]]:
    """Positions in the arrays, best first, each with a score from 0 to 1. `term_count` counts the query's terms."""
    import numpy as np

    strength, relevant = query.strength(), query.relevant(min_score)
    if context is not None:
        earlier = context.strength()
        if earlier.max() > 0:
            # The less a question says, the more the conversation counts. One term already outweighs it.
            strength = strength + earlier / earlier.max() * (strength.max() or 1) * 1.5 / (1 + term_count)
        if term_count <= MAX_FOLLOW_UP_TERMS:
            relevant = relevant | context.relevant(min_score)
    places = np.flatnonzero(relevant)
    best = places[np.argsort(-strength[places], kind="stable")[:top]].tolist()
    if query.cosines is not None and term_count and len(best) >= _MIN_HITS_TO_RESERVE_ONE:
        # Chance matches of one rare word must not crowd out the passage that says the same in other words.
        nearest = int(query.cosines.argmax())
        if nearest not in best and relevant[nearest]:
            best[-1] = nearest
    return [(at, float(0.5 + strength[at] / (2 * (2 + abs(strength[at]))))) for at in best]


def _z_scores(values: Any, population: Any) -> Any:
    values, spread = values.astype(float), float(population.std())
    # Equal values can differ by rounding, which must not be magnified.
    return (values - float(population.mean())) / spread if spread > 1e-5 * abs(values).max() else values * 0
