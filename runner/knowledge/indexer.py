"""Keep an index in step with the documents, and say which of them it lacks."""

import asyncio
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from runner.core.events import Emit, Event, owner_notice
from runner.core.passages import holds_corrections
from runner.core.text import listing
from runner.core.usage import Usage
from runner.formats.documents import ocr
from runner.formats.documents.content import UnreadableDocument
from runner.formats.documents.pictures import PictureReader, local_picture_reader
from runner.formats.documents.reader import Document, file_bytes, read_bytes
from runner.formats.documents.registry import FORMAT_LABELS, unknown_format, way_to_save
from runner.knowledge.index_entries import (
    Entry,
    ReadBytes,
    entry_for,
    has_pending_pictures,
    note_in,
    stamp_in,
    warning_in,
)
from runner.knowledge.inventory import File, FileLister, Inventory
from runner.knowledge.sources import DocumentSource
from runner.knowledge.web.documents import WebDocuments

if TYPE_CHECKING:
    from runner.knowledge.transcription import Transcriber
    from runner.search.index import Index

_BATCH_FILES, _BATCH_PASSAGES, _BATCH_SECONDS = 64, 256, 2
_FEW_FILES, _REMOVED_AT_ONCE = 5, 32
_MAX_NAMED = 20
_RETRY_SECONDS = 300
_READ_IMAGES = "To have the agent's model read it, add  readImages: true  under rag."


class DocumentStatus(NamedTuple):
    source: str
    # Its key in FORMATS, if it has one.
    loader: str | None
    # What was not read, in whole sentences.
    problems: list[str]


class Indexer:
    """Indexes new and changed documents. It owns the index, and removes whatever no document source names."""

    def __init__(
        self,
        document_sources: Sequence[DocumentSource],
        root: Path,
        index: "Index",
        env: Mapping[str, str],
        transcriber: "Callable[[Emit], Transcriber] | None" = None,
    ) -> None:
        self._index, self._transcriber = index, transcriber
        self._lister = FileLister(document_sources, root, by_content=index.is_shared)
        self._web = WebDocuments(document_sources, index, env)
        self._inventory: Inventory | None = None
        self._warned: set[str] = set()
        self._retry_at = 0.0
        self._guard = threading.Lock()
        self._running: Future[None] | None = None
        self._started = self._finished = 0

    def files(self) -> list[str]:
        inventory = self._lister.inventory()
        return sorted({*inventory.files, *inventory.unsupported})

    def sources_in(self, collections: Collection[str]) -> set[str]:
        """The documents in these collections, as of the last refresh."""
        inventory = self._inventory or self._lister.inventory()
        return {source for name in collections for source in inventory.collections.get(name, ())}

    def corrections(self) -> list[str]:
        """The files of corrected answers, as of the last refresh."""
        return list(filter(holds_corrections, self._inventory.files if self._inventory else ()))

    async def refresh(self, emit: Emit, *, wait: bool = False) -> Usage:
        """Brings the index up to date. One refresh runs at a time, for every caller that came before it began.

        Unless `wait`, a document on the web that has a copy is fetched in the background.
        """
        needed = self._started + 1
        while True:
            with self._guard:
                if self._finished >= needed:
                    return Usage()
                if (running := self._running) is None:
                    # Not asyncio's kind, which belongs to one loop. Once running, a waiter cannot cancel it.
                    mine = self._running = Future()
                    mine.set_running_or_notify_cancel()
                    self._started += 1
                    break
            await asyncio.wrap_future(running)
        try:
            with self._reader(emit) as read:
                usage = await self._refresh(read, emit, wait)
            self._finished = self._started
            return usage
        finally:
            with self._guard:
                self._running = None
            mine.set_result(None)

    async def statuses(self) -> tuple[list[DocumentStatus], list[str]]:
        """Each document as of the last refresh, and the faults of whole sites."""
        inventory, versions = self._inventory or Inventory(), await self._index.versions()
        warnings = {source: warning_in(versions.get(source, "")) for source in inventory.files}
        warnings |= {source: unknown_format(source) for source in inventory.unsupported} | inventory.warnings
        warnings |= {one.source: one.warning for one in self._web.documents(versions)}
        statuses = []
        for source, warning in sorted(warnings.items()):
            version = versions.get(source, "")
            loader = inventory.files[source].loader if source in inventory.files else None
            statuses.append(DocumentStatus(source, loader, list(filter(None, [warning, note_in(version)]))))
        return statuses, [one for one in self._web.warnings(versions) if one not in warnings.values()]

    async def read_now(self, name: str, emit: Emit) -> tuple[str, Document] | None:
        """The source and text of the document with this path, source or address. Raises UnreadableDocument."""
        inventory = await asyncio.to_thread(self._lister.inventory)
        with self._reader(emit) as read:
            for source in (self._lister.source_of(os.path.abspath(name)), name.replace(os.sep, "/")):
                if file := inventory.files.get(source):
                    try:
                        return source, await asyncio.to_thread(_read_file, file, read)
                    except OSError as error:
                        raise UnreadableDocument(f"{source} cannot be opened ({error.strerror}).") from None
                if source in inventory.unsupported or source in inventory.warnings:
                    raise UnreadableDocument(inventory.warnings.get(source) or unknown_format(source))
            document = await self._web.read_now(name, await self._index.versions(), read)
        return (document.passages[0].source, document) if document else None

    @contextmanager
    def _reader(self, emit: Emit) -> Iterator[ReadBytes]:
        transcriber = self._transcriber and self._transcriber(emit)

        def read(data: bytes, source: str, loader: str | None, charset: str | None) -> Document:
            reader = PictureReader(transcriber.read) if transcriber else local_picture_reader(_READ_IMAGES)
            return read_bytes(data, source, loader, charset, reader=reader)

        try:
            yield read
        except asyncio.CancelledError:
            if transcriber:
                transcriber.cancel()
            raise

    async def _refresh(self, read: ReadBytes, emit: Emit, wait: bool) -> Usage:
        inventory = await asyncio.to_thread(self._lister.inventory)
        # Other settings give another index, and nothing else would clear away the text in the one before.
        await self._index.renew()
        versions = dict(await self._index.versions())
        wanted = {*inventory.files, *self._web.keys(versions)}
        gone = sorted(versions.keys() - wanted)
        # A few at a time, since every conversation's writes wait for each transaction.
        for start in range(0, len(gone), _REMOVED_AT_ONCE):
            await self._index.remove(gone[start : start + _REMOVED_AT_ONCE])
            await asyncio.sleep(0)
        usage = await self._read_changed(inventory, versions, read, emit)
        usage += await self._web.refresh(versions, read, emit, wait=wait)
        for document in self._web.documents(versions):
            inventory.collections[document.collection].add(document.source)
        self._inventory = inventory
        self._warn(inventory, versions, emit)
        return usage

    def _due(self, inventory: Inventory, versions: dict[str, str]) -> deque[File]:
        """The files that have changed, and now and then those with pictures that could not be read before."""
        known = [(file, versions.get(file.source, "")) for file in inventory.files.values()]
        retries = time.monotonic() >= self._retry_at and any(has_pending_pictures(version) for _, version in known)
        retries = retries and bool(self._transcriber or ocr.is_installed())
        return deque(
            file
            for file, version in known
            if file.stamp != stamp_in(version) or (retries and has_pending_pictures(version))
        )

    async def _read_changed(self, inventory: Inventory, versions: dict[str, str], read: ReadBytes, emit: Emit) -> Usage:
        waiting = self._due(inventory, versions)
        usage, total = Usage(), len(waiting)

        def report() -> None:
            if total > _FEW_FILES:
                done = total - len(waiting)
                emit(Event("progress", {"task": "Reading documents", "done": done, "total": total, "unit": "files"}))

        report()
        while waiting:
            entries, unopened = await asyncio.to_thread(_read_batch, waiting, read)
            for source, why in unopened.items():
                inventory.warnings[source] = _unavailable_warning(source, f"cannot be opened ({why})", versions)
            if any(has_pending_pictures(entry.version) for entry in entries):
                self._retry_at = time.monotonic() + _RETRY_SECONDS
            versions.update((entry.source, entry.version) for entry in entries)
            usage += await self._index.put(entries, emit)
            report()
        return usage

    def _warn(self, inventory: Inventory, versions: dict[str, str], emit: Emit) -> None:
        stored = (warning_in(versions.get(source, "")) for source in inventory.files)
        warnings = [*inventory.warnings.values(), *filter(None, stored), *self._web.warnings(versions)]
        new = [warning for warning in dict.fromkeys(warnings) if warning not in self._warned]
        if len(new) > _MAX_NAMED + 1:
            more = len(new) - _MAX_NAMED
            new[_MAX_NAMED:] = [f"{more:,} more documents were not read in full.  agentrun documents  lists them."]
        for warning in (*new, *_unsupported_warnings(sorted(inventory.unsupported - self._warned))):
            emit(owner_notice(warning))
        # A fault that was mended is forgotten, so that it is named again if it comes back.
        self._warned = {*warnings, *inventory.unsupported}


def _read_file(file: File, read: ReadBytes) -> Document:
    return read(file_bytes(file.path), file.source, file.loader, None)


def _read_batch(waiting: deque[File], read: ReadBytes) -> tuple[list[Entry], dict[str, str]]:
    """The next entries, and why some files would not open. That may pass (Excel holds a file), so is not stored."""
    entries: list[Entry] = []
    unopened, passages, until = {}, 0, time.monotonic() + _BATCH_SECONDS
    while waiting and len(entries) < _BATCH_FILES and passages < _BATCH_PASSAGES and time.monotonic() < until:
        file = waiting.popleft()
        try:
            entries.append(entry_for(file.source, file.stamp, partial(_read_file, file, read)))
            passages += len(entries[-1].passages)
        except OSError as error:
            unopened[file.source] = str(error.strerror)
    return entries, unopened


def _unavailable_warning(source: str, what: str, versions: dict[str, str]) -> str:
    if source in versions:
        return f"{source} {what}, so its earlier text is used."
    return f"Left out of the search: {source} {what}."


def _unsupported_warnings(sources: list[str]) -> Iterator[str]:
    by_advice: dict[str, list[str]] = {}
    for source in sources:
        by_advice.setdefault(way_to_save(source) or f"Only {FORMAT_LABELS} files are read.", []).append(source)
    for advice, names in by_advice.items():
        if len(names) > _MAX_NAMED + 1:
            endings = sorted({os.path.splitext(name)[1].lower() or "no ending" for name in names[_MAX_NAMED:]})
            names[_MAX_NAMED:] = [f"{len(names) - _MAX_NAMED:,} more ({', '.join(endings)})"]
        yield f"Left out of the search: {listing(names)}. {advice}"
