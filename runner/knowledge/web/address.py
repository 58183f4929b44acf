"""One document on the web: when it is fetched again, and what the index then keeps of it."""

import asyncio
import json
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from runner.formats.documents.content import UnreadableDocument
from runner.formats.documents.reader import Document
from runner.knowledge.index_entries import Entry, ReadBytes, stamp_for, stamp_in, warning_in
from runner.knowledge.sources import DocumentSource
from runner.knowledge.web.background import NO_ANSWER_YET, Paused, until_paused
from runner.knowledge.web.download import Download, DownloadError, fetch, without_password
from runner.knowledge.web.reading import document_of, entry_of, is_intact, stamp_of
from runner.knowledge.web.resource import FRESH_SECONDS, RETRY_SECONDS, Job, Status, Versions
from runner.knowledge.web.site_report import fetch_warning


class _LastVisit(NamedTuple):
    """The last attempt to fetch an address.

    It is an entry of its own in the index, with no passages: a new process finds it there,
    and noting that a page has not changed does not index the page again.
    """

    at: float = 0
    reader: str = ""
    conditions: dict[str, str] | None = None
    failure: str = ""


class Address:
    def __init__(self, document_source: DocumentSource, env: Mapping[str, str]) -> None:
        self._url, self._loader, self._env = document_source.location, document_source.loader, env
        self._source = without_password(self._url)
        self.key = f"visit to {self._source}"

    def _last(self, versions: Versions) -> _LastVisit:
        return _LastVisit(*json.loads(versions.get(self.key, "[]")))

    def keys(self, versions: Versions) -> set[str]:
        return {self._source, self.key}

    def status(self, versions: Versions) -> Status:
        last, has_copy = self._last(versions), self._source in versions
        is_known = has_copy and last.reader == stamp_for(self._loader)
        wait = FRESH_SECONDS if is_known else RETRY_SECONDS if last.failure else 0
        return Status(is_due=not 0 <= time.time() - last.at < wait, is_missing=not has_copy)

    async def refresh(self, job: Job) -> None:
        last, reader, now = self._last(job.versions), stamp_for(self._loader), time.time()
        version, entries = job.versions.get(self._source, ""), []
        conditions = (last.conditions or {}) if is_intact(version) and last.reader == reader else {}
        try:
            download = await until_paused(self._fetch(conditions), job.should_pause)
            if download and not (stamp_of(download) == stamp_in(version) and is_intact(version)):
                await asyncio.to_thread(_refuse_stand_in, download, has_copy=bool(version))
                entries.append(await asyncio.to_thread(entry_of, download, self._source, job.read))
            last = _LastVisit(now, reader, download.conditions if download else conditions)
        except DownloadError as error:
            last = last._replace(at=now, failure=str(error))
        except Paused:
            last = last._replace(at=now, failure=NO_ANSWER_YET)
        await job.put([*entries, Entry(self.key, json.dumps(last), [])])

    async def _fetch(self, conditions: dict[str, str]) -> Download | None:
        download = await fetch(self._url, conditions, self._env)
        return download and download._replace(loader=self._loader or download.loader)

    def documents(self, versions: Versions) -> Iterator[tuple[str, str]]:
        yield self._source, " ".join(self.warnings(versions))

    def warnings(self, versions: Versions) -> Iterator[str]:
        if why := self._last(versions).failure:
            yield fetch_warning(self._source, why, has_copy=self._source in versions)
        if warning := warning_in(versions.get(self._source, "")):
            yield warning

    async def read_now(self, address: str, versions: Versions, read: ReadBytes) -> Document | None:
        if without_password(address) != self._source:
            return None
        try:
            download = await self._fetch({})
            assert download
            await asyncio.to_thread(_refuse_stand_in, download, has_copy=False)
        except DownloadError as error:
            raise UnreadableDocument(f"{self._source} could not be fetched ({error}).") from None
        return await asyncio.to_thread(document_of, download, self._source, read)


def _refuse_stand_in(download: Download, *, has_copy: bool) -> None:
    """Raises DownloadError for a page that is shown in place of the document."""
    if download.loader != "html":
        return
    from runner.knowledge.web.page import MAINTENANCE, inspect_page

    with suppress(UnreadableDocument):
        page = inspect_page(download)
        if page.needs_javascript or page.needs_login:
            raise DownloadError("it needs a login" if page.needs_login else "it needs JavaScript to show its text")
        if has_copy and page.is_maintenance:
            raise DownloadError(MAINTENANCE)
