"""A definition's files as they were, so that a paused run can be carried on after they have changed."""

import hashlib
import os
from collections.abc import Collection
from pathlib import Path

from runner.core.messages import Json
from runner.core.secrets import redact
from runner.definitions.files import Files, Kind, name_from
from runner.definitions.source import Place, Source


def _marker(secret: str) -> str:
    return f"hidden-{hashlib.sha256(secret.encode(errors='replace')).hexdigest()[:6]}"


def snapshot_of(files: Files, root: Path, secrets: Collection[str]) -> Json:
    """The files' texts, for storing. Each secret is replaced by a marker, which SnapshotFiles turns back into it."""

    def marked(text: str) -> str:
        for secret in sorted(secrets, key=len, reverse=True):
            text = text.replace(secret, _marker(secret)) if redact(secret, [secret]) != secret else text
        return text

    return {
        "sources": {name_from(root, path): marked(source.text) for path, source in files.sources.items()},
        "listings": {name_from(root, path): names for path, names in files.listings.items()},
    }


class SnapshotFiles(Files):
    """Reads from a snapshot, and from the disk for what that does not hold, such as .env and tables."""

    def __init__(self, snapshot: Json, root: Path, secrets: Collection[str]) -> None:
        super().__init__()
        self._texts = {Path(os.path.normpath(root / name)): text for name, text in snapshot["sources"].items()}
        self._listings = {Path(os.path.normpath(root / name)): names for name, names in snapshot["listings"].items()}
        self._secrets = secrets

    def kind(self, path: Path) -> Kind | None:
        return "file" if path in self._texts else "folder" if path in self._listings else super().kind(path)

    def names_in(self, folder: Path) -> list[str]:
        return list(self._listings[folder]) if folder in self._listings else super().names_in(folder)

    def read(self, path: Path, named_at: Place | None = None, *, part_of_definition: bool = True) -> Source:
        if path not in self._texts:
            return super().read(path, named_at, part_of_definition=part_of_definition)
        text = self._texts[path]
        for secret in self._secrets:
            text = text.replace(_marker(secret), secret)
        return self.sources.setdefault(path, Source(path, text))
