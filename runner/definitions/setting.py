"""Setting: a value together with the place where it was written."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from runner.definitions.problems import Problem
from runner.definitions.source import Place
from runner.definitions.yaml.nodes import Node, Scalar

Group = TypeVar("Group", bound=Mapping[str, object])


@dataclass(slots=True, repr=False)
class Setting:
    """A node in the tree of settings. `value` is a scalar, or a list or dict of Setting."""

    value: Any
    node: Node
    key: Scalar | None = None
    # It has a problem that is reported already, so later checks skip it.
    unresolved: bool = False
    # Variables that could not be filled in. They matter only if no other file replaces this value.
    unfilled: tuple[Problem, ...] = ()
    # Validation removed a wrong value from it, so a key that it lacks may have been written.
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

    def descend(self, path: Iterable[str | int]) -> list["Setting"]:
        """This value and each one on the way down `path`, as far as they exist."""
        found = [self]
        for step in path:
            value = found[-1].value
            if not (step in value if isinstance(value, dict) else isinstance(value, list) and isinstance(step, int)):
                break
            found.append(value[step])
        return found

    def get(self, *path: str) -> "Setting | None":
        """The setting at `path`, if it is written."""
        found = self.descend(path)
        return found[-1] if len(found) > len(path) else None

    def entries_at(self, *path: str) -> dict[str, "Setting"]:
        """The entries of the map at `path`. Empty if there is none."""
        return found.entries if (found := self.get(*path)) else {}

    def nearest(self, *path: str | int) -> "Setting":
        """The setting at `path`, or else the deepest one on the way to it."""
        return self.descend(path)[-1]

    def walk(self) -> Iterator["Setting"]:
        yield self
        for item in self.value if isinstance(self.value, list) else self.entries.values():
            yield from item.walk()

    def over(self, base: "Setting") -> "Setting":
        """This setting merged over `base`. Maps merge; anything else replaces."""
        if not (isinstance(self.value, dict) and isinstance(base.value, dict)):
            return self
        own = {key: item.over(base.value[key]) if key in base.value else item for key, item in self.value.items()}
        return replace(self, value=base.value | own)


def is_known(setting: Setting) -> bool:
    """False for a setting that names an unset variable, as it may under `validate`."""
    return not setting.unresolved and not setting.unfilled


def if_enabled(group: Group | bool | None) -> Group | None:
    """A group of options that has its defaults filled in, unless it is absent or switched off."""
    return None if group is None or isinstance(group, bool) or not group.get("enabled", True) else group
