"""The git repository that a project is in, if any."""

import os
import subprocess
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Literal

from runner.core import git
from runner.core.errors import InputError
from runner.core.git import nul_separated, repository_top, split_at_nul
from runner.core.secrets import redact
from runner.core.text import shorten, strip_control_codes
from runner.definitions.environment import environment_of

_SECONDS = 60
_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
# In git's settings: the name that the owner gave, where git has none for them.
_NAME_SETTING = "agentrun.ownerName"

Reason = Literal["noGit", "noRepository", "failed"]


class GitError(InputError):
    """Its message is a whole sentence."""

    def __init__(self, message: str, reason: Reason = "failed") -> None:
        super().__init__(message)
        self.reason = reason


def run_git(
    folder: Path, *words: str, given: bytes = b"", env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    """Raises GitError if git cannot be run, or hangs."""
    variables = git.without_locators() | dict(env or {})
    try:
        return git.run_git(folder, *words, given=given, env=variables, timeout=_SECONDS)
    except subprocess.TimeoutExpired:
        raise GitError(f"git, or a check that it runs, did not finish within {_SECONDS} seconds.") from None
    except OSError:
        message = "No history is kept, because the program git is not on this computer. It is free, from git-scm.com."
        raise GitError(message, "noGit") from None


class Repository:
    def __init__(self, root: Path) -> None:
        """`root` is the project's folder, which may be below the repository's top. Raises GitError."""
        self.root = self.top = root
        found = run_git(root, "rev-parse", "--show-toplevel", "--absolute-git-dir")
        if found.returncode and repository_top(root):
            raise GitError(f"git cannot read this project. It said: {self.words_of(found)}")
        if not found.returncode:
            self.top, self._folder = (Path(os.fsdecode(line)).resolve() for line in found.stdout.splitlines())
        # A repository that ignores the whole project, as one in a home folder does, is not the project's.
        if found.returncode or (root != self.top and self.ignored([root])):
            raise GitError("No history is kept for this project yet.", "noRepository")

    def git(self, *words: str, given: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        """Runs at the top. Raises GitError if it fails."""
        done = run_git(self.top, "--literal-pathspecs", *words, given=given, env=env)
        if done.returncode:
            raise GitError(f"git said: {self.words_of(done)}")
        return done.stdout

    def ask(self, *words: str) -> str:
        """The answer to a question, or nothing if there is none."""
        return run_git(self.top, *words).stdout.decode(errors="replace").strip()

    def words_of(self, done: subprocess.CompletedProcess[bytes]) -> str:
        """What git printed. A hook may print anything, so the project's secrets are hidden."""
        secrets = environment_of(self.root).secrets
        text = redact((done.stdout + done.stderr).decode(errors="replace"), secrets)
        return shorten(strip_control_codes(text).strip(), 600) or "nothing."

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.top).as_posix()

    @property
    def head(self) -> str:
        """Empty before the first commit."""
        return self.ask("rev-parse", "--verify", "--quiet", "HEAD")

    @property
    def index(self) -> Path:
        return self._folder / "index"

    def ignored(self, paths: Collection[Path]) -> set[Path]:
        # With ./ in front, a name that starts with a colon is only a name.
        names = nul_separated([f"./{self.name_of(path)}" for path in paths])
        found = run_git(self.top, "check-ignore", "-z", "--stdin", given=names).stdout
        return {self.top / name for name in split_at_nul(found)}

    def obstacle(self) -> str:
        """Why nothing can be committed now. Empty if it can."""
        for name, what in _UNFINISHED.items():
            if (self._folder / name).exists():
                return f"Someone has begun a {what} in git, which must be finished first."
        if (self._folder / "index.lock").exists():
            return "git is locked by another program. If none is at work, the file .git/index.lock must be deleted."
        if not self.ask("symbolic-ref", "--quiet", "HEAD"):
            return "git is on no branch (a detached HEAD), where a new version would get lost."
        return ""

    @property
    def owner_name(self) -> str:
        """Empty if git has none, and none was given."""
        return os.environ.get("GIT_AUTHOR_NAME") or self.ask("config", "user.name") or self.ask("config", _NAME_SETTING)

    @property
    def owner_email(self) -> str:
        return os.environ.get("GIT_AUTHOR_EMAIL") or self.ask("config", "user.email") or os.environ.get("EMAIL", "")

    def remember_owner(self, name: str) -> None:
        self.git("config", "--local", "--", _NAME_SETTING, name)
