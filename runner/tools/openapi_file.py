"""Loads the OpenAPI file that a tool names, through the cache if it is large."""

import json
import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from runner.definitions.files import MAX_FILE_BYTES, content_digest, decode_source, digest_in
from runner.definitions.path_suggestions import read_named
from runner.definitions.problems import DefinitionError, Problem
from runner.definitions.source import Place, Source, short_path
from runner.formats.cache_folder import cache_root
from runner.formats.yaml_data import UnreadableYaml, parse_yaml
from runner.plugin.tool_declaration import Declaration
from runner.tools.openapi_cache import OperationCache
from runner.tools.openapi_operations import Operation, operations_in

_MAX_BYTES = 30 * 1024 * 1024
# A shorter file is read as quickly as its entry in the cache would be.
_MIN_CACHED = 50_000


class _Replaced(Exception):
    """The file is not the version that was asked for, and must not be remembered as that."""

    def __init__(self, source: Source) -> None:
        self.source = source


def operations_of(tool: Declaration) -> list[Operation]:
    """Every operation in the file. Raises DefinitionError if it is not OpenAPI."""
    files, path = tool.definition.files, tool.path("openapi", "path")
    files.size_limits[path] = _MAX_BYTES
    # What was checked is what is built, even if the file has changed in between.
    source = files.sources.get(path) or read_named(tool.written.nearest("openapi", "path"), files)
    if not digest_in(source) and len(source.text) < _MIN_CACHED:
        return _operations(source, None)
    # A replay and `diff` have none of the process's variables.
    folder = cache_root({**os.environ, **tool.definition.env}) / "openapi"
    try:
        return _operations(source, folder)
    except _Replaced as replaced:
        # A run has waited, and the version that it began with is neither on disk nor in the cache any more.
        return _operations(replaced.source, folder)


@lru_cache(maxsize=16)
def _operations(source: Source, cache_folder: Path | None) -> list[Operation]:
    if cache_folder is None:
        return read_operations(source)
    cache, digest = OperationCache(cache_folder), digest_in(source) or content_digest(source.text.encode())
    if (operations := cache.get(digest)) is None:
        operations = read_operations(_from_disk(source.path, digest) if digest_in(source) else source)
        cache.put(digest, operations)
    return operations


def _from_disk(path: Path, digest: str) -> Source:
    try:
        data = path.read_bytes()
    except OSError as error:
        message = f"{short_path(path)} cannot be opened: {error.strerror}."
        raise DefinitionError([Problem(Place.of_file(path), message)]) from None
    source = decode_source(path, data)
    if content_digest(data) != digest:
        raise _Replaced(source)
    return source


def read_operations(source: Source) -> list[Operation]:
    document = _parsed(source)
    if not (isinstance(document, dict) and document.keys() & {"openapi", "swagger"}):
        hint = "One starts with a line such as  openapi: 3.1.0  and lists its operations under 'paths'."
        raise DefinitionError([Problem(_place(source, 1), "This is not an OpenAPI file.", hint)])
    return list(operations_in(document))


def _parsed(source: Source) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(source.text, strict=False)
    try:
        return parse_yaml(source.text)
    except UnreadableYaml as error:
        hint = "Get a fresh copy from whoever runs the service, or correct this line."
        problem = Problem(_place(source, error.line), "This cannot be read as YAML or JSON.", hint)
        raise DefinitionError([problem]) from None


def _place(source: Source, line: int) -> Place:
    """A large file is not quoted, since all of it may be one line."""
    return Place.of_file(source.path, line) if len(source.text) > MAX_FILE_BYTES else source.place_of_line(line)
