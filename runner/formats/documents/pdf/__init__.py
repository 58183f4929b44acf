"""Reads a PDF file, a section to a page."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import pypdfium2.raw as pdfium

from runner.formats.documents.content import Content, Part, Picture, RawDocument, Section, UnreadableDocument
from runner.formats.documents.layout.page import Page, page_texts
from runner.formats.documents.pdf.engine import LOCK, opened, rendered
from runner.formats.documents.pdf.page import Findings, read_page
from runner.formats.documents.pdf.streams import has_damaged_stream
from runner.formats.documents.pictures import page_list

_MAX_PAGES = 10_000


def read(document: RawDocument) -> Content:
    source = document.source
    findings: list[Findings] = []
    with opened(document) as pdf:
        with LOCK:
            count, form_type, attached = len(pdf), pdf.get_formtype(), pdf.count_attachments()
            is_encrypted = pdfium.FPDF_GetSecurityHandlerRevision(pdf) != -1
        if count > _MAX_PAGES:
            raise UnreadableDocument(f"{source} has more than the limit of {_MAX_PAGES:,} pages. Split it up.")
        if form_type == pdfium.FORMTYPE_XFA_FULL and count == 1:
            # Its one page only asks for Adobe Reader.
            raise UnreadableDocument(f"{source} is a form that only Adobe Reader opens. Print it to a new PDF there.")
        is_damaged = not is_encrypted and has_damaged_stream(document)

        def pages() -> Iterator[Page]:
            characters = 0
            for index in range(count):
                with LOCK:
                    page, found = read_page(pdf, index, document)
                document.check_length(characters := characters + found.characters)
                findings.append(found)
                yield page

        texts = page_texts(pages())
    warning = _warning(source, findings, is_damaged, attached)
    parts = list(_parts(document, texts, findings))
    if not parts:
        advice = "If it is a scan, its pictures are missing, so scan it again."
        raise UnreadableDocument(warning or f"{source} has no text in it. {advice}")
    if bare := [number for number, found in enumerate(findings, 1) if found.is_bare and not texts[number - 1]]:
        warning = f"{warning} {source} has no text on {page_list(bare)}.".strip()
    return Content(parts, warning)


def _parts(document: RawDocument, texts: list[str], findings: list[Findings]) -> Iterator[Part]:
    uses = Counter(picture.identity for found in findings for picture in found.illustrations)
    for index, (text, found) in enumerate(zip(texts, findings, strict=True)):
        location = f"page {index + 1}"
        if text.strip() and not (found.is_scan and text.strip(" -–").isdigit()):
            yield Section(location, text)
        if found.is_scan:
            yield Picture(location, partial(rendered, document, index), is_scan=True)
            continue
        for picture in found.illustrations:
            # A logo or a background is on many pages, and is read on the first.
            if uses.pop(picture.identity, 0):
                yield Picture(location, partial(rendered, document, index, picture.box))


def _warning(source: str, findings: list[Findings], is_damaged: bool, attached: int) -> str:
    damaged = [number for number, found in enumerate(findings, 1) if found.is_damaged]
    unmapped = [(number, found.is_scan) for number, found in enumerate(findings, 1) if found.has_unknown_letters]
    whole, partly = ([number for number, is_scan in unmapped if is_scan == kind] for kind in (True, False))
    warnings = []
    if damaged:
        warnings.append(f"is damaged on {page_list(damaged)}, which cannot be searched.")
    elif is_damaged:
        warnings.append("is damaged, so some of its text may be missing. Save it again from the original.")
    if whole:
        reason = "because its font does not say which letters it draws. It counts as a scan"
        warnings.append(f"has writing on {page_list(whole)} that could not be read as text, {reason}.")
    if partly:
        warnings.append(f"has signs on {page_list(partly)} that could not be read. They are given as \ufffd.")
    if pages := [number for number, found in enumerate(findings, 1) if found.has_equations]:
        advice = "Write out in a line of text any that matters."
        warnings.append(f"has equations on {page_list(pages)} whose parts may be read out of order. {advice}")
    if pages := [number for number, found in enumerate(findings, 1) if found.has_unknown_marks]:
        warnings.append(f"has boxes on {page_list(pages)} with drawn marks, and which are ticked could not be read.")
    if attached:
        warnings.append("has other files attached to it, which are not read. Save them beside it.")
    return " ".join(f"{source} {warning}" for warning in warnings)
