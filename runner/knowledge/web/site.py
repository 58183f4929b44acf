"""A whole site: when it is crawled, and what the index keeps of its pages."""

import asyncio
import hashlib
import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial

from runner.core.events import Emit, Event
from runner.core.text import count
from runner.formats.documents.content import UnreadableDocument
from runner.formats.documents.reader import Document
from runner.formats.documents.splitter import split
from runner.knowledge.index_entries import Entry, ReadBytes, entry_for, stamp_for, stamp_in, warning_in
from runner.knowledge.sources import DocumentSource, SiteLimits
from runner.knowledge.web import site_report
from runner.knowledge.web.crawl import BATCH_PAGES, Batch, Crawl
from runner.knowledge.web.download import without_password
from runner.knowledge.web.fetcher import Fetcher, SiteUnavailable
from runner.knowledge.web.page import WebPage
from runner.knowledge.web.reading import document_of, entry_of, is_intact, stamp_of
from runner.knowledge.web.resource import FRESH_SECONDS, RETRY_SECONDS, Job, Status, Versions
from runner.knowledge.web.scope import Scope, split_address
from runner.knowledge.web.site_record import Outcome, PageRecord, SiteRecord
from runner.knowledge.web.template import remove_template, repeated_blocks
from runner.knowledge.web.visit import visit

_FEW_PAGES, _PROGRESS_STEP, _MAX_TEMPLATE, _MAX_WARNINGS = 5, 10, 5000, 10
_OVERDUE_SECONDS = 24 * 3600
_HOW_TO_FINISH = "To wait for all of it, run  agentrun documents  with the agent's file."
_HOW_TO_LIST = "To list them, run  agentrun documents  with the agent's file."


class Site:
    def __init__(self, document_source: DocumentSource, limits: SiteLimits, env: Mapping[str, str]) -> None:
        self._url, self._limits, self._env = document_source.location, limits, env
        self._name = without_password(self._url)
        start = split_address(self._url)
        assert start, "The load-time checks refuse such an address."
        self._scope = Scope(start, limits.include)
        self.key = f"crawl of {self._name} {limits.max_pages} {' '.join(limits.include)}"
        self._decoded = ("", SiteRecord(), list[PageRecord]())

    def _record(self, versions: Versions) -> tuple[SiteRecord, list[PageRecord]]:
        """The record, and its pages that were meant to be read."""
        version, decoded = versions.get(self.key, ""), self._decoded
        if version != decoded[0]:
            record = SiteRecord.decode(version)
            pages = [page for page in record.pages.values() if self._scope.includes(page.source)]
            decoded = self._decoded = version, record, pages
        return decoded[1:]

    def keys(self, versions: Versions) -> set[str]:
        return {self.key, *self._record(versions)[0].sources}

    def status(self, versions: Versions) -> Status:
        record, _ = self._record(versions)
        is_missing = not record.sources and bool(record.failure or not record.ended_at)
        wait = RETRY_SECONDS if is_missing else FRESH_SECONDS
        is_due = record.is_unfinished or not 0 <= time.time() - record.ended_at < wait
        return Status(is_due, is_missing)

    async def refresh(self, job: Job) -> None:
        old, _ = self._record(job.versions)
        intact = {source for source in old.sources if is_intact(job.versions.get(source, ""))}
        template, progress = list(old.template), _Progress(self._name, job.emit)

        async def save(batch: Batch, record: SiteRecord) -> None:
            entries = await asyncio.to_thread(_entries, batch, len(record.sources), template, job)
            # Together, so that the index never has a page that the record lacks.
            await job.put([*entries, Entry(self.key, replace(record, template=template).encode(), [])])

        try:
            await Crawl(self._fetcher(), self._limits, old, intact).run(save, progress.report, job.should_pause)
        finally:
            progress.close()

    def _fetcher(self, scope: Scope | None = None) -> Fetcher:
        return Fetcher(scope or self._scope, self._url, self._env)

    def documents(self, versions: Versions) -> Iterator[tuple[str, str]]:
        record, pages = self._record(versions)
        for page in pages:
            stored = warning_in(versions.get(page.source, "")) if page.outcome == Outcome.READ else ""
            if (warning := f"{site_report.page_warning(page)} {stored}".strip()) or page.outcome == Outcome.READ:
                yield page.source, warning
        if not record.sources and not any(map(site_report.page_warning, pages)):
            yield self._name, " ".join(self.warnings(versions))

    def warnings(self, versions: Versions) -> Iterator[str]:
        record, pages = self._record(versions)
        if record.failure:
            yield site_report.fetch_warning(self._name, record.failure, has_copy=bool(record.sources))
        elif record.is_unfinished and not record.ended_at:
            yield f"{self._name} is still being read, so answers may lack some of its pages. {_HOW_TO_FINISH}"
        elif record.is_unfinished and time.time() - record.began_at > _OVERDUE_SECONDS:
            yield f"{self._name} has not been checked to its end for more than a day. {_HOW_TO_FINISH}"
        else:
            yield from site_report.summary(self._name, pages)
        yield from record.notes
        stored = [warning for source in record.sources if (warning := warning_in(versions.get(source, "")))]
        yield from stored[:_MAX_WARNINGS]
        if more := stored[_MAX_WARNINGS:]:
            yield f"{count(len(more), 'more document')} of {self._name} could not be read in full. {_HOW_TO_LIST}"

    async def read_now(self, address: str, versions: Versions, read: ReadBytes) -> Document | None:
        record, _ = self._record(versions)
        scope = next(filter(None, map(self._scope.moved_to, record.sources[:1])), self._scope)
        if not (source := scope.within(address)) or not scope.includes(source):
            return None
        fetcher = self._fetcher(scope)
        try:
            await fetcher.read_robots()
            made = await visit(fetcher, source, None, trusts_canonical=False)
        except SiteUnavailable as error:
            raise UnreadableDocument(f"{source} could not be fetched ({error}).") from None
        if isinstance(made.content, WebPage):
            return await asyncio.to_thread(_page_document, made.content, made.record.source, set(record.template))
        if made.content:
            return await asyncio.to_thread(document_of, made.content, made.record.source, read)
        if made.record.outcome == Outcome.MOVED:
            raise UnreadableDocument(f"{source} has moved to {made.record.detail}")
        raise UnreadableDocument(site_report.page_warning(made.record) or f"{source} is not a page or a document.")


class _Progress:
    def __init__(self, site: str, emit: Emit) -> None:
        self._task, self._emit = f"Reading {site}", emit
        self._done = 0
        self._shown: int | None = None

    def report(self, done: int, total: int) -> None:
        self._done = done
        if total > max(done, _FEW_PAGES) and (self._shown is None or done >= self._shown + _PROGRESS_STEP):
            self._show(done, total)

    def close(self) -> None:
        # Only a full bar is taken off the screen.
        if self._shown is not None:
            self._show(self._done or 1, self._done or 1)

    def _show(self, done: int, total: int) -> None:
        self._shown = done
        self._emit(Event("progress", {"task": self._task, "done": done, "total": total, "unit": "pages"}))


def _entries(batch: Batch, site_size: int, template: list[int], job: Job) -> list[Entry]:
    """The entries that have changed. What these pages repeat is added to `template`."""
    roots = [page.html.root for page in batch.values() if isinstance(page, WebPage)]
    sample_size = max(len(roots), min(site_size, BATCH_PAGES) - (len(batch) - len(roots)))
    template[:] = list(dict.fromkeys([*template, *sorted(repeated_blocks(roots, sample_size))]))[-_MAX_TEMPLATE:]
    entries, repeated = [], set(template)
    for source, content in batch.items():
        old = stamp_in(job.versions.get(source, ""))
        if isinstance(content, WebPage):
            entry = entry_for(source, "", partial(_page_document, content, source, repeated))
            # By its text, since the HTML around that often differs with each request.
            stamp = stamp_for("html", hashlib.sha256(repr(entry).encode()).hexdigest())
            entries += [entry._replace(version=stamp + entry.version)] if stamp != old else []
        elif stamp_of(content) != old or not is_intact(job.versions[source]):
            entries.append(entry_of(content, source, job.read))
    return entries


def _page_document(page: WebPage, source: str, template: Collection[int]) -> Document:
    remove_template(page.html.root, template)
    if not (passages := split(source, sections := page.html.outline().finish())):
        raise UnreadableDocument(f"{source} has no text in it. {page.html.warning}".strip())
    return Document(passages, page.html.warning, sections=sections)
