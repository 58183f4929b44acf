"""Builds tables from RTF, which has only paragraphs that end a cell or a row and say how deep in tables they are."""

from dataclasses import dataclass, field
from itertools import pairwise

from runner.formats.documents.office.blocks import Block
from runner.formats.documents.office.context import ReadContext
from runner.formats.documents.office.tables import TWIPS_PER_INCH, CellGrid, TableCell, table_blocks
from runner.formats.documents.rtf.syntax import Word

ROW_WORDS = {"trowd", "trleft", "trhdr", "cellx", "clmrg", "clvmrg", "clcbpat"}


@dataclass
class _Layout:
    """A row's definition, which may come before its cells or after them, and holds until the next."""

    left: int = 0
    is_header: bool = False
    # The right edge of each cell, with the words that merge it.
    cells: list[tuple[int, set[str]]] = field(default_factory=list)
    merges: set[str] = field(default_factory=set)
    # The number of a colour, by the cell's place in the row.
    fills: dict[int, str] = field(default_factory=dict)


@dataclass
class _Table:
    rows: list[tuple[_Layout, list[list[Block]]]] = field(default_factory=list)
    cells: list[list[Block]] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)


class TableBuilder:
    def __init__(self, context: ReadContext) -> None:
        self._context = context
        # The first stands for the text outside any table.
        self._open = [_Table()]
        # That of an outermost table, and that of a nested one.
        self._layouts = {False: _Layout(), True: _Layout()}

    def define(self, word: Word, is_nested: bool) -> None:
        layout = self._layouts[is_nested]
        if word.name == "trowd":
            self._layouts[is_nested] = _Layout()
        elif word.name == "trleft":
            layout.left = word.number or 0
        elif word.name == "trhdr":
            layout.is_header = word.number != 0
        elif word.name == "clcbpat":
            layout.fills[len(layout.cells)] = str(word.number or "")
        elif word.name == "cellx":
            layout.cells.append((word.number or 0, layout.merges))
            layout.merges = set()
        else:
            layout.merges.add(word.name)

    def add(self, blocks: list[Block], depth: int) -> None:
        is_in_row = len(self._open) > 1 and bool(self._open[1].cells)
        self._at(max(depth, is_in_row)).blocks += blocks

    def end_cell(self, depth: int) -> None:
        table = self._at(depth)
        table.cells.append(table.blocks)
        table.blocks = []

    def end_row(self, depth: int) -> None:
        table = self._at(depth)
        table.rows.append((self._layouts[depth > 1], table.cells))
        table.cells = []

    def finish(self) -> list[Block]:
        return self._at(0).blocks

    def _at(self, depth: int) -> _Table:
        self._context.check_depth(depth)
        while len(self._open) > depth + 1:
            table = self._open.pop()
            rows = [*table.rows, (self._layouts[len(self._open) > 1], table.cells)]
            self._open[-1].blocks += [*self._blocks([row for row in rows if row[1]]), *table.blocks]
        self._open += [_Table() for _ in range(depth + 1 - len(self._open))]
        return self._open[depth]

    def _blocks(self, rows: list[tuple[_Layout, list[list[Block]]]]) -> list[Block]:
        """Rows say only where their borders are, so the columns are what all those borders make."""
        borders = []
        for layout, contents in rows:
            edges = [layout.left]
            for right, _ in layout.cells[: len(contents)]:
                edges.append(max(right, edges[-1] + 1))
            while len(edges) <= len(contents):
                edges.append(edges[-1] + TWIPS_PER_INCH)
            borders.append(edges)
        columns = {edge: at for at, edge in enumerate(sorted({edge for edges in borders for edge in edges}))}
        grid = CellGrid()
        for number, ((layout, contents), edges) in enumerate(zip(rows, borders, strict=True)):
            for at, (blocks, (left, right)) in enumerate(zip(contents, pairwise(edges), strict=True)):
                merges = layout.cells[at][1] if at < len(layout.cells) else set()
                span, fill = columns[right] - columns[left], layout.fills.get(at, "")
                cell = TableCell(blocks, number, columns[left], 1, span, layout.is_header, fill)
                if not grid.merge(cell, "clvmrg" in merges, "clmrg" in merges):
                    grid.add(cell)
        widths = [(right - left) / TWIPS_PER_INCH for left, right in pairwise(columns)]
        return table_blocks(grid.cells, self._context, widths)
