"""A source's settings, read one by one, so that whatever was not read can be listed."""

import re
from collections.abc import Iterator
from typing import Any

from runner.core.text import shorten
from runner.definitions.problems import DefinitionError, errors_in
from runner.definitions.shape import Shape
from runner.definitions.source import Source
from runner.definitions.yaml.diagnosis import Repairer
from runner.definitions.yaml.parser import ParseFailure, try_to_parse
from runner.definitions.yaml.writer import plain
from runner.importing.sources import SourceError
from runner.scaffold.names import one_line

_EMPTY: tuple[object, ...] = (None, "", [], {})


class Fields:
    def __init__(self, values: Any, where: str) -> None:
        if not isinstance(values, dict) and values not in _EMPTY:
            raise SourceError(f"{where} must be a group of settings, and it is not.")
        self._unread: dict[str, Any] = dict(values or {})
        self.where = where

    def __contains__(self, key: str) -> bool:
        return key in self._unread

    def take(self, key: str) -> Any:
        value = self._unread.pop(key, None)
        return None if value in _EMPTY else value

    def text(self, key: str) -> str:
        value = self.take(key)
        if isinstance(value, dict | list):
            raise self._wrong(key, "text")
        # JSON can hold half of an emoji, which no file can.
        text = "" if value is None else str(value).encode(errors="replace").decode()
        return re.sub(r"\r\n?", "\n", text).replace("\0", "").strip()

    def items(self, key: str) -> list[Any]:
        value = self.take(key)
        if value is not None and not isinstance(value, list):
            raise self._wrong(key, "a list")
        return value or []

    def names(self, key: str) -> list[str]:
        """A list of words, or one text with commas between them."""
        value = self.take(key)
        items = value if isinstance(value, list) else [] if value is None else str(value).split(",")
        if isinstance(value, dict) or any(isinstance(item, dict | list) for item in items):
            raise self._wrong(key, "a list of names")
        return list(dict.fromkeys(filter(None, (one_line(str(item)) for item in items if item is not None))))

    def group(self, key: str) -> "Fields":
        return Fields(self.take(key), f"{self.where}: '{shorten(one_line(key), 60)}'")

    def groups(self) -> dict[str, "Fields"]:
        return {key: self.group(key) for key in list(self._unread)}

    def rest(self) -> Iterator[str]:
        """The keys that have a value and were not read."""
        return (key for key, value in self._unread.items() if value not in _EMPTY)

    def copy(self) -> "Fields":
        return Fields(self._unread, self.where)

    def _wrong(self, key: str, wanted: str) -> SourceError:
        return SourceError(f"{self.where}: '{key}' must be {wanted}, and it is not.")


def read_yaml(source: Source) -> Any:
    """Raises DefinitionError at the place where the YAML is damaged."""
    outcome = try_to_parse(source)
    if isinstance(outcome, ParseFailure):
        raise DefinitionError([Repairer(Shape.of_file("agent.schema.json")).explain(source, outcome)])
    if errors := errors_in(outcome.problems):
        raise DefinitionError(errors)
    return plain(outcome.node)
