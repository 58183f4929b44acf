"""Finds which letters a link lies over, and which are struck out."""

from bisect import bisect, bisect_left

from runner.formats.documents.layout.words import Rule, Word
from runner.formats.documents.pdf.annotations import Annotations
from runner.formats.documents.pdf.geometry import Frame


def mark_letters(letters: list[Word], rules: list[Rule], annotations: Annotations, frame: Frame) -> None:
    if not letters or not (rules or annotations.links or annotations.strikes):
        return
    letters = sorted(letters, key=lambda letter: letter.middle)
    middles = [letter.middle for letter in letters]

    def between(top: float, bottom: float, left: float, right: float) -> list[Word]:
        level = letters[bisect_left(middles, top) : bisect(middles, bottom)]
        return [letter for letter in level if left <= letter.centre <= right]

    for bounds, address in annotations.links:
        box = frame.box(*bounds)
        for letter in between(box.top, box.bottom, box.left, box.right):
            letter.link = address
    for box in (frame.box(*bounds) for bounds in annotations.strikes):
        for letter in between(box.top, box.bottom, box.left, box.right):
            letter.is_struck = True
    reach = 0.2 * max(letter.size for letter in letters)
    for y, start, end in rules:
        crossed = [one for one in between(y - reach, y + reach, start, end) if abs(one.middle - y) < 0.17 * one.size]
        if crossed and _ends_with(crossed, start, end):
            for letter in crossed:
                letter.is_struck = True


def _ends_with(letters: list[Word], start: float, end: float) -> bool:
    """A strike starts and ends about where its text does. The line of a chart or a frame runs on."""
    left, right = min(letter.left for letter in letters), max(letter.right for letter in letters)
    return max(left - start, end - right) < letters[0].size and end - start > 0.3 * letters[0].size
