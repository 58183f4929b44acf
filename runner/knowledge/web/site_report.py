"""Tells the owner what was not read of a site, and why."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from urllib.parse import unquote, urlsplit

from runner.core.text import count, listing, shorten
from runner.knowledge.sources import SiteLimits
from runner.knowledge.web.scope import Scope
from runner.knowledge.web.site_record import Outcome, PageRecord

FORBIDDEN = "its robots.txt forbids it. Ask whoever runs the site to allow the crawler called agentrun"
# Each takes the pages, and is for one and for several. A warning is also shown without its "Left out of the search".
_REASONS = {
    Outcome.FORBIDDEN: ("robots.txt forbids {}", "robots.txt forbids {}"),
    Outcome.NOINDEX: ("{} asks not to be indexed (noindex)", "{} ask not to be indexed (noindex)"),
    Outcome.LOGIN: ("{} needs a login, or turns crawlers away", "{} need a login, or turn crawlers away"),
    Outcome.JAVASCRIPT: ("{} needs JavaScript to show its text", "{} need JavaScript to show their text"),
    Outcome.EMPTY: ("{} has no text", "{} have no text"),
}
_MAX_NAMED = 3


def fetch_warning(what: str, why: str, *, has_copy: bool) -> str:
    failed = f"{what} could not be fetched ({why})"
    return f"{failed}, so its earlier text is used." if has_copy else f"Left out of the search: {failed}."


def why_unreadable(pages: Sequence[PageRecord]) -> str:
    """Why not one page of a site could be read, as a clause. The first of `pages` is its own address."""
    real = [page for page in pages if page.outcome not in (Outcome.MOVED, Outcome.DUPLICATE)]
    if not real:
        return "it redirects in a circle"
    usual = Counter(page.outcome for page in real).most_common(1)[0][0]
    page = next(page for page in real if page.outcome == usual)
    if usual == Outcome.OFF_SITE:
        return f"it leads to {shorten(page.detail, 200)}. If that is the site you mean, write it under 'site'"
    if usual == Outcome.FORBIDDEN:
        return FORBIDDEN
    return _REASONS[usual][0].format("it") if usual in _REASONS else page.detail


def notes_on(
    scope: Scope,
    limits: SiteLimits,
    pages: Sequence[PageRecord],
    unread: Collection[str],
    calendars: Iterable[str],
    *,
    has_skipped: bool,
) -> Iterator[str]:
    site = scope.start
    if unread:
        yield (
            f"Only {count(limits.max_pages, 'page')} of {site} {'is' if limits.max_pages == 1 else 'are'} read, and it"
            " has more. Raise 'maxPages', or choose the pages with 'include'."
        )
    elif has_skipped:
        yield (
            f"Some pages of {site} may have been missed, since so many of its links led to nothing to read."
            " Raise 'maxPages', or name the part that you want under 'site'."
        )
    found = [page.source for page in pages if page.outcome != Outcome.GONE]
    for pattern in () if unread else limits.include:
        if not any(map(scope.narrowed_to(pattern).includes, found)):
            paths = list(dict.fromkeys(unquote(urlsplit(one).path) for one in found))
            examples = sorted(paths, key=lambda path: -path.rstrip("/").count("/"))[:_MAX_NAMED]
            hint = f" Its pages have addresses such as {listing(examples)}" if examples else ""
            yield f"No page of {site} fits '{pattern}' under 'include'.{hint}"
    if dated := list(calendars)[:_MAX_NAMED]:
        yield f"{site} has pages by date, like a calendar. Only the first are read, and none from {listing(dated)} on."
    copies = Counter(page.digest for page in pages if page.outcome == Outcome.DUPLICATE and not page.detail)
    if (alike := max(copies.values(), default=0)) > max(2, len(pages) / 2):
        yield f"{count(alike + 1, 'page')} of {site} show the same text. They may need JavaScript or a login."
    if not limits.include and not any(page.outcome == Outcome.READ for page in pages):
        yield f"No page of {site} could be read."


def page_warning(page: PageRecord) -> str:
    """Empty for a page that was read, or that there was no reason to read."""
    if page.outcome in _REASONS:
        return f"Left out of the search: {_REASONS[page.outcome][0].format(page.source)}."
    if page.outcome == Outcome.OFF_SITE:
        return f"Left out of the search: {page.source} leads off the site, to {shorten(page.detail, 200)}."
    if page.detail and page.outcome in (Outcome.READ, Outcome.FAILED, Outcome.GONE):
        return fetch_warning(page.source, page.detail, has_copy=page.outcome == Outcome.READ)
    return ""


def summary(site: str, pages: Iterable[PageRecord]) -> Iterator[str]:
    """A warning for each kind of trouble. A dead link, or one that leads off the site, is too usual for that."""
    kinds: defaultdict[Outcome, list[PageRecord]] = defaultdict(list)
    for page in pages:
        if page.outcome not in (Outcome.GONE, Outcome.OFF_SITE) and page_warning(page):
            kinds[page.outcome].append(page)
    for outcome, group in kinds.items():
        if len(group) == 1:
            yield page_warning(group[0])
            continue
        more = [f"{len(group) - _MAX_NAMED:,} more"] if len(group) > _MAX_NAMED else []
        what, which = (
            f"{count(len(group), 'page')} of {site}",
            listing([one.source for one in group[:_MAX_NAMED]] + more),
        )
        if outcome in _REASONS:
            yield f"Left out of the search: {_REASONS[outcome][1].format(what)}: {which}."
        elif outcome == Outcome.READ:
            yield f"{what} could not be fetched ({group[0].detail}), so their earlier text is used: {which}."
        else:
            yield f"Left out of the search: {what} could not be fetched ({group[0].detail}): {which}."
