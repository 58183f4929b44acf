"""Finds the tables that have no upright lines, by the gaps that run down between their columns."""

from bisect import bisect
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from runner.formats.documents.layout.rows import Span, rows_of
from runner.formats.documents.layout.spans import split_lines
from runner.formats.documents.layout.table import Table, is_amount
from runner.formats.documents.layout.words import Line, Rule

# A line as its spans.
_Spans = list[Line]
_Gap = tuple[float, float]
# How many lines above one are looked at to judge it, which keeps the time linear.
_RECENT, _MAX_COLUMNS = 8, 60


def blocks_of(lines: list[Line], rules: list[Rule], earlier: list[float] | None) -> Iterator[Table | list[Line]]:
    """Tables, and the prose between them. `earlier` are the boundaries of a table that the first lines may continue."""
    spans, done, at = split_lines(lines), 0, 0
    while at < len(lines):
        if not 1 < len(spans[at]) <= _MAX_COLUMNS:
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
        if is_far or line[0].size > 1.25 * size or len(line) > _MAX_COLUMNS or at - last > 12:
            break
        if len(line) == 1:
            if _bridges(line[0], recent) and not _is_inner_heading(spans, at, recent):
                break
            # After the last full row come only the wrapped ends of its cells.
            if end == at and _hangs(line[0], rows, step):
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
    if at + 1 == len(spans) or len(following := spans[at + 1]) < 3 or len(spans[at - 1]) < 2:
        return False
    has_values = any(is_amount(span.text) for span in following)
    return has_values and not any(_bridges(span, rows) for span in following)


def _hangs(span: Line, rows: list[_Spans], step: float) -> bool:
    is_first_column = span.left < _left(rows) + span.size
    if not is_first_column:
        return step < 1.7 * span.size or is_amount(span.text)
    pitches = [b[0].baseline - a[0].baseline for a, b in pairwise(rows[-_RECENT:])]
    is_tighter = bool(pitches) and step < 0.85 * min(pitches)
    return step < 1.45 * span.size and (is_tighter or step < 0.85 * span.size or span.text[:1].islower())


def _is_new_header(line: _Spans, rows: list[_Spans], is_apart: bool) -> bool:
    if any(character.isdigit() for span in line for character in span.text):
        return False
    if all(span.is_bold for span in line) and not all(span.is_bold for span in rows[-1]):
        return True
    return is_apart and len(line) >= len(rows[-1]) and any(is_amount(span.text) for span in rows[-1])


def _table(lines: list[_Spans], rules: list[Rule], earlier: list[float] | None) -> Table | None:
    spans = [span for line in lines for span in line]
    boundaries = _boundaries(lines)
    if earlier and len(earlier) >= len(boundaries) and (moved := _refitted(lines, earlier)):
        boundaries = moved
    elif sum(len(line) > 1 for line in lines) < 2 or len(boundaries) >= _MAX_COLUMNS:
        return None
    if not boundaries:
        return None
    placed = [_placed(line, boundaries) for line in lines]
    if sum(first != last for line in placed for _, first, last in line) > 0.25 * len(spans) + 1:
        return None
    left, right = min(span.left for span in spans), max(span.right for span in spans)
    top, bottom = lines[0][0].baseline, lines[-1][0].baseline
    inner = rules[bisect(rules, (top,)) : bisect(rules, (bottom,))]
    floors = [rule.at for rule in inner if min(rule.end, right) - max(rule.start, left) > 0.6 * (right - left)]
    return Table(rows_of(_fitted(placed, len(boundaries) + 1), floors, len(boundaries) + 1), boundaries)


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


def _placed(line: _Spans, boundaries: list[float]) -> list[Span]:
    placed: list[Span] = []
    for span in (part for whole in line for part in _parted(whole, boundaries)):
        first, last = bisect(boundaries, span.left + _give(span)), bisect(boundaries, span.right - _give(span))
        if placed and placed[-1][2] >= first:
            before, first, _ = placed.pop()
            span = Line([*before.words, *span.words])
        placed.append((span, first, last))
    return placed


def _boundaries(lines: list[_Spans]) -> list[float]:
    """The fewest upright lines that put one in every gap, each where it cuts the least text."""
    # Cells that are centred in their row lie half a line apart.
    level = [a + b for a, b in pairwise(lines) if b[0].baseline - a[0].baseline < 0.85 * a[0].size]
    pairs = (pair for line in [*lines, *level] for pair in pairwise(sorted(line, key=lambda span: span.left)))
    gaps = [(a.right - _give(a), b.left + _give(b)) for a, b in pairs if a.right - _give(a) < b.left]
    gaps.sort(key=lambda gap: gap[1])
    spans = [span for line in lines for span in line]
    extents = [(span.left + _give(span), span.right - _give(span)) for span in spans]

    def is_supported(x: float) -> bool:
        return sum(start < x < end for start, end in gaps) > sum(start < x < end for start, end in extents)

    found = [_clearest(spans, *one) for one in _shared(gaps)[: _MAX_COLUMNS + 1]]
    if doubtful := [x for x in found if not is_supported(x)]:
        # A gap within one cell, such as a double space.
        kept, widest = [x for x in found if x not in doubtful], 1.5 * spans[0].size
        gaps = [gap for gap in gaps if not _holds(gap, doubtful) or _holds(gap, kept) or gap[1] - gap[0] > widest]
        found = [_clearest(spans, *one) for one in _shared(gaps)[: _MAX_COLUMNS + 1]]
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


def _refitted(lines: list[_Spans], earlier: list[float]) -> list[float] | None:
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


def _fitted(lines: list[list[Span]], width: int) -> list[Span]:
    """Narrows a span that only overflows its column, and widens one that is centred over two."""
    columns: list[list[Line]] = [[] for _ in range(width)]
    for span, first, last in (one for line in lines for one in line):
        if first == last:
            columns[first].append(span)
    edges = [(min(s.left for s in one), max(s.right for s in one)) if one else (0, 0) for one in columns]
    fitted: list[Span] = []
    for number, line in enumerate(lines):
        for at, (span, first, last) in enumerate(line):
            if first < last and _lines_up(span, columns[first], "left"):
                last = first
            elif first < last and _lines_up(span, columns[last], "right"):
                first = last
            elif first == last and number < 2 and not is_amount(span.text):
                own = [one for one in columns[first] if one is not span]
                if own and not any(_lines_up(span, own, side) for side in ("left", "right", "centre")):
                    other = first + (1 if span.centre > median(one.centre for one in own) else -1)
                    free = range(fitted[-1][2] + 1 if at else 0, line[at + 1][1] if at + 1 < len(line) else width)
                    low, high = sorted((first, other))
                    if other in free and edges[low][0] < span.centre < edges[high][1]:
                        start, end = edges[low][0], edges[high][1]
                        if abs(span.centre - (start + end) / 2) < 0.2 * (end - start):
                            first, last = low, high
            fitted.append((span, first, last))
    return fitted


def _lines_up(span: Line, others: list[Line], side: str) -> bool:
    return any(abs(getattr(span, side) - getattr(one, side)) < 0.15 * span.size for one in others[:20])
