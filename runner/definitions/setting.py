"""A value together with the place where it was written."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from runner.definitions.problems import Problem
from runner.definitions.source import Place
from runner.definitions.yaml.nodes import Node, Scalar


@dataclass(slots=True)
class Setting:
    """`value` is a scalar, a list of Written, or a dict of them."""

    value: Any
    node: Node
    key: Scalar | None = None
    # What is wrong with it is known already, so nothing more should be said about it.
    unresolved: bool = False
    # Variables that could not be filled in. They matter only if no other file replaces this value.
    unfilled: tuple[Problem, ...] = ()
    # A wrong value was taken out of it, so what it now lacks may not be missing.
    has_errors: bool = False

    @property
    def place(self) -> Place:
        return self.node.place

    @property
    def key_place(self) -> Place:
        return (self.key or self.node).place

    @property
    def entries(self) -> dict[str, "Setting"]:
        return self.value if isinstance(self.value, dict) else {}

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: item.plain() for key, item in self.value.items()}
        return [item.plain() for item in self.value] if isinstance(self.value, list) else self.value

    def trail(self, path: Iterable[str | int]) -> list["Setting"]:
        """This value and each one on the way down `path`, as far as they exist."""
        trail = [self]
        for step in path:
            value = trail[-1].value
            if not (step in value if isinstance(value, dict) else isinstance(value, list) and isinstance(step, int)):
                break
            trail.append(value[step])
        return trail

    def get(self, *path: str) -> "Setting | None":
        """The setting at `path`, if it is written."""
        found = self.trail(path)
        return found[-1] if len(found) > len(path) else None

    def nearest(self, *path: str | int) -> "Setting":
        """The setting at `path`, or else the deepest one on the way to it."""
        return self.trail(path)[-1]

    def walk(self) -> Iterator["Setting"]:
        yield self
        for item in self.value if isinstance(self.value, list) else self.entries.values():
            yield from item.walk()

    def over(self, base: "Setting") -> "Setting":
        """Maps merge; anything else replaces."""
        if not (isinstance(self.value, dict) and isinstance(base.value, dict)):
            return self
        own = {key: item.over(base.value[key]) if key in base.value else item for key, item in self.value.items()}
        return replace(self, value=base.value | own)
