"""What a single address and a whole site have in common."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Protocol

from runner.core.events import Emit
from runner.core.usage import Usage
from runner.formats.documents.reader import Document
from runner.knowledge.index_entries import Entry, ReadBytes

if TYPE_CHECKING:
    from runner.search.index import Index

FRESH_SECONDS = 3600
# With no earlier text to fall back on, it is worth trying sooner.
RETRY_SECONDS = 300

Versions = Mapping[str, str]


class Status(NamedTuple):
    is_due: bool
    # There is nothing to answer from until it has been fetched.
    is_missing: bool


@dataclass(eq=False, repr=False)
class Job:
    """One refresh of a resource."""

    index: "Index"
    versions: dict[str, str]
    read: ReadBytes
    emit: Emit
    should_pause: Callable[[], bool]
    usage: Usage = field(default_factory=Usage)

    async def put(self, entries: list[Entry]) -> None:
        self.versions.update((entry.source, entry.version) for entry in entries)
        self.usage += await self.index.put(entries, self.emit)


class Resource(Protocol):
    # Of the entry in the index that records its last visit.
    key: str

    def keys(self, versions: Versions) -> set[str]: ...

    def status(self, versions: Versions) -> Status: ...

    async def refresh(self, job: Job) -> None: ...

    def documents(self, versions: Versions) -> Iterator[tuple[str, str]]:
        """Each source, and its warning if it has one."""

    def warnings(self, versions: Versions) -> Iterator[str]: ...

    async def read_now(self, address: str, versions: Versions, read: ReadBytes) -> Document | None:
        """None if the address is not its own. Raises UnreadableDocument."""
