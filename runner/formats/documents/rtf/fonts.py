"""An RTF file's fonts, each of which says what code page its text is in."""

from runner.formats.documents.office.context import Caveat, ReadContext
from runner.formats.documents.office.symbols import is_symbol_font
from runner.formats.documents.rtf.syntax import Group, Word

# By the value of \fcharset.
_CODE_PAGES = {
    0: 1252,
    77: 10000,
    78: 932,
    79: 949,
    80: 936,
    81: 950,
    88: 10029,
    89: 10007,
    128: 932,
    129: 949,
    130: 1361,
    134: 936,
    136: 950,
    161: 1253,
    162: 1254,
    163: 1258,
    177: 1255,
    178: 1256,
    186: 1257,
    204: 1251,
    222: 874,
    238: 1250,
    254: 437,
    255: 850,
}
_ENCODINGS = {10000: "mac-roman", 10007: "mac-cyrillic", 10029: "mac-latin2", 65001: "utf-8"}
_CHARACTER_SETS = {"mac": 10000, "pc": 437, "pca": 850}


class Fonts:
    def __init__(self, root: Group, context: ReadContext) -> None:
        words, self._context = root.words(), context
        self.default = words.get("deff", 0)
        named = next((page for word, page in _CHARACTER_SETS.items() if word in words), 1252)
        self._usual_page = words.get("ansicpg") or named
        self._names: dict[int, str] = {}
        self._pages: dict[int, int] = {}
        for table in root.descendants("fonttbl"):
            # Each font may be in a group of its own, or not.
            for group in (table, *(one for one in table.groups() if not one.is_optional)):
                self._add(group)

    def _add(self, group: Group) -> None:
        font = -1
        for item in group.items:
            match item:
                case Word("f", int(number)):
                    font = number
                case Word("fcharset", int(number)) if number in _CODE_PAGES:
                    self._pages[font] = _CODE_PAGES[number]
                case Word("cpg", int(number)):
                    self._pages[font] = number
                case bytes():
                    self._names.setdefault(font, item.decode("latin-1").partition(";")[0].strip())

    def name(self, font: int) -> str:
        return self._names.get(font, "")

    def decode(self, data: bytes, font: int) -> str:
        if is_symbol_font(self.name(font)):
            return data.decode("latin-1")
        page = self._pages.get(font, self._usual_page)
        try:
            text = data.decode(_ENCODINGS.get(page, f"cp{page}"), "replace")
        except LookupError:
            text = data.decode("ascii", "replace")
        if "\ufffd" in text:
            self._context.warn(Caveat.ENCODING)
        return text

    def text(self, group: Group, font: int | None = None) -> str:
        """A group's own text, in the font that it names."""
        font = group.words().get("f", self.default if font is None else font)
        texts = (one for one in group.items if isinstance(one, str | bytes))
        return "".join(one if isinstance(one, str) else self.decode(one, font) for one in texts)
