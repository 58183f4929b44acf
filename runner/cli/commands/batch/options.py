"""The options of `agentrun batch`."""

from typing import Any, NamedTuple


class Options(NamedTuple):
    column: str
    message: str | None
    limit: int | None
    user_column: str | None
    sheet: str | None
    concurrency: int
    per_worker: int
    max_cost: float | None
    economy: bool
    model: str | None
    variables: dict[str, Any]
    redo_changed: bool
    fresh: bool
