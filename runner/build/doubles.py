"""What a test puts in place of the world."""

from collections.abc import Callable, Mapping
from typing import Protocol

from runner.engine.run import Interceptor
from runner.engine.tool import Tool
from runner.store.database import Database
from runner.tools.declaration import Declaration


class TestDoubles(Interceptor, Protocol):
    """With one, no hook fires, nothing is traced or audited, and no webhook is asked for an approval."""

    # For sessions, memories and approvals.
    store: Database
    # Set for a replay, which sees these and none of the machine's variables.
    variables: Mapping[str, str] | None

    def next_run_id(self) -> str:
        """Random draws are seeded by it."""

    def tools(self, entry: Declaration, build: Callable[[], list[Tool]]) -> list[Tool]:
        """Those of one entry under `tools`, made harmless."""
