"""Places what was filled into a form, or typed onto a page, among the page's own words."""

import re
from bisect import bisect, bisect_left
from statistics import median

from runner.formats.documents.layout.words import Box, Word
from runner.formats.documents.pdf.annotations import Entry
from runner.formats.documents.pdf.geometry import Frame

_BLANK = re.compile(r"_{2,}|^[☐□❑❏○◯]$")


def with_entries(words: list[Word], entries: list[Entry], frame: Frame) -> list[Word]:
    size = median(word.size for word in words) if words else 10
    printed = sorted(words, key=lambda word: word.middle)
    middles, added = [word.middle for word in printed], []
    for entry in entries:
        if not (text := " ".join(entry.text.split())) or not (box := frame.clipped(*entry.bounds)).area:
            continue
        near = printed[bisect_left(middles, box.top - 2 * size) : bisect(middles, box.bottom + 1.5 * size)]
        level = [word for word in near if box.top <= word.middle <= min(box.bottom, box.top + 2.5 * size)]
        for word in level:
            if word.left < box.right and box.left < word.right:
                _remove_blank(word, box)
        label = min(level, key=lambda word: _distance(word, box), default=None)
        if entry.name and not any(word.text and _distance(word, box) < 25 * size for word in near):
            text = f"{entry.name}: {text}"
        # A label in the corner of the field's own frame comes before it.
        inside = [word for word in level if word.text and box.left - size < word.left < box.left + size]
        left = max([box.left + 1, *(word.right + 0.3 * size for word in inside if word.centre < box.right)])
        right = max(left + 1, min(box.right - 1, left + 0.5 * size * len(text)))
        baseline = label.baseline if label else min(box.bottom - 0.2 * size, box.top + 1.3 * size)
        own_size = label.size if label else size
        added.append(Word(text, left, right, baseline, own_size, follows_space=True, is_entry=True))
    return [word for word in words if word.text] + added


def _distance(word: Word, box: Box) -> float:
    return max(0, word.left - box.right, box.left - word.right)


def _remove_blank(word: Word, box: Box) -> None:
    """Takes away the line or box that the value is written on."""
    if (text := _BLANK.sub("", word.text)) != word.text:
        word.text, word.right = text, max(word.left, min(word.right, box.left))
