"""Converts from a PDF's own coordinates, in which y grows upward, to those of the layout."""

from typing import NamedTuple

from runner.formats.documents.layout.words import Box


class Frame(NamedTuple):
    """A page turned clockwise by some quarter turns, measured from the corner that is then at the top left."""

    turns: int
    left: float
    bottom: float
    right: float
    top: float

    def point(self, x: float, y: float) -> tuple[float, float]:
        if self.turns == 0:
            return x - self.left, self.top - y
        if self.turns == 1:
            return y - self.bottom, x - self.left
        if self.turns == 2:
            return self.right - x, y - self.bottom
        return self.top - y, self.right - x

    def box(self, left: float, bottom: float, right: float, top: float) -> Box:
        (x1, y1), (x2, y2) = self.point(left, bottom), self.point(right, top)
        return Box(min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2))

    @property
    def whole(self) -> Box:
        return self.box(*self[1:])

    def clipped(self, left: float, bottom: float, right: float, top: float) -> Box:
        box, whole = self.box(left, bottom, right, top), self.whole
        return Box(max(0, box.left), max(0, box.top), min(whole.right, box.right), min(whole.bottom, box.bottom))


# Left, bottom, right and top, as the PDF has them.
Bounds = tuple[float, float, float, float]


def overlap(one: Bounds, other: Bounds) -> bool:
    return one[0] <= other[2] and other[0] <= one[2] and one[1] <= other[3] and other[1] <= one[3]


def enclosing(parts: list[Bounds]) -> Bounds:
    lefts, bottoms, rights, tops = zip(*parts, strict=True)
    return min(lefts), min(bottoms), max(rights), max(tops)
