"""Values as JSON holds them, and the YAML that means exactly those values."""

import json
import re
from decimal import Decimal
from typing import Any, NamedTuple

from runner.definitions.yaml import scalars
from runner.definitions.yaml.nodes import Mapping, Node, Sequence

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_NEEDS_QUOTES = re.compile(r"""^[\s?:,\[\]{}#&*!|>'"%@`<=~“”‘’-]|[\s:]$|:\s|\s#|[\n\t]|^(null|\.\.\..*|)$""", re.I)
_LARGEST_EXACT = 2**53


def plain(node: Node | None) -> Any:
    """A node as a JSON value. A number that a browser would print in another way, such as 19.90, stays text."""
    if isinstance(node, Mapping):
        return {name: plain(value) for name, (_, value) in node.entries.items()}
    if isinstance(node, Sequence):
        return [plain(item) for item in node.items]
    if node is None or node.is_null:
        return None
    value = node.text if node.style else scalars.untyped(node.text)
    if isinstance(value, float):
        return float(value) if _number(float(value)) == node.text and abs(value) < _LARGEST_EXACT else node.text
    return value if isinstance(value, int) and abs(value) < _LARGEST_EXACT else node.text


def fingerprint(value: Any) -> str:
    """A text to compare values by. Unlike ==, it tells true from 1."""
    return json.dumps(value, sort_keys=True)


def _number(value: float) -> str:
    return str(int(value)) if value == int(value) else format(Decimal(repr(value)), "f")


def one_line(value: Any, style: str = "", *, in_brackets: bool = False) -> str:
    """A value as one line of YAML. `style` is the quote to use, if the text allows it."""
    if isinstance(value, dict):
        pairs = (f"{key(name)}: {one_line(item, style, in_brackets=True)}" for name, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(one_line(item, style, in_brackets=True) for item in value)}]"
    if not isinstance(value, str):
        return _number(value) if isinstance(value, float) else json.dumps(value)
    if style != '"' and "\n" not in value and not _UNPRINTABLE.search(value):
        if style == "'":
            return "'" + value.replace("'", "''") + "'"
        is_word = type(scalars.untyped(value)) is str and scalars.number_in(value) is None
        if is_word and not _NEEDS_QUOTES.search(value) and not (in_brackets and re.search(r"[,\[\]{}?]", value)):
            return value
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False))


def key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_][\w-]*", name) else one_line(name, in_brackets=True)


class Layout(NamedTuple):
    """How far a file indents a map, and a list's dashes, under a key."""

    step: int = 2
    dash: int = 2

    def after_key(self, value: Any, column: int, style: str = "") -> list[str]:
        """What follows the colon of a key at `column`, and then the lines below it."""
        if isinstance(value, dict) and value:
            return ["", *(line for pair in value.items() for line in self.entry(*pair, column + self.step))]
        if isinstance(value, list) and value:
            return ["", *(line for one in value for line in self.item(one, column + self.dash))]
        if isinstance(value, str) and "\n" in value and (lines := block(value, column + self.step)):
            return [f" {lines[0]}", *lines[1:]]
        return [f" {one_line(value, style)}"]

    def after_dash(self, value: Any, column: int, style: str = "") -> list[str]:
        if isinstance(value, dict) and value:
            first, *rest = (line for pair in value.items() for line in self.entry(*pair, column + 2))
            return [first[column + 1 :], *rest]
        return [f" {one_line(value)}"] if isinstance(value, list) else self.after_key(value, column, style)

    def entry(self, name: str, value: Any, column: int) -> list[str]:
        first, *rest = self.after_key(value, column)
        return [f"{' ' * column}{key(name)}:{first}", *rest]

    def item(self, value: Any, column: int, style: str = "") -> list[str]:
        first, *rest = self.after_dash(value, column, style)
        return [f"{' ' * column}-{first}", *rest]


def block(text: str, indent: int) -> list[str]:
    """A | and the lines under it, or nothing if only quotes can hold the text."""
    if not text.strip() or text[0].isspace() or text.endswith("\n\n") or _UNPRINTABLE.search(text):
        return []
    lines = text.removesuffix("\n").split("\n")
    return ["|" if text.endswith("\n") else "|-", *(" " * indent + line if line else "" for line in lines)]
