"""Reads CSV and Excel files, a section to a row. The bytes tell which it is, since exports are often misnamed."""

from collections.abc import Iterator

from runner.formats.documents.content import Content, RawDocument, Section, UnreadableDocument, labelled_cells
from runner.formats.tables import Sheet, TableError, read_sheets


def read(document: RawDocument) -> Content:
    document.check_archive()
    try:
        sheets, warning = read_sheets(document.source, document.data)
    except TableError as error:
        raise UnreadableDocument(str(error)) from None
    if not document.data.startswith(b"PK\x03\x04"):
        warning = document._replace(charset=None).encoding_warning("In Excel, save it as CSV UTF-8 or as .xlsx.")
    return Content(_sections(sheets), warning)


def _sections(sheets: list[Sheet]) -> Iterator[Section]:
    """Lazy: each row repeats the names of its columns, so a small file can give a great deal of text."""
    for sheet in sheets:
        within = f"{sheet.title} > " if len(sheets) > 1 else ""
        header = sheet.rows[sheet.header][1]
        for index, (number, row) in enumerate(sheet.rows):
            if index < sheet.header or index == sheet.header == len(sheet.rows) - 1:
                yield Section(f"{within}row {number}", " | ".join(filter(None, row)))
            elif row != header:
                yield Section(f"{within}row {number}", "\n".join(labelled_cells(header, row)))
