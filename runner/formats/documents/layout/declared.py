"""Accepts a table that the file itself describes, if its words lie where the description says."""

from collections import defaultdict
from itertools import groupby

from runner.formats.documents.layout.boundaries import boundaries_of, placed
from runner.formats.documents.layout.table import PlacedCell, Table
from runner.formats.documents.layout.words import Box, Line, Rule, Word, lines_of

# A cell with more words than this is a column of the page, in a table that only arranges it.
_MAX_WORDS = 250


def declared_table(cells: list[PlacedCell], words: list[Word], down: list[Rule]) -> tuple[Box, Table] | None:
    """Takes its words out of `words`. A ruled table is left to its lines, since tags often omit merged cells."""
    own = {word for cell in cells for word in cell.words}
    if len({cell.row for cell in cells}) < 2 or any(len(cell.words) > _MAX_WORDS for cell in cells):
        return None
    size = cells[0].words[0].size
    left, right = min(word.left for word in own), max(word.right for word in own)
    box = Box(left, min(word.middle for word in own), right, max(word.middle for word in own))
    if any(left < rule.at < right and rule.start < box.bottom and box.top < rule.end for rule in down):
        return None
    others = [word for word in words if word not in own]
    # A header that is repeated on later pages has no tags, and neither has what was filled in.
    has_header = all(cell.is_header for cell in cells if cell.row == cells[0].row)
    around = box if has_header else box._replace(top=box.top - 3 * size)
    near = lines_of(word for word in others if around.holds(word))
    if any(len(line.cut_at_gaps(0.8)) > 1 for line in near) or any(map(box.holds, others)):
        return None
    if not (boundaries := _boundaries(cells, size) or _renumbered(cells)):
        return None
    words[:] = others
    return box, Table(cells, boundaries)


def _renumbered(cells: list[PlacedCell]) -> list[float]:
    """Gives each cell its column by its place, since browsers have no tag for an empty cell. Returns the boundaries."""
    rows = [list(row) for _, row in groupby(cells, lambda cell: cell.row)]
    lines = [[Line(sorted(cell.words, key=lambda word: word.left)) for cell in row] for row in rows]
    boundaries = boundaries_of(lines, [])
    located = [placed(line, boundaries) for line in lines]
    if sum(map(len, located)) != len(cells):
        return []
    for row, spans in zip(rows, located, strict=True):
        for at, (cell, (_, first, last)) in enumerate(zip(row, spans, strict=True)):
            end = min(first + cell.column_span, spans[at + 1][1] if at + 1 < len(row) else len(boundaries) + 1)
            start = row[at - 1].column + row[at - 1].column_span if at else 0
            if cell.column_span == 1:
                first = last if first < last and cell.words[0].left > boundaries[first] - cell.words[0].size else first
                end = first + 1
            cell.column = max(start, min(first, end - cell.column_span))
            cell.column_span = max(1, end - cell.column)
    return boundaries


def _boundaries(cells: list[PlacedCell], size: float) -> list[float]:
    """Empty if the words of one column are not all before those of the next."""
    starts, ends = defaultdict(list), defaultdict(list)
    for cell in cells:
        starts[cell.column].append(min(word.left for word in cell.words))
        ends[cell.column + cell.column_span - 1].append(max(word.right for word in cell.words))
    boundaries = []
    for column in range(1, 1 + max(ends)):
        end = max((x for before, xs in ends.items() if before < column for x in xs), default=None)
        start = min((x for after, xs in starts.items() if after >= column for x in xs), default=None)
        if start is None or end is None or end > start + 0.3 * size:
            return []
        boundaries.append((start + end) / 2)
    return boundaries
