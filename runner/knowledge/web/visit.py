"""One address of a site: whether it needs fetching, and what the answer means."""

import asyncio
import hashlib
import re
import time
from typing import NamedTuple
from urllib.parse import urlsplit

from runner.core.text import utc_day
from runner.formats.documents.content import UnreadableDocument
from runner.formats.documents.registry import loader_for
from runner.knowledge.web.download import Download, DownloadError, Redirect, without_password
from runner.knowledge.web.fetcher import Fetcher
from runner.knowledge.web.page import MAINTENANCE, WebPage, directives_in, inspect_page
from runner.knowledge.web.scope import Scope, page_key
from runner.knowledge.web.site_record import Outcome, PageRecord

# A site's pictures, archives and data files are not what its visitors read.
_NOT_DOCUMENTS = (None, "image", "zip", "json")
_NOT_PAGES = re.compile(
    r"\.(?:css|m?js|map|xml|rss|atom|ics|svg|ico|avif|heic|woff2?|ttf|eot|mp[34]|m4[av]|mov|avi|webm|ogg|wav|exe|msi|dmg"
    r"|pkg|apk|deb|rpm|iso|t?gz|bz2|xz|tar|rar|7z|bin)$",
    re.IGNORECASE,
)
_LOGIN = re.compile(r"(?:^|[/._-])(?:log-?in|sign[-_]?in|sso|oauth2?|auth|saml)(?:$|[/.])", re.IGNORECASE)
_LASTING = (Outcome.READ, Outcome.DUPLICATE, Outcome.NOINDEX)
# Some sitemaps never change their dates.
_TRUST_LASTMOD_SECONDS = 7 * 24 * 3600


class Visit(NamedTuple):
    record: PageRecord
    # What to index, if it was fetched and is to be read.
    content: WebPage | Download | None = None
    # It failed with no answer at all.
    is_unreachable: bool = False
    redirects_to: str = ""


def is_linked_document(address: str) -> bool:
    return loader_for(urlsplit(address).path) not in (*_NOT_DOCUMENTS, "html")


def is_worth_visiting(address: str, scope: Scope) -> bool:
    path = urlsplit(address).path
    if _NOT_PAGES.search(path) or loader_for(path) in _NOT_DOCUMENTS[1:]:
        return False
    return scope.includes(address) or not is_linked_document(address)


def is_current(old: PageRecord, lastmod: str, since: float) -> bool:
    """Whether a page needs no request: it was checked in this crawl, or the sitemap says that it has not changed."""
    if old.outcome in (Outcome.FAILED, Outcome.FORBIDDEN) or (old.outcome == Outcome.READ and old.detail):
        return False
    now = time.time()
    # A date with no time would hide a second edit on the same day.
    hides_edit = len(lastmod) == 10 and utc_day(old.checked_at) <= lastmod < utc_day(now)
    is_unchanged = old.outcome in _LASTING and lastmod and lastmod == old.lastmod and not hides_edit
    return old.checked_at >= since or bool(is_unchanged and 0 <= now - old.checked_at < _TRUST_LASTMOD_SECONDS)


async def visit(fetcher: Fetcher, address: str, old: PageRecord | None, *, trusts_canonical: bool = True) -> Visit:
    """`old` is given only if it may stand for an unchanged page. Raises SiteUnavailable."""
    scope, record = fetcher.scope, PageRecord(Outcome.PASSED, address, time.time())
    if not fetcher.allows(address):
        return Visit(record._replace(outcome=Outcome.FORBIDDEN))
    is_included = scope.includes(address)

    def is_wanted(loader: str | None, media_type: str) -> bool:
        is_document = loader not in _NOT_DOCUMENTS and (loader != "text" or media_type in ("text/plain", ""))
        return loader == "html" or (is_included and is_document)

    try:
        answer = await fetcher.get(address, (old and old.conditions) or {}, is_wanted)
    except DownloadError as error:
        outcome = {401: Outcome.LOGIN, 403: Outcome.LOGIN, 404: Outcome.GONE, 410: Outcome.GONE}.get(error.status)
        # A firewall that turns crawlers away does so with every page.
        digest = "refused" if error.status == 403 else ""
        record = record._replace(outcome=outcome or Outcome.FAILED, detail=str(error), digest=digest)
        return Visit(record, is_unreachable=not error.status)
    if answer is None:
        assert old
        return Visit(
            old._replace(checked_at=record.checked_at, detail="" if old.outcome == Outcome.READ else old.detail)
        )
    if isinstance(answer, Redirect):
        return Visit(_redirected(record, answer, scope), redirects_to=answer.target)
    record = record._replace(source=answer.address, conditions=answer.conditions)
    if answer.loader == "html":
        return await asyncio.to_thread(_page_visit, record, answer, scope, trusts_canonical)
    if not answer.loader:
        return Visit(record)
    if "noindex" in directives_in(answer.robots):
        return Visit(record._replace(outcome=Outcome.NOINDEX))
    return Visit(record._replace(outcome=Outcome.READ, digest=hashlib.sha256(answer.data).hexdigest()[:16]), answer)


def _redirected(record: PageRecord, redirect: Redirect, scope: Scope) -> PageRecord:
    target = without_password(redirect.target)
    inside, place = scope.within(target), target.partition("?")[0]
    # Where every page leads to one place for now, the site is closed.
    record = record._replace(digest="" if redirect.is_permanent else place)
    if not redirect.is_permanent and _LOGIN.search(place):
        return record._replace(outcome=Outcome.LOGIN)
    if inside and page_key(inside) != page_key(record.source):
        return record._replace(outcome=Outcome.MOVED, detail=inside)
    return record._replace(outcome=Outcome.OFF_SITE, detail=place)


def _page_visit(record: PageRecord, download: Download, scope: Scope, trusts_canonical: bool) -> Visit:
    try:
        page = inspect_page(download)
    except UnreadableDocument:
        return Visit(record._replace(outcome=Outcome.FAILED, detail="it is not text, or is too large", conditions=None))
    inside = (link for link in map(scope.within, page.links) if link and is_worth_visiting(link, scope))
    links = () if "nofollow" in page.directives else tuple(dict.fromkeys(inside))
    record, key = record._replace(digest=page.digest, links=links), page_key(record.source)
    if page.forwards_to and page_key(scope.on_host(page.forwards_to) or "-") != key:
        return Visit(_redirected(record, Redirect(page.forwards_to, is_permanent=True), scope))
    canonical = scope.within(page.canonical) if trusts_canonical else None
    if page.is_maintenance:
        record = record._replace(detail=MAINTENANCE)
    if page.is_not_found:
        record = record._replace(outcome=Outcome.GONE, detail="it says that it was not found", digest="")
    elif page.needs_login:
        record = record._replace(outcome=Outcome.LOGIN)
    elif page.needs_javascript:
        record = record._replace(outcome=Outcome.JAVASCRIPT)
    elif not scope.includes(record.source):
        pass
    elif "noindex" in page.directives:
        record = record._replace(outcome=Outcome.NOINDEX)
    elif canonical and page_key(canonical) != key and scope.includes(canonical) and not page.is_maintenance:
        record = record._replace(outcome=Outcome.DUPLICATE, detail=canonical)
    elif not page.digest:
        record = record._replace(outcome=Outcome.EMPTY)
    else:
        return Visit(record._replace(outcome=Outcome.READ), page)
    return Visit(record)
