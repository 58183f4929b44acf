"""Reads the tables that a PDF describes in its tags, as Word, Google Docs and browsers write them."""

from collections import defaultdict
from collections.abc import Iterator
from ctypes import c_float
from typing import Any

import pypdfium2.raw as pdfium

from runner.formats.documents.layout.table import PlacedCell
from runner.formats.documents.layout.words import Word
from runner.formats.documents.pdf.engine import string_of

# Each page lists the children of an element that are on other pages too, so more would take quadratic time.
_MAX_CHILDREN, _MAX_DEPTH, _MAX_SPAN, _MAX_COLUMNS = 2000, 40, 100, 60


def tagged_tables(page: Any, words: list[Word], content_ids: dict[int, int]) -> list[list[PlacedCell]]:
    """The cells of each innermost table. `content_ids` has the tag's number for each `order` of a word."""
    by_id = defaultdict(list)
    for word in words:
        by_id[content_ids.get(word.order)].append(word)
    if not content_ids or not (tree := pdfium.FPDF_StructTree_GetForPage(page)):
        return []
    try:
        count = min(_MAX_CHILDREN, pdfium.FPDF_StructTree_CountChildren(tree))
        roots = [pdfium.FPDF_StructTree_GetChildAtIndex(tree, index) for index in range(count)]
        return [_cells(table, by_id) for root in roots if root for table in _tables(root, 0)]
    finally:
        pdfium.FPDF_StructTree_Close(tree)


def _children(element: Any) -> list[Any]:
    """A child with nothing on this page is null."""
    count = pdfium.FPDF_StructElement_CountChildren(element)
    return [pdfium.FPDF_StructElement_GetChildAtIndex(element, at) for at in range(count * (count <= _MAX_CHILDREN))]


def _kind(element: Any) -> str:
    return string_of(pdfium.FPDF_StructElement_GetType, element) if element else ""


def _tables(element: Any, depth: int) -> list[Any]:
    children = _children(element) if depth < _MAX_DEPTH else []
    inner = [table for child in children if child for table in _tables(child, depth + 1)]
    return inner or [element] * (_kind(element) == "Table")


def _cells(table: Any, words: dict[int | None, list[Word]]) -> list[PlacedCell]:
    groups = (_children(one) if _kind(one) in ("THead", "TBody", "TFoot") else [one] for one in _children(table))
    rows = [row for group in groups for row in group if _kind(row) == "TR"]
    cells = []
    # For each column, the first row in which it is free again.
    free_from: dict[int, int] = defaultdict(int)
    for number, row in enumerate(rows):
        column = 0
        for cell in _children(row):
            while free_from[column] > number:
                column += 1
            if column > _MAX_COLUMNS:
                return []
            down, across = (_span(cell, name) for name in (b"RowSpan", b"ColSpan"))
            own = [word for one in _content_ids(cell, 0) for word in words.pop(one, ())] if cell else []
            cells.append(PlacedCell(own, number, column, down, across, _kind(cell) == "TH"))
            free_from |= dict.fromkeys(range(column, column + across), number + down)
            column += across
    return [cell for cell in cells if cell.words]


def _span(cell: Any, name: bytes) -> int:
    for index in range(pdfium.FPDF_StructElement_GetAttributeCount(cell) if cell else 0):
        attributes = pdfium.FPDF_StructElement_GetAttributeAtIndex(cell, index)
        value = pdfium.FPDF_StructElement_Attr_GetValue(attributes, name)
        if value and pdfium.FPDF_StructElement_Attr_GetNumberValue(value, number := c_float()):
            return round(max(1, min(_MAX_SPAN, number.value)))
    return 1


def _content_ids(element: Any, depth: int) -> Iterator[int]:
    for index, child in enumerate(_children(element) if depth < _MAX_DEPTH else ()):
        if child:
            yield from _content_ids(child, depth + 1)
        elif (number := pdfium.FPDF_StructElement_GetChildMarkedContentID(element, index)) >= 0:
            yield number
