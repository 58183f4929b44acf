"""Puts the cells of a Word table in their rows and columns."""

from collections.abc import Callable
from xml.etree.ElementTree import Element

from runner.formats.documents.office.blocks import Block
from runner.formats.documents.office.context import ReadContext
from runner.formats.documents.office.tables import HEADER_FILL, TWIPS_PER_INCH, CellGrid, TableCell, table_blocks
from runner.formats.documents.office.xml_tree import children, find, integer, is_on, outermost, value
from runner.formats.documents.word.styles import Styles, fill_of


def read_table(
    table: Element, read_cell: Callable[[Element], list[Block]], styles: Styles, context: ReadContext
) -> list[Block]:
    grid, has_header_style = CellGrid(), styles.sets_off_first_row(table)
    rows = (row for row in outermost(table, {"w:tr"}) if find(row, "w:trPr/w:del") is None)
    for number, row in enumerate(rows):
        column = max(0, integer(value(row, "w:trPr/w:gridBefore")))
        is_header = is_on(find(row, "w:trPr/w:tblHeader"))
        for cell in outermost(row, {"w:tc"}):
            span = max(1, integer(value(cell, "w:tcPr/w:gridSpan")))
            fill = HEADER_FILL if has_header_style and not number else fill_of(cell)
            placed = TableCell([], number, column, 1, span, is_header, fill)
            if not grid.merge(placed, _continues(cell, "w:vMerge"), _continues(cell, "w:hMerge")):
                grid.add(placed._replace(blocks=read_cell(cell) if find(cell, "w:tcPr/w:cellDel") is None else []))
            column += span
    widths = [integer(one.get("w")) / TWIPS_PER_INCH for one in children(table.find("w:tblGrid"), "w:gridCol")]
    return table_blocks(grid.cells, context, widths)


def _continues(cell: Element, tag: str) -> bool:
    return (merge := find(cell, f"w:tcPr/{tag}")) is not None and merge.get("val") != "restart"
