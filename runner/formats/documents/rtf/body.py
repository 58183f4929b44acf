"""Walks the text of an RTF file's body, or of a note, text box or header."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from runner.formats.documents.office.blocks import TITLE_LEVEL, Block, named_level
from runner.formats.documents.office.context import Caveat, ReadContext
from runner.formats.documents.office.lists import MAX_LEVEL
from runner.formats.documents.office.numerals import numeral
from runner.formats.documents.office.runs import LOWERED, PLAIN, RAISED, Format, shift_script
from runner.formats.documents.office.story import PAGE_NUMBER, Story
from runner.formats.documents.office.symbols import bullet
from runner.formats.documents.rtf.fonts import Fonts
from runner.formats.documents.rtf.numbering import Numbering
from runner.formats.documents.rtf.objects import equation_text, form_field, picture_blocks, shape_blocks
from runner.formats.documents.rtf.syntax import Group, Word
from runner.formats.documents.rtf.tables import ROW_WORDS, TableBuilder

_CHARACTERS = {
    "line": "\n",
    "tab": "\t",
    "emdash": "—",
    "endash": "–",
    "bullet": "•",
    "lquote": "‘",
    "rquote": "’",
    "ldblquote": "“",
    "rdblquote": "”",
    "zwnj": "\u200c",
    "zwj": "\u200d",
    "_": "-",
    **dict.fromkeys(("~", "emspace", "enspace", "qmspace"), " "),
    **dict.fromkeys(("page", "column"), "\n"),
    **dict.fromkeys(("pmartabql", "pmartabqc", "pmartabqr", "pindtabql", "pindtabqc", "pindtabqr"), "\t"),
}
_NOT_TEXT = {"fonttbl", "colortbl", "stylesheet", "info", "listtable", "listoverridetable", "revtbl", "pn", "xe", "tc"}
# The second copy of something, for older readers.
_NOT_TEXT |= {"nonshppict", "nonesttables", "shprslt", "NeXTGraphic"}
_OPTIONAL_TEXT = {"shppict", "ud", "nesttableprops", "fldinst", "fldrslt"}
_USUAL_SHIFT = 6
_MARGIN = re.compile("(?:header|footer)[lrf]?")
_NOTE_SYSTEMS = {"nar": "decimal", "nalc": "lowerLetter", "nauc": "upperLetter", "nchi": "chicago"}
_NOTE_SYSTEMS |= {"nrlc": "lowerRoman", "nruc": "upperRoman"}


@dataclass
class _State:
    """The formatting in force. A group's changes end with it."""

    font: int
    style: Format = PLAIN
    # RAISED or LOWERED for text that was moved by hand.
    shift: str = ""
    is_deleted: bool = False
    level: int | None = None
    table_depth: int = 0
    list_id: int = 0
    list_depth: int = 0
    in_nested_row: bool = False


@dataclass
class _Flow:
    story: Story
    tables: TableBuilder
    saved_label: str | None = None
    # The formatting of a note's mark, until the note that follows it.
    note_mark: Format | None = None


class BodyReader:
    def __init__(self, root: Group, context: ReadContext) -> None:
        self._context, self._fonts, self._settings = context, Fonts(root, context), root.words()
        self._numbering = Numbering(root, self._fonts, context)
        styles = (one for sheet in root.groups("stylesheet") for one in sheet.groups() if not one.is_optional)
        self._levels = {style.words().get("s", 0): named_level(style.text().strip("; ")) for style in styles}
        self._margins: list[Group] = []
        self._notes: Counter[str] = Counter()

    def blocks(self, group: Group) -> list[Block]:
        flow = _Flow(Story(self._context), TableBuilder(self._context))
        state = self._walk(group, flow, _State(self._fonts.default))
        if flow.story.has_text():
            self._end_paragraph(flow, state, 0)
        flow.tables.add(flow.story.finish(), 0)
        return flow.tables.finish()

    def margin(self, kind: str) -> list[Block]:
        """The headers or the footers that the body's pages show."""
        is_shown = {kind: True, f"{kind}r": True}
        is_shown |= {f"{kind}l": "facingp" in self._settings, f"{kind}f": "titlepg" in self._settings}
        return [block for group in list(self._margins) if is_shown.get(group.name) for block in self.blocks(group)]

    def _walk(self, group: Group, flow: _Flow, outer: _State) -> _State:
        state = replace(outer, in_nested_row=outer.in_nested_row or group.name == "nesttableprops")
        for item in group.items:
            if isinstance(item, Word):
                self._word(item, flow, state)
            elif isinstance(item, Group):
                self._group(item, flow, state)
            elif isinstance(item, str | bytes) and not state.is_deleted:
                text = item if isinstance(item, str) else self._fonts.decode(item, state.font)
                script = state.style.script or state.shift
                flow.story.add(text, state.style._replace(font=self._fonts.name(state.font), script=script))
        return state

    def _group(self, group: Group, flow: _Flow, state: _State) -> None:
        story, is_shown = flow.story, not (state.is_deleted or state.style.is_hidden)
        match group.name:
            case "field":
                story.begin_field(form_field(group, self._fonts))
                self._walk(group, flow, state)
                story.end_field(state.style._replace(is_hidden=not is_shown))
            case "fldrslt":
                story.end_code()
                self._walk(group, flow, state)
            case "footnote":
                self._note(group, flow, state)
            case "listtext" | "pntext":
                flow.saved_label = self._saved_label(group, state)
            case "pict" | "shp" | "shpgrp" | "do" | "mmath" | "object" if not is_shown:
                pass
            case "pict":
                story.attach(picture_blocks(group, self._fonts))
            case "shp" | "shpgrp":
                story.attach(shape_blocks(group, self._fonts, self.blocks))
            case "do":
                story.attach(block for box in group.descendants("dptxbxtext") for block in self.blocks(box))
            case "mmath":
                story.add_literal(equation_text(group, self._fonts), state.style)
            case "object":
                self._context.warn(Caveat.OBJECT)
                for result in group.groups("result"):
                    self._walk(result, flow, state)
            case "upr":
                for in_unicode in group.groups("ud"):
                    self._walk(in_unicode, flow, state)
            case "annotation":
                self._context.warn(Caveat.COMMENT)
            case name if _MARGIN.fullmatch(name):
                self._margins.append(group)
            case name if name not in _NOT_TEXT and (not group.is_optional or name in _OPTIONAL_TEXT):
                self._walk(group, flow, state)

    def _word(self, word: Word, flow: _Flow, state: _State) -> None:
        name, nested_depth = word.name, max(2, state.table_depth)
        match name:
            case "par" | "sect" | "\n" | "\r":
                if not state.is_deleted:
                    self._end_paragraph(flow, state, state.table_depth, is_counted=name != "sect")
            case "cell" | "nestcell":
                self._end_paragraph(flow, state, depth := 1 if name == "cell" else nested_depth)
                flow.tables.end_cell(depth)
            case "row" | "nestrow":
                flow.tables.end_row(1 if name == "row" else nested_depth)
            case "chftn":
                flow.note_mark = state.style
            case "chpgn" if self._context.in_margin:
                flow.story.add(PAGE_NUMBER)
            case "titlepg":
                self._settings[name] = 1
            case "plain":
                state.style, state.shift, state.font, state.is_deleted = PLAIN, "", self._fonts.default, False
            case "s":
                state.level = self._levels.get(word.number or 0)
            case _ if name in ROW_WORDS:
                flow.tables.define(word, state.in_nested_row or state.table_depth > 1)
            case _ if name in _CHARACTERS:
                flow.story.add_literal("" if state.is_deleted else _CHARACTERS[name], state.style)
            case _:
                _apply(word, state)

    def _end_paragraph(self, flow: _Flow, state: _State, table_depth: int, is_counted: bool = True) -> None:
        is_counted = flow.story.has_text() or (is_counted and not state.style.is_hidden)
        label = self._numbering.label(state.list_id, state.list_depth, flow.saved_label) if is_counted else ""
        flow.story.end_paragraph(label, state.list_depth, state.level)
        flow.tables.add(flow.story.take(), table_depth)
        flow.saved_label = None

    def _saved_label(self, group: Group, state: _State) -> str:
        fonts = self._fonts
        text = "".join(fonts.text(one, state.font) for one in (group, *group.groups())).strip()
        font = fonts.name(group.words().get("f", state.font))
        return text if len(text) > 1 or text.isdigit() else bullet(text or "•" * ("bullet" in group.words()), font)

    def _note(self, note: Group, flow: _Flow, state: _State) -> None:
        style, flow.note_mark, mark = flow.note_mark, None, ""
        if state.is_deleted:
            return
        if style is not None:
            kind = "aftn" if "ftnalt" in note.words() else "ftn"
            named = (system for word, system in _NOTE_SYSTEMS.items() if kind + word in self._settings)
            number = self._settings.get(f"{kind}start", 1) + self._notes[kind]
            mark = numeral(number, next(named, "decimal" if kind == "ftn" else "lowerRoman"), self._context)
            self._notes[kind] += 1
        flow.story.add_note(mark, self.blocks(note), style or state.style)


def _apply(word: Word, state: _State) -> None:
    is_on, number = word.number != 0, max(0, word.number or 0)
    match word.name:
        case "f":
            state.font = number
        case "pard":
            state.level, state.table_depth, state.list_id, state.list_depth = None, 0, 0, 0
        case "intbl":
            state.table_depth = max(1, state.table_depth)
        case "itap":
            state.table_depth = number
        case "ls":
            state.list_id = number
        case "ilvl":
            state.list_depth = min(number, MAX_LEVEL)
        case "outlinelevel" if state.level != TITLE_LEVEL:
            state.level = number + 1 if number < MAX_LEVEL else None
        case "deleted":
            state.is_deleted = is_on
        case "v":
            state.style = state.style._replace(is_hidden=is_on)
        case "strike" | "striked":
            state.style = state.style._replace(is_struck=is_on)
        case "b":
            state.style = state.style._replace(is_bold=is_on)
        case "caps":
            state.style = state.style._replace(is_capitals=is_on)
        case "super":
            state.style = state.style._replace(script=RAISED if is_on else "")
        case "sub":
            state.style = state.style._replace(script=LOWERED if is_on else "")
        case "up" | "dn":
            distance = _USUAL_SHIFT if word.number is None else word.number
            state.shift = shift_script(distance if word.name == "up" else -distance)
        case "nosupersub":
            state.style = state.style._replace(script="")
