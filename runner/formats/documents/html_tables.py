"""Places the cells of an HTML table as a browser does, and tells a table of data from one that lays out a page."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from runner.formats.documents.grid import Cell, table_text
from runner.formats.documents.html_tree import CELLS, HEADINGS, ROW_GROUPS, Element

_MAX_COLUMNS = 256
_LONG_CELL, _VERY_LONG_CELL = 400, 10_000


class Row(NamedTuple):
    element: Element
    cells: list[Element]


class RowGroup(NamedTuple):
    tag: str
    rows: list[Row]


class ShownCell(NamedTuple):
    text: str
    # It holds a heading or a table.
    has_structure: bool


def rows_of(table: Element) -> tuple[list[RowGroup], list[Element | str]]:
    """The rows in the order shown, and what is shown above them: a caption, and whatever strayed between cells."""
    groups: list[RowGroup] = []
    others: list[Element | str] = []
    loose = None
    for child in table.children:
        if isinstance(child, str) or child.tag not in (*ROW_GROUPS, "tr"):
            others.append(child)
            continue
        if child.tag != "tr":
            groups.append(group := RowGroup(child.tag, []))
            loose = None
        elif loose:
            group = loose
        else:
            groups.append(group := (loose := RowGroup("tbody", [])))
        for row in [child] if child.tag == "tr" else child.children:
            if isinstance(row, str) or row.tag != "tr":
                others.append(row)
                continue
            group.rows.append(Row(row, [one for one in row.elements() if one.tag in CELLS]))
            others += [one for one in row.children if isinstance(one, str) or one.tag not in CELLS]
    top, bottom = (next((one for one in groups if one.tag == tag), None) for tag in ("thead", "tfoot"))
    return sorted(groups, key=lambda one: (one is bottom) - (one is top)), others


def is_layout(groups: list[RowGroup], cells: Mapping[Element, ShownCell]) -> bool:
    rows = [[cell for cell in row.cells if cells[cell].text] for group in groups for row in group.rows]
    if any(len(row) > 1 and any(cell.tag == "th" for cell in row) for row in rows[:3]):
        return False
    if not (full_rows := sum(len(row) > 1 for row in rows)):
        return not any(cell.tag == "th" for cell in cells) or all(
            len(row.cells) < 2 for one in groups for row in one.rows
        )
    if full_rows == 1:
        return any(one.has_structure or len(one.text) > _LONG_CELL for one in cells.values())
    return any(len(one.text) > (_LONG_CELL if one.has_structure else _VERY_LONG_CELL) for one in cells.values())


def text_of_table(groups: list[RowGroup], cells: Mapping[Element, ShownCell]) -> str:
    return table_text(_placed(groups, cells))


def _placed(groups: list[RowGroup], cells: Mapping[Element, ShownCell]) -> Iterator[Cell]:
    rows = [row for group in groups for row in group.rows]
    number = 0
    for group in groups:
        # Google Docs puts every row in the <thead>.
        is_head = group.tag == "thead" and len(group.rows) < len(rows)
        end, free_from = number + len(group.rows), dict[int, int]()
        for row in group.rows:
            # Editors move a table's first row into the <thead>, though it be a label and its value.
            tags = [cell.tag for cell in row.cells]
            column, is_pairs = 0, tags == ["th", "td"] * (len(tags) // 2)
            for cell in row.cells:
                while free_from.get(column, 0) > number:
                    column += 1
                width = max(1, min(cell.number("colspan") or 1, _MAX_COLUMNS - column))
                span = cell.number("rowspan")
                height = end - number if span == 0 else max(1, min(span or 1, end - number))
                height = height if column < _MAX_COLUMNS else 1
                if height > 1:
                    free_from |= {
                        at: max(free_from.get(at, 0), number + height) for at in range(column, column + width)
                    }
                is_header = cell.tag == "th" or (is_head and not is_pairs)
                fill = _fill(cell) or _fill(row.element)
                yield Cell(cells[cell].text, number, column, height, width, is_header, _is_bold(cell), fill)
                column += width
            number += 1


def _fill(element: Element) -> str:
    fill = element.css("background-color") or element.css("background") or element.get("bgcolor").lower()
    return "" if fill in ("transparent", "none", "white", "#fff", "#ffffff") else fill


def _is_bold(element: Element) -> bool:
    if element.tag in HEADINGS | {"b", "strong", "th"} or element.css("font-weight") in ("bold", "600", "700", "800"):
        return True
    written = [one for one in element.children if (one.text() if isinstance(one, Element) else one.strip())]
    return bool(written) and all(isinstance(one, Element) and _is_bold(one) for one in written)
