"""Reads OpenDocument spreadsheets (.ods). One file holds all the sheets, so they are read whole."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from runner.formats.tables.date_format import serial_of
from runner.formats.tables.format_codes import ISO_DATE, ISO_DATE_TIME
from runner.formats.tables.ods_styles import STYLE_ELEMENTS, Styles, attributes
from runner.formats.tables.rows import (
    MAX_CELLS,
    Cell,
    NumberFormat,
    Row,
    Span,
    TableError,
    column_letters,
    styled_row,
    too_many_cells,
)
from runner.formats.tables.sheets import MAX_COLUMNS, Grid, Sheet, linked
from runner.formats.tables.styles import Font, Run, Style, marked, number_cell, text_cell
from runner.formats.tables.xml_stream import elements, local, walk
from runner.formats.wording import has_password

# These save what each cell shows. A library may save the bare value, and leave its style to the reader.
_SAVES_WHAT_IT_SHOWS = re.compile(rb"<meta:generator>[^<]*(Office|Collabora|Gnumeric|Calligra)")
_BARE_VALUE = re.compile(r"|-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?|\d{4}-\d\d-\d\d([T ][\d:.]+)?|PT.*", re.IGNORECASE)
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
_RANGE = re.compile(r"\$?'?(.*?)'?\.\$?[A-Z]+\$?(\d+):.*\.\$?[A-Z]+\$?(\d+)")
_HYPERLINK = re.compile(r'[\w:]*=\s*HYPERLINK\(\s*"([^"]+)"\s*[;)]', re.IGNORECASE)
_MILLIMETRES = {"mm": 1, "cm": 10, "in": 25.4, "pt": 0.35}
# Smaller pictures are icons and logos.
_MIN_PICTURE_MILLIMETRES = 25


def ods_sheets(name: str, archive: ZipFile) -> list[Sheet]:
    parts = set(archive.namelist())
    if "META-INF/manifest.xml" in parts and b"encryption-data" in archive.read("META-INF/manifest.xml"):
        raise TableError(has_password(name))
    if "mimetype" in parts and b"spreadsheet" not in archive.read("mimetype"):
        raise TableError(f"{name} is not a spreadsheet, but another kind of document.")
    reader = _Reader(name, archive, "meta.xml" in parts and bool(_SAVES_WHAT_IT_SHOWS.search(archive.read("meta.xml"))))
    if "styles.xml" in parts:
        with archive.open("styles.xml") as source:
            for _, element in elements(source, *STYLE_ELEMENTS):
                reader.styles.add(element)
    with archive.open("content.xml") as source:
        whole = (*STYLE_ELEMENTS, "table-row", "table-column", "database-range", "shapes", "conditional-format")
        for kind, element, above in walk(source, whole):
            reader.take(kind, element, above)
    return reader.sheets


class _Reader:
    def __init__(self, name: str, archive: ZipFile, has_shown_text: bool) -> None:
        self.styles, self.sheets = Styles(), list[Sheet]()
        self._name, self._archive, self._has_shown_text, self._room = name, archive, has_shown_text, MAX_CELLS
        self._table: Element | None = None

    def take(self, kind: str, element: Element, above: list[Element]) -> None:
        tables = [one for one in above if local(one.tag) == "table"]
        if kind in STYLE_ELEMENTS:
            self.styles.add(element)
        elif kind == "database-range":
            self._add_filter(element)
        # Tables without a name hold the data of links to other files.
        elif len(tables) == 1 and "name" in attributes(tables[0]):
            if tables[0] is not self._table:
                self._start_sheet(tables[0])
            if kind == "table-column":
                self._add_columns(attributes(element))
            elif kind == "conditional-format":
                self._grid.unread.add("conditional formats")
            elif kind == "shapes":
                self._drawings += self._drawn(element)
            else:
                self._add_rows(element, any(local(one.tag) == "table-row-group" for one in above))

    def _start_sheet(self, table: Element) -> None:
        own = attributes(table)
        self._table, self._number, self._rows, self._column_styles = table, 0, list[Row](), list[str]()
        self._drawings: list[str | Callable[[], bytes]] = []
        grid = self._grid = Grid(self._rows.copy, drawings=self._drawings.copy)
        is_hidden = self.styles.properties("table", own.get("style-name", "")).get("display") == "false"
        self.sheets.append(Sheet(own["name"], is_hidden, lambda: grid))

    def _add_columns(self, own: dict[str, str]) -> None:
        first = len(self._column_styles)
        times = min(int(own.get("number-columns-repeated", 1)), MAX_COLUMNS - first)
        self._column_styles += [own.get("default-cell-style-name", "")] * times
        if own.get("visibility", "visible") != "visible":
            self._grid.hidden_columns.update(range(first, first + times))

    def _add_filter(self, element: Element) -> None:
        own = attributes(element)
        is_set = element.find("{*}filter") is not None
        found = _RANGE.fullmatch(own.get("target-range-address", "")[:300])
        if found and (is_set or own.get("display-filter-buttons") == "true"):
            for sheet in self.sheets:
                if sheet.title == found[1].replace("''", "'"):
                    sheet.read().filters[Span(int(found[2]), 0, int(found[3]), MAX_COLUMNS)] = is_set

    def _add_rows(self, row: Element, is_grouped: bool) -> None:
        settings, number = attributes(row), self._number + 1
        times = max(1, int(settings.get("number-rows-repeated", 1)))
        self._number += times
        cells: list[str] = []
        merges, column, bold = [], 0, []
        for element in row:
            own = attributes(element)
            repeats = max(1, int(own.get("number-columns-repeated", 1)))
            if column < MAX_COLUMNS and local(element.tag) == "table-cell":
                inherited = self._column_styles[column] if column < len(self._column_styles) else ""
                style = own.get("style-name") or settings.get("default-cell-style-name") or inherited
                font = self.styles.font("table-cell", style, Font())
                if (cell := self._cell(element, own, style, font)) or type(cell) is not str:
                    cells += [""] * (column - len(cells)) + [cell] * min(repeats, MAX_COLUMNS - column)
                    bold.append(font.is_bold)
                    down, across = (int(own.get(f"number-{way}-spanned", 1)) - 1 for way in ("rows", "columns"))
                    merges += [(column, down, across)] if down or across else []
                elif "formula" in own and not len(element) and "value-type" not in own:
                    self._grid.unsaved[f"{column_letters(column)}{number}"] = None
                self._drawings += self._drawn(element)
            column += repeats
        if not cells:
            return
        if (room := self._room - times * len(cells)) < 0:
            raise too_many_cells(self._name)
        # What a filter hides has a visibility of its own.
        self._room, is_hidden = room, settings.get("visibility") == "collapse"
        for at in range(number, number + times):
            self._rows.append(styled_row(at, cells, bold, is_hidden, is_grouped))
            self._grid.merged += [Span(at, left, at + down, left + across) for left, down, across in merges]

    def _cell(self, element: Element, own: dict[str, str], style: str, font: Font) -> str:
        runs = self._paragraphs(element, font)
        value, code = _value(own)
        if value is None:
            stored = own.get("string-value") or own.get("boolean-value", "").upper()
            is_shown = self._has_shown_text and len(element)
            cell = text_cell([(stored, None)] if stored and not is_shown else runs, Style(font=font))
        else:
            number_style = self.styles.number_style(style)
            text = " ".join(marked(runs, font._replace(name="")).split())
            is_bare = not runs or (not self._has_shown_text and _BARE_VALUE.fullmatch(text.strip("~")))
            if is_bare or (number_style and number_style.follows_viewer):
                text = number_cell(value, Style(NumberFormat(number_style.code if number_style else code), font))
            cell = number = Cell(text, value, NumberFormat(code))
            number.own_format = number_style.code if number_style else ""
        if link := _HYPERLINK.match(own.get("formula", "")):
            return linked(cell, link[1])
        addresses = (attributes(one).get("href", "") for one in element.iterfind("{*}p//{*}a"))
        return linked(cell, next(addresses, "")) if cell else cell

    def _paragraphs(self, element: Element, font: Font) -> list[Run]:
        paragraphs = [child for child in element if local(child.tag) in ("p", "h")]
        return [run for one in paragraphs for run in (("\n", font), *self._runs(one, font))][1:]

    def _runs(self, element: Element, font: Font) -> Iterator[Run]:
        yield element.text or "", font
        for child in element:
            kind, own = local(child.tag), attributes(child)
            if kind in ("s", "tab", "line-break"):
                yield {"s": " " * min(int(own.get("c", 1)), 100), "tab": "\t", "line-break": "\n"}[kind], font
            elif kind != "annotation":
                yield from self._runs(child, self.styles.font("text", own.get("style-name", ""), font))
            yield child.tail or "", font

    def _drawn(self, element: Element) -> Iterator[str | Callable[[], bytes]]:
        for shape in element:
            if shape.tag.endswith("}annotation"):
                self._grid.unread.add("comments")
            if ":drawing:" not in shape.tag:
                continue
            if shape.find(".//{*}object") is not None:
                self._grid.unread.add("charts")
            yield "\n".join(marked(self._runs(one, Font()), Font()) for one in shape.iterfind(".//{*}p")).strip()
            own, image = attributes(shape), shape.find("{*}image")
            path = "" if image is None else attributes(image).get("href", "")
            sizes = [own.get(side, "") for side in ("width", "height")]
            sides = [float(size[:-2]) * _MILLIMETRES[size[-2:]] for size in sizes if size[-2:] in _MILLIMETRES]
            is_large = all(side >= _MIN_PICTURE_MILLIMETRES for side in sides)
            if is_large and path.startswith("Pictures/") and path in self._archive.NameToInfo:
                yield partial(self._archive.read, path)


def _value(own: dict[str, str]) -> tuple[float | None, str]:
    """A cell's number, and a format code for it that says only what kind of number it is."""
    kind = own.get("value-type")
    if kind == "date" and "date-value" in own:
        serial = serial_of(own["date-value"])
        return serial, ISO_DATE_TIME if serial % 1 else ISO_DATE
    if kind == "time" and (found := _DURATION.fullmatch(own.get("time-value", ""))):
        days = sum(
            float(part) / per_day for part, per_day in zip(found.groups("0")[1:], (1, 24, 1440, 86400), strict=True)
        )
        return -days if found[1] else days, "hh:mm:ss" if days < 1 else "[h]:mm:ss"
    if kind in ("float", "percentage", "currency") and own.get("value"):
        return float(own["value"]), "0.##########%" if kind == "percentage" else "General"
    return None, ""
