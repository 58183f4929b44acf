"""Rewrites a JSON Schema into what providers accept. Replies are still checked against the original."""

import json
import re
from functools import lru_cache, partial
from typing import Any

from runner.core.messages import Json
from runner.core.patterns import lazy_pattern
from runner.formats.json_schema import resolve_ref
from runner.formats.schema_drafts import map_schemas, to_current_draft

_COMBINERS = ("allOf", "anyOf", "oneOf")
# OpenAI refuses all of these at the top of a tool's schema, and Anthropic the combiners.
_NOT_AT_THE_TOP = (*_COMBINERS, "$ref", "not", "enum", "const")
_INTO_A_COMBINER = lazy_pattern(r"#/((?:all|any|one)Of)/(\d+)")


def portable(schema: Json, formats: frozenset[str]) -> Json:
    """`formats` are those of a string that the provider knows. A rule that is taken out goes into a description.

    The result is shared between calls, so it must not be changed.
    """
    return _portable(json.dumps(schema), formats)


@lru_cache(maxsize=1024)
def _portable(schema_json: str, formats: frozenset[str]) -> Json:
    schema = to_current_draft(json.loads(schema_json))
    if schema.get("type", "object") == "object":
        schema = {"type": "object", "properties": {}} | _flatten(schema)
    rewritten: Json = map_schemas(schema, partial(_loosen, formats))
    return rewritten


def _loosen(formats: frozenset[str], part: Json) -> Json:
    kinds = part["type"] if isinstance(part.get("type"), list) else [part.get("type")]
    if "string" in kinds and isinstance(part.get("format"), str) and part["format"] not in formats:
        _note(part, f"Format: {part.pop('format')}.")
    if "pattern" in part and not _compiles(part["pattern"]):
        _note(part, f"It must match the pattern {part.pop('pattern')}")
    if isinstance(names := part.get("patternProperties"), dict) and not all(map(_compiles, names)):
        part.pop("additionalProperties", None)
        _note(part, f"Other properties, by the pattern of their name: {_compact(part.pop('patternProperties'))}")
    # OpenAI wants an object as `items` in every array.
    if "array" in kinds and not isinstance(part.get("items"), dict):
        if part.get("items") is False:
            part.setdefault("maxItems", len(part.get("prefixItems", ())))
        part["items"] = {}
    return part


def _compiles(pattern: Any) -> bool:
    """OpenAI refuses a pattern that Python's `re` does, such as \\p{L}."""
    try:
        re.compile(pattern)
    except (re.error, TypeError, OverflowError):
        return False
    return True


def _flatten(root: Json) -> Json:
    """One object with the properties of every branch."""
    if not root.keys() & _NOT_AT_THE_TOP:
        return root
    root = _with_shared_branches(root)
    properties, required = _fields(root, root, ())
    flat = {keyword: value for keyword, value in root.items() if keyword not in _NOT_AT_THE_TOP}
    flat |= {"properties": properties, "required": required}
    for keyword in ("anyOf", "oneOf"):
        ways = (_describe(*_fields(branch, root, ())) for branch in _branches(root, keyword))
        if listed := "; or ".join(dict.fromkeys(ways)):
            _note(flat, f"Give {'exactly' if keyword == 'oneOf' else 'at least'} one of these: {listed}.")
    if rules := {keyword: root[keyword] for keyword in ("not", "enum", "const") if keyword in root}:
        _note(flat, f"It must also fit {_compact(rules)}")
    return flat


def _with_shared_branches(root: Json) -> Json:
    """Copies into `$defs` each branch that a `$ref` points into, as Zod writes them."""
    shared: set[tuple[str, str]] = set()

    def repoint(part: Json) -> Json:
        if (found := _INTO_A_COMBINER.match(str(part.get("$ref")))) and resolve_ref(found[0], root) is not None:
            shared.add((found[1], found[2]))
            part["$ref"] = f"#/$defs/{found[1]}{found[2]}{part['$ref'][found.end() :]}"
        return part

    copy: Json = map_schemas(root, repoint)
    for keyword, index in sorted(shared):
        copy.setdefault("$defs", {})[keyword + index] = copy[keyword][int(index)]
    return copy


def _branches(part: Json, keyword: str) -> list[Any]:
    return part[keyword] if isinstance(part.get(keyword), list) else []


def _fields(part: Any, root: Json, followed: tuple[str, ...]) -> tuple[Json, list[str]]:
    """The properties that `part` names in any branch, and those that it requires in all."""
    if not isinstance(part, dict):
        return {}, []
    own, needed = part.get("properties"), part.get("required")
    groups = [(own if isinstance(own, dict) else {}, needed if isinstance(needed, list) else [])]
    if isinstance(reference := part.get("$ref"), str) and reference not in followed:
        groups.append(_fields(resolve_ref(reference, root), root, (*followed, reference)))
    groups += [_fields(branch, root, followed) for branch in _branches(part, "allOf")]
    properties = _merge([properties for properties, _ in groups], "allOf")
    required = [name for _, names in groups for name in names]
    for keyword in ("anyOf", "oneOf"):
        if choices := [_fields(branch, root, followed) for branch in _branches(part, keyword)]:
            required += [name for name in choices[0][1] if all(name in names for _, names in choices)]
            # What a choice says of a property holds only in that branch, so the property's own schema stands.
            chosen = _merge([own for own, _ in choices], "anyOf")
            properties |= {name: one for name, one in chosen.items() if name not in properties}
    return properties, list(dict.fromkeys(required))


def _merge(maps: list[Json], keyword: str) -> Json:
    merged = {}
    for name in dict.fromkeys(name for one in maps for name in one):
        forms = list({_compact(one[name]): one[name] for one in maps if name in one}.values())
        merged[name] = forms[0] if len(forms) == 1 else {keyword: forms}
    return merged


def _describe(properties: Json, required: list[str]) -> str:
    def named(name: str) -> str:
        field = properties.get(name)
        values = ([field["const"]] if "const" in field else field.get("enum")) if isinstance(field, dict) else None
        return f"{name} = {_compact(values[0])}" if isinstance(values, list) and len(values) == 1 else name

    optional = [f"optionally {named(name)}" for name in properties if name not in required]
    return ", ".join([*map(named, required), *optional]) or "nothing"


def _note(part: Json, rule: str) -> None:
    part["description"] = f"{part.get('description', '')} {rule}".lstrip()


def _compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
