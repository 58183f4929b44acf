"""Keep an index in step with the documents, and say which of them it lacks."""

import asyncio
import hashlib
import os
import threading
from collections import defaultdict, deque
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from runner.core.events import Emit, Event, notice
from runner.core.text import listing
from runner.core.usage import Usage
from runner.formats.documents.reader import read_bytes, read_file
from runner.formats.documents.registry import FORMAT_LABELS, loader_for
from runner.knowledge.index_entries import Entry, entry_for, stamp_for, stamp_in, warning_in
from runner.knowledge.sources import DocumentSource, scan
from runner.knowledge.web.documents import WebDocuments

if TYPE_CHECKING:
    from runner.search.index import Index

_BATCH_FILES, _BATCH_PASSAGES = 64, 256
_FEW_FILES = 5
_MAX_NAMED = 20


class _File(NamedTuple):
    source: str
    path: str
    loader: str
    stamp: str


@dataclass
class _Inventory:
    """The files that the document sources stand for now, by the name that a passage shows."""

    files: dict[str, _File] = field(default_factory=dict)
    collections: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    unsupported: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)


class Indexer:
    """Indexes new and changed documents. It owns the index, and removes whatever no document source names."""

    def __init__(
        self, document_sources: Sequence[DocumentSource], root: Path, index: "Index", env: Mapping[str, str]
    ) -> None:
        self._document_sources, self._index = [one for one in document_sources if not one.is_url], index
        self._web = WebDocuments(document_sources, index, env)
        self._root = os.path.join(os.path.abspath(root), "")
        self._inventory: _Inventory | None = None
        self._digests: dict[str, tuple[str, str]] = {}
        self._warned: set[str] = set()
        self._guard = threading.Lock()
        self._running: Future[None] | None = None
        self._started = self._finished = 0

    def sources_in(self, collections: Collection[str]) -> set[str]:
        """The documents in these collections, as of the last refresh."""
        inventory = self._inventory or self._take_inventory()
        return {source for name in collections for source in inventory.collections.get(name, ())}

    async def refresh(self, emit: Emit) -> Usage:
        """Brings the index up to date. One refresh runs at a time, for every caller that came before it began."""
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
            usage = await self._refresh(emit)
            self._finished = self._started
            return usage
        finally:
            with self._guard:
                self._running = None
            mine.set_result(None)

    async def _refresh(self, emit: Emit) -> Usage:
        inventory = await asyncio.to_thread(self._take_inventory)
        # Other settings give another index, and nothing else would clear away the text in the one before.
        await self._index.renew()
        versions = dict(await self._index.versions())
        wanted = {*inventory.files, *self._web.keys(versions)}
        if gone := versions.keys() - wanted:
            await self._index.remove(sorted(gone))
        usage = await self._read_changed(inventory, versions, emit)
        usage += await self._web.refresh(versions, read_bytes, emit)
        for document in self._web.documents(versions):
            inventory.collections[document.collection].add(document.source)
        self._inventory = inventory
        self._warn(inventory, versions, emit)
        return usage

    def _take_inventory(self) -> _Inventory:
        inventory = _Inventory()
        for document_source in self._document_sources:
            found = scan(document_source)
            for path, why in found.skipped.items():
                inventory.warnings.append(f"Left out of the search: {self._source(path)}, because {why}.")
            if not found.files and not found.skipped:
                inventory.warnings.append(f"There are no documents at {self._source(document_source.location)}.")
            for path in sorted(found.files):
                self._note_file(inventory, document_source, path)
        return inventory

    def _note_file(self, inventory: _Inventory, document_source: DocumentSource, path: str) -> None:
        source = self._source(path)
        inventory.collections[document_source.collection].add(source)
        if source in inventory.files and not document_source.loader:
            return
        if not (loader := document_source.loader or loader_for(path)):
            inventory.unsupported.add(source)
            return
        try:
            status = os.stat(path)
            # The time of the last change of status shows an edit whose size and date were kept.
            marks = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            marks = self._digest(path, marks) if self._index.is_shared else marks
        except OSError as error:
            inventory.warnings.append(f"Left out of the search: {source} cannot be opened ({error.strerror}).")
            return
        inventory.files[source] = _File(source, path, loader, stamp_for(loader, marks))

    def _digest(self, path: str, marks: str) -> str:
        """A hash of the file's content, for a shared index: each machine's copy has dates of its own."""
        if self._digests.get(path, ("", ""))[0] != marks:
            with open(path, "rb") as file:
                self._digests[path] = marks, hashlib.file_digest(file, "sha256").hexdigest()[:32]
        return self._digests[path][1]

    def _source(self, path: str) -> str:
        if path.startswith(self._root):
            path = path[len(self._root) :]
        elif os.path.splitdrive(path)[0] == os.path.splitdrive(self._root)[0]:
            path = os.path.relpath(path, self._root)
        # A name in another encoding could not be stored as it is.
        return path.replace(os.sep, "/").encode(errors="backslashreplace").decode()

    async def _read_changed(self, inventory: _Inventory, versions: dict[str, str], emit: Emit) -> Usage:
        waiting = deque(
            file for file in inventory.files.values() if file.stamp != stamp_in(versions.get(file.source, ""))
        )
        usage, total = Usage(), len(waiting)

        def report() -> None:
            if total > _FEW_FILES:
                done = total - len(waiting)
                emit(Event("progress", {"task": "Reading documents", "done": done, "total": total, "unit": "files"}))

        report()
        while waiting:
            entries, unopened = await asyncio.to_thread(_read_batch, waiting)
            for source, why in unopened.items():
                inventory.warnings.append(_unavailable_warning(source, f"cannot be opened ({why})", versions))
            usage += await self._put(entries, versions, emit)
            report()
        return usage

    async def _put(self, entries: list[Entry], versions: dict[str, str], emit: Emit) -> Usage:
        versions.update((entry.source, entry.version) for entry in entries)
        return await self._index.put(entries, emit) if entries else Usage()

    def _warn(self, inventory: _Inventory, versions: dict[str, str], emit: Emit) -> None:
        stored = (warning_in(versions.get(source, "")) for source in inventory.files)
        warnings = [*inventory.warnings, *filter(None, stored), *self._web.warnings(versions)]
        unsupported = inventory.unsupported - inventory.files.keys()
        for warning in dict.fromkeys(warnings):
            if warning not in self._warned:
                emit(notice(warning))
        if names := sorted(unsupported - self._warned):
            if len(names) > _MAX_NAMED + 1:
                endings = sorted({os.path.splitext(name)[1].lower() or "no ending" for name in names[_MAX_NAMED:]})
                names[_MAX_NAMED:] = [f"{len(names) - _MAX_NAMED:,} more ({', '.join(endings)})"]
            emit(notice(f"Left out of the search: {listing(names)}. Only {FORMAT_LABELS} files are read."))
        # A fault that was mended is forgotten, so that it is named again if it comes back.
        self._warned = {*warnings, *unsupported}


def _read_batch(waiting: deque[_File]) -> tuple[list[Entry], dict[str, str]]:
    """The next entries, and why some files would not open. That may pass (Excel holds a file), so is not stored."""
    entries: list[Entry] = []
    unopened, passages = {}, 0
    while waiting and len(entries) < _BATCH_FILES and passages < _BATCH_PASSAGES:
        source, path, loader, stamp = waiting.popleft()
        try:
            entries.append(entry_for(source, stamp, partial(read_file, path, source, loader)))
            passages += len(entries[-1].passages)
        except OSError as error:
            unopened[source] = str(error.strerror)
    return entries, unopened


def _unavailable_warning(source: str, what: str, versions: dict[str, str]) -> str:
    if source in versions:
        return f"{source} {what}, so its earlier text is used."
    return f"Left out of the search: {source} {what}."
