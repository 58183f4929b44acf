"""Recognizes the text in a picture, on this computer. It needs the `ocr` extra."""

from importlib.util import find_spec

from runner.core.availability import why_missing


def is_installed() -> bool:
    return all(map(find_spec, ("rapidocr", "onnxruntime")))


def how_to_get() -> str:
    """A sentence or two. It may end in a command, so put it last in a message."""
    return f"Text recognition (OCR) needs a part of agentrun that {why_missing('rapidocr', 'ocr')}"


def recognize(data: bytes) -> str:
    """The text of a picture in reading order, or "" if it has none. Raises UnreadableDocument, also if illegible."""
    from runner.formats.documents.layout.page import page_texts
    from runner.formats.documents.ocr_engine import scanned_page

    return page_texts([scanned_page(data)])[0]
