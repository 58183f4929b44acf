"""A soul's text and traits, and where each trait is in effect."""

from typing import Any

from runner.core.messages import Json
from runner.definitions.problems import DefinitionError
from runner.definitions.prompts.traits import directions_for
from runner.definitions.shape import Shape
from runner.definitions.souls import front_matter
from runner.definitions.source import Source
from runner.definitions.yaml.writer import plain
from runner.server.studio.yaml_editor import KeyPath, edited, tree_of, value_at

_SHAPES = Shape.of_file("agent.schema.json").properties["personality"].properties
TRAITS = [name for name, shape in _SHAPES.items() if not shape.get("x-sameAs")]


def described(trait: str, scale: str) -> Json:
    """A trait for the browser, with the sentence that is sent from each level upward."""
    bands: dict[str, float] = {}
    for hundredths in range(101):
        bands.setdefault("".join(directions_for({trait: hundredths / 100}, scale)), hundredths / 100)
    listed = [{"from": level, "sentence": sentence} for sentence, level in bands.items()]
    return {"name": trait, "description": _SHAPES[trait].get("description"), "bands": listed}


def trait_in(values: Any, group: str, trait: str) -> KeyPath | None:
    """The path at which a trait is set under `group`, in the spelling that wins."""
    spellings = [trait, *(name for name, shape in _SHAPES.items() if shape.get("x-sameAs") == trait)]
    found = ((group, name) for name in spellings if isinstance(value_at(values, (group, name)), int | float | str))
    return next(found, None)


class SoulText:
    def __init__(self, source: Source) -> None:
        self._source = source
        try:
            self._parts = front_matter.split(source)
        except DefinitionError:
            # With its dashes unclosed, all of it is shown, so that they can be closed.
            self._parts = front_matter.Markdown(None, source.text.rstrip(), 1)
        self.body = self._parts.body
        self._settings = plain(tree_of(self._parts.settings.text)) if self._parts.settings else None

    def place_of(self, trait: str) -> KeyPath | None:
        if place := trait_in(self._settings, "hexaco", trait):
            return place
        # Under `personality` there may be words in place of levels.
        place = trait_in(self._settings, "personality", trait)
        return place if place and str(value_at(self._settings, place))[:1] in tuple("0123456789.") else None

    def level_of(self, trait: str) -> Any:
        return value_at(self._settings, place) if (place := self.place_of(trait)) else None

    @property
    def trait_scale(self) -> Any:
        return value_at(self._settings, ("traitScale",))

    def with_body(self, body: str) -> str:
        text, body = self._source.text, body.replace("\r\n", "\n").replace("\r", "\n").strip("\n").rstrip()
        if body == self.body:
            return text
        start = sum(len(line) + 1 for line in self._source.lines[: self._parts.body_line - 1])
        if not self.body:
            return text + "\n" * (text[-1:] not in ("", "\n")) + body + "\n"
        return text[:start] + body + text[start + len(self.body) :]

    def with_level(self, place: KeyPath, level: float) -> str:
        assert self._parts.settings, "the trait was found there"
        old = self._parts.settings.text
        # The front matter stands at its own line numbers, after blank lines.
        above, lines = len(old) - len(old.lstrip("\n")), self._source.lines
        new = edited(old, [(place, level)])[above:].removesuffix("\n")
        return "\n".join([*lines[:above], new, *lines[old.count("\n") :]])
