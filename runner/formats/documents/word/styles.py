"""Works out a paragraph's and a run's formatting from its own settings and its styles."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from xml.etree.ElementTree import Element

from runner.formats.documents.office.blocks import named_level
from runner.formats.documents.office.runs import LOWERED, RAISED, Format, shift_script
from runner.formats.documents.office.xml_tree import find, integer, is_on, is_true, value

_MAX_ANCESTORS = 50
_SWITCHES = ("w:vanish", "w:strike", "w:dstrike", "w:caps", "w:b")
# Word counts heading levels from 0, and this one is ordinary text.
_BODY_LEVEL = 9
# Word 2007 and Google Docs write only a hexadecimal mask, in which the first row is 0x20.
_FIRST_ROW = re.compile(r"[2367abef].$", re.IGNORECASE)
_Settings = dict[str, str | bool]


class ParagraphStyle(NamedTuple):
    # Its own id, then those of the styles that it is based on.
    ids: list[str]
    level: int | None
    list_id: str | None
    list_depth: str | None


class Styles:
    def __init__(self, root: Element) -> None:
        self._styles = {style.get("styleId", ""): style for style in root.findall("w:style")}
        # Some libraries refer to a style by its name.
        self._styles = {value(one, "w:name") or "": one for one in self._styles.values()} | self._styles
        defaults = (one for one in self._styles.values() if is_true(one.get("default")))
        self._default = next((one.get("styleId", "") for one in defaults if one.get("type") == "paragraph"), "")
        self._base = run_settings(find(root, "w:docDefaults/w:rPrDefault/w:rPr"))
        self._paragraphs: dict[str | None, ParagraphStyle] = {}
        self._runs: dict[tuple[str | None, str | None], _Settings] = {}

    def _chain(self, style_id: str | None) -> list[Element]:
        chain: list[Element] = []
        while style_id and (style := self._styles.get(style_id)) is not None and len(chain) < _MAX_ANCESTORS:
            chain.append(style)
            style_id = value(style, "w:basedOn")
        return chain

    def paragraph(self, style_id: str | None) -> ParagraphStyle:
        if style_id not in self._paragraphs:
            chain = self._chain(style_id) or self._chain(self._default)
            levels = (_level(value(one, "w:name") or "", one.find("w:pPr")) for one in chain)
            self._paragraphs[style_id] = ParagraphStyle(
                [one.get("styleId", "") for one in chain],
                next((level for level in levels if level is not None), _level(style_id or "", None)),
                _first(value(one, "w:pPr/w:numPr/w:numId") for one in chain),
                _first(value(one, "w:pPr/w:numPr/w:ilvl") for one in chain),
            )
        return self._paragraphs[style_id]

    def heading_level(self, properties: Element | None) -> int | None:
        level = _level("", properties)
        level = self.paragraph(value(properties, "w:pStyle")).level if level is None else level
        return None if level is None or level > _BODY_LEVEL else level

    def run(self, paragraph_style: str | None, properties: Element | None) -> Format:
        if (key := (paragraph_style, value(properties, "w:rStyle"))) not in self._runs:
            outer, inner = self._inherited(key[0] or self._default), self._inherited(key[1])
            # A switch that both styles turn on is off.
            toggled = {name: False for name in _SWITCHES if outer.get(name) and inner.get(name)}
            kept = {name: True for name in _SWITCHES if outer.get(name) and not inner.get(name)}
            self._runs[key] = self._base | outer | inner | toggled | kept
        settings = self._runs[key] | run_settings(properties)
        shifted = shift_script(integer(str(settings.get("w:position", ""))))
        return Format(
            is_hidden=bool(settings.get("w:vanish")),
            is_struck=bool(settings.get("w:strike") or settings.get("w:dstrike")),
            is_bold=bool(settings.get("w:b")),
            is_capitals=bool(settings.get("w:caps")),
            script={"superscript": RAISED, "subscript": LOWERED}.get(str(settings.get("w:vertAlign")), shifted),
            font=str(settings.get("font", "")),
        )

    def sets_off_first_row(self, table: Element) -> bool:
        """Whether the table's style shows its first row in bold or shaded."""
        look = find(table, "w:tblPr/w:tblLook")
        if look is not None and not is_true(
            look.get("firstRow", "1" if _FIRST_ROW.search(look.get("val", "")) else "")
        ):
            return False
        parts = (one for style in self._chain(value(table, "w:tblPr/w:tblStyle")) for one in style.iter("w:tblStylePr"))
        return any(is_on(find(one, "w:rPr/w:b")) or fill_of(one) for one in parts if one.get("type") == "firstRow")

    def _inherited(self, style_id: str | None) -> _Settings:
        settings: _Settings = {}
        for style in self._chain(style_id):
            settings = run_settings(style.find("w:rPr")) | settings
        return settings


def fill_of(cell: Element) -> str:
    fill = (value(cell, "w:tcPr/w:shd", "fill") or "").lower()
    return "" if fill in ("auto", "ffffff") else fill


def run_settings(properties: Element | None) -> _Settings:
    settings: _Settings = {}
    for one in () if properties is None else properties:
        if one.tag in _SWITCHES:
            settings[one.tag] = is_on(one)
        elif one.tag in ("w:vertAlign", "w:position"):
            settings[one.tag] = one.get("val", "")
        elif one.tag == "w:rFonts" and (font := _first(map(one.get, ("asciiTheme", "ascii", "hAnsi")))):
            settings["font"] = font
    return settings


def _first(values: Iterable[str | None]) -> str | None:
    return next((one for one in values if one is not None), None)


def _level(name: str, properties: Element | None) -> int | None:
    outline = value(properties, "w:outlineLvl")
    if (named := named_level(name)) is not None or outline is None:
        return named
    return max(0, integer(outline)) + 1
