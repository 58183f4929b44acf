"""What a tool may do, who is asked first, checks on text, and limits."""

import json
import re
import sys

from tests.settings.cases import ABSENT, Change
from tests.settings.requests import (
    AMPLE,
    DOLLAR_A_CALL,
    LOOK,
    PAUSE,
    TOO_SOON,
    answering,
    at,
    calling,
    endless,
    offered,
    outcome_and_calls,
    result,
    with_files,
)
from tests.support.provider import Answer, calls, fails, says

KINDS = {
    "fixed": {"description": "A.", "returns": 1},
    "get": {"description": "A.", "http": "OTHER_URL"},
    "post": {"description": "A.", "http": {"url": "OTHER_URL", "method": "POST"}},
    "read": {"builtin": "readFile", "folder": "../notes"},
    "run": {"description": "A.", "command": [sys.executable, "-V"]},
}
REFUND = {
    "description": "Refund.",
    "parameters": {"note": {"type": "string"}},
    "http": {"url": "OTHER_URL/refunds", "method": "POST", "json": {"note": "{{ note }}"}},
}
PAID, UNPAID, WAITS = ("completed", 1), ("completed", 0), ("waiting", 0)
CARD = "card 4111 1111 1111 1111"
TEXT = "A zebra for jo@example.org"


def permission(key, before, after, left):
    watch = with_files({"notes/a.txt": "A"}, offered)
    return Change(key, before, after, watch, (list(KINDS), left.split()), {"tools": KINDS})


def approver(request):
    """It says yes to the right key at /yes, and takes its time at /slow."""
    approved = request.path.endswith(("/yes", "/slow")) and request.headers.get("x-key", "right") == "right"
    answer = fails(200, {"approved": approved} | ({"decidedBy": "raj"} if "/raj/" in request.path else {}))
    return Answer([PAUSE * request.path.endswith("/slow"), *answer.parts], headers=answer.headers)


def judge(request):
    """Only the model `kind` approves, and only when refunds are among its criteria."""
    approved = request.body["model"] == "kind" and "Allow refunds." in request.system
    return says(json.dumps({"reason": "", "approved": approved, "confidence": 0.8}))


def refund(key, before, after, sees, hitl=None, note="", **on_tool):
    """Sees how the run ends, and how many refunds reached the shop."""

    def watch(world, settings):
        world.other.otherwise = approver
        world.provider.will(calls(("refund", {"note": note})))
        world.provider.otherwise = lambda one: judge(one) if "Criteria" in one.system else says("Done.")
        status = world.ask(settings)["status"]
        return status, sum(request.path.endswith("/refunds") for request in world.other.requests)

    return Change(
        key, before, after, watch, sees, {"tools": {"refund": REFUND | on_tool}} | ({"hitl": hitl} if hitl else {})
    )


def judged(**more):
    return {"handler": {"judge": {"criteria": "Allow refunds.", "model": "kind"} | more}}


def checker(request):
    """The model `strict` objects to whatever it is told of as 'No zebras', and to a zebra among other topics."""
    if "breaksRule" in request.system:
        return says(json.dumps({"breaksRule": request.body["model"] == "strict" and "No zebras" in request.system}))
    return says(json.dumps({"offTopic": "- animals" not in request.system}))


def passed_on(stage):
    """TEXT is put before the guardrail. Sees what comes out on the other side, or why nothing does."""

    def watch(world, settings):
        answers = iter([calls(("note", {"text": TEXT}))] if stage == "tools" else [])
        answer = says(TEXT if stage == "output" else "Hello.")
        world.provider.otherwise = lambda one: checker(one) if "Judge `text`" in one.system else next(answers, answer)
        whole = world.ask(settings, TEXT if stage == "input" else "Hi")
        if refusal := at(whole, "toolCalls.0.error" if stage == "tools" else "error.message"):
            return "Not here." if "Not here." in refusal else "blocked by " + re.search("'(.+?)'", refusal)[1]
        if stage == "input":
            return world.provider.last.said[-1][1]
        return at(whole, "toolCalls.0.args.text" if stage == "tools" else "text")

    return watch


def guardrail_changes(prefix, stage):
    note = {"note": {"description": "Note.", "parameters": {"text": {"type": "string"}}, "returns": "ok"}}
    for key, before, after, sees, entry in [
        ("id", "code-safety", "pii-redaction", (TEXT, "A zebra for [EMAIL]"), {}),
        ("words", ["horse"], ["zebra"], (TEXT, "blocked by words"), {}),
        ("patterns", ["h.rse"], ["z.bra"], (TEXT, "blocked by patterns"), {}),
        ("rule", "No horses.", "No zebras.", (TEXT, "blocked by rule"), {"model": "strict"}),
        ("model", "lax", "strict", (TEXT, "blocked by rule"), {"rule": "No zebras."}),
        ("topics", ["animals"], ["plants"], (TEXT, "blocked by topicality"), {"id": "topicality"}),
        ("action", "warn", "block", (TEXT, "blocked by pii-redaction"), {"id": "pii-redaction"}),
        ("message", ABSENT, "Not here.", ("blocked by words", "Not here."), {"words": ["zebra"]}),
    ]:
        beside = {"tools": note, "guardrails": [entry] if prefix == "guardrails" else {stage: [entry]}}
        yield Change(f"{prefix}.0.{key}", before, after, passed_on(stage), sees, beside)


def limit(key, before, after, answer, counts, kind=None, **controls):
    sees = tuple((kind or key, count) for count in counts)
    beside = LOOK | DOLLAR_A_CALL | {"chainOfThought": False, "maxSteps": 9, "controls": controls}
    return Change(f"controls.{key}", before, after, answering([answer], outcome_and_calls), sees, beside)


def third_run(world, settings):
    return [world.ask(settings) for _ in range(3)][-1]["status"]


AS_RAJ = {"handler": {"webhook": "OTHER_URL/raj/yes"}}
SLOW = {"handler": {"webhook": "OTHER_URL/slow"}}
APPROVES = {"handler": "approve"}

CHANGES = [
    permission("security.tier", "balanced", "strict", "fixed get read"),
    refund("security.tier", "balanced", "permissive", (WAITS, PAID)),
    permission("guardrails.tier", "balanced", "paranoid", "fixed get"),
    permission("permissions.tools", "all", ["get", "run"], "get run"),
    permission("permissions.network", True, False, "fixed read"),
    permission("permissions.filesystem", True, False, "fixed get post"),
    permission("permissions.spawn", True, False, "fixed get post read"),
    refund("permissions.requireApproval", ABSENT, ["refund"], (PAID, WAITS), askWhen=False),
    refund("hitl.approvals.beforeTool", ABSENT, ["refund"], (PAID, WAITS), askWhen=False),
    Change(
        "hitl.approvals.beforeReturn", False, True, result("status", "text"), (("completed", "Hello."), ("waiting", ""))
    ),
    refund("hitl.handler", "approve", "reject", (PAID, UNPAID)),
    refund("hitl.handler.webhook", "OTHER_URL/yes", "OTHER_URL/no", (PAID, UNPAID)),
    refund(
        "hitl.handler.headers",
        {"X-Key": "right"},
        {"X-Key": "wrong"},
        (PAID, UNPAID),
        {"handler": {"webhook": "OTHER_URL/yes"}},
    ),
    refund("hitl.handler.judge.criteria", "Allow refunds.", "Allow nothing.", (PAID, UNPAID), judged()),
    refund("hitl.handler.judge.model", "kind", "stern", (PAID, UNPAID), judged()),
    refund("hitl.handler.judge.confidenceThreshold", 0.75, 0.85, (PAID, UNPAID), judged()),
    refund("hitl.handler.judge.fallback", "approve", "stored", (PAID, WAITS), judged(confidenceThreshold=0.9)),
    refund("hitl.timeoutMs", AMPLE, TOO_SOON, (PAID, UNPAID), SLOW),
    refund("hitl.onTimeout", "approve", "error", (PAID, ("failed", 0)), SLOW | {"timeoutMs": TOO_SOON}),
    refund("hitl.approvers", ["raj"], ["ana"], (PAID, WAITS), AS_RAJ),
    refund("hitl.selfApproval", True, False, (PAID, WAITS), {"handler": {"webhook": "OTHER_URL/yes"}}),
    refund("hitl.guardrailOverride", False, True, (PAID, UNPAID), APPROVES, CARD),
    refund("hitl.postApprovalGuardrails", ["code-safety"], ["pii-redaction"], (PAID, UNPAID), APPROVES, CARD),
    *guardrail_changes("guardrails", "output"),
    *(change for stage in ("input", "output", "tools") for change in guardrail_changes(f"guardrails.{stage}", stage)),
    limit("maxTotalTokens", 29, 44, endless, (2, 3)),
    limit("maxCostUSD", 1.5, 2.5, endless, (2, 3)),
    *(
        Change(f"controls.{cap}", 5, 1.5, third_run, ("completed", "stopped"), DOLLAR_A_CALL)
        for cap in ("maxDailyCostUSD", "maxDailyCostPerUserUSD", "maxMonthlyCostUSD")
    ),
    Change(
        "controls.maxDurationMs",
        AMPLE,
        TOO_SOON,
        answering([says(PAUSE, "Hello.")], result("error.kind")),
        (None, "maxDurationMs"),
    ),
    limit("maxStepsPerAgent", 2, 3, endless, (2, 3), "maxSteps"),
    limit("maxRepeatedCalls", 1, 2, calls(("look", {})), (2, 3)),
    Change(
        "controls.maxValidationRetries",
        0,
        2,
        outcome_and_calls,
        (("invalidOutput", 1), ("invalidOutput", 3)),
        {"output": {"n": {"type": "integer"}}},
    ),
    *(
        Change(
            "controls.onLimitReached",
            "stop",
            policy,
            calling("look", {}, result("status")),
            ("stopped", status),
            LOOK | {"chainOfThought": False, "controls": {"maxTotalTokens": 14}},
        )
        for policy, status in (("warn", "completed"), ("error", "failed"))
    ),
]
