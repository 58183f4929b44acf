"""Back a store up and restore it, while other processes use it."""

import os
from functools import partial
from pathlib import Path
from typing import NamedTuple

from runner.core.errors import InputError
from runner.store.backup_file import write_backup
from runner.store.database import Database, Refill, Statement
from runner.store.leases import is_live
from runner.store.processes import NOBODY
from runner.store.sqlite import SqliteDatabase
from runner.store.transfer import COPIED_TABLES

# A call that is under way is settled in the store that it began in, and a message is answered there.
_TABLES = [table for table in COPIED_TABLES if table not in ("reservations", "inbox")]


class Contents(NamedTuple):
    conversations: int
    runs: int
    memories: int
    invites: int


async def contents_of(store: Database) -> Contents:
    return Contents(*[(await store.query(f"SELECT COUNT(*) FROM {table}"))[0][0] for table in Contents._fields])


async def is_empty(store: Database) -> bool:
    used = (table for table in _TABLES if table not in ("trail_tip", "vectors", "prices"))
    return not any([await store.query(f"SELECT 1 FROM {table} LIMIT 1") for table in used])


async def revived_links(store: Database, backup: Database) -> list[str]:
    """Whose links would work again, though they do not now."""
    sql = "SELECT name, token_hash FROM invites"
    return sorted(name for name, _ in set(await backup.query(sql)) - set(await store.query(sql)))


async def back_up(store: Database, path: Path) -> None:
    await store.export(_TABLES, partial(write_backup, path))


async def restore(store: Database, backup: SqliteDatabase, old_copy: Path | None) -> None:
    """Replace all that `store` holds in one transaction, within which it is first written to `old_copy`."""
    for (claim,) in await store.query("SELECT claim FROM leases WHERE name IN (SELECT id FROM batches)"):
        if await is_live(store, claim):
            raise InputError("A batch of this project is running. Stop it first. Nothing was changed.")
    await backup.write(
        ("UPDATE runs SET owner = ? WHERE status = 'running'", (NOBODY,)),
        # A process drops what it has cached of someone's memories when this changes.
        ("UPDATE minds SET epoch = ?", (os.urandom(8).hex(),)),
    )
    owners = await store.query("SELECT DISTINCT owner FROM runs WHERE status = 'running'")
    dead = [NOBODY, *[owner for (owner,) in owners if not await is_live(store, owner)]]
    kept = {
        # An answer in progress goes on writing steps, which nothing could erase later without their run.
        "runs": (f"status = 'running' AND owner NOT IN ({', '.join('?' * len(dead))})", dead),
        # The index of the documents stays, and would have to pay for these again.
        "vectors": ("hash IN (SELECT hash FROM passages)", []),
        "prices": ("TRUE", []),
    }
    before: list[Statement] = []
    after: list[Statement] = [("UPDATE kept_runs SET is_discarded = 1", ())]
    for table, (condition, values) in kept.items():
        before.append((f"CREATE TABLE kept_{table} AS SELECT * FROM {table} WHERE FALSE", ()))
        before.append((f"INSERT INTO kept_{table} SELECT * FROM {table} WHERE {condition}", values))
        after.append((f"INSERT INTO {table} SELECT * FROM kept_{table} WHERE TRUE ON CONFLICT DO NOTHING", ()))
        after.append((f"DROP TABLE kept_{table}", ()))
    # Other processes wait meanwhile, so no time goes on compressing.
    keep_old = partial(write_backup, old_copy, compress=False) if old_copy else None
    await store.fill(partial(backup.read_tables, _TABLES), Refill(_TABLES, keep_old, before, after))
