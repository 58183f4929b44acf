"""The web's part of an index: which documents there are, their refresh, and what went wrong."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING, NamedTuple

from runner.core.events import Emit, ignore
from runner.core.usage import Usage
from runner.formats.documents.reader import Document
from runner.knowledge.index_entries import ReadBytes
from runner.knowledge.sources import DocumentSource
from runner.knowledge.web import background
from runner.knowledge.web.resource import RETRY_SECONDS, Job, Resource, Versions

if TYPE_CHECKING:
    from runner.search.index import Index

logger = logging.getLogger(__name__)

_CONCURRENCY = 4
# After this, the first message is answered from what there is, and the rest is read behind it.
_FIRST_READ_SECONDS = 120


class WebDocument(NamedTuple):
    # Its address, as a passage shows it.
    source: str
    collection: str
    # What could not be fetched or read, in whole sentences that name it.
    warning: str = ""


class WebDocuments:
    """The `url` and `site` entries among the document sources. `versions` is always that of `Index.versions`."""

    def __init__(self, document_sources: Sequence[DocumentSource], index: "Index", env: Mapping[str, str]) -> None:
        self._index = index
        self._entries = [(_resource_for(one, env), one.collection) for one in document_sources if one.is_url]
        by_key: dict[str, Resource] = {}
        for resource, _ in self._entries:
            by_key.setdefault(resource.key, resource)
        self._resources = list(by_key.values())
        self._is_new = True
        self._jobs: dict[Resource, Future[None]] = {}
        self._not_before = 0.0

    def keys(self, versions: Versions) -> set[str]:
        """The entries of the index that are this object's to keep or remove. Some are records, not documents."""
        return {key for resource in self._resources for key in resource.keys(versions)}

    async def refresh(self, versions: dict[str, str], read: ReadBytes, emit: Emit, *, wait: bool = False) -> Usage:
        """Reads what has no copy yet, updating `versions`, and starts on whatever else is due in the background.

        With `wait`, it checks everything now, due or not.
        """
        self._jobs = {resource: job for resource, job in self._jobs.items() if not job.done()}
        idle = [one for one in self._resources if one not in self._jobs]
        # What could not be had at first is tried again behind the answers, so a dead site delays one message only.
        now = [one for one in idle if wait or (self._is_new and one.status(versions).is_missing)]
        deadline = time.monotonic() + _FIRST_READ_SECONDS
        usage = await self._refresh(now, versions, read, emit, lambda: not wait and time.monotonic() > deadline)
        self._is_new = False
        if time.monotonic() >= self._not_before and (due := [one for one in idle if one.status(versions).is_due]):
            self._jobs |= dict.fromkeys(due, background.start(self._refresh_behind(due, read)))
        return usage

    async def _refresh_behind(self, resources: list[Resource], read: ReadBytes) -> None:
        try:
            # Another process may have done it meanwhile.
            versions = await self._index.versions()
            due = [one for one in resources if one.status(versions).is_due]
            await self._refresh(due, versions, read, ignore, background.is_ending)
        except Exception:
            self._not_before = time.monotonic() + RETRY_SECONDS
            logger.warning("The documents on the web could not be refreshed.", exc_info=True)

    async def _refresh(
        self,
        resources: list[Resource],
        versions: dict[str, str],
        read: ReadBytes,
        emit: Emit,
        should_pause: Callable[[], bool],
    ) -> Usage:
        if not resources:
            return Usage()
        before, waiting, usage = self.keys(versions), resources[::-1], list[Usage]()

        async def work() -> None:
            while waiting and not should_pause():
                await waiting.pop().refresh(job := Job(self._index, versions, read, emit, should_pause))
                usage.append(job.usage)

        workers = [asyncio.create_task(work()) for _ in range(_CONCURRENCY)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
        await self._index.remove(gone := sorted(before - self.keys(versions)))
        for key in gone:
            versions.pop(key, None)
        return sum(usage, Usage())

    def documents(self, versions: Versions) -> Iterator[WebDocument]:
        """Each address and each page of a site, read or not. One that is in two collections comes twice."""
        for resource, collection in self._entries:
            yield from (WebDocument(source, collection, warning) for source, warning in resource.documents(versions))

    def warnings(self, versions: Versions) -> list[str]:
        """What to tell the owner: the faults of each site as a whole, and those of the documents, in brief."""
        return [warning for resource in self._resources for warning in resource.warnings(versions)]

    async def read_now(self, address: str, versions: Versions, read: ReadBytes) -> Document | None:
        """Fetches one document and stores nothing. None if it is not one of these. Raises UnreadableDocument."""
        for resource in self._resources:
            if document := await resource.read_now(address, versions, read):
                return document
        return None


def _resource_for(document_source: DocumentSource, env: Mapping[str, str]) -> Resource:
    if document_source.site:
        from runner.knowledge.web.site import Site

        return Site(document_source, document_source.site, env)
    from runner.knowledge.web.address import Address

    return Address(document_source, env)
