"""The files that put a project on a server: a Dockerfile, a compose file with HTTPS, and a systemd unit."""

import os
from pathlib import Path
from typing import NamedTuple

from runner.scaffold.automation import installed_from
from runner.scaffold.new_files import filled

_TEXTS = Path(__file__).with_name("deploy")
_FILES = {
    ".dockerignore": "dockerignore.txt",
    "Dockerfile": "Dockerfile.txt",
    "agentrun.service": "service.txt",
    "compose.yaml": "compose.txt",
}
# Docker would take a new compose.yaml in place of any of these.
_OTHER_NAMES = {"compose.yaml": ("compose.yml", "docker-compose.yaml", "docker-compose.yml")}
_KNOWN_SOURCE = "# Below, the part after the last @ in agentrun's address is its version."
_UNKNOWN_SOURCE = "# FILL IN: below, replace FILL-IN with git+ and the address of agentrun's repository."


class Deployment(NamedTuple):
    # None of them exists yet.
    files: dict[Path, str]
    notices: list[str]
    steps: list[str]


def deployment(root: Path) -> Deployment:
    source = installed_from()
    values = {
        "__ABOUT_SOURCE__": _KNOWN_SOURCE if source else _UNKNOWN_SOURCE,
        "__SOURCE__": source or "FILL-IN",
        "__PIP_SOURCE__": source or "agentrun-yaml @ FILL-IN",
    }
    files, notices = {}, []
    for name, template in _FILES.items():
        if there := [one for one in (name, *_OTHER_NAMES.get(name, ())) if os.path.lexists(root / one)]:
            notices.append(f"{there[0]} is already there, and was left alone.")
        else:
            text = (_TEXTS / template).read_text(encoding="utf-8")
            files[root / name] = filled(text, values)
    unfilled = [path.name for path, text in files.items() if "FILL IN" in text]
    steps = [f"Fill in the line marked FILL IN in {name}" for name in unfilled]
    if files:
        steps.append("To go live, follow the first lines of compose.yaml or, without Docker, of agentrun.service")
    return Deployment(files, notices, steps)
