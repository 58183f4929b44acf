"""One agent's memories of one user."""

import asyncio
import bisect
import re
import threading
from collections import OrderedDict
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from runner.core.events import Emit, notice
from runner.core.messages import Json
from runner.core.passages import Embedder, EmbeddingsUnavailable
from runner.core.serialization import stored_form
from runner.core.usage import Usage
from runner.memory.settings import MemorySettings
from runner.memory.traces import DAY, Trace
from runner.search.collection import Collection, packed_vector, packed_words
from runner.store.database import Database
from runner.store.memories import AgentKey, Memories, MemoryScopes, ScopeRecord, SearchKey

_PAGE_SIZE = 2000
# What stays loaded between turns, over all of an agent's users.
_MAX_CACHED_SCOPES, _MAX_CACHED_MEMORIES = 200, 200_000
# How a line of a transcript opens: "Ann: ", or "[10:42] Ann Lee: ".
_SPEAKER = re.compile(r"(?:\[[^\]]{1,40}\]\s*)?(\w{1,20}(?: \w{1,20})?): ")
# Marks stand among a memory's words. They hold punctuation, so no keyword matches one.
QUESTION_MARKER = "?"


def speaker_marker(name: str) -> str:
    return f"{name.casefold()}:"


@dataclass
class MemoryIndex:
    """What a mind's memories are found by, in the order of their numbers."""

    epoch: str
    collection: Collection = field(default_factory=Collection)
    numbers: list[int] = field(default_factory=list)
    times: list[float] = field(default_factory=list)
    # Turns in several threads may share it.
    lock: threading.Lock = field(default_factory=threading.Lock)

    def position_of(self, number: int) -> int | None:
        at = bisect.bisect_left(self.numbers, number)
        return at if self.numbers[at : at + 1] == [number] else None

    def vectors(self, numbers: Iterable[int]) -> Any:
        return self.collection.vectors([at for number in numbers if (at := self.position_of(number)) is not None])


class AgentMemory:
    """An agent's minds."""

    def __init__(self, database: Database, key: AgentKey, settings: MemorySettings, embedder: Embedder | None) -> None:
        self.database, self.settings, self.embedder = database, settings, embedder
        self.scopes = MemoryScopes(database, key)
        self._loaded: OrderedDict[str, MemoryIndex] = OrderedDict()
        self._lock = threading.Lock()
        self._notified: set[str] = set()

    async def find(self, user: str, now: float, emit: Emit) -> "MemoryManager | None":
        record = await self.scopes.find(user)
        return MemoryManager(self, record, now, emit) if record else None

    async def open(self, user: str, now: float, emit: Emit) -> "MemoryManager":
        return MemoryManager(self, await self.scopes.open(user, now), now, emit)

    def index_for(self, record: ScopeRecord) -> MemoryIndex:
        with self._lock:
            kept = self._loaded.pop(record.id, None)
            while (
                len(self._loaded) >= _MAX_CACHED_SCOPES
                or sum(len(one.numbers) for one in self._loaded.values()) > _MAX_CACHED_MEMORIES
            ):
                self._loaded.popitem(last=False)
            return self._loaded.setdefault(
                record.id, kept if kept and kept.epoch == record.epoch else MemoryIndex(record.epoch)
            )

    def notify_once(self, message: str, emit: Emit) -> None:
        if message not in self._notified:
            self._notified.add(message)
            emit(notice(message))


class MemoryManager:
    """At one moment, for one piece of work. `usage` is what its embeddings have cost."""

    def __init__(self, memory: AgentMemory, record: ScopeRecord, now: float, emit: Emit) -> None:
        self._memory, self._emit = memory, emit
        self.record, self.now, self.settings = record, now, memory.settings
        self.stored = Memories(memory.database, record.id)
        self.embedder_id = memory.embedder.id if memory.embedder else ""
        self.usage = Usage()
        self.kept_since = now - self.settings.options.get("keepDays", float("inf")) * DAY

    def traces(self, rows: Iterable[Json]) -> list[Trace]:
        """One that is past `keepDays` is never seen, even before it is deleted."""
        return [Trace.from_json(row) for row in rows if row["at"] >= self.kept_since]

    async def numbered(self, numbers: Iterable[int]) -> dict[int, Trace]:
        return {trace.number: trace for trace in self.traces(await self.stored.numbered(list(numbers)))}

    async def everything(self) -> AsyncIterator[Trace]:
        last = 0
        while rows := await self.stored.after(last, _PAGE_SIZE):
            last = rows[-1]["number"]
            for trace in self.traces(rows):
                yield trace

    async def save(self, traces: Iterable[Trace]) -> None:
        await self.stored.save([stored_form(trace) for trace in traces])

    async def embed(self, texts: Sequence[str]) -> Sequence[Any]:
        """None for each text when there is no embedding model."""
        if self._memory.embedder and texts:
            try:
                vectors, usage = await self._memory.embedder.embed(texts, self._emit)
                self.usage += usage
                return list(vectors)
            except EmbeddingsUnavailable as error:
                self._memory.notify_once(f"Memories are searched by keywords alone for now. {error}", self._emit)
        return [None] * len(texts)

    async def add(self, traces: Sequence[Trace]) -> list[Trace]:
        """Returns those that were not there already, with their numbers."""
        known = {row["origin"] for row in await self.stored.from_origins([trace.origin for trace in traces])}
        fresh = list({trace.origin: trace for trace in traces if trace.origin not in known}.values())
        vectors = await self.embed([trace.text for trace in fresh])
        await self.stored.add(
            [
                (
                    stored_form(trace),
                    SearchKey(_words_of(trace), "" if vector is None else self.embedder_id, packed_vector(vector)),
                )
                for trace, vector in zip(fresh, vectors, strict=True)
            ]
        )
        return self.traces(await self.stored.from_origins([trace.origin for trace in fresh]))

    async def backfill_embeddings(self, limit: int) -> int:
        """Those from before the embedding model could be had, or was changed. Returns how many."""
        rows = await self.stored.lacking_vectors(self.embedder_id, limit) if self.embedder_id else []
        vectors = await self.embed([row["text"] for row in rows])
        if not rows or vectors[0] is None:
            return 0
        packed = {row["number"]: packed_vector(vector) for row, vector in zip(rows, vectors, strict=True)}
        await self.stored.set_vectors(self.embedder_id, packed)
        return len(rows)

    async def index(self) -> MemoryIndex:
        index = self._memory.index_for(self.record)
        while rows := await self.stored.keys_after(max(index.numbers[-1:], default=0), _PAGE_SIZE):
            with index.lock:
                for number, at, words, embedder, vector in rows:
                    if not index.numbers or number > index.numbers[-1]:
                        index.collection.add(words, vector if embedder == self.embedder_id else b"")
                        index.numbers.append(number)
                        index.times.append(at)
            # Lets a time limit act. What has been read stays for the next turn.
            await asyncio.sleep(0)
        return index


_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905


def _words_of(trace: Trace) -> bytes:
    """With its date, for questions such as "what did I order in March?"."""
    speaker = _SPEAKER.match(trace.text)
    marks = [speaker_marker(name) for name in speaker[1].split()] if speaker else []
    if re.search("[?？؟]", trace.text):
        marks.append(QUESTION_MARKER)
    return packed_words(f"{trace.text} {_MONTHS[trace.when.month - 1]} {trace.when.year}", marks)
