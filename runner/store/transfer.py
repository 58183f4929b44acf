"""Copy a store from SQLite to PostgreSQL."""

import re
from functools import partial

from runner.core.errors import InputError
from runner.store.database import Database, Refill
from runner.store.leases import is_live
from runner.store.migrations import MIGRATIONS
from runner.store.runs import Runs
from runner.store.sqlite import SqliteDatabase

_TABLES = dict.fromkeys(re.findall(r"CREATE TABLE (\w+) \(", " ".join(map(" ".join, MIGRATIONS))))
# The index is read again from the documents, and finds its vectors there. Leases end with their processes.
# The sums are added up again as the conversations are copied.
_LEFT_BEHIND = ("indexes", "documents", "passages", "leases", "conversation_sums")
COPIED_TABLES = [table for table in _TABLES if table not in _LEFT_BEHIND]


async def move(source: SqliteDatabase, target: Database) -> dict[str, int]:
    """Copy every table, and return their row counts. The source stays as it is. Raises InputError."""
    if any(run.is_being_worked_on for run in await Runs(source).newest(0)):
        raise InputError("An agent of this project is answering right now. Stop it first. Nothing was moved.")
    if any([await is_live(source, claim) for (claim,) in await source.query("SELECT claim FROM leases")]):
        raise InputError("A batch, schedule or channel of this project is running. Stop it first. Nothing was moved.")
    for table in (table for table in COPIED_TABLES if table not in ("trail_tip", "vectors")):
        if await target.query(f"SELECT 1 FROM {table} LIMIT 1"):
            raise InputError("The database is in use already, and two stores cannot be joined. Nothing was moved.")
    await target.fill(partial(source.read_tables, COPIED_TABLES), Refill(COPIED_TABLES))
    return {table: (await target.query(f"SELECT COUNT(*) FROM {table}"))[0][0] for table in COPIED_TABLES}
