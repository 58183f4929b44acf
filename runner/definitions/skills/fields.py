"""The front matter of a SKILL.md. Other programs accept invalid YAML there, so each field is also tried on its own."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from runner.core.text import strip_control_codes
from runner.definitions.problems import DefinitionError, Problem, note
from runner.definitions.source import Place, Source, has_content
from runner.definitions.yaml.nodes import Mapping, Node, Scalar
from runner.definitions.yaml.parser import Parsed, try_to_parse

_KEY = re.compile(r"([A-Za-z_][\w-]*) ?:(?!//)")
_CLOSERS = {'"': '"', "'": "'", "[": "]", "{": "}"}
_MAX_REPAIRED_FIELDS = 100


class Field(NamedTuple):
    place: Place
    value: Node

    @property
    def text(self) -> str:
        """On one line. Empty for a list or a map."""
        text = self.value.text if isinstance(self.value, Scalar) and not self.value.is_null else ""
        return strip_control_codes(" ".join(text.split()))


def read_fields(settings: Source, problems: list[Problem]) -> dict[str, Field]:
    """Raises DefinitionError where the writer's meaning is in doubt."""
    fields = _parsed(settings, problems)
    if fields is not None and not _is_split_at_colon(fields):
        return fields
    fields = {}
    for first, lines in _blocks(settings):
        place = settings.place_of_line(first)
        if not (key := _KEY.match(lines[0])) or len(fields) >= _MAX_REPAIRED_FIELDS:
            hint = "Each line between the dashes is a name, a colon and a value, such as  name: refunds"
            raise DefinitionError([Problem(place, "This line cannot be read as a setting.", hint)])
        if key[1] in fields:
            raise DefinitionError([Problem(place, f"'{key[1]}' is set twice.", "Keep one, or join them.")])
        alone = _parsed(Source(settings.path, "\n" * (first - 1) + "\n".join(lines) + "\n"), problems)
        if alone is None or _is_split_at_colon(alone):
            alone = {key[1]: _as_text(key, lines, place, problems)}
        fields |= alone
    return fields


def _parsed(source: Source, problems: list[Problem]) -> dict[str, Field] | None:
    outcome = try_to_parse(source)
    if not isinstance(outcome, Parsed) or not isinstance(outcome.node, Mapping):
        return None
    problems += outcome.problems
    return {name: Field(key.place, value) for name, (key, value) in outcome.node.entries.items()}


def _is_split_at_colon(fields: dict[str, Field]) -> bool:
    """A description that starts on the next line and has a colon in it reads as a map."""
    return "description" in fields and isinstance(fields["description"].value, Mapping)


def _blocks(settings: Source) -> Iterator[tuple[int, list[str]]]:
    """The lines of each field, after the number of the first."""
    lines = settings.lines
    filled = [at for at, line in enumerate(lines) if has_content(line)]
    starts = filled[:1] + [at for at in filled[1:] if _KEY.match(lines[at])]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        yield start + 1, lines[start:end]


def _as_text(key: re.Match[str], lines: list[str], place: Place, problems: list[Problem]) -> Field:
    text = " ".join([lines[0][key.end() :], *filter(has_content, lines[1:])]).strip()
    text = re.sub(r"\A[|>][-+]?\s", "", text).strip()
    if key[1] in ("name", "description"):
        if (closer := _CLOSERS.get(text[:1])) and closer not in text[1:]:
            raise DefinitionError([Problem(place, f"The {text[0]} here is never closed.", f"Add the missing {closer}")])
        hint = "Other programs may refuse it. Put the text on the next line, indented, and  >-  after the colon."
        problems.append(note(place, f"This is not valid YAML, so all that follows '{key[1]}:' is read as text.", hint))
    if text[:1] in ("'", '"') and text.endswith(text[0]):
        text = text[1:-1]
    return Field(Place(place.source, place.line, 1, len(key[1])), Scalar(place, text, "'"))
