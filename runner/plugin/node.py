"""An agent whose definition has been read, and the tree of agents below it."""

from collections.abc import Iterator
from typing import NamedTuple

from runner.definitions.loader import Definition
from runner.definitions.souls import wiki
from runner.models.connect import ModelPlans

# Put before the key of one of `agencies.members`. No tool's name can start like this.
MEMBER = "member:"
_LOCAL_WINDOW = 8192


class Node(NamedTuple):
    """An agent, and those that it hands work to."""

    definition: Definition
    # Always there when it was checked `to_run` and had no errors.
    models: ModelPlans | None
    # Those that are its tools, and the members that it may put in a team.
    delegates: dict[str, "Node"]
    seats: dict[str, "Node"]
    chair: "Node | None"
    # For a seat that is filled from the pool: its models on each entry that it may get.
    pooled: dict[str, ModelPlans | None]

    @property
    def all_models(self) -> list[ModelPlans]:
        return [models for models in self.pooled.values() or [self.models] if models]

    @property
    def window(self) -> int | None:
        """How many tokens its model holds, if that is known."""
        plan = self.models and self.models.main
        return (plan.info.context_window or (_LOCAL_WINDOW if plan.protocol == "local" else None)) if plan else None

    @property
    def built_in_tools(self) -> list[str]:
        return ["launch_agency"] * self.launches + [wiki.TOOL] * bool(self.definition.prompt.soul.wiki.pages)

    @property
    def launches(self) -> bool:
        return bool(self.definition.options.get("agencies", {}).get("launch"))

    def walk(self) -> Iterator["Node"]:
        yield self
        for delegate in filter(None, (*self.delegates.values(), *self.seats.values(), self.chair)):
            yield from delegate.walk()


Chain = tuple[Node, ...]
