"""Works out the text of CSS `content`, which a page shows before or after an element's own."""

import re

from runner.formats.documents.html_tree import Element

_PIECE = re.compile(r"""(["'])((?:\\.|(?!\1).)*+)\1|([\w-]++)\(([^()]*+)\)|/""")
_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,6}) ?|(.))")
_PRIVATE_USE = re.compile("[\ue000-\uf8ff]")
_FONT_AWESOME = str.maketrans(dict.fromkeys("\uf00c\uf058\uf14a", "✓") | dict.fromkeys("\uf00d\uf057", "✗"))
# As against quotation marks, bullets and arrows.
MEANINGFUL = re.compile(r"[^\W_]|[$£€¥%✓✔✅☑✗✘✕✖×❌☒☐]")
_MAX_CONTENT = 500


def generated_text(content: str, element: Element) -> str | None:
    """None if nothing is shown, and empty for a drawing: a picture, a styled box, or a sign of an icon font."""
    if not (pieces := list(_PIECE.finditer(content[:_MAX_CONTENT]))):
        return None
    texts: list[str] = []
    for piece in pieces:
        if piece[0] == "/":
            # What follows describes the drawing.
            texts = texts if MEANINGFUL.search("".join(texts)) else []
            if texts:
                break
        elif piece[1]:
            texts.append(_ESCAPE.sub(_unescaped, piece[2]))
        elif piece[3] == "attr":
            texts.append(element.get(piece[4].strip()))
        elif piece[3].startswith("counter"):
            # Counters are the work of `html_lists`.
            return None
    return glyph_signs("".join(texts))


def glyph_signs(text: str) -> str:
    """The text with the ticks and crosses of Font Awesome named, and without the other signs of icon fonts."""
    return _PRIVATE_USE.sub("", text.translate(_FONT_AWESOME))


def _unescaped(escape: re.Match[str]) -> str:
    if escape[2]:
        return escape[2]
    code = int(escape[1], 16)
    return chr(code) if 0 < code < 0xD800 or 0xDFFF < code <= 0x10FFFF else "\ufffd"
