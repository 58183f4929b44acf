"""Passages' vectors in the store. They are kept by what was embedded, so the same text is never paid for twice."""

import hashlib
import re
from collections.abc import Callable, Mapping
from typing import Any

from runner.core.events import Emit, Event
from runner.core.passages import Embedder, Passage
from runner.core.patterns import lazy_pattern
from runner.core.usage import Usage
from runner.store.database import Database

_EMBED_BATCH = 64
_READ_BATCH = 2000
_FLOAT = "<f4"
_NUMBERED = lazy_pattern(r"\b(?:page|row|line)s? \d[\d–-]*", re.IGNORECASE)


def embedding_text(passage: Passage) -> str:
    """A passage with its heading. A page or row number is left out: it moves when the text above is edited."""
    heading = _NUMBERED.sub("", passage.location).strip(" ,")
    return passage.text if heading in passage.text else f"{heading}\n{passage.text}"


def hash_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


class Vectors:
    def __init__(self, database: Database, embedder: Embedder) -> None:
        self._database, self.embedder = database, embedder

    async def fill(
        self, texts: Mapping[str, str], emit: Emit, spend: Callable[[Usage], None], size: int | None = None
    ) -> None:
        """Embeds those `texts`, by hash, that have no vector (of `size` numbers). Raises EmbeddingsUnavailable."""
        missing = [key for key in texts if not await self._has(key, size)]
        missing.sort(key=lambda key: len(texts[key]))
        done = 0

        def report(count: int) -> None:
            if len(missing) > _EMBED_BATCH:
                task = "Indexing documents"
                emit(Event("progress", {"task": task, "done": count, "total": len(missing), "unit": "passages"}))

        try:
            # Each batch is saved as it comes, so an interrupted run loses little.
            while batch := missing[done : done + _EMBED_BATCH]:
                matrix, usage = await self.embedder.embed([texts[key] for key in batch], emit)
                spend(usage)
                # The passage may have been deleted meanwhile, and then nothing would ever clear its vector.
                sql = """INSERT INTO vectors SELECT hash, ?, ? FROM passages WHERE hash = ? LIMIT 1
                    ON CONFLICT (hash, embedder) DO UPDATE SET vector = excluded.vector"""
                rows = zip(batch, matrix.astype(_FLOAT), strict=True)
                await self._database.write(*((sql, (self.embedder.id, row.tobytes(), key)) for key, row in rows))
                report(done := done + len(batch))
        finally:
            if 0 < done < len(missing):
                # Only a full bar is taken off the screen.
                report(len(missing))

    async def matrix(self, ids: Any, size: int) -> tuple[Any, dict[str, str]]:
        """A row for each of the sorted passage `ids`, and by hash the texts whose rows are still zeros."""
        import numpy as np

        matrix = np.zeros((len(ids), size), dtype=np.float32)
        missing: dict[str, str] = {}
        for start in range(0, len(ids), _READ_BATCH):
            places = {id_: at for at, id_ in enumerate(ids[start : start + _READ_BATCH].tolist(), start)}
            rows = await self._database.query(
                f"""SELECT id, p.hash, vector, location, CASE WHEN vector IS NULL THEN text END FROM passages p
                LEFT JOIN vectors v ON v.hash = p.hash AND embedder = ? AND length(vector) = ?
                WHERE id IN ({", ".join("?" * len(places))})""",
                (self.embedder.id, size * 4, *places),
            )
            for id_, key, vector, location, text in rows:
                if vector is None:
                    missing[key] = embedding_text(Passage("", location, text))
                else:
                    matrix[places[id_]] = np.frombuffer(vector, dtype=_FLOAT)
        return matrix, missing

    async def _has(self, key: str, size: int | None) -> bool:
        sql = "SELECT length(vector) FROM vectors WHERE hash = ? AND embedder = ?"
        rows = await self._database.query(sql, (key, self.embedder.id))
        return bool(rows) and size in (None, rows[0][0] // 4)
