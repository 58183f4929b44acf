"""Each setting has a change here: two values, and something that a user would see differ between them."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from runner.definitions.shape import Shape

# In place of a value: the key is not written at all.
ABSENT = object()


@dataclass(frozen=True)
class Change:
    # With dots. A name that the writer picks is written out, and an item of a list is its number.
    key: str
    before: Any
    after: Any
    # Takes a World (see conftest.py) and the settings, uses the product, and returns what it saw.
    watch: Callable
    # What `watch` returns for each of the two values. They differ.
    sees: tuple[Any, Any]
    # The other settings that it needs, which are the same both times.
    beside: dict | None = None
    schema: str = "agent"
    marks: tuple = ()

    def settings(self, value):
        whole = node = json.loads(json.dumps(self.beside or {}))
        *way, last = (int(step) if step.isdigit() else step for step in self.key.split("."))
        for step in way:
            node = node[step] if isinstance(step, int) else node.setdefault(step, {})
        if value is not ABSENT:
            node[last] = value
        return whole

    @property
    def covers(self):
        """The setting as the schema lists it, and each group that it is within."""
        shape, path = Shape.of_file(f"{self.schema}.schema.json"), ()
        for step in self.key.split("."):
            # Where a list stands for a group of names, as with tools, its items count as those.
            if step.isdigit() and not isinstance(shape.get("additionalProperties"), dict):
                shape = shape.items if "items" in shape.schema else shape
                continue
            path += (step if step in shape.properties else "NAME",)
            shape = shape.properties.get(step, shape.others)
            yield self.schema, path
