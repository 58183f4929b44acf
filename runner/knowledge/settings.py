"""Reads `rag.documents` and the grounding guard from a definition."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from runner.definitions.files import path_from
from runner.definitions.loader import Definition
from runner.definitions.setting import Setting
from runner.knowledge.sources import WILDCARD, DocumentSource, SiteLimits

if TYPE_CHECKING:
    from runner.safety.guardrails.entries import Entry

GUARD = "grounding-guard"
URL = re.compile(r"https?://", re.IGNORECASE)
LOCATORS = ("path", "url", "site")


def document_entries(definition: Definition) -> Iterator[tuple[Setting, Setting | None]]:
    """Each entry, and the setting in it that says where it is."""
    if not (listed := definition.written.get("rag", "documents")):
        return
    for one in listed.value if isinstance(listed.value, list) else [listed]:
        located = (one.entries[key] for key in LOCATORS if key in one.entries)
        yield one, one if isinstance(one.value, str) else next(located, None)


def source_of(entry: Setting, where: Setting) -> DocumentSource:
    location = where.value.strip() if URL.match(where.value.strip()) else str(path_from(where.place, where.value))
    named = [part for part in Path(where.value).parts if not WILDCARD.search(part)]
    settings = entry.plain() if entry.entries else {}
    collection = settings.get("collection") or (Path(named[-1]).stem if named else "")
    if "site" not in settings:
        return DocumentSource(location, collection, settings.get("loader"))
    include = settings.get("include", ())
    limits = SiteLimits((include,) if isinstance(include, str) else tuple(include))
    limits = limits._replace(max_pages=settings.get("maxPages", limits.max_pages))
    return DocumentSource(location, settings.get("collection") or _site_name(location), site=limits)


def _site_name(address: str) -> str:
    """Its last folder, or else its host."""
    host, *folders = re.split(r"[?#]", address)[0].partition("://")[2].split("/")
    return next((name for name in reversed(folders) if name and "." not in name), host.rpartition("@")[2])


def sources_of(definition: Definition) -> list[DocumentSource]:
    return [source_of(entry, where) for entry, where in document_entries(definition) if where]


def guard_entry(definition: Definition) -> "Entry | None":
    if "guardrails" not in definition.options:
        return None
    from runner.safety.guardrails.entries import entries_of

    return next((entry for entry in entries_of(definition) if entry.id == GUARD), None)
