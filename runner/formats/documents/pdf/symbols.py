"""Finds what the glyphs of a symbol font show, since a PDF often maps them to the keys that were typed."""

import re
from functools import cache

from runner.formats.documents.pdf.open_symbol import SHAPES
from runner.formats.symbol_fonts import symbol_table

UNKNOWN = "\ufffd"
# The width and height of a glyph's ink, and the height of its middle, in hundredths of the font's size.
# Then the number of segments in its outline.
Shape = tuple[float, float, float, int]
_OPEN_SYMBOL = "opensymbol"
_ALIASES = {
    "standardsymbolsps": "symbol",
    "standardsyml": "symbol",
    "symbolmt": "symbol",
    "symbolstd": "symbol",
    "starsymbol": _OPEN_SYMBOL,
    "dingbats": "zapfdingbats",
    "d050000l": "zapfdingbats",
    "itczapfdingbats": "zapfdingbats",
    "zapfdingbatsitc": "zapfdingbats",
    "zapfdingbatsstd": "zapfdingbats",
}
_PRIVATE_OFFSET, _TOLERANCE = 0xF000, 1.6


def symbol_family(font_name: str) -> str:
    """The family of a symbol font, or "" for any other."""
    name = re.split("[-,]", font_name)[0].lower().replace(" ", "")
    name = _ALIASES.get(name, name)
    return name if name == _OPEN_SYMBOL or symbol_table(name) else ""


def shown(text: str, family: str, shape: Shape | None, is_unmapped: bool) -> str:
    if len(text) > 1:
        return text
    is_private = "\ue000" <= text <= "\uf8ff"
    code = ord(text) - _PRIVATE_OFFSET * is_private
    if family == _OPEN_SYMBOL:
        return _substituted(text, code, shape, is_private or is_unmapped)
    table = symbol_table(family) or {}
    if is_private or is_unmapped or (code < 0x100 and (family != "symbol" or _is_symbol_code(text, table, shape))):
        return table.get(code, UNKNOWN)
    return text


def _is_symbol_code(text: str, table: dict[int, str], shape: Shape | None) -> bool:
    """Symbol has a few signs that are also the codes of others: of its two arrows, and of its dot."""
    width, height, *_ = shape or (50, 50)
    is_other = {"®": width > 1.4 * height, "¬": width > 80, "×": height < 20, "-": False, "*": False}
    return is_other.get(text, text not in table.values())


def _substituted(text: str, code: int, shape: Shape | None, is_code: bool) -> str:
    """LibreOffice draws every symbol font with OpenSymbol but keeps its codes, so only the shape tells which it was."""
    if text in "-*":
        return text
    alike = [
        (abs(shape[3] - known[3]), (symbol_table(family) or {})[code])
        for family, shapes in _shapes().items()
        if shape
        and (known := shapes.get(code))
        and all(abs(a - b) < _TOLERANCE for a, b in zip(shape[:3], known[:3], strict=True))
    ]
    if alike:
        # A box, a ring and a ringed number are of one size.
        return min(alike, key=lambda one: one[0])[1]
    if text in "\uf0b7\uf0a7":
        return "•"
    return UNKNOWN if is_code or text < " " or (text.isalpha() and code < 0x100 and text != "µ") else text


@cache
def _shapes() -> dict[str, dict[int, tuple[int, ...]]]:
    return {
        family: {int(one[:2], 16): tuple(map(int, one[3:].split(","))) for one in listed.split()}
        for family, listed in SHAPES.items()
    }
