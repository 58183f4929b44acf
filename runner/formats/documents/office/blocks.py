"""Paragraphs, tables and pictures, and how they become a document's sections."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from runner.formats.documents.content import Content, Outline, Picture, Section
from runner.formats.documents.office.context import ReadContext
from runner.formats.links import link_text

TITLE_LEVEL = 0
# In inches. A picture that is smaller both ways is an icon, and one that is thinner is a rule.
_ICON_SIZE, _RULE_SIZE = 0.6, 0.15
# Libraries put the file's name where its description belongs.
_FILE_NAME = re.compile(r"\.(?:png|jpe?g|gif|bmp|tiff?|[ew]mf|svg|webp)$", re.IGNORECASE)


class Paragraph(NamedTuple):
    text: str
    # For a heading: TITLE_LEVEL, or from 1.
    level: int | None = None
    is_bold: bool = False


class Note(NamedTuple):
    """A footnote or endnote. It follows the paragraph or table that refers to it, to be in the same passage."""

    text: str


class Table(NamedTuple):
    text: str


class Figure(NamedTuple):
    load: Callable[[], bytes]


Block = Paragraph | Note | Table | Figure


def named_level(style_name: str) -> int | None:
    """The level of a built-in style. Files have these names in English, whatever the program's language."""
    named = re.fullmatch(r"title|heading(?: |_20_)?([1-9])", style_name, re.IGNORECASE)
    return int(named[1] or TITLE_LEVEL) if named else None


def inline_text(blocks: Iterable[Block]) -> str:
    """The blocks on one line, as in a cell or a note."""
    pieces: list[str] = []
    for block in blocks:
        if isinstance(block, Table):
            pieces += [f"({row})" for row in block.text.split("\n\n")]
        elif isinstance(block, Paragraph):
            for line in filter(None, map(str.strip, block.text.splitlines())):
                # 10 above 200 is not 10 200.
                pieces += ["/", line] if pieces and pieces[-1][-1].isdigit() and line[0].isdigit() else [line]
    return " ".join(pieces)


def note_blocks(mark: str, blocks: list[Block]) -> list[Block]:
    text = inline_text(blocks)
    notes = [Note(f"[^{mark}]: {text}" if mark else text)] if text else []
    return [*notes, *(one for one in blocks if isinstance(one, Figure))]


def description_blocks(description: str) -> list[Block]:
    text = " ".join(description.split())
    return [Paragraph(f"[Picture: {text}]")] if text and not _FILE_NAME.search(text) else []


def link_blocks(blocks: list[Block], address: str) -> list[Block]:
    """A shape or picture that is a link as a whole, such as a button."""
    if not address or address.startswith("#"):
        return blocks
    if blocks and isinstance(first := blocks[0], Paragraph) and "](" not in first.text:
        return [first._replace(text=link_text(first.text, address)), *blocks[1:]]
    return [*blocks, Paragraph(link_text("Link", address))]


def figure_blocks(load: Callable[[], bytes] | None, inches: tuple[float, float] | None) -> list[Block]:
    is_ornament = inches is not None and (max(inches) < _ICON_SIZE or min(inches) < _RULE_SIZE)
    return [] if load is None or is_ornament else [Figure(load)]


def sections(blocks: Iterable[Block]) -> list[Section | Picture]:
    """A section to a heading."""
    outline = Outline()
    for block in blocks:
        if isinstance(block, Figure):
            outline.picture(block.load)
        elif isinstance(block, Paragraph) and block.level is not None:
            outline.heading(block.level + 1, block.text)
        else:
            outline.add(block.text)
    return [*outline.finish(), *outline.pictures]


def located(location: str, blocks: list[Block]) -> Iterator[Section | Picture]:
    """One section, whatever headings it has."""
    if text := "\n\n".join(block.text for block in blocks if not isinstance(block, Figure)):
        yield Section(location, text)
    yield from (Picture(location, block.load) for block in blocks if isinstance(block, Figure))


def distinct(blocks: Iterable[Block]) -> list[Block]:
    return list(dict.fromkeys(one._replace(is_bold=False) if isinstance(one, Paragraph) else one for one in blocks))


def page_content(body: list[Block], headers: list[Block], footers: list[Block], context: ReadContext) -> Content:
    margins = [*located("Page header", distinct(headers)), *located("Page footer", distinct(footers))]
    return Content([*sections(body), *margins], context.warning())
