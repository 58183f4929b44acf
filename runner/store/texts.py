"""The long parts of runs, each stored once under a hash of its owner and content.

A row of `texts` is a text, a file that was taken out of one, or a list of other rows' keys.
"""

import asyncio
import hashlib
import json
import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from runner.core.patterns import lazy_pattern
from runner.store.database import Database, Statement

_FILE = lazy_pattern(r'"base64":"([^"]{1024,}+)(?<!\\)"')
# `encode` puts no space after a colon, so nothing that a person or a model writes can pass for a reference.
REFERENCE_START = '"base64": "'
_REFERENCE = lazy_pattern(REFERENCE_START + r'(\w{32})"')
# No other key starts with it, since those are hexadecimal.
_LIST = "l"
_MAX_LISTED, _ERASED_AT_ONCE, _READ_AT_ONCE, _TEXTS_A_SCAN = 16, 25, 500, 100_000


def key_of(user: str, text: str) -> str:
    return hashlib.sha256(f"{user}\0{text}".encode()).hexdigest()[:32]


def file_keys(user: str, text: str) -> list[str]:
    return [key_of(user, content) for content in _FILE.findall(text)]


def without_files(user: str, text: str, stored: Collection[str]) -> str:
    """Encoded messages, with a reference in place of each file whose key is among `stored`."""

    def refer(found: re.Match[str]) -> str:
        return f'{REFERENCE_START}{key}"' if (key := key_of(user, found[1])) in stored else found[0]

    return _FILE.sub(refer, text) if stored else text


def references_in(text: str) -> list[str]:
    return _REFERENCE.findall(text)


async def with_files(database: Database, text: str) -> str:
    if REFERENCE_START not in text:
        return text
    files = await _read(database, references_in(text))
    return _REFERENCE.sub(lambda found: f'"base64":"{files.get(found[1], "")}"', text)


class NewTexts:
    """The rows that a new run needs. Most are stored already, for the turns before it."""

    def __init__(self) -> None:
        self._rows: dict[str, tuple[str, str]] = {}
        self.files: list[str] = []

    def add(self, user: str, text: str, key: str | None = None) -> str:
        def refer(found: re.Match[str]) -> str:
            self.files.append(self._put(key_of(user, found[1]), user, found[1]))
            return f'{REFERENCE_START}{self.files[-1]}"'

        text = _FILE.sub(refer, text)
        return self._put(key or key_of(user, text), user, text)

    def folded(self, user: str, keys: list[str]) -> list[str]:
        """A few keys that stand for all of these. Listing them all in each run would take the square of their number.

        The keys themselves say where a list ends, so the next turn makes the same lists, even once the oldest are gone.
        """
        newest: list[str] = []
        while len(keys) > _MAX_LISTED:
            lists, rest = [], list[str]()
            for key in keys:
                rest.append(key)
                if len(rest) == _MAX_LISTED or (len(rest) > 1 and key[-1] in "0123"):
                    text = " ".join(rest)
                    lists.append(self._put(_LIST + key_of(user, text), user, text))
                    rest = []
            keys, newest = lists, rest + newest
        return keys + newest

    def _put(self, key: str, user: str, text: str) -> str:
        self._rows[key] = user, text
        return key

    def statements(self) -> list[Statement]:
        keep = "INSERT INTO texts (hash, user_id, text) VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
        in_use = f"DELETE FROM released_texts WHERE hash IN {among(self._rows)}", list(self._rows)
        return [in_use, *((keep, (key, *row)) for key, row in self._rows.items())]


async def texts_at(database: Database, keys: Sequence[str]) -> list[str]:
    """In order and whole, less those that have been erased."""
    while lists := [key for key in keys if key.startswith(_LIST)]:
        listed = await _read(database, lists)
        keys = [one for key in keys for one in (listed.get(key, "").split() if key.startswith(_LIST) else [key])]
    texts = await _read(database, keys)
    return [await with_files(database, texts[key]) for key in keys if key in texts]


async def keys_used_by(database: Database, inputs: Iterable[Mapping[str, Any]]) -> set[str]:
    """Every row that the runs with these inputs need."""
    used = set[str]()
    found = {key for given in inputs for key in (*given["texts"], *given.get("files", ()))}
    while found:
        used |= found
        lists = await _read(database, [key for key in found if key.startswith(_LIST)])
        found = {key for listed in lists.values() for key in listed.split()} - used
    return used


async def erase_released(database: Database, write: Callable[..., Awaitable[int]] | None = None) -> None:
    """Erase the texts in `released_texts` that no run uses, each few in a transaction that `write` makes."""
    while rows := await database.query(f"SELECT hash FROM released_texts LIMIT {_TEXTS_A_SCAN}"):
        keys = [key for (key,) in rows]
        unused = await _unused(database, keys)
        for start in range(0, len(keys), _ERASED_AT_ONCE):
            some = keys[start : start + _ERASED_AT_ONCE]
            gone = [key for key in some if key in unused]
            # A run that began during the scan has taken its own off the list.
            listed = f"SELECT hash FROM released_texts WHERE hash IN {among(gone)}"
            await (write or database.write)(
                (f"UPDATE released_texts SET hash = hash WHERE hash IN {among(some)}", some),
                (f"DELETE FROM texts WHERE hash IN ({listed})", gone),
                (f"DELETE FROM released_texts WHERE hash IN {among(some)}", some),
            )


async def _unused(database: Database, keys: Iterable[str]) -> set[str]:
    unused, after = set(keys), ""
    sql = f"SELECT id, input FROM runs WHERE id > ? ORDER BY id LIMIT {_READ_AT_ONCE}"
    while unused and (rows := await database.query(sql, (after,))):
        unused -= await keys_used_by(database, (json.loads(given) for _, given in rows))
        after = rows[-1][0]
        await asyncio.sleep(0)
    return unused


def among(values: Collection[object]) -> str:
    return f"({', '.join('?' * len(values)) or 'NULL'})"


async def _read(database: Database, keys: Sequence[str]) -> dict[str, str]:
    texts: dict[str, str] = {}
    for start in range(0, len(keys), _READ_AT_ONCE):
        some = keys[start : start + _READ_AT_ONCE]
        texts.update(await database.query(f"SELECT hash, text FROM texts WHERE hash IN {among(some)}", some))
    return texts
