"""Which files an entry under `documents` stands for. Nothing is opened."""

import os
import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

# Hidden files, Office's lock files, editors' backups, and what Windows and macOS leave in folders.
_CLUTTER = re.compile(
    r"\..*|~\$.*|~.*\.tmp|#.*#|.*(~|\.(bak|swp|orig|wbk))|thumbs\.db|desktop\.ini|__macosx", re.IGNORECASE | re.DOTALL
)
_SECRETS = re.compile(r"\.env(\..*)?|.*\.env", re.IGNORECASE)
WILDCARD = re.compile(r"[*?[]")


class SiteLimits(NamedTuple):
    # Patterns for the paths of the pages to read. None of them means every page.
    include: tuple[str, ...] = ()
    max_pages: int = 500


class DocumentSource(NamedTuple):
    # The absolute path of a file or a folder, an absolute glob, or an http(s) URL.
    location: str
    collection: str
    # A key of FORMATS. Without one, each file's ending decides.
    loader: str | None = None
    # Set if the URL stands for a whole site.
    site: SiteLimits | None = None

    @property
    def is_url(self) -> bool:
        return self.location.lower().startswith(("http://", "https://"))


@dataclass(eq=False, repr=False)
class ScanResult:
    """What a scan found. Paths are strings, since Path would take most of the time of the scan before each search."""

    files: set[str] = field(default_factory=set)
    # Path -> why, for what a person might have expected among the files.
    skipped: dict[str, str] = field(default_factory=dict)


def files_in(document_source: DocumentSource) -> list[Path]:
    """The source's files, including those of a format that cannot be read, so that they can be named."""
    return [Path(path) for path in sorted(scan(document_source).files)]


def scan(document_source: DocumentSource) -> ScanResult:
    found = ScanResult()
    if document_source.is_url:
        return found
    location = os.path.normpath(document_source.location)
    if os.path.isfile(location):
        if _holds_secrets(location):
            found.skipped[location] = "it is a file of secrets"
        else:
            found.files.add(location)
        return found
    # The part that exists is taken as it is written, since a folder's own name may have [brackets].
    folder, pattern = Path(location), list[str]()
    while not os.path.isdir(folder) and folder != folder.parent:
        folder, pattern = folder.parent, [folder.name.lower(), *pattern]
    if not pattern or WILDCARD.search("".join(pattern)):
        _walk(str(folder), pattern or ["**"], found)
    return found


def _holds_secrets(path: str) -> bool:
    return any(_SECRETS.fullmatch(os.path.basename(name)) for name in (path, os.path.realpath(path)))


def _walk(top: str, pattern: list[str], found: ScanResult) -> None:
    real_top = Path(os.path.realpath(top))
    waiting, seen = [(top, 0)], set()
    while waiting:
        folder, at = waiting.pop()
        # Links may lead in a circle, or to a folder that was already read.
        if (visit := (os.path.realpath(folder), at)) in seen:
            continue
        seen.add(visit)
        # A folder that matches the whole pattern is taken with all that it holds.
        part, is_last = pattern[at] if at < len(pattern) else "**", at >= len(pattern) - 1
        if part == "**" and not is_last:
            waiting.append((folder, at + 1))
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            found.skipped[folder] = f"the folder cannot be opened ({error.strerror})"
            continue
        for entry in entries:
            if is_passed_over(entry.name):
                continue
            if part != "**" and not fnmatchcase(entry.name.lower(), part):
                continue
            if entry.is_symlink() and (why := _why_not_followed(entry.path, real_top)):
                if is_last or os.path.isdir(entry.path):
                    found.skipped[entry.path] = why
            elif entry.is_dir():
                # Links go last, so that a folder is known by its own name.
                waiting.insert(0 if entry.is_symlink() else len(waiting), (entry.path, at + (part != "**")))
            elif is_last and entry.is_file():
                found.files.add(entry.path)


def _why_not_followed(link: str, top: Path) -> str:
    target = Path(os.path.realpath(link))
    if not target.is_relative_to(top):
        return "it is a link that leads out of the folder"
    if not os.path.exists(target):
        return "it is a link that leads nowhere"
    if _holds_secrets(link) or any(part.startswith(".") for part in target.relative_to(top).parts):
        return "it is a link to a hidden file"
    return ""


def is_passed_over(name: str) -> bool:
    """Whether a file or folder of this name is left out of a folder's documents without a word."""
    return bool(_CLUTTER.fullmatch(name) or _SECRETS.fullmatch(name))
