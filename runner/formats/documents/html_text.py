"""Writes a page's tree as the text that a browser shows."""

import re
from base64 import b64decode
from collections.abc import Callable
from functools import partial
from itertools import groupby
from typing import NamedTuple

from runner.formats.documents.content import Outline
from runner.formats.documents.html_frames import FRAMES, holds_text
from runner.formats.documents.html_generated import MEANINGFUL
from runner.formats.documents.html_icons import drawings_in, drawn_text
from runner.formats.documents.html_lists import ListMarkers
from runner.formats.documents.html_tables import ShownCell, is_layout, rows_of, text_of_table
from runner.formats.documents.html_tree import BLOCKS, CELLS, HEADINGS, LISTS, Element
from runner.formats.documents.html_widgets import widget_text
from runner.formats.documents.office.context import Caveat, ReadContext
from runner.formats.documents.office.runs import LOWERED, PLAIN, RAISED, Format, Run, runs_text
from runner.formats.documents.office.symbols import bullet, is_symbol_font, shown

# Without a break, the button that holds the question of an FAQ would run into its answer.
_OWN_LINE = BLOCKS | CELLS | {"tr", "caption", "br", "text", "button"}
_BLOCK_DISPLAYS = ("block", "flex", "grid", "list-item")
_SCRIPTS = {"sup": RAISED, "super": RAISED, "sub": LOWERED}
_AFTER_HEADING = LISTS | {"p", "table"}
_LINK = re.compile(r"\[([^\[\]]*+)\]\((?:[^\s()]|\([^\s()]*+\))*+\)")
_DATA_IMAGE = re.compile(r"data:image/(?:png|jpe?g|gif|webp);base64,")
# Smaller ones are icons and bullets.
_MIN_PICTURE_CHARACTERS = 4000
_INDENT = "  "
# An empty cell would say that there is nothing in it.
_UNNAMED = "[Picture]"


class _Line(NamedTuple):
    text: str
    # Of a heading.
    level: int = 0
    # It is set apart by empty lines, as the rows of a table are.
    is_table: bool = False
    picture: Callable[[], bytes] | None = None


class TextWriter:
    def __init__(self, context: ReadContext, absolute: Callable[[str], str]) -> None:
        self._context, self._absolute = context, absolute
        self._lines: list[_Line] = []
        self._runs: list[Run] = []
        self._markers = ListMarkers(context)
        # The numbers of list items whose first line is yet to come.
        self._marker, self._depth = "", 0
        self._preformatted = 0

    def outline(self, root: Element, title: str) -> Outline:
        outline, texts = Outline(), list[str]()
        outline.title = title
        for line in [*self._lines_of(root, PLAIN), _Line("", is_table=True)]:
            if line.level or line.is_table:
                outline.add("\n".join(texts))
                texts = []
            if line.picture:
                outline.picture(line.picture)
            elif line.level:
                # Site generators end a heading with a link to itself.
                outline.heading(line.level, line.text.removesuffix("¶").removesuffix(" #"))
            elif line.is_table:
                outline.add(line.text)
            elif line.text.strip("☐☒ "):
                # A box with no label is a switch for a menu.
                texts.append(line.text)
        return outline

    def _lines_of(self, element: Element, format_: Format) -> list[_Line]:
        """What an element holds, apart from the lines before it."""
        outer = self._lines, self._runs, self._marker, self._depth
        self._lines, self._runs, self._marker, self._depth = [], [], "", 0
        self._write_children(element, format_)
        self._end_line()
        lines, (self._lines, self._runs, self._marker, self._depth) = self._lines, outer
        return lines

    def _end_line(self) -> None:
        if not self._runs:
            return
        # One link may hold many lines, each of which repeats its address.
        self._context.count(
            sum(len(link) for link, _ in groupby(run.link for run in self._runs) if link[:5] != "data:")
        )
        text, self._runs = runs_text(self._runs).replace("\u200b", ""), []
        if text := text.strip("\r\n").rstrip() if self._preformatted else " ".join(text.split()):
            indent = _INDENT * (self._depth - bool(self._marker))
            self._lines.append(_Line(f"{indent}{self._marker}{text}"))
            self._marker = ""

    def _add(self, text: str, format_: Format) -> None:
        self._runs.append(Run(text, format_.is_struck, format_.script, format_.link))

    def _write_children(self, element: Element, format_: Format) -> None:
        self._write_generated(element, "before", format_)
        for child in element.children:
            if isinstance(child, Element):
                self._write(child, self._format_of(child, format_))
            else:
                text = child if self._preformatted else re.sub(r"\s+", " ", child)
                self._add(shown(text, format_.font, self._context) if format_.font else text, format_)
        self._write_generated(element, "after", format_)

    def _write_generated(self, element: Element, side: str, format_: Format) -> None:
        if element.generated and MEANINGFUL.search(text := element.generated.get(side, "")):
            self._context.count(len(text))
            # A currency sign stands against its figure, and a word or a tick apart.
            self._add(text if text in "$£€¥%" else f" {text} ", format_)

    def _format_of(self, element: Element, format_: Format) -> Format:
        tag = element.tag
        if tag in ("del", "s", "strike") or "line-through" in element.css("text-decoration"):
            format_ = format_._replace(is_struck=True)
        if tag not in _OWN_LINE and (script := _SCRIPTS.get(tag) or _SCRIPTS.get(element.css("vertical-align"))):
            format_ = format_._replace(script=script)
        if font := (element.css("font-family") or element.get("face")).partition(",")[0]:
            format_ = format_._replace(font=font if is_symbol_font(font) else "")
        if tag == "a" and (link := element.get("href")):
            format_ = format_._replace(link=self._absolute(link))
        return format_

    def _write(self, element: Element, format_: Format) -> None:
        tag = element.tag
        if (text := widget_text(element)) is not None:
            self._add(text, format_)
            if tag == "img":
                self._note_picture(element.get("src"))
        elif tag in FRAMES and holds_text(element):
            self._context.warn(Caveat.FRAME)
        elif element.css("mso-list") == "ignore" or _is_word_bullet(element, format_, self._runs):
            # Word writes out each number and bullet itself.
            self._add(f"{_word_marker(element.text(), format_.font)} ", PLAIN)
        elif tag in _OWN_LINE or (element.css("display") in _BLOCK_DISPLAYS and not element.css("float")):
            self._end_line()
            self._write_block(element, format_)
            self._end_line()
        else:
            edge = " " if tag == "label" or element.css("display") not in ("", "inline") else ""
            opening, closing = ("“", "”") if tag == "q" else (" (", ")") if tag == "rt" else (edge, edge)
            self._runs += [Run(opening)] if opening else []
            self._write_children(element, format_)
            self._runs += [Run(closing)] if closing else []

    def _write_block(self, element: Element, format_: Format) -> None:
        tag = element.tag
        if tag in HEADINGS or (tag == "p" and _is_title(element)):
            self._write_heading(element, format_)
        elif tag == "table":
            self._write_table(element, format_)
        elif tag in LISTS:
            self._markers.enter(element)
            self._write_children(element, format_)
            self._markers.leave()
        elif tag == "li":
            self._marker += self._markers.next_marker(element)
            # Google Docs and editors put a nested list beside its item, and not in it.
            outer, self._depth = self._depth, max(self._depth + 1, self._markers.level)
            self._write_children(element, format_)
            self._end_line()
            self._marker, self._depth = "", outer
        else:
            keeps_lines = tag == "pre" or element.css("white-space") in ("pre", "pre-line")
            self._preformatted += keeps_lines
            self._write_children(element, format_)
            self._end_line()
            self._preformatted -= keeps_lines

    def _write_heading(self, element: Element, format_: Format) -> None:
        # A heading whose end tag was left out holds the text that follows it.
        blocks = (
            at for at, one in enumerate(element.children) if isinstance(one, Element) and one.tag in _AFTER_HEADING
        )
        end = next(blocks, 0) or len(element.children)
        head = Element("span", children=element.children[:end])
        head = head if head.text() else element
        lines = self._lines_of(head, format_)
        linked = " ".join(line.text for line in lines if not line.picture)
        title = _LINK.sub(r"\1", linked)
        level = int(element.tag[1]) if element.tag in HEADINGS else 1
        marker, self._marker = self._marker.removeprefix("- "), ""
        self._lines += [_Line(f"{marker}{title}", level), *(line for line in lines if line.picture)] if title else lines
        if title != linked and "#" not in linked.rpartition("](")[2]:
            self._lines.append(_Line(linked))
        if head is not element:
            self._write_children(Element("span", children=element.children[end:]), format_)

    def _write_table(self, table: Element, format_: Format) -> None:
        groups, others = rows_of(table)
        self._write_children(Element("div", children=others), format_)
        self._end_line()
        if self._marker.strip("- "):
            self._lines.append(_Line(self._marker.strip()))
        lines: dict[Element, list[_Line]] = {}
        for group in groups:
            for row in group.rows:
                for cell in row.cells:
                    lines[cell] = self._lines_of(cell, self._format_of(cell, self._format_of(row.element, format_)))
        for cell in (cell for cell, held in lines.items() if not held):
            lines[cell] += [_Line(text)] if (text := drawn_text(cell)) else []
        unnamed = {cell: drawings for cell, held in lines.items() if not held and (drawings := drawings_in(cell))}
        cells = {cell: _shown_cell(held) for cell, held in lines.items()}
        # A table that lays out a page has logos and rules, but seldom icons.
        icons = [cell for cell, drawings in unnamed.items() if any(_is_icon(one, cell) for one in drawings)]
        if is_layout(groups, cells | dict.fromkeys(icons, ShownCell(_UNNAMED, has_structure=False))):
            self._lines += [line for held in lines.values() for line in held]
        else:
            if unnamed:
                self._context.warn(Caveat.DRAWN_CELL)
            cells |= dict.fromkeys(unnamed, ShownCell(_UNNAMED, has_structure=False))
            self._context.count(len(text := text_of_table(groups, cells)))
            self._lines += [_Line(text, is_table=True)]
            self._lines += [line for held in lines.values() for line in held if line.picture]
        self._marker = ""

    def _note_picture(self, source: str) -> None:
        if len(source) > _MIN_PICTURE_CHARACTERS and (found := _DATA_IMAGE.match(source)):
            self._lines.append(_Line("", picture=partial(_unpacked, source[found.end() :])))


def _unpacked(text: str) -> bytes:
    try:
        return b64decode(f"{text}==")
    except ValueError:
        return b""


def _is_icon(drawing: Element, cell: Element) -> bool:
    return drawing.tag != "img" and (drawing is not cell or bool(cell.generated or cell.classes))


def _is_title(paragraph: Element) -> bool:
    """The Title style of Word, or that of Google Docs, which also gives it an id."""
    return "MsoTitle" in paragraph.classes or ("title" in paragraph.classes and paragraph.get("id").startswith("h."))


def _is_word_bullet(element: Element, format_: Format, runs: list[Run]) -> bool:
    """Word's filtered HTML has only this to show for a list: one sign, and then a gap in a small font."""
    if element.tag != "span" or len(runs) > 2 or any(run.text.strip() for run in runs) or len(element.children) > 3:
        return False
    return any("7.0pt" in one.get("style") for one in element.elements()) and len(element.text()) == 1


def _word_marker(text: str, font: str) -> str:
    return bullet(text, font) if len(text) == 1 and (font or text in "o·§") else text


def _shown_cell(lines: list[_Line]) -> ShownCell:
    # A table within a cell goes in brackets, so that its labels are not taken for those of the row.
    texts = ("(" + line.text.replace("\n\n", " / ") + ")" if line.is_table else line.text for line in lines)
    return ShownCell(" ".join(filter(None, texts)), has_structure=any(line.level or line.is_table for line in lines))
