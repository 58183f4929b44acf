"""Keyword search in memory, for a database without SQLite's FTS5. It has the interface of `Keywords`."""

import asyncio
from array import array
from typing import Any

from runner.core.passages import Passage
from runner.search.keywords import index_terms, label_of
from runner.store.database import Database, Statement

_READ_BATCH = 2000


class LoadedKeywords:
    def __init__(self, database: Database) -> None:
        self._database = database
        # By passage id, which is never used for another text.
        self._lengths: dict[int, int] = {}
        self._occurrences: dict[str, array[int]] = {}

    def _nothing(self, *_: object) -> list[Statement]:
        return []

    create_statements = drop_statements = insert_statements = delete_statements = _nothing

    async def lengths(self, ids: Any) -> Any:
        """This is asked first for each revision of the index, so it also reads the passages that are new."""
        import numpy as np

        wanted = ids.tolist()
        if len(self._lengths) > 2 * len(wanted):
            # Most of what is held is of passages that have since been replaced.
            self._lengths, self._occurrences = {}, {}
        missing = [one for one in wanted if one not in self._lengths]
        for start in range(0, len(missing), _READ_BATCH):
            part = missing[start : start + _READ_BATCH]
            sql = f"SELECT id, source, location, text FROM passages WHERE id IN ({', '.join('?' * len(part))})"
            self._add(await asyncio.to_thread(_terms_of, await self._database.query(sql, part)))
        return np.array([self._lengths.get(one, 0) for one in wanted], np.float32)

    def _add(self, passages: list[tuple[int, list[str], list[str]]]) -> None:
        for id_, text, label in passages:
            # Two searches may have read it at once.
            if id_ not in self._lengths:
                self._lengths[id_] = len(" ".join(text))
                for found, signed in ((text, id_), (label, -id_)):
                    for term in found:
                        self._occurrences.setdefault(term, array("q")).append(signed)

    async def occurrences(self, term: str) -> Any:
        import numpy as np

        return np.array(self._occurrences.get(term, ()), np.int64)

    async def vocabulary(self) -> list[str]:
        return list(self._occurrences)


def _terms_of(rows: list[tuple[Any, ...]]) -> list[tuple[int, list[str], list[str]]]:
    return [(row[0], index_terms(row[3]), index_terms(label_of(Passage(*row[1:])))) for row in rows]
