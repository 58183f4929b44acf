"""What stands for the parts of a page that are drawn and not written: pictures, icons, form fields and formulas."""

import re
from xml.etree import ElementTree

from runner.formats.documents.html_icons import font_sign, icon_sign
from runner.formats.documents.html_tree import Element
from runner.formats.documents.office.equations import mathml_text

_ICONS = {
    "☒": re.compile(r"(?<!\S)checkbox-on(?!\S)"),
    "☐": re.compile(r"(?<!\S)checkbox-off(?!\S)"),
}
_FILE_NAME = re.compile(r"\S+\.(?:png|jpe?g|gif|svg|webp)", re.IGNORECASE)
# What Word adds to a description that it wrote itself.
_WORD_REMARK = re.compile(r"(?:Description automatically generated|AI-generated content may be incorrect).*")
_MAX_OPTIONS = 300


def widget_text(element: Element) -> str | None:
    """None for an element whose text is simply what it holds."""
    match element.tag:
        case "img":
            alt = _WORD_REMARK.sub(
                "", " ".join((element.get("alt") or element.get("aria-label") or element.get("title")).split())
            ).strip()
            return f" {alt} " if alt and not _FILE_NAME.fullmatch(alt) else ""
        case "input":
            return _input_text(element)
        case "select":
            return f" {_select_text(element)} "
        case "textarea":
            return f" {element.raw_text()} "
        case "math":
            return mathml_text(_as_xml(element))
        case "svg":
            return None if element.find("text", "foreignobject") else _icon_text(element) or ""
        case "i" | "span" | "div" | "meter" | "progress" if element.attributes and not element.children:
            return _icon_text(element)
        case "i" | "span" | "mat-icon" if (sign := font_sign(element)) is not None:
            return f" {sign} "
    return None


def _icon_text(element: Element) -> str | None:
    label = element.get("aria-label") or element.get("title") or element.get("value") or icon_sign(element)
    label = label or next((sign for sign, pattern in _ICONS.items() if pattern.search(element.names)), "")
    return f" {label} " if label else None


def _input_text(field: Element) -> str:
    kind = field.get("type").lower()
    if kind in ("checkbox", "radio"):
        return " ☒ " if "checked" in field.attributes else " ☐ "
    if kind in ("hidden", "password", "file", "range", "color"):
        return ""
    return f" {field.get('alt' if kind == 'image' else 'value')} "


def _select_text(field: Element) -> str:
    """What is chosen or, if nothing is, what can be."""
    options = list(field.find_all("option"))
    chosen = [one for one in options if "selected" in one.attributes and "disabled" not in one.attributes]
    if chosen:
        return ", ".join(one.text() for one in (chosen if "multiple" in field.attributes else chosen[-1:]))
    return " / ".join(filter(None, (one.text() for one in options[:_MAX_OPTIONS])))


def _as_xml(element: Element) -> ElementTree.Element:
    node = ElementTree.Element(f"math:{element.tag}", element.attributes)
    node.text = element.raw_text() if element.tag in ("mi", "mn", "mo", "mtext", "ms") else None
    node.extend([] if node.text else [_as_xml(child) for child in element.elements()])
    return node
