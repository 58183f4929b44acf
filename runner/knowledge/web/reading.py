"""Turns a download into a document, and into what the index keeps of it."""

import asyncio
from collections.abc import Callable

from runner.formats.documents.reader import Document
from runner.knowledge.index_entries import Entry, entry_for
from runner.knowledge.web.download import Download

# As `read_bytes`: the data, its source, its loader and its charset. It is called on a thread.
ReadBytes = Callable[[bytes, str, str | None, str | None], Document]


def document_of(download: Download, source: str, read: ReadBytes) -> Document:
    return read(download.data, source, download.loader, download.charset)


async def entry_of(download: Download, source: str, stamp: str, read: ReadBytes) -> Entry:
    return await asyncio.to_thread(entry_for, source, stamp, lambda: document_of(download, source, read))
