"""Cut a document's sections into passages of a size that suits both search and a prompt."""

import re
from collections.abc import Iterable, Iterator

from runner.core.passages import Passage
from runner.core.patterns import lazy_pattern
from runner.formats.documents.content import Section
from runner.formats.sentences import PASSAGES

# Raise it when splitting changes what a file gives, so that existing indexes are rebuilt.
VERSION = 3
TARGET_LENGTH, MAX_LENGTH, MIN_LENGTH, OVERLAP = 1000, 2000, 200, 100
_PARAGRAPH, _SPACE, _COMMA = re.compile(r"\n\n"), re.compile(r"\s"), re.compile(r"[,;、，；]")
# The best kind of place for a cut comes first.
_ENDS = (_PARAGRAPH.finditer, PASSAGES.ends, re.compile(r"\n").finditer, _SPACE.finditer, _COMMA.finditer)
# Colour and control codes, and halves of characters, which cannot be stored.
_UNPRINTABLE = lazy_pattern(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff\ufeff\xad]")


def split(source: str, sections: Iterable[Section]) -> list[Passage]:
    return [
        Passage(source, _UNPRINTABLE.sub("", location), piece)
        for location, text in sections
        for piece in _pieces(tidy(text))
        if piece
    ]


def tidy(text: str) -> str:
    lines = (line.rstrip() for line in _UNPRINTABLE.sub("", text).replace("\xa0", " ").splitlines())
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > TARGET_LENGTH + MIN_LENGTH and (end := _end(text, start)) < len(text):
        yield text[start:end].strip()
        # The overlap opens with a sentence if it can, or else with a word.
        back, latest = end - OVERLAP, end - OVERLAP // 2
        opening = next(PASSAGES.ends(text, back, latest), None) or _SPACE.search(text, back, latest)
        start = opening.end() if opening else back
    yield text[start:].strip()


def _end(text: str, start: int) -> int:
    last = min(start + MAX_LENGTH, len(text) - MIN_LENGTH)
    for kind in _ENDS:
        # A paragraph's end is not worth a passage far above the usual size; an unbroken sentence is.
        reach = min(last, start + TARGET_LENGTH * 3 // 2) if kind is _ENDS[0] else last
        if ends := [found.end() for found in kind(text, start + TARGET_LENGTH // 2, reach)]:
            return min(ends, key=lambda end: abs(end - start - TARGET_LENGTH))
        if kind is _ENDS[1] and len(text) - start <= TARGET_LENGTH * 3 // 2:
            return len(text)
    return start + TARGET_LENGTH
