"""Turns a download into a document, and into what the index keeps of it."""

import hashlib

from runner.formats.documents.content import UnreadableDocument
from runner.formats.documents.reader import Document
from runner.knowledge.index_entries import Entry, ReadBytes, entry_for, has_pending_pictures, stamp_for
from runner.knowledge.web.download import Download


def document_of(download: Download, source: str, read: ReadBytes) -> Document:
    """Raises UnreadableDocument."""
    # Relative links count from where a redirect led.
    name = download.address if download.loader in ("html", "markdown") else source
    try:
        document = read(download.data, name, download.loader, download.charset)
    except UnreadableDocument as error:
        raise type(error)(str(error).replace(name, source)) from None
    passages = [passage._replace(source=source) for passage in document.passages]
    return document._replace(passages=passages, warning=document.warning.replace(name, source))


def stamp_of(download: Download) -> str:
    return stamp_for(download.loader, hashlib.sha256(download.data).hexdigest())


def is_intact(version: str) -> bool:
    """Whether reading the same bytes again would give the same. A new release, or another try, may read more."""
    loader = [*version.split(" ", 2), ""][1]
    return version.startswith(stamp_for(loader)) and not has_pending_pictures(version)


def entry_of(download: Download, source: str, read: ReadBytes) -> Entry:
    return entry_for(source, stamp_of(download), lambda: document_of(download, source, read))
