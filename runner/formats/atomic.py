"""Atomic writes: a reader sees the old file or the new one, and a crash leaves the old."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """An empty file beside `path`, with its permissions, which takes its place when the block ends without error."""
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    draft.touch(exist_ok=False)
    try:
        if path.exists():
            # Before anything is written, so that a private file's text is never readable by others.
            draft.chmod(path.stat().st_mode | stat.S_IRUSR | stat.S_IWUSR)
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_atomic(path: Path, content: bytes) -> None:
    """Through a symbolic link, it writes the file that the link leads to."""
    with atomic_path(path.resolve()) as draft:
        draft.write_bytes(content)
