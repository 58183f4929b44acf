"""The documents, tables and code that an agent's settings name."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from runner.core.text import count, listing
from runner.definitions.files import path_from
from runner.definitions.loader import Definition
from runner.definitions.setting import Setting
from runner.definitions.skills.resources import resources_of
from runner.diff.renames import renames
from runner.formats.documents.registry import loader_for
from runner.knowledge.settings import sources_of
from runner.knowledge.sources import files_in
from runner.plugin.changes import Change, quote
from runner.plugin.snapshot import AgentSnapshot, TrackedFile
from runner.tools.kinds import TOOL_KINDS

PYTHON_FUNCTION = re.compile(r"(.+\.py) *: *\w+")
_LABELS = {kind.name: kind.file_label for kind in TOOL_KINDS.values()}
_MAX_LISTED = 20
_DOCUMENTS = ("rag", "documents")


def files_of(definition: Definition, fetch: Callable[[Path], None]) -> Iterator[TrackedFile]:
    for source in sources_of(definition):
        if not source.is_url:
            fetch(Path(source.location))
            yield from (TrackedFile(path, "document") for path in files_in(source))
    for skill in definition.prompt.skills:
        yield from (TrackedFile(skill.folder / name, "file of a skill") for name in resources_of(skill.path).files)
    for tracked in _named(definition.written, None):
        fetch(tracked.path)
        if os.path.isfile(tracked.path):
            yield tracked


def _named(written: Setting, label: str | None) -> Iterator[TrackedFile]:
    if isinstance(written.value, str) and "\0" not in written.value:
        if function := PYTHON_FUNCTION.fullmatch(written.value.strip()):
            yield TrackedFile(path_from(written.place, function[1]), "code")
        elif label:
            yield TrackedFile(path_from(written.place, written.value), label)
    for item in written.value if isinstance(written.value, list) else ():
        yield from _named(item, label)
    for key, item in written.entries.items():
        # A spreadsheet is kept with the agent, and a real database is not.
        is_spreadsheet = key == "database" and loader_for(str(item.value))
        yield from _named(item, "table" if is_spreadsheet else label if key == "path" else _LABELS.get(key))


def file_changes(old: Mapping[str, TrackedFile], new: Mapping[str, TrackedFile]) -> Iterator[Change]:
    """Reports edits to the named files. New and removed code shows as the setting that names it."""
    edited = [name for name in new if name in old and old[name].digest() != new[name].digest()]
    for name in edited:
        if new[name].label == "code":
            yield Change("power", f"Code that it runs has changed: {quote(name)}. Have a programmer read it.")
    added, removed = new.keys() - old.keys(), old.keys() - new.keys()
    # Reading every new file is wasted unless one has gone too.
    earlier_names = renames(_contents(old, removed), _contents(new, added)) if added and removed else {}
    for verb, names in (
        ("New", added - earlier_names.keys()),
        ("Changed", edited),
        ("Renamed", earlier_names),
        ("Removed", removed - set(earlier_names.values())),
    ):
        labelled = sorted((name, label) for name in names if (label := (new.get(name) or old[name]).label) != "code")
        for name, label in labelled[:_MAX_LISTED]:
            was = f"{quote(earlier_names[name])} is now " if name in earlier_names else ""
            yield Change("document", f"{verb} {label}: {was}{quote(name)}")
        if len(labelled) > _MAX_LISTED:
            yield Change("document", f"{verb}: {len(labelled) - _MAX_LISTED:,} more files")


def _contents(files: Mapping[str, TrackedFile], names: Iterable[str]) -> dict[str, tuple[str, str]]:
    """The label and digest of those that can be read."""
    return {name: (files[name].label, digest) for name in names if (digest := files[name].digest())}


def site_changes(old: AgentSnapshot | None, new: AgentSnapshot) -> Iterator[Change]:
    """Says which pages of each website it answers from, where that has changed."""
    before, after = _sites(old), _sites(new)
    # If nothing but sites has changed, the setting needs no line of its own.
    is_whole = _other_entries(old) == _other_entries(new)
    for address in before | after:
        was, now = before.get(address), after.get(address)
        if not was:
            text = f"New website: {quote(address)}, {now}. Whoever can edit that site can change the answers."
        elif not now:
            text = f"Removed website: {quote(address)}"
        elif was != now:
            text = f"Of the website {quote(address)} it read {was}, and now reads {now}."
        else:
            continue
        yield Change("document", text, (_DOCUMENTS,), is_whole)


def _sites(agent: AgentSnapshot | None) -> dict[str, str]:
    """What is read of each, in words."""
    sites: dict[str, list[str]] = {}
    for source in sources_of(agent.definition) if agent else ():
        if source.site:
            from runner.knowledge.web.download import without_password

            include, max_pages = source.site
            which = f" that fit {listing(map(quote, include), 'or')}" if include else ""
            words = f"up to {count(max_pages, 'page')}{which}"
            sites.setdefault(without_password(source.location), []).append(words)
    return {address: listing(parts) for address, parts in sites.items()}


def _other_entries(agent: AgentSnapshot | None) -> list[object]:
    """The entries, without what `_sites` says of them."""
    entries = agent.settings.get("rag", {}).get("documents", []) if agent else []
    rest = (
        {key: one[key] for key in one.keys() - {"site", "include", "maxPages"}} if isinstance(one, dict) else one
        for one in (entries if isinstance(entries, list) else [entries])
    )
    return list(filter(None, rest))
