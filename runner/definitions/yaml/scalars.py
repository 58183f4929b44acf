"""Converts a scalar's text to the kind of value that is expected there."""

import math
import re
from typing import Any

from runner.core.patterns import lazy_pattern

_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NUMBER = lazy_pattern(r"[-+]?(\d{1,30}(_\d{3}){0,9}(\.\d{0,30})?|\.\d{1,30})([eE][-+]?\d{1,3})?", re.ASCII)
# With nothing to go by, 00123 and +4420 are codes, and not numbers.
_UNMISTAKABLE_NUMBER = lazy_pattern(r"-?((0|[1-9]\d{0,17})(\.\d+)?|\.\d+)([eE][-+]\d+)?", re.ASCII)


class Amount(float):
    """A number that prints as it was written, so that a price of 19.90 keeps its zero."""

    written: str

    def __str__(self) -> str:
        return self.written


class Switch(str):
    """A word such as yes or off. It prints as written, and a template's `if` takes it as the writer meant."""

    def __bool__(self) -> bool:
        return _SWITCHES[self.lower()]


class Formatted:
    """A spreadsheet's value, which prints as its cell shows it. Templates compare and calculate with `plain`."""

    shown: str
    plain: str

    def __str__(self) -> str:
        return self.shown


class _FormattedInt(Formatted, int): ...


class _FormattedFloat(Formatted, float): ...


class _FormattedText(Formatted, str): ...


def shown_as(shown: str, plain: str) -> Any:
    """The value of the text `plain`, which prints as `shown`."""
    value = untyped(plain)
    if shown == plain or isinstance(value, bool | Switch):
        return value
    kind = _FormattedInt if isinstance(value, int) else _FormattedFloat if isinstance(value, float) else _FormattedText
    formatted = kind(value)
    formatted.shown, formatted.plain = shown, plain
    return formatted


def number_in(text: str) -> int | float | None:
    if not _NUMBER.fullmatch(text):
        return None
    if text.lstrip("+-").replace("_", "").isdigit():
        return int(text)
    return float(text) if math.isfinite(float(text)) else None


def typed(text: str, types: tuple[str, ...]) -> Any:
    """The value that the writer meant. Text that fits none of `types` stays text, for validation to explain."""
    word = text.strip()
    if "boolean" in types and word.lower() in _SWITCHES:
        return _SWITCHES[word.lower()]
    if "integer" in types and re.fullmatch(r"[1-9]\d{0,2}\.000", word):
        return text  # In much of the world, that is thousands.
    if ("number" in types or "integer" in types) and (number := number_in(word)) is not None:
        return int(number) if "integer" in types and number == int(number) else number
    return text


def untyped(text: str) -> Any:
    """The value of bare text where any kind of value is allowed."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if text.lower() in _SWITCHES:
        return Switch(text)
    number = number_in(text) if _UNMISTAKABLE_NUMBER.fullmatch(text) else None
    if isinstance(number, float):
        amount = Amount(number)
        amount.written = text
        return amount
    return text if number is None else number
