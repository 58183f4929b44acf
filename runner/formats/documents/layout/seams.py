"""Parts the cells of a table that touch, and so were taken for one word."""

import re
from dataclasses import replace
from itertools import pairwise

from runner.formats.documents.layout.words import Line, Seam, Word, lines_of

_NEARBY, _GAP, _ALIGNED, _MAX_WORDS, _PASSES = 6, 0.45, 0.06, 100, 3
_CELL_END, _CELL_START = re.compile(r"[^\W_]|[%€]"), re.compile(r"[^\W_]|[$£€¥]")


def parted(words: list[Word]) -> list[Word]:
    """A word is cut where one piece of drawn text ends and the next starts, if the rows near it change column there."""
    starts: set[Word] = set()
    # The rows that are cut first show where to cut the others, such as their header.
    for _ in range(_PASSES):
        if not any(map(_seams, words)) or not (cuts := _cuts(words, starts)):
            break
        groups = [_parts(word, cuts.get(word, [])) for word in words]
        starts.update(part for parts in groups for part in parts[1:])
        words = [part for parts in groups for part in parts]
    return words


def _cuts(words: list[Word], starts: set[Word]) -> dict[Word, list[Seam]]:
    rows = [_spans(line, starts) for line in lines_of(words) if len(line.words) < _MAX_WORDS]
    cuts: dict[Word, list[Seam]] = {}
    for number, row in enumerate(rows):
        others = rows[max(0, number - _NEARBY) : number] + rows[number + 1 : number + 1 + _NEARBY]
        found = [(span, word, seam) for span in row for word in span.words for seam in _seams(word)]
        for span, word, seam in found:
            # What follows a number in small letters is more often its unit.
            needed = 1 + (len(row) == 1) + word.text[seam.at].islower()
            is_apart = sum(_has_gap_at(seam, span, other) for other in others) >= needed
            if is_apart or (len(row) > 1 and _is_shared(seam, word, others)):
                cuts.setdefault(word, []).append(seam)
    return cuts


def _spans(line: Line, starts: set[Word]) -> list[Line]:
    following = enumerate(zip(line.words[1:], line.gaps(), strict=True), 1)
    return line.cut([at for at, (word, gap) in following if gap > _GAP * line.size or word in starts])


def _seams(word: Word) -> list[Seam]:
    # Some programs draw each letter by itself, which says nothing.
    if not word.seams or len(word.seams) > max(1, 0.4 * len(word.text)):
        return []
    return [seam for seam in word.seams if _may_part(word.text[seam.at - 1], word.text[seam.at])]


def _may_part(before: str, after: str) -> bool:
    """Kerning and a change of font also start a new piece, within a word or at its punctuation."""
    is_within_word = before.isalpha() and after.isalpha() and not (before.islower() and after.isupper())
    return bool(_CELL_END.match(before) and _CELL_START.match(after)) and not is_within_word


def _has_gap_at(seam: Seam, span: Line, row: list[Line]) -> bool:
    slack = _ALIGNED * span.size
    for before, after in pairwise(row):
        if span.left < before.right < seam.end + slack and seam.start - slack < after.left < span.right:
            edges = (after.left, seam.start), (before.right, seam.end), (after.right, span.right)
            if any(abs(a - b) < slack for a, b in edges):
                return True
    return False


def _is_shared(seam: Seam, word: Word, rows: list[list[Line]]) -> bool:
    """Numbers that are set to the right touch the next column in every row, but start in different places."""
    slack = _ALIGNED * word.size
    words = [word, *(one for row in rows for span in row for one in span.words if one.left < seam.start < one.right)]
    alike = [one for one in words if any(abs(s.start - seam.start) < slack and _joins(one, s) for s in _seams(one))]
    is_ragged = any(abs(one.left - word.left) > slack for one in alike)
    return word in alike and len(alike) > 2 and is_ragged


def _joins(word: Word, seam: Seam) -> bool:
    """Whether a number runs into something that is not its unit."""
    before, after = word.text[seam.at - 1], word.text[seam.at]
    return before.isdigit() and (after.isdigit() or (after.isupper() and len(word.text) > seam.at + 2))


def _parts(word: Word, seams: list[Seam]) -> list[Word]:
    parts = []
    for at, end, start, order in reversed(seams):
        later = tuple(seam._replace(at=seam.at - at) for seam in word.seams if seam.at > at)
        part = replace(word, text=word.text[at:], left=start, order=order, seams=later)
        part.follows_space = part.follows_jump = True
        parts.append(part)
        word.text, word.right = word.text[:at], min(end, start)
        word.seams = tuple(seam for seam in word.seams if seam.at < at)
    return [word, *reversed(parts)]
