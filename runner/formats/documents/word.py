"""Reads a Word file, a section to a heading."""

import io
import re
from collections.abc import Iterator
from typing import Any

import docx
from docx.oxml.parser import parse_xml

from runner.formats.documents.content import Content, Outline, RawDocument, Section, labelled_cells

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_MARKS = {f"{_W}tab": "\t", f"{_W}br": "\n", f"{_W}cr": "\n", f"{_W}noBreakHyphen": "-"}
_MAX_LABEL = 100
# Settings, what tracked changes took out, and the second copy of a text box.
_NOT_TEXT = ("}pPr", "}del", "}moveFrom", "}Fallback")


def read(document: RawDocument) -> Content:
    document.check_archive()
    word, outline = docx.Document(io.BytesIO(document.data)), Outline()
    levels = {style.style_id: _style_level(style) for style in word.styles}
    # The library's own text leaves out content controls, text boxes and tracked insertions.
    for block in _within(word.element.body, "p", "tbl"):
        if block.tag == f"{_W}tbl":
            outline.add(_table_text(block))
        elif (level := levels.get(block.style) or _outline_level(block)) is not None:
            outline.heading(level, _text(block))
        else:
            outline.add(_text(block))
    sections = outline.finish()
    for link in word.part.rels.values():
        if (kind := link.reltype.rpartition("/")[2]) in ("footnotes", "endnotes"):
            sections.append(Section(kind.title(), _text(parse_xml(link.target_part.blob))))
    return Content(sections)


def _style_level(style: Any) -> int | None:
    if style.name == "Title":
        return 1
    if named := re.fullmatch(r"heading (\d)", style.name or "", re.IGNORECASE):
        return int(named[1]) + 1
    return _outline_level(style.element)


def _outline_level(element: Any) -> int | None:
    """The level of a heading, with 1 kept for the title. Word counts from 0, with 9 for ordinary text."""
    found = element.find(f"{_W}pPr/{_W}outlineLvl")
    return None if found is None or (level := int(found.get(f"{_W}val"))) >= 9 else level + 2


def _within(element: Any, *names: str) -> Iterator[Any]:
    """The outermost elements of these names."""
    for child in element:
        if str(child.tag).removeprefix(_W) in names:
            yield child
        elif not str(child.tag).endswith(_NOT_TEXT):
            yield from _within(child, *names)


def _text(element: Any) -> str:
    if element.tag == f"{_W}t":
        return str(element.text or "")
    inner = "".join(_text(child) for child in element if not str(child.tag).endswith(_NOT_TEXT))
    if element.tag == f"{_W}r":
        return _as_formatted(inner, element.find(f"{_W}rPr"))
    if element.tag == f"{_W}p":
        # Word cuts a struck-out phrase into runs wherever it was edited.
        return inner.replace("~~~~", "") + "\n"
    return _MARKS.get(element.tag, inner)


def _as_formatted(text: str, settings: Any) -> str:
    """Applies the formatting that changes what a text says: a struck-out price is not the price."""
    values = {} if settings is None else {str(one.tag).removeprefix(_W): one.get(f"{_W}val") for one in settings}
    on = {name for name, value in values.items() if value not in ("0", "false", "off")}
    if "vanish" in on:
        return ""
    if on & {"strike", "dstrike"} and text:
        return f"~~{text}~~"
    return f"^{text}" if values.get("vertAlign") == "superscript" and text[:1].isdigit() else text


def _table_text(table: Any) -> str:
    rows: list[list[str]] = []
    for row in _within(table, "tr"):
        cells: list[str] = []
        for cell in _within(row, "tc"):
            above = rows[-1][len(cells) :] if rows and cell.vMerge == "continue" else []
            cells += [above[0] if above else " ".join(_text(cell).split()), *[""] * (min(cell.grid_span, 64) - 1)]
        rows.append(cells)
    # Two columns are as often a list of labels and values, which has no header.
    if len(rows) > 1 and len(rows[0]) > 2 and all(rows[0][1:]) and max(map(len, rows[0])) <= _MAX_LABEL:
        body = ["; ".join(labelled_cells(rows[0], row)) for row in rows[1:]]
        return "\n\n".join([" | ".join(rows[0]), *body])
    return "\n\n".join(" | ".join(filter(None, row)) for row in rows)
