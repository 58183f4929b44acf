"""Finds the project root that an agent belongs to."""

import os
from pathlib import Path


def root_above(folder: Path) -> Path:
    """The nearest folder that holds agents/, without leaving the git repository and never the home folder."""
    home = Path(os.path.expanduser("~")).resolve()
    for candidate in (folder, *folder.parents):
        if candidate == home:
            break
        if os.path.isdir(candidate / "agents"):
            return candidate
        if os.path.exists(candidate / ".git"):
            break
    return folder


def absolute(path: str | os.PathLike[str]) -> Path:
    """An absolute path, with links resolved in its folders, but not in its own name."""
    path = Path(os.path.expanduser(path)).absolute()
    return Path(os.path.normpath(Path(os.path.realpath(path.parent)) / path.name))
