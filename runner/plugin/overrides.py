"""What the command line, a program or a test sets over an agent's file."""

import datetime
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import field
from typing import Any, Protocol

from runner.core.records import record
from runner.definitions.files import Files
from runner.engine.run import Interceptor, Run
from runner.engine.tool import Tool
from runner.plugin.tool_declaration import Declaration
from runner.store.database import Database


class TestDoubles(Interceptor, Protocol):
    """Replaces the outside world in a test. No hook fires, nothing is audited, and no webhook is asked."""

    # For sessions, memories and approvals.
    store: Database
    # Set for a replay, which sees these and none of the machine's variables.
    variables: Mapping[str, str] | None

    def next_run_id(self) -> str:
        """A repeatable id, which also seeds random draws."""

    def tools(self, entry: Declaration, build: Callable[[], list[Tool]]) -> list[Tool]:
        """The tools of one entry, with stand-ins for those that would change something."""


@record
class Overrides:
    """What the command line or a program sets over the file."""

    model: str | None = None
    variables: Mapping[str, Any] = field(default_factory=dict)
    # Looking a price up is slow, so it is done only when someone will see it.
    shows_cost: bool = True
    # Others may talk to it, through `serve` or `mcp`.
    is_served: bool = False
    # A server or a worker, which nobody may be there to start again.
    is_long_running: bool = False
    # With no key and no model named, a call fails, where otherwise it would download the trial model.
    needs_chosen_model: bool = False
    # A program's own functions.
    tools: Sequence[Tool] = ()
    # For an old version that is carrying a run on: the tools that today's version still offers.
    still_offered: Collection[str] | None = None
    clock: Callable[[], datetime.datetime] = lambda: datetime.datetime.now().astimezone()
    doubles: TestDoubles | None = None
    # With doubles: gives a run another ledger than that of their store, and any further caps.
    with_ledger: Callable[[Run], Run] | None = None
    # With doubles: where documents are indexed, in place of the project's store.
    index_store: Database | None = None
    # With doubles: a person decides on every write, whatever the file says.
    is_trial: bool = False

    def new_files(self) -> Files:
        return Files(self.doubles.variables if self.doubles else None)
