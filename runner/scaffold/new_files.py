"""Fill in new files and create them, all or none, and never over one that exists."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path


def filled(template: str, values: Mapping[str, str]) -> str:
    """In one pass, so that a value which looks like a placeholder stays as it is."""
    return re.sub("|".join(values), lambda match: values[match[0]], template)


def create(files: Mapping[Path, str | bytes]) -> None:
    undo: list[Callable[[], None]] = []
    try:
        for path, text in files.items():
            for folder in reversed(path.parents):
                if not folder.is_dir():
                    folder.mkdir()
                    undo.append(folder.rmdir)
            # "x" also protects a file that has appeared since the plan was made.
            with path.open("xb") as file:
                undo.append(path.unlink)
                file.write(text.encode() if isinstance(text, str) else text)
            # Git skips a hook that is not executable.
            if isinstance(text, str) and text.startswith("#!"):
                path.chmod((mode := path.stat().st_mode) | (mode & 0o444) >> 2)
    except BaseException:
        for step in reversed(undo):
            with suppress(OSError):
                step()
        raise
