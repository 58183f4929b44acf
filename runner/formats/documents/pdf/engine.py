"""Opens and draws documents with PDFium."""

import logging
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from runner.formats.documents.content import RawDocument, UnreadableDocument
from runner.formats.documents.layout.words import Box

# PDFium is not thread-safe, even for different documents. So whatever it opens is closed by hand, under this lock,
# and never left to the garbage collector.
LOCK = threading.RLock()
_PIXELS_PER_POINT, _LONGEST_SIDE = 200 / 72, 3000

# With no handler, its remarks on a file would be printed.
logging.getLogger("pypdfium2").addHandler(logging.NullHandler())


@contextmanager
def opened(document: RawDocument) -> Iterator[pypdfium2.PdfDocument]:
    """Hold LOCK while using it. One that only forbids printing or editing opens without a password."""
    with LOCK:
        try:
            pdf = pypdfium2.PdfDocument(document.data)
        except pypdfium2.PdfiumError as error:
            if error.err_code == pdfium.FPDF_ERR_PASSWORD:
                raise UnreadableDocument(f"{document.source} has a password. Save a copy without one.") from None
            if error.err_code == pdfium.FPDF_ERR_SECURITY:
                raise UnreadableDocument(
                    f"{document.source} is locked by a certificate or by rights management. Save an unlocked copy."
                ) from None
            raise
    try:
        with LOCK:
            pdf.init_forms()
        yield pdf
    finally:
        with LOCK:
            pdf.close()


def string_of(getter: Any, *arguments: Any) -> str:
    """Calls one of PDFium's functions that write text into a buffer."""
    size = getter(*arguments, None, 0)
    getter(*arguments, buffer := (pdfium.FPDF_WCHAR * (size // 2 + 1))(), size)
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")


def rendered(document: RawDocument, index: int, part: Box | None = None) -> bytes:
    """A page as a PNG file, or the part of it within a box, measured from the top left corner of the page as shown."""
    from runner.formats.documents.image import encoded

    with opened(document) as pdf, LOCK, closing(pdf[index]) as page:
        width, height = page.get_size()
        left, top, right, bottom = part or (0, 0, width, height)
        scale = min(_PIXELS_PER_POINT * (1.5 if part else 1), _LONGEST_SIDE / max(right - left, bottom - top))
        with closing(page.render(scale, crop=(left, height - bottom, width - right, top))) as bitmap:
            image = bitmap.to_pil().convert("RGB")
    return encoded(image)
