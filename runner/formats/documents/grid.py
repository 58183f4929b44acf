"""Writes a table of any format as text in which each value stays with its own heading."""

from collections.abc import Iterable

from runner.core.text import shorten
from runner.formats.documents.grid_cell import Cell
from runner.formats.documents.header_row import names_columns

__all__ = ["Cell", "table_text"]

_MAX_LABEL = 100
# A few bytes can claim any span, and each place that a cell covers repeats its text.
_MAX_COLUMNS, _MAX_PLACES_PER_CELL = 256, 64


_Row = dict[int, Cell]


def table_text(cells: Iterable[Cell]) -> str:
    """A paragraph for each row. Under a header it reads "Size: M; Price: 12", so that it can be quoted alone."""
    rows = _rows([cell._replace(text=" ".join(cell.text.split())) for cell in cells])
    width = 1 + max((max(row) for row in rows), default=0)
    lines: list[str] = []
    while len(lines) < len(rows) and _is_caption(rows[len(lines)], width):
        lines.append(_texts(rows[len(lines)])[0])
    rows = rows[len(lines) :]
    depth = _header_depth(rows, width)
    labels = [_label(rows[:depth], column) for column in range(width)] if depth else []
    if depth:
        lines.append(" | ".join(filter(None, labels)))
    return "\n\n".join([*lines, *(_line(row, labels, width) for row in rows[depth:])])


def _rows(cells: list[Cell]) -> list[_Row]:
    """Each row that has any text, as the cell that covers each of its columns."""
    rows: dict[int, _Row] = {cell.row: {} for cell in cells}
    for cell in cells:
        rows[cell.row][cell.column] = cell
    room = max(10_000, _MAX_PLACES_PER_CELL * len(cells))
    for cell in cells:
        columns = range(cell.column, max(cell.column + 1, min(cell.column + cell.column_span, _MAX_COLUMNS)))
        for number in range(cell.row, cell.row + cell.row_span):
            if number not in rows or (room := room - len(columns)) < 0:
                break
            for column in columns:
                rows[number].setdefault(column, cell)
    return [row for _, row in sorted(rows.items()) if any(cell.text for cell in row.values())]


def _texts(row: _Row) -> list[str]:
    return [cell.text for cell in dict.fromkeys(row[column] for column in sorted(row)) if cell.text]


def _is_caption(row: _Row, width: int) -> bool:
    return width > 1 and len(row) == width and len(set(row.values())) == 1


def _header_depth(rows: list[_Row], width: int) -> int:
    """How many rows at the top name the columns."""
    if len(rows) < 2 or width < 2:
        return 0
    marked = (all(cell.is_header for cell in row.values() if cell.text) for row in rows)
    if depth := next((at for at, is_marked in enumerate(marked) if not is_marked), 0):
        return depth
    depth = 1
    while width > 2 and depth < len(rows) - 1 and _continues_header(rows[depth - 1], rows[depth]):
        depth += 1
    labels = [_label(rows[:depth], column) for column in range(1, width)]
    is_short = all(len(text) <= _MAX_LABEL for row in rows[:depth] for text in _texts(row))
    return depth if is_short and 2 * sum(map(bool, labels)) > len(labels) and names_columns(rows, depth) else 0


def _continues_header(above: _Row, below: _Row) -> bool:
    """Whether `below` divides a merged heading, as "Adult" and "Child" divide "Price"."""
    for cell in set(above.values()):
        parts = {below[at] for at in above if above[at] is cell and at in below and below[at].text}
        # A price under a merged heading is a value, but a year may be a heading.
        are_names = all(any(map(str.isalpha, part.text)) and not part.text[0].isdigit() for part in parts)
        is_beside_tall_cell = any(below.get(at) is one for at, one in above.items())
        if cell.text and len(parts) > 1 and (are_names or is_beside_tall_cell):
            return True
    return False


def _label(header: list[_Row], column: int) -> str:
    cells = dict.fromkeys(row[column] for row in header if column in row)
    return " / ".join(shorten(cell.text, _MAX_LABEL) for cell in cells if cell.text)


def _line(row: _Row, labels: list[str], width: int) -> str:
    if _is_caption(row, width):
        return _texts(row)[0]
    if not labels:
        # Empty places are kept, since only its position says what a value belongs to.
        last = max(column for column, cell in row.items() if cell.text)
        return " | ".join(row[column].text if column in row else "" for column in range(last + 1)).strip()
    pairs = dict.fromkeys((labels[column], row[column]) for column in sorted(row) if row[column].text)
    return "; ".join(f"{label}: {cell.text}" if label else cell.text for label, cell in pairs)
