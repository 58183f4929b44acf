"""From the schemas in an OpenAPI file to plain JSON Schema, with nothing left to look up."""

import json
from typing import Any

from runner.core.messages import Json
from runner.formats.json_schema import resolve_ref

_MAX_PARTS = 2000
_MAX_DEPTH = 12
_CHOICES = ("anyOf", "oneOf")
# Not `default`: filled in on an update, it would overwrite a value that nobody asked to change.
_KEPT = (
    *("type", "description", "enum", "const", "format", "pattern", "minLength", "maxLength", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minItems", "maxItems", "uniqueItems"),
)


class UnusableOperation(Exception):
    """Why an operation cannot be a tool, as the end of a sentence."""


class SchemaResolver:
    """Follows and inlines the `$ref`s of one operation, and bounds its size."""

    def __init__(self, document: Json) -> None:
        self._document, self._parts = document, 0

    def resolve(self, part: Any) -> Json:
        for _ in range(_MAX_DEPTH):
            if not isinstance(part, dict):
                raise UnusableOperation("a part of it is not written as OpenAPI describes")
            if "$ref" not in part:
                return part
            part = self._target(str(part["$ref"])) | {key: value for key, value in part.items() if key != "$ref"}
        raise UnusableOperation("its $ref leads round in a circle")

    def inline(self, part: Any, within: tuple[Any, ...] = (), *, closed: bool = True) -> Json:
        self._count_part()
        if isinstance(part, bool):
            return {} if part else {"not": {}}
        reference = part.get("$ref")
        if (reference and reference in within) or len(within) > _MAX_DEPTH:
            # A schema that holds itself is spelled out once. The service checks the rest.
            return {}
        part, within = self.resolve(part), (*within, reference)
        schema = {key: self._copied(part[key]) for key in _KEPT if key in part}
        for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
            if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and bound in schema:
                schema[exclusive] = schema.pop(bound)
        if part.get("nullable") and isinstance(schema.get("type"), str):
            schema["type"] = [schema["type"], "null"]
        if "items" in part:
            schema["items"] = self.inline(part["items"], within)
        if "additionalProperties" in part:
            others = part["additionalProperties"]
            schema["additionalProperties"] = others if isinstance(others, bool) else self.inline(others, within)
        for key in _CHOICES:
            if key in part:
                # Choices that are told apart by a discriminator often overlap.
                schema["anyOf"] = [self.inline(one, within, closed=False) for one in part[key]]
        fields = {str(name): field for name, field in part.get("properties", {}).items()}
        served = {name for name, one in fields.items() if isinstance(one, dict) and self.resolve(one).get("readOnly")}
        properties = {name: self.inline(field, within) for name, field in fields.items() if name not in served}
        required = list(map(str, part["required"])) if isinstance(part.get("required"), list) else []
        for one in part.get("allOf", []):
            piece = self.inline(one, within, closed=False)
            properties, required = piece.pop("properties", {}) | properties, [*piece.pop("required", []), *required]
            schema = piece | schema
        if properties:
            schema = {"type": "object"} | schema | {"properties": properties}
            if closed and "anyOf" not in schema:
                schema.setdefault("additionalProperties", False)
        is_closed = schema.get("additionalProperties") is False
        required = [name for name in required if name not in served and (name in properties or not is_closed)]
        return schema | ({"required": list(dict.fromkeys(required))} if required else {})

    def _count_part(self) -> None:
        self._parts += 1
        if self._parts > _MAX_PARTS:
            raise UnusableOperation(f"what it takes has more than {_MAX_PARTS:,} parts, too many to show to a model")

    def _copied(self, value: Any) -> Any:
        """A copy as JSON. Its parts are counted, because YAML's anchors can make a small file stand for a huge one."""
        if isinstance(value, list | dict):
            self._count_part()
            if isinstance(value, list):
                return [self._copied(item) for item in value]
            return {str(key): self._copied(item) for key, item in value.items()}
        return json.loads(json.dumps(value, default=str))

    def _target(self, reference: str) -> Json:
        if not reference.startswith("#/"):
            raise UnusableOperation(f"it refers to {reference}, and nothing outside the file is read")
        if not isinstance(target := resolve_ref(reference, self._document), dict):
            raise UnusableOperation(f"it refers to {reference}, which is not in the file")
        return target
