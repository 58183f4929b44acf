"""ValueTemplate: a setting whose texts are templates, in which a lone placeholder keeps its value's type."""

import json
from collections.abc import Iterable, Iterator, Mapping
from types import BuiltinMethodType
from typing import Any

from runner.definitions.expressions import EvaluationError, Expression, reason_for, without_braces
from runner.definitions.problems import DefinitionError
from runner.definitions.setting import Setting
from runner.definitions.source import Place
from runner.definitions.templates import TextTemplate
from runner.definitions.yaml.nodes import Scalar
from runner.definitions.yaml.scalars import Switch

# Stands for the output of a seat that was skipped. It is left out of a group or a list.
_ABSENT = object()


class ValueTemplate:
    """Each text is rendered once, so whatever a placeholder stands for stays data."""

    def __init__(self, written: Setting, name: str) -> None:
        """`name` is what messages call it. Raises DefinitionError."""
        self._written, self._name = written, name
        items = enumerate(written.value) if isinstance(written.value, list) else written.entries.items()
        self._parts = {key: ValueTemplate(item, f"{name}.{key}") for key, item in items}
        self._template = self._expression = None
        if isinstance(text := written.value, str) and isinstance(written.node, Scalar):
            self._template = TextTemplate(text, written.node)
            if (inside := without_braces(text)) != text.strip():
                self._expression = Expression(inside, written.node)

    @property
    def templates(self) -> Iterator[tuple[TextTemplate, Place]]:
        if self._template:
            yield self._template, self._written.place
        for part in self._parts.values():
            yield from part.templates

    def text(self, values: Mapping[str, Any]) -> str:
        """Raises EvaluationError, with a whole sentence."""
        assert self._template is not None
        try:
            return str(self._template.render(dict(values)))
        except DefinitionError as error:
            raise self._failure(reason_for(error)) from None

    def data(self, values: Mapping[str, Any], schema: Any) -> Any:
        """Plain JSON. `schema` decides what 19.90 or a word such as no is. Raises EvaluationError, as `text` does."""
        value, schema = self._written.value, schema if isinstance(schema, dict) else {}
        if isinstance(value, dict):
            fields = schema.get("properties", {})
            filled = {name: part.data(values, fields.get(name)) for name, part in self._parts.items()}
            return {name: one for name, one in filled.items() if one is not _ABSENT}
        if isinstance(value, list):
            items = (part.data(values, schema.get("items")) for part in self._parts.values())
            return [one for one in items if one is not _ABSENT]
        if self._expression:
            try:
                value = self._expression.evaluate(values)
            except EvaluationError as error:
                raise self._failure(str(error)) from None
        elif self._template and not isinstance(value, Switch):
            return self.text(values)
        if isinstance(value, Switch) and schema.get("type") == "boolean":
            return bool(value)
        if schema.get("type") == "string" and isinstance(value, float):
            return str(value)
        return self._as_json(value)

    def _as_json(self, value: Any) -> Any:
        from jinja2 import UndefinedError

        from runner.definitions.missing_values import Skipped

        def plain(other: Any) -> Any:
            if isinstance(other, BuiltinMethodType):
                raise self._failure(f"there is no '{other.__name__}'.")
            return None if isinstance(other, Skipped) else list(other) if isinstance(other, Iterable) else str(other)

        try:
            return (
                _ABSENT if isinstance(value, Skipped) else json.loads(json.dumps(value, allow_nan=False, default=plain))
            )
        except (UndefinedError, ValueError, TypeError):
            raise self._failure("a value in it is missing or of the wrong kind.") from None

    def _failure(self, reason: str) -> EvaluationError:
        return EvaluationError(f"'{self._name}' cannot be filled in: {reason}")
