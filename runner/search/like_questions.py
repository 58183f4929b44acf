"""How alike two questions are, by their words and by their meaning."""

from collections.abc import Sequence
from typing import Any

from runner.search.message_kinds import subject_terms
from runner.search.words import terms

_WORDS_OF_A_GROUP, _COSINE_OF_A_GROUP = 0.6, 0.6


def words_of(question: str) -> frozenset[str]:
    return frozenset(subject_terms(question) or terms(question) or [question])


def shared_words(one: frozenset[str], other: frozenset[str]) -> float:
    """The Dice coefficient, from 0 to 1."""
    return 2 * len(one & other) / (len(one) + len(other))


def groups_of(questions: Sequence[str], vectors: Any = None) -> list[list[int]]:
    """Positions in `questions`. Each joins the group whose first question is most like it, so groups do not drift."""
    words, groups = [words_of(one) for one in questions], dict[int, list[int]]()
    for at, own in enumerate(words):
        firsts = list(groups)
        if vectors is None:
            margins = [shared_words(own, words[first]) - _WORDS_OF_A_GROUP for first in firsts]
        else:
            margins = (vectors[firsts] @ vectors[at] - _COSINE_OF_A_GROUP).tolist()
        margin, first = max(zip(margins, firsts, strict=True), default=(-1, at))
        groups.setdefault(first if margin >= 0 else at, []).append(at)
    return list(groups.values())
