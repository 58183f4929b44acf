"""The web's part of an index: which documents there are, their refresh, and what went wrong."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from runner.core.events import Emit
from runner.core.usage import Usage
from runner.formats.documents.content import UnreadableDocument
from runner.formats.documents.reader import Document
from runner.knowledge.index_entries import warning_in
from runner.knowledge.sources import DocumentSource
from runner.knowledge.web.address import last_visit, revisit, visit_key
from runner.knowledge.web.download import DownloadError, fetch, without_password
from runner.knowledge.web.reading import ReadBytes, document_of

if TYPE_CHECKING:
    from runner.search.index import Index

_BATCH = 4


class WebDocument(NamedTuple):
    # Its address, as a passage shows it.
    source: str
    collection: str
    # What could not be fetched or read, in whole sentences that name it.
    warning: str = ""


class WebDocuments:
    """The `url` and `site` entries among the document sources. `versions` is always that of `Index.versions`."""

    def __init__(self, document_sources: Sequence[DocumentSource], index: "Index", env: Mapping[str, str]) -> None:
        self._addresses = [(without_password(one.location), one) for one in document_sources if one.is_url]
        self._index, self._env = index, env

    def keys(self, versions: Mapping[str, str]) -> set[str]:
        """The entries of the index that are this object's to keep or remove. Some are records, not documents."""
        return {key for source, _ in self._addresses for key in (source, visit_key(source))}

    async def refresh(self, versions: dict[str, str], read: ReadBytes, emit: Emit, *, wait: bool = False) -> Usage:
        """Indexes what is due, and updates `versions`. Unless `wait`, what has a copy is fetched in the background."""
        usage, addresses = Usage(), list(dict(reversed(self._addresses)).items())[::-1]
        for start in range(0, len(addresses), _BATCH):
            batch = addresses[start : start + _BATCH]
            visits = await asyncio.gather(
                *(revisit(one.location, source, one.loader, versions, read, self._env) for source, one in batch)
            )
            entries = [entry for entries in visits for entry in entries]
            versions.update((entry.source, entry.version) for entry in entries)
            usage += await self._index.put(entries, emit)
        return usage

    def documents(self, versions: Mapping[str, str]) -> Iterator[WebDocument]:
        """Each address and each page of a site, read or not. One that is in two collections comes twice."""
        for source, one in self._addresses:
            warning = warning_in(versions.get(source, ""))
            if why := last_visit(source, versions).failure:
                what = f"{source} could not be fetched ({why})"
                kept = source in versions
                warning = f"{what}, so its earlier text is used." if kept else f"Left out of the search: {what}."
            yield WebDocument(source, one.collection, warning)

    def warnings(self, versions: Mapping[str, str]) -> list[str]:
        """What to tell the owner: the faults of each site as a whole, and those of the documents, in brief."""
        return [one.warning for one in self.documents(versions) if one.warning]

    async def read_now(self, address: str, versions: Mapping[str, str], read: ReadBytes) -> Document | None:
        """Fetches one document and stores nothing. None if it is not one of these. Raises UnreadableDocument."""
        if not (one := dict(self._addresses).get(source := without_password(address))):
            return None
        try:
            download = await fetch(one.location, {}, self._env)
        except DownloadError as error:
            raise UnreadableDocument(f"{source} could not be fetched ({error}).") from None
        return download and await asyncio.to_thread(
            document_of, download._replace(loader=one.loader or download.loader), source, read
        )
