"""Files what is stored for an agent under its file's new name. The audit trail keeps the old one."""

import json
from pathlib import PurePosixPath

from runner.store.database import Database, Statement
from runner.store.invites import Invites

_FILED_BY_AGENT = ("conversations", "runs", "usage", "spend", "spend_alerts", "reservations", "trigger_events")
# Each column that holds an agent's id, and what stands before it there.
_COLUMNS = (
    *((table, "agent", "") for table in _FILED_BY_AGENT),
    ("call_totals", "agent", ""),
    ("call_totals", "file", ""),
    ("owed", "channel", ""),
    ("inbox", "channel", ""),
    ("mails", "channel", ""),
    ("memory_keys", "key", "file:"),
    ("memory_keys", "key", "id:./"),
)


def _holds(column: str, value: str) -> Statement:
    """A seat's id adds #NAME to its team's, and a channel's adds a space and its kind."""
    return f"({column} = ? OR substr({column}, 1, {len(value) + 1}) IN (?, ?))", (value, f"{value}#", f"{value} ")


async def has_records(database: Database, agent: str) -> bool:
    for table, column, prefix in _COLUMNS:
        condition, values = _holds(column, prefix + agent)
        if await database.query(f"SELECT 1 FROM {table} WHERE {condition} LIMIT 1", values):
            return True
    return False


async def has_waiting_runs(database: Database, agent: str) -> bool:
    return bool(await database.query("SELECT 1 FROM runs WHERE agent = ? AND status = 'waiting' LIMIT 1", (agent,)))


async def rename_agent(database: Database, old: str, new: str) -> None:
    """All or nothing. `new` must have no records."""
    statements: list[Statement] = []
    for table, column, prefix in _COLUMNS:
        condition, values = _holds(column, prefix + old)
        renamed = f"CAST(? AS TEXT) || substr({column}, {len(prefix + old) + 1})"
        statements.append((f"UPDATE {table} SET {column} = {renamed} WHERE {condition}", (prefix + new, *values)))
    old_name, new_name = PurePosixPath(old).stem, PurePosixPath(new).stem
    for invite in await Invites(database).all():
        if invite.agents and old_name in invite.agents:
            agents = json.dumps([new_name if one == old_name else one for one in invite.agents])
            statements.append(("UPDATE invites SET agents = ? WHERE name = ?", (agents, invite.name)))
    await database.write(*statements, durable=True)
