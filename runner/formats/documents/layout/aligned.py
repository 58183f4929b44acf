"""Finds the tables that have no upright lines, by the gaps that run down between their columns."""

from bisect import bisect
from collections.abc import Iterator
from itertools import pairwise

from runner.formats.documents.layout.boundaries import MAX_COLUMNS, boundaries_of, fitted, placed, refitted
from runner.formats.documents.layout.rows import rows_of
from runner.formats.documents.layout.spans import split_lines
from runner.formats.documents.layout.table import Table, is_amount, is_year
from runner.formats.documents.layout.words import Line, Rule

# A line as its spans.
_Spans = list[Line]
# How many lines above one are looked at to judge it, which keeps the time linear.
_RECENT = 8
# More than the distance between two lines of one cell.
_APART = 1.7


def blocks_of(lines: list[Line], rules: list[Rule], earlier: list[float] | None) -> Iterator[Table | list[Line]]:
    """Tables, and the prose between them. `earlier` are the boundaries of a table that the first lines may continue."""
    spans, done, at = split_lines(lines), 0, 0
    while at < len(lines):
        if not 1 < len(spans[at]) <= MAX_COLUMNS:
            at += 1
            continue
        start, end = _extent(spans, at, done)
        if table := _table(spans[start:end], rules, earlier if start == 0 else None):
            if done < start:
                yield lines[done:start]
            yield table
            done = end
        at = end
    if done < len(lines):
        yield lines[done:]


def _extent(spans: list[_Spans], first: int, floor: int) -> tuple[int, int]:
    """The lines of the table that has line `first` in it."""
    rows, last, end = [spans[first]], first, first + 1
    pitch = 0.0
    for at in range(first + 1, len(spans)):
        line, size = spans[at], rows[-1][0].size
        step = line[0].baseline - spans[at - 1][0].baseline
        # The spacing of the rows is not known until the header is past.
        is_far = step > max((4.2 if len(rows) < 3 else 2.9) * size, 1.5 * pitch)
        recent = [rows[0], *rows[1:][-_RECENT:]]
        is_title = line[0].size > (1.12 if len(line) == 1 and line[0].is_bold else 1.25) * size
        if is_far or is_title or len(line) > MAX_COLUMNS or at - last > 12:
            break
        if len(line) == 1:
            is_heading = len(rows) > 2 and step > max(1.9 * size, 1.2 * pitch) and line[0].left < _left(rows) + size
            if is_heading and (at + 1 == len(spans) or spans[at + 1][0].baseline - line[0].baseline > _APART * size):
                break
            if _bridges(line[0], recent) and not _is_inner_heading(spans, at, recent):
                break
            # After the last full row come only the wrapped ends of its cells.
            is_level = at + 1 < len(spans) and spans[at + 1][0].baseline - line[0].baseline < 0.85 * size
            if end == at and (is_level or _hangs(line[0], rows, step)):
                end = at + 1
            pitch = max(pitch, step) if len(rows) < 3 else pitch
            continue
        if len(rows) > 1 and (_conflicts(line, recent) or _is_new_header(line, rows, step > 1.4 * pitch or end < at)):
            break
        if len(rows) == 1 and _conflicts(line, recent) and _conflicts(rows[0], [line]):
            break
        rows.append(line)
        pitch, last, end = max(pitch, step), at, at + 1
    return _start(spans, first, floor, rows[:_RECENT], pitch), end


def _start(spans: list[_Spans], first: int, floor: int, rows: list[_Spans], pitch: float) -> int:
    """Above its first full line, a table may have the tops of tall cells and headings over several columns."""
    size = rows[0][0].size
    first_column_end = max(row[0].right for row in rows if row[0].left <= _left(rows) + size)
    while first > floor and len(spans[first - 1]) == 1:
        above = spans[first - 1][0]
        step = spans[first][0].baseline - above.baseline
        if above.left > first_column_end:
            if step > max(1.45 * size, 1.1 * pitch) or above.size > 1.15 * size:
                break
        elif step > 0.85 * above.size or _bridges(above, rows):
            break
        first -= 1
    return first


def _left(rows: list[_Spans]) -> float:
    return min(row[0].left for row in rows[:_RECENT])


def _bridges(span: Line, rows: list[_Spans]) -> bool:
    """Whether it lies over two cells of most of `rows`."""
    over_two = sum(sum(one.left < span.right and span.left < one.right for one in row) > 1 for row in rows)
    return 2 * over_two >= len(rows)


def _conflicts(line: _Spans, rows: list[_Spans]) -> bool:
    return 2 * sum(_bridges(span, rows) for span in line) > len(line)


def _is_inner_heading(spans: list[_Spans], at: int, rows: list[_Spans]) -> bool:
    """A line across the columns, such as "Indoor plants", after which the same table goes on."""
    if at + 1 == len(spans) or len(following := spans[at + 1]) < 2 or len(spans[at - 1]) < 2:
        return False
    has_values = any(is_amount(span.text) for span in following)
    return has_values and _keeps_columns(following, rows) and not any(_bridges(span, rows) for span in following)


def _hangs(span: Line, rows: list[_Spans], step: float) -> bool:
    is_first_column = span.left < _left(rows) + span.size
    if not is_first_column:
        return step < 1.7 * span.size or is_amount(span.text)
    pitches = [b[0].baseline - a[0].baseline for a, b in pairwise(rows[-_RECENT:])]
    is_tighter = bool(pitches) and step < 0.85 * min(pitches)
    return step < 1.45 * span.size and (is_tighter or step < 0.85 * span.size or span.text[:1].islower())


def _keeps_columns(line: _Spans, rows: list[_Spans]) -> bool:
    """Whether most of its cells after the first are in line with one above."""
    above = [span for row in rows for span in row[1:]]
    sides = ("left", "right", "centre")
    slack = (0.15 if line[0].orders else 0.5) * line[0].size
    kept = sum(any(abs(getattr(a, s) - getattr(b, s)) < slack for a in above for s in sides) for b in line[1:])
    return 2 * kept >= len(line) - 1


def _is_new_header(line: _Spans, rows: list[_Spans], is_apart: bool) -> bool:
    if any(character.isdigit() for span in line if not is_year(span.text) for character in span.text):
        return False
    if all(span.is_bold for span in line) and not all(span.is_bold for span in rows[-1]):
        return True
    if is_apart and len(rows) > 2 and len(line) > 2 and not _keeps_columns(line, rows[-_RECENT:]):
        return True
    is_full = len(line) >= max(len(rows[0]), len(rows[-1]))
    return is_apart and is_full and any(is_amount(span.text) and not is_year(span.text) for span in rows[-1])


def _table(lines: list[_Spans], rules: list[Rule], earlier: list[float] | None) -> Table | None:
    spans = [span for line in lines for span in line]
    # Cells that are centred in their row lie half a line apart.
    level = [a + b for a, b in pairwise(lines) if b[0].baseline - a[0].baseline < 0.85 * a[0].size]
    boundaries = boundaries_of(lines, level)
    if earlier and len(earlier) >= len(boundaries) and (moved := refitted(lines, earlier)):
        boundaries = moved
    elif sum(len(line) > 1 for line in lines) < 2 or len(boundaries) >= MAX_COLUMNS:
        return None
    if not boundaries:
        return None
    located = [placed(line, boundaries) for line in lines]
    if sum(first != last for line in located for _, first, last in line) > 0.25 * len(spans) + 1:
        return None
    left, right = min(span.left for span in spans), max(span.right for span in spans)
    top, bottom = lines[0][0].baseline, lines[-1][0].baseline
    inner = rules[bisect(rules, (top,)) : bisect(rules, (bottom,))]
    floors = [rule.at for rule in inner if min(rule.end, right) - max(rule.start, left) > 0.6 * (right - left)]
    return Table(rows_of(fitted(located, len(boundaries) + 1), floors, len(boundaries) + 1), boundaries)
