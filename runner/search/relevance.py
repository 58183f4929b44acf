"""Judges whether anything in the documents fits a message. The numbers come from benchmarks/off_topic.py --tuning."""

import math
from typing import NamedTuple

from runner.models.embeddings import local, reranker
from runner.models.embeddings.loader import SearchModel


class Evidence(NamedTuple):
    """About a message and the passages that did best."""

    # The most of the message's subject that one of them has, from 0 to 1.
    coverage: float
    cosine: float
    term_count: int
    # Whether the writer speaks of themselves, as people with a problem do and people with a quiz question do not.
    is_personal: bool
    is_general_question: bool
    # Of all the documents, in characters. The more text there is, the better the best match that is only chance.
    size: float


class _Scale(NamedTuple):
    """What is needed of a match in a small folder, and in a large one."""

    small: float
    large: float

    def at(self, size: float) -> float:
        share = math.log(max(size, 1) / _SMALL) / math.log(_LARGE / _SMALL)
        return self.small + (self.large - self.small) * min(max(share, -0.2), 1.1)


class _RerankerScale(NamedTuple):
    # Its usual score for an off-topic message, and the least for a general question that a passage answers.
    unrelated: float
    answered: float
    # What a point is worth, as a cosine.
    weight: float


_SMALL, _LARGE = 1500, 200_000
_COVERAGE_WEIGHT, _PERSONAL_WEIGHT, _TERM_WEIGHT, _MAX_TERMS = 0.24, 0.05, 0.02, 5
_NEEDED = {
    f"local:{local.ENGLISH.repository}": _Scale(0.15, 0.31),
    f"local:{local.MULTILINGUAL.repository}": _Scale(0.18, 0.36),
}
_NEEDED_COVERAGE, _MAX_TERMS_TO_COVER = _Scale(0.15, 0.45), 4
_NEEDED_ABOVE_CHANCE = _Scale(0.05, 0.14)
_RERANKER_SCALES = {
    reranker.ENGLISH: _RerankerScale(-10.7, -7.0, 0.011),
    reranker.MULTILINGUAL: _RerankerScale(-5.3, -3.0, 0.026),
}
# Rerankers were trained on general questions, so there they are trusted more, and can turn a wider margin.
_GENERAL_WEIGHT = 2
_DOUBTFUL, _DOUBTFUL_IF_GENERAL = (-0.12, 0.04), (-0.2, 0.25)
# Every embedding model finds these as near to some passage as chance allows.
UNRELATED_TEXTS = (
    "Write a ballad about a lighthouse",
    "Who ruled Persia in the sixth century?",
    "Factorise this polynomial",
    "Good afternoon, my friend",
    "Why do owls hunt at dusk?",
    "Reverse a linked list in Haskell",
    "My uncle plays the trombone",
)


def is_calibrated(embedder_id: str) -> bool:
    return embedder_id in _NEEDED


def margin(evidence: Evidence, embedder_id: str) -> float:
    """Above 0 if something fits, by a model that `is_calibrated`."""
    if evidence.coverage > 0.99:
        return 1
    fit = evidence.cosine + _COVERAGE_WEIGHT * evidence.coverage + _PERSONAL_WEIGHT * evidence.is_personal
    return fit - _TERM_WEIGHT * min(evidence.term_count, _MAX_TERMS) - _NEEDED[embedder_id].at(evidence.size)


def is_doubtful(evidence: Evidence, margin: float) -> bool:
    """Whether a reranker could turn the verdict."""
    low, high = _DOUBTFUL_IF_GENERAL if _trust(evidence) else _DOUBTFUL
    return low < margin < high


def reranker_margin(evidence: Evidence, score: float, model: SearchModel) -> float:
    """What a reranker's best score adds to the `margin`."""
    unrelated, answered, weight = _RERANKER_SCALES[model]
    return weight * (score - unrelated + _trust(evidence) * (score - answered))


def _trust(evidence: Evidence) -> float:
    """A small folder has few chance matches for a reranker to see through."""
    return evidence.is_general_question * max(_Scale(-0.5, _GENERAL_WEIGHT).at(evidence.size), 0)


def fits_by_words(evidence: Evidence) -> bool:
    """A long message is not expected to have more of its words in a passage than a short one."""
    return evidence.coverage * max(evidence.term_count / _MAX_TERMS_TO_COVER, 1) >= _NEEDED_COVERAGE.at(evidence.size)


def is_above_chance(evidence: Evidence, chance: float) -> bool:
    """For a model whose range of cosines is unknown. `chance` is the usual best cosine of `UNRELATED_TEXTS`."""
    above = (evidence.cosine - chance) / max(1 - chance, 1e-6)
    return above + _COVERAGE_WEIGHT * evidence.coverage >= _NEEDED_ABOVE_CHANCE.at(evidence.size)
