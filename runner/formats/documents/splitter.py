"""Cut a document's sections into passages of a size that suits both search and a prompt."""

import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from runner.core.passages import Passage
from runner.core.text import shorten

# Raise it when reading or splitting changes what a file gives, so that existing indexes are rebuilt.
VERSION = 3
TARGET, LONGEST, SHORTEST, OVERLAP = 1000, 2000, 200, 100
_LONGEST_HEADING = 150
_SENTENCE_END = re.compile(r"""[.!?…]["'”’»)\]]{0,2}\s|[。！？।؟۔][」』”）]?""")
_SPACE = re.compile(r"\s")
# The best kind of place for a cut comes first.
_ENDS = (re.compile(r"\n\n"), _SENTENCE_END, re.compile(r"\n"), _SPACE, re.compile(r"[,;、，；]"))
# Colour and control codes, and halves of characters, which cannot be stored.
_UNPRINTABLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff\ufeff\xad]")


class Section(NamedTuple):
    location: str
    text: str


class Outline:
    """Collects text under the headings above it. `title` stands for them until the first one."""

    def __init__(self) -> None:
        self.title = ""
        self._above: list[tuple[int, str]] = []
        self._texts: list[str] = []
        self._sections: list[Section] = []

    def heading(self, level: int, text: str) -> None:
        if not (text := " ".join(text.split())):
            return
        self._close(level)
        self._above = [*(one for one in self._above if one[0] < level), (level, shorten(text, _LONGEST_HEADING))]
        if len(text) > _LONGEST_HEADING:
            self.add(text)

    def add(self, text: str) -> None:
        if text.strip():
            self._texts.append(text)

    def finish(self) -> list[Section]:
        self._close(-1)
        return self._sections

    def _close(self, next_level: int) -> None:
        if not self._texts and self._above and next_level <= self._above[-1][0]:
            # Nothing is under this heading, so it would appear nowhere else.
            self._texts = [self._above[-1][1]]
        if self._texts:
            location = " > ".join(text for _, text in self._above) or shorten(self.title, _LONGEST_HEADING)
            self._sections.append(Section(location, "\n\n".join(self._texts)))
        self._texts = []


def labelled(header: list[str], row: list[str]) -> list[str]:
    """Each cell with its column's name, so that a row can be understood far from the header."""
    pairs = zip_longest(header[: len(row)], row, fillvalue="")
    return [f"{' '.join(column.split())}: {value}" if column else value for column, value in pairs if value]


def split(source: str, sections: Iterable[Section]) -> list[Passage]:
    return [
        Passage(source, _UNPRINTABLE.sub("", location), piece)
        for location, text in sections
        for piece in _pieces(_tidy(text))
        if piece
    ]


def _tidy(text: str) -> str:
    lines = (line.rstrip() for line in _UNPRINTABLE.sub("", text).replace("\xa0", " ").splitlines())
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > TARGET + SHORTEST and (end := _end(text, start)) < len(text):
        yield text[start:end].strip()
        # The overlap opens with a sentence if it can, or else with a word.
        back = end - OVERLAP
        opening = _SENTENCE_END.search(text, back, end - OVERLAP // 2) or _SPACE.search(text, back, end - OVERLAP // 2)
        start = opening.end() if opening else back
    yield text[start:].strip()


def _end(text: str, start: int) -> int:
    last = min(start + LONGEST, len(text) - SHORTEST)
    for kind in _ENDS:
        # A paragraph's end is not worth a passage far above the usual size; an unbroken sentence is.
        reach = min(last, start + TARGET * 3 // 2) if kind is _ENDS[0] else last
        if ends := [found.end() for found in kind.finditer(text, start + TARGET // 2, reach)]:
            return min(ends, key=lambda end: abs(end - start - TARGET))
        if kind is _SENTENCE_END and len(text) - start <= TARGET * 3 // 2:
            return len(text)
    return start + TARGET
