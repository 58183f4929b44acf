"""Names the ticks, crosses and other icons that a page draws in place of text."""

import re

from runner.formats.documents.html_generated import glyph_signs
from runner.formats.documents.html_styles import is_hiding
from runner.formats.documents.html_svg import stroke_sign
from runner.formats.documents.html_tree import Element

_SIGNS = {
    **dict.fromkeys(("check", "check2", "checkmark", "tick", "ok", "yes", "done"), "✓"),
    **dict.fromkeys(("times", "xmark", "cross", "x", "no", "remove"), "✗"),
}
# Outside a table these are buttons.
_CELL_SIGNS = _SIGNS | dict.fromkeys(("close", "clear", "cancel"), "✗") | dict.fromkeys(("minus", "dash"), "–")
_LIBRARIES = {
    "fa", "bi", "icon", "icons", "ico", "glyphicon", "lucide", "mdi", "feather", "dashicons", "ion", "ti", "ri", "bx",
    "bxs", "ph", "pi", "la", "octicon", "heroicon", "tabler", "eicon",
}  # fmt: skip
_VARIANTS = {
    "circle", "square", "o", "alt", "lg", "sm", "fill", "filled", "line", "outline", "solid", "bold", "small", "mark",
    "green", "red", "svg", "png", "gif", "webp",
}  # fmt: skip
# A tick that is greyed out means no.
_DIMMED = {"disabled", "inactive", "muted", "unavailable", "excluded", "invisible"}
_VERDICTS = {"included", "excluded", "available", "unavailable", "supported", "unsupported"}
_NAMING = ("data-icon", "data-feather", "data-lucide", "icon", "name", "href", "xlink:href", "src")
_LABELS = ("aria-label", "alt", "title")
_DRAWINGS = {"svg", "img", "canvas", "object", "embed", "ion-icon", "iconify-icon"}
_MAX_SPACER = 2


def icon_sign(element: Element) -> str:
    """For a class of an icon library, such as fa-check."""
    names = [words for words in map(_words, element.classes) if words & _LIBRARIES]
    return _unless_dimmed(_sign(names, _SIGNS), [element])


def font_sign(element: Element) -> str | None:
    """What an icon font draws for the element's text, or None for ordinary text."""
    if element.classes and element.tag == "i" and re.fullmatch("[\ue000-\uf8ff]", text := element.text()):
        return glyph_signs(text)
    # Google's draws the word "close" as a cross.
    is_icon = element.tag == "mat-icon" or "material-icons" in element.names or "material-symbols" in element.names
    return (is_icon and _sign([_words(element.text())], _CELL_SIGNS)) or None


def drawn_text(cell: Element) -> str:
    """What a cell with no text stands for, if any part of it says so."""
    parts = _shown_parts(cell)
    labels = (one.get(name).strip() for one in parts for name in _LABELS if one.tag != "img")
    # A cell's own label may only repeat its column's name, so it needs a drawing to stand for.
    if any(map(_is_drawing, parts)) and (label := next(filter(None, labels), "")):
        return label
    if text := "".join(text for one in parts for text in (one.generated or {}).values()).strip():
        return text
    drawn = [one for one in parts if one is not cell or one.generated]
    names = [
        name for one in drawn for name in (*one.classes, *(re.split("[/#:]", one.get(key))[-1] for key in _NAMING))
    ]
    pictures = [one for one in parts if one.tag == "svg"]
    sign = _sign([_words(name) for name in names], _CELL_SIGNS)
    return _unless_dimmed(sign or (stroke_sign(pictures[0]) if len(pictures) == 1 else ""), parts)


def drawings_in(cell: Element) -> list[Element]:
    return list(filter(_is_drawing, _shown_parts(cell)))


def _shown_parts(cell: Element) -> list[Element]:
    # A table within the cell has had its own turn.
    if is_hiding(cell.style or {}) or cell.tag == "table":
        return []
    return [cell, *(part for one in cell.elements() for part in _shown_parts(one))]


def _is_drawing(element: Element) -> bool:
    if element.tag in _DRAWINGS:
        return all((size := element.number(side)) is None or size > _MAX_SPACER for side in ("width", "height"))
    if element.generated or "url(" in element.css("background") + element.css("background-image"):
        return True
    if element.get("role") == "img" or (element.tag == "i" and element.classes):
        return True
    # A style sheet in another file may draw it.
    names = [_words(name) for name in element.classes]
    return any("icon" in words or words & _VERDICTS for words in names) or bool(_sign(names, _SIGNS))


def _unless_dimmed(sign: str, parts: list[Element]) -> str:
    return "" if sign == "✓" and any(_words(name) & _DIMMED for one in parts for name in one.classes) else sign


def _words(name: str) -> set[str]:
    # Digits stay with their letters, since fa-2x is a size and no cross.
    words = re.findall(r"[a-z\d]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "-", name[:100]).lower())
    return {word for word in words if not word.isdigit()}


def _sign(names: list[set[str]], signs: dict[str, str]) -> str:
    """Each name must mean the sign and nothing else, which fa-x-ray and no-wrap do not."""
    found = {signs.get(rest.pop()) for words in names if len(rest := words - _LIBRARIES - _VARIANTS) == 1} - {None}
    return found.pop() or "" if len(found) == 1 else ""
