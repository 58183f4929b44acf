"""The search index: passages in the store, found by keywords and by embeddings."""

import asyncio
import os
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from runner.core.events import Emit, notice
from runner.core.passages import Embedder, EmbeddingsUnavailable, Hit, Passage
from runner.core.usage import Usage
from runner.search.keywords import Keywords, query_terms
from runner.search.loaded_keywords import LoadedKeywords
from runner.search.ranker import Scores, rank
from runner.search.vectors import Vectors, embedding_text, hash_of
from runner.search.words import terms
from runner.store.database import Database, Statement

# A source, its version and its passages.
Document = tuple[str, str, Sequence[Passage]]

_CONTEXT_CHARACTERS = 800
_TRIES = 3
_UNUSED_SECONDS = 30 * 24 * 3600
# An index that can be rebuilt has a document with no name. Its version is the day of last use and the embedder's id.
_MARK = ""
_PUT_DOCUMENT = """INSERT INTO documents VALUES (?, ?, ?)
    ON CONFLICT (index_name, source) DO UPDATE SET version = excluded.version"""
_NEW_REVISION = "INSERT INTO indexes VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET revision = excluded.revision"
# Why embeddings could not be had. Each reason is shown once in a process.
_warned: set[str] = set()


@dataclass
class _Snapshot:
    """What is kept in memory of one revision of the index. The arrays have an entry for each passage."""

    revision: str
    ids: Any
    places_by_source: dict[str, list[int]]
    matrix: Any = None


class Index:
    def __init__(self, database: Database, name: str, embedder: Embedder | None) -> None:
        self._database, self._name = database, _storable(name)
        self._keywords, self.is_shared = _keywords_in(database, self._name), database.is_shared
        self._vectors = Vectors(database, embedder) if embedder else None
        self._snapshot: _Snapshot | None = None
        self._lock: tuple[asyncio.AbstractEventLoop, asyncio.Lock] | None = None

    @property
    def document_count(self) -> int:
        """How many documents had passages at the last search."""
        return len(self._snapshot.places_by_source) if self._snapshot else 0

    async def versions(self) -> dict[str, str]:
        sql = "SELECT source, version FROM documents WHERE index_name = ? AND source != ?"
        return dict(await self._database.query(sql, (self._name, _MARK)))

    async def renew(self) -> None:
        """Marks the index as used today. One that goes a month without this is deleted, so it must be rebuildable."""
        now = time.time()
        mark = (self._name, _MARK, f"{_day(now)} {self._vectors.embedder.id if self._vectors else ''}")
        sql = "SELECT 1 FROM documents WHERE index_name = ? AND source = ? AND version = ?"
        if not await self._database.query(sql, mark):
            await self._database.write((_PUT_DOCUMENT, mark))
            await remove_unused(self._database, now - _UNUSED_SECONDS)

    async def put(self, documents: Sequence[Document], emit: Emit) -> Usage:
        """Replaces these sources, all or none. Vectors that cannot be had now are made by a later search."""
        if not documents:
            return Usage()
        statements, texts = await asyncio.to_thread(self._insert_statements, documents)
        await self._replace([source for source, _, _ in documents], statements)
        spent: list[Usage] = []
        if self._vectors:
            try:
                async with self._embedding_lock():
                    await self._vectors.fill(texts, emit, spent.append)
            except EmbeddingsUnavailable as error:
                _warn_once(error, emit)
        return sum(spent, Usage())

    async def remove(self, sources: Collection[str]) -> None:
        if sources:
            await self._replace(sources, [])

    async def search(
        self,
        query: str,
        top: int,
        emit: Emit,
        *,
        min_score: float | None = None,
        sources: Collection[str] | None = None,
        context: str = "",
    ) -> tuple[list[Hit], Usage]:
        """The best hits. `context` is the conversation, newest last. `min_score` is the lowest cosine, if any."""
        context = context.strip()[-_CONTEXT_CHARACTERS:]
        wanted = [query_terms(query), query_terms(context)] if context else [query_terms(query) or terms(query)]
        spent: list[Usage] = []
        hits: list[Hit] = []
        asked = None
        for _ in range(_TRIES):
            snapshot = await self._current()
            if snapshot is None or top < 1 or not query.strip():
                return [], sum(spent, Usage())
            places: Any = slice(None)
            if sources is not None:
                places = sorted(at for source in set(sources) for at in snapshot.places_by_source.get(source, ()))
            if not len(ids := snapshot.ids[places]):
                return [], sum(spent, Usage())
            cosines: Sequence[Any] = [None] * len(wanted)
            if self._vectors:
                try:
                    if asked is None:
                        asked, usage = await self._vectors.embedder.embed([query, context][: len(wanted)], emit)
                        spent.append(usage)
                    cosines = await self._cosines(self._vectors, snapshot, asked, emit, spent.append)
                except EmbeddingsUnavailable as error:
                    _warn_once(error, emit)
            own, *earlier = [
                Scores(await self._keywords.scores(words, snapshot.ids), near).among(places)
                for words, near in zip(wanted, cosines, strict=True)
            ]
            ranked = rank(own, earlier[0] if earlier else None, len(set(wanted[0])), top, min_score)
            sql = "SELECT source, location, text FROM passages WHERE id = ?"
            hits = [
                Hit(Passage(*row), score)
                for at, score in ranked
                for row in await self._database.query(sql, (int(ids[at]),))
            ]
            # A document that was replaced during the search would be missing from its hits.
            if await self._revision() == snapshot.revision:
                break
        return hits, sum(spent, Usage())

    def _insert_statements(self, documents: Sequence[Document]) -> tuple[list[Statement], dict[str, str]]:
        """The statements that insert these documents, and the texts to embed, by hash."""
        statements: list[Statement] = []
        texts: dict[str, str] = {}
        for source, version, passages in {_storable(document[0]): document for document in documents}.values():
            source = _storable(source)
            statements.append(("INSERT INTO documents VALUES (?, ?, ?)", (self._name, source, version)))
            for _, location, text in passages:
                passage = Passage(source, _storable(location), _storable(text))
                meaning = embedding_text(passage)
                texts[key := hash_of(meaning)] = meaning
                sql = "INSERT INTO passages (index_name, source, location, text, hash) VALUES (?, ?, ?, ?, ?)"
                statements += [(sql, (self._name, *passage, key)), *self._keywords.insert_statements(passage)]
        return statements, texts

    async def _replace(self, sources: Collection[str], adding: Sequence[Statement]) -> None:
        removing: list[Statement] = []
        old: set[tuple[Any, ...]] = set()
        for source in map(_storable, sources):
            where, which = "WHERE index_name = ? AND source = ?", (self._name, source)
            old.update(await self._database.query(f"SELECT hash FROM passages {where}", which))
            removing += self._keywords.delete_statements(*which)
            removing += [(f"DELETE FROM {table} {where}", which) for table in ("passages", "documents")]
        unused = "DELETE FROM vectors WHERE hash = ? AND NOT EXISTS (SELECT 1 FROM passages WHERE hash = ?)"
        await self._database.write(
            # First, so that two machines that index at once take turns.
            (_NEW_REVISION, (self._name, os.urandom(8).hex())),
            *self._keywords.create_statements(),
            *removing,
            *adding,
            *((unused, key * 2) for key in old),
        )

    async def _revision(self) -> str | None:
        rows = await self._database.query("SELECT revision FROM indexes WHERE name = ?", (self._name,))
        return rows[0][0] if rows else None

    async def _current(self) -> _Snapshot | None:
        if (revision := await self._revision()) is None:
            return None
        if self._snapshot is None or self._snapshot.revision != revision:
            import numpy as np

            sql = "SELECT id, source FROM passages WHERE index_name = ? ORDER BY id"
            rows = await self._database.query(sql, (self._name,))
            places: dict[str, list[int]] = {}
            for at, (_, source) in enumerate(rows):
                places.setdefault(source, []).append(at)
            self._snapshot = _Snapshot(revision, np.array([row[0] for row in rows], dtype=np.int64), places)
        return self._snapshot

    async def _cosines(
        self, vectors: Vectors, snapshot: _Snapshot, asked: Any, emit: Emit, spend: Callable[[Usage], None]
    ) -> list[Any]:
        import numpy as np

        size = asked.shape[1]
        async with self._embedding_lock():
            # A server can put another model behind the same name, and then the size may change.
            if snapshot.matrix is None or snapshot.matrix.shape[1] != size:
                matrix, missing = await vectors.matrix(snapshot.ids, size)
                if missing:
                    await vectors.fill(missing, emit, spend, size)
                    matrix, _ = await vectors.matrix(snapshot.ids, size)
                snapshot.matrix = matrix
            # Unlike @, einsum wakes no threads, which would cost more than the sum.
            return [np.einsum("ij,j->i", snapshot.matrix, row) for row in asked]

    def _embedding_lock(self) -> asyncio.Lock:
        """Keeps questions that arrive together from each embedding the same passages. A lock serves one loop."""
        loop = asyncio.get_running_loop()
        if self._lock is None or self._lock[0] is not loop:
            self._lock = loop, asyncio.Lock()
        return self._lock[1]


async def remove_unused(database: Database, before: float) -> int:
    """Deletes the indexes that were last renewed on a day before this time, and says how many."""
    # A vector is kept for another index with the same text, unless that is known to have another embedder.
    vectors = """DELETE FROM vectors WHERE hash IN (SELECT hash FROM passages WHERE index_name = ?) AND NOT EXISTS (
        SELECT 1 FROM passages p LEFT JOIN documents d ON d.index_name = p.index_name AND d.source = ?
        WHERE p.hash = vectors.hash AND p.index_name != ?
        AND (d.version IS NULL OR substr(d.version, length('YYYY-MM-DD ') + 1) = vectors.embedder))"""
    sql = "SELECT index_name FROM documents WHERE source = ? AND version < ?"
    unused = await database.query(sql, (_MARK, _day(before)))
    for (name,) in unused:
        await database.write(
            (vectors, (name, _MARK, name)),
            *_keywords_in(database, name).drop_statements(),
            *((f"DELETE FROM {table} WHERE index_name = ?", (name,)) for table in ("passages", "documents")),
            ("DELETE FROM indexes WHERE name = ?", (name,)),
        )
    return len(unused)


def _keywords_in(database: Database, name: str) -> Keywords | LoadedKeywords:
    return LoadedKeywords(database, name) if database.is_shared else Keywords(database, name)


def _day(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(moment))


def _warn_once(error: EmbeddingsUnavailable, emit: Emit) -> None:
    if (reason := str(error)) not in _warned:
        _warned.add(reason)
        emit(notice(f"Documents are searched by keywords alone for now. {reason}"))


def _storable(text: str) -> str:
    """A broken PDF or file name can hold half a character, which SQLite refuses."""
    return text if text.isascii() else text.encode(errors="replace").decode()
