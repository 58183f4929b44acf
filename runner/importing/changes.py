"""What importing again would make differently from the first time."""

import difflib
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from runner.core.text import strip_control_codes
from runner.importing.conversion import MAX_BYTES
from runner.importing.records import ImportRecord, fingerprint
from runner.importing.sources import SourceError, on_disk, within
from runner.scaffold.editor_schemas import SCHEMA_LINE


class Change(NamedTuple):
    path: str
    # added, removed or changed, at the source.
    change: str
    # Whether the project's copy is no longer as it was written.
    edited: bool
    # A unified diff. Empty for a picture.
    diff: str


def changes_since(
    record: ImportRecord, root: Path, now: Mapping[str, bytes], original: Callable[[], Mapping[str, bytes]]
) -> Iterator[Change]:
    """`original` makes the files of the recorded commit again, to keep the person's own edits out of a diff."""
    original = cache(original)
    for path in sorted({*record.files, *now}):
        recorded = record.files.get(path)
        if recorded == (fingerprint(now[path]) if path in now else None):
            continue
        here = _in_project(root, path)
        edited = recorded is not None and fingerprint(here) != recorded
        before = b"" if recorded is None else original().get(path, here) if edited else here
        change = "added" if recorded is None else "changed" if path in now else "removed"
        yield Change(path, change, edited, _diff(before, now.get(path, b"")))


def _in_project(root: Path, path: str) -> bytes:
    try:
        content = within(on_disk(root), path).read(MAX_BYTES)
    except SourceError:
        return b""
    return content.replace(b"\r\n", b"\n").removeprefix(SCHEMA_LINE.encode())


def _diff(before: bytes, after: bytes) -> str:
    try:
        lines = difflib.unified_diff(before.decode().splitlines(), after.decode().splitlines(), n=1, lineterm="")
    except UnicodeDecodeError:
        return ""
    return strip_control_codes("\n".join(list(lines)[2:]))
