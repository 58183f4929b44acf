"""Reads Excel workbooks (.xlsx), a row at a time.

openpyxl's streaming reader gives nothing of merged cells, hidden rows and columns, links or rich text, and it does not
open Strict Open XML.
"""

import io
import posixpath
import re
from collections.abc import Callable, Iterator
from functools import cache, cached_property, lru_cache, partial
from itertools import compress, count
from urllib.parse import unquote
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from runner.formats.tables.date_format import serial_of
from runner.formats.tables.format_codes import ISO_DATE, ISO_DATE_TIME, code_of
from runner.formats.tables.rows import NumberFormat, Row, Span, TableError, column_letters, styled_row
from runner.formats.tables.sheets import MAX_COLUMNS, Grid, Sheet, conditional_numbers, linked
from runner.formats.tables.styles import Font, Run, Style, number_cell, text_cell
from runner.formats.tables.xml_stream import elements, local

_YES = ("1", "true")
_ROWS_START, _ROWS_END = re.compile(rb"<(?:\w+:)?sheetData\s*>"), re.compile(rb"</(?:\w+:)?sheetData\s*>")
_PLACE = re.compile(r"\$?([A-Za-z]{0,3})\$?(\d*)")
_ESCAPE = re.compile(r"_x(00[0-9A-Fa-f]{2})_")
_HYPERLINK = re.compile(r'\s*HYPERLINK\(\s*"([^"]+)"\s*[,)]', re.IGNORECASE)
# Smaller ones are icons and logos. An inch has 914,400.
_MIN_PICTURE_SIZE = 914_400


def xlsx_sheets(name: str, archive: ZipFile) -> list[Sheet]:
    return _Workbook(name, archive).sheets


def sheet_parts(name: str, archive: ZipFile, title: str) -> tuple[str, list[str], list[Span]]:
    """The names in the archive of a sheet and of its formatted tables, and the sheet's merged cells."""
    return _Workbook(name, archive).parts_of(title)


class _Workbook:
    def __init__(self, name: str, archive: ZipFile) -> None:
        self._name, self._archive = name, archive
        self._names = {part.replace("\\", "/").lstrip("/").lower(): part for part in archive.namelist()}
        main = next(iter(self._related("", "officeDocument").values()), "xl/workbook.xml")
        if main.endswith(".bin"):
            raise TableError(f"{name} is a binary workbook (.xlsb). Open it in Excel and save it as .xlsx.")
        if main.startswith(("word/", "ppt/")) or main.lower() not in self._names:
            raise TableError(f"{name} is not a spreadsheet, but another kind of document or a zip file.")
        self._main, self._is_1904, self.sheets = main, False, list[Sheet]()
        self._parts: dict[str, str] = {}
        parts = self._related(main, "worksheet") | self._related(main, "chartsheet")
        for kind, element in self._elements(main, "workbookPr", "sheet"):
            if kind == "workbookPr":
                self._is_1904 |= element.get("date1904") in _YES
            elif part := parts.get(_reference(element, "id")):
                title, is_hidden = element.get("name", ""), element.get("state", "visible") != "visible"
                self.sheets.append(Sheet(title, is_hidden, cache(partial(self._grid, title, part))))
                self._parts[title] = part

    def parts_of(self, title: str) -> tuple[str, list[str], list[Span]]:
        part = self._parts[title]
        tables = [self._names[table.lower()] for table in self._related(part, "table").values()]
        return self._names[part.lower()], tables, self._grid(title, part).merged

    def _elements(self, part: str, *names: str) -> Iterator[tuple[str, Element]]:
        with self._archive.open(self._names[part.lower()]) as source:
            yield from elements(source, *names)

    def _related(self, part: str, kind: str) -> dict[str, str]:
        """By its id, each part of this kind that `part` refers to. A link gives its address."""
        folder, file = posixpath.split(part)
        listed, found = posixpath.join(folder, "_rels", f"{file}.rels"), {}
        for _, element in self._elements(listed, "Relationship") if listed.lower() in self._names else ():
            if element.get("Type", "").endswith(f"/{kind}"):
                target = element.get("Target", "")
                if kind != "hyperlink":
                    target = posixpath.normpath(posixpath.join(folder, unquote(target).replace("\\", "/"))).lstrip("/")
                # A sheet that is missing is damage, which must not pass unnoticed.
                if kind in ("hyperlink", "worksheet") or target.lower() in self._names:
                    found[element.get("Id", "")] = target
        return found

    def _shared(self, kind: str, *names: str) -> Iterator[tuple[str, Element]]:
        part = next(iter(self._related(self._main, kind).values()), f"xl/{kind}.xml")
        return self._elements(part, *names) if part.lower() in self._names else iter(())

    @cached_property
    def _styles(self) -> dict[str, Style]:
        lists = dict(self._shared("styles", "numFmts", "fonts", "cellXfs"))
        codes = {one.get("numFmtId"): one.get("formatCode") for one in lists.get("numFmts", ())}
        font_list = lists["fonts"].iterfind(".//{*}font") if "fonts" in lists else ()
        fonts, styles = {str(at): _font(font) for at, font in enumerate(font_list)}, {}
        for at, style in enumerate(lists.get("cellXfs", ())):
            number = style.get("numFmtId", "0")
            number_format = NumberFormat(code_of(int(number), codes.get(number)), self._is_1904)
            styles[str(at)] = Style(number_format, fonts.get(style.get("fontId", "0"), Font()))
        return styles

    @cached_property
    def _strings(self) -> list[str | list[Run]]:
        return [_runs(element) for _, element in self._shared("sharedStrings", "si")]

    @cached_property
    def _conditional_numbers(self) -> set[str]:
        """The ids of the styles for conditional formatting that have a number format."""
        styles = next((one for _, one in self._shared("styles", "dxfs")), ())
        return {str(at) for at, style in enumerate(styles) if style.find("{*}numFmt") is not None}

    def _unread(self, part: str) -> Iterator[str]:
        if self._related(part, "comments") or self._related(part, "threadedComment"):
            yield "comments"
        drawings = self._related(part, "drawing").values()
        if any(self._related(drawing, kind) for drawing in drawings for kind in ("chart", "chartEx")):
            yield "charts"

    def _grid(self, title: str, part: str) -> Grid:
        grid, addresses = Grid(drawings=partial(self._drawings, part)), self._related(part, "hyperlink")
        grid.rows, grid.unread = partial(self._rows, part, grid), set(self._unread(part))
        is_filtered, hidden = False, bytearray(MAX_COLUMNS)
        # Saved views are taken whole and passed over: their filters are not in force.
        wanted = "col", "mergeCell", "hyperlink", "autoFilter", "sheetPr", "cfRule", "customSheetViews"
        for kind, element in elements(io.BytesIO(self._without_rows(part)), *wanted):
            if kind == "col":
                if element.get("hidden") in _YES or float(element.get("width", 1)) == 0:
                    first, last = int(element.get("min", 1)), min(int(element.get("max", 1)), MAX_COLUMNS)
                    hidden[first - 1 : last] = b"\1" * (last - first + 1)
            elif kind == "sheetPr":
                is_filtered = element.get("filterMode") in _YES
            elif kind == "cfRule":
                # A rule that refers to another sheet holds its own style.
                if element.get("dxfId") in self._conditional_numbers or element.find("*/{*}numFmt") is not None:
                    grid.warning = conditional_numbers(self._name, title)
                else:
                    grid.unread.add("conditional formats")
            elif kind == "mergeCell":
                grid.merged.append(_span(element))
            elif kind == "autoFilter":
                grid.filters[_span(element)] = is_filtered or _has_criteria(element)
            elif address := addresses.get(_reference(element, "id")):
                place = element.get("location")
                grid.links.append((_span(element), f"{address}#{place}" if place else address))
        grid.hidden_columns = set(compress(count(), hidden))
        if is_filtered and not grid.filters:
            # An advanced filter, whose range the sheet does not give.
            grid.filters[Span(0, 0, 2**31, MAX_COLUMNS)] = True
        for table_part in self._related(part, "table").values():
            for _, table in self._elements(table_part, "table"):
                if table.get("headerRowCount") != "0":
                    grid.filters[_span(table)] = _has_criteria(table)
        return grid

    def _without_rows(self, part: str) -> bytes:
        """The sheet's XML around its rows. Merged cells and links come after them, but are needed first."""
        kept, pending, mark = [], b"", _ROWS_START
        with self._archive.open(self._names[part.lower()]) as source:
            while chunk := source.read(2**20):
                pending += chunk
                if mark is _ROWS_START and (found := mark.search(pending)):
                    kept.append(pending[: found.end()])
                    pending, mark = pending[found.end() :], _ROWS_END
                if mark is _ROWS_END and (found := mark.search(pending)):
                    return b"".join([*kept, pending[found.start() :], source.read()])
                if mark is _ROWS_START:
                    kept.append(pending[:-64])
                pending = pending[-64:]
        return b"".join([*kept, pending])

    def _rows(self, part: str, grid: Grid) -> Iterator[Row]:
        number, styles, plain = 0, self._styles, Style()
        for _, row in self._elements(part, "row"):
            number = int(float(row.get("r", number + 1)))
            cells: list[str] = []
            column, bold = -1, []
            for element in row:
                place = element.get("r")
                column = column_index(place.rstrip("0123456789")) if place else column + 1
                if not len(element):
                    continue
                style = styles.get(element.get("s", "0"), plain)
                if (cell := self._cell(element, style)) is None:
                    grid.unsaved[f"{column_letters(column)}{number}"] = None
                elif cell or type(cell) is not str:
                    cells += [""] * (column + 1 - len(cells))
                    cells[column] = cell
                    bold.append(style.font.is_bold)
            if cells:
                is_hidden = row.get("hidden") in _YES or float(row.get("ht", 1)) == 0
                yield styled_row(number, cells, bold, is_hidden, row.get("outlineLevel", "0") != "0")

    def _cell(self, element: Element, style: Style) -> str | None:
        """None for a formula with no saved value."""
        kind, value, formula, runs = element.get("t", "n"), None, None, None
        for child in element:
            if child.tag.endswith("}v"):
                value = child.text or ""
            elif child.tag.endswith("}f"):
                formula = child.text or ""
            elif child.tag.endswith("}is"):
                runs = _runs(child)
        if runs is not None:
            cell = _text_cell(runs, style)
        elif not value:
            # A formula may well have given empty text.
            return None if formula is not None and (value is None or kind != "str") else ""
        elif kind == "s":
            cell = _text_cell(self._strings[int(value)], style)
        elif kind == "b":
            cell = "TRUE" if value in _YES else "FALSE"
        elif kind == "d":
            serial = serial_of(value, self._is_1904)
            if style.number_format.code == "General":
                style = Style(NumberFormat(ISO_DATE_TIME if serial % 1 else ISO_DATE, self._is_1904), style.font)
            cell = number_cell(serial, style)
        elif kind == "n":
            cell = number_cell(int(value) if len(value) < 300 and value.lstrip("-").isdigit() else float(value), style)
        else:
            cell = value if kind == "e" else _text_cell(value, style)
        return linked(cell, link[1]) if formula and (link := _HYPERLINK.match(formula)) else cell

    def _drawings(self, part: str) -> Iterator[str | Callable[[], bytes]]:
        for drawing in self._related(part, "drawing").values():
            images = self._related(drawing, "image")
            for _, anchor in self._elements(drawing, "twoCellAnchor", "oneCellAnchor", "absoluteAnchor"):
                if any(one.get("hidden") in _YES for one in anchor.iterfind("*/*/{*}cNvPr")):
                    continue
                # What stands in for a slicer or a control in older versions of Excel is not seen in newer ones.
                for box in anchor.iterfind(".//{*}txBody") if anchor.find(".//{*}Fallback") is None else ():
                    yield "\n".join("".join(map(_drawn_text, line)) for line in box.iterfind("{*}p"))
                sizes = [int(one.get(side, 0)) for one in anchor.iterfind(".//{*}ext[@cx]") for side in ("cx", "cy")]
                for picture in anchor.iterfind(".//{*}blip"):
                    image = images.get(_reference(picture, "embed"))
                    if image and not 0 < min(sizes, default=0) < _MIN_PICTURE_SIZE:
                        yield partial(self._archive.read, self._names[image.lower()])


def _drawn_text(element: Element) -> str:
    return "\n" if local(element.tag) == "br" else element.findtext("{*}t", "")


def _reference(element: Element, name: str) -> str:
    return next((value for key, value in element.items() if key.endswith(f"}}{name}")), "")


def _has_criteria(element: Element) -> bool:
    return element.find(".//{*}filterColumn/*") is not None


@lru_cache(maxsize=MAX_COLUMNS)
def column_index(letters: str) -> int:
    if not re.fullmatch("[A-Za-z]{1,3}", letters):
        raise ValueError(letters)
    return sum((ord(letter) - ord("A") + 1) * 26**at for at, letter in enumerate(reversed(letters.upper()))) - 1


def _span(element: Element) -> Span:
    return span_from(element.get("ref", ""))


def span_from(reference: str) -> Span:
    ends = reference.split(":")
    (left, top), (right, bottom) = (_PLACE.findall(end)[0] for end in (ends[0], ends[-1]))
    return Span(int(top or 1), column_index(left or "A"), int(bottom or 2**20), column_index(right or "XFD"))


def _font(element: Element) -> Font:
    values = {local(child.tag): child.get("val", "1") for child in element}
    name, is_raised = values.get("name") or values.get("rFont", ""), values.get("vertAlign") == "superscript"
    return Font(name, values.get("b") in _YES, values.get("strike") in _YES, is_raised)


def _runs(element: Element) -> str | list[Run]:
    """A string's text, without the phonetic guides that Japanese ones carry."""
    if len(element) == 1 and element[0].tag.endswith("}t"):
        return element[0].text or ""
    runs: list[Run] = [(element.findtext("{*}t", ""), None)]
    for run in element.iterfind("{*}r"):
        font = run.find("{*}rPr")
        runs.append((run.findtext("{*}t", ""), None if font is None else _font(font)))
    return runs


def _text_cell(string: str | list[Run], style: Style) -> str:
    runs: list[Run] = [(string, None)] if isinstance(string, str) else string
    if not any("_x" in text for text, _ in runs):
        return text_cell(runs, style)
    # Control characters are written as _x000D_.
    unescaped = [(_ESCAPE.sub(lambda code: chr(int(code[1], 16)).strip("\r"), text), font) for text, font in runs]
    return text_cell(unescaped, style, stored="".join(text for text, _ in runs).replace("x005F_", ""))
