"""Keeps the operations of large OpenAPI files on disk, by a digest of the file's content."""

import json
import os
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from runner.formats.atomic import write_atomic
from runner.formats.cache_folder import is_trusted
from runner.tools.openapi_operations import Body, Encoding, Operation, Parameter

# Of the stored form, and of how a file is read into it.
VERSION = 1
_MAX_ENTRIES = 40


class OperationCache:
    """An entry that is missing, damaged, cannot be written, or could be written by others only costs time."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, digest: str) -> list[Operation] | None:
        path = self._path(digest)
        try:
            if not is_trusted(self._folder):
                return None
            # zlib's checksum finds any damage.
            name, texts, rows = json.loads(zlib.decompress(path.read_bytes()))
            operations = [_operation(row, texts) for row in rows] if name == path.name else None
        except (OSError, zlib.error, ValueError, TypeError, LookupError):
            return None
        with suppress(OSError):
            os.utime(path)
        return operations

    def put(self, digest: str, operations: Sequence[Operation]) -> None:
        path, texts = self._path(digest), dict[str | None, int]()
        rows = [_row(one, texts) for one in operations]
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            if not is_trusted(self._folder):
                return
            write_atomic(path, zlib.compress(json.dumps([path.name, list(texts), rows]).encode(), 1))
            for unused in sorted(self._folder.glob("v*"), key=os.path.getmtime)[:-_MAX_ENTRIES]:
                unused.unlink()

    def _path(self, digest: str) -> Path:
        return self._folder / f"v{VERSION}-{digest}"


def _row(operation: Operation, texts: dict[str | None, int]) -> list[Any]:
    """Many operations share a schema or a description, so each is stored once, in `texts`."""

    def index(text: str | None) -> int:
        return texts.setdefault(text, len(texts))

    *plain, _, _ = operation
    parameters = [
        (one.location, one.name, index(one.schema), index(one.description), one.required, one.encoding)
        for one in operation.parameters
    ]
    body = operation.body
    return [plain, parameters, body and (body.media_type, index(body.schema), body.required, body.encodings)]


def _operation(row: list[Any], texts: list[Any]) -> Operation:
    plain, listed, body = row
    parameters = tuple(
        Parameter(location, name, texts[schema], texts[description], required, Encoding(*encoding))
        for location, name, schema, description, required, encoding in listed
    )
    if body:
        media_type, schema, required, encodings = body
        body = Body(media_type, texts[schema], required, {name: Encoding(*one) for name, one in encodings.items()})
    return Operation(*plain)._replace(parameters=parameters, body=body)
