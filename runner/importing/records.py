"""The record of a copy from git, which is kept with the project as imports/NAME.json."""

import hashlib
import json
import re
from pathlib import Path
from typing import NamedTuple

from runner.definitions.source import short_path
from runner.importing.sources import SourceError, on_disk
from runner.scaffold.names import is_portable

FOLDER = "imports"
_VERSION = 1
_MARK = "agentrunImport"


class ImportRecord(NamedTuple):
    url: str
    ref: str
    # Within the repository.
    path: str
    commit: str
    # What --model gave.
    model: str
    # The fingerprint of each file as it was written, by its path in the project.
    files: dict[str, str]

    def to_bytes(self) -> bytes:
        return (json.dumps({_MARK: _VERSION, **self._asdict()}, indent=2) + "\n").encode()


def record_path(agent_id: str) -> str:
    return f"{FOLDER}/{agent_id}.json"


def fingerprint(content: bytes) -> str:
    """The same whatever git has done to the line endings."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def records_in(root: Path) -> dict[str, ImportRecord]:
    """By the agent's id. Other files in the folder are someone else's."""
    records = {}
    for entry in on_disk(root / FOLDER).children():
        try:
            data = entry.read() if entry.suffix == ".json" else b""
        except SourceError:
            continue
        if _MARK.encode() in data:
            records[entry.path.stem] = _parse(data, Path(entry.path))
    return records


def _parse(data: bytes, path: Path) -> ImportRecord:
    damaged = SourceError(f"{short_path(path)} is damaged.", "Restore it from git, or delete it.")
    try:
        values = json.loads(data)
        if values[_MARK] != _VERSION:
            raise SourceError(f"{short_path(path)} was written by a newer agentrun.", "Update agentrun.")
        record = ImportRecord(*(values[name] for name in ImportRecord._fields))
        is_whole = all(isinstance(value, str) for value in (*record[:-1], *record.files.values()))
    except SourceError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise damaged from None
    if not (is_whole and re.fullmatch(r"[0-9a-f]{40,64}", record.commit) and all(map(is_portable, record.files))):
        raise damaged
    return record
