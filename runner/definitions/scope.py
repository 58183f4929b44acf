"""Scope: the names that a template or a condition may use, against which it is checked when its file loads."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import field, replace
from typing import TYPE_CHECKING, Any

from runner.core.messages import Json
from runner.core.records import record
from runner.core.text import listing, nearest
from runner.definitions.problems import Fix, Problem
from runner.definitions.source import Place
from runner.definitions.templates import TextTemplate
from runner.formats.json_schema import resolve_ref

if TYPE_CHECKING:
    from jinja2 import nodes

ANYTHING: Json = {}
TEXT: Json = {"type": "string"}
# In a schema: the hint for someone who asks it for a field, or for items, when it has none.
HINT = "x-hint"
_KINDS = {
    "string": "text",
    "number": "a number",
    "integer": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a group of fields",
}
_KEEP_ITEMS = ("list", "sort", "unique", "reverse", "select", "reject", "selectattr", "rejectattr", "default", "d")
# What other workflow tools put between a step and its fields.
_WRAPPERS = ("output", "outputs", "result", "parsed", "json")
_MAX_DEPTH, _MAX_LISTED = 8, 30


def schema_of(value: Any) -> Json:
    """The schema of a value that is written in a file."""
    if isinstance(value, dict):
        return {"type": "object", "properties": {name: schema_of(one) for name, one in value.items()}}
    if isinstance(value, list):
        kinds = {repr(schema): schema for schema in map(schema_of, value)}
        return {"type": "array", "items": {"anyOf": list(kinds.values())} if kinds else ANYTHING}
    return {"type": "boolean" if isinstance(value, bool) else "string" if isinstance(value, str) else "number"}


def inlined(schema: Any, document: Json, depth: int = _MAX_DEPTH) -> Json:
    """What a check needs of a schema, with each `$ref` followed. What is too deep or too involved may be anything."""
    if not isinstance(schema, dict) or not depth or "allOf" in schema or "patternProperties" in schema:
        return ANYTHING
    if isinstance(reference := schema.get("$ref"), str):
        return inlined(resolve_ref(reference, document), document, depth - 2 if depth > 1 else 0)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return ANYTHING if "properties" in schema else {"anyOf": [inlined(one, document, depth - 1) for one in choices]}
    kept = {word: schema[word] for word in ("type", "enum", "additionalProperties") if word in schema}
    if "const" in schema:
        kept["enum"] = [schema["const"]]
    if "items" in schema:
        kept = {"type": "array"} | kept | {"items": inlined(schema["items"], document, depth - 1)}
    if isinstance(fields := schema.get("properties"), dict):
        inside = {name: inlined(one, document, depth - 1) for name, one in fields.items()}
        kept = {"type": "object"} | kept | {"properties": inside}
    return kept


def _choices(schema: Json) -> list[Json]:
    return [one for choice in schema["anyOf"] for one in _choices(choice)] if "anyOf" in schema else [schema]


def _types(schema: Json) -> list[str]:
    """Empty if it may be anything."""
    types = schema.get("type") or [schema_of(value)["type"] for value in schema.get("enum", ())]
    return [types] if isinstance(types, str) else list(types)


def items_of(schema: Json) -> Json | None:
    """The schema of a list's items, or None if it cannot be a list."""
    lists = [one for one in _choices(schema) if "array" in _types(one) or not _types(one)]
    return {"anyOf": [one.get("items", ANYTHING) for one in lists]} if lists else None


def kind_of(schema: Json) -> str:
    """What it is, in words."""
    return next((_KINDS[name] for one in _choices(schema) for name in _types(one) if name in _KINDS), "nothing")


def hint_of(schema: Json) -> str:
    return next((one[HINT] for one in _choices(schema) if HINT in one), "")


def fields_of(schema: Json) -> Json:
    return {name: inner for one in _choices(schema) for name, inner in one.get("properties", {}).items()}


@record
class Scope:
    # The JSON Schema of each name's value.
    schemas: Mapping[str, Json]
    # For a name that exists but cannot be used here: the message and the hint.
    refused: Mapping[str, tuple[str, str]] = field(default_factory=dict)

    def problems(self, template: TextTemplate, place: Place) -> list[Problem]:
        """Each name, field and compared value in `template` that cannot be. `place` is where it is written."""
        return self.read(template, place)[1]

    def read(self, template: TextTemplate, place: Place) -> tuple[Json, list[Problem]]:
        """The schema of the value of an `Expression`'s template, and the problems of any template."""
        if not template.names:
            return ANYTHING, []
        from jinja2 import nodes

        from runner.definitions import sandbox

        unknown = [name for name in template.names if name not in self.schemas]
        for name in (name for name in (*self.schemas, *self.refused) if "-" in name and name in template.text):
            if set(name.split("-")) & set(unknown):
                return ANYTHING, [_has_dash(place, name)]
        tree = sandbox.parse(template.text)
        # A name that the template sets itself may stand for anything.
        own = {name.name for name in tree.find_all(nodes.Name) if name.ctx != "load"}
        reader = _Reader(replace(self, schemas={**self.schemas, **dict.fromkeys(own, ANYTHING)}), template, place)
        first = tree.body[0]
        schema = reader.visit(first.node if isinstance(first, nodes.Assign) and len(tree.body) == 1 else tree)
        names = [
            self._unknown(name, reader.place_of(name))
            for name in unknown
            if template.requires(name) or name in self.refused
        ]
        return schema, [*names, *reader.problems]

    def _unknown(self, name: str, place: Place) -> Problem:
        if name in self.refused:
            return Problem(place, *self.refused[name])
        message = f"There is nothing called '{name}' here."
        if close := nearest(name, [*self.schemas, *self.refused]):
            return _has_dash(place, close[0]) if "-" in close[0] else _suggestion(place, message, name, close[0])
        if owner := next((one for one, schema in self.schemas.items() if name in fields_of(schema)), None):
            return _has_dash(place, owner) if "-" in owner else _suggestion(place, message, name, f"{owner}.{name}")
        if loop := re.fullmatch(rf"{re.escape(name)} +in +([\w.]+)", place.text):
            hint = f"For a loop, write  forEach: {loop[1]}  and call each one 'item'."
            return Problem(place, message, f"{hint}\nText needs quotes: '{name}'.")
        fields = [one for whole in self.schemas.values() for one in fields_of(whole).values()]
        is_choice = any(name in choice.get("enum", ()) for one in fields for choice in _choices(one))
        # Within other quotes or a placeholder, the added ones could break the line.
        if is_choice and not re.search("[\"'{]", place.text):
            return _suggestion(place, message, name, f'"{name}"', "Text needs quotes.")
        known = listing([one for one in self.schemas if "-" not in one][:_MAX_LISTED] or ["nothing"])
        return Problem(place, message, f"It can use {known}. Text needs quotes: 'like this'.")


def _has_dash(place: Place, name: str) -> Problem:
    hint = f"A dash means minus here. Rename it to {name.replace('-', '_')}, wherever it is written."
    return Problem(place, f"'{name}' cannot be used with a dash in its name.", hint)


def _suggestion(place: Place, message: str, wrong: str, right: str, hint: str = "") -> Problem:
    mended, times = re.subn(rf"(?<!\w){re.escape(wrong)}(?!\w)", lambda _: right, place.text)
    fix = Fix.replacing(place, mended, certain=False) if times == 1 else None
    return Problem(place, message, hint or f"Did you mean '{right}'?", fix)


class _Reader:
    """Works out the schema of each part of a template, and collects the problems on the way."""

    def __init__(self, scope: Scope, template: TextTemplate, place: Place) -> None:
        self._scope, self._template, self._place = scope, template, place
        self.problems: list[Problem] = []

    def place_of(self, word: str) -> Place:
        """In a text of several lines, the line that has it."""
        return self._place if word in self._place.text else self._template.find(word)

    def visit(self, node: "nodes.Node") -> Json:
        from jinja2 import nodes

        if isinstance(node, nodes.Name):
            return self._scope.schemas.get(node.name, ANYTHING)
        if isinstance(node, nodes.Getattr):
            return self._field(node.node, node.attr)
        if isinstance(node, nodes.Getitem):
            if isinstance(node.arg, nodes.Const) and isinstance(node.arg.value, str):
                return self._field(node.node, node.arg.value)
            whole, _ = self.visit(node.node), self.visit(node.arg)
            return whole if isinstance(node.arg, nodes.Slice) else items_of(whole) or ANYTHING
        children = list(node.iter_child_nodes())
        if isinstance(node, nodes.Call) and isinstance(node.node, nodes.Getattr):
            # A method, such as lower, is no field.
            children[0] = node.node.node
        schemas = [self.visit(child) for child in children]
        if isinstance(node, nodes.Compare) and (operand := node.ops[0]).op in ("eq", "ne", "in", "notin"):
            self._compare(node.expr, schemas[0], operand)
        if isinstance(node, nodes.Filter) and node.name in _KEEP_ITEMS and schemas and items_of(schemas[0]):
            return schemas[0]
        return {"type": "boolean"} if isinstance(node, nodes.Compare | nodes.Test | nodes.Not) else ANYTHING

    def _field(self, owner: "nodes.Node", name: str) -> Json:
        schema = self.visit(owner)
        choices, fields = _choices(schema), fields_of(schema)
        if name in fields:
            return {"anyOf": [one["properties"][name] for one in choices if name in one.get("properties", {})]}
        if any(map(_is_open, choices)):
            return ANYTHING
        whole, place = _written(owner), self.place_of(name)
        message = f"'{whole}' has no field called '{name}'."
        if fields and name in _WRAPPERS and not nearest(name, fields):
            hint = f"Leave out '.{name}': its fields come straight after it, as in  {whole}.{next(iter(fields))}"
            self.problems.append(_suggestion(place, message, f"{whole}.{name}", whole, hint))
        elif (close := nearest(name, fields)) and not close[0].isidentifier():
            self.problems.append(Problem(place, message, f'Did you mean  {whole}["{close[0]}"]  ?'))
        elif close:
            self.problems.append(_suggestion(place, message, name, close[0]))
        elif "object" in _types(choices[0]) and fields:
            self.problems.append(Problem(place, message, f"It has {listing(list(fields)[:_MAX_LISTED])}."))
        else:
            for_list = f"Its first item is  {whole}[0]  and its length is  {whole} | length" if items_of(schema) else ""
            message = f"'{whole}' is {kind_of(schema)}, so it has no field called '{name}'."
            self.problems.append(Problem(place, message, hint_of(schema) or for_list))
        return ANYTHING

    def _compare(self, left: "nodes.Node", schema: Json, operand: "nodes.Operand") -> None:
        from jinja2 import nodes

        right, is_within = operand.expr, operand.op in ("in", "notin")
        if isinstance(left, nodes.Const):
            # Its problems are collected already.
            other = _Reader(self._scope, self._template, self._place).visit(right)
            self.problems += self._impossible(right, (items_of(other) or ANYTHING) if is_within else other, [left])
        elif not is_within:
            self.problems += self._impossible(left, schema, [right])
        elif isinstance(right, nodes.List | nodes.Tuple):
            self.problems += self._impossible(left, schema, list(right.items))

    def _impossible(self, subject: "nodes.Node", schema: Json, compared: "list[nodes.Node]") -> Iterator[Problem]:
        """A problem for each value in `compared` that the `enum` of `subject` does not have."""
        from jinja2 import nodes

        choices = [one for one in _choices(schema) if _types(one) != ["null"]]
        if not choices or not all("enum" in one for one in choices):
            return
        allowed = [str(value) for one in choices for value in one["enum"]]
        for value in (str(one.value) for one in compared if isinstance(one, nodes.Const) and one.value is not None):
            if _folded(value) not in map(_folded, allowed):
                message = f"'{_written(subject)}' can never be '{value}'. It is {listing(allowed[:_MAX_LISTED], 'or')}."
                close = nearest(value, allowed)
                yield _suggestion(self._place, message, value, close[0]) if close else Problem(self._place, message)


def _folded(value: str) -> str:
    return value.strip().casefold().removesuffix(".0")


def _is_open(schema: Json) -> bool:
    """Whether it may have fields that it does not list."""
    types = _types(schema)
    return not types or ("object" in types and bool(schema.get("additionalProperties", "properties" not in schema)))


def _written(node: "nodes.Node") -> str:
    from jinja2 import nodes

    if isinstance(node, nodes.Getattr):
        return f"{_written(node.node)}.{node.attr}"
    if isinstance(node, nodes.Getitem):
        return f"{_written(node.node)}[{repr(node.arg.value) if isinstance(node.arg, nodes.Const) else '...'}]"
    if isinstance(node, nodes.Filter) and node.node:
        return _written(node.node)
    return node.name if isinstance(node, nodes.Name) else "this"
