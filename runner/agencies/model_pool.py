"""Assigns each seat a model from `modelPool`."""

import random

from runner.agencies.team import Candidate, TeamSpec
from runner.core.events import notice
from runner.engine.run import Run, Runnable
from runner.models.families import lineage_of
from runner.plugin.node import Node

_MAKERS = {"claude": "anthropic", "gpt": "openai", "gemini": "google"}


def vendor_of(model_id: str) -> str:
    """Who made a model, whoever serves it: Claude is Anthropic's through Bedrock too."""
    provider, _, model = model_id.partition(":")
    return _MAKERS.get(lineage_of(model).family) or (model.partition("/")[0].lower() if "/" in model else provider)


def candidate(runnable: Runnable, node: Node) -> Candidate:
    """`runnable` as a seat on the main model of `node`."""
    assert node.models is not None
    return Candidate(runnable, node.models.main.choice.id, vendor_of(node.models.main.choice.id))


def assign_models(spec: TeamSpec, strategy: str, run: Run) -> tuple[dict[str, Candidate], dict[str, str | None]]:
    """Each seat's candidate, and the pool's name for those that came from it. A panel may leave a seat empty."""
    seated = {seat.name: seat.candidates[""] for seat in spec.seats if "" in seat.candidates}
    settings = spec.options.get("seating", {})
    policy = settings.get("policy", "preferred")
    distinct = settings.get("distinct", "vendor" if strategy in ("panel", "parallel") else False)
    # Seeded by the run, so that a resumed one is seated as it was.
    draw = random.Random(settings.get("seed", f"{run.id}/{run.path}"))
    chosen: dict[str, str | None] = {}
    for turn, seat in enumerate(seat for seat in spec.seats if "" not in seat.candidates):
        names = list(seat.candidates)
        if policy == "round-robin":
            names = names[turn % len(names) :] + names[: turn % len(names)]
        if isinstance(distinct, str):
            taken = {getattr(one, distinct) for one in seated.values()}
            fresh = [name for name in names if getattr(seat.candidates[name], distinct) not in taken]
            if not fresh and strategy == "panel":
                chosen[seat.name] = None
                continue
            if not fresh:
                run.emit(notice(f"The pool has no other {distinct} left for {seat.name}, so it shares one."))
            names = fresh or names
        weights = [seat.candidates[name].weight if policy == "weighted" else 1 for name in names]
        name = chosen[seat.name] = draw.choices(names, weights)[0] if policy in ("weighted", "random") else names[0]
        seated[seat.name] = seat.candidates[name]
    return seated, chosen
