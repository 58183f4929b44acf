"""Makes workbooks for tests, and reads them as documents."""

import io
import zipfile

import openpyxl

from runner.formats.documents.reader import read_bytes
from runner.formats.documents.registry import loader_for


def workbook(*rows, merged=(), formats=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for span in merged:
        book.active.merge_cells(span)
    for place, code in (formats or {}).items():
        book.active[place].number_format = code
    return book


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def rewritten(data, *changes):
    """The zip file with each pair of old and new bytes swapped in all its parts."""
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        for name in old.namelist():
            part = old.read(name)
            for before, after in changes:
                part = part.replace(before, after)
            new.writestr(name, part)
    return file.getvalue()


def document(content, name="a.xlsx"):
    data = content if isinstance(content, bytes) else content.encode() if isinstance(content, str) else saved(content)
    return read_bytes(data, name, loader_for(name))


def texts(content, name="a.xlsx"):
    return [passage.text.replace("\n", "; ") for passage in document(content, name).passages]
