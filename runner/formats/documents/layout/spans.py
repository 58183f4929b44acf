"""Cuts lines into spans: the stretches of text that may each be a cell of a table."""

import re
from itertools import pairwise
from statistics import median

from runner.formats.documents.layout.text import CURRENCY_SIGN, FIGURE, LIST_MARKER
from runner.formats.documents.layout.words import UNORDERED, Line, Word

_WIDE, _NARROW, _ALIGNED, _NEARBY = 0.8, 0.45, 0.08, 5
# Accountants put the sign at the far side of the cell, and a box to tick stands a little before its label.
_BELONGS_TO_NEXT = re.compile(f"{CURRENCY_SIGN.pattern}|[☐☑☒]")


def split_lines(lines: list[Line]) -> list[list[Line]]:
    """A wide gap cuts a line. A narrow one does if the lines near it have a gap that starts or ends in that place."""
    gaps = [_gaps(line) for line in lines]
    spans = []
    for number, line in enumerate(lines):
        is_row = any(is_wide for _, is_wide in gaps[number])
        cuts = [
            at
            for at, is_wide in gaps[number]
            if is_wide or (is_row and line.words[at].follows_jump) or _is_aligned(lines, gaps, number, at)
        ]
        if len(cuts) == 1 and _is_list_item(line, cuts[0]):
            cuts = []
        spans.append(line.cut(cuts))
    return spans


def _gaps(line: Line) -> list[tuple[int, bool]]:
    """The index of each word that follows more than a space, and whether the gap is wide."""
    gaps = [gap / line.size for gap in line.gaps()]
    spaces = [gap for gap, word in zip(gaps, line.words[1:], strict=True) if gap > 0.15 and not word.follows_jump]
    starts = [word.text[:1] for word in line.words]
    # Justified prose has wide spaces, all alike.
    is_prose = len(spaces) > 1 and sum(map(str.islower, starts)) >= 0.4 * len(starts)
    stretched = 1.4 * usual if is_prose and (usual := median(spaces)) < 2 else 0
    found = []
    for at, (gap, (before, word)) in enumerate(zip(gaps, pairwise(line.words), strict=True), 1):
        if word.follows_jump and gap > -0.1:
            is_wide = gap > max(_NARROW, stretched)
        elif gap > max(_NARROW, stretched) and not _is_typewriter_space(before, word):
            # The size of scanned text is a generous guess.
            least = 0.6 if word.order == UNORDERED else _WIDE
            is_wide = gap > (1.4 if before.text.endswith((".", "?", "!", ":")) else least)
        elif stretched and gap > _WIDE:
            is_wide = False
        else:
            continue
        if not _belongs_to_next(line, at, gap):
            found.append((at, is_wide))
    return found


def _belongs_to_next(line: Line, at: int, gap: float) -> bool:
    text, following = line.words[at - 1].text, line.words[at].text
    if not _BELONGS_TO_NEXT.fullmatch(text) or _BELONGS_TO_NEXT.fullmatch(following):
        return False
    room = line.words[at - 1].left - line.words[at - 2].right if at > 1 else float("inf")
    if CURRENCY_SIGN.fullmatch(text):
        starts_cell = room > _NARROW * line.size or line.words[at - 1].follows_jump
        return starts_cell and bool(FIGURE.fullmatch(following))
    return gap < min(2.5, room / line.size)


def _is_typewriter_space(before: Word, word: Word) -> bool:
    gap = word.left - before.right
    return all(abs((one.right - one.left) / max(1, len(one.text)) - gap) < 0.06 * gap for one in (before, word))


def _is_aligned(lines: list[Line], gaps: list[list[tuple[int, bool]]], number: int, at: int) -> bool:
    (before, word), slack = lines[number].words[at - 1 : at + 1], _ALIGNED * lines[number].size
    # The edges of scanned words are less exact.
    slack *= 2.5 if word.order == UNORDERED else 1
    may_be_loose, votes = word.follows_jump or word.order == UNORDERED, 0
    for other in range(max(0, number - _NEARBY), min(len(lines), number + _NEARBY + 1)):
        if other == number or len(gaps[other]) > 100:
            continue
        for place, is_wide in gaps[other]:
            start, end = lines[other].words[place - 1].right, lines[other].words[place].left
            alike = (abs(end - word.left) < slack) + (abs(start - before.right) < slack)
            if may_be_loose and start < word.left + slack and before.right < end + slack:
                alike += 1
            votes += alike * (1 + is_wide)
    return votes > 1


def _is_list_item(line: Line, cut: int) -> bool:
    return cut == 1 and bool(LIST_MARKER.fullmatch(line.words[0].text))
