"""Opens a file of any kind as sheets. The bytes tell which kind it is, since exports are often misnamed."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import islice
from typing import BinaryIO

from runner.core.text import listing, nearest
from runner.formats.signatures import COMPOUND_FILE, ZIP
from runner.formats.tables.delimited import csv_grid
from runner.formats.tables.layout import lines_of
from runner.formats.tables.rows import TOP_ROWS, TableError, limited, names_all
from runner.formats.tables.sheets import Sheet, rows_of

_WEB_PAGE = re.compile(rb"\s*(<\?xml[^>]*>\s*)?<(!doctype html|!--|html|head|meta|style|body|div|table)\b", re.I)
_OTHER_KINDS = {
    "a web page": _WEB_PAGE,
    "a saved web page": re.compile(rb"MIME-Version:", re.I),
    "an XML file": re.compile(rb"\s*<(\?xml|Workbook)\b"),
    "a PDF": re.compile(rb"%PDF-"),
}


class SheetError(TableError):
    """The wrong sheet is asked for, or none where one has to be."""


def is_web_page(start: bytes) -> bool:
    return bool(_WEB_PAGE.match(_unmarked(start)))


def _unmarked(start: bytes) -> bytes:
    """The first bytes without a byte-order mark, or the zeros of UTF-16."""
    return start[:1000].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")


@contextmanager
def open_sheets(name: str, file: BinaryIO, wanted: set[str], max_unpacked: float = math.inf) -> Iterator[list[Sheet]]:
    """The sheets, to be read within the block. `wanted` has the squashed names of columns that are expected."""
    start = file.read(1000)
    file.seek(0)
    if not start.startswith((ZIP, COMPOUND_FILE)):
        for kind, pattern in _OTHER_KINDS.items():
            if pattern.match(_unmarked(start)):
                raise TableError(f"{name} is really {kind}, not a spreadsheet. Open it in Excel and save it as .xlsx.")
        yield [Sheet("", False, cache(partial(csv_grid, name, file, wanted)))]
        return
    try:
        yield _workbook(name, file, max_unpacked) if start.startswith(ZIP) else _old_workbook(name, file)
    except TableError:
        raise
    except Exception:  # A damaged workbook raises nearly anything.
        message = f"{name} is damaged, and cannot be read as an Excel file. Open it and save it as .xlsx."
        raise TableError(message) from None


def _workbook(name: str, file: BinaryIO, max_unpacked: float) -> list[Sheet]:
    from zipfile import ZipFile

    archive = ZipFile(file)
    if sum(part.file_size for part in archive.infolist()) > max_unpacked:
        raise TableError(f"{name} unpacks to more than the limit of {max_unpacked // 2**20:,} MB.")
    if any(part.endswith(".iwa") for part in archive.namelist()):
        raise TableError(f"{name} is a file of Apple's Numbers. Open it there and export it to Excel.")
    if {"content.xml", "encrypted-package"} & set(archive.namelist()):
        from runner.formats.tables.ods import ods_sheets

        return ods_sheets(name, archive)
    from runner.formats.tables.xlsx import xlsx_sheets

    return xlsx_sheets(name, archive)


def _old_workbook(name: str, file: BinaryIO) -> list[Sheet]:
    from runner.formats.tables.xls import xls_sheets

    return xls_sheets(name, file.read())


def chosen_sheet(name: str, sheets: list[Sheet], chosen: str | None, wanted: set[str], option: str) -> Sheet:
    """The sheet that is asked for, even a hidden one, or else the visible one that has the columns.

    `option` is how the person names a sheet: "sheet:" in a file, or "--sheet".
    """
    if not sheets:
        raise TableError(f"{name} has no sheet with cells.")
    if not sheets[0].title:
        if chosen is not None:
            raise SheetError(f"{name} is not an Excel file, so it has no sheets. Remove '{option.rstrip(':')}'.")
        return sheets[0]
    titles = {sheet.title: sheet for sheet in sheets}
    if chosen is not None:
        if same := [title for title in titles if title.strip().casefold() == chosen.strip().casefold()]:
            return titles[same[0]]
        close = nearest(chosen, titles)
        hint = f"Did you mean '{close[0]}'?" if close else f"It has {listing(map(repr, titles))}."
        raise SheetError(f"{name} has no sheet called '{chosen}'. {hint}")
    visible = [sheet for sheet in sheets if not sheet.is_hidden]
    if len(sheets) == len(visible) == 1:
        return sheets[0]
    used = {sheet.title: fits for sheet in visible if (fits := _has_columns(name, sheet, wanted)) is not None}
    fitting = [title for title, fits in used.items() if fits] or list(used)
    if len(fitting) > 1:
        example = f"{option} {fitting[0] if fitting[0].isalpha() else repr(fitting[0])}"
        raise SheetError(f"{name} has the sheets {listing(map(repr, fitting))}. Say which one, as in  {example}")
    if not any(used.values()):
        for sheet in sheets:
            fits = _has_columns(name, sheet, wanted) if sheet.is_hidden else None
            if fits or (fits is not None and not used):
                raise SheetError(
                    f"The sheet '{sheet.title}' of {name} is hidden. To use it, add  {option} {sheet.title!r}"
                )
    return titles[fitting[0]] if fitting else sheets[0]


def _has_columns(name: str, sheet: Sheet, wanted: set[str]) -> bool | None:
    """None if the sheet is empty."""
    top = list(islice(limited(name, rows_of(sheet.read())), TOP_ROWS))
    if not top or not wanted:
        return False if top else None
    return any(names_all(row, wanted) for row in top) or any(
        line.header.has(wanted) for line in lines_of(top, wanted) if line.kind == "header"
    )
