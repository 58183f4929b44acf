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
_MIN_BOLD = 600
_PROPERTIES = ("text", "drawing-page", "table-column", "table-cell", "graphic", "section")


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
        layouts = {
            one.get("name"): one.find("style:page-layout-properties") for one in shared.iter("style:page-layout")
        }
        # Width and height, by the name of a master page.
        self.page_sizes = {
            master.get("name"): (inches(layout.get("page-width")), inches(layout.get("page-height")))
            for master in shared.iter("style:master-page")
            if (layout := layouts.get(master.get("page-layout-name"))) is not None
        }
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
        # LibreOffice writes the fill of a cell on a slide as an extension.
        tags = (*(f"style:{kind}-properties" for kind in _PROPERTIES), "loext:graphic-properties")
        groups = (one for tag in tags for one in style.findall(tag))
        own = style.attrib | {name: text for group in groups for name, text in group.attrib.items()}
        if font := own.get("font-name"):
            own["font-family"] = self._fonts.get(font) or font
        if (level := named_level(own.get("name", ""))) is not None:
            own["heading"] = str(level)
        return own

    def fill(self, cell_style: str | None) -> str:
        settings = self.settings("table-cell", cell_style)
        colour = settings.get("fill-color" if settings.get("fill") == "solid" else "background-color", "").lower()
        return "" if colour in ("transparent", "#ffffff") else colour

    def font(self, properties: Element | None) -> str:
        if properties is None:
            return ""
        return properties.get("font-family") or self._fonts.get(name := properties.get("font-name", ""), name)

    def format(self, around: Format, family: str, name: str | None) -> Format:
        if not (settings := self.settings(family, name)):
            return around
        line, case = settings.get("text-line-through-style"), settings.get("text-transform")
        weight = settings.get("font-weight")
        return Format(
            is_hidden=settings["display"] == "none" if "display" in settings else around.is_hidden,
            is_struck=around.is_struck if line is None else line != "none",
            is_capitals=around.is_capitals if case is None else case == "uppercase",
            script=_script(settings["text-position"]) if "text-position" in settings else around.script,
            font=settings.get("font-family", around.font),
            link=around.link,
            is_bold=around.is_bold if weight is None else weight == "bold" or integer(weight) >= _MIN_BOLD,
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
