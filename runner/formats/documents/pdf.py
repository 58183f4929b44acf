"""Reads a PDF file, a section to a page."""

import io
import logging

from pypdf import PdfReader

from runner.core.text import listing
from runner.formats.documents.content import Content, RawDocument, Section, UnreadableDocument

# With no handler, its remarks on every flaw in a file would be printed.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


def read(document: RawDocument) -> Content:
    pdf, source = PdfReader(io.BytesIO(document.data)), document.source
    # One that only forbids printing or editing opens with an empty password.
    if pdf.is_encrypted and not pdf.decrypt(""):
        raise UnreadableDocument(f"{source} has a password. Save a copy without one.")
    sections, blank, damaged, characters = [], [], [], 0
    for number, page in enumerate(pdf.pages, 1):
        try:
            text = page.extract_text()
        except Exception:  # One bad page should not cost the others.
            damaged.append(number)
            continue
        document.check_length(characters := characters + len(text))
        if text.strip():
            sections.append(Section(f"page {number}", text))
        else:
            blank.append(number)
    advice = "put it through text recognition (OCR) first."
    warnings = [f"{source} is damaged on {_pages(damaged)}, which cannot be searched."] if damaged else []
    if not sections:
        raise UnreadableDocument(warnings[0] if warnings else f"{source} has no text in it. If it is a scan, {advice}")
    if blank:
        warnings.append(f"{source} has no text on {_pages(blank)}. If that part is a scan, {advice}")
    return Content(sections, " ".join(warnings))


def _pages(numbers: list[int]) -> str:
    given = set(numbers)
    runs = zip((n for n in numbers if n - 1 not in given), (n for n in numbers if n + 1 not in given), strict=True)
    spans = [str(first) if first == last else f"{first} to {last}" for first, last in runs]
    return f"page{'s' * (len(numbers) > 1)} {listing(spans)}"
