"""Lists the files that an agent's document sources stand for now, each with a stamp that changes when it does."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from runner.formats.documents.registry import loader_for
from runner.knowledge.index_entries import stamp_for
from runner.knowledge.sources import DocumentSource, scan


class File(NamedTuple):
    source: str
    path: str
    loader: str
    stamp: str


@dataclass(eq=False, repr=False)
class Inventory:
    """Files are known by their source, the name that a passage shows."""

    files: dict[str, File] = field(default_factory=dict)
    collections: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    unsupported: set[str] = field(default_factory=set)
    # By the file or folder that each is about.
    warnings: dict[str, str] = field(default_factory=dict)


class FileLister:
    def __init__(self, document_sources: Sequence[DocumentSource], root: Path, *, by_content: bool) -> None:
        """`by_content` is for a shared index: each machine's copy of a file has dates of its own."""
        self._document_sources, self._by_content = [one for one in document_sources if not one.is_url], by_content
        self._root = os.path.join(os.path.abspath(root), "")
        self._digests: dict[str, tuple[str, str]] = {}

    def inventory(self) -> Inventory:
        inventory = Inventory()
        for document_source in self._document_sources:
            found = scan(document_source)
            for path, why in found.skipped.items():
                source = self.source_of(path)
                inventory.warnings[source] = f"Left out of the search: {source}, because {why}."
            if not found.files and not found.skipped:
                source = self.source_of(document_source.location)
                inventory.warnings[source] = f"There are no documents at {source}."
            for path in sorted(found.files):
                self._add(inventory, document_source, path)
        inventory.unsupported -= inventory.files.keys()
        return inventory

    def source_of(self, path: str) -> str:
        if path.startswith(self._root):
            path = path[len(self._root) :]
        elif os.path.splitdrive(path)[0] == os.path.splitdrive(self._root)[0]:
            path = os.path.relpath(path, self._root)
        # A name in another encoding could not be stored as it is.
        return path.replace(os.sep, "/").encode(errors="backslashreplace").decode()

    def _add(self, inventory: Inventory, document_source: DocumentSource, path: str) -> None:
        source = self.source_of(path)
        inventory.collections[document_source.collection].add(source)
        if source in inventory.files and not document_source.loader:
            return
        if not (loader := document_source.loader or loader_for(path)):
            inventory.unsupported.add(source)
            return
        try:
            status = os.stat(path)
            # The time of the last change of status shows an edit whose size and date were kept.
            marks = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            marks = self._digest(path, marks) if self._by_content else marks
        except OSError as error:
            inventory.warnings[source] = f"Left out of the search: {source} cannot be opened ({error.strerror})."
            return
        inventory.files[source] = File(source, path, loader, stamp_for(loader, marks))

    def _digest(self, path: str, marks: str) -> str:
        if self._digests.get(path, ("", ""))[0] != marks:
            with open(path, "rb") as file:
                self._digests[path] = marks, hashlib.file_digest(file, "sha256").hexdigest()[:32]
        return self._digests[path][1]
