"""Finds where the columns of a table meet, and which columns each span lies in."""

from bisect import bisect
from itertools import pairwise
from statistics import median

from runner.formats.documents.layout.rows import Span
from runner.formats.documents.layout.table import is_amount
from runner.formats.documents.layout.words import Line

MAX_COLUMNS = 60
# A line as its spans.
_Spans = list[Line]
_Gap = tuple[float, float]


def _give(span: Line) -> float:
    """How far it may reach past a boundary, since cells may touch."""
    return min(0.06 * span.size, (span.right - span.left) / 2)


def _parted(span: Line, boundaries: list[float]) -> list[Line]:
    """On a scan, two cells that nearly touch look like one, but for the gap at the edge of their columns."""
    if span.orders:
        return [span]
    reach = 0.8 * span.size
    return span.cut(
        at
        for at, (before, word) in enumerate(pairwise(span.words), 1)
        if word.left - before.right > 0.35 * span.size
        and not word.text[0].islower()
        and _holds((max(before.centre, before.right - reach), min(word.centre, word.left + reach)), boundaries)
    )


def placed(line: _Spans, boundaries: list[float]) -> list[Span]:
    """Spans that share a column become one."""
    spans: list[Span] = []
    for span in (part for whole in line for part in _parted(whole, boundaries)):
        first, last = bisect(boundaries, span.left + _give(span)), bisect(boundaries, span.right - _give(span))
        if spans and spans[-1][2] >= first:
            before, first, _ = spans.pop()
            span = Line([*before.words, *span.words])
        spans.append((span, first, last))
    return spans


def boundaries_of(lines: list[_Spans], level: list[_Spans]) -> list[float]:
    """The fewest upright lines that put one in every gap, each where it cuts the least text.

    `level` are further sets of these spans that lie side by side.
    """
    pairs = (pair for line in [*lines, *level] for pair in pairwise(sorted(line, key=lambda span: span.left)))
    gaps = [(a.right - _give(a), b.left + _give(b)) for a, b in pairs if a.right - _give(a) < b.left]
    gaps.sort(key=lambda gap: gap[1])
    spans = [span for line in lines for span in line]
    extents = [(span.left + _give(span), span.right - _give(span)) for span in spans]

    def is_supported(x: float) -> bool:
        return sum(start < x < end for start, end in gaps) > sum(start < x < end for start, end in extents)

    found = [_clearest(spans, *one) for one in _shared(gaps)[: MAX_COLUMNS + 1]]
    if doubtful := [x for x in found if not is_supported(x)]:
        # A gap within one cell, such as a double space.
        kept, widest = [x for x in found if x not in doubtful], 1.5 * spans[0].size
        gaps = [gap for gap in gaps if not _holds(gap, doubtful) or _holds(gap, kept) or gap[1] - gap[0] > widest]
        found = [_clearest(spans, *one) for one in _shared(gaps)[: MAX_COLUMNS + 1]]
    return [x for x in found if is_supported(x)]


def _holds(gap: _Gap, boundaries: list[float]) -> bool:
    return bisect(boundaries, gap[0]) != bisect(boundaries, gap[1])


def _shared(gaps: list[_Gap]) -> list[_Gap]:
    """What each group of overlapping gaps has in common. They are sorted by their ends."""
    shared: list[_Gap] = []
    for start, end in gaps:
        if shared and start < shared[-1][1]:
            shared[-1] = max(start, shared[-1][0]), shared[-1][1]
        else:
            shared.append((start, end))
    return shared


def _clearest(spans: list[Line], start: float, end: float) -> float:
    near = [span for span in spans if span.left < end and span.right > start]
    steps = sorted([*((max(start, one.left), 1) for one in near), *((min(end, one.right), -1) for one in near)])
    best, cut = (len(near) + 1, 0.0, start), 0
    for (low, change), (high, _) in pairwise([(start, 0), *steps, (end, 0)]):
        cut += change
        if high - low > 1e-3:
            best = min(best, (cut, low - high, (low + high) / 2))
    return best[2]


def refitted(lines: list[_Spans], earlier: list[float]) -> list[float] | None:
    """The boundaries from the page before, if these lines keep to them."""
    columns = [[bisect(earlier, span.centre) for span in line] for line in lines]
    if any(len(set(line)) < len(line) for line in columns):
        return None
    pairs = [pair for line, numbers in zip(lines, columns, strict=True) for pair in zip(line, numbers, strict=True)]
    boundaries = []
    for number, x in enumerate(earlier):
        low = max((span.right for span, column in pairs if column <= number), default=x - 1)
        high = min((span.left for span, column in pairs if column > number), default=x + 1)
        if low >= high:
            return None
        boundaries.append(x if low < x < high else (low + high) / 2)
    return boundaries


def fitted(lines: list[list[Span]], width: int) -> list[Span]:
    """Narrows a span that only overflows its column, and widens one that is centred over two."""
    columns: list[list[Line]] = [[] for _ in range(width)]
    for span, first, last in (one for line in lines for one in line):
        if first == last:
            columns[first].append(span)
    spans: list[Span] = []
    for number, line in enumerate(lines):
        for at, (span, first, last) in enumerate(line):
            if first < last:
                starts, ends = _lines_up(span, columns[first], "left"), _lines_up(span, columns[last], "right")
                first, last = (first, last) if starts == ends else (first, first) if starts else (last, last)
            elif number == 0 or (number == 1 and span.is_bold):
                free = range(spans[-1][2] + 1 if at else 0, line[at + 1][1] if at + 1 < len(line) else width)
                below = (one for line in lines[number + 1 : number + 3] for one in line)
                named = {column for part, column, _ in below if column in free and not is_amount(part.text)}
                first, last = _shared_heading(span, first, named, columns)
            spans.append((span, first, last))
    return spans


def _shared_heading(span: Line, column: int, named: set[int], columns: list[list[Line]]) -> tuple[int, int]:
    """The columns under a heading. Those in `named` are free beside it, and have a heading of their own below."""
    own = [one for one in columns[column] if one is not span]
    if own and not any(_lines_up(span, own, side) for side in ("left", "right", "centre")):
        low, high = sorted((column, column + (1 if span.centre > median(one.centre for one in own) else -1)))
        if {low, high} <= named and columns[low] and columns[high]:
            start, end = min(one.left for one in columns[low]), max(one.right for one in columns[high])
            if abs(span.centre - (start + end) / 2) < 0.2 * (end - start):
                return low, high
    return column, column


def _lines_up(span: Line, others: list[Line], side: str) -> bool:
    return any(abs(getattr(span, side) - getattr(one, side)) < 0.15 * span.size for one in others[:20])
