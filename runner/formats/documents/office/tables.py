"""Turns a table's cells into blocks: rows under their headings, or plain text if the table only lays out the page."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from runner.formats.documents.grid import Cell, table_text
from runner.formats.documents.office.blocks import Block, Figure, Note, Paragraph, Table, inline_text
from runner.formats.documents.office.context import ReadContext

TWIPS_PER_INCH = 1440
# The fill of a cell that a table's style sets off as part of its first row.
HEADER_FILL = "header"
_MAX_COLUMNS = 256
# In inches.
_MAX_SLIVER = 0.4


class TableCell(NamedTuple):
    blocks: list[Block]
    row: int
    column: int
    row_span: int = 1
    column_span: int = 1
    is_header: bool = False
    fill: str = ""


class CellGrid:
    """Collects the cells of a format in which each part of a merged cell says that it continues its neighbour."""

    def __init__(self) -> None:
        self.cells: list[TableCell] = []
        # For each column, the index of the cell that was last there.
        self._latest: dict[int, int] = {}
        self._previous = 0

    def add(self, cell: TableCell) -> None:
        self._previous = self._latest[cell.column] = len(self.cells)
        self.cells.append(cell)

    def merge(self, part: TableCell, with_above: bool, with_left: bool) -> bool:
        """False if there is no such neighbour, and `part` is a cell of its own."""
        at = self._previous if with_left and self.cells else self._latest.get(part.column) if with_above else None
        if at is None:
            return False
        first = self.cells[at]
        if first.row + first.row_span < part.row + with_left:
            return False
        self._previous = at
        self.cells[at] = first._replace(
            row_span=part.row - first.row + 1,
            column_span=max(first.column_span, part.column + part.column_span - first.column),
        )
        return True


def table_blocks(cells: list[TableCell], context: ReadContext, widths: Sequence[float] = ()) -> list[Block]:
    """`widths` are those of the columns, in inches."""
    if _is_layout(cells):
        return [block for cell in cells for block in cell.blocks]
    cells = _without_slivers(cells, widths)
    # Authors mark only the first row of a header that has two, so one with merged cells is left to be worked out.
    marked = [cell for cell in cells if cell.is_header]
    if len({cell.row for cell in marked}) == 1 and any(cell.row_span * cell.column_span > 1 for cell in marked):
        cells = [cell._replace(is_header=False, fill=HEADER_FILL) if cell.is_header else cell for cell in cells]
    written = [_written(cell) for cell in cells]
    rows = len({cell.row for cell in cells})
    # A merged cell's text is repeated, and again for each table around this one.
    places = (len(one.text) * min(one.row_span, rows) * min(one.column_span, _MAX_COLUMNS) for one in written)
    context.document.check_length(sum(places))
    text = table_text(written)
    context.count(max(0, len(text) - sum(len(cell.text) for cell in written)))
    rest = [block for cell in cells for block in cell.blocks if isinstance(block, Note | Figure)]
    return [Table(text), *rest] if text else [*rest]


def _written(cell: TableCell) -> Cell:
    first = next((one for one in cell.blocks if isinstance(one, Paragraph)), None)
    is_bold = first is not None and (first.is_bold or first.level is not None)
    place = cell.row, cell.column, cell.row_span, cell.column_span
    return Cell(inline_text(cell.blocks), *place, cell.is_header, is_bold, cell.fill)


def _without_slivers(cells: list[TableCell], widths: Sequence[float]) -> list[TableCell]:
    """A border that is a little out of line makes a thin column, which would put a value under two headings."""
    spans = {(cell.column, cell.column + cell.column_span) for cell in cells}
    if not max(end for _, end in spans) <= len(widths) <= _MAX_COLUMNS:
        return cells
    sizes = {(start, end): sum(widths[start:end]) for start, end in spans}

    def is_sliver(column: int) -> bool:
        covering = (size for (start, end), size in sizes.items() if start <= column < end)
        return widths[column] < _MAX_SLIVER and all(4 * widths[column] < size for size in covering)

    moved = [0, *accumulate(int(not is_sliver(column)) for column in range(len(widths)))]
    if any(moved[start] == moved[end] for start, end in spans):
        return cells
    return [
        cell._replace(column=moved[cell.column], column_span=moved[cell.column + cell.column_span] - moved[cell.column])
        for cell in cells
    ]


def _is_layout(cells: list[TableCell]) -> bool:
    """Whether the table only places things on the page, so that its cells are read as ordinary text."""
    contents = ((cell, [one for one in cell.blocks if isinstance(one, Paragraph | Table)]) for cell in cells)
    filled = [(cell, texts) for cell, texts in contents if texts]
    if len({cell.column for cell, _ in filled}) < 2:
        return True
    top = [texts for cell, texts in filled if cell.row == filled[0][0].row]
    if len(top) == len(filled):
        return any(len(texts) > 1 or isinstance(texts[0], Table) for texts in top)
    if filled[0][0].is_header or (len(top) > 1 and all(len(texts) == 1 for texts in top)):
        return False
    return any(isinstance(one, Paragraph) and one.level is not None for _, texts in filled for one in texts[:-1])
