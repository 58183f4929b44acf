"""Keep an index in step with the documents, and say which of them it lacks."""

import asyncio
import hashlib
import os
import re
import threading
from collections import defaultdict, deque
from collections.abc import Collection, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from runner.core.events import Emit, Event, notice
from runner.core.text import listing
from runner.core.usage import Usage
from runner.formats.documents.reader import read_file
from runner.formats.documents.registry import FORMAT_LABELS, loader_for
from runner.knowledge.index_entries import Entry, entry_for, stamp_for, stamp_in, warning_in
from runner.knowledge.sources import DocumentSource, scan
from runner.knowledge.websites import last_visit, revisit, visit_key

if TYPE_CHECKING:
    from runner.search.index import Index

_BATCH_FILES, _BATCH_PASSAGES, _BATCH_URLS = 64, 256, 4
_FEW_FILES = 5
_MOST_NAMED = 20


class _File(NamedTuple):
    source: str
    path: str
    loader: str
    stamp: str


@dataclass
class _Inventory:
    """What is on the shelves now, by source."""

    files: dict[str, _File] = field(default_factory=dict)
    urls: dict[str, DocumentSource] = field(default_factory=dict)
    collections: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    other_kinds: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)


class Indexer:
    """It takes the index for its own: whatever is there and on none of the shelves is removed."""

    def __init__(self, shelves: Sequence[DocumentSource], root: Path, index: "Index") -> None:
        self._shelves, self._root, self._index = shelves, os.path.join(os.path.abspath(root), ""), index
        self._stock: _Inventory | None = None
        self._digests: dict[str, tuple[str, str]] = {}
        self._said: set[str] = set()
        self._guard = threading.Lock()
        self._running: Future[None] | None = None
        self._started = self._finished = 0

    def sources_in(self, collections: Collection[str]) -> set[str]:
        """As of the last refresh."""
        stock = self._stock or self._take_stock()
        return {source for name in collections for source in stock.collections.get(name, ())}

    async def refresh(self, emit: Emit) -> Usage:
        """One refresh runs at a time, and it serves every caller that came before it began."""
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
        stock = await asyncio.to_thread(self._take_stock)
        # Other settings give another index, and nothing else would clear away the text in the one before.
        await self._index.renew()
        versions = dict(await self._index.versions())
        if gone := versions.keys() - stock.files.keys() - stock.urls.keys() - set(map(visit_key, stock.urls)):
            await self._index.remove(sorted(gone))
        usage = await self._read_changed(stock, versions, emit) + await self._fetch_due(stock, versions, emit)
        self._stock = stock
        self._warn(stock, versions, emit)
        return usage

    def _take_stock(self) -> _Inventory:
        stock = _Inventory()
        for shelf in self._shelves:
            if shelf.is_url:
                # A password in the address is not for the model or the reader.
                source = re.sub(r"(?<=://)[^/?#]*@", "", shelf.location, count=1)
                stock.urls.setdefault(source, shelf)
                stock.collections[shelf.collection].add(source)
                continue
            found = scan(shelf)
            for path, why in found.passed_over.items():
                stock.warnings.append(f"Left out of the search: {self._source(path)}, because {why}.")
            if not found.files and not found.passed_over:
                stock.warnings.append(f"There are no documents at {self._source(shelf.location)}.")
            for path in sorted(found.files):
                self._note_file(stock, shelf, path)
        return stock

    def _note_file(self, stock: _Inventory, shelf: DocumentSource, path: str) -> None:
        source = self._source(path)
        stock.collections[shelf.collection].add(source)
        if source in stock.files and not shelf.loader:
            return
        if not (loader := shelf.loader or loader_for(path)):
            stock.other_kinds.add(source)
            return
        try:
            status = os.stat(path)
            # The time of the last change of status shows an edit whose size and date were kept.
            marks = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            marks = self._digest(path, marks) if self._index.is_shared else marks
        except OSError as error:
            stock.warnings.append(f"Left out of the search: {source} cannot be opened ({error.strerror}).")
            return
        stock.files[source] = _File(source, path, loader, stamp_for(loader, marks))

    def _digest(self, path: str, marks: str) -> str:
        """Each machine's copy of a file has dates of its own."""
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

    async def _read_changed(self, stock: _Inventory, versions: dict[str, str], emit: Emit) -> Usage:
        waiting = deque(file for file in stock.files.values() if file.stamp != stamp_in(versions.get(file.source, "")))
        usage, total = Usage(), len(waiting)

        def report() -> None:
            if total > _FEW_FILES:
                done = total - len(waiting)
                emit(Event("progress", {"task": "Reading documents", "done": done, "total": total, "unit": "files"}))

        report()
        while waiting:
            entries, unopened = await asyncio.to_thread(_read_batch, waiting)
            for source, why in unopened.items():
                stock.warnings.append(_out_of_reach(source, f"cannot be opened ({why})", versions))
            usage += await self._put(entries, versions, emit)
            report()
        return usage

    async def _fetch_due(self, stock: _Inventory, versions: dict[str, str], emit: Emit) -> Usage:
        usage, urls = Usage(), list(stock.urls.items())
        for start in range(0, len(urls), _BATCH_URLS):
            batch = urls[start : start + _BATCH_URLS]
            visits = await asyncio.gather(*(revisit(s.location, source, s.loader, versions) for source, s in batch))
            usage += await self._put([entry for entries in visits for entry in entries], versions, emit)
        for source in stock.urls:
            if why := last_visit(source, versions).failure:
                stock.warnings.append(_out_of_reach(source, f"could not be fetched ({why})", versions))
        return usage

    async def _put(self, entries: list[Entry], versions: dict[str, str], emit: Emit) -> Usage:
        versions.update((entry.source, entry.version) for entry in entries)
        return await self._index.put(entries, emit) if entries else Usage()

    def _warn(self, stock: _Inventory, versions: dict[str, str], emit: Emit) -> None:
        stored = (warning_in(versions.get(source, "")) for source in (*stock.files, *stock.urls))
        warnings, other_kinds = [*stock.warnings, *filter(None, stored)], stock.other_kinds - stock.files.keys()
        for warning in dict.fromkeys(warnings):
            if warning not in self._said:
                emit(notice(warning))
        if names := sorted(other_kinds - self._said):
            if len(names) > _MOST_NAMED + 1:
                endings = sorted({os.path.splitext(name)[1].lower() or "no ending" for name in names[_MOST_NAMED:]})
                names[_MOST_NAMED:] = [f"{len(names) - _MOST_NAMED:,} more ({', '.join(endings)})"]
            emit(notice(f"Left out of the search: {listing(names)}. Only {FORMAT_LABELS} files are read."))
        # A fault that was mended is forgotten, so that it is named again if it comes back.
        self._said = {*warnings, *other_kinds}


def _read_batch(waiting: deque[_File]) -> tuple[list[Entry], dict[str, str]]:
    """Also why some could not be opened. That may pass, as when Excel holds a file, so it is not stored."""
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


def _out_of_reach(source: str, what: str, versions: dict[str, str]) -> str:
    if source in versions:
        return f"{source} {what}, so its earlier text is used."
    return f"Left out of the search: {source} {what}."
