"""Which commit a definition comes from."""

import subprocess
from collections.abc import Iterable
from pathlib import Path

from runner.core.messages import Json


def commit_of(root: Path, files: Iterable[Path]) -> Json:
    """`commit` is null outside git. `uncommitted` says that the files differ from that commit."""
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), None)
    if top is None:
        return {"commit": None}
    paths = [str(path) for path in files if path.is_relative_to(top)]
    # A repository's own settings may name a program to run as its file monitor.
    git = ["git", "--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false"]
    command = [*git, "status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--", *paths]
    try:
        done = subprocess.run(command, cwd=top, stdin=subprocess.DEVNULL, capture_output=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return {"commit": None}
    lines = done.stdout.decode(errors="replace").splitlines()
    commit = next((line.split()[2] for line in lines if line.startswith("# branch.oid ")), "(initial)")
    if commit == "(initial)":
        return {"commit": None}
    changed = any(not line.startswith("#") for line in lines)
    return {"commit": commit, "uncommitted": True} if changed else {"commit": commit}
