"""Walks the paragraphs, lists, tables and shapes of an OpenDocument file."""

import re
from typing import NamedTuple
from xml.etree.ElementTree import Element

from runner.formats.documents.office.blocks import Block, description_blocks, figure_blocks, link_blocks
from runner.formats.documents.office.context import Caveat
from runner.formats.documents.office.lists import ListCounter
from runner.formats.documents.office.package import Package
from runner.formats.documents.office.runs import PLAIN, Format
from runner.formats.documents.office.story import PAGE_NUMBER, Story
from runner.formats.documents.office.xml_tree import all_text, integer, is_true
from runner.formats.documents.opendocument.controls import control_text, fieldmark_text
from runner.formats.documents.opendocument.numbering import Numbering
from runner.formats.documents.opendocument.objects import read_object
from runner.formats.documents.opendocument.styles import Styles, inches
from runner.formats.documents.opendocument.tables import read_table

_SPACES = re.compile(r"[ \t\r\n]+")
_CHARACTERS = {"text:s": " ", "text:tab": "\t", "text:line-break": "\n"}
_PARAGRAPHS = ("text:p", "text:h")
_COMMENTS = ("office:annotation", "annotation")
_NOT_TEXT = {
    "text:tracked-changes",
    "text:number",
    "text:ruby-text",
    "text:script",
    "office:forms",
    "office:binary-data",
    "svg:title",
    "svg:desc",
}


class _List(NamedTuple):
    counter: ListCounter
    style: str | None
    depth: int


class BodyReader:
    def __init__(self, package: Package, styles: Styles, root: Element) -> None:
        self.styles, self.context, self._package = styles, package.context, package
        self._numbering = Numbering(styles, self.context)
        self._controls = {one.get("id"): one for forms in root.iter("office:forms") for one in forms.iter()}

    def blocks(self, container: Element, style: Format = PLAIN) -> list[Block]:
        story = Story(self.context)
        for element in container:
            self._block(element, story, style)
        return story.finish()

    def shape_blocks(self, shape: Element) -> list[Block]:
        self._shape(shape, story := Story(self.context), PLAIN)
        return story.finish()

    def _block(self, element: Element, story: Story, style: Format) -> None:
        match element.tag:
            case "text:p" | "text:h":
                self._paragraph(element, story, style)
            case "text:list":
                self._list(element, story, style, _List(self._numbering.counter(element), None, 0))
            case "text:numbered-paragraph":
                depth = max(0, integer(element.get("level")) - 1)
                place = _List(self._numbering.counter(element), element.get("style-name"), depth)
                self._item(element, story, style, place)
            case "table:table":
                story.add_blocks(read_table(element, self.blocks, self.styles, self.context))
            case tag if tag.startswith("draw:"):
                self._shape(element, story, style)
                story.end_paragraph()
            case tag if tag not in _NOT_TEXT and not tag.endswith("-source") and not _is_hidden(element):
                for child in element:
                    self._block(child, story, style)

    def _list(self, element: Element, story: Story, style: Format, place: _List, restarts: bool = False) -> None:
        place = place._replace(style=element.get("style-name", place.style))
        for at, item in enumerate(element):
            number = self._numbering.start(place.style, place.depth) if restarts and not at else None
            self._item(item, story, style, place, number)

    def _item(self, item: Element, story: Story, style: Format, place: _List, number: int | None = None) -> None:
        parts = [one for one in item if one.tag not in ("text:number", "text:soft-page-break")]
        has_sublist = False
        for part in parts:
            if part.tag == "text:list":
                restarts = has_sublist and not is_true(part.get("continue-numbering"))
                self._list(part, story, style, place._replace(depth=place.depth + 1), restarts)
                has_sublist = True
            elif part.tag not in _PARAGRAPHS:
                self._block(part, story, style)
            elif part is not parts[0] or item.tag == "text:list-header":
                self._paragraph(part, story, style, "")
            else:
                usual = self.styles.settings("paragraph", part.get("style-name")).get("list-style-name")
                name = item.get("style-override") or place.style or usual
                label = self._numbering.item_label(place.counter, name, place.depth, _start_value(item, number))
                self._paragraph(part, story, style, label, place.depth)

    def _paragraph(
        self, element: Element, story: Story, style: Format, label: str | None = None, depth: int = 0
    ) -> None:
        """`label` is None outside a list."""
        settings = self.styles.settings("paragraph", name := element.get("style-name"))
        level = integer(settings["heading"]) if "heading" in settings else None
        if element.tag == "text:h":
            level = max(1, integer(element.get("outline-level"))) if level != 0 else level
            is_numbered = not is_true(element.get("is-list-header")) and settings.get("list-style-name") != ""
            if label is None and is_numbered and level:
                label = self._numbering.heading_label(level - 1, _start_value(element, None))
        holders = (element, *element.findall("text:span"))
        if any(_is_hidden(mark) for holder in holders for mark in holder.findall("text:hidden-paragraph")):
            return
        self._inline(element, story, style := self.styles.format(style, "paragraph", name))
        story.end_paragraph("" if style.is_hidden and not story.has_text() else label or "", depth, level)

    def _inline(self, parent: Element, story: Story, style: Format) -> None:
        story.add(_SPACES.sub(" ", parent.text or ""), style)
        for element in parent:
            match element.tag:
                case "text:span":
                    self._inline(element, story, self.styles.format(style, "text", element.get("style-name")))
                case "text:a":
                    self._inline(element, story, style._replace(link=element.get("href", "")))
                case "text:note":
                    blocks = [block for body in element.findall("text:note-body") for block in self.blocks(body)]
                    story.add_note(all_text(element.find("text:note-citation")), blocks, style)
                case "text:page-number" | "text:page-count" if self.context.in_margin:
                    story.add(PAGE_NUMBER)
                case "field:fieldmark" | "field:fieldmark-start":
                    story.add_literal(fieldmark_text(element), style)
                case tag if tag in _CHARACTERS:
                    story.add(_CHARACTERS[tag], style)
                case tag if tag in _COMMENTS:
                    self.context.warn(Caveat.COMMENT)
                case tag if tag.startswith("draw:"):
                    self._shape(element, story, style)
                case tag if tag not in _NOT_TEXT and not _is_hidden(element):
                    # A field, which has saved its text.
                    self._inline(element, story, style)
            story.add(_SPACES.sub(" ", element.tail or ""), style)

    def _shape(self, shape: Element, story: Story, style: Format) -> None:
        if style.is_hidden or shape.get("display") in ("none", "printer") or is_true(shape.get("placeholder")):
            return
        if shape.tag == "draw:control":
            story.add_literal(control_text(self._controls.get(shape.get("control"))), style)
            return
        if shape.tag in ("draw:a", "draw:g"):
            story.attach(link_blocks(self.blocks(shape), shape.get("href", "")))
            return
        # A frame offers one thing in several forms, the best first.
        shown = next((one for one in shape if one.tag not in _NOT_TEXT), shape) if shape.tag == "draw:frame" else shape
        blocks = description_blocks(all_text(shape.find("svg:desc")) or all_text(shape.find("svg:title")))
        if shown.tag.startswith("draw:object"):
            if isinstance(found := read_object(shown, self._package), str):
                story.add_literal(found, style)
                return
            blocks += found
        elif shown.tag == "draw:image":
            size = inches(shape.get("width")), inches(shape.get("height"))
            # A drawing in SVG is followed by a copy in pixels.
            picture = shape.findall("draw:image")[-1] if shown is not shape else shown
            blocks += figure_blocks(self._package.loader(picture.get("href", "")), size if all(size) else None)
            blocks += self.blocks(shown)
        elif shown.tag == "table:table":
            blocks = read_table(shown, self.blocks, self.styles, self.context)
        else:
            family = "presentation" if shape.get("class") else "graphic"
            blocks = self.blocks(shown, self.styles.format(PLAIN, family, shape.get("style-name"))) or blocks
        story.attach(blocks)


def _start_value(element: Element, default: int | None) -> int | None:
    start = integer(element.get("start-value"), -1)
    return default if start < 0 else start


def _is_hidden(element: Element) -> bool:
    """A section or a field that is set not to show, or whose condition held when the file was saved."""
    return element.get("display") == "none" or is_true(element.get("is-hidden"))
