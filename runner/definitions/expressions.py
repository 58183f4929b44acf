"""Expression: a template's expression that gives a value, such as a list, and not text."""

import re
from collections.abc import Mapping
from types import BuiltinMethodType
from typing import Any

from runner.core.patterns import lazy_pattern
from runner.definitions.problems import DefinitionError, Problem
from runner.definitions.templates import TextTemplate
from runner.definitions.yaml.nodes import Scalar

_EXAMPLE = "Write it like  sort.orders"
_IN_BRACES = lazy_pattern(r"\{\{-?((?:(?!\{\{|\}\}).)*?)-?\}\}", re.DOTALL)
_NO_VARIABLE = lazy_pattern(r"There is no (?:variable|value) called ('.*')(?: here)?\.")


class EvaluationError(Exception):
    """An expression cannot be worked out. The message completes "... cannot be worked out: "."""


def without_braces(text: str) -> str:
    """The expression alone, if it is written as one placeholder."""
    whole = _IN_BRACES.fullmatch(text.strip())
    return (whole[1] if whole else text).strip()


def reason_for(error: DefinitionError) -> str:
    """Why a template failed while a run went on, as the end of a sentence."""
    message = error.problems[0].message
    if missing := _NO_VARIABLE.fullmatch(message):
        return f"there is no {missing[1]}."
    message = message.removeprefix("This placeholder cannot be worked out: ")
    return message[:1].lower() + message[1:]


class Expression:
    def __init__(self, text: str, node: Scalar) -> None:
        """Raises DefinitionError."""
        self.text = without_braces(text)
        if not self.text:
            raise DefinitionError([Problem(node.place, "This is empty.", _EXAMPLE)])
        try:
            self.template = TextTemplate(f"{{% set _result.value = ({self.text}) %}}", node)
        except DefinitionError:
            raise DefinitionError([Problem(node.place, "This cannot be read.", _EXAMPLE)]) from None

    def evaluate(self, values: Mapping[str, Any]) -> Any:
        """Raises EvaluationError."""
        from jinja2 import StrictUndefined
        from jinja2.utils import Namespace

        used = {name: values[name] for name in self.template.names if name in values}
        try:
            self.template.render(used | {"_result": (result := Namespace())})
        except DefinitionError as error:
            raise EvaluationError(reason_for(error)) from None
        if isinstance(result.value, StrictUndefined):
            raise EvaluationError(f"there is no '{result.value._undefined_name}'.")
        # A group that lacks the field `items` gives its method of that name.
        if isinstance(result.value, BuiltinMethodType):
            raise EvaluationError(f"there is no '{result.value.__name__}'.")
        return result.value
