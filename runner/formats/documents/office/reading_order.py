"""Puts the shapes of a slide in the order in which a person reads them."""

from itertools import pairwise
from typing import NamedTuple

from runner.formats.documents.office.blocks import Block

_MAX_CUTS = 20
# Boxes that look side by side often overlap a little.
_INSET = 0.04


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float


class Shape(NamedTuple):
    box: Box
    blocks: list[Block]


def in_reading_order(shapes: list[Shape]) -> list[Block]:
    return [block for shape in _ordered([shape for shape in shapes if shape.blocks], 0) for block in shape.blocks]


def _ordered(shapes: list[Shape], depth: int) -> list[Shape]:
    """An XY-cut: what belongs together is close, so the shapes are divided at the widest gaps, again and again."""
    if len(shapes) < 2:
        return shapes
    (rows, row_gaps), (columns, column_gaps) = _gaps(shapes, is_down=True), _gaps(shapes, is_down=False)
    # A label is often far to the left of its value, so shapes that stand in a grid of single lines go row by row.
    is_by_row = max(row_gaps) >= max(column_gaps) or (max(row_gaps) > 0 and _is_list_of_pairs(rows, row_gaps))
    ordered, gaps = (rows, row_gaps) if is_by_row else (columns, column_gaps)
    if (widest := max(gaps)) <= 0 or depth >= _MAX_CUTS:
        return rows
    cuts = [0, *(at for at, gap in enumerate(gaps) if gap >= 0.8 * widest), len(ordered)]
    return [one for start, end in pairwise(cuts) for one in _ordered(ordered[start:end], depth + 1)]


def _gaps(shapes: list[Shape], is_down: bool) -> tuple[list[Shape], list[float]]:
    """The shapes along one axis, and the empty room in front of each."""

    def extent(shape: Shape) -> tuple[float, float]:
        start, size = (shape.box.top, shape.box.height) if is_down else (shape.box.left, shape.box.width)
        return start + size * _INSET, start + size * (1 - _INSET)

    ordered = sorted(shapes, key=lambda shape: (extent(shape)[0], shape.box.left))
    gaps, reach = [0.0], extent(ordered[0])[1]
    for start, end in map(extent, ordered[1:]):
        gaps.append(start - reach)
        reach = max(reach, end)
    return ordered, gaps


def _is_list_of_pairs(shapes: list[Shape], gaps: list[float]) -> bool:
    """Whether there are three or more rows of two shapes with one paragraph each."""
    starts = [at for at, gap in enumerate(gaps) if gap > 0]
    is_in_pairs = len(shapes) >= 6 and starts == list(range(2, len(shapes), 2))
    return is_in_pairs and all(len(shape.blocks) == 1 for shape in shapes)
