"""The search index: passages in the store, found by keywords and by embeddings."""

import asyncio
import os
import time
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

from runner.core.events import Emit
from runner.core.passages import Embedder, EmbeddingsUnavailable, Hit, Passage
from runner.core.text import utc_day
from runner.core.usage import Usage
from runner.search.keywords import Keywords
from runner.search.loaded_keywords import LoadedKeywords
from runner.search.model_choice import choices, is_automatic, warn_once
from runner.search.neighbours import Neighbours
from runner.search.pipeline import Meaning, Question, Search
from runner.search.relevance import UNRELATED_TEXTS
from runner.search.snapshot import Snapshot, load_snapshot
from runner.search.vectors import Vectors, embedding_text, hash_of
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
_KEYWORDS_ALONE = "Documents are searched by keywords alone for now."
_ENGLISH_MODEL = "Documents are searched with the model for English for now, which finds less in other languages."


class Index:
    def __init__(self, database: Database, name: str, embedder: Embedder | None) -> None:
        self._database, self._name = database, _storable(name)
        self._keywords, self.is_shared = _keywords_in(database, self._name), database.is_shared
        self._embedder = embedder
        self._choices = {english: choices(embedder, is_english=english) for english in (True, False)}
        # What embeds new passages. Where that goes by their language, the first search settles it.
        self._vectors = Vectors(database, embedder) if embedder and not is_automatic(embedder) else None
        self._snapshot: Snapshot | None = None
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
        mark = (self._name, _MARK, f"{utc_day(now)} {self._embedder.id if self._embedder else ''}")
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
                warn_once(_KEYWORDS_ALONE, error, emit)
        return sum(spent, Usage())

    async def remove(self, sources: Collection[str]) -> None:
        if sources:
            await self._replace(sources, [])

    @property
    def embedder(self) -> Embedder | None:
        """The one that the last search used."""
        return self._vectors.embedder if self._vectors else None

    async def passages_of(self, source: str) -> list[Passage]:
        sql = "SELECT source, location, text FROM passages WHERE index_name = ? AND source = ? ORDER BY id"
        return [Passage(*row) for row in await self._database.query(sql, (self._name, source))]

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
        """The best hits, or none if nothing fits. `context` is the conversation, newest last.

        `min_score` is the lowest cosine, and replaces the judgement of whether anything fits.
        """
        question = Question(query, context.strip()[-_CONTEXT_CHARACTERS:], top, min_score)
        spent: list[Usage] = []
        hits: list[Hit] = []
        asked: dict[str, Any] = {}
        for _ in range(_TRIES):
            snapshot = await self._current()
            among = snapshot.places_of(sources) if snapshot and sources is not None else None
            if snapshot is None or not question.needs_search or (among is not None and not len(among)):
                return [], sum(spent, Usage())
            hits = []
            if not await question.is_for_unknown_record(snapshot):
                meaning = await self._meaning(snapshot, question.texts, asked, emit, spent.append)
                hits = await Search(question, snapshot, meaning, among, emit).hits()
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

    async def _current(self) -> Snapshot | None:
        if (revision := await self._revision()) is None:
            return None
        if self._snapshot is None or self._snapshot.revision != revision:
            self._snapshot = await load_snapshot(self._database, self._name, revision, self._keywords)
        return self._snapshot

    async def _meaning(
        self, snapshot: Snapshot, texts: list[str], asked: dict[str, Any], emit: Emit, spend: Callable[[Usage], None]
    ) -> Meaning | None:
        """By the best models that can be had. `asked` keeps the texts' vectors by embedder, for another try."""

        async def embed(embedder: Embedder, texts: Sequence[str]) -> Any:
            matrix, usage = await embedder.embed(texts, emit)
            spend(usage)
            return matrix

        failures = []
        for models in self._choices[snapshot.is_english]:
            embedder = models.embedder
            try:
                if embedder.id not in asked:
                    asked[embedder.id] = await embed(embedder, texts)
                vectors = Vectors(self._database, embedder)
                neighbours = await self._neighbours(vectors, snapshot, asked[embedder.id].shape[1], emit, spend)
            except EmbeddingsUnavailable as error:
                failures.append(error)
                continue
            if failures:
                warn_once(_ENGLISH_MODEL, failures[0], emit)
            self._vectors = vectors
            return Meaning(models, neighbours, asked[embedder.id], partial(embed, embedder, UNRELATED_TEXTS))
        if failures:
            warn_once(_KEYWORDS_ALONE, failures[0], emit)
        return None

    async def _neighbours(
        self, vectors: Vectors, snapshot: Snapshot, size: int, emit: Emit, spend: Callable[[Usage], None]
    ) -> Neighbours:
        # A server can put another model behind the same name, and then the size may change.
        key = vectors.embedder.id, size
        async with self._embedding_lock():
            if snapshot.vectors is None or snapshot.vectors[0] != key:
                matrix, missing = await vectors.matrix(snapshot.ids, size)
                if missing:
                    del matrix
                    await vectors.fill(missing, emit, spend, size)
                    matrix, _ = await vectors.matrix(snapshot.ids, size)
                snapshot.vectors = key, Neighbours(matrix)
            return snapshot.vectors[1]

    def _embedding_lock(self) -> asyncio.Lock:
        """Keeps questions that arrive together from each embedding the same passages. A lock serves one loop."""
        loop = asyncio.get_running_loop()
        if self._lock is None or self._lock[0] is not loop:
            self._lock = loop, asyncio.Lock()
        return self._lock[1]


async def remove_unused(database: Database, before: float) -> int:
    """Deletes the indexes that were last renewed on a day before this time, and says how many."""
    # A vector is kept for another index with the same text, unless that is known to have another embedder.
    # An index marked with one local model may be using the other.
    vectors = """DELETE FROM vectors WHERE hash IN (SELECT hash FROM passages WHERE index_name = ?) AND NOT EXISTS (
        SELECT 1 FROM passages p LEFT JOIN documents d ON d.index_name = p.index_name AND d.source = ?
        WHERE p.hash = vectors.hash AND p.index_name != ?
        AND (d.version IS NULL OR substr(d.version, length('YYYY-MM-DD ') + 1) = vectors.embedder
            OR substr(d.version, length('YYYY-MM-DD ') + 1, 6) = 'local:'
            AND substr(vectors.embedder, 1, 6) = 'local:'))"""
    sql = "SELECT index_name FROM documents WHERE source = ? AND version < ?"
    unused = await database.query(sql, (_MARK, utc_day(before)))
    for (name,) in unused:
        await database.write(
            (vectors, (name, _MARK, name)),
            *_keywords_in(database, name).drop_statements(),
            *((f"DELETE FROM {table} WHERE index_name = ?", (name,)) for table in ("passages", "documents")),
            ("DELETE FROM indexes WHERE name = ?", (name,)),
        )
    return len(unused)


def _keywords_in(database: Database, name: str) -> Keywords | LoadedKeywords:
    return LoadedKeywords(database) if database.is_shared else Keywords(database, name)


def _storable(text: str) -> str:
    """A broken PDF or file name can hold half a character, which SQLite refuses."""
    return text if text.isascii() else text.encode(errors="replace").decode()
