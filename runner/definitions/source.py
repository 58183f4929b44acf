"""The text of a file, and places in it."""

from dataclasses import field
from functools import cached_property
from pathlib import Path

from runner.core.records import record


@record
class Source:
    """A file and its text, which has no byte-order mark, and its lines end in a plain line feed."""

    path: Path
    text: str = field(repr=False)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def line(self, number: int) -> str:
        return self.lines[number - 1] if 0 < number <= len(self.lines) else ""

    def place_of_line(self, number: int) -> "Place":
        text = self.line(number)
        return Place(self, number, indent_of(text) + 1, len(text.strip()))

    def with_line(self, number: int, text: str) -> "Source":
        return Source(self.path, "\n".join([*self.lines[: number - 1], text, *self.lines[number:]]))


@record
class Place:
    """A span of `width` characters within one line of a file. Lines and columns count from 1."""

    source: Source
    line: int = 1
    column: int = 1
    width: int = 1

    @classmethod
    def of_file(cls, path: Path, line: int = 1) -> "Place":
        """A place that quotes no text."""
        return cls(Source(path, ""), line)

    @property
    def line_text(self) -> str:
        return self.source.line(self.line)

    @property
    def text(self) -> str:
        return self.line_text[self.column - 1 : self.column - 1 + self.width]

    @property
    def after(self) -> str:
        return self.line_text[self.column - 1 + self.width :]

    def __str__(self) -> str:
        return f"{short_path(self.source.path)}:{self.line}:{self.column}"


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())


def has_content(line: str) -> bool:
    """Whether a line of YAML is neither blank nor a comment."""
    return line.strip()[:1] not in ("", "#")


def short_path(path: Path) -> str:
    """A path as the person would type it from where they are. With slashes on Windows too, where both work."""
    here = Path.cwd()
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()
