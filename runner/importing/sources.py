"""Read-only access to a source's files, on disk or in a git commit. Links are listed and never followed."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Literal, Protocol

from runner.core.errors import InputError
from runner.definitions.files import MAX_FILE_BYTES, decode_source
from runner.definitions.source import Source, short_path
from runner.scaffold.names import one_line

Kind = Literal["file", "folder", "link", "submodule", "other"]
_WHY_UNREAD = {
    "folder": "is a folder",
    "link": "is a symbolic link, and links are not followed",
    "submodule": "is a git submodule, and submodules are not fetched",
    "other": "is not an ordinary file",
}


class SourceError(InputError):
    """The source cannot be imported."""


class Tree(Protocol):
    def list(self, folder: PurePath) -> dict[str, Kind]: ...

    def size(self, path: PurePath) -> int: ...

    def read(self, path: PurePath) -> bytes: ...

    def label(self, path: PurePath) -> str: ...


@dataclass(frozen=True)
class Entry:
    tree: Tree
    path: PurePath
    kind: Kind

    def __str__(self) -> str:
        return one_line(self.tree.label(self.path))

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @property
    def parent(self) -> "Entry":
        return Entry(self.tree, self.path.parent, "folder")

    @property
    def why_unread(self) -> str:
        return f"It {_WHY_UNREAD[self.kind]}."

    def children(self) -> list["Entry"]:
        listed = self.tree.list(self.path) if self.kind == "folder" else {}
        return [Entry(self.tree, self.path / name, kind) for name, kind in sorted(listed.items())]

    def child(self, *names: str) -> "Entry | None":
        """The entry with one of these names, in any letter case."""
        wanted = [name.lower() for name in names]
        found = [one for one in self.children() if one.name.lower() in wanted]
        return min(found, key=lambda one: one.name not in names, default=None)

    def walk(self, depth: int = 8, skip: Callable[[str], bool] = lambda name: name[0] == ".") -> Iterator["Entry"]:
        """The files within, and the folders that are too deep to enter or have a name to skip."""
        for child in self.children():
            enter = child.kind == "folder" and depth and not skip(child.name)
            yield from child.walk(depth - 1, skip) if enter else [child]

    def read(self, limit: int = MAX_FILE_BYTES) -> bytes:
        if self.kind != "file":
            raise SourceError(f"{self} {_WHY_UNREAD[self.kind]}.")
        try:
            if (size := self.tree.size(self.path)) > limit:
                raise SourceError(f"{self} has {size:,} bytes, and the limit is {limit // 2**20} MB.")
            data = self.tree.read(self.path)
        except OSError as error:
            raise SourceError(f"{self} cannot be opened: {error.strerror}.") from None
        if data.startswith(b"version https://git-lfs."):
            raise SourceError(f"{self} only points to a file in Git LFS.", "Download that file, and import it.")
        return data

    def source(self) -> Source:
        return decode_source(Path(str(self)), self.read())


class _Disk:
    def list(self, folder: PurePath) -> dict[str, Kind]:
        try:
            return {name: _kind_of(Path(folder, name)) for name in os.listdir(folder)}
        except OSError as error:
            raise SourceError(f"{self.label(folder)} cannot be opened: {error.strerror}.") from None

    def size(self, path: PurePath) -> int:
        return os.lstat(path).st_size

    def read(self, path: PurePath) -> bytes:
        return Path(path).read_bytes()

    def label(self, path: PurePath) -> str:
        return "The current folder" if path == Path.cwd() else short_path(Path(path))


def _kind_of(path: Path) -> Kind:
    if os.path.islink(path):
        return "link"
    return "folder" if os.path.isdir(path) else "file" if os.path.isfile(path) else "other"


def on_disk(path: Path) -> Entry:
    return Entry(_Disk(), path, _kind_of(path))


def within(top: Entry, path: str) -> Entry:
    entry = top
    for part in path.replace("\\", "/").split("/"):
        if part in ("", "."):
            continue
        if entry.kind in ("link", "submodule"):
            raise SourceError(f"{entry} {_WHY_UNREAD[entry.kind]}.")
        if (child := entry.child(part)) is None:
            raise SourceError(f"{top} has no {one_line(path)} in it.")
        entry = child
    return entry
