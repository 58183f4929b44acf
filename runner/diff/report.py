"""What a comparison finds."""

from dataclasses import dataclass, field
from typing import Literal

from runner.plugin.changes import Change


@dataclass
class AgentReport:
    file: str
    status: Literal["added", "removed", "renamed", "changed", "sameBehaviour"]
    changes: list[Change] = field(default_factory=list)
    old_file: str | None = None

    @property
    def powers(self) -> int:
        return sum(change.kind == "power" for change in self.changes)


@dataclass
class Report:
    revision: str
    # None before the first commit.
    commit: str | None
    # Only those whose files differ.
    agents: list[AgentReport]
    secrets: set[str] = field(repr=False)
