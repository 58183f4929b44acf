"""`on`, `provenance` and `observability`."""

import io
import json
import sys
import time
from contextlib import redirect_stderr

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from runner.audit.dispatcher import wait_for_deliveries
from tests.audit.conftest import Receiver
from tests.settings.cases import ABSENT, Change
from tests.support.provider import Answer, calls, fails

FUNCTIONS = """
import pathlib
def first(event): pathlib.Path("heard").write_text(f"first {event['event']}")
def second(event): pathlib.Path("heard").write_text(f"second {event['event']}")
"""
PROGRAM = """
import json, os, sys
with open("../heard", "w") as file:
    print(sys.argv[1], json.load(sys.stdin)["event"], *filter(None, [os.environ.get("TEAM")]), end="", file=file)
"""


def run(world, settings, *options):
    """Deliveries go on after the answer, so this waits for them as the end of the process would."""
    outcome = world.project.run(world.agent(settings), "Private words", *options)
    assert outcome.code != 2, outcome.err
    wait_for_deliveries()
    return outcome


def events_posted(*answers):
    def watch(world, settings):
        world.provider.will(*answers)
        run(world, settings)
        return [request.body["event"] for request in world.other.requests]

    return watch


def posted(world, settings):
    run(world, settings)
    return [(request.path, request.headers.get("x-team")) for request in world.other.requests]


def heard(world, settings):
    world.project.write("agents/hooks.py", FUNCTIONS)
    world.project.write("agents/program.py", PROGRAM)
    run(world, settings)
    return (world.project.root / "heard").read_text()


def is_given_up(world, settings):
    world.other.will(lambda request: time.sleep(0.3) or Answer([]))
    # The notice may come after the command has returned.
    with redirect_stderr(io.StringIO()) as late:
        return "did not finish" in run(world, settings).err + late.getvalue()


def program(word):
    return [sys.executable, "-S", "program.py", word]


HOOK = {"webhook": "OTHER_URL/a"}
PAYING = {"tools": {"pay": {"description": "Pay.", "parameters": {"note": {"type": "string"}}, "returns": "ok"}}}
ASKING = {"tools": {"pay": PAYING["tools"]["pay"] | {"askWhen": True}}, "hitl": {"handler": "approve"}}
TEAM, PAY = {"agents": {"one": {"instructions": "Go."}}}, calls(("pay", {"note": "Thanks"}))
# For each event: the settings, and what the model does, that bring it about once.
OCCASIONS = {
    "agentStart": ({},),
    "agentEnd": ({},),
    "handoff": (TEAM,),
    "toolCall": (PAYING, PAY),
    "error": ({}, fails(400)),
    "emergentForge": (
        TEAM | {"strategy": "hierarchical", "emergent": {"enabled": True}},
        calls(("spawn_specialist", {"role": "poet", "instructions": "Write verse."})),
    ),
    "guardrailResult": ({"guardrails": {"input": ["pii-redaction"]}},),
    "limitReached": ({"controls": {"maxTotalTokens": 12}},),
    "approvalRequested": (ASKING, PAY),
    "approvalDecided": (ASKING, PAY),
    "guardrailHitlOverride": (ASKING, calls(("pay", {"note": "rm -rf /"}))),
}
WITH_HOOK, WITH_PROGRAM = ({"on": {"agentStart": hook}} for hook in (HOOK, {"command": program("first")}))

HOOKS = [
    *(
        Change(f"on.{event}", ABSENT, HOOK, events_posted(*answers), ([], [event]), beside)
        for event, (beside, *answers) in OCCASIONS.items()
    ),
    *(
        Change(f"on.agentStart.{key}", *rest)
        for key, *rest in [
            ("webhook", "OTHER_URL/a", "OTHER_URL/b", posted, ([("/v1/a", None)], [("/v1/b", None)])),
            ("headers", ABSENT, {"X-Team": "red"}, posted, ([("/v1/a", None)], [("/v1/a", "red")]), WITH_HOOK),
            ("timeoutMs", ABSENT, 50, is_given_up, (False, True), WITH_HOOK),
            ("command", program("first"), program("second"), heard, ("first agentStart", "second agentStart")),
            ("env", ABSENT, {"TEAM": "red"}, heard, ("first agentStart", "first agentStart red"), WITH_PROGRAM),
            ("python", "hooks.py:first", "hooks.py:second", heard, ("first agentStart", "second agentStart")),
        ]
    ),
]


def trail(world, settings):
    run(world, settings)
    return [line["kind"] for line in world.project.run("audit", "export").lines[1:]]


def files_written(world, settings):
    """Each with whether it holds what was said."""
    run(world, settings)
    root = world.project.root
    return {path.relative_to(root).as_posix(): "Private" in path.read_text() for path in root.rglob("*.jsonl")}


def collected(look):
    def watch(world, settings):
        receiver = Receiver()
        world.closing.callback(receiver.server.server_close)
        world.closing.callback(receiver.server.shutdown)
        run(world, json.loads(json.dumps(settings).replace("COLLECTOR_URL", receiver.url)))
        return [look(*post) for post in receiver.posts]

    return watch


def service_of(path, headers, body):
    return ExportTraceServiceRequest.FromString(body).resource_spans[0].resource.attributes[0].value.string_value


def warned(world, settings):
    return "The trail is always a hash chain" in world.project.run("validate", world.agent(settings)).err


def logged(world, settings):
    log = run(world, settings).err
    return [word for word in ("INFO", '"event": "modelCall"', "Private") if word in log]


def calls_counted(world, settings):
    run(world, settings)
    return sum(row["calls"] for row in world.project.run("usage", "--json").json["rows"])


EVERYTHING, COPY = ["agentStart", "modelCall", "agentEnd", "finalOutput"], ".agentrun/audit.jsonl"
COPYING = {"provenance": {"export": "jsonl"}}
TRACING, NOT_TRACING = (
    {"observability": {"otel": {"endpoint": "COLLECTOR_URL", "enabled": on}}} for on in (True, False)
)
PATHS = collected(lambda path, headers, body: path)

CHANGES = [
    *HOOKS,
    Change("provenance", False, True, trail, ([], EVERYTHING)),
    Change("provenance.enabled", True, False, trail, (EVERYTHING, [])),
    Change("provenance.hashChain", True, False, warned, (False, True)),
    Change(
        "provenance.record", {}, {"modelCall": False}, trail, (EVERYTHING, ["agentStart", "agentEnd", "finalOutput"])
    ),
    Change("provenance.export", ABSENT, "jsonl", files_written, ({}, {COPY: False})),
    Change("provenance.export", "jsonl", "otlp", PATHS, ([], ["/v1/logs"]), NOT_TRACING),
    Change("provenance.path", ABSENT, "../copy.jsonl", files_written, ({COPY: False}, {"copy.jsonl": False}), COPYING),
    Change("provenance.includeContent", ABSENT, True, files_written, ({COPY: False}, {COPY: True}), COPYING),
    Change("observability.logLevel", "silent", "info", logged, ([], ["INFO"])),
    Change("observability.logLevel", "error", "debug", logged, ([], ["INFO", "Private"])),
    Change("observability.traceEvents", ABSENT, True, logged, ([], ['"event": "modelCall"', "Private"])),
    *(
        Change(f"observability.otel.{key}", before, after, watch, sees, TRACING)
        for key, before, after, watch, sees in [
            ("enabled", True, False, PATHS, (["/v1/traces"], [])),
            ("endpoint", "COLLECTOR_URL", "COLLECTOR_URL/b", PATHS, (["/v1/traces"], ["/b/v1/traces"])),
            (
                "headers",
                ABSENT,
                {"X-Team": "red"},
                collected(lambda _, headers, __: headers["x-team"]),
                ([None], ["red"]),
            ),
            ("serviceName", ABSENT, "shop", collected(service_of), (["agentrun"], ["shop"])),
            ("includeContent", ABSENT, True, collected(lambda _, __, body: b"Private" in body), ([False], [True])),
        ]
    ),
    Change("observability.usageLedger.enabled", True, False, calls_counted, (1, 0)),
    Change("observability.usageLedger.path", ABSENT, "../usage.jsonl", files_written, ({}, {"usage.jsonl": False})),
]
