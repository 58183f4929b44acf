"""Walks the paragraphs, runs and tables of a Word file's body, or of a cell, note, text box or header."""

from functools import partial
from typing import NamedTuple
from xml.etree.ElementTree import Element

from runner.formats.documents.office.blocks import Block
from runner.formats.documents.office.context import Caveat
from runner.formats.documents.office.equations import omml_text
from runner.formats.documents.office.fields import FormField
from runner.formats.documents.office.package import Part
from runner.formats.documents.office.runs import Format
from runner.formats.documents.office.story import PAGE_NUMBER, Story
from runner.formats.documents.office.symbols import from_hex
from runner.formats.documents.office.xml_tree import children, find, integer, is_on, is_true, value
from runner.formats.documents.word.chunks import chunk_blocks
from runner.formats.documents.word.drawings import drawing_blocks
from runner.formats.documents.word.notes import Notes
from runner.formats.documents.word.numbering import Numbering
from runner.formats.documents.word.styles import Styles
from runner.formats.documents.word.tables import read_table

_CHARACTERS = {"w:tab": "\t", "w:ptab": "\t", "w:br": "\n", "w:cr": "\n", "w:noBreakHyphen": "-"}
_DELETED = ("w:del", "w:moveFrom")
_NOT_TEXT = {*_DELETED, "w:pPr", "w:rPr", "w:tcPr", "w:sdtPr", "w:sdtEndPr", "w:sectPr"}


class _Place(NamedTuple):
    story: Story
    # Links are looked up in it.
    part: Part
    paragraph_style: str | None = None
    link: str = ""


class BodyReader:
    def __init__(self, main: Part, settings: Element, body: Element) -> None:
        self._context = main.package.context
        self._styles = Styles(main.related_root("styles"))
        self._numbering = Numbering(main.related_root("numbering"), self._context)
        self._notes = {f"w:{kind}Reference": Notes(kind, main, settings) for kind in ("footnote", "endnote")}
        # A section's settings stand at its end.
        ends = [one for parent in (*body.iter("w:pPr"), body) for one in parent.findall("w:sectPr")]
        self._sections = iter(ends)
        self._start_section()

    def blocks(self, container: Element, part: Part) -> list[Block]:
        self._walk(container, _Place(story := Story(self._context), part))
        return story.finish()

    def _start_section(self) -> None:
        if (section := next(self._sections, None)) is not None:
            for notes in self._notes.values():
                notes.start_section(section)

    def _walk(self, parent: Element, place: _Place) -> None:
        for element in parent:
            match element.tag:
                case "w:r":
                    self._run(element, place)
                case "w:p":
                    self._paragraph(element, place)
                case "w:tbl":
                    read_cell = partial(self.blocks, part=place.part)
                    place.story.add_blocks(read_table(element, read_cell, self._styles, self._context))
                case "w:hyperlink":
                    address, anchor = place.part.address(element.get("r:id")), element.get("anchor")
                    self._walk(element, place._replace(link=f"{address}#{anchor}" if address and anchor else address))
                case "w:fldSimple":
                    place.story.begin_field()
                    place.story.add_code(element.get("instr", ""))
                    place.story.end_code()
                    self._walk(element, place)
                    place.story.end_field(self._format(find(element, "w:r/w:rPr"), place))
                case "m:oMath" | "m:oMathPara":
                    place.story.add_literal(omml_text(element), self._format(None, place))
                case "w:altChunk":
                    place.story.add_blocks(chunk_blocks(place.part.linked(element.get("r:id"))))
                case "w:subDoc":
                    self._context.warn(Caveat.PART)
                case tag if tag not in _NOT_TEXT:
                    # Content controls, tracked insertions and other wrappers.
                    self._walk(element, place)

    def _format(self, properties: Element | None, place: _Place) -> Format:
        style = self._styles.run(place.paragraph_style, properties)
        return style._replace(link=place.link) if place.link else style

    def _paragraph(self, paragraph: Element, place: _Place) -> None:
        properties = paragraph.find("w:pPr")
        place = place._replace(paragraph_style=value(properties, "w:pStyle"))
        self._walk(paragraph, place)
        mark, ends_section = find(properties, "w:rPr"), find(properties, "w:sectPr") is not None
        if ends_section:
            self._start_section()
        is_initial = value(properties, "w:framePr", "dropCap") in ("drop", "margin")
        if is_initial or any(children(mark, tag) for tag in _DELETED):
            # A large first letter, or what is left of a deleted paragraph, runs on into the next.
            return
        if not place.story.has_text() and (ends_section or self._format(mark, place).is_hidden):
            place.story.end_paragraph()
            return
        label, depth = self._numbering.label(properties, self._styles.paragraph(place.paragraph_style))
        place.story.end_paragraph(label, depth, self._styles.heading_level(properties))

    def _run(self, run: Element, place: _Place) -> None:
        story, style = place.story, self._format(run.find("w:rPr"), place)
        for element in run:
            match element.tag:
                case "w:t":
                    story.add(element.text or "", style)
                case "w:sym":
                    story.add(from_hex(element.get("char", "")), style._replace(font=element.get("font") or style.font))
                case "w:instrText":
                    story.add_code(element.text or "")
                case "w:fldChar":
                    _field_mark(element, story, style)
                case "w:footnoteReference" | "w:endnoteReference":
                    self._note(element, story, style)
                case "w:drawing" | "w:pict" | "w:object" if not style.is_hidden:
                    story.attach(drawing_blocks(element, place.part, partial(self.blocks, part=place.part)))
                case "m:oMath" | "m:oMathPara":
                    story.add_literal(omml_text(element), style)
                case "w:ruby":
                    for base in element.findall("w:rubyBase"):
                        self._walk(base, place)
                case "w:pgNum" if self._context.in_margin:
                    story.add(PAGE_NUMBER)
                case "w:commentReference":
                    self._context.warn(Caveat.COMMENT)
                case tag if tag in _CHARACTERS:
                    story.add(_CHARACTERS[tag], style)

    def _note(self, reference: Element, story: Story, style: Format) -> None:
        notes = self._notes[reference.tag]
        if (note := notes.take(reference.get("id"))) is None:
            self._context.warn(Caveat.PART)
        blocks = [] if note is None else self.blocks(note, notes.part)
        if is_true(reference.get("customMarkFollows")):
            # The author's own mark is ordinary text, both here and in the note.
            story.add_note("", blocks, style)
        else:
            story.add_note(notes.next_mark(), blocks, style)


def _field_mark(mark: Element, story: Story, style: Format) -> None:
    if (kind := mark.get("fldCharType")) == "separate":
        story.end_code()
    elif kind == "end":
        story.end_field(style)
    else:
        box, choices = find(mark, "w:ffData/w:checkBox"), find(mark, "w:ffData/w:ddList")
        state = [*children(box, "w:checked"), *children(box, "w:default"), None][0]
        entries = [entry.get("val", "") for entry in children(choices, "w:listEntry")]
        chosen = integer(value(choices, "w:result") or value(choices, "w:default"))
        story.begin_field(FormField(is_on(state), entries, chosen))
