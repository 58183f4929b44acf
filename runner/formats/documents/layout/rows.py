"""Gathers the spans of a table that has no lines between its rows into cells, some of which have several lines."""

from bisect import bisect
from collections import defaultdict
from itertools import pairwise
from statistics import median_low

from runner.formats.documents.layout.table import PlacedCell, is_amount
from runner.formats.documents.layout.words import Line, words_of, would_not_fit

# Some text on one line, with the first and last column that it lies in.
Span = tuple[Line, int, int]
_Row = list[Span]
# Lines of one paragraph are no further apart, and lines of two rows no closer.
_TIGHT, _OVERLAPPING = 1.7, 0.85


def rows_of(spans: list[Span], floors: list[float], width: int) -> list[PlacedCell]:
    """`floors` are the heights of any horizontal rules, in order."""
    lefts, rights = [float("inf")] * width, [float("-inf")] * width
    for line, first, last in spans:
        if first == last:
            lefts[first], rights[first] = min(lefts[first], line.left), max(rights[first], line.right)
    widths = [right - left for left, right in zip(lefts, rights, strict=True)]
    rows = _as_drawn(spans, floors) or _by_spacing(spans, floors)
    joined = rows[:1]
    steps = [_top(below) - _bottom(above) for above, below in pairwise(rows)]
    for step, row in zip(steps, rows[1:], strict=True):
        if _is_wrapped_end(joined[-1], row, floors, widths, is_tightest=step < 1.1 * min(steps[:50])):
            joined[-1] += row
        else:
            joined.append(row)
    return _cells(joined)


def _top(row: _Row) -> float:
    return min(line.baseline for line, _, _ in row)


def _bottom(row: _Row) -> float:
    return max(line.baseline for line, _, _ in row)


def _is_ruled_off(floors: list[float], above: float, below: float) -> bool:
    return bisect(floors, above) != bisect(floors, below)


def _may_wrap(above: Line, below: Line, width: float) -> bool:
    is_close = 0 < below.baseline - above.baseline < _TIGHT * below.size
    return is_close and not (is_amount(above.text) and is_amount(below.text)) and would_not_fit(above, below, width)


def _as_drawn(spans: list[Span], floors: list[float]) -> list[_Row]:
    """Programs draw a table cell by cell, so a row ends where they go back to an earlier column. Empty if not so."""
    if not all(line.orders for line, _, _ in spans):
        return []
    drawn = sorted(spans, key=lambda span: (min(span[0].orders), span[0].baseline, span[0].left))
    top = _top(spans)
    body = [span for span in drawn if span[0].baseline > top + 0.5 * span[0].size]
    if sum(first == 0 for _, first, _ in body) > 2 and all(a[1] <= b[1] for a, b in pairwise(body)):
        return []
    rows = [[drawn[0]]]
    for (before, column, end), span in pairwise(drawn):
        line, first, last = span
        if first > end:
            # A row whose first cells are empty starts below all of the one before.
            is_same_row = line.baseline < _bottom(rows[-1]) + _OVERLAPPING * line.size
        else:
            step = line.baseline - before.baseline
            # A row that holds nothing but this column is less likely than a cell with widely spaced lines.
            is_loose = first > 0 and not (is_amount(before.text) and is_amount(line.text))
            is_same_row = last >= column and 0 < step < (2.6 if is_loose else _TIGHT) * line.size
            is_same_row = is_same_row and not _is_ruled_off(floors, before.baseline, line.baseline)
            is_after_heading = before.is_bold and not line.is_bold and all(one.is_bold for one, _, _ in rows[-1][:9])
            is_same_row = is_same_row and not is_after_heading
        if not is_same_row:
            rows.append([])
        rows[-1].append(span)
    rows = [part for row in rows for part in _without_heading(row)]
    is_downward = all(
        _top(below) > _top(above) - 0.1 and _bottom(below) > _top(above) for above, below in pairwise(rows)
    )
    return rows if is_downward and not _stacks_amounts(rows[0]) else []


def _without_heading(row: _Row) -> list[_Row]:
    """A line by itself in the first column is part of the next cell only if the other cells reach as high."""
    others = [span for span in row if span[1] > 0]
    own = [span for span in row if span[1] == 0]
    if not others or len(own) < 2:
        return [row]
    is_level_below = abs(_bottom(own) - _bottom(others)) < 0.1 * own[0][0].size
    is_sentence = own[-1][0].text[:1].islower()
    above = [span for span in own if span[0].baseline < _top(others) - 0.5 * span[0].size]
    is_centred = abs(_top(own) + _bottom(own) - _top(others) - _bottom(others)) < own[0][0].size
    if not above or is_centred or (is_level_below and is_sentence):
        return [row]
    return [above, [span for span in row if span not in above]]


def _stacks_amounts(row: _Row) -> bool:
    columns = [first for line, first, _ in row if is_amount(line.text)]
    return len(columns) > len(set(columns)) + 1


def _by_spacing(spans: list[Span], floors: list[float]) -> list[_Row]:
    lines: list[_Row] = []
    for span in sorted(spans, key=lambda span: span[0].baseline):
        if lines and span[0].baseline - _top(lines[-1][:1]) < 0.4 * span[0].size:
            lines[-1].append(span)
        else:
            lines.append([span])
    steps = [_top(below) - _top(above) for above, below in pairwise(lines)]
    # Rows that are padded or ruled stand further apart than the lines of a cell.
    full = [step for step, a, b in zip(steps, lines, lines[1:], strict=False) if len(a) > 1 or len(b) > 1]
    padded = sorted(full)[len(full) * 3 // 4] if full else 0
    rows = lines[:1]
    for step, line in zip(steps, lines[1:], strict=True):
        size, bottom = line[0][0].size, _bottom(rows[-1])
        is_close = step < min(0.8 * padded, _TIGHT * size) or len(floors) > 2
        amounts = {first for one, first, _ in rows[-1] if is_amount(one.text)}
        clashes = any(first in amounts and is_amount(one.text) for one, first, _ in line)
        if (is_close or step < _OVERLAPPING * size) and not clashes and not _is_ruled_off(floors, bottom, _top(line)):
            rows[-1] = [*rows[-1], *line]
        else:
            rows.append(line)
    return rows


def _is_wrapped_end(row: _Row, line: _Row, floors: list[float], widths: list[float], is_tightest: bool) -> bool:
    """Whether `line` only holds the ends of cells of `row`, as when a table was typed with tabs."""
    if not is_tightest or _is_ruled_off(floors, _bottom(row), _top(line)):
        return False
    lowest = {first: one for one, first, _ in sorted(row, key=lambda span: span[0].baseline)}
    if len({first for _, first, _ in line}) >= len(lowest) or any(is_amount(one.text) for one, _, _ in line):
        return False
    if all(one.is_bold for one, _, _ in row) and not line[0][0].is_bold:
        return False
    if any(first == 0 and not one.text[:1].islower() for one, first, _ in line):
        return False
    goes_on = any(not one.text[:1].isupper() for one, _, _ in line) or all(one.is_bold for one, _, _ in [*row, *line])
    return goes_on and all(first in lowest and _may_wrap(lowest[first], one, widths[first]) for one, first, _ in line)


def _cells(rows: list[_Row]) -> list[PlacedCell]:
    cells, stacks = [], []
    for number, row in enumerate(rows):
        groups: list[_Row] = []
        for span in sorted(row, key=lambda span: span[1]):
            if groups and span[1] <= max(last for _, _, last in groups[-1][-3:]):
                groups[-1].append(span)
            else:
                groups.append([span])
        for group in groups:
            first, last = group[0][1], max(span[2] for span in group)
            cells.append(PlacedCell(words_of(span[0] for span in group), number, first, 1, last - first + 1))
            stacks.append(group)
    _span_rows(cells, stacks)
    return cells


def _span_rows(cells: list[PlacedCell], stacks: list[_Row]) -> None:
    """A cell that hangs lower than the rest of its row, over empty places, is centred on several rows."""
    taken = {(cell.row, cell.column + at) for cell in cells for at in range(cell.column_span)}
    middles = [(_top(stack) + _bottom(stack)) / 2 for stack in stacks]
    levels: dict[int, float] = defaultdict(lambda: float("inf"))
    bottoms = defaultdict(list)
    for cell, middle, stack in zip(cells, middles, stacks, strict=True):
        levels[cell.row] = min(levels[cell.row], middle)
        bottoms[cell.row].append(_bottom(stack))
    for cell, middle, stack in zip(cells, middles, stacks, strict=True):
        size, below = stack[0][0].size, cell.row + 1
        hangs = middle > median_low(bottoms[cell.row]) + 0.3 * size
        while hangs and below in levels and (below, cell.column) not in taken:
            if abs((levels[cell.row] + levels[below]) / 2 - middle) < 0.35 * size:
                cell.row_span = below - cell.row + 1
                break
            below += 1
