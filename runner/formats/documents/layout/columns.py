"""Divides a page into the regions that are read one after another, such as its columns of prose."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, groupby, pairwise
from statistics import median

from runner.formats.documents.layout.words import Line, lines_of, usual_size, words_of

_GUTTER, _NARROWEST, _MAX_DEPTH, _MAX_CANDIDATES = 0.6, 7, 12, 12
# A stretch of lines, as its first index and the one after its last.
_Range = tuple[int, int]


def regions(lines: list[Line], depth: int = 0) -> Iterator[list[Line]]:
    if not lines:
        return
    size = usual_size(lines)
    gutters = _gutters(lines, size) if depth < _MAX_DEPTH else []
    bands = [(band, x) for x in gutters for band in _bands(lines, x, size)]
    if not bands:
        yield lines
        return
    (start, end), x = max(bands, key=lambda found: found[0][1] - found[0][0])
    for part in (lines[:start], *_sides(lines[start:end], x), lines[end:]):
        yield from regions(part, depth + 1)


def _gutters(lines: list[Line], size: float) -> list[float]:
    """The places just before an edge at which many lines start."""
    least = min(line.left for line in lines) + _NARROWEST * size
    edges = defaultdict(list)
    for line in lines:
        for piece in line.cut_at_gaps(_GUTTER):
            if piece.left > least:
                edges[round(piece.left / size)].append(piece.left)
    common = sorted((lefts for lefts in edges.values() if len(lefts) > 1), key=len, reverse=True)
    return [min(lefts) - _GUTTER / 2 * size for lefts in common[:_MAX_CANDIDATES]]


def _sides(lines: list[Line], x: float) -> tuple[list[Line], list[Line]]:
    words = words_of(lines)
    return lines_of(word for word in words if word.left < x), lines_of(word for word in words if word.left >= x)


def _bands(lines: list[Line], x: float, size: float) -> Iterator[_Range]:
    """The stretches of lines that have a column on each side of `x`."""
    low, high, start = x - 0.25 * size, x + 0.25 * size, 0
    for is_crossed, group in groupby(lines, lambda line: any(w.left < high and w.right > low for w in line.words)):
        run = list(group)
        if not is_crossed and len(run) > 2 and min(line.left for line in run) < x < max(line.right for line in run):
            found = list(_drawn_in_turn(run, x, size)) or _flowing(run, x, size)
            for first, last in ((start + first, start + last) for first, last in found):
                if last - first > 12 or not _is_row(lines, first, last, x, size):
                    yield first, last
        start += len(run)


def _is_row(lines: list[Line], start: int, end: int, x: float, size: float) -> bool:
    """Whether a cell starts at `x` just above or below too, in a table whose columns nearly touch."""
    top, bottom = lines[start].baseline - 4 * size, lines[end - 1].baseline + 4 * size
    near = [line for line in lines[max(0, start - 4) : start] + lines[end : end + 4] if top < line.baseline < bottom]
    return any(word.follows_jump and 0.2 < (word.left - x) / size < 0.4 for line in near for word in line.words[1:])


def _drawn_in_turn(run: list[Line], x: float, size: float) -> Iterator[_Range]:
    """Where one side was drawn before the other. So is each row of a table, but those are short and many."""
    shared = [part for part in _drawn_together(run) if _is_on_both_sides(run[slice(*part)], x)]
    total = sum(end - start for start, end in shared)
    for start, end in shared:
        left, right = _sides(band := run[start:end], x)
        fewer = min(len(left), len(right))
        is_alone = end - start >= 0.7 * total and max(len(left), len(right)) > 2
        if _crossings(band, x) > 1 + fewer // 4 + (fewer > 3) or not (is_alone or fewer > 7):
            continue
        are_level = len(band) <= 1.15 * fewer or len(band) == max(len(left), len(right))
        if are_level and not (_is_wide(left, size) and _is_wide(right, size)):
            # A table that was drawn column by column.
            continue
        while start and run[start - 1].right < x and run[start].baseline - run[start - 1].baseline < 1.5 * size:
            start -= 1
        while end < len(run) and run[end].left > x and run[end].baseline - run[end - 1].baseline < 3 * size:
            end += 1
        yield start, end


def _drawn_together(run: list[Line]) -> Iterator[_Range]:
    """Cuts wherever all that is above was drawn before all that is below."""
    orders = [line.orders for line in run]
    if any(orders):
        latest = list(accumulate((max(one, default=-1) for one in orders), max))
        earliest = list(accumulate((min(one, default=latest[-1] + 1) for one in reversed(orders)), min))[::-1]
        yield from pairwise([0, *(at for at in range(1, len(run)) if latest[at - 1] < earliest[at]), len(run)])


def _is_on_both_sides(lines: list[Line], x: float) -> bool:
    return any(line.left < x for line in lines) and any(line.right > x for line in lines)


def _crossings(lines: list[Line], x: float) -> int:
    drawn = sorted((word for word in words_of(lines) if word.order >= 0), key=lambda word: word.order)
    return sum((a.left < x) != (b.left < x) for a, b in pairwise(drawn))


def _is_wide(side: list[Line], size: float) -> bool:
    widest = [max(piece.right - piece.left for piece in line.cut_at_gaps(1.5)) for line in side]
    return sorted(widest)[len(widest) * 2 // 3] > _NARROWEST * size


def _flowing(run: list[Line], x: float, size: float) -> list[_Range]:
    """Where both sides look like prose. This is for pages that were scanned, or drawn line by line."""
    breaks = [at for at, (a, b) in enumerate(pairwise(run), 1) if b.baseline - a.baseline > 2.8 * size]
    found = []
    for start, end in pairwise([0, *breaks, len(run)]):
        left, right = _sides(band := run[start:end], x)
        if min(len(left), len(right)) < 4 or (band[0].orders and 2 < _crossings(band, x) < len(right)):
            continue
        pitch = median(b.baseline - a.baseline for a, b in pairwise(left))
        # The rows of a table end on both sides at once.
        row_ends = sum(b.baseline - a.baseline > 1.25 * pitch for a, b in pairwise(band))
        beside = [line.cut_at_gaps(1.2)[-1] for line in left], [line.cut_at_gaps(1.2)[0] for line in right]
        if row_ends <= 1 + len(band) // 8 and all(_is_prose(side, size) for side in beside):
            found.append((start, end))
    return found


def _is_prose(lines: list[Line], size: float) -> bool:
    widths = sorted(line.right - line.left for line in lines)
    width = widths[len(widths) * 4 // 5]
    full = sum(one > 0.75 * width for one in widths)
    starts = [line.words[0].text[:1] for line in lines]
    continued = sum(start.isalpha() and not start.isupper() for start in starts)
    return width > 9 * size and full >= 0.55 * len(lines) and continued >= 0.3 * len(lines)
