"""One pass over a site: finds its pages, and hands on those that were fetched, a batch at a time."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Collection
from dataclasses import replace
from urllib.parse import urlsplit

from runner.knowledge.sources import SiteLimits
from runner.knowledge.web import site_report
from runner.knowledge.web.background import NO_ANSWER_YET, Paused, until_paused
from runner.knowledge.web.download import Download
from runner.knowledge.web.fetcher import Fetcher, SiteUnavailable
from runner.knowledge.web.frontier import Frontier
from runner.knowledge.web.page import MAINTENANCE, WebPage
from runner.knowledge.web.scope import page_key
from runner.knowledge.web.site_record import Outcome, PageRecord, SiteRecord
from runner.knowledge.web.sitemap import Listing, list_pages
from runner.knowledge.web.visit import Visit, is_current, is_linked_document, is_worth_visiting, visit

Batch = dict[str, WebPage | Download]
# Takes pages by source, and the record to store with them.
Save = Callable[[Batch, SiteRecord], Awaitable[None]]

BATCH_PAGES = 40
_BATCH_BYTES = 20 * 2**20
_MIN_DETOURS, _MAX_FAILURES, _MAX_COPIES = 200, 10, 5
_ALIVE = (Outcome.READ, Outcome.PASSED, Outcome.NOINDEX)
# A page that was read keeps its text when it turns into one of these.
_TEMPORARY = {Outcome.EMPTY: "it had no text", Outcome.JAVASCRIPT: "it needs JavaScript"}


class _Outage(SiteUnavailable):
    """What was just fetched is a stand-in for the site."""


class Crawl:
    def __init__(self, fetcher: Fetcher, limits: SiteLimits, old: SiteRecord, intact: Collection[str]) -> None:
        """`intact` has the sources whose passages need not be made again."""
        self._fetcher, self._limits, self._old, self._intact = fetcher, limits, old, intact
        self._began_at = old.began_at if old.is_unfinished else time.time()
        self._frontier, self._listing = Frontier(), Listing({}, has_gaps=False)
        self._lastmods: dict[str, str] = {}
        self._pages: dict[str, PageRecord] = {}
        self._batch: Batch = {}
        self._digests: set[str] = set()
        # Addresses to fetch whole, and to read whatever their canonical address.
        self._retried: set[str] = set()
        # What the pages that were read before have turned into, by digest.
        self._replacements: Counter[str] = Counter()
        self._read = self._known = self._alive = self._failed = self._unreachable = self._detours = 0
        self._max_detours = max(_MIN_DETOURS, limits.max_pages)
        self._has_skipped = self._follows_links = False

    async def run(self, save: Save, report: Callable[[int, int], None], should_pause: Callable[[], bool]) -> None:
        """Ends by saving a record, whether the site was read, was unavailable, or time ran out."""
        try:
            await until_paused(self._open(), should_pause)
            await self._visit_all(save, report, should_pause)
            for add_more in (self._add_unreached, self._add_false_copies):
                add_more()
                await self._visit_all(save, report, should_pause)
            record = self._finished()
        except Paused:
            record = self._checkpoint()
            # Otherwise every short command would wait for a site that hangs.
            if not self._fetcher.has_read_robots and self._old.sources:
                record = replace(record, ended_at=time.time(), failure=NO_ANSWER_YET)
        except SiteUnavailable as error:
            if isinstance(error, _Outage):
                saved = {page.source for page in self._pages.values() if page.outcome == Outcome.READ} - set(
                    self._batch
                )
                self._pages = {key: page for key, page in self._pages.items() if page.source in saved}
                self._batch = {}
            record = replace(self._checkpoint(), ended_at=time.time(), failure=str(error))
        await save(self._batch, record)

    def _key(self, address: str) -> str:
        return self._fetcher.scope.origin + page_key(address)

    async def _open(self) -> None:
        """Settles the site's origin by its first address, and finds its sitemap."""
        fetcher = self._fetcher
        for _ in range(3):
            await fetcher.read_robots()
            first = await self._visit(fetcher.scope.start)
            if not (moved := fetcher.scope.moved_to(first.redirects_to)):
                break
            fetcher.scope = moved
        if first.record.detail == MAINTENANCE and len(first.record.links) < 3:
            raise SiteUnavailable(MAINTENANCE)
        if first.is_unreachable:
            raise SiteUnavailable(first.record.detail)
        self._listing = await list_pages(fetcher, self._limits.max_pages + self._max_detours)
        self._lastmods = {page_key(address): lastmod for address, lastmod in self._listing.pages.items()}
        self._follows_links = not self._listing.pages and not (self._listing.has_gaps and self._old.has_sitemap)
        self._frontier.add(fetcher.scope.start, is_listed=True)
        self._frontier.pop()
        for address in self._listing.pages:
            if is_worth_visiting(address, fetcher.scope):
                self._frontier.add(address, is_listed=True)
        self._note(fetcher.scope.start, first)

    async def _visit(self, address: str) -> Visit:
        old, lastmod = self._old.pages.get(self._key(address)), self._lastmods.get(page_key(address), "")
        if address in self._retried or (old and old.outcome == Outcome.READ and old.source not in self._intact):
            old = None
        # A redirect of the first address has to be seen, since it may settle the origin.
        is_redirect = old and old.outcome in (Outcome.MOVED, Outcome.OFF_SITE) and not self._pages
        if old and not is_redirect and is_current(old, lastmod, self._began_at) and self._fetcher.allows(address):
            return Visit(old)
        made = await visit(self._fetcher, address, old, trusts_canonical=address not in self._retried)
        return made._replace(record=made.record._replace(lastmod=lastmod))

    async def _visit_all(
        self, save: Save, report: Callable[[int, int], None], should_pause: Callable[[], bool]
    ) -> None:
        """Answers are taken in the order of asking, so that the pages that are read do not depend on timing."""
        running: deque[tuple[str, asyncio.Task[Visit]]] = deque()
        try:
            while True:
                room = min(self._fetcher.concurrency, self._limits.max_pages - self._read)
                while len(running) < room and (address := self._next_address()):
                    running.append((address, asyncio.create_task(self._visit(address))))
                if not running:
                    return
                if should_pause():
                    raise Paused
                address, task = running.popleft()
                self._note(address, await until_paused(task, should_pause))
                report(self._read, min(self._limits.max_pages, self._read + len(running) + len(self._frontier)))
                size = sum(one.size if isinstance(one, WebPage) else len(one.data) for one in self._batch.values())
                # The record is written whole each time, so a large site takes larger steps.
                if len(self._batch) >= max(BATCH_PAGES, len(self._pages) // 20) or size > _BATCH_BYTES:
                    self._check_for_outage()
                    await save(self._batch, self._checkpoint())
                    self._batch = {}
        finally:
            for _, task in running:
                task.cancel()
            await asyncio.gather(*(task for _, task in running), return_exceptions=True)

    def _next_address(self) -> str | None:
        while self._frontier:
            address = self._frontier.pop()
            if self._detours < self._max_detours * (2 if self._fetcher.scope.includes(address) else 1):
                return address
            self._has_skipped = True
        return None

    def _note(self, address: str, made: Visit) -> None:
        old = self._old.pages.get(key := self._key(address))
        old = old if old and old.outcome == Outcome.READ else None
        record = self._with_last_good_copy(made.record, old)
        if old and address not in self._retried:
            self._known += 1
            if record.digest not in ("", old.digest):
                self._replacements[record.digest] += 1
        if record.outcome == Outcome.READ and record.digest in self._digests:
            record = record._replace(outcome=Outcome.DUPLICATE, detail="")
        elif record.outcome == Outcome.READ:
            self._digests.add(record.digest)
            self._read += 1
            if made.content and not record.detail:
                self._batch[record.source] = made.content
        self._detours += record.outcome not in (Outcome.READ, Outcome.FORBIDDEN)
        self._pages[key] = record
        self._follow(record)
        self._check_health(made, record)

    def _with_last_good_copy(self, record: PageRecord, old: PageRecord | None) -> PageRecord:
        if record.detail == MAINTENANCE and (not old or old.digest == record.digest):
            # With nothing to go by, it may be an article about maintenance.
            return record._replace(detail="")
        if old and (record.outcome in (Outcome.FAILED, *_TEMPORARY) or record.detail == MAINTENANCE):
            return old._replace(detail=_TEMPORARY.get(record.outcome, record.detail))
        return record

    def _follow(self, record: PageRecord) -> None:
        scope = self._fetcher.scope
        if record.outcome in (Outcome.MOVED, Outcome.DUPLICATE) and record.detail:
            self._frontier.add(record.detail, is_listed=True)
        for link in record.links:
            if self._follows_links or is_linked_document(link):
                self._frontier.add(link, is_included=scope.includes(link))

    def _check_health(self, made: Visit, record: PageRecord) -> None:
        is_alive = record.outcome in _ALIVE and not record.detail
        self._alive += is_alive
        self._failed += not is_alive and record.outcome in (Outcome.FAILED, Outcome.READ)
        self._unreachable = self._unreachable + 1 if made.is_unreachable else 0
        if self._unreachable >= _MAX_FAILURES or (self._failed >= _MAX_FAILURES and not self._alive):
            raise SiteUnavailable(record.detail)
        if self._known >= _MAX_FAILURES and record.digest in self._replacements:
            self._check_for_outage(record.digest)

    def _check_for_outage(self, digest: str = "") -> None:
        times = self._replacements[digest] if digest else max(self._replacements.values(), default=0)
        if times > max(1, self._known / 2):
            raise _Outage("it gave the same answer for most of its pages")

    def _add_unreached(self) -> None:
        """A page that nothing leads to any more is dropped, unless the sitemap or the links look broken."""
        scope, sources = self._fetcher.scope, self._old.sources
        missing = [one for one in map(scope.within, sources) if one and not self._frontier.has_seen(one)]
        has_lost_sitemap = self._listing.has_gaps or (self._old.has_sitemap and not self._listing.pages)
        for address in missing if has_lost_sitemap or 2 * len(missing) > len(sources) else ():
            self._frontier.add(address, is_listed=True)

    def _add_false_copies(self) -> None:
        """Reads a copy after all if its original was not read, or if a faulty site gives every page the same one."""
        copies = [page for page in self._pages.values() if page.outcome == Outcome.DUPLICATE]
        named = Counter(original for original, _ in {(page.detail, urlsplit(page.source).path) for page in copies})
        for page in copies:
            original = self._pages.get(key := self._key(page.detail)) if page.detail else None
            is_copy = original and original.digest in self._digests and named[page.detail] < _MAX_COPIES
            if page.digest not in self._digests and not (is_copy and key != self._key(self._fetcher.scope.start)):
                self._retried.add(page.source)
                self._frontier.add_again(page.source)
                self._detours -= 1

    def _checkpoint(self) -> SiteRecord:
        """Nothing is dropped until the whole site has been seen, since it may turn out to be down."""
        old = self._old.pages
        pages = {
            key: page
            for key, page in self._pages.items()
            if page.outcome == Outcome.READ or key not in old or old[key].outcome != Outcome.READ
        }
        return replace(self._old, began_at=self._began_at, pages=old | pages)

    def _finished(self) -> SiteRecord:
        self._check_for_outage()
        scope, pages = self._fetcher.scope, list(self._pages.values())
        failure = "" if self._alive else site_report.why_unreadable(pages)
        if failure and failure != site_report.FORBIDDEN:
            raise SiteUnavailable(failure)
        waiting = [one for one in self._frontier.waiting() if scope.includes(one) and self._fetcher.allows(one)]
        notes = site_report.notes_on(
            scope, self._limits, pages, waiting, self._frontier.calendars.values(), has_skipped=self._has_skipped
        )
        return replace(
            self._old,
            began_at=self._began_at,
            ended_at=max(time.time(), self._began_at),
            failure=failure,
            notes=[] if failure else list(notes),
            has_sitemap=bool(self._listing.pages) or self._old.has_sitemap,
            pages=self._pages,
        )
