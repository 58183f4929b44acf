"""BM25 and cosine search in memory. Unlike an index, a collection grows one text at a time at no cost."""

import zlib
from collections.abc import Sequence
from typing import Any

from runner.search.bm25 import bm25
from runner.search.keywords import combine_scores, expand_query, index_terms
from runner.search.ranker import Scores

_BLOCK = 4096
_WORD, _FLOAT = "<u4", "<f4"
_SIZE_OF_WORD_VECTORS = 1024


def _hash(term: str) -> int:
    return zlib.crc32(term.encode(errors="replace"))


def packed_words(text: str, marks: Sequence[str] = ()) -> bytes:
    """The text's terms and the unstemmed `marks`, each as a four-byte hash. This is a stored format."""
    return b"".join(_hash(term).to_bytes(4, "little") for term in (*index_terms(text), *marks))


def packed_vector(vector: Any) -> bytes:
    return b"" if vector is None else bytes(vector.astype(_FLOAT).tobytes())


def word_vector(words: bytes) -> Any:
    """A hashed bag of words, of unit length, which stands in where there is no embedding."""
    import numpy as np

    counts = np.bincount(np.frombuffer(words, _WORD) % _SIZE_OF_WORD_VECTORS, minlength=_SIZE_OF_WORD_VECTORS)
    return counts / (np.linalg.norm(counts) or 1)


class Collection:
    """Texts to search, each known by its position in the order of adding."""

    def __init__(self) -> None:
        self._words = bytearray()
        self._ends: list[int] = []
        self._embedded = bytearray()
        # Growing by blocks never holds two copies of the vectors.
        self._blocks: dict[int, Any] = {}
        self._size = 0
        self._arrays: tuple[Any, Any] | None = None

    def __len__(self) -> int:
        return len(self._ends)

    def add(self, words: bytes, vector: bytes = b"") -> None:
        import numpy as np

        self._size = self._size or len(vector) // 4
        block, row = divmod(len(self), _BLOCK)
        fits = bool(vector) and len(vector) == self._size * 4
        if fits:
            if block not in self._blocks:
                self._blocks[block] = np.zeros((_BLOCK, self._size), np.float32)
            self._blocks[block][row] = np.frombuffer(vector, _FLOAT)
        self._embedded.append(fits)
        self._words += words
        self._ends.append(len(self._words) // 4)
        self._arrays = None

    def scores(self, wanted: Sequence[str], vector: Any = None) -> Scores:
        words, characters = expand_query(wanted)
        return Scores(combine_scores(self._bm25(words), self._bm25(characters)), self._cosines(vector))

    def holding(self, wanted: Sequence[str]) -> Any:
        """For each text, how many of these terms it has."""
        import numpy as np

        return sum((self._counts(term) > 0 for term in set(wanted)), np.zeros(len(self)))

    def are_embedded(self, places: Sequence[int]) -> bool:
        return all(self._embedded[at] for at in places)

    def vectors(self, places: Sequence[int], *, by_words: bool = False) -> Any:
        """A unit vector for each of these texts: embeddings if all have one, and else bags of words."""
        import numpy as np

        if not by_words and self.are_embedded(places):
            return np.array([self._blocks[at // _BLOCK][at % _BLOCK] for at in places])
        spans = ((self._ends[at - 1] if at else 0, self._ends[at]) for at in places)
        return np.array([word_vector(bytes(self._words[start * 4 : end * 4])) for start, end in spans])

    def _flat(self) -> tuple[Any, Any]:
        import numpy as np

        self._arrays = self._arrays or (np.frombuffer(bytes(self._words), _WORD), np.array(self._ends))
        return self._arrays

    def _counts(self, term: str) -> Any:
        import numpy as np

        words, ends = self._flat()
        return np.bincount(np.searchsorted(ends, np.flatnonzero(words == _hash(term)), "right"), minlength=len(ends))

    def _bm25(self, wanted: Sequence[str]) -> Any:
        import numpy as np

        scores, lengths = np.zeros(len(self)), np.diff(self._flat()[1], prepend=0)
        usual = lengths.mean() or 1
        for term in dict.fromkeys(wanted):
            counts = self._counts(term)
            found = np.flatnonzero(counts)
            scores[found] += bm25(counts[found], lengths[found] / usual, len(self))
        return scores

    def _cosines(self, vector: Any) -> Any:
        import numpy as np

        if vector is None or len(vector) != self._size:
            return None
        cosines, embedded = np.zeros(len(self), np.float32), np.frombuffer(bytes(self._embedded), bool)
        for block, rows in self._blocks.items():
            part = cosines[block * _BLOCK : (block + 1) * _BLOCK]
            part[:] = np.einsum("ij,j->i", rows[: len(part)], vector)
        # A text that has no vector yet is neither helped nor hurt.
        cosines[~embedded] = cosines[embedded].mean()
        return cosines
