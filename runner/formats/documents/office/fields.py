"""What Word's fields show. Most save their text, and the rest are worked out here as Word draws them."""

import re
from dataclasses import dataclass, field

from runner.formats.documents.office import equations
from runner.formats.documents.office.context import Caveat, ReadContext
from runner.formats.documents.office.numerals import numeral
from runner.formats.documents.office.symbols import from_code, shown
from runner.formats.documents.office.xml_tree import integer

_WORD = re.compile(r'"([^"]*)"|(\\.|[^\s"]+)')
_SYSTEMS = {
    "roman": "lowerRoman",
    "Roman": "upperRoman",
    "ROMAN": "upperRoman",
    "alphabetic": "lowerLetter",
    "Alphabetic": "upperLetter",
    "ALPHABETIC": "upperLetter",
    "Ordinal": "ordinal",
    "CardText": "cardinalText",
    "OrdText": "ordinalText",
}
_PAGE_FIELDS = {"PAGE", "NUMPAGES", "SECTIONPAGES"}
# With no saved text, these would show some once they were updated.
_EXPECTS_TEXT = {"REF", "NOTEREF", "STYLEREF", "DOCPROPERTY", "INCLUDETEXT", "DATE", "TIME", "LISTNUM", "="}
_EQ_SWITCH = re.compile(r"\\(\w+)((?:\s*\\\w+)*)\s*\(([^()]*)\)")
_MAX_EQ_DEPTH = 10


@dataclass
class FormField:
    is_checked: bool = False
    choices: list[str] = field(default_factory=list)
    chosen: int = 0


def check_box(is_checked: bool) -> str:
    return "☒" if is_checked else "☐"


class Instruction:
    """A field's code, such as `SEQ Table \\* ROMAN`."""

    def __init__(self, code: str) -> None:
        self._code = code.strip()
        words: list[str] = [quoted or bare for quoted, bare in _WORD.findall(code)] or [""]
        name, self._words = words[0], words[1:]
        self.name = "=" if name.startswith("=") else name.upper()
        self.is_page_number = self.name in _PAGE_FIELDS

    def _switch(self, name: str) -> str:
        return next((word for before, word in zip(self._words, self._words[1:], strict=False) if before == name), "")

    def _argument(self) -> str:
        for before, word in zip(["", *self._words], self._words, strict=False):
            if not re.fullmatch(r"\\.", word) and before not in ("\\l", "\\o", "\\t", "\\*", "\\f"):
                return word
        return ""

    def address(self) -> str:
        if self.name != "HYPERLINK":
            return ""
        address, anchor = self._argument().replace("\\\\", "\\"), self._switch("\\l")
        return f"{address}#{anchor}" if anchor else address

    def is_invisible(self) -> bool:
        """Whether Word leaves out even the text that was saved."""
        return self.name in ("SET", "ASK")

    def drawn(self, form: FormField, has_text: bool, context: ReadContext) -> str:
        """What is shown besides the saved text."""
        if self.name in ("SEQ", "AUTONUM", "AUTONUMLGL", "AUTONUMOUT"):
            number = self._next_number(context)
            return "" if has_text else number
        if has_text:
            return ""
        match self.name:
            case "FORMCHECKBOX":
                return check_box(form.is_checked)
            case "FORMDROPDOWN":
                return "".join(form.choices[form.chosen : form.chosen + 1])
            case "SYMBOL":
                return shown(self._character(), self._switch("\\f"), context)
            case "MACROBUTTON" | "GOTOBUTTON":
                return "".join(self._code.split(None, 2)[2:])
            case "HYPERLINK":
                return self._argument()
            case "EQ":
                return _equation(self._code[2:].strip())
        if self.name in _EXPECTS_TEXT:
            context.warn(Caveat.FIELD)
        return ""

    def _character(self) -> str:
        code = self._argument()
        number = int(code, 16) if re.fullmatch(r"0[xX][0-9a-fA-F]{1,6}", code) else integer(code)
        is_windows = 0x20 <= number < 0x100 and "\\u" not in self._words
        return bytes([number]).decode("cp1252", "replace") if is_windows else from_code(number)

    def _next_number(self, context: ReadContext) -> str:
        series = self._argument().lower() if self.name == "SEQ" else "AUTONUM"
        if restart := self._switch("\\r"):
            context.sequences[series] = integer(restart)
        elif "\\c" not in self._words:
            context.sequences[series] += 1
        system = _SYSTEMS.get(self._switch("\\*"), "upperRoman" if self.name == "AUTONUMOUT" else "decimal")
        number = numeral(context.sequences[series], system, context)
        if self.name == "SEQ":
            return "" if "\\h" in self._words else number
        return number + ("" if "\\e" in self._words else self._switch("\\s") or ".")


def _equation(code: str) -> str:
    """The oldest kind of equation, such as `\\f(1,2)`."""

    def written(found: re.Match[str]) -> str:
        parts = [part.replace("\x01", "(").replace("\x02", ")") for part in re.split("[,;]", found[3])]
        kind, text = found[1].lower(), ", ".join(parts)
        if kind == "f" and len(parts) == 2:
            text = equations.fraction(*parts)
        elif kind == "r":
            text = equations.root(parts[-1], parts[0] if len(parts) > 1 else "")
        elif kind == "s":
            text = equations.scripts("", text, "") if "do" in found[2] else equations.scripts("", "", text)
        elif kind == "b":
            text = f"({text})"
        # Until the end, so that the switch around this one is found next.
        return text.replace("(", "\x01").replace(")", "\x02")

    for _ in range(_MAX_EQ_DEPTH):
        code = _EQ_SWITCH.sub(written, code[:1000]) + code[1000:]
    return equations.spaced(code.replace("\x01", "(").replace("\x02", ")"))
