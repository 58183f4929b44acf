"""Puts a line that has right-to-left letters back in the order in which it is read."""

import re
from unicodedata import bidirectional

# A line is matched as a letter for each of its glyphs: R and L are letters, N a digit, s joins digits, t ends them.
_KINDS = {"R": "R", "AL": "R", "L": "L", "EN": "N", "AN": "N", "CS": "s", "ES": "s", "ET": "t"}
_NUMBER = r"t?N+(?:sN+)*t?"
_LEFT_TO_RIGHT = re.compile(rf"(?:{_NUMBER})?L(?:[^R]*[LN]t?)?|{_NUMBER}")
_RIGHT_TO_LEFT = re.compile(r"R(?:[^L]*R)?")
_PAIRS = {bracket: pair for pair in ("()", "[]", "{}") for bracket in pair}


def is_right_to_left(text: str) -> bool:
    return text >= "\u0590" and bidirectional(text[0]) in ("R", "AL")


def reading_order(glyphs: list[str], page_reads_from_right: bool) -> list[int]:
    """The indexes of `glyphs`, which are given from the left."""
    kinds = "".join(_KINDS.get(bidirectional(glyph[0]), " ") for glyph in glyphs)
    letters = re.sub("[^LR]", "", kinds)
    is_framed = letters[0] == letters[-1]
    if letters[0] == "R" if is_framed else page_reads_from_right or 2 * letters.count("R") > len(letters):
        return _from_right(kinds, 0, len(kinds))
    order = list(range(len(kinds)))
    for run in _RIGHT_TO_LEFT.finditer(kinds):
        order[run.start() : run.end()] = _from_right(kinds, *run.span())
    return order


def _from_right(kinds: str, start: int, end: int) -> list[int]:
    order = list(range(start, end))
    for run in _LEFT_TO_RIGHT.finditer(kinds, start, end):
        part = slice(run.start() - start, run.end() - start)
        order[part] = order[part][::-1]
    return order[::-1]


def facing_inward(before: str, glyph: str, after: str) -> str:
    """Programs differ in whether they store a bracket as it looks or as it reads, so its neighbours decide."""
    if glyph in _PAIRS and before.isspace() != (is_last := after.isspace() or after in ".,:;!?،؛؟"):
        return _PAIRS[glyph][is_last]
    return glyph
