"""Reads the workbooks of Excel 97 to 2003 (.xls)."""

import io
import re
from collections.abc import Iterator
from functools import cache, partial
from itertools import pairwise
from typing import Any

import xlrd

from runner.formats.tables.format_codes import code_of
from runner.formats.tables.rows import NumberFormat, Row, Span, TableError, styled_row
from runner.formats.tables.sheets import Grid, Sheet
from runner.formats.tables.styles import Font, Run, Style, number_cell, text_cell
from runner.formats.wording import has_password

_RAISED = 1
# The record of an object that is a rectangle, a text box, a picture or a shape. xlrd passes over them.
_DRAWING = re.compile(rb"\x5d\x00..\x15\x00\x12\x00[\x02\x06\x08\x1e]\x00", re.DOTALL)
# The record that starts a chart, on a sheet or as one.
_CHART = b"\x09\x08\x10\x00\x00\x06\x20\x00"
# The record of the cells that have conditional formats, up to 30 ranges of them, and the start of its first rule.
_CONDITIONS = re.compile(
    b"|".join(rb"\xb0\x01\x%02x\x00.{%d}\xb1\x01" % (size, size) for size in range(22, 256, 8)), re.DOTALL
)
# The built-in name for the range of a filter. xlrd does not say whether the filter is in use.
_FILTER_NAME = "_FilterDatabase"


def xls_sheets(name: str, data: bytes) -> list[Sheet]:
    locked = TableError(has_password(name))
    # A newer workbook with a password is wrapped in the old kind of file.
    if "EncryptedPackage".encode("utf-16-le") in data:
        raise locked
    try:
        book = xlrd.open_workbook(
            file_contents=data, formatting_info=True, ragged_rows=True, on_demand=True, logfile=io.StringIO()
        )
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):
            raise locked from None
        if "find workbook" in str(error):
            raise TableError(f"{name} is not a spreadsheet, but another kind of document.") from None
        raise
    fonts = [Font(one.name, one.weight > 500, one.struck_out, one.escapement == _RAISED) for one in book.font_list]
    styles = [Style(_number_format(book, one.format_key), fonts[one.font_index]) for one in book.xf_list]
    found = {"charts": _CHART in data, "conditional formats": _CONDITIONS.search(data)}
    unread = {kind for kind in found if found[kind]}
    read = partial(_grid, book, styles, fonts, bool(_DRAWING.search(data)), unread)
    return [
        Sheet(title, bool(book._sheet_visibility[at]), cache(partial(read, at)))
        for at, title in enumerate(book.sheet_names())
    ]


def _number_format(book: Any, number: int) -> NumberFormat:
    # xlrd fills in the built-in formats as Americans see them, but lists only those that the file has.
    known = book.format_map.get(number)
    is_written = any(known is one for one in book.format_list)
    return NumberFormat(code_of(number, known.format_str if is_written else None), bool(book.datemode))


def _grid(book: Any, styles: list[Style], fonts: list[Font], has_drawings: bool, unread: set[str], index: int) -> Grid:
    sheet = book.sheet_by_index(index)
    grid = Grid(partial(_rows, sheet, styles, fonts), has_unread_drawings=has_drawings)
    grid.unread = unread | ({"comments"} if sheet.cell_note_map else set())
    grid.merged = [Span(top + 1, left, bottom, right - 1) for top, bottom, left, right in sheet.merged_cells]
    grid.hidden_columns = {at for at, column in sheet.colinfo_map.items() if column.hidden or not column.width}
    for link in sheet.hyperlink_list:
        if link.type == "url":
            address = f"{link.url_or_path}#{link.textmark}" if link.textmark else link.url_or_path
            grid.links.append((Span(link.frowx + 1, link.fcolx, link.lrowx + 1, link.lcolx), address))
    for named in book.name_obj_list:
        if named.name == _FILTER_NAME and named.scope == index and named.result and named.result.kind == xlrd.oREF:
            for area in named.result.value:
                top, bottom, left, right = area.coords[2:]
                grid.filters[Span(top + 1, left, bottom, right - 1)] = False
    return grid


def _rows(sheet: Any, styles: list[Style], fonts: list[Font]) -> Iterator[Row]:
    for at in range(sheet.nrows):
        cells, bold = [], []
        for column, cell in enumerate(sheet.row(at)):
            if cell.ctype in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
                cells.append("")
                continue
            style = styles[cell.xf_index]
            bold.append(style.font.is_bold)
            if cell.ctype == xlrd.XL_CELL_TEXT:
                starts = sheet.rich_text_runlist_map.get((at, column), ())
                cells.append(text_cell(_runs(cell.value, [(start, fonts[font]) for start, font in starts]), style))
            elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
                cells.append("TRUE" if cell.value else "FALSE")
            elif cell.ctype == xlrd.XL_CELL_ERROR:
                cells.append(xlrd.error_text_from_code.get(cell.value, "#N/A"))
            else:
                cells.append(number_cell(cell.value, style))
        while cells and cells[-1] == "" and type(cells[-1]) is str:
            cells.pop()
        info = sheet.rowinfo_map.get(at)
        yield styled_row(at + 1, cells, bold, bool(info and info.hidden), bool(info and info.outline_level))


def _runs(text: str, starts: list[tuple[int, Font | None]]) -> list[Run]:
    return [(text[start:end], font) for (start, font), (end, _) in pairwise([(0, None), *starts, (len(text), None)])]
