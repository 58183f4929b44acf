"""Which files the studio may touch, and how it writes them."""

import codecs
import hashlib
import os
import threading
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from difflib import SequenceMatcher
from pathlib import Path

from runner.definitions.files import MAX_FILE_BYTES, Files
from runner.definitions.problems import DefinitionError, Problem
from runner.definitions.source import Place, Source
from runner.formats.atomic import write_atomic

# Held from reading the files to writing them.
saving = threading.Lock()


def is_private(path: Path, root: Path) -> bool:
    real = Path(os.path.realpath(path))
    parts = real.relative_to(root).parts if real.is_relative_to(root) else real.parts[-2:]
    return any(part.lower() in (".git", ".agentrun") for part in parts) or real.name.lower().startswith(".env")


def is_inside(path: Path, root: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(root) and not is_private(path, root)


def why_read_only(path: Path, root: Path, endings: Collection[str]) -> str:
    """The reason why a file may not be written. Empty if it may."""
    if not is_inside(path, root):
        return "it is not among the project's own files"
    if Path(os.path.realpath(path)) != path:
        return "it is reached through a link"
    if path.suffix.lower() not in endings:
        return f"its name does not end in {' or '.join(endings)}"
    return "" if os.access(path, os.W_OK) else "it is read-only"


def version_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]


class DraftFiles(Files):
    """The disk with some texts replaced. A draft cannot bring a file from elsewhere on the server onto the screen."""

    def __init__(self, root: Path, texts: Mapping[Path, str], known: Collection[Path] | None) -> None:
        """`known` are the files that the saved agent reads, wherever they are. None allows any."""
        super().__init__()
        self._root, self._texts, self._known = root, texts, known

    def read(self, path: Path, named_at: Place | None = None, *, part_of_definition: bool = True) -> Source:
        at = named_at or Place.of_file(path)
        if path in self._texts:
            if len(self._texts[path].encode()) > MAX_FILE_BYTES:
                raise DefinitionError([Problem(at, f"{path.name} would be over the limit of 1 MB.", "Shorten it.")])
            return self.sources.setdefault(path, Source(path, self._texts[path]))
        is_known = self._known is None or path in self._known
        if part_of_definition and (is_private(path, self._root) or not (is_known or is_inside(path, self._root))):
            raise DefinitionError([Problem(at, "The studio opens only the project's own files, and this is not one.")])
        return super().read(path, named_at, part_of_definition=part_of_definition)


def encoded_like(original: bytes, text: str) -> bytes:
    """Encodes a text with the original's byte-order mark and line endings. An unchanged line keeps its bytes."""
    mark = codecs.BOM_UTF8 if original.startswith(codecs.BOM_UTF8) else b""
    old, new = original.removeprefix(mark).splitlines(keepends=True), text.encode().splitlines(keepends=True)
    endings = [line[len(line.rstrip(b"\r\n")) :] for line in old]
    usual = max(counts := Counter(filter(None, endings)), key=counts.__getitem__, default=b"\n")
    normal = [line.rstrip(b"\r\n") + b"\n" * bool(ending) for line, ending in zip(old, endings, strict=True)]
    lines = []
    for change, i, j, k, m in SequenceMatcher(None, normal, new).get_opcodes():
        if change == "equal":
            lines += old[i:j]
        else:
            kept = endings[i:j] if j - i == m - k else [usual] * (m - k)
            lines += [line.replace(b"\n", ending or usual) for line, ending in zip(new[k:m], kept, strict=True)]
    return mark + b"".join(lines)


@contextmanager
def writing_all(texts: Mapping[Path, str], may_create: Collection[Path] = ()) -> Iterator[None]:
    """Writes all of the files or none, and puts them back as they were if the block fails. Raises OSError."""
    written: dict[Path, bytes | None] = {}
    try:
        for path, text in texts.items():
            original = None if path in may_create and not path.exists() else path.read_bytes()
            write_atomic(path, encoded_like(original or b"", text))
            written[path] = original
        yield
    except BaseException:
        for path, original in reversed(written.items()):
            if original is None:
                path.unlink()
            else:
                write_atomic(path, original)
        raise


def write_all(texts: Mapping[Path, str]) -> None:
    with writing_all(texts):
        pass
