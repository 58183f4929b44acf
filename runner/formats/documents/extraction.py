"""Hands a document to the reader of its format, within the limits, and words a reader's failure."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module

from runner.formats.documents.content import Content, Omission, Part, RawDocument, UnreadableDocument
from runner.formats.documents.registry import FORMATS, loader_for, unknown_format
from runner.formats.signatures import ZIP, sniffed_type

_MAX_DEPTH = 3
# What Confluence, and many other programs, save under the ending .doc.
_NAMED_AS_WORD = {
    "eml": rb"(?i)(?:[\w-]+: [^\n]*\n){0,10}(?:MIME-Version:|Content-Type: multipart/)",
    "html": rb"(?i)(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)",
}
_FOLDERS = {"word": "docx", "ppt": "pptx", "xl": "xlsx"}


def loader_by_content(data: bytes) -> str | None:
    """The format that a file's first bytes prove, if they do."""
    if not data.startswith(ZIP):
        return loader_for("", sniffed_type(data))
    if found := re.match(rb"mimetypeapplication/vnd\.oasis\.opendocument\.(s?)", data[30:100]):
        return "xlsx" if found[1] else "odt"
    import zipfile

    with suppress(Exception):  # Its reader says that it is damaged.
        names = zipfile.ZipFile(io.BytesIO(data)).namelist()
        if "[Content_Types].xml" in names:
            return next((_FOLDERS[top] for name in names if (top := name.partition("/")[0]) in _FOLDERS), None)
    return None


def parts_of(document: RawDocument, loader: str | None) -> Iterator[Part]:
    """Reads a document as `loader` says, unless its bytes prove another format. Raises UnreadableDocument."""
    data, source = document.data, document.source
    if loader == "docx":
        loader = next((real for real, start in _NAMED_AS_WORD.items() if re.match(start, data[:4096])), loader)
    if (loader := loader_by_content(data) or loader) not in FORMATS:
        raise UnreadableDocument(unknown_format(source))
    if len(data) > (limit := FORMATS[loader].max_bytes):
        raise UnreadableDocument(
            f"{source} is larger than the limit of {limit // 2**20} MB. Split it into smaller files."
        )
    reader = import_module(f"{__package__}.{FORMATS[loader].reader}")
    try:
        content: Content = reader.read(document) if data else Content([])
        if content.warning:
            yield Omission(content.warning)
        yield from content.sections
    except UnreadableDocument:
        raise
    except Exception:  # A damaged file raises nearly anything.
        raise UnreadableDocument(
            f"{source} is damaged, or is not really a {loader} file. Open it and save it again."
        ) from None


def enclosed_parts(outer: RawDocument, name: str, data: bytes, media_type: str = "") -> Iterator[Part]:
    """The parts of a file within a zip or an email, under its name. If it cannot be read, the others still are."""
    inner = RawDocument(data, f"{name} in {outer.source}", depth=outer.depth + 1, budget=outer.budget)
    try:
        if inner.depth > _MAX_DEPTH:
            raise UnreadableDocument(f"{inner.source} is packed deeper than the limit of {_MAX_DEPTH}. Unpack it.")
        yield from under(name, parts_of(inner, loader_for(name, media_type)))
    except UnreadableDocument as error:
        yield Omission(str(error))


def under(heading: str, parts: Iterator[Part]) -> Iterator[Part]:
    for part in parts:
        if isinstance(part, Omission):
            yield part
        else:
            yield part._replace(location=" > ".join(filter(None, [heading, part.location])))
