"""Looks up OpenDocument styles, with what they inherit."""

import re
from xml.etree.ElementTree import Element

from runner.formats.documents.office.blocks import named_level
from runner.formats.documents.office.runs import LOWERED, RAISED, Format
from runner.formats.documents.office.xml_tree import children, integer

_MAX_ANCESTORS = 50
_INCHES = {"in": 1, "cm": 1 / 2.54, "mm": 1 / 25.4, "pt": 1 / 72, "pc": 1 / 6, "px": 1 / 96}
_LENGTH = re.compile(r"(-?\d{0,9}\.?\d{1,20})(in|cm|mm|pt|pc|px)")
# Text that is moved by fewer percent than this is only nudged.
_MIN_SHIFT = 8
_PROPERTIES = ("text", "drawing-page", "table-column", "section")


def inches(length: str | None) -> float:
    return float(found[1]) * _INCHES[found[2]] if (found := _LENGTH.match(length or "")) else 0


class Styles:
    def __init__(self, shared: Element, own: Element) -> None:
        styles = [*shared.findall("office:styles"), *own.findall("office:automatic-styles")]
        self._styles = {(s.get("family"), s.get("name")): s for group in styles for s in group.findall("style:style")}
        self.lists = {one.get("name"): one for group in styles for one in group.findall("text:list-style")}
        self.outline = next((one for group in styles for one in group.findall("text:outline-style")), None)
        faces = (children(root.find("office:font-face-decls"), "style:font-face") for root in (shared, own))
        self._fonts = {face.get("name"): face.get("font-family", "") for group in faces for face in group}
        layers = shared.iter("draw:layer")
        self.hidden_layers = {one.get("name", "") for one in layers if one.get("display") in ("none", "printer")}
        self._settings: dict[tuple[str, str | None], dict[str, str]] = {}

    def settings(self, family: str, name: str | None) -> dict[str, str]:
        """A style's attributes and properties together, with "heading" for the level of one that is named so."""
        if (family, name) not in self._settings:
            settings: dict[str, str] = {}
            style = self._styles.get((family, name))
            for _ in range(_MAX_ANCESTORS):
                if style is None:
                    break
                settings = self._own_settings(style) | settings
                style = self._styles.get((family, style.get("parent-style-name")))
            self._settings[family, name] = settings
        return self._settings[family, name]

    def _own_settings(self, style: Element) -> dict[str, str]:
        groups = (one for kind in _PROPERTIES for one in style.findall(f"style:{kind}-properties"))
        own = style.attrib | {name: text for group in groups for name, text in group.attrib.items()}
        if font := own.get("font-name"):
            own["font-family"] = self._fonts.get(font) or font
        if (level := named_level(own.get("name", ""))) is not None:
            own["heading"] = str(level)
        return own

    def font(self, properties: Element | None) -> str:
        if properties is None:
            return ""
        return properties.get("font-family") or self._fonts.get(name := properties.get("font-name", ""), name)

    def format(self, around: Format, family: str, name: str | None) -> Format:
        if not (settings := self.settings(family, name)):
            return around
        line, case = settings.get("text-line-through-style"), settings.get("text-transform")
        return Format(
            is_hidden=settings["display"] == "none" if "display" in settings else around.is_hidden,
            is_struck=around.is_struck if line is None else line != "none",
            is_capitals=around.is_capitals if case is None else case == "uppercase",
            script=_script(settings["text-position"]) if "text-position" in settings else around.script,
            font=settings.get("font-family", around.font),
            link=around.link,
        )

    def page_styles(self, text: Element) -> list[str]:
        """The names of those that a text's paragraphs and tables ask for, after that of its first page."""
        families = {"text:p": "paragraph", "text:h": "paragraph", "table:table": "table"}
        blocks = (one for one in text.iter() if one.tag in families)
        names = [self.settings(families[one.tag], one.get("style-name")).get("master-page-name") for one in blocks]
        return list(dict.fromkeys([(names and names[0]) or "Standard", *filter(None, names)]))


def _script(position: str) -> str:
    shift = {"super": 100, "sub": -100}.get(position.partition(" ")[0]) or integer(position)
    return RAISED if shift >= _MIN_SHIFT else LOWERED if shift <= -_MIN_SHIFT else ""
