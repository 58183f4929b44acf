"""Reads CSV, Excel and OpenDocument spreadsheets, a section to a row. What is hidden is left out."""

import io
from collections.abc import Iterator
from typing import NamedTuple

from runner.core.text import listing, shorten
from runner.formats.documents.content import Content, Part, Picture, RawDocument, Section, UnreadableDocument
from runner.formats.links import link_text
from runner.formats.signatures import ZIP
from runner.formats.tables.columns import Header
from runner.formats.tables.layout import Line, lines_of
from runner.formats.tables.rows import MAX_CELLS, Row, TableError, column_letters, limited, link_of
from runner.formats.tables.sheets import Grid, rows_of, unread_parts, unsaved_formulas
from runner.formats.tables.side_by_side import strips_of
from runner.formats.tables.workbooks import is_web_page, open_sheets
from runner.formats.wording import numbered, some

_MAX_CAPTION = 100
_MAX_NAME = 40


class _Sheet(NamedTuple):
    title: str
    grid: Grid
    # Without those that are hidden by hand.
    rows: list[Row]
    drawings: list[Section | Picture]


def read(document: RawDocument) -> Content:
    if is_web_page(document.data):
        # As many programs export "to Excel".
        from runner.formats.documents import html

        return html.read(document)
    if document.data.startswith(ZIP):
        document.check_archive()
    try:
        sheets, warnings = _visible_sheets(document.source, document.data)
    except TableError as error:
        raise UnreadableDocument(str(error)) from None
    return Content(_parts(sheets), " ".join(filter(None, warnings)))


def _visible_sheets(name: str, data: bytes) -> tuple[list[_Sheet], list[str]]:
    found, room = list[_Sheet](), MAX_CELLS
    warnings, unsaved, left_out, folded = list[str](), list[str](), list[str](), list[str]()
    unread = set[str]()
    with open_sheets(name, io.BytesIO(data), set()) as sheets:
        for title, is_hidden, read_grid in sheets:
            if is_hidden:
                left_out.append(f"the sheet '{title}'")
                continue
            grid, within = read_grid(), f" of '{title}'" * (len(sheets) > 1)
            rows = list(limited(name, rows_of(grid), room))
            room -= sum(max(len(row.cells), 1) for row in rows)
            left_out += [f"{part}{within}" for part in _hidden_parts(grid, rows)]
            if unclear := [row.number for row in rows if grid.why_hidden(row) == "unclear"]:
                folded.append(f"{numbered('row', unclear)}{within}")
            warnings.append(grid.warning)
            unread |= grid.unread
            unsaved += [f"{title}!{cell}" if len(sheets) > 1 else cell for cell in grid.unsaved]
            drawings = [
                Section("text box", one) if isinstance(one, str) else Picture("", one) for one in grid.drawings() if one
            ]
            if (rows := [row for row in rows if grid.why_hidden(row) != "by hand"]) or drawings:
                found.append(_Sheet(title, grid, rows, list(drawings)))
    if left_out:
        warnings.append(
            f"{name} has hidden parts, which are left out: {listing(left_out)}. Unhide them to have them read."
        )
    warnings.append(unread_parts(name, unread))
    if any(sheet.grid.has_unread_drawings for sheet in found):
        warnings.append(f"{name} has text boxes or pictures, which are not read in an .xls file. Save it as .xlsx.")
    if folded:
        warnings.append(f"{name} has rows that a filter or a group may be hiding, which are read: {some(folded)}.")
    return found, [*warnings, unsaved_formulas(name, unsaved)]


def _hidden_parts(grid: Grid, rows: list[Row]) -> Iterator[str]:
    if grid.hidden_columns and (used := {at for row in rows for at in row.filled() if at in grid.hidden_columns}):
        yield f"column{'s' * (len(used) > 1)} {some([column_letters(at) for at in sorted(used)])}"
    if numbers := [row.number for row in rows if grid.why_hidden(row) == "by hand"]:
        yield numbered("row", numbers)


def _parts(sheets: list[_Sheet]) -> Iterator[Part]:
    """Lazy: each row repeats the names of its columns, so a small file can give a great deal of text."""
    for sheet in sheets:
        within = [sheet.title] * (len(sheets) > 1)
        strips = strips_of(sheet.rows, sheet.grid)
        for strip in strips:
            lines = list(lines_of(strip.rows, set(), sheet.grid.hidden_columns))
            yield from _sections(lines, within, is_alone=len(strips) == 1)
        for part in sheet.drawings:
            yield part._replace(location=" > ".join(filter(None, [*within, part.location])))


def _sections(lines: list[Line], within: list[str], is_alone: bool) -> Iterator[Section]:
    # Where a sheet has several tables or subheadings, a row means little without the one that it is under.
    is_alone &= sum(line.kind == "header" for line in lines) == 1
    caption, has_names, has_records = "", True, {line.header for line in lines if line.kind == "record"}
    for at, (kind, row, header) in enumerate(lines):
        following = lines[at + 1].kind if at + 1 < len(lines) else None
        if kind == "header":
            has_names = header.verdict == "names"
            caption = caption if at and lines[at - 1].kind == "title" else ""
            if (has_names or _may_be_names(header)) and header in has_records:
                continue
        if kind == "record" and has_names:
            text = "\n".join(_labelled(row, header))
        else:
            rows = header.rows if kind == "header" else [row]
            if kind == "record" and _may_be_names(header):
                rows = [header.main, row]
            in_columns = kind in ("header", "record") and not has_names
            text = "\n".join(" | ".join(_visible(one, header, in_columns)).strip() for one in rows)
        is_first_title = kind == "title" and not (at and lines[at - 1].kind == "title" and not row.after_gap)
        if (is_first_title and not is_alone) or (kind == "note" and following == "record"):
            caption = shorten(text, _MAX_CAPTION)
        under = [caption] if caption and kind == "record" else []
        yield Section(" > ".join([*within, *under, f"row {row.number}"]), text)


def _may_be_names(header: Header) -> bool:
    """Such a row is put above each of the others as it is, which is true whether it holds names or values."""
    cells = header.main.filled().values()
    return header.verdict == "unclear" and len(cells) > 1 and max(map(len, cells)) <= _MAX_NAME


def _visible(row: Row, header: Header, in_columns: bool) -> Iterator[str]:
    """Each cell once. A merged one shows if any of its columns does."""
    shown, filled = "", row.filled()
    # Without names, only its place says what a value belongs to.
    places = range(max(filled, default=0)) if in_columns and len(filled) > 1 else ()
    for at, cell in enumerate(row.cells):
        column = header.column(at)
        if column.is_hidden or (row.continues(at) and cell is shown):
            continue
        if cell or (at in places and column.is_named):
            yield link_text(shown := cell, link_of(cell))


def _labelled(row: Row, header: Header) -> Iterator[str]:
    """Each cell with its column's name, so that a row can be understood far from the header."""
    for at, cell in enumerate(header.values(row)):
        if cell and not (column := header.column(at)).is_hidden:
            text = link_text(cell, link_of(cell))
            yield f"{column.heading}: {text}" if column.parts else text
