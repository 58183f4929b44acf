"""One agent as it is on one side of a comparison."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from runner.core.messages import Json
from runner.definitions.files import name_from
from runner.definitions.loader import Definition
from runner.definitions.schema.validation import with_defaults
from runner.definitions.shape import Shape
from runner.plugin.changes import Key

_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\r?\noid sha256:(\w+)")


class TrackedFile(NamedTuple):
    path: Path
    label: str

    def digest(self) -> str:
        """A hash that is the same for the file as git stores it and as git checks it out."""
        try:
            data = self.path.read_bytes()
        except OSError:
            return ""
        if pointer := _LFS_POINTER.match(data):
            return pointer[1].decode()
        return hashlib.sha256(data if b"\0" in data[:8000] else data.replace(b"\r\n", b"\n")).hexdigest()


@dataclass
class AgentSnapshot:
    """An agent, a seat, a delegate or a member."""

    definition: Definition
    above: "AgentSnapshot | None"
    # With each `${NAME}` as it is written.
    written: Json
    # Its documents, tables and code, by name.
    tracked: dict[str, TrackedFile]
    # By role and name.
    below: dict[tuple[str, str], "AgentSnapshot"] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.settings: Json = with_defaults({"tools": {}} | self.written, Shape.of_file("agent.schema.json"))
        # Seats are workers of their own, and a tool's name is its key.
        self.settings.pop("agents", None)
        if self.definition.chair:
            self.settings["chair"] = True
        for name in self.definition.tools:
            self.settings["tools"][name].pop("name", None)

    @property
    def chain(self) -> list["AgentSnapshot"]:
        return [*self.above.chain, self] if self.above else [self]

    def name_of(self, path: Path) -> str:
        return name_from(self.chain[0].definition.root, path)

    def file_of(self, key: Key) -> str:
        return self.name_of(self.definition.written.nearest(*key).place.source.path)

    def walk(self) -> Iterator["AgentSnapshot"]:
        yield self
        for one in self.below.values():
            yield from one.walk()
