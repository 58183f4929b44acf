"""A table found on a page, and which of its rows name its columns."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

from runner.formats.documents.grid import Cell, table_text
from runner.formats.documents.layout.text import cell_text
from runner.formats.documents.layout.words import Word

_AMOUNT = re.compile(r"[-−+(~<>≤≥]*(?:[^\w\s]|[A-Z]{3})? ?\d[\d.,:/'’ –-]*(?:[^\w\s]|[A-Z]{3})?[)~]*")
_YEAR = re.compile(r"(?:19|20)\d\d(?:[/–-]\d+)?")
_LABEL = re.compile(r":$|: .*\d")
_MAX_HEADER_ROWS = 4


def is_amount(text: str) -> bool:
    return bool(_AMOUNT.fullmatch(text))


def is_year(text: str) -> bool:
    return bool(_YEAR.fullmatch(text))


def _is_value(cell: Cell) -> bool:
    """A year may be a heading."""
    return is_amount(cell.text) and not is_year(cell.text)


@dataclass(slots=True)
class PlacedCell:
    words: list[Word]
    row: int
    column: int
    row_span: int = 1
    column_span: int = 1
    is_header: bool = False


@dataclass
class Table:
    cells: list[PlacedCell]
    # The x between each column and the next.
    boundaries: list[float]
    # Filled in by `text`, for the part of the table that is on the next page.
    header: list[Cell] = field(default_factory=list)
    amount_columns: set[int] = field(default_factory=set)
    last_name: str = ""

    def text(self, earlier: "Table | None" = None, follows_text: bool = False) -> str:
        """`earlier` is the table just before, perhaps on the page before, if this one has the same columns."""
        rows = self._rows()
        width = len(self.boundaries) + 1
        titles = 0
        while width > 2 and titles < len(rows) - 2 and len(rows[titles]) == 1 and rows[titles][0].column == 0:
            titles += 1
        filled_in = {cell.row for cell in self.cells if any(word.is_entry for word in cell.words)}
        printed = next((at for at, row in enumerate(rows[titles:]) if row[0].row in filled_in), len(rows))
        depth = min(printed, _header_depth(rows[titles:], width))
        if earlier and not (depth and follows_text) and not self._starts_anew(rows, earlier):
            self.header, self.amount_columns, titles, depth = earlier.header, earlier.amount_columns, 0, 0
        else:
            self.header = _header(rows[titles : titles + depth])
        body = [cell._replace(is_header=False) for row in rows[titles + depth :] for cell in row]
        if earlier and body and not follows_text and _is_rest_of_row([one for one in body if one.row == body[0].row]):
            body.insert(0, Cell(earlier.last_name, body[0].row, 0))
        self.last_name = next((cell.text for cell in reversed(body) if cell.column == 0), "")
        self.amount_columns = self.amount_columns | {cell.column for cell in body if is_amount(cell.text)}
        texts = [row[0].text for row in rows[:titles]]
        if self.header:
            end = 1 + max(cell.row for cell in self.header)
            header = [one._replace(is_header=True, row_span=min(one.row_span, end - one.row)) for one in self.header]
            texts.append(table_text([*header, *(cell._replace(row=cell.row + end) for cell in body)]))
        else:
            texts += map(table_text, _single_rows(body))
        return "\n\n".join(filter(None, texts))

    def _rows(self) -> list[list[Cell]]:
        """The cells that have text. Bold ones are marked as headers."""
        rows = defaultdict(list)
        for cell in sorted(self.cells, key=lambda cell: (cell.row, cell.column)):
            if cell.words:
                text = cell_text(cell.words)
                is_bold = all(word.is_bold for word in cell.words if any(map(str.isalpha, word.text)))
                is_bold = cell.is_header or (is_bold and any(word.is_bold for word in cell.words))
                rows[cell.row].append(Cell(text, cell.row, cell.column, cell.row_span, cell.column_span, is_bold))
        return list(rows.values())

    @staticmethod
    def _starts_anew(rows: list[list[Cell]], earlier: "Table") -> bool:
        first = next((row for row in rows[:2] if len(row) > 1), rows[0])
        if {cell.text for cell in first} <= {cell.text for cell in earlier.header} or first[0].text.endswith(":"):
            return True
        if any(_is_value(cell) for cell in first) or len(first) < 2:
            return False
        over_amounts = [cell for cell in first if cell.column in earlier.amount_columns]
        has_digits = any(character.isdigit() for cell in first for character in cell.text)
        is_named = len(over_amounts) == len(earlier.amount_columns) > 1 and not has_digits
        return is_named or all(cell.is_header for cell in first)


def _is_rest_of_row(row: list[Cell]) -> bool:
    """Whether it only ends cells that began on the page before, so that it needs their row's name."""
    return row[0].column > 0 and any(cell.text[:1].islower() for cell in row) and not any(map(_is_value, row))


def _header_depth(rows: list[list[Cell]], width: int) -> int:
    if len(rows) < 2:
        return 0
    first = rows[0]
    is_set_off = all(cell.is_header for cell in first) and not all(cell.is_header for row in rows for cell in row)
    if not is_set_off:
        has_corner = first[0].column == 0
        has_values = any(_is_value(cell) for cell in first)
        # "Name: | Ann | Date: | 3 May" is a row of labels and values.
        labels = [cell.text.endswith(":") or cell.is_header for cell in first]
        is_form = any(_LABEL.search(cell.text) for cell in first) or labels[:4] == [True, False, True, False]
        if width < 3 or (is_form and not all(labels)) or (has_values and has_corner):
            return 0
        if any(len(cell.text) > 100 for cell in first):
            return 0
    depth = 1
    while depth < min(len(rows) - 1, _MAX_HEADER_ROWS) and _continues_header(rows[depth - 1], rows[depth]):
        depth += 1
    named = {cell.column + at for row in rows[:depth] for cell in row for at in range(cell.column_span)}
    return depth if 2 * len(named - {0}) > width - 1 else 0


def _continues_header(above: list[Cell], row: list[Cell]) -> bool:
    if len(row) > 1 and all(cell.is_header for cell in [*above, *row]):
        return not any(_is_value(cell) for cell in row)
    unnamed = {cell.column for cell in row} - {cell.column + at for cell in above for at in range(cell.column_span)}
    if unnamed - {0} and len(row) > 1 and row[0].column > 0 and not any(map(_is_value, row)):
        return True
    for cell in above:
        parts = [one for one in row if cell.column <= one.column < cell.column + cell.column_span]
        are_names = not any(_is_value(one) for one in parts)
        if len(parts) > 1 and (are_names or any(one.row_span > 1 for one in above)):
            return True
    return False


def _header(rows: list[list[Cell]]) -> list[Cell]:
    """A heading that has another below it also stands over those to the right that have none of their own."""
    cells: list[Cell] = []
    for row, below in pairwise(rows):
        under = {cell.column for cell in below}
        taken = {cell.column + at for cell in [*cells, *row] for at in range(cell.column_span)}
        for cell in row:
            end = cell.column + cell.column_span
            while cell.column in under and cell.column > 0 and end in under - taken:
                end += 1
            cells.append(cell._replace(column_span=end - cell.column))
    return cells + rows[-1] if rows else []


def _single_rows(cells: list[Cell]) -> list[list[Cell]]:
    """Each row as a table of its own, so that the first is not taken for a header."""
    rows: dict[int, list[Cell]] = {cell.row: [] for cell in cells}
    for cell in cells:
        for number in range(cell.row, cell.row + cell.row_span):
            if number in rows:
                rows[number].append(cell._replace(row=0, row_span=1, column_span=1))
    return list(rows.values())
