"""Fetches one commit and reads its files. Nothing is checked out, so no hook, filter or submodule can run."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from runner.core.secrets import redact
from runner.core.text import shorten
from runner.importing.sources import Entry, Kind, SourceError
from runner.scaffold.names import one_line

MAX_BYTES = 200 * 2**20
MAX_SECONDS = 120
MAX_ENTRIES = 100_000
_SCHEMES = ("https", "http", "ssh", "file")
_ADDRESS = re.compile(r"([a-z][\w+.-]+)(?:://|::)|[\w.-]+@[\w.-]+:", re.IGNORECASE)
_SIGN_IN = re.compile(r"(?<=://)([^/]*)@")
# What the browser shows for a file or folder at GitHub or GitLab.
_PAGE = re.compile(r"(https://[^/]+/[^/]+/.+?)(?:/-)?/(?:tree|blob)/([^/]+)/?(.*)")
_MODES: dict[str, Kind] = {"040000": "folder", "120000": "link", "160000": "submodule"}
# Git sets these for a hook, and they would point our commands at the person's own repository.
_OF_A_REPOSITORY = re.compile(r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|\w*OBJECT_DIRECTOR\w+)")


class Address(NamedTuple):
    url: str
    ref: str
    path: str

    @property
    def public_url(self) -> str:
        """Without a password or token. Over SSH, the user's name is part of the address."""
        is_ssh = self.url.lower().startswith("ssh:")
        return _SIGN_IN.sub(lambda match: f"{match[1].partition(':')[0]}@" * is_ssh, self.url, count=1)

    @property
    def name(self) -> str:
        return re.split(r"[/:]", _bare(self.public_url))[-1].strip(".") or "repository"

    def is_same_repository(self, url: str) -> bool:
        return _bare(self.public_url) == _bare(url)


def _bare(url: str) -> str:
    return url.rstrip("/").removesuffix(".git").rstrip("/")


def is_bare_repository(folder: Path) -> bool:
    return os.path.isfile(folder / "HEAD") and os.path.isdir(folder / "objects") and not os.path.islink(folder)


def address_in(written: str, ref: str, path: str) -> Address | None:
    """The git address that was written, or None for anything else."""
    if not (match := _ADDRESS.match(written)):
        return None
    if (match[1] and match[1].lower() not in _SCHEMES) or match[0].endswith("::") or written.startswith("-"):
        raise SourceError("A git address must start with https://, ssh://, git@ or file://")
    if written.lower().startswith("http"):
        written = re.split(r"[?#]", written)[0]
    if page := _PAGE.fullmatch(written):
        written, ref, path = page[1], ref or unquote(page[2]), f"{unquote(page[3])}/{path}"
    if ref and not re.fullmatch(r"\w[\w./@+-]*", ref):
        raise SourceError(f"'{shorten(one_line(ref), 60)}' cannot be the name of a branch, a tag or a commit.")
    return Address(written, ref, path)


@contextmanager
def fetched(address: Address) -> Iterator[tuple[Entry, str]]:
    """The top folder of the commit that the address names, and that commit's id."""
    if not shutil.which("git"):
        raise SourceError("This needs git, which is not installed.", "Install it, or download the files and name them.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch)
        subprocess.run(_git(folder, "init", "-q", "--bare", "--template="), env=_environment(), check=True)
        complaint = _fetch(folder, address, "--depth=1")
        if "shallow" in complaint:
            # A plain web server cannot leave the history out.
            complaint = _fetch(folder, address)
        if complaint:
            raise SourceError(_explain(address, complaint))
        with _start(folder, "rev-parse", "-q", "--verify", "FETCH_HEAD^{commit}") as process:
            commit = process.communicate()[0].decode().strip()
        if not commit:
            raise SourceError(f"{address.ref} is not a commit.")
        with _start(folder, "cat-file", "--batch") as reader:
            top = PurePosixPath(address.name)
            yield Entry(_Commit(folder, commit, top, reader), top, "folder"), commit


def _git(folder: Path, *args: str) -> list[str]:
    settings = (f"core.hooksPath={os.devnull}", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false")
    return ["git", f"--git-dir={folder}", *(word for setting in settings for word in ("-c", setting)), *args]


def _environment() -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not _OF_A_REPOSITORY.fullmatch(name)}
    ours = {"GIT_ALLOW_PROTOCOL": ":".join(_SCHEMES), "GIT_TERMINAL_PROMPT": "0", "GIT_NO_LAZY_FETCH": "1"}
    return inherited | ours | {"LC_ALL": "C"}


def _start(folder: Path, *args: str) -> "subprocess.Popen[bytes]":
    pipe = subprocess.PIPE
    return subprocess.Popen(_git(folder, *args), env=_environment(), stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)


def _fetch(folder: Path, address: Address, *options: str) -> str:
    """Git's complaint, or nothing if it worked."""
    words = ("fetch", "-q", "--no-tags", "--no-recurse-submodules", *options, "--", address.url, address.ref or "HEAD")
    deadline, log, nothing = time.monotonic() + MAX_SECONDS, folder / "errors", subprocess.DEVNULL
    with log.open("wb") as errors:
        # In a session of its own, ssh cannot ask questions, and can be ended along with git.
        process = subprocess.Popen(
            _git(folder, *words),
            env=_environment(),
            stdin=nothing,
            stdout=nothing,
            stderr=errors,
            start_new_session=True,
        )
    try:
        while process.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
            is_large = _bytes_in(folder) > MAX_BYTES
            if is_large or time.monotonic() > deadline:
                limit = f"{MAX_BYTES // 2**20} MB" if is_large else f"{MAX_SECONDS} seconds"
                message = f"Fetching {address.public_url} went past the limit of {limit}."
                raise SourceError(message, "Download the files that you need, and import those.")
    finally:
        if process.poll() is None:
            if sys.platform == "win32":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    return (log.read_text(encoding="utf-8", errors="replace").strip() or "It failed.") if process.returncode else ""


def _bytes_in(folder: Path) -> int:
    total = 0
    for inner, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                total += os.path.getsize(os.path.join(inner, name))
    return total


def _explain(address: Address, complaint: str) -> str:
    url = one_line(address.public_url)
    if re.search("find remote ref|not our ref", complaint):
        return f"{url} has no branch, tag or commit called '{address.ref}'." if address.ref else f"{url} is empty."
    sign_in = _SIGN_IN.search(address.url)
    said = redact(_SIGN_IN.sub("", complaint.splitlines()[0]), sign_in[1].split(":") if sign_in else ())
    return (
        f"{url} could not be fetched. Git said: {shorten(one_line(said).removeprefix('fatal: '), 300)}\n"
        "It must be the address of a git repository that  git clone  can read without asking you anything."
    )


class _Commit:
    def __init__(self, folder: Path, commit: str, top: PurePosixPath, reader: "subprocess.Popen[bytes]") -> None:
        self._reader = reader
        self._folders: dict[PurePath, dict[str, Kind]] = {top.parent: {top.name: "folder"}}
        self._blobs: dict[PurePath, tuple[str, int]] = {}
        with _start(folder, "-c", "core.quotePath=false", "ls-tree", "-r", "-t", "-l", commit) as process:
            assert process.stdout
            for number, line in enumerate(process.stdout):
                if number >= MAX_ENTRIES:
                    raise SourceError(f"This repository has more than the limit of {MAX_ENTRIES:,} files.")
                about, _, name = line.decode(errors="replace").rstrip("\n").partition("\t")
                mode, _, blob, size = about.split()
                # Git quotes a name that has a control character, a quote or a backslash. No format needs one.
                path = top / name.strip('"').lstrip("/")
                self._folders.setdefault(path.parent, {})[path.name] = _MODES.get(mode, "file")
                self._blobs[path] = blob, int(size) if size.isdigit() else 0

    def list(self, folder: PurePath) -> dict[str, Kind]:
        return self._folders.get(folder, {})

    def size(self, path: PurePath) -> int:
        return self._blobs[path][1]

    def read(self, path: PurePath) -> bytes:
        blob, size = self._blobs[path]
        assert self._reader.stdin and self._reader.stdout
        self._reader.stdin.write(f"{blob}\n".encode())
        self._reader.stdin.flush()
        if self._reader.stdout.readline().split()[1:2] != [b"blob"]:
            raise SourceError(f"The repository is damaged: {self.label(path)} cannot be read.")
        return self._reader.stdout.read(size + 1)[:-1]

    def label(self, path: PurePath) -> str:
        return path.as_posix()
