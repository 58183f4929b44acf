"""Turns the codes of Symbol, Wingdings and their relatives into the characters that they show."""

import re

from runner.formats.documents.office.context import Caveat, ReadContext
from runner.formats.symbol_fonts import symbol_table

_UNKNOWN = "\ufffd"
_PRIVATE = re.compile("[\ue000-\uf8ff]")
# In a font of symbols, Windows gives each code twice: as it is, and with this added.
_PRIVATE_OFFSET = 0xF000
_MEANINGFUL_BULLETS = "✓✔✅✕✖✗✘❌☐☑☒❑❒+☺☹👍👎⚠0123456789"


def is_symbol_font(font: str) -> bool:
    return symbol_table(font) is not None


def from_code(code: int) -> str:
    return chr(code) if 0x20 <= code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF else _UNKNOWN


def from_hex(code: str) -> str:
    return from_code(int(code, 16)) if re.fullmatch("[0-9a-fA-F]{1,6}", code) else _UNKNOWN


def shown(text: str, font: str, context: ReadContext) -> str:
    table = symbol_table(font) if font else None
    if table is None and not _PRIVATE.search(text):
        return text
    characters = "".join(_shown(character, table) for character in text)
    if _UNKNOWN in characters:
        context.warn(Caveat.SYMBOL)
    elif table is None and _PRIVATE.search(text.replace("\uf0b7", "").replace("\uf020", "")):
        context.warn(Caveat.GUESSED_SYMBOL)
    return characters


def _shown(character: str, table: dict[int, str] | None) -> str:
    if _PRIVATE.match(character):
        # Text that was pasted without its font most often came from Symbol.
        return (table or symbol_table("symbol") or {}).get(ord(character) - _PRIVATE_OFFSET, _UNKNOWN)
    if table is None or character.isspace():
        return character
    if ord(character) < 0x100:
        return table.get(ord(character), _UNKNOWN)
    # A code from 0x80 to 0x9F is saved as the character that Windows has there.
    return table.get(code[0], character) if (code := character.encode("cp1252", "ignore")) else character


def bullet(text: str, font: str) -> str:
    """A dash, unless the bullet says something, as a tick, a box or a word does."""
    # LibreOffice names Symbol or Wingdings for bullets that it saves as ordinary characters.
    characters = "".join(one if one in "•–" else _shown(one, symbol_table(font)) for one in text.strip())
    return "-" if len(characters) == 1 and characters not in _MEANINGFUL_BULLETS else characters
