"""Agencies, the specialists that a manager makes, and the teams that a single agent launches."""

import json

from tests.settings.cases import ABSENT, Change
from tests.settings.requests import AMPLE, DOLLAR_A_CALL, LOOK, PAUSE, TOO_SOON, result, with_files
from tests.support.provider import calls, fails, says
from tests.support.teams import team_model, who


def seats(*names, **more):
    return {name: {"instructions": name} | more.get(name, {}) for name in names}


def team(strategy, **more):
    return {"strategy": strategy, "agents": seats("a", "b")} | more


def playing(watch, **scripts):
    """As in `team_model`. A judge approves, and an adaptive agency chooses a debate."""

    def watch_team(world, settings):
        seated = team_model(**scripts)

        def answer(request):
            if "Ways:" in (request.system or ""):
                return says('{"reason": "", "strategy": "debate"}')
            if "wants to add a specialist" in (request.system or ""):
                return says(json.dumps({"reason": "Not needed.", "approved": request.body["model"] == "kind"}))
            return seated(request)

        world.provider.otherwise = answer
        return watch(world, settings)

    return watch_team


def in_first_seat(watch, **agency):
    return lambda world, settings: watch(world, agency | {"agents": seats("a", "b", a=settings)})


def seats_that_worked(world, settings):
    whole = world.ask(settings)
    return " ".join([*(call["agent"] for call in whole.get("agentCalls", ())), whole["status"]])


def models_of_seats(world, settings):
    world.ask(settings)
    return " ".join(request.body["model"] for request in world.provider.requests)


def first_two_events(world, settings):
    events = world.project.run(world.agent(settings), "Hi", "--events").lines
    kinds = ("agent-start", "agent-end")
    return [event["type"] for event in events if event["type"] in kinds and "parent" in event][:2]


def spawn(role):
    return "spawn_specialist", {"role": role, "instructions": role}


def specialists(key, before, after, sees, **emergent):
    """The manager asks for x and y. Sees those that were made, and how the run ends."""

    def watch(world, settings):
        events = world.project.run(world.agent(settings), "Hi", "--events").lines
        made = [event["agentName"] for event in events if event["type"] == "emergent-forge"]
        return " ".join([*made, events[-1]["status"]])

    beside = team("hierarchical", emergent={"enabled": True} | emergent)
    return Change(key, before, after, playing(watch, lead=MAKES_TWO), sees, beside)


def files_kept(world, settings):
    world.ask(settings)
    folder = world.project.root / "agents"
    return [path.relative_to(folder).as_posix() for path in folder.rglob("x.yaml")]


def launch(*roles, tools=(), **more):
    return "launch_agency", {
        "goal": "Go",
        "seats": [{"role": r, "instructions": r, "tools": tools} for r in roles],
    } | more


def reports(world, settings):
    """How each launch ended, as the agent is told, or else what the run is waiting for."""
    whole = world.ask(settings)
    if whole["status"] == "waiting":
        return [f"asks about {one['type']}" for one in whole["approvals"]]
    told = [text for role, text in world.provider.last.said if role == "tool"]
    return [json.loads(text)["status"] if text.startswith("{") else text.split(": ")[-2] for text in told]


def launching(key, before, after, asked, sees, more=None, watch=reports, **scripts):
    beside = {"instructions": "boss", "agencies": {"launch": True}} | (more or {})
    watch = playing(watch, boss=[calls(*asked), says("Done.")], **scripts)
    return Change(f"agencies.{key}", before, after, watch, sees, beside)


def speakers(world, settings):
    world.ask(settings)
    return " ".join(map(who, world.provider.requests))


WORKED = playing(seats_that_worked)
STATUS = playing(result("status"))
ONE_FAILS = playing(result("status"), b=fails(400))
RUNS_OR_FAILS = ("completed", "failed")
POOL = {"one": {"model": "m1", "vendor": "v"}, "two": {"model": "m2", "vendor": "w"}}
POOLED = team("sequential", modelPool=POOL)
ADAPTIVE = team("sequential", adaptive=True, maxRounds=1)
MAKES_TWO = [calls(spawn("x"), spawn("y")), says("Done.")]
BOTH, NEITHER = "x y completed", "completed"
KIND = {"judgeModel": "kind"}
DONE = ["completed"]
TOKENS = {"controls": {"maxTotalTokens": 10_000}}
MEMBERS = {
    f"agents/{name}.yaml": {"instructions": name, "model": "openai-compatible:test", "baseUrl": "MODEL_URL"}
    for name in ("ann", "bo")
}
MEMBER = "launch_agency", {"goal": "Go", "seats": [{"role": "a", "agentKey": "editor"}]}

CHANGES = [
    Change("agents", seats("a", "b"), seats("c"), playing(speakers), ("a b", "c")),
    Change("strategy", "sequential", "debate", playing(speakers), ("a b", "a b a b a b lead"), team("sequential")),
    Change("dependsOn", ABSENT, ["b"], in_first_seat(playing(speakers)), ("a b", "b a")),
    Change("maxRounds", 1, 2, playing(speakers), ("a b lead", "a b a b lead"), team("debate")),
    Change("adaptive", False, True, playing(result("text")), ("<b 1>", "<lead 1>"), team("sequential")),
    Change("hitl.approvals.beforeStrategyOverride", False, True, WORKED, ("a b completed", "waiting"), ADAPTIVE),
    Change("hitl.approvals.beforeAgent", ABSENT, ["b"], playing(speakers), ("a b", "a"), team("sequential")),
    Change("controls.maxAgentCalls", 2, 1, playing(speakers), ("a b", "a"), team("sequential")),
    Change("quorum.minAgents", 1, 2, ONE_FAILS, RUNS_OR_FAILS, team("parallel")),
    Change("quorum.minProviders", 1, 2, STATUS, RUNS_OR_FAILS, team("parallel", modelPool=POOL)),
    Change(
        "quorum.minVendors", 2, 3, STATUS, RUNS_OR_FAILS, team("parallel", modelPool=POOL, agents=seats("a", "b", "c"))
    ),
    Change(
        "quorum.onShortfall", "proceed", "error", ONE_FAILS, RUNS_OR_FAILS, team("parallel", quorum={"minAgents": 2})
    ),
    Change(
        "panel.seatDeadlineMs",
        AMPLE,
        TOO_SOON,
        playing(result("seats.0.status"), a=says(PAUSE, "A")),
        ("ok", "timeout"),
        team("panel"),
    ),
    Change(
        "panel.chairDeadlineMs",
        AMPLE,
        TOO_SOON,
        playing(result("chair.status"), lead=says(PAUSE, "A")),
        ("completed", "stopped"),
        team("panel"),
    ),
    Change(
        "panel.concurrency",
        1,
        2,
        playing(first_two_events),
        (["agent-start", "agent-end"], ["agent-start"] * 2),
        team("panel"),
    ),
    Change("panel.minChars", 5, 6, playing(result("seats.0.status")), ("ok", "empty"), team("panel")),
    Change(
        "chair",
        False,
        {"instructions": "head"},
        playing(result("text")),
        ("## a\n\n<a 1>\n\n## b\n\n<b 1>", "<head 1>"),
        team("panel"),
    ),
    Change("modelPool", ABSENT, POOL, models_of_seats, ("test test", "m1 m1"), team("sequential")),
    Change("from", ["one"], ["two"], in_first_seat(models_of_seats, modelPool=POOL), ("m1 m1", "m2 m1")),
    Change("seating.policy", "preferred", "round-robin", models_of_seats, ("m1 m1", "m1 m2"), POOLED),
    Change(
        "seating.seed",
        1,
        2,
        models_of_seats,
        ("m1 m2 m2 m1 m1 m1", "m2 m2 m1 m1 m2 m2"),
        POOLED | {"agents": seats(*"abcdef"), "seating": {"policy": "random"}},
    ),
    Change("seating.distinct", False, "model", models_of_seats, ("m1 m1", "m1 m2"), POOLED),
    specialists("emergent.enabled", True, False, (BOTH, NEITHER)),
    specialists("emergent.judge", False, True, (BOTH, NEITHER)),
    specialists("emergent.planner.maxSpecialists", 2, 1, (BOTH, "x completed")),
    specialists("emergent.planner.requireJustification", False, True, (BOTH, NEITHER)),
    specialists("emergent.planner.maxJudgeCalls", 2, 1, (BOTH, "x completed"), judge=True, planner=KIND),
    specialists("emergent.planner.judgeModel", "kind", "stern", (BOTH, NEITHER), judge=True),
    specialists("hitl.approvals.beforeEmergent", False, True, (BOTH, "waiting")),
    specialists("controls.maxEmergentAgents", 2, 1, (BOTH, "x stopped")),
    Change(
        "emergent.tier",
        "session",
        "agent",
        playing(files_kept, lead=MAKES_TWO),
        ([], ["specialists/a/x.yaml"]),
        team("hierarchical", emergent={"enabled": True}),
    ),
    launching("launch", False, True, [launch("a")], ("boss boss", "boss a boss"), watch=speakers),
    launching("maxDepth", 2, 1, [launch("a", tools=["launch_agency"])], (DONE, ["depth_exceeded"])),
    launching("maxSeats", 2, 1, [launch("a", "b")], (DONE, ["too_many_seats"])),
    launching(
        "maxConcurrent", 2, 1, [launch("a", maxTokens=5000), launch("b")], (DONE * 2, [*DONE, "concurrency_exceeded"])
    ),
    launching("budgetShare", 0.5, 0.1, [launch("a")], (DONE, ["budget_unavailable"]), TOKENS),
    launching("maxLaunchTokens", 9000, 2000, [launch("a", "b")], (DONE, ["budget_exhausted"]), a=says("word " * 2000)),
    launching("maxLaunchCostUSD", 5, 0.5, [launch("a", "b")], (DONE, ["budget_exhausted"]), DOLLAR_A_CALL),
    launching("defaultDeadlineMs", AMPLE, TOO_SOON, [launch("a")], (DONE, ["timed_out"]), a=says(PAUSE, "A")),
    launching(
        "maxDeadlineMs",
        10 * AMPLE,
        TOO_SOON,
        [launch("a", deadlineMs=AMPLE)],
        (DONE, ["timed_out"]),
        a=says(PAUSE, "A"),
    ),
    launching(
        "members",
        {"editor": "ann.yaml"},
        {"editor": "bo.yaml"},
        [MEMBER],
        ("boss ann boss", "boss bo boss"),
        watch=with_files(MEMBERS, speakers),
    ),
    launching(
        "hitl.approvals.beforeTool",
        ABSENT,
        ["look"],
        [launch("a", tools=["look"])],
        (DONE, ["asks about tool"]),
        LOOK,
        a=[calls(("look", {})), says("A")],
    ),
    launching("hitl.approvals.beforeAgent", ABSENT, "*", [launch("a")], (DONE, ["asks about agent"])),
    launching("hitl.approvals.beforeReturn", False, True, [launch("a")], (DONE, ["asks about output"])),
]
