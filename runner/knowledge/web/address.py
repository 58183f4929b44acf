"""Decide when a document on the web is fetched again, and what the index then keeps of it."""

import hashlib
import json
import time
from collections.abc import Mapping
from typing import NamedTuple

from runner.knowledge.index_entries import Entry, stamp_for, stamp_in
from runner.knowledge.web.download import DownloadError, fetch
from runner.knowledge.web.reading import ReadBytes, entry_of

_FRESH_SECONDS = 3600
_RETRY_SECONDS = 300


class Visit(NamedTuple):
    """The last attempt to fetch an address.

    It is an entry of its own in the index, with no passages: a new process finds it there,
    and noting that a page has not changed does not index the page again.
    """

    at: float = 0
    reader: str = ""
    conditions: dict[str, str] | None = None
    failure: str = ""


def visit_key(source: str) -> str:
    return f"visit to {source}"


def last_visit(source: str, versions: Mapping[str, str]) -> Visit:
    return Visit(*json.loads(versions.get(visit_key(source), "[]")))


async def revisit(
    url: str, source: str, loader: str | None, versions: Mapping[str, str], read: ReadBytes, env: Mapping[str, str]
) -> list[Entry]:
    """What to put in the index, which is nothing until a visit is due."""
    last, reader, now = last_visit(source, versions), stamp_for(loader), time.time()
    is_known = last.reader == reader and source in versions
    # With no earlier text to fall back on, it is worth trying sooner.
    wait = _FRESH_SECONDS if is_known else _RETRY_SECONDS if last.failure else 0
    if 0 <= now - last.at < wait:
        return []
    conditions = (last.conditions or {}) if is_known else {}
    try:
        download = await fetch(url, conditions, env)
    except DownloadError as error:
        return [Entry(visit_key(source), json.dumps(last._replace(at=now, failure=str(error))), [])]
    entries = []
    if download:
        download, conditions = download._replace(loader=loader or download.loader), download.conditions
        stamp = stamp_for(download.loader, hashlib.sha256(download.data).hexdigest())
        if stamp != stamp_in(versions.get(source, "")):
            entries.append(await entry_of(download, source, stamp, read))
    return [*entries, Entry(visit_key(source), json.dumps(Visit(now, reader, conditions)), [])]
