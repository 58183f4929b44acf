"""The first stage of recall: scores every memory by keywords, meaning, its neighbours, its speaker and its date."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from runner.memory.manager import QUESTION_MARKER, MemoryIndex, speaker_marker
from runner.memory.periods import Period, nearness
from runner.search.keywords import query_terms
from runner.search.words import terms

ADJACENT_SECONDS = 5 * 60
# An answer such as "It is 4411" makes sense only with the line before it, and a question points to the line after.
# Other neighbours lend little, since they take places from memories that fit by themselves.
_FROM_A_QUESTION, _FROM_BEFORE, _FROM_AFTER = 0.45, 0.2, 0.12
# A subject lasts for several lines, which do not all name it.
_WINDOW, _FROM_THE_WINDOW = 4, 0.3
# Meaning counts for more than with documents. A remark has few words, so a shared one is more often chance.
_SEMANTIC_BOOST = 1.5
# In standard deviations.
_DATE_WEIGHT = 2.0
# A name that opens this many of the memories is one side of a dialogue.
_SHARE_OF_A_SPEAKER, _FEWEST_LINES_OF_A_SPEAKER = 0.15, 10
# What a memory loses for each of three things: not being by the first speaker named, nor by any, nor naming one.
_OTHER_SPEAKER = 0.17
_CAPITALISED = re.compile(r"\b[^\W\d_a-z]\w+")
_MAX_NAMES = 16
_WEIGHT_OF_CONVERSATION = 0.5


class Relevance(NamedTuple):
    """Arrays, with a value for each memory."""

    # From 0 for an unrelated one to 1 for the best.
    fit: Any
    # With the message alone. None without an embedding model.
    cosines: Any
    # 2 if it is by the first speaker whom the message names, 1 if by another whom it names.
    by_speaker: Any
    # From 0 to 1: how near it is to a date that the message names.
    by_date: Any


def speakers_in(index: MemoryIndex, query: str) -> list[str]:
    """Those whom the query names, where the memories are a transcript."""
    fewest = max(_FEWEST_LINES_OF_A_SPEAKER, _SHARE_OF_A_SPEAKER * len(index.numbers))
    names = list(dict.fromkeys(_CAPITALISED.findall(query)))[:_MAX_NAMES]
    return [name for name in names if index.collection.holding([speaker_marker(name)]).sum() >= fewest]


def in_first_person(query: str, speakers: Sequence[str]) -> str:
    """Rewrites the speakers' names as "I". A name would match every greeting, by keyword and by meaning alike."""
    if not speakers:
        return query
    name = "|".join(speakers)
    reworded = re.sub(rf"\b(?:{name})(?: (?:{name}))*\b(['’]s\b)?", lambda found: "my" if found[1] else "I", query)
    return reworded if query_terms(reworded) else query


def relevance(
    index: MemoryIndex,
    wanted: Sequence[Sequence[str]],
    vectors: Sequence[Any],
    speakers: Sequence[str],
    periods: Sequence[Period],
) -> Relevance:
    """`wanted` and `vectors` are those of the message and, for a follow-up, of the conversation before it."""
    import numpy as np

    times, holding = np.array(index.times), index.collection.holding
    fit, by_date = np.zeros(len(times)), nearness(times, periods)
    scores = [index.collection.scores(words, vector) for words, vector in zip(wanted, vectors, strict=True)]
    for evidence, weight in zip(scores, (1, _WEIGHT_OF_CONVERSATION), strict=False):
        by_words = evidence._replace(cosines=None).strength()
        strength = by_words + _SEMANTIC_BOOST * (evidence.strength() - by_words) + _DATE_WEIGHT * by_date
        # Strength is measured from the average memory. Among a few, one below the average may still be needed.
        fit += weight * (evidence.relevant(None) | (by_date > 0.5)) * np.logaddexp(0, strength)
    fit += _lent_by_neighbours(fit, times, holding([QUESTION_MARKER]))
    by_speaker = np.zeros(len(times))
    if speakers:
        markers = [speaker_marker(name) for name in speakers]
        by_speaker = holding(markers[:1]) + (holding(markers) > 0)
        fit *= (1 - _OTHER_SPEAKER) ** (2 - by_speaker + (holding(terms(" ".join(speakers))) == 0))
    return Relevance(fit / (fit.max() or 1), scores[0].cosines, by_speaker, by_date)


def _lent_by_neighbours(fit: Any, times: Any, is_question: Any) -> Any:
    import numpy as np

    lent = np.zeros_like(fit)
    together = np.abs(np.diff(times)) <= ADJACENT_SECONDS
    lent[1:] = np.where(is_question[:-1], _FROM_A_QUESTION, _FROM_BEFORE) * fit[:-1] * together
    lent[:-1] = np.maximum(lent[:-1], _FROM_AFTER * fit[1:] * together)
    # The window lifts only what already has some bearing.
    has_bearing = fit + lent > 0
    for apart in range(1, _WINDOW + 1):
        share = _FROM_THE_WINDOW / (2 * _WINDOW) * (np.abs(times[apart:] - times[:-apart]) <= ADJACENT_SECONDS)
        lent[apart:] += share * fit[:-apart]
        lent[:-apart] += share * fit[apart:]
    return lent * has_bearing
