"""The table of document formats. A new one takes a reader, a row here and a value of `loader` in the schema."""

import os
from typing import NamedTuple

from runner.core.text import listing

_MB = 2**20
_OPEN = "application/vnd.oasis.opendocument"
_OFFICE = "application/vnd.openxmlformats-officedocument"


class DocumentFormat(NamedTuple):
    # Its name in messages.
    label: str
    # The module of this package that has its `read(RawDocument) -> Content`. It is imported on use.
    reader: str
    # In lower case, the usual one first.
    endings: tuple[str, ...]
    # A download of one of these types has this format, whatever its address ends in.
    media_types: tuple[str, ...] = ()
    max_bytes: int = 20 * _MB
    # Raise it when the reader changes what a file gives, so that indexes read such files again.
    version: int = 1
    # Its text, as an editor shows it, is what a person sees.
    is_plain_text: bool = False
    holds_files: bool = False


# By the value of `loader`, which indexes store.
FORMATS = {
    "markdown": DocumentFormat(
        "Markdown", "markdown", (".md", ".markdown", ".mdx"), ("text/markdown",), is_plain_text=True
    ),
    "text": DocumentFormat("text", "text", (".txt", ".text", ".rst", ".adoc"), is_plain_text=True),
    "html": DocumentFormat("HTML", "html", (".html", ".htm", ".xhtml"), ("text/html", "application/xhtml+xml")),
    "pdf": DocumentFormat("PDF", "pdf", (".pdf",), ("application/pdf",), 50 * _MB, version=2),
    "docx": DocumentFormat(
        "Word (.docx)", "word", (".docx", ".docm", ".dotx", ".doc"), (f"{_OFFICE}.wordprocessingml.document",), 50 * _MB
    ),
    "pptx": DocumentFormat(
        "PowerPoint (.pptx)",
        "powerpoint",
        (".pptx", ".pptm", ".ppsx", ".ppt"),
        (f"{_OFFICE}.presentationml.presentation",),
        50 * _MB,
    ),
    "odt": DocumentFormat(
        "OpenDocument", "opendocument", (".odt", ".odp", ".odg"), (f"{_OPEN}.text", f"{_OPEN}.presentation"), 50 * _MB
    ),
    "rtf": DocumentFormat("RTF", "rtf", (".rtf",), ("application/rtf", "text/rtf"), 50 * _MB),
    "csv": DocumentFormat("CSV", "spreadsheet", (".csv", ".tsv"), ("text/csv",), version=2, is_plain_text=True),
    "xlsx": DocumentFormat(
        "Excel",
        "spreadsheet",
        (".xlsx", ".xlsm", ".xls", ".ods"),
        (f"{_OFFICE}.spreadsheetml.sheet", "application/vnd.ms-excel", f"{_OPEN}.spreadsheet"),
        version=2,
    ),
    "eml": DocumentFormat(
        "email (.eml)", "email", (".eml", ".mht", ".mhtml"), ("message/rfc822",), 50 * _MB, holds_files=True
    ),
    "json": DocumentFormat(
        "JSON", "json", (".json", ".jsonl", ".ndjson"), ("application/json",), version=2, is_plain_text=True
    ),
    "image": DocumentFormat(
        "picture",
        "image",
        (".png", ".jpg", ".jpeg", ".gif", ".webp", ".tif", ".tiff", ".bmp"),
        ("image/png", "image/jpeg", "image/gif", "image/webp", "image/tiff"),
    ),
    "zip": DocumentFormat("zip", "archive", (".zip",), ("application/zip",), 50 * _MB, holds_files=True),
}
FORMAT_LABELS = listing(one.label for one in FORMATS.values())
MAX_DOCUMENT_BYTES = max(one.max_bytes for one in FORMATS.values())
_BY_ENDING = {ending: loader for loader, one in FORMATS.items() for ending in one.endings}
_BY_MEDIA_TYPE = {media_type: loader for loader, one in FORMATS.items() for media_type in one.media_types}
_WAYS_TO_SAVE = {
    (".pages", ".key", ".numbers"): "Export it as a Word, PowerPoint or Excel file.",
    (".gdoc", ".gsheet", ".gslides"): "It is only a link. Download the document as a Word, PowerPoint or Excel file.",
    (".msg",): "In Outlook, save it as .eml or as HTML.",
    (".heic", ".heif", ".avif", ".svg"): "Save the picture as PNG or JPEG.",
    (".rar", ".7z", ".tar", ".gz", ".tgz"): "Unpack it.",
    (".mp3", ".m4a", ".wav", ".ogg", ".mp4", ".mov", ".webm"): "Sound and video are not read. Use a transcript.",
}


def way_to_save(name: str) -> str:
    """What to do about a well-known kind of file that cannot be read. Empty for any other."""
    return next((way for endings, way in _WAYS_TO_SAVE.items() if name.lower().endswith(endings)), "")


def unknown_format(source: str) -> str:
    way = way_to_save(source.partition(" in ")[0]) or f"Those are {FORMAT_LABELS}."
    return f"{source} is not of a kind that can be read. {way}"


def loader_for(name: str, media_type: str = "") -> str | None:
    """The key in FORMATS for a file or a download, or None if no format fits."""
    loader = _BY_MEDIA_TYPE.get(media_type) or _BY_ENDING.get(os.path.splitext(name)[1].lower())
    return loader or ("text" if media_type.startswith("text/") else None)
