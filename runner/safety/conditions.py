"""Condition, the language of `askWhen` and `when`. `askWhen` can also use the same user's other calls that day."""

import operator
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from runner.core.text import listing, nearest
from runner.definitions.expressions import EvaluationError, reason_for, without_braces
from runner.definitions.problems import DefinitionError, Fix, Problem, warning
from runner.definitions.schema.validation import as_yaml
from runner.definitions.setting import Setting
from runner.definitions.templates import TextTemplate
from runner.definitions.yaml.nodes import Scalar
from runner.definitions.yaml.scalars import number_in

if TYPE_CHECKING:
    from runner.definitions.scope import Scope

_EXAMPLE = "A condition looks like  amount > 50  or  amount > 50 and country != 'NL'"
# What the day's calls come to. A parameter or a variable of the same name wins.
DAILY_NAMES = ("total", "calls")
_TOTAL = re.compile(r"""'[^']*'|"[^"]*"|(?<![\w.])(total)\b(?:\s*\.\s*(\w+)|\s*\[\s*['"]([^'"]*)['"]\s*\])?""")


def types_of(schema: object) -> set[str]:
    """The types that a parameter's schema names. Empty if it names none."""
    types = schema.get("type", ()) if isinstance(schema, dict) else ()
    return {types} if isinstance(types, str) else set(types)


def _compare(how: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    """Wraps a comparison so that "42" equals 42, and letter case is ignored. It raises for what cannot be compared."""

    def compare(first: Any, second: Any) -> bool:
        if isinstance(second, bool) or not isinstance(second, str | int | float):
            return how(str(first), second)
        numbers = [number_in(str(side).strip()) for side in (first, second)]
        if None not in numbers:
            return how(*numbers)
        if isinstance(first, str) and isinstance(second, str):
            return how(str(first).strip().casefold(), str(second).strip().casefold())
        raise TypeError

    return compare


class _Lenient:
    __eq__, __ne__ = _compare(operator.eq), _compare(operator.ne)
    __lt__, __le__, __gt__, __ge__ = map(_compare, (operator.lt, operator.le, operator.gt, operator.ge))
    __hash__ = None  # type: ignore[assignment]


class _Text(_Lenient, str):  # type: ignore[misc]
    pass


class _Number(_Lenient, float):  # type: ignore[misc]
    pass


def _comparable(value: Any) -> Any:
    if type(value) is str:
        return _Text(value)
    # A float cannot hold a very large whole number exactly.
    return _Number(value) if type(value) in (int, float) and abs(value) < 2**53 else value


class _Fields(dict[str, Any]):
    """Makes a field comparable when it is read, since a condition reads few of them."""

    def __getitem__(self, name: str) -> Any:
        return _comparable_throughout(super().__getitem__(name))


def _comparable_throughout(value: Any) -> Any:
    if type(value) is list:
        return list(map(_comparable_throughout, value))
    return _Fields(value) if type(value) is dict else _comparable(value)


def needless_braces(setting: Setting) -> Iterator[Problem]:
    """Warns of an expression that is written as a placeholder."""
    if (bare := without_braces(setting.value)) != setting.value.strip():
        fix = Fix.replacing(setting.place, as_yaml(bare), certain=True) if "{{" in setting.place.text else None
        yield warning(setting.place, "This needs no {{ }} around it.", "" if fix else f"Write it as  {bare}", fix)


class Condition:
    def __init__(self, setting: Setting, example: str = _EXAMPLE) -> None:
        """Compiles the setting's text. Raises DefinitionError."""
        assert isinstance(setting.node, Scalar)
        self._setting = setting
        text = self.text = without_braces(str(setting.value))
        try:
            self._template = TextTemplate(f"{{% if {text} %}}yes{{% endif %}}", setting.node)
        except DefinitionError:
            tidy = (
                re.sub(r"(?<![=!<>])=(?!=)", "==", re.sub(r"[$€£](?=\d)|\{\{ *| *\}\}", "", text))
                .replace("&&", "and")
                .replace("||", "or")
            )
            fix = Fix.replacing(setting.place, tidy, certain=False) if tidy != text else None
            raise DefinitionError([Problem(setting.place, "This condition cannot be read.", example, fix)]) from None
        # The parameter after each `total`, which is empty where it stands alone.
        self._summed = [match[2] or match[3] or "" for match in _TOTAL.finditer(text) if match[1]]
        if re.search(r"[<>=] *\d+,\d", text):
            raise DefinitionError([Problem(setting.place, "A number in a condition cannot have a comma.", example)])

    @property
    def names(self) -> Collection[str]:
        return self._template.names.keys()

    def problems_in(self, scope: "Scope") -> list[Problem]:
        """What is wrong with the names, fields and values that it uses."""
        braces = needless_braces(self._setting) if isinstance(self._setting.value, str) else ()
        return [*braces, *scope.problems(self._template, self._setting.place)]

    def evaluate(self, values: Mapping[str, Any]) -> bool:
        """Whether it is true of `values`. Raises EvaluationError where that cannot be worked out."""
        used = {name: _comparable_throughout(values[name]) for name in self.names if name in values}
        try:
            return bool(self._template.render(used))
        except DefinitionError as error:
            raise EvaluationError(reason_for(error)) from None

    def daily_names(self, taken: Collection[str]) -> list[str]:
        """Which of DAILY_NAMES it uses. `taken` are the names of parameters and variables."""
        return [name for name in DAILY_NAMES if name in self._template.names and name not in taken]

    def summed(self, taken: Collection[str]) -> list[str]:
        """The parameters that it adds up."""
        return list(dict.fromkeys(filter(None, self._summed))) if "total" in self.daily_names(taken) else []

    def total_problems(self, parameters: Mapping[str, object]) -> Iterator[Problem]:
        """What is wrong with each `total`."""
        numbers = [name for name, one in parameters.items() if types_of(one) & {"number", "integer"}]
        for name in self._summed:
            meant = nearest(name, parameters) if name not in parameters else []
            hint = f"Write it as  total.{next(iter([*meant, *numbers]), 'amount')}"
            if not name:
                yield Problem(self._setting.place, "'total' needs the parameter that is to be added up.", hint)
            elif name not in parameters:
                yield Problem(self._setting.place, f"This adds up '{name}', which is not a parameter.", hint)
            elif (types := types_of(parameters[name])) and not types & {"number", "integer", "string"}:
                yield Problem(self._setting.place, f"'{name}' is not a number, so it cannot be added up.")

    def unknown_names(self, known: Collection[str]) -> list[Problem]:
        problems = []
        for name in self._template.names.keys() - {*known, *DAILY_NAMES}:
            close = nearest(name, [*known, *DAILY_NAMES])
            hint = (
                f"Did you mean '{close[0]}'?"
                if close
                else f"It can use {listing(known)}. Text needs quotes: 'like this'."
            )
            problems.append(
                Problem(self._setting.place, f"This condition uses '{name}', which is not a parameter.", hint)
            )
        return problems

    def holds(self, values: Mapping[str, Any], *, on_error: bool) -> bool:
        """Whether it is true of `values`. `on_error` is the answer where that cannot be worked out."""
        try:
            return bool(self._template.render({name: _comparable(value) for name, value in values.items()}))
        except DefinitionError:
            return on_error
