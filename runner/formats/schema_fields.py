"""Finds, hides and fills the fields of a JSON Schema by name, however the name is spelt and however deep it lies."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from runner.core.messages import Json
from runner.core.text import squash
from runner.formats.json_schema import resolve_ref

_MAX_DEPTH = 8
_COMBINERS = ("allOf", "anyOf", "oneOf")
# What web frameworks read as an operator on the name before it: email[$ne], email.in, email__contains.
_OPERATOR = re.compile(r"(?<=[^\W_])(?:[\[.:]|__)")


def key_of(name: str) -> str:
    """What two spellings of one name have in common."""
    return squash(unicodedata.normalize("NFKC", name).casefold()) or name


def _branches(schema: Any, document: Json, depth: int = _MAX_DEPTH) -> Iterator[Json]:
    """The schema, and those that it refers to or combines."""
    if not isinstance(schema, dict) or not depth:
        return
    yield schema
    if isinstance(reference := schema.get("$ref"), str):
        yield from _branches(resolve_ref(reference, document), document, depth - 1)
    for branch in (one for word in _COMBINERS if isinstance(schema.get(word), list) for one in schema[word]):
        yield from _branches(branch, document, depth - 1)


def _fields(schema: Any, document: Json) -> Json:
    found: dict[str, list[Any]] = {}
    for branch in _branches(schema, document):
        for name, field in branch["properties"].items() if isinstance(branch.get("properties"), dict) else ():
            found.setdefault(name, []).append(field)
    return {name: fields[0] if len(fields) == 1 else {"anyOf": fields} for name, fields in found.items()}


def _items(schema: Any, document: Json) -> Json:
    return {"anyOf": [branch["items"] for branch in _branches(schema, document) if "items" in branch]}


def field_paths(schema: Json) -> list[tuple[str, ...]]:
    """The path to each field that is not inside a list, shallowest first."""
    paths: list[tuple[str, ...]] = []
    level: list[tuple[tuple[str, ...], Any]] = [((), schema)]
    seen: set[int] = set()
    while level:
        level = [((*path, name), field) for path, one in level for name, field in _fields(one, schema).items()]
        paths += [path for path, _ in level]
        # A schema may refer to itself.
        level = [(path, field) for path, field in level if id(field) not in seen and len(path) < _MAX_DEPTH]
        seen.update(id(field) for _, field in level if not (isinstance(field, dict) and "anyOf" in field))
    return paths


class NamedFields:
    """The fields of `schema` that have one of `names`. `sent_as` gives the real name of a top field that has two."""

    def __init__(self, schema: Json, names: Collection[str], sent_as: Mapping[str, str]) -> None:
        self.schema, self._names, self._sent_as = schema, {key_of(name): name for name in names}, sent_as
        paths = [(path, name) for path in field_paths(schema) if (name := self.name_of(path[-1]))]
        depths = {name: len(path) for path, name in reversed(paths)}
        self.found = set(depths)
        # The groups that must be there for each name to be sent at least once.
        self._needed = {path[:end] for path, name in paths if len(path) == depths[name] for end in range(len(path))}

    def name_of(self, field: str) -> str | None:
        return self._names.get(key_of(field)) or self._names.get(key_of(self._sent_as.get(field, field)))

    def hidden(self) -> Json:
        """The schema without them."""
        schema: Json = self._hide(self.schema)
        return schema

    def _hide(self, schema: Any) -> Any:
        if not isinstance(schema, dict):
            return [self._hide(one) for one in schema] if isinstance(schema, list) else schema
        kept: Json = {}
        for word, part in schema.items():
            if word in ("properties", "$defs", "definitions") and isinstance(part, dict):
                names = [name for name in part if word != "properties" or not self.name_of(name)]
                kept[word] = {name: self._hide(part[name]) for name in names}
            elif word == "required" and isinstance(part, list):
                kept[word] = [name for name in part if not self.name_of(str(name))]
            elif word in ("default", "example", "examples"):
                kept[word] = self._without(part, {})
            else:
                kept[word] = part if word in ("enum", "const") else self._hide(part)
        return kept

    def without(self, args: Json) -> Json:
        """`args` without them, and without whatever could pass for one."""
        kept: Json = self._without(args, self.schema)
        return kept

    def _without(self, value: Any, schema: Any) -> Any:
        if isinstance(value, list):
            return [self._without(item, _items(schema, self.schema)) for item in value]
        if not isinstance(value, dict):
            return value
        fields = _fields(schema, self.schema)
        # Beside one of them, an unlisted name may be another name that the service has for it.
        is_closed = any(map(self.name_of, fields)) and not any(
            one.get("additionalProperties") or one.get("patternProperties") for one in _branches(schema, self.schema)
        )

        def stays(name: str) -> bool:
            if name in fields:
                return not self.name_of(name)
            return not (is_closed or any(map(self.name_of, (name, *_OPERATOR.split(name)))))

        return {name: self._without(item, fields.get(name)) for name, item in value.items() if stays(name)}

    def filled(self, args: Json, value_for: Callable[[str, Any], Any]) -> Json:
        """`args` with each of them set to `value_for(name, its schema)`."""
        whole: Json = self._fill(self.without(args), self.schema, (), value_for)
        return whole

    def _fill(self, value: Any, schema: Any, path: tuple[str, ...], value_for: Callable[[str, Any], Any]) -> Any:
        if path in self._needed and not isinstance(value, dict):
            value = {}
        if isinstance(value, list):
            return [self._fill(item, _items(schema, self.schema), (*path, "[]"), value_for) for item in value]
        if not isinstance(value, dict):
            return value
        whole = dict(value)
        for field, inner in _fields(schema, self.schema).items():
            if name := self.name_of(field):
                whole[field] = value_for(name, inner)
            elif field in value or (*path, field) in self._needed:
                whole[field] = self._fill(value.get(field), inner, (*path, field), value_for)
        return whole

    def values_in(self, value: Any) -> Iterator[tuple[str, Any]]:
        """Each of the names that is somewhere in `value`, with what it is set to there."""
        for field, item in value.items() if isinstance(value, dict) else ():
            yield from [(name, item)] if (name := self.name_of(field)) else self.values_in(item)
        for item in value if isinstance(value, list) else ():
            yield from self.values_in(item)
