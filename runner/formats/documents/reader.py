"""Reads a document of any format into passages."""

import os
from importlib import import_module
from typing import NamedTuple

from runner.core.passages import Passage
from runner.formats.documents.content import Content, Picture, RawDocument, UnreadableDocument
from runner.formats.documents.registry import FORMAT_LABELS, FORMATS, MAX_DOCUMENT_BYTES
from runner.formats.documents.splitter import split


class Document(NamedTuple):
    passages: list[Passage]
    # Says what part of it gave no text, if any did.
    warning: str = ""


def read_file(path: str, source: str, loader: str) -> Document:
    """As `read_bytes`. Also raises OSError, when the file cannot be opened."""
    with open(path, "rb") as file:
        data = file.read(min(os.fstat(file.fileno()).st_size, MAX_DOCUMENT_BYTES) + 1)
    return read_bytes(data, source, loader)


def read_bytes(data: bytes, source: str, loader: str | None, charset: str | None = None) -> Document:
    """Reads `data` in the format that `loader` names. Raises UnreadableDocument, also for an unknown format."""
    if loader not in FORMATS:
        raise UnreadableDocument(f"{source} is not of a kind that can be read. Those are {FORMAT_LABELS}.")
    if len(data) > (limit := FORMATS[loader].max_bytes):
        raise UnreadableDocument(
            f"{source} is larger than the limit of {limit // 2**20} MB. Split it into smaller files."
        )
    reader = import_module(f"{__package__}.{FORMATS[loader].reader}")
    document, sections, characters = RawDocument(data, source, charset), [], 0
    try:
        content: Content = reader.read(document) if data else Content([])
        for section in content.sections:
            if isinstance(section, Picture):
                continue
            document.check_length(characters := characters + len(section.text))
            sections.append(section)
    except UnreadableDocument:
        raise
    except Exception:  # A damaged file raises nearly anything.
        raise UnreadableDocument(
            f"{source} is damaged, or is not really a {loader} file. Open it and save it again."
        ) from None
    if not (passages := split(source, sections)):
        raise UnreadableDocument(f"{source} has no text in it. {content.warning}".strip())
    return Document(passages, content.warning)
