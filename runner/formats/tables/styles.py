"""From a stored value and its style to what the cell shows, for every kind of workbook."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from runner.formats.symbol_fonts import symbol_table
from runner.formats.tables.number_format import format_number, format_text, general
from runner.formats.tables.rows import GENERAL, Cell, NumberFormat


class Font(NamedTuple):
    name: str = ""
    is_bold: bool = False
    is_struck: bool = False
    is_raised: bool = False


class Style(NamedTuple):
    number_format: NumberFormat = GENERAL
    font: Font = Font()


# A stretch of text, with its font if it has one of its own.
Run = tuple[str, Font | None]


# Columns repeat their dates and prices.
@lru_cache(maxsize=4096, typed=True)
def number_cell(value: float, style: Style) -> str:
    is_general = style.number_format.code == "General"
    shown = general(value) if is_general else format_number(value, style.number_format)
    if style.font.is_struck and shown:
        shown = f"~~{shown}~~"
    elif is_general and (isinstance(value, int) or 1e-4 <= abs(value) < 1e15):
        return shown
    return Cell(shown, value, style.number_format)


def text_cell(runs: list[Run], style: Style, stored: str | None = None) -> str:
    text = runs[0][0] if len(runs) == 1 else "".join(text for text, _ in runs)
    if not text.strip():
        return ""
    font = runs[0][1] or style.font
    is_plain = len(runs) == 1 and not (font.is_struck or font.is_raised or symbol_table(font.name))
    shown = text if is_plain else marked(runs, style.font)
    if style.number_format.code != "General":
        shown = format_text(shown, style.number_format)
    return text.strip() if shown == text == (stored or text) else Cell(shown, (stored or text).strip())


def marked(runs: Iterable[Run], cell_font: Font) -> str:
    """The text, with ~~ round what is struck out and ^ before a raised number."""
    pieces = []
    for is_struck, group in groupby(runs, lambda run: (run[1] or cell_font).is_struck):
        text = "".join(_shown(text, font or cell_font) for text, font in group)
        pieces.append(text.replace(text.strip(), f"~~{text.strip()}~~", 1) if is_struck and text.strip() else text)
    return "".join(pieces)


def _shown(text: str, font: Font) -> str:
    if signs := symbol_table(font.name):
        # Some programs move the signs of these fonts to a private range.
        text = "".join(chr(ord(one) - 0xF000) if "\uf020" <= one <= "\uf0ff" else one for one in text).translate(signs)
    return f"^{text}" if font.is_raised and text.lstrip("-−+")[:1].isdigit() else text
