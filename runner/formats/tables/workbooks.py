"""Excel files, with each cell as Excel shows it."""

import datetime
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, BinaryIO, NamedTuple

from runner.core.text import listing, nearest
from runner.formats.tables.rows import MAX_CELLS, TOP_ROWS, Row, TableError, filled, names_all

_FORMULA_OR_MERGE = re.compile(rb"[<:](?:f[ />]|mergeCell )")
_MAX_NAMED = 5


@contextmanager
def open_workbook(name: str, file: BinaryIO) -> Iterator[Any]:
    import openpyxl

    try:
        # It warns of styles and extensions that it would lose on saving.
        with warnings.catch_warnings(action="ignore"):
            yield openpyxl.load_workbook(file, read_only=True, data_only=True)
    except TableError:
        raise
    except Exception:  # A damaged workbook raises nearly anything.
        raise TableError(f"{name} cannot be read as an Excel file. Open it and save it as .xlsx.") from None


def excel_rows(name: str, data: bytes, sheet: str | None, wanted: set[str]) -> tuple[list[Row], str]:
    with open_workbook(name, io.BytesIO(data)) as book:
        chosen = chosen_sheet(name, book.worksheets, sheet, wanted)
        rows = list(filled(name, cells_of(chosen)))
        warning = unsaved_formulas(name, unread_parts(chosen).formulas)
    width = max((len(row) for _, row in rows), default=0)
    if width * len(rows) > MAX_CELLS:
        raise TableError(f"{name} has more than the limit of {MAX_CELLS:,} cells.")
    return [(number, row + [""] * (width - len(row))) for number, row in rows], warning


class Unread(NamedTuple):
    # Cells whose formula has no saved value, as in a file that a program wrote and Excel never opened.
    formulas: list[str]
    # Ranges such as A2:A5.
    merged: list[str]


def unread_parts(sheet: Any) -> Unread:
    """Finds unsaved formulas and merged ranges in the sheet's XML, since openpyxl gives both as empty cells."""
    from openpyxl.xml.functions import iterparse

    found = Unread([], [])
    with sheet._get_source() as source:
        tail = b""
        while not _FORMULA_OR_MERGE.search(tail):
            if not (chunk := source.read(2**20)):
                return found
            tail = tail[-16:] + chunk
        source.seek(0)
        for _, element in iterparse(source):
            kind = element.tag.rpartition("}")[2]
            if kind == "c" and element.find("{*}f") is not None:
                # A formula may well have given empty text.
                value = element.findtext("{*}v")
                if not value and (value is None or element.get("t") != "str") and element.find("{*}is") is None:
                    found.formulas.append(element.get("r", "a cell"))
            elif kind == "mergeCell":
                found.merged.append(element.get("ref", ""))
            elif kind == "row":
                element.clear()
    return found


def unsaved_formulas(name: str, cells: list[str]) -> str:
    if not cells:
        return ""
    more = [f"{len(cells) - _MAX_NAMED:,} more"] if len(cells) > _MAX_NAMED else []
    return (
        f"{name} has formulas with no saved value, which are read as empty: {listing(cells[:_MAX_NAMED] + more)}."
        " Open it in Excel and save it again."
    )


def fill_down(rows: list[Row], merged: list[str]) -> None:
    """Copies the value of a cell that is merged over several rows into each of them."""
    from openpyxl.utils import range_boundaries

    places = {number: index for index, (number, _) in enumerate(rows)}
    # Ranges never overlap in a sound file. In a damaged one, each could cover the whole sheet.
    left = MAX_CELLS
    for column, top, _, bottom in map(range_boundaries, merged):
        if top not in places or not column or not bottom or len(first := rows[places[top]][1]) < column:
            continue
        for number, row in rows[places[top] + 1 : places[top] + 1 + bottom - top]:
            if (left := left - 1 - max(0, column - len(row))) < 0:
                return
            if number <= bottom:
                row += [""] * (column - len(row))
                row[column - 1] = row[column - 1] or first[column - 1]


def chosen_sheet(name: str, sheets: list[Any], chosen: str | None, wanted: set[str]) -> Any:
    titles = {sheet.title: sheet for sheet in sheets}
    if chosen is not None:
        if same := [title for title in titles if title.strip().casefold() == chosen.strip().casefold()]:
            return titles[same[0]]
        close = nearest(chosen, titles)
        hint = f"Did you mean '{close[0]}'?" if close else f"It has {listing(map(repr, titles))}."
        raise TableError(f"{name} has no sheet called '{chosen}'. {hint}")
    visible = [title for title, sheet in titles.items() if sheet.sheet_state == "visible"]
    tops = {title: list(islice(filled(name, cells_of(titles[title])), TOP_ROWS)) for title in visible}
    used = [title for title in visible if tops[title]]
    fitting = [title for title in used if any(names_all(row, wanted) for _, row in tops[title])] or used
    if len(fitting) > 1:
        raise TableError(
            f"{name} has the sheets {listing(map(repr, fitting))}. Say which one, as in  sheet: {fitting[0]}"
        )
    return titles[fitting[0]] if fitting else sheets[0]


def cells_of(sheet: Any) -> Iterator[Row]:
    # Many programs record a wrong size.
    sheet.reset_dimensions()
    for number, row in enumerate(sheet.iter_rows(), 1):
        yield number, ["" if cell.value is None else _shown(cell.value, cell.number_format or "") for cell in row]


def _shown(value: object, number_format: str) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return value.date().isoformat() if value.time() == datetime.time() else value.isoformat(" ", "seconds")
    if not isinstance(value, int | float):
        return str(value)
    if number_format.endswith("%"):
        return f"{value * 100:.13g}%"
    pattern = re.sub(r'["\\]', "", number_format.split(";")[0])
    if re.fullmatch(r"[A-Za-z-]*0[0 -]*", pattern) and value >= 0 and value == int(value):
        digits = str(int(value)).zfill(pattern.count("0"))
        spare = len(digits) - pattern.count("0") + 1
        pieces = iter([digits[:spare], *digits[spare:]])
        return "".join(next(pieces) if mark == "0" else mark for mark in pattern)
    # Excel keeps 15 digits; the rest is the noise of binary fractions.
    plain = str(value) if isinstance(value, int) else f"{value:.15g}"
    if (places := re.search(r"0\.(0+)", pattern)) and float(padded := f"{value:.{len(places[1])}f}") == float(plain):
        return padded
    return plain
