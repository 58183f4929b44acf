"""The BM25 formula."""

import math
from typing import Any

_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75


def idf(having: int, total: int) -> float:
    """Lucene's, which unlike SQLite's stays above 0 for a term that half of a few texts have."""
    return math.log(1 + (total - having + 0.5) / (having + 0.5))


def bm25(counts: Any, relative_lengths: Any, total: int) -> Any:
    """One term's score in each text that has it, out of `total` texts."""
    damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * relative_lengths)
    return idf(len(counts), total) * counts * (_SATURATION + 1) / (counts + damping)
