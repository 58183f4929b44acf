"""Keyword search in memory, for a database without SQLite's FTS5. It has the interface of `Keywords`."""

import asyncio
from collections.abc import Sequence
from typing import Any

from runner.core.passages import Passage
from runner.search.collection import Collection, packed_words
from runner.search.keywords import LABEL_WEIGHT, label_of
from runner.store.database import Database, Statement

_READ_BATCH = 2000


class LoadedKeywords:
    def __init__(self, database: Database, index_name: str) -> None:
        self._database, self._name = database, index_name
        # By passage id: the words of its text and of its label. An id is never used for another text.
        self._words: dict[int, tuple[bytes, bytes]] = {}
        self._loaded: tuple[Any, Collection, Collection] | None = None

    def _nothing(self, *_: object) -> list[Statement]:
        return []

    create_statements = drop_statements = insert_statements = delete_statements = _nothing

    async def scores(self, wanted: Sequence[str], ids: Any) -> Any:
        if self._loaded is None or self._loaded[0] is not ids:
            self._loaded = await self._load(ids)
        _, texts, labels = self._loaded
        return texts.scores(wanted).keywords + LABEL_WEIGHT * labels.scores(wanted).keywords

    async def _load(self, ids: Any) -> tuple[Any, Collection, Collection]:
        words = {one: self._words[one] for one in ids.tolist() if one in self._words}
        missing = [one for one in ids.tolist() if one not in words]
        for start in range(0, len(missing), _READ_BATCH):
            part = missing[start : start + _READ_BATCH]
            sql = f"SELECT id, source, location, text FROM passages WHERE id IN ({', '.join('?' * len(part))})"
            words |= await asyncio.to_thread(_words_of, await self._database.query(sql, part))
        self._words, texts, labels = words, Collection(), Collection()
        for text, label in (words.get(one, (b"", b"")) for one in ids.tolist()):
            texts.add(text)
            labels.add(label)
        return ids, texts, labels


def _words_of(rows: list[tuple[Any, ...]]) -> dict[int, tuple[bytes, bytes]]:
    return {row[0]: (packed_words(row[3]), packed_words(label_of(Passage(*row[1:])))) for row in rows}
