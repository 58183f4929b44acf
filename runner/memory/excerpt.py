"""The part of a long memory that bears on a question."""

import bisect
import re

from runner.search.content_words import content_words

_MAX_CHARACTERS = 600


def excerpt(text: str, asked: set[str]) -> str:
    """Of a long memory, the stretch that has most of the question's words."""
    if len(text) <= _MAX_CHARACTERS:
        return text
    hits = [word.start() for word in re.finditer(r"\S{1,40}", text) if asked.intersection(content_words(word[0]))]
    reach = _MAX_CHARACTERS * 2 // 3
    densest = max(range(len(hits)), key=lambda at: bisect.bisect(hits, hits[at] + reach) - at, default=None)
    start = 0 if densest is None else max(0, min(hits[densest] - _MAX_CHARACTERS // 6, len(text) - _MAX_CHARACTERS))
    return "... " * bool(start) + text[start : start + _MAX_CHARACTERS] + " ..." * (start + _MAX_CHARACTERS < len(text))
