"""Collects one flow of text, such as a document's body, a cell or a note, into blocks."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from runner.formats.documents.office.blocks import Block, Paragraph, note_blocks
from runner.formats.documents.office.context import Caveat, ReadContext
from runner.formats.documents.office.fields import FormField, Instruction
from runner.formats.documents.office.runs import PLAIN, Format, Run, capitals, runs_text
from runner.formats.documents.office.symbols import shown

# Stands for a page's number in a header or footer, until the words around it are known.
PAGE_NUMBER = "\x02"
_PAGE_PHRASE = re.compile(
    r"(?:[-–|·•] ?)?"
    r"(?:(?:\b(?:page|seite|p[aá]g(?:ina)?|sid[ae]|strona|стр(?:аница)?|pg?|slide|folie)\.?|P a g e|第):? *)?"
    r"\x02(?: {0,3}(?:[^\W\d]{1,3}|/) {0,3}\x02| (?:of|von|de|sur|di|van) \d+)?(?: ?[-–|·•页])?(?: ?P ?a ?g ?e$)?",
    re.IGNORECASE,
)


@dataclass
class _Field:
    form: FormField
    # The field around this one in whose code it stands, if there is one.
    inside_code_of: "_Field | None"
    link: str
    is_silent: bool
    # How many runs the story had been given when it began.
    start: int
    code: list[str] = field(default_factory=list)
    # Known once the code has ended.
    instruction: Instruction | None = None


class Story:
    def __init__(self, context: ReadContext) -> None:
        self._context = context
        self._blocks: list[Block] = []
        self._runs: list[Run] = []
        self._attached: list[Block] = []
        self._fields: list[_Field] = []
        self._given = 0
        # Whether all the letters and digits of the open paragraph are bold. None until it has any.
        self._is_bold: bool | None = None

    def add(self, text: str, style: Format = PLAIN) -> None:
        if not text:
            return
        if (code := self._open_code()) is not None:
            code.code.append(text)
            return
        self._given += 1
        if style.is_hidden or (self._fields and self._fields[-1].is_silent):
            return
        text = shown(text, style.font, self._context)
        link = style.link or (self._fields[-1].link if self._fields else "")
        self._context.count(len(text) + (len(link) if not self._runs or self._runs[-1].link != link else 0))
        if self._is_bold is not False and any(map(str.isalnum, text)):
            self._is_bold = style.is_bold
        self._runs.append(Run(capitals(text) if style.is_capitals else text, style.is_struck, style.script, link))

    def add_literal(self, text: str, style: Format = PLAIN) -> None:
        """Adds text that we wrote, such as an equation, which the run's font must not change."""
        self.add(text, Format(style.is_hidden, style.is_struck, link=style.link, is_bold=style.is_bold))

    def add_note(self, mark: str, blocks: list[Block], style: Format) -> None:
        """`mark` is empty if the author's own is in the text already."""
        self.add_literal(f"[^{mark}]" if mark else "", style)
        if not style.is_hidden:
            self.attach(note_blocks(mark, blocks))

    def attach(self, blocks: Iterable[Block]) -> None:
        """Adds what follows the paragraph that is open, such as a text box that is anchored in it."""
        if self._open_code() is None:
            self._attached += blocks

    def add_blocks(self, blocks: Iterable[Block]) -> None:
        self.attach(blocks)
        self.end_paragraph()

    def has_text(self) -> bool:
        """Whether the paragraph that is open shows anything."""
        return any(run.text.strip() for run in self._runs)

    def end_paragraph(self, label: str = "", depth: int = 0, level: int | None = None) -> None:
        if self._open_code() is not None:
            return
        text = runs_text(self._runs)
        if PAGE_NUMBER in text:
            text = _PAGE_PHRASE.sub(" ", text)
        if text := text.strip():
            self._context.count(len(label))
            self._blocks.append(
                Paragraph(f"{'  ' * depth}{label} {text}" if label else text, level, bool(self._is_bold))
            )
        elif any(map(str.isalnum, label)):
            # As in a table's column of row numbers.
            self._blocks.append(Paragraph(label, level))
        self._blocks += self._attached
        self._runs, self._attached, self._is_bold = [], [], None

    def finish(self) -> list[Block]:
        if self._open_code() is not None:
            self._context.warn(Caveat.PART)
        self._fields = []
        self.end_paragraph()
        return self.take()

    def take(self) -> list[Block]:
        """The blocks that have ended since this was last called."""
        blocks, self._blocks = self._blocks, []
        return blocks

    def begin_field(self, form: FormField | None = None) -> None:
        link, is_silent = (self._fields[-1].link, self._fields[-1].is_silent) if self._fields else ("", False)
        self._fields.append(_Field(form or FormField(), self._open_code(), link, is_silent, self._given))

    def add_code(self, code: str) -> None:
        if (open_field := self._open_code()) is not None:
            open_field.code.append(code)

    def end_code(self) -> None:
        """What is added from here to the field's end is the text that it saved."""
        if not self._fields or (last := self._fields[-1]).instruction:
            return
        last.instruction = instruction = Instruction("".join(last.code))
        last.link = instruction.address() or last.link
        if instruction.is_page_number and self._context.in_margin:
            self.add(PAGE_NUMBER)
            last.is_silent = True
        last.is_silent |= instruction.is_invisible()

    def end_field(self, style: Format) -> None:
        self.end_code()
        if self._fields and (last := self._fields[-1]).instruction:
            has_text = self._given > last.start or last.inside_code_of is not None
            self.add(last.instruction.drawn(last.form, has_text, self._context), style._replace(font=""))
            self._fields.pop()

    def _open_code(self) -> _Field | None:
        if not self._fields:
            return None
        return last.inside_code_of if (last := self._fields[-1]).instruction else last
