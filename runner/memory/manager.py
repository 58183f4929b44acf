"""Reads and writes an agent's memories, and keeps their search index loaded."""

import asyncio
import bisect
import re
import threading
from collections import OrderedDict
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from runner.core.events import Emit, owner_notice
from runner.core.passages import Embedder, EmbeddingsSuspended, EmbeddingsUnavailable
from runner.core.usage import Usage
from runner.memory.periods import MONTHS
from runner.memory.settings import MemorySettings
from runner.memory.traces import DAY, Trace
from runner.search.collection import Collection, packed_vector, packed_words
from runner.search.language import is_english
from runner.search.model_choice import choices
from runner.store.database import Database
from runner.store.memories import AgentKey, Memories, MemoryScopes, ScopeRecord, SearchKey

_PAGE_SIZE = 2000
# What stays loaded between turns, over all of an agent's users.
_MAX_CACHED_SCOPES, _MAX_CACHED_MEMORIES = 200, 200_000
# Fewer memories than this mostly fit in the prompt, whatever their order.
_FEWEST_TO_RERANK = 50
# How a line of a transcript opens: "Ann: ", or "[10:42] Ann Lee: ".
_SPEAKER = re.compile(r"(?:\[[^\]]{1,40}\]\s*)?(\w{1,20}(?: \w{1,20})?): ")
# Markers are indexed with a memory's words. They hold punctuation, so no keyword matches one.
QUESTION_MARKER = "?"


def speaker_marker(name: str) -> str:
    return f"{name.casefold()}:"


@dataclass
class MemoryIndex:
    """The search keys of one scope's memories, in the order of their numbers."""

    epoch: str
    collection: Collection = field(default_factory=Collection)
    numbers: list[int] = field(default_factory=list)
    times: list[float] = field(default_factory=list)
    # Turns in several threads may share it.
    lock: threading.Lock = field(default_factory=threading.Lock)
    # The clusters last asked about and their centroids, which seldom change from one turn to the next.
    _cached: tuple[object, Any] = (None, None)

    def position_of(self, number: int) -> int | None:
        at = bisect.bisect_left(self.numbers, number)
        return at if self.numbers[at : at + 1] == [number] else None

    def positions_of(self, numbers: Iterable[int]) -> list[int]:
        return [at for number in numbers if (at := self.position_of(number)) is not None]

    def vectors(self, numbers: Iterable[int]) -> Any:
        return self.collection.vectors(self.positions_of(numbers))

    def similarity_to_clusters(self, numbers: Iterable[int], clusters: Iterable[Sequence[int]]) -> list[float]:
        """For each memory, its cosine with the nearest centroid. Empty if no cluster has a member left."""
        import numpy as np

        own, groups = self.positions_of(numbers), list(filter(None, map(self.positions_of, clusters)))
        if not groups:
            return []
        # All must be the same kind of vector.
        by_words = not all(map(self.collection.are_embedded, [own, *groups]))
        key, centroids = self._cached
        if key != (groups, by_words):
            totals = (self.collection.vectors(group, by_words=by_words).sum(axis=0) for group in groups)
            centroids = np.array([total / (np.linalg.norm(total) or 1) for total in totals])
            self._cached = (groups, by_words), centroids
        return [float(one) for one in (self.collection.vectors(own, by_words=by_words) @ centroids.T).max(axis=1)]


class AgentMemory:
    """An agent's memories of all its users. It caches the indexes of the most recent ones."""

    def __init__(self, database: Database, key: AgentKey, settings: MemorySettings, embedder: Embedder | None) -> None:
        self.database, self.settings, self.embedder = database, settings, embedder
        self.reranker = next((models.reranker for models in choices(embedder, is_english=True)), None)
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
            emit(owner_notice(message))


class MemoryManager:
    """One user's memories, for one piece of work at the time `now`. `usage` is what its embeddings have cost."""

    def __init__(self, memory: AgentMemory, record: ScopeRecord, now: float, emit: Emit) -> None:
        self._memory, self._emit = memory, emit
        self.record, self.now, self.settings = record, now, memory.settings
        self.stored = Memories(memory.database, record.id, Trace.from_json)
        self.embedder_id = memory.embedder.id if memory.embedder else ""
        self.usage, self._is_suspended = Usage(), False
        self.kept_since = now - self.settings.options.get("keepDays", float("inf")) * DAY

    def unexpired(self, traces: Iterable[Trace]) -> list[Trace]:
        """Leaves out those past `keepDays`, which may not have been deleted yet."""
        return [trace for trace in traces if trace.at >= self.kept_since]

    async def numbered(self, numbers: Iterable[int]) -> dict[int, Trace]:
        return {trace.number: trace for trace in self.unexpired(await self.stored.numbered(list(numbers)))}

    async def everything(self) -> AsyncIterator[Trace]:
        last = 0
        while rows := await self.stored.after(last, _PAGE_SIZE):
            last = rows[-1].number
            for trace in self.unexpired(rows):
                yield trace

    async def embed(self, texts: Sequence[str]) -> Sequence[Any]:
        """A vector for each text, or None for each when there is no embedding model."""
        if self._memory.embedder and texts:
            try:
                vectors, usage = await self._memory.embedder.embed(texts, self._emit)
                self.usage, self._is_suspended = self.usage + usage, False
                return list(vectors)
            except EmbeddingsUnavailable as error:
                self._is_suspended = isinstance(error, EmbeddingsSuspended)
                self._memory.notify_once(f"Memories are searched by keywords alone for now. {error}", self._emit)
        return [None] * len(texts)

    def can_rerank(self, *, may_download: bool) -> bool:
        reranker = self._memory.reranker
        return bool(reranker and self.record.newest >= _FEWEST_TO_RERANK and (may_download or reranker.is_downloaded))

    async def rerank(self, query: str, passages: Sequence[str]) -> list[float]:
        """A logit for each passage. Empty if there is no ranking model to be had."""
        with suppress(EmbeddingsUnavailable):
            return await self._memory.reranker.scores(query, passages, self._emit) if self._memory.reranker else []
        return []

    async def download_reranker(self, added: Sequence[Trace]) -> None:
        """A recall has no time for a download. It is tried only now and then, since offline each try is a wait."""
        reranker, is_due = self._memory.reranker, any(trace.number % _FEWEST_TO_RERANK == 0 for trace in added)
        if reranker and is_due and not self._is_suspended and not reranker.is_downloaded:
            newest = await self.stored.newest(_FEWEST_TO_RERANK, 0)
            if is_english(trace.text for trace in newest):
                await self.rerank("", [])

    async def add(self, traces: Sequence[Trace]) -> list[Trace]:
        """Stores those that are new, and returns them with their numbers."""
        known = {row.origin for row in await self.stored.from_origins([trace.origin for trace in traces])}
        fresh = list({trace.origin: trace for trace in traces if trace.origin not in known}.values())
        vectors = await self.embed([trace.text for trace in fresh])
        keys = [
            SearchKey(_words_of(trace), "" if vector is None else self.embedder_id, packed_vector(vector))
            for trace, vector in zip(fresh, vectors, strict=True)
        ]
        await self.stored.add(list(zip(fresh, keys, strict=True)))
        return self.unexpired(await self.stored.from_origins([trace.origin for trace in fresh]))

    async def backfill_embeddings(self, limit: int) -> int:
        """Embeds memories from before the model could be had, or was changed. Returns how many."""
        can_embed = self.embedder_id and not self._is_suspended
        rows = await self.stored.lacking_vectors(self.embedder_id, limit) if can_embed else []
        vectors = await self.embed([row.text for row in rows])
        if not rows or vectors[0] is None:
            return 0
        packed = {row.number: packed_vector(vector) for row, vector in zip(rows, vectors, strict=True)}
        await self.stored.set_vectors(self.embedder_id, packed)
        return len(rows)

    async def index(self) -> MemoryIndex:
        """The cached index, brought up to date."""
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


def _words_of(trace: Trace) -> bytes:
    """The indexed terms of a memory. They include its date, for "what did I order in March?"."""
    speaker = _SPEAKER.match(trace.text)
    marks = [speaker_marker(name) for name in speaker[1].split()] if speaker else []
    if re.search("[?？؟]", trace.text):
        marks.append(QUESTION_MARKER)
    return packed_words(f"{trace.text} {MONTHS[trace.when.month - 1]} {trace.when.year}", marks)
