"""A cell of a table in a document of any format."""

from typing import NamedTuple


class Cell(NamedTuple):
    text: str
    # Counted from 0. A place that no cell covers is empty.
    row: int
    column: int
    row_span: int = 1
    column_span: int = 1
    is_header: bool = False
    is_bold: bool = False
    # Its shading, in any notation: it is only compared with that of other cells.
    fill: str = ""
