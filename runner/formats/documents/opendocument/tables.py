"""Puts the cells of a table in OpenDocument text or slides in their rows and columns."""

from collections.abc import Callable
from xml.etree.ElementTree import Element

from runner.formats.documents.office.blocks import Block, inline_text
from runner.formats.documents.office.context import ReadContext
from runner.formats.documents.office.tables import HEADER_FILL, TableCell, table_blocks
from runner.formats.documents.office.xml_tree import integer, is_true, outermost
from runner.formats.documents.opendocument.styles import Styles, inches

_MAX_COLUMNS = 256
# What a repeated cell costs against the limit on length, besides its text.
_CELL_COST = 20


def read_table(
    table: Element, read_cell: Callable[[Element], list[Block]], styles: Styles, context: ReadContext
) -> list[Block]:
    header = {row for group in table.findall("table:table-header-rows") for row in group}
    cells: list[TableCell] = []
    widths: list[float] = []
    number = 0
    for line in outermost(table, {"table:table-row", "table:table-column"}):
        if line.tag == "table:table-column":
            width = inches(styles.settings("table-column", line.get("style-name")).get("column-width"))
            widths += [width] * min(_count(line, "columns-repeated"), _MAX_COLUMNS + 1 - len(widths))
            continue
        row, repeats = _row(line, read_cell, line in header, styles, context), _count(line, "rows-repeated")
        if not any(cell.blocks for cell in row):
            repeats = 1
        elif repeats > 1:
            context.count((repeats - 1) * sum(map(_cost, row)))
        cells += [cell._replace(row=number + step) for step in range(repeats) for cell in row]
        number += repeats
    if is_true(table.get("use-first-row-styles")):
        cells = [cell if cell.row else cell._replace(fill=HEADER_FILL) for cell in cells]
    return table_blocks(cells, context, widths)


def _row(
    row: Element, read_cell: Callable[[Element], list[Block]], is_header: bool, styles: Styles, context: ReadContext
) -> list[TableCell]:
    cells, column = [], 0
    for element in row:
        repeats = min(_count(element, "columns-repeated"), _MAX_COLUMNS)
        if element.tag == "table:table-cell":
            spans = _count(element, "rows-spanned"), _count(element, "columns-spanned")
            fill = styles.fill(element.get("style-name") or row.get("default-cell-style-name"))
            cell = TableCell(read_cell(element), 0, column, *spans, is_header, fill)
            copies = repeats if cell.blocks else 1
            context.count((copies - 1) * _cost(cell))
            cells += [cell._replace(column=column + step) for step in range(copies)]
        if element.tag.endswith("table-cell"):
            column += repeats
    return cells


def _count(element: Element, what: str) -> int:
    return max(1, integer(element.get(f"number-{what}")))


def _cost(cell: TableCell) -> int:
    return _CELL_COST + len(inline_text(cell.blocks))
