"""What the index keeps about a site beside its pages, so that any process can tell what to fetch again."""

import base64
import json
import zlib
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple


class Outcome(StrEnum):
    READ = "read"
    # Visited for its links, or not a document.
    PASSED = "passed"
    DUPLICATE = "duplicate"
    MOVED = "moved"
    OFF_SITE = "offSite"
    GONE = "gone"
    FORBIDDEN = "forbidden"
    NOINDEX = "noindex"
    LOGIN = "login"
    JAVASCRIPT = "javascript"
    EMPTY = "empty"
    FAILED = "failed"


class PageRecord(NamedTuple):
    outcome: Outcome
    # Its address, as the site spells it.
    source: str
    checked_at: float = 0
    # Where it leads, or why it failed. A page that was read has this if its last fetch failed.
    detail: str = ""
    conditions: dict[str, str] | None = None
    lastmod: str = ""
    # A hash of its text.
    digest: str = ""
    links: tuple[str, ...] = ()


@dataclass
class SiteRecord:
    # When the last crawl began, and when it ended, well or badly. One that has not ended is carried on.
    began_at: float = 0
    ended_at: float = 0
    # Why the last crawl stopped, as a clause.
    failure: str = ""
    # Whole sentences about the site, such as that maxPages cut it short.
    notes: list[str] = field(default_factory=list)
    has_sitemap: bool = False
    # The signatures of the blocks that most pages repeat.
    template: list[int] = field(default_factory=list)
    # By origin and `page_key`.
    pages: dict[str, PageRecord] = field(default_factory=dict)

    @property
    def is_unfinished(self) -> bool:
        return self.began_at > self.ended_at

    @property
    def sources(self) -> list[str]:
        return [page.source for page in self.pages.values() if page.outcome == Outcome.READ]

    def encode(self) -> str:
        """Packed, since it is loaded with the versions before every search."""
        numbers: dict[str, int] = {}
        pages = {
            key: [*page[:-1], [numbers.setdefault(link, len(numbers)) for link in page.links]]
            for key, page in self.pages.items()
        }
        text = json.dumps(vars(self) | {"pages": pages, "links": list(numbers)})
        return base64.b64encode(zlib.compress(text.encode())).decode()

    @classmethod
    def decode(cls, version: str) -> "SiteRecord":
        if not version:
            return cls()
        stored = json.loads(zlib.decompress(base64.b64decode(version)))
        links = stored.pop("links")
        pages = {
            key: PageRecord(Outcome(outcome), *rest)._replace(links=tuple(links[number] for number in numbers))
            for key, (outcome, *rest, numbers) in stored.pop("pages").items()
        }
        return cls(**stored, pages=pages)
