"""How one agent's memory is set, with its traits applied."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from runner.core.messages import Json

TYPES = ("episodic", "semantic", "procedural", "prospective", "relational")


class Traits(dict[str, float]):
    """One that is not given is 0.5."""

    def __missing__(self, trait: str) -> float:
        return 0.5


@dataclass(frozen=True)
class MemorySettings:
    # The `memory` option, with its defaults.
    options: Json
    traits: Traits = field(default_factory=Traits)
    # Those that are on, by name, already scaled by the traits.
    mechanisms: Mapping[str, Json] = field(default_factory=dict)

    def part(self, name: str) -> Json | None:
        """`working` or `consolidation`, unless it is off."""
        return switched_on(self.options[name])

    @property
    def types(self) -> list[str]:
        return list(self.options.get("types", TYPES))

    @property
    def working_slots(self) -> int:
        return 7 + (self.traits["openness"] > 0.6) - (self.traits["conscientiousness"] > 0.6)


def switched_on(group: Json | bool) -> Json | None:
    return group if isinstance(group, dict) and group["enabled"] else None
