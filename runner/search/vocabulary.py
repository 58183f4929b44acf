"""The terms of an index, to find those that a query's word may stand for."""

import re
from collections.abc import Sequence
from string import ascii_lowercase

from runner.search.words import terms

_MIN_MISSPELT, _MIN_PART, _MIN_ROOT = 5, 4, 3
_MAX_FOUND = 12
# Of number, case and gender, in the Germanic, Romance and Slavic languages and Turkish, as they are after `terms`.
_ENDINGS_TEXT = """
    e en er ern n s a o i u y x ar or et na em om ow ov ami ach lar ler lari leri
"""
_ENDINGS = ("", *_ENDINGS_TEXT.split())


class Vocabulary:
    def __init__(self, known: Sequence[str]) -> None:
        self._terms = frozenset(known)
        self._lines = "\n".join(["", *sorted(term for term in known if term.isalpha()), ""])

    def corrections(self, term: str) -> list[str]:
        """The terms one slip of the finger away."""
        if len(term) < _MIN_MISSPELT or not term.isalpha():
            return []
        letters = sorted({*ascii_lowercase, *term})
        found: list[str] = []
        # A slip is seldom in the first letter, and another first letter most often makes another word.
        for start, rest in ((term[:at], term[at:]) for at in range(1, len(term) + 1)):
            found += [start + rest[1:], start + rest[1:2] + rest[:1] + rest[2:]]
            found += [start + letter + tail for letter in letters for tail in (rest, rest[1:])]
        return self._known(found)

    def inflections(self, term: str) -> list[str]:
        """The terms that differ only by an ending, as Kind and Kindern do."""
        roots = [term.removesuffix(ending) for ending in _ENDINGS if term.endswith(ending)]
        forms = [root + ending for root in roots if len(root) >= _MIN_ROOT for ending in _ENDINGS]
        # The index has them after the English stemmer, which turns Haus into hau.
        return self._known([*forms, *terms(" ".join(forms))])

    def compounds(self, term: str) -> list[str]:
        """The terms that begin or end with this one, and those with which it begins or ends."""
        if len(term) < _MIN_PART or not term.isalpha():
            return []
        parts = [part for at in range(_MIN_PART, len(term) - _MIN_PART + 1) for part in (term[:at], term[at:])]
        return self._known([*parts, *self._containing(term)])

    def _containing(self, term: str) -> list[str]:
        found = []
        for match in re.finditer(re.escape(term), self._lines):
            before = self._lines[self._lines.rfind("\n", 0, match.start()) + 1 : match.start()]
            after = self._lines[match.end() : self._lines.find("\n", match.end())]
            if (not before and len(after) >= _MIN_PART) or (len(before) >= _MIN_ROOT and after in _ENDINGS):
                found.append(before + term + after)
        return found

    def _known(self, candidates: Sequence[str]) -> list[str]:
        return [term for term in dict.fromkeys(candidates) if term in self._terms][:_MAX_FOUND]
