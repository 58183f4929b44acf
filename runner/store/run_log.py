"""What each run did, in order and in short."""

import json
from typing import Any

from runner.core.events import Happening
from runner.core.messages import Json, encode
from runner.store.database import Database, Statement

_LONGEST_TEXT, _MOST_ITEMS = 300, 50


def told(run_id: str, position: int, happening: Happening) -> Statement:
    sql = "INSERT INTO stories (run_id, id, position, step) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING"
    step = {"kind": happening.kind, "path": happening.path, **_clipped(happening.data)}
    return sql, (run_id, happening.id, position, encode(step))


async def story_of(database: Database, run_id: str) -> dict[str, Json]:
    rows = await database.query("SELECT id, step FROM stories WHERE run_id = ? ORDER BY position", (run_id,))
    return {key: json.loads(step) for key, step in rows}


def _clipped(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _clipped(item) for name, item in list(value.items())[:_MOST_ITEMS]}
    if isinstance(value, list):
        return [_clipped(item) for item in value[:_MOST_ITEMS]]
    return f"{value[:_LONGEST_TEXT]}..." if isinstance(value, str) and len(value) > _LONGEST_TEXT else value
