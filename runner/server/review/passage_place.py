"""Where among an agent's documents its corrected answers go."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from runner.core.passages import CORRECTIONS_FILE
from runner.definitions.loader import Definition
from runner.knowledge.settings import sources_of
from runner.knowledge.sources import WILDCARD, DocumentSource, files_in
from runner.server.studio.disk import is_inside
from runner.server.studio.documents.entries import written_documents
from runner.server.studio.draft import Draft
from runner.server.studio.yaml_editor import CannotEdit, KeyPath

_PATTERNS_WITH_ROOM = ("", "*", "*.*", "*.md", "**", "**/*", "**/*.*", "**/*.md")


class PassagePlace(NamedTuple):
    path: Path
    # What the agent's file needs for the agent to read it.
    edits: list[tuple[KeyPath, Any]]


def place_for(
    draft: Draft, agent: Definition, misled_by: Collection[str], barred: Collection[Definition]
) -> PassagePlace:
    """Beside the documents that misled the agent, unless a `barred` agent reads those too. Raises CannotEdit."""
    wrong = {Path(os.path.normpath(draft.root / source)) for source in misled_by}
    readers = [one for one in (agent, *agent.seats.values()) if "rag" in one.options] or [agent]
    files = {source: files_in(source) for one in readers for source in sources_of(one)}
    reader = min(readers, key=lambda one: all(wrong.isdisjoint(files[source]) for source in sources_of(one)))
    sources = sorted(sources_of(reader), key=lambda source: wrong.isdisjoint(files[source]))
    own_name = ".".join((draft.path.stem, *reader.seat, CORRECTIONS_FILE))
    in_use = [file for source in sources for file in files[source] if file.name in (CORRECTIONS_FILE, own_name)]
    theirs = [source for one in barred for node in (one, *one.seats.values()) for source in sources_of(node)]
    for path in (*in_use, *(folder / CORRECTIONS_FILE for folder in map(_folder_with_room, sources) if folder)):
        if is_inside(path, draft.root) and not any(_would_hold(source, path) for source in theirs):
            return PassagePlace(Path(os.path.realpath(path)), [])
    entry: Any = own_name
    # Seats that are given only some collections must find it in one of theirs.
    if sources and "agentAccess" in reader.options["rag"]:
        entry = {"path": own_name, "collection": sources[0].collection}
    setting = (*(step for seat in reader.seat for step in ("agents", seat)), "rag", "documents")
    listed = written_documents(draft, setting)
    if sources and not listed:
        raise CannotEdit(setting, f"Its documents are named in another file. Add a folder to them, or {own_name}.")
    return PassagePlace(draft.path.with_name(own_name), [(setting, [*listed, entry])])


def _folder_with_room(source: DocumentSource) -> Path | None:
    """The folder in which a new Markdown file would be among the source's documents."""
    if source.is_url or source.loader not in (None, "markdown"):
        return None
    location = Path(os.path.normpath(source.location))
    folder = next((one for one in (location, *location.parents) if one.is_dir()), location)
    pattern = "/".join(location.relative_to(folder).parts).lower()
    return folder if pattern in _PATTERNS_WITH_ROOM and (not pattern or WILDCARD.search(pattern)) else None


def _would_hold(source: DocumentSource, path: Path) -> bool:
    return _folder_with_room(source) in path.parents or path in files_in(source)
