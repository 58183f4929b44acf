"""Files: the loader's access to the disk. It records what it looked at, so that a change can be detected."""

import codecs
import hashlib
import os
import stat
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Literal

from runner.definitions.problems import DefinitionError, Problem
from runner.definitions.setting import Setting
from runner.definitions.source import Place, Source, short_path

MAX_FILE_BYTES = 1024 * 1024
# No file has this text, since one that starts with a NUL is refused.
_DIGEST_MARK = "\0sha256:"
HOW_TO_SAVE = (
    "Save it as UTF-8. In Notepad: File, Save as, Encoding: UTF-8. In VS Code: click the encoding at the\n"
    "bottom right, then Save with Encoding. In TextEdit: Format, Make Plain Text, then save with Unicode (UTF-8)."
)

Kind = Literal["file", "folder", "other"]
Stamp = tuple[int, ...] | None


def stamp_of(path: Path) -> Stamp:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_mode, status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


class Files:
    def __init__(self, variables: Mapping[str, str] | None = None) -> None:
        # In place of the process's and those of .env.
        self.variables = variables
        # The files that make up the definition.
        self.sources: dict[Path, Source] = {}
        # Those, and whatever else was looked for, found or not.
        self.stamps: dict[Path, Stamp] = {}
        self.listings: dict[Path, list[str]] = {}
        # The settings of every agent and seat that was loaded from them, which name the programs that it runs.
        self.agents: list[Setting] = []
        # Folders in which any file, even a new one, is part of the agent.
        self.reserved_folders: set[Path] = set()
        # A database's file is seldom in git, so what only reads the definition, or replays a test, does without it.
        self.needs_databases = variables is None
        # Where a variable may be unset even in a run, since a test never uses that setting.
        self.optional_variables: Collection[Place] = ()
        # Files that may be larger than MAX_FILE_BYTES. The Source of one that is holds only its digest (`digest_in`),
        # so that an edit shows wherever texts are compared, and whatever stores or scans them stays quick.
        self.size_limits: dict[Path, int] = {}
        # For each server that kept the agent from loading: whether it is back. Asking never blocks.
        self.awaited: list[Callable[[], bool]] = []

    @property
    def is_replay(self) -> bool:
        """Whether the variables are stand-ins. Then nothing will be contacted, so no key is needed."""
        return self.variables is not None

    def env_folder(self, root: Path) -> Path:
        """The folder whose .env belongs to the project at `root`."""
        return root

    def kind(self, path: Path) -> Kind | None:
        stamp = self.stamps.setdefault(path, stamp_of(path))
        if stamp is None:
            return None
        return "file" if stat.S_ISREG(stamp[0]) else "folder" if stat.S_ISDIR(stamp[0]) else "other"

    def names_in(self, folder: Path) -> list[str]:
        if self.kind(folder) != "folder" or not os.access(folder, os.R_OK):
            return []
        self.listings[folder] = sorted(name for name in os.listdir(folder) if not name.startswith("."))
        return self.listings[folder]

    def read(self, path: Path, named_at: Place | None = None, *, part_of_definition: bool = True) -> Source:
        """Reads a UTF-8 file within the size limit, or raises DefinitionError at `named_at`, the line that names it."""
        at = named_at or Place.of_file(path)
        if self.kind(path) != "file":
            what = "does not exist" if self.kind(path) is None else "is not an ordinary file"
            raise DefinitionError([Problem(at, f"{short_path(path)} {what}.")])
        limit = self.size_limits.get(path, MAX_FILE_BYTES)
        try:
            with path.open("rb") as file:
                size = os.fstat(file.fileno()).st_size
                data = file.read(limit + 1) if size <= limit else b""
        except OSError as error:
            raise DefinitionError([Problem(at, f"{short_path(path)} cannot be opened: {error.strerror}.")]) from None
        if (size := max(size, len(data))) > limit:
            message = f"{short_path(path)} has {size:,} bytes, and the limit is {limit >> 20} MB ({limit:,} bytes)."
            raise DefinitionError([Problem(at, message, "Shorten it.")])
        is_large = size > MAX_FILE_BYTES
        source = Source(path, _DIGEST_MARK + content_digest(data)) if is_large else decode_source(path, data)
        if part_of_definition:
            self.sources[path] = source
        return source

    def changed(self) -> bool:
        """Whether loading again may give another result."""
        is_edited = any(stamp_of(path) != stamp for path, stamp in self.stamps.items())
        return is_edited or any(is_back() for is_back in self.awaited)

    def hash(self, root: Path) -> str:
        """A digest of the definition's files. It is the same on every machine, whatever the line endings."""
        digest = hashlib.sha256()
        for name, text in sorted((name_from(root, path), source.text) for path, source in self.sources.items()):
            digest.update(f"{name}\0{text}\0".encode(errors="replace"))
        return digest.hexdigest()


def content_digest(data: bytes) -> str:
    """It is the same on every machine, whatever the line endings."""
    data = data.removeprefix(codecs.BOM_UTF8)
    return hashlib.sha256(data.replace(b"\r\n", b"\n") if b"\r" in data else data).hexdigest()


def digest_in(source: Source) -> str:
    """The digest that stands for a large file's text. Empty for any other file."""
    return source.text.removeprefix(_DIGEST_MARK) if source.text.startswith(_DIGEST_MARK) else ""


def name_from(root: Path, path: Path) -> str:
    return Path(os.path.relpath(path, root) if path.drive == root.drive else path).as_posix()


def path_from(place: Place, written: str) -> Path:
    """Resolves a path against the file that names it. Backslashes work everywhere, so that a project is portable."""
    return Path(os.path.normpath(place.source.path.parent / os.path.expanduser(written.strip().replace("\\", "/"))))


def _source(path: Path, text: str) -> Source:
    return Source(path, text.replace("\r\n", "\n").replace("\r", "\n"))


def decode_source(path: Path, data: bytes) -> Source:
    start = Place.of_file(path)
    if data.startswith((b"{\\rtf", b"PK\x03\x04")):
        raise DefinitionError([Problem(start, "This is a word processor's document, not plain text.", HOW_TO_SAVE)])
    if data.startswith((b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"%PDF-")):
        message = f"This is a {'PDF' if data.startswith(b'%') else 'picture'}, not plain text."
        raise DefinitionError([Problem(start, message, "To answer from it, name it under  rag: {documents: [...]}")])
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in data[:4]:
        raise DefinitionError([Problem(start, "This file is saved as UTF-16 ('Unicode'), not UTF-8.", HOW_TO_SAVE)])
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        return _source(path, data.decode())
    except UnicodeDecodeError as error:
        before = _source(path, data[: error.start].decode()).lines
        place = Place(_source(path, data.decode(errors="replace")), len(before), len(before[-1]) + 1)
        message = "This file is not saved as UTF-8. It is probably Windows-1252 ('ANSI') or another older encoding."
        raise DefinitionError([Problem(place, message, HOW_TO_SAVE)]) from None
