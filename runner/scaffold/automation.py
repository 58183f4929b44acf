"""The checks that a project runs by itself: a workflow for GitHub, and a hook for each commit."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from runner.scaffold.new_files import filled

WORKFLOW, HOOK = ".github/workflows/agentrun.yml", ".githooks/pre-commit"
_TEXTS = Path(__file__).with_name("checks")
_KNOWN_SOURCE = """\
  # Where agentrun is installed from. The part after the last @ is its version.
  AGENTRUN_SOURCE: {}"""
_UNKNOWN_SOURCE = """\
  # FILL IN: where agentrun is installed from, as git+ and the address of its repository.
  # It looks like this:  git+https://github.com/OWNER/REPOSITORY
  AGENTRUN_SOURCE: FILL-IN"""


class AutomationFile(NamedTuple):
    path: str
    text: str
    steps: list[str]


def automation_files(root: Path) -> Iterator[AutomationFile]:
    """The workflow and the hook, where the project lacks them, each with the steps left to the person."""
    top = next((folder for folder in (root, *root.parents) if os.path.exists(folder / ".git")), root)
    inside = root.relative_to(top)
    if _is_free(root, WORKFLOW) and not os.path.lexists(top / WORKFLOW):
        source = installed_from()
        values = {
            "__SOURCE__": _KNOWN_SOURCE.format(source) if source else _UNKNOWN_SOURCE,
            "__FOLDER__": json.dumps(inside.as_posix(), ensure_ascii=False),
        }
        steps = [] if source else [f"For checks on GitHub, fill in the line marked FILL IN in {WORKFLOW}"]
        if top != root:
            steps.append(f"GitHub looks only at the top of the repository, so move {WORKFLOW} to {top / WORKFLOW}")
        yield AutomationFile(WORKFLOW, filled(_text("workflow.yml"), values), steps)
    if _is_free(root, HOOK):
        folder = shlex.quote((inside / HOOK).parent.as_posix())
        step = f"To check before each commit, once the project is in git:  git config core.hooksPath {folder}"
        own = [path for path in (top / ".git" / "hooks").glob("*") if path.suffix != ".sample"]
        if own:
            step = f"To check before each commit, have your own pre-commit hook run {(inside / HOOK).as_posix()}"
        yield AutomationFile(HOOK, _text("pre-commit"), [step])


def _is_free(root: Path, name: str) -> bool:
    nearest = next(path for path in (root / name, *(root / name).parents) if os.path.lexists(path))
    return nearest != root / name and nearest.is_dir()


def _text(name: str) -> str:
    return (_TEXTS / name).read_text(encoding="utf-8")


def installed_from() -> str | None:
    """The git address and commit of this copy, without any credentials. None if GitHub could not install from it."""
    from importlib import metadata
    from urllib.parse import urlsplit

    try:
        origin = json.loads(metadata.distribution("agentrun-yaml").read_text("direct_url.json") or "")
        url, version = urlsplit(origin["url"].removeprefix("git+")), origin["vcs_info"]
        # Over SSH, git is the name that everybody signs in with.
        user = "git@" if url.scheme == "ssh" and url.username == "git" else ""
        source = (
            f"{version['vcs']}+{url.scheme}://{user}{url.netloc.rpartition('@')[2]}{url.path}@{version['commit_id']}"
        )
        source += f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    except (metadata.PackageNotFoundError, ValueError, LookupError, TypeError, AttributeError):
        return None
    return source if re.fullmatch(r"git\+(https?|ssh|git)://[\w.@:/~%+#=-]+", source, re.ASCII) else None
