"""Lists a site's pages from its sitemaps."""

import asyncio
import zlib
from collections import deque
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urljoin
from xml.parsers import expat

from runner.formats.documents.registry import MAX_DOCUMENT_BYTES
from runner.knowledge.web.download import Download, DownloadError
from runner.knowledge.web.fetcher import Fetcher

_MAX_SITEMAPS = 200


class Listing(NamedTuple):
    # Address -> its lastmod, or "". Only those that are to be read.
    pages: dict[str, str]
    # Whether a sitemap could not be read, so that a page which is missing here may yet exist.
    has_gaps: bool


async def list_pages(fetcher: Fetcher, enough: int) -> Listing:
    """From the sitemaps that robots.txt names, or else the usual ones. It stops once it has `enough` pages."""
    scope = fetcher.scope
    named = [*fetcher.sitemaps, *([scope.start] if scope.start.endswith((".xml", ".xml.gz")) else [])]
    in_folder = f"{scope.origin}{scope.folder}/sitemap.xml"
    seen: set[str] = set()
    has_gaps = False
    for addresses in (named, [in_folder], ["/sitemap.xml"]):
        listing = await _read_all(fetcher, addresses, seen, enough)
        has_gaps = has_gaps or listing.has_gaps
        if listing.pages:
            break
    return Listing(listing.pages, has_gaps)


async def _read_all(fetcher: Fetcher, addresses: list[str], seen: set[str], enough: int) -> Listing:
    scope, pages, has_gaps = fetcher.scope, dict[str, str](), False
    waiting = deque((scope.origin, address, False) for address in addresses)
    while waiting and len(pages) < enough and len(seen) < _MAX_SITEMAPS:
        base, written, is_part = waiting.popleft()
        if not (address := scope.on_host(_joined(base, written))) or address in seen or not fetcher.allows(address):
            continue
        seen.add(address)
        try:
            answer = await fetcher.get(address, {}, follows_any=True)
        except DownloadError as error:
            has_gaps = has_gaps or is_part or not 400 <= error.status < 500
            continue
        sitemap = await asyncio.to_thread(_Sitemap, answer.data if isinstance(answer, Download) else b"")
        has_gaps = has_gaps or sitemap.is_damaged or (is_part and not sitemap.entries)
        for location, lastmod in sitemap.entries:
            if sitemap.root == "sitemapindex":
                waiting.append((address, location, True))
            elif len(pages) < enough and (page := scope.within(_joined(address, location))) and scope.includes(page):
                pages[page] = lastmod
    return Listing(pages, has_gaps or bool(waiting))


def _joined(base: str, address: str) -> str:
    with suppress(ValueError):
        return urljoin(base, address)
    return ""


class _Sitemap:
    """The entries of one file: XML or a plain list, packed with gzip or not."""

    def __init__(self, data: bytes) -> None:
        self.entries: list[tuple[str, str]] = []
        self.root, self.is_damaged = "", False
        self._path: list[str] = []
        self._fields: dict[str, list[str]] = {}
        try:
            if data.startswith(b"\x1f\x8b"):
                data = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(data, MAX_DOCUMENT_BYTES)
            if (data := data.removeprefix(b"\xef\xbb\xbf").strip()).startswith(b"http"):
                self.entries = [(line, "") for line in data.decode(errors="replace").split()]
            else:
                self._parse(data)
        except (zlib.error, expat.ExpatError, ValueError, LookupError):
            # A site with no sitemap often answers with a page instead.
            self.is_damaged = self.root in ("urlset", "sitemapindex")

    def _parse(self, data: bytes) -> None:
        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler, parser.EntityDeclHandler = self._text, self._refuse_entity
        parser.Parse(data, True)

    def _refuse_entity(self, *_: object) -> None:
        raise ValueError

    def _start(self, name: str, _: object) -> None:
        self._path.append(name.rpartition(":")[2])
        self.root = self._path[0]

    def _text(self, text: str) -> None:
        # A picture's <image:loc> lies one level deeper.
        if len(self._path) == 3:
            self._fields.setdefault(self._path[2], []).append(text)

    def _end(self, _: str) -> None:
        if len(self._path) == 2:
            location, lastmod = ("".join(self._fields.get(name, ())).strip() for name in ("loc", "lastmod"))
            self.entries += [(location, lastmod[:40])] if location else []
            self._fields = {}
        self._path.pop()
