"""Reads what lies on top of a page: links, the fields of a form, and what was typed on it or struck out."""

import re
from collections.abc import Iterator
from ctypes import create_string_buffer
from dataclasses import dataclass, field
from typing import Any

import pypdfium2.raw as pdfium

from runner.formats.documents.pdf.engine import string_of
from runner.formats.documents.pdf.geometry import Bounds

_NOT_SHOWN = pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_NOVIEW
_BOXES = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)
_CHOICES = (pdfium.FPDF_FORMFIELD_COMBOBOX, pdfium.FPDF_FORMFIELD_LISTBOX)
_DRAWN = (
    pdfium.FPDF_ANNOT_SQUARE,
    pdfium.FPDF_ANNOT_CIRCLE,
    pdfium.FPDF_ANNOT_POLYGON,
    pdfium.FPDF_ANNOT_INK,
    pdfium.FPDF_ANNOT_FREETEXT,
    pdfium.FPDF_ANNOT_STAMP,
)
_SHOWN_STRING = re.compile(r"\(((?:[^\\()]|\\.){1,100})\)\s*Tj")
_ESCAPE = re.compile(r"\\([0-7]{1,3}|.)")


@dataclass
class Entry:
    """Text that someone added to the page."""

    text: str
    bounds: Bounds
    # The field's own name for itself, for when the page has no label beside it.
    name: str = ""


@dataclass
class Annotations:
    links: list[tuple[Bounds, str]] = field(default_factory=list)
    strikes: list[Bounds] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    # Those that may hide what is under them.
    covers: list[Bounds] = field(default_factory=list)


def annotations_of(pdf: Any, page: Any) -> Annotations:
    found = Annotations()
    for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
        if annotation := pdfium.FPDFPage_GetAnnot(page, index):
            try:
                _add(found, pdf, annotation)
            finally:
                pdfium.FPDFPage_CloseAnnot(annotation)
    return found


def _add(found: Annotations, pdf: Any, annotation: Any) -> None:
    if pdfium.FPDFAnnot_GetFlags(annotation) & _NOT_SHOWN:
        return
    kind = pdfium.FPDFAnnot_GetSubtype(annotation)
    pdfium.FPDFAnnot_GetRect(annotation, rect := pdfium.FS_RECTF())
    bounds = rect.left, rect.bottom, rect.right, rect.top
    if kind in _DRAWN:
        found.covers.append(bounds)
    if kind == pdfium.FPDF_ANNOT_LINK:
        if address := _address(pdf, annotation):
            found.links += [(one, address) for one in list(_quads(annotation)) or [bounds]]
    elif kind == pdfium.FPDF_ANNOT_STRIKEOUT:
        found.strikes += list(_quads(annotation)) or [bounds]
    elif kind in (pdfium.FPDF_ANNOT_FREETEXT, pdfium.FPDF_ANNOT_STAMP):
        found.entries.append(Entry(string_of(pdfium.FPDFAnnot_GetStringValue, annotation, b"Contents"), bounds))
    elif kind == pdfium.FPDF_ANNOT_WIDGET and rect.left != rect.right:
        found.entries.append(_field(pdf.formenv, annotation, bounds))


def _quads(annotation: Any) -> Iterator[Bounds]:
    for index in range(pdfium.FPDFAnnot_CountAttachmentPoints(annotation)):
        if pdfium.FPDFAnnot_GetAttachmentPoints(annotation, index, quad := pdfium.FS_QUADPOINTSF()):
            xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
            yield min(xs), min(ys), max(xs), max(ys)


def _address(pdf: Any, annotation: Any) -> str:
    action = pdfium.FPDFLink_GetAction(pdfium.FPDFAnnot_GetLink(annotation))
    if not action or not (size := pdfium.FPDFAction_GetURIPath(pdf, action, None, 0)):
        return ""
    pdfium.FPDFAction_GetURIPath(pdf, action, buffer := create_string_buffer(size), size)
    return buffer.value.decode("utf-8", "replace")


def _field(form: Any, widget: Any, bounds: Bounds) -> Entry:
    kind = pdfium.FPDFAnnot_GetFormFieldType(form, widget) if form else -1
    if kind < 0:
        # Joining or splitting files often loses the list of fields, but not the fields themselves.
        state, value = (string_of(pdfium.FPDFAnnot_GetStringValue, widget, key) for key in (b"AS", b"V"))
        return Entry("☐☒"[state != "Off"] if state else value or _appearance(widget), bounds)
    name = string_of(pdfium.FPDFAnnot_GetFormFieldAlternateName, form, widget)
    name = name or string_of(pdfium.FPDFAnnot_GetFormFieldName, form, widget)
    value = string_of(pdfium.FPDFAnnot_GetFormFieldValue, form, widget)
    if kind in _BOXES:
        if kind == pdfium.FPDF_FORMFIELD_RADIOBUTTON:
            name += f" ({string_of(pdfium.FPDFAnnot_GetFormFieldExportValue, form, widget)})"
        state = string_of(pdfium.FPDFAnnot_GetStringValue, widget, b"AS")
        value = "☐☒"[state != "Off" if state else bool(pdfium.FPDFAnnot_IsChecked(form, widget))]
    elif kind in _CHOICES:
        options = range(pdfium.FPDFAnnot_GetOptionCount(form, widget))
        chosen = [at for at in options if pdfium.FPDFAnnot_IsOptionSelected(form, widget, at)]
        value = ", ".join(string_of(pdfium.FPDFAnnot_GetOptionLabel, form, widget, at) for at in chosen) or value
    elif kind != pdfium.FPDF_FORMFIELD_TEXTFIELD:
        value = ""
    elif pdfium.FPDFAnnot_GetFormFieldFlags(form, widget) & pdfium.FPDF_FORMFLAG_TEXT_PASSWORD:
        value = "•" * len(value)
    elif string_of(pdfium.FPDFAnnot_GetFormAdditionalActionJavaScript, form, widget, pdfium.FPDF_ANNOT_AACTION_FORMAT):
        # A script formats it, so that 0.15 is shown as 15%.
        shown = _appearance(widget)
        value = shown if value and any(map(str.isdigit, shown)) else value
    return Entry(value, bounds, name)


def _appearance(widget: Any) -> str:
    """The text of a field as it was last drawn, if that is in plain letters."""

    def unescaped(found: re.Match[str]) -> str:
        return bytes([int(found[1], 8) % 256]).decode("cp1252", "replace") if found[1][0] in "01234567" else found[1]

    stream = string_of(pdfium.FPDFAnnot_GetAP, widget, pdfium.FPDF_ANNOT_APPEARANCEMODE_NORMAL)
    text = " ".join(_ESCAPE.sub(unescaped, one) for one in _SHOWN_STRING.findall(stream))
    return text if text.isprintable() else ""
