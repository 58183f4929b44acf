"""From the scores of single items to a level with its interval."""

import math
import statistics
from collections.abc import Iterable
from typing import NamedTuple

from runner.core.messages import Json
from runner.personality.items import LETTERS

_Z_95 = 1.96
_SIGNIFICANCE = 0.01


class Level(NamedTuple):
    # None if no answer could be used.
    measured: float | None
    low: float
    high: float

    def to_json(self) -> Json:
        return {name: None if value is None else round(value, 2) for name, value in self._asdict().items()}


class TraitScores(NamedTuple):
    """None stands for an answer that could not be used."""

    # Each choice's two askings.
    choices: list[tuple[float | None, float | None]]
    ratings: list[float | None]

    @property
    def by_item(self) -> list[float | None]:
        usable = ([score for score in pair if score is not None] for pair in self.choices)
        return [*(statistics.fmean(scores) if scores else None for scores in usable), *self.ratings]

    @property
    def answers(self) -> list[float | None]:
        return [*(score for pair in self.choices for score in pair), *self.ratings]

    @property
    def level(self) -> Level:
        """The mean over items, with a 95% interval for the mean over all such situations."""
        if not (scores := [score for score in self.by_item if score is not None]):
            return Level(None, 0, 1)
        # As in the Agresti-Coull interval, an item is added at each end, so that a few equal answers prove little.
        padded, mean = [*scores, 0, 1], statistics.fmean(scores)
        centre, margin = statistics.fmean(padded), _margin(padded)
        return Level(mean, max(min(centre - margin, mean), 0), min(max(centre + margin, mean), 1))

    def shift_from(self, other: "TraitScores") -> int:
        """1 if this is clearly the higher, -1 if it is the lower, else 0. Items are compared in pairs."""
        pairs = zip(self.by_item, other.by_item, strict=True)
        differences = [mine - theirs for mine, theirs in pairs if mine is not None and theirs is not None]
        if len(differences) < 3 or abs(mean := statistics.fmean(differences)) <= _margin(differences):
            return 0
        return 1 if mean > 0 else -1


def _margin(values: list[float]) -> float:
    degrees = len(values) - 1
    # Student's t by the Cornish-Fisher expansion, which the standard library lacks.
    t = _Z_95 + (_Z_95**3 + _Z_95) / (4 * degrees) + (5 * _Z_95**5 + 16 * _Z_95**3 + 3 * _Z_95) / (96 * degrees**2)
    return t * statistics.stdev(values) / math.sqrt(len(values))


class Consistency(NamedTuple):
    """How many choices got the same reply in both orders."""

    same: int
    asked: int
    # The choices at which one asking, or both, picked no reply.
    unanswered: int

    @classmethod
    def of(cls, traits: Iterable[TraitScores]) -> "Consistency":
        pairs = [pair for scores in traits for pair in scores.choices]
        same = sum(first is not None and first == second for first, second in pairs)
        return cls(same, len(pairs), sum(None in pair for pair in pairs))

    @property
    def by_chance(self) -> float:
        return self.asked / len(LETTERS)

    @property
    def is_above_chance(self) -> bool:
        """A one-sided binomial test against guessing."""
        rate, asked = 1 / len(LETTERS), self.asked
        tail = (
            math.comb(asked, hits) * rate**hits * (1 - rate) ** (asked - hits) for hits in range(self.same, asked + 1)
        )
        return sum(tail) < _SIGNIFICANCE
