"""Which model is asked, how, and what it is given of a conversation."""

import json

import runner
from tests.settings.cases import ABSENT, Change
from tests.settings.requests import (
    AMPLE,
    LOOK,
    PAUSE,
    TOO_SOON,
    answering,
    at,
    endless,
    outcome_and_calls,
    result,
)
from tests.support.provider import Answer, claude_says, fails, says, sse


def in_its_protocol(request):
    return claude_says("Hello.") if request.path.endswith("/messages") else says("Hello.")


def request(path):
    def watch(world, settings):
        world.provider.otherwise = in_its_protocol
        world.ask(settings)
        return at(vars(world.provider.last), path)

    return watch


def server_asked(world, settings):
    world.ask(settings)
    return len(world.provider.requests), len(world.other.requests)


def with_a_picture(world, settings):
    world.project.write("fern.png", b"\x89PNG fern")
    outcome = world.project.run(world.agent(settings), "Hi", "--attach", "fern.png", "--json").json
    return outcome["status"], any("data:image/png" in json.dumps(one.body) for one in world.provider.requests)


def kept(world, settings):
    """Which of four long messages the model is still shown with a fifth."""
    session = runner.load(world.agent(settings)).session()
    for letter in "abcde":
        session.generate(letter * 400)
    return "".join(text[0] for role, text in world.provider.last.said if role == "user")


def price(key, sees):
    counts = {"input_tokens": 1, "cache_read_input_tokens": 100, "cache_creation_input_tokens": 1000}
    start = sse({"type": "message_start", "message": {"usage": counts}})
    watch = answering([Answer([start, *claude_says("Hello.").parts[1:]])], result("usage.costUSD"))
    free = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite"), 0)
    return Change(f"price.{key}", 0, 1_000_000, watch, (0, sees), MESSAGES | {"price": free})


def capability(key, before, after, path, sees, beside):
    return Change(f"capabilities.{key}", before, after, request(path), sees, beside)


def second_opinion(key, before, after, theirs, path, sees):
    watch = answering([says("one two three four")], answering([theirs], result(f"consensus.{path}"), "other"))
    return Change(f"consensus.{key}", before, after, watch, sees, {"consensus": {"models": [other("second")]}})


def other(model):
    return {"model": model, "baseUrl": "OTHER_URL"}


def claude(model):
    return {"model": f"anthropic:claude-{model}", "apiKey": "k"}


MESSAGES = {"model": "anthropic-compatible:test"}
THINKS = {"capabilities": {"thinking": True}}
OFFICE = {"model": "office:test", "baseUrl": None, "providers": {"office": {"baseUrl": "MODEL_URL"}}}
FORM = {"output": {"n": {"type": "integer"}}}
SEARCH = MESSAGES | {"tools": {"web": {"builtin": "webSearch"}}}
ONCE = {"retry": {"attempts": 1}}
SHORT = {"history": {"maxTokens": 350, "minKeepSends": 1}}
PATHS = ("/v1/chat/completions", "/v1/messages")
TEAMS = ({"X-Team": "a"}, {"X-Team": "b"})
BEARERS = ("Bearer key-1", "Bearer key-2")
BUDGET = "body.output_config.task_budget.total"
BUSY = fails(503, retry_after="0")

CHANGES = [
    Change("model", "openai-compatible:a", "openai-compatible:b", request("body.model"), ("a", "b")),
    Change("provider", "openai-compatible", "anthropic-compatible", request("path"), PATHS, {"model": "test"}),
    Change("apiKey", "key-1", "key-2", request("headers.authorization"), BEARERS),
    Change("baseUrl", "MODEL_URL", "OTHER_URL", server_asked, ((1, 0), (0, 1))),
    Change("headers", *TEAMS, request("headers.x-team"), ("a", "b")),
    Change("temperature", 0, 0.9, request("body.temperature"), (0, 0.9)),
    Change("maxTokens", 50, 60, request("body.max_tokens"), (50, 60)),
    Change("thinking", False, "high", request("body.reasoning_effort"), (None, "high"), THINKS),
    Change(
        "thinking.budgetTokens", 2000, 3000, request("body.thinking.budget_tokens"), (2000, 3000), claude("haiku-4-5")
    ),
    Change("effort", ABSENT, "low", request("body.reasoning_effort"), ("high", "low"), THINKS | {"thinking": "high"}),
    Change("taskBudget", 30_000, 50_000, request(BUDGET), (30_000, 50_000), claude("opus-5-5")),
    Change("refusalFallback", False, True, request("body.fallbacks"), (None, "default"), claude("opus-5-5")),
    Change("output", ABSENT, FORM["output"], answering([says('{"n": 1}')], result("parsed")), (None, {"n": 1})),
    Change("maxSteps", 2, 3, answering([endless], outcome_and_calls), (("maxSteps", 2), ("maxSteps", 3)), LOOK),
    Change("customModelParams", ABSENT, {"top_p": 0.9}, request("body.top_p"), (None, 0.9)),
    Change("contextWindow", 10_000, 256, kept, ("abcde", "e")),
    capability("tools", True, False, "body.tools.0.function.name", ("look", None), LOOK),
    Change("capabilities.vision", True, False, with_a_picture, (("completed", True), ("invalid", False))),
    capability("caching", False, True, "body.messages.0.content.0.cache_control.type", (None, "ephemeral"), MESSAGES),
    capability("thinking", False, True, "body.reasoning_effort", (None, "high"), {"thinking": "high"}),
    capability("thinkingLevels", ["low"], ["low", "max"], "body.reasoning_effort", ("low", "max"), {"thinking": "max"}),
    capability(
        "thinkingOff", "disabled", "lowEffort", "body.reasoning_effort", ("none", "low"), THINKS | {"thinking": False}
    ),
    capability("structuredOutput", False, True, "body.response_format.type", (None, "json_schema"), FORM),
    capability(
        "refusalFallback", False, True, "body.fallbacks", (None, "default"), MESSAGES | {"refusalFallback": True}
    ),
    capability("taskBudget", False, True, BUDGET, (None, 50_000), MESSAGES | {"taskBudget": 50_000}),
    capability("webTools", ["webFetch"], ["webSearch"], "body.tools.0.name", (None, "web_search"), SEARCH),
    price("input", 1),
    price("output", 5),
    price("cacheRead", 100),
    price("cacheWrite", 1000),
    Change("providers.office.baseUrl", "MODEL_URL", "OTHER_URL", server_asked, ((1, 0), (0, 1)), OFFICE),
    Change("providers.office.apiKey", "key-1", "key-2", request("headers.authorization"), BEARERS, OFFICE),
    Change("providers.office.protocol", "openai-compatible", "anthropic-compatible", request("path"), PATHS, OFFICE),
    Change("providers.office.headers", *TEAMS, request("headers.x-team"), ("a", "b"), OFFICE),
    Change(
        "fallbackProviders",
        ABSENT,
        [other("spare")],
        answering([BUSY], result("status", "model")),
        (("failed", "openai-compatible:test"), ("completed", "openai-compatible:spare")),
        ONCE,
    ),
    second_opinion(
        "models", [other("a")], [other("b")], says("one"), "models.1", ("openai-compatible:a", "openai-compatible:b")
    ),
    second_opinion("sampleRate", 0, 1, says("one"), "agreement", (None, "partial")),
    second_opinion("threshold", 0.4, 0.6, says("one two"), "agreement", ("full", "partial")),
    second_opinion("waitMs", AMPLE, 1, says(PAUSE, "one two"), "textSimilarity", (0.5, 0)),
    Change("retry.attempts", 1, 2, answering([BUSY, says("Hello.")], result("status")), ("failed", "completed")),
    Change(
        "retry.stallTimeoutMs",
        AMPLE,
        TOO_SOON,
        answering([says(PAUSE, "Hello.")], result("status")),
        ("completed", "failed"),
        ONCE,
    ),
    Change("history", True, False, kept, ("abcde", "e")),
    Change("history.maxTokens", 10_000, 350, kept, ("abcde", "bcde"), SHORT),
    Change("history.evictChunkRatio", 0.25, 0.75, kept, ("bcde", "de"), SHORT),
    Change("history.minKeepSends", 1, 2, kept, ("de", "cde"), {"history": {"maxTokens": 10}}),
]
