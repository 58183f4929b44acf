"""The user's cache, which holds only what can be downloaded or worked out again."""

import os
import stat
import sys
from collections.abc import Mapping
from pathlib import Path


def cache_root(env: Mapping[str, str]) -> Path:
    root = env.get("AGENTRUN_CACHE", "").strip() or _usual_root()
    return Path(root).expanduser().absolute()


def models_folder(env: Mapping[str, str]) -> Path:
    return cache_root(env) / "models"


def _usual_root() -> str:
    # Every start needs this, and platformdirs takes a fiftieth of one to import.
    if sys.platform == "linux" and not {"XDG_CACHE_HOME", "ANDROID_DATA"} & os.environ.keys():
        return os.path.expanduser("~/.cache/agentrun")
    import platformdirs

    return platformdirs.user_cache_dir("agentrun", appauthor=False)


def is_trusted(folder: Path) -> bool:
    """Whether nobody but this user, or root, can put files in it. Windows keeps a user's own folders so."""
    if sys.platform == "win32":
        return True
    status = folder.lstat()
    return status.st_uid in (0, os.geteuid()) and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
