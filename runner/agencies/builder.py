"""Builds an Agency from its definition."""

from collections.abc import Sequence
from functools import partial

from runner.agencies.agency import Agency, StrategyChooser
from runner.agencies.attempt import TemplatedSeat
from runner.agencies.model_pool import candidate
from runner.agencies.seat_rules import rules_of
from runner.agencies.team import MANAGER_STEPS, Seat, TeamSpec
from runner.core.events import Event, notice, owner_notice
from runner.core.text import shorten
from runner.engine.run import Run
from runner.formats.json_schema import full_schema
from runner.plugin.builder import Builder
from runner.plugin.node import Chain, Node
from runner.safety.builder import root_broker
from runner.safety.judge import NoVerdict, judge

_STRATEGY_DESCRIPTIONS = {
    "sequential": "each seat in turn builds on the one before",
    "parallel": "all seats answer on their own, and the answers are combined",
    "debate": "the seats argue for several rounds, and a judge decides",
    "review-loop": "the first seat drafts and the second reviews, until it approves",
    "hierarchical": "a manager hands parts of the task to the seats that it needs",
    "graph": "each seat works once those that it depends on are done",
}


def agency_of(builder: Builder, chain: Chain) -> Agency:
    node = chain[-1]
    definition, options = node.definition, node.definition.options
    assert node.models is not None
    strategy = definition.strategy
    seats = [_seat(builder, name, seat, chain) for name, seat in node.seats.items()]
    steps = options["maxSteps"] if "maxSteps" in definition.written.entries else MANAGER_STEPS
    may_manage = strategy == "hierarchical" or options.get("adaptive")
    tools = builder.tools(chain) if may_manage else []
    factory = None
    if options.get("emergent", {}).get("enabled"):
        from runner.agencies.emergent import SpecialistFactory

        factory = SpecialistFactory(builder, chain, tools)
    manager = partial(builder.loop, max_steps=steps, has_extra_tools=True, follows_tools=True)
    spec = TeamSpec(
        seats,
        options,
        lead=builder.loop(chain, [], max_steps=options["maxSteps"]),
        manager=manager(chain, tools) if may_manage else None,
        chair=builder.runnable(node.chair, chain) if node.chair else None,
        add_manager_tools=factory.add_tools if factory else None,
        has_model=node.has_model,
        is_seat=bool(definition.seat),
    )
    return Agency(
        spec,
        strategy,
        node.models.main.choice.id,
        output=full_schema(options["output"]) if "output" in options else None,
        choose_strategy=_chooser(builder, chain, strategy, seats) if options.get("adaptive") else None,
        layers=builder.turn_layers(chain),
    )


def _seat(builder: Builder, name: str, node: Node, chain: Chain) -> Seat:
    options, pool = node.definition.options, chain[-1].definition.options.get("modelPool", {})
    candidates = {}
    for pooled, models in (node.pooled or {"": node.models}).items():
        entry, on_model = pool.get(pooled), node._replace(models=models)
        extra = entry if isinstance(entry, dict) else {}
        runnable = builder.runnable(on_model, chain)
        one = candidate(TemplatedSeat(runnable) if node.definition.prompt.used_run_names else runnable, on_model)
        candidates[pooled] = one._replace(vendor=extra.get("vendor") or one.vendor, weight=extra.get("weight", 1))
    about = options.get("description") or shorten(node.definition.rendered_instructions, 600)
    rules = rules_of([one.definition for one in (*chain, node)])
    return Seat(name, about, candidates, list(dict.fromkeys(options.get("dependsOn", ()))), rules)


def _chooser(builder: Builder, chain: Chain, usual: str, seats: Sequence[Seat]) -> StrategyChooser:
    unfit = {
        "review-loop": len(seats) != 2,
        "debate": len(seats) < 2,
        "graph": not any(seat.depends_on for seat in seats),
    }
    choices = {name: what for name, what in _STRATEGY_DESCRIPTIONS.items() if name == usual or not unfit.get(name)}
    fields = {"reason": {"type": "string"}, "strategy": {"type": "string", "enum": list(choices)}}
    node = chain[-1]
    model = builder.model_for(node, None)
    asks = any(one.definition.options["hitl"].get("approvals", {}).get("beforeStrategyOverride") for one in chain)
    brief = "\n".join(
        [
            f"You manage a team. Choose how it should work on a task. It usually works as {usual}; keep to that unless",
            "another way is clearly better.\n\nWays:",
            *(f"- {name}: {what}" for name, what in choices.items()),
            "\nSeats:",
            *(f"- {seat.name}: {seat.about}" for seat in seats),
        ]
    )

    async def choose(run: Run, task: str) -> str:
        own = node.definition.prompt.render(
            run.variables, run.user, run.started_at.date(), run.user_variables, run.values
        )
        try:
            verdict = await judge(run.branch("choice"), model, f"{own}\n\n{brief}".strip(), {"task": task}, fields)
        except NoVerdict as error:
            run.emit(owner_notice(f"No strategy was chosen, so {usual} is used. {error}"))
            return usual
        chosen: str = verdict["strategy"]
        change = {"from": usual, "to": chosen, "reason": verdict["reason"]}
        if chosen == usual:
            return usual
        if asks:
            broker = root_broker(builder, chain)
            decision = await broker.decide(run, "strategy", f"the strategy {chosen}", "", {"args": change})
            if not decision["approved"]:
                return usual
        run.emit(Event("strategy-override", change))
        run.emit(notice(f"Working as {chosen} instead of {usual}. {verdict['reason']}"))
        return chosen

    return choose
