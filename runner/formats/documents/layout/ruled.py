"""Finds the tables whose cells are drawn with lines."""

from bisect import bisect, bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise, product

from runner.formats.documents.layout.rows import rows_of
from runner.formats.documents.layout.spans import split_lines
from runner.formats.documents.layout.table import PlacedCell, Table, is_amount
from runner.formats.documents.layout.words import Box, Rule, Word, lines_of

# More than this is a drawing or a map, and would take long.
_MAX_RULES, _MAX_PLACES = 1500, 40_000


def merged(rules: Iterable[Rule], slack: float) -> list[Rule]:
    """Joins the pieces in which programs draw a line, and the two halves of a double line. Sorted by `at`."""
    levels: list[list[Rule]] = []
    for rule in sorted(rules):
        if not levels or rule.at - levels[-1][0].at > slack:
            levels.append([])
        levels[-1].append(rule)
    whole: list[Rule] = []
    for level in levels:
        at = (level[0].at + level[-1].at) / 2
        for number, (_, start, end) in enumerate(sorted(level, key=lambda rule: rule.start)):
            if number and start <= whole[-1].end + slack:
                whole[-1] = whole[-1]._replace(end=max(end, whole[-1].end))
            else:
                whole.append(Rule(at, start, end))
    return whole


def ruled_tables(words: list[Word], across: list[Rule], down: list[Rule], slack: float) -> Iterator[tuple[Box, Table]]:
    """Takes the words of each table out of `words`. An inner table comes before the one around it."""
    if max(len(across), len(down)) > _MAX_RULES:
        return
    for box, rows, columns in sorted(_grids(across, down, slack), key=lambda grid: grid[0].area):
        xs, ys = _edges(columns, box.left, box.right, slack), _edges(rows, box.top, box.bottom, slack)
        if len(xs) < 3 or len(ys) < 2 or len(xs) * len(ys) > _MAX_PLACES:
            continue
        inside = [word for word in words if box.holds(word)]
        if inside and (table := _table(inside, xs, ys, rows, columns)):
            taken = set(inside)
            words[:] = [word for word in words if word not in taken]
            yield box, table


def _grids(across: list[Rule], down: list[Rule], slack: float) -> Iterator[tuple[Box, list[Rule], list[Rule]]]:
    """Each set of rules that touch one another."""
    touching: dict[int, list[int]] = defaultdict(list)
    xs = [rule.at for rule in down]
    for row, rule in enumerate(across):
        for column in range(bisect_left(xs, rule.start - slack), bisect(xs, rule.end + slack)):
            if down[column].start - slack <= rule.at <= down[column].end + slack:
                touching[row].append(~column)
                touching[~column].append(row)
    while touching:
        found, waiting = set(), [next(iter(touching))]
        while waiting:
            found.add(number := waiting.pop())
            waiting += touching.pop(number, ())
        rows, columns = [across[n] for n in found if n >= 0], [down[~n] for n in found if n < 0]
        left, right = min(rule.start for rule in rows), max(rule.end for rule in rows)
        yield Box(left, min(rule.start for rule in columns), right, max(rule.end for rule in columns)), rows, columns


def _edges(rules: list[Rule], low: float, high: float, slack: float) -> list[float]:
    return [low, *sorted({rule.at for rule in rules if low + 2 * slack < rule.at < high - 2 * slack}), high]


def _walls(rules: list[Rule], edges: list[float], others: list[float]) -> set[tuple[int, int]]:
    """Each (edge, place along it) at which a rule runs."""
    index = {edge: number for number, edge in enumerate(edges)}
    middles = [(a + b) / 2 for a, b in pairwise(others)]
    inner = (rule for rule in rules if rule.at in index)
    return {(index[r.at], n) for r in inner for n in range(bisect_left(middles, r.start), bisect(middles, r.end))}


def _table(words: list[Word], xs: list[float], ys: list[float], rows: list[Rule], columns: list[Rule]) -> Table | None:
    floors, walls = _walls(rows, ys, xs), _walls(columns, xs, ys)
    height, width = len(ys) - 1, len(xs) - 1
    owners: dict[tuple[int, int], PlacedCell] = {}
    cells = []
    for row, column in product(range(height), range(width)):
        if (row, column) in owners:
            continue
        right, bottom = column + 1, row + 1
        while right < width and (right, row) not in walls and (row, right) not in owners:
            right += 1
        while bottom < height and not any((bottom, one) in floors for one in range(column, right)):
            if any((one, bottom) in walls for one in range(column + 1, right)):
                break
            bottom += 1
        cells.append(cell := PlacedCell([], row, column, bottom - row, right - column))
        owners |= dict.fromkeys(product(range(row, bottom), range(column, right)), cell)
    for word in words:
        owners[bisect(ys, word.middle, 1, height) - 1, bisect(xs, word.centre, 1, width) - 1].words.append(word)
    wide = {cell.column for cell in cells if xs[cell.column + 1] - xs[cell.column] > 1.5 * words[0].size}
    cells = [part for cell in cells if cell.words for part in _divided(cell, xs)]
    if len(filled := {cell.column for cell in cells}) < 2 or _has_more_columns(cells):
        return None
    used = sorted(filled | wide)
    for cell in cells:
        # An empty sliver, such as that between the two lines of a double border, is no column.
        first, end = used.index(cell.column), bisect_left(used, cell.column + cell.column_span)
        cell.column, cell.column_span = first, end - first
    boundaries = [xs[column] for column in used[1:]]
    return Table(_with_unruled_rows(cells, boundaries), boundaries)


def _divided(cell: PlacedCell, xs: list[float]) -> list[PlacedCell]:
    """A row that leaves out the upright lines, but keeps to the columns, is not one merged cell."""
    if cell.column_span == 1:
        return [cell]
    parts: dict[int, list[Word]] = defaultdict(list)
    last = cell.column + cell.column_span
    for line in lines_of(cell.words):
        for span in line.cut_at_gaps(0.8):
            column = bisect(xs, span.left + 1, cell.column + 1, last) - 1
            if span.right > xs[column + 1] + 1:
                return [cell]
            parts[column] += span.words
    return [PlacedCell(parts[at], cell.row, at, cell.row_span) for at in sorted(parts)] if len(parts) > 1 else [cell]


def _has_more_columns(cells: list[PlacedCell]) -> bool:
    """Whether only some of the columns are ruled, which makes it a table to be found by its gaps."""
    for _, column in groupby(sorted(cells, key=lambda cell: cell.column), lambda cell: cell.column):
        lines = [line for cell in column if cell.column_span == 1 for line in lines_of(cell.words)]
        if len(lines) > 2 and not any(word.is_entry for line in lines for word in line.words):
            divided = sum(len(spans) > 1 for spans in split_lines(lines))
            if divided > 2 and divided > 0.6 * len(lines):
                return True
    return False


def _with_unruled_rows(cells: list[PlacedCell], boundaries: list[float]) -> list[PlacedCell]:
    """Divides a ruled row that holds several, as when only the columns and the header have lines."""
    bands = [list(band) for _, band in groupby(cells, lambda cell: cell.row)]
    heights = []
    for band in bands:
        stacks = [lines_of(cell.words) for cell in band]
        tall = [stack for stack in stacks if len(stack) > 1]
        amounts = max(sum(is_amount(line.text) for line in stack) for stack in stacks)
        is_list = len(bands) < 4 and sum(len(stack) > 3 for stack in stacks) > 1
        is_list = is_list and all(2 * sum(line.text[0].islower() for line in stack) < len(stack) for stack in tall[:1])
        is_plain = all(cell.row_span == cell.column_span == 1 for cell in band)
        is_several = is_plain and len(tall) > 1 and len(stacks[0]) > 1 and (amounts > 1 or is_list)
        if is_several:
            spans = [
                (line, cell.column, cell.column) for cell, stack in zip(band, stacks, strict=True) for line in stack
            ]
            band[:] = rows_of(spans, [], len(boundaries) + 1)
        heights.append(1 + max(cell.row for cell in band) if is_several else 0)
    # Rows are numbered again from 0, leaving room for the new ones.
    old = sorted({cell.row for cell in cells})
    starts = [0]
    for height in heights:
        starts.append(starts[-1] + max(1, height))
    for number, band in enumerate(bands):
        for cell in band:
            if not heights[number]:
                cell.row, cell.row_span = 0, starts[bisect_left(old, cell.row + cell.row_span)] - starts[number]
            cell.row += starts[number]
    return [cell for band in bands for cell in band]
