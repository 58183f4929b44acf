"""Reads JSON and JSON Lines, a section to a record, with each value after its name."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from runner.core.secrets import is_secret_name
from runner.core.text import listing, shorten
from runner.formats.documents.content import Content, Omission, Part, RawDocument, Section, UnreadableDocument
from runner.formats.documents.html import html_sections
from runner.formats.documents.office.context import ReadContext

_MAX_NESTING, _MAX_NAME, _LINES_PER_SECTION = 50, 100, 200
_SPACE = re.compile(r"\s*")
_STRING = r'(?P<string>"(?:[^"\\]++|\\.)*+"?)'
_COMMENT_OR_FENCE = re.compile(
    rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|(?P<unclosed>\Z))|^(?:#|```)[^\n]*", re.DOTALL | re.MULTILINE
)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[\]}}])", re.DOTALL)
# Help desks export the body of an article as HTML.
_HTML = re.compile(r"\s*<(?:p|div|h[1-6]|[uo]l|table|section|article)[\s>]")
_WORDS = {True: "true", False: "false", None: "null"}

Path = tuple[str, ...]


class _Object(list[tuple[str, Any]]):
    """An object's pairs, so that a name which repeats loses nothing."""


def read(document: RawDocument) -> Content:
    text = document.text()
    try:
        try:
            values = _values(text)
        except json.JSONDecodeError:
            values = _values(_without_extras(text))
    except json.JSONDecodeError as error:
        raise UnreadableDocument(
            f"{document.source} is not valid JSON at line {error.lineno}, column {error.colno}."
            " Look there for a missing or extra comma, quote or bracket."
        ) from None
    except RecursionError:
        raise _too_deep(document) from None
    return Content(_Walk(document).parts(values[0] if len(values) == 1 else values), document.encoding_warning())


def _values(text: str) -> list[Any]:
    # Numbers stay as they are written: 1.10 is not 1.1.
    decoder = json.JSONDecoder(
        object_pairs_hook=_Object, parse_float=str, parse_int=str, parse_constant=str, strict=False
    )
    values, at = [], 0
    while (at := _SPACE.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        value, at = decoder.raw_decode(text, at)
        values.append(value)
    return values


def _without_extras(text: str) -> str:
    """Blanks what people add to JSON by hand. All else keeps its place, for the line and column of an error."""
    for extra in (_COMMENT_OR_FENCE, _LAST_COMMA):
        text = extra.sub(_blanked, text)
    return text


def _blanked(found: re.Match[str]) -> str:
    # A comment that is never closed stays an error, since it would hide the rest of the file.
    return found[0] if found.lastgroup in ("string", "unclosed") else re.sub(r"[^\n]", " ", found[0])


def _too_deep(document: RawDocument) -> UnreadableDocument:
    return UnreadableDocument(f"{document.source} is nested deeper than the limit of {_MAX_NESTING} levels.")


def _entries(value: list[Any]) -> Iterator[tuple[str, Any]]:
    if isinstance(value, _Object):
        return ((shorten(name, _MAX_NAME), item) for name, item in value)
    return ((f"item {number}", item) for number, item in enumerate(value, 1))


def _is_record_list(value: Any) -> bool:
    """Whether it holds only objects or lists, each of which can stand by itself."""
    return isinstance(value, list) and bool(value) and all(isinstance(item, list) for _, item in _entries(value))


def _is_text_or_texts(value: Any) -> bool:
    return any(item and isinstance(item, str) for item in (value if isinstance(value, list) else [value]))


class _Walk:
    def __init__(self, document: RawDocument) -> None:
        self._document = document
        self._context = ReadContext(document)
        self._secrets: dict[str, None] = {}

    def parts(self, value: Any) -> Iterator[Part]:
        yield from self._sections(value, (), is_record=False)
        yield from map(Omission, self._context.warnings)
        if self._secrets:
            names = listing(map(repr, islice(self._secrets, 5)))
            yield Omission(f"{self._document.source} has what may be secrets under {names}, which are left out.")

    def _sections(self, value: Any, location: Path, *, is_record: bool) -> Iterator[Section]:
        if len(location) > _MAX_NESTING:
            raise _too_deep(self._document)
        apart: list[tuple[str, Any]] = []
        if not is_record and _is_record_list(value):
            apart, value = list(_entries(value)), _Object()
        elif not is_record and isinstance(value, _Object):
            apart = [(name, item) for name, item in _entries(value) if _is_record_list(item)]
            value = _Object(pair for pair in value if not _is_record_list(pair[1]))
        lines = self._lines(value, ())
        while block := list(islice(lines, _LINES_PER_SECTION)):
            yield Section(" > ".join(location), "\n".join(block))
        for name, item in apart:
            # What a record holds stays with it: a size means nothing without its product.
            is_record = isinstance(item, _Object) and name.startswith("item ")
            yield from self._sections(item, (*location, name), is_record=is_record)

    def _lines(self, value: Any, path: Path) -> Iterator[str]:
        if len(path) > _MAX_NESTING:
            raise _too_deep(self._document)
        label = f"{' > '.join(path)}: " if path else ""
        if path and is_secret_name(path[-1]) and _is_text_or_texts(value):
            self._secrets[path[-1]] = None
        elif not isinstance(value, list):
            if text := self._text(value):
                yield label + text
        elif isinstance(value, _Object) or any(isinstance(item, list) for item in value) or not path:
            for name, item in _entries(value):
                is_named = isinstance(value, _Object) or isinstance(item, list)
                yield from self._lines(item, (*path, name) if is_named else path)
        elif value:
            yield label + "; ".join(map(self._text, value))

    def _text(self, value: Any) -> str:
        if not isinstance(value, str):
            return _WORDS[value]
        if not _HTML.match(value):
            return value
        return "\n".join(line for section in html_sections(value, "", self._context)[0] for line in section if line)
