"""The other files in a skill's folder. They are read when the model asks, so loading neither holds nor watches them."""

import os
from pathlib import Path
from typing import NamedTuple

MAX_ENTRIES = 2000
_INSTALLED = ("__pycache__", "__macosx", "node_modules", "venv", "thumbs.db", "desktop.ini")
_SCRIPT_ENDINGS = (".py", ".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".ps1", ".bat", ".cmd")


class Resources(NamedTuple):
    # Paths within the folder, the shallowest first.
    files: list[str]
    links: list[str]
    is_complete: bool

    @property
    def scripts(self) -> list[str]:
        """Code under other folders is taken for an example to read."""
        return [
            name
            for name in self.files
            if name.lower().endswith(_SCRIPT_ENDINGS)
            and name.lower().rpartition("/")[0].partition("/")[0] in ("", "scripts")
        ]


def is_left_out(name: str) -> bool:
    """Whether a file or folder is hidden, may hold keys, or differs from one computer to the next."""
    # Windows ignores dots and spaces at the end of a name.
    plain = name.lower().rstrip(". ")
    return name.startswith(".") or plain.endswith((".env", "~")) or plain in _INSTALLED


def resources_of(main: Path) -> Resources:
    """The ordinary files beside and below a SKILL.md."""
    found, seen, folders = Resources([], [], is_complete=True), 0, [""]
    for prefix in folders:
        try:
            with os.scandir(main.parent / prefix) as listed:
                entries = sorted((one for one in listed if not is_left_out(one.name)), key=lambda one: one.name)
        except OSError:
            continue
        for entry in entries:
            if (seen := seen + 1) > MAX_ENTRIES:
                return found._replace(is_complete=False)
            name = prefix + entry.name
            if entry.is_symlink():
                found.links.append(name)
            elif entry.is_dir():
                folders.append(f"{name}/")
            elif entry.is_file() and name != main.name:
                found.files.append(name)
    return found
