"""YAML as it was written: text and places, with no types guessed yet."""

import json
from dataclasses import dataclass, field
from typing import Any

from runner.definitions.source import Place


@dataclass(slots=True, eq=False, repr=False)
class Scalar:
    place: Place
    text: str
    # One of " ' | >, or nothing for bare text.
    style: str = ""
    last_line: int = 0

    @property
    def is_empty(self) -> bool:
        return not self.style and not self.text

    @property
    def is_null(self) -> bool:
        return not self.style and self.text in ("", "~", "null", "Null", "NULL")

    @property
    def on_one_line(self) -> bool:
        return self.last_line <= self.place.line

    def find(self, fragment: str, from_line: int = 0) -> Place:
        """Where a piece of this text stands in the file."""
        source, first = self.place.source, self.place.line
        for number in range(max(first, from_line), max(first, self.last_line) + 1):
            at = source.line(number).find(fragment, self.place.column - 1 if number == first else 0)
            if at >= 0:
                return Place(source, number, at + 1, len(fragment))
        return self.place

    def line_of(self, line_in_text: int) -> int:
        """Exact in a | block. Other styles join lines, so there it is the first line that could be meant."""
        return min(self.place.line + line_in_text - (self.style != "|"), max(self.place.line, self.last_line))


@dataclass(slots=True, eq=False, repr=False)
class Sequence:
    place: Place
    # Written on one line in brackets or braces.
    inline: bool
    items: list["Node"] = field(default_factory=list)


@dataclass(slots=True, eq=False, repr=False)
class Mapping:
    place: Place
    inline: bool
    entries: dict[str, tuple[Scalar, "Node"]] = field(default_factory=dict)


Node = Scalar | Sequence | Mapping


def as_text(node: Node) -> Any:
    """Lists, maps and text, with no types guessed."""
    if isinstance(node, Scalar):
        return node.text
    if isinstance(node, Sequence):
        return [as_text(item) for item in node.items]
    return {name: as_text(value) for name, (_, value) in node.entries.items()}


def quoted(text: str) -> str:
    """YAML that means exactly `text`."""
    if ('"' in text or "\\" in text) and "\n" not in text:
        return "'" + text.replace("'", "''") + "'"
    return json.dumps(text, ensure_ascii=False)
