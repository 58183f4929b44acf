"""`controls`."""

import threading

import pytest

from tests.support.provider import Answer, calls, delta, ending, fails, says
from tests.support.shop import paid, refund_tool, refunds

TOOL = "chainOfThought: no\nmaxSteps: 20\ntools: {look: {description: L, returns: 1}}\n"
# The stand-in reports 10 tokens read and 5 written, which makes a call cost one dollar.
PRICE = "price: {input: 0, output: 200000}\n"


def endless(request):
    return calls(("look", {"n": len(request.said)}))


@pytest.mark.parametrize(
    ("controls", "metric", "requests"),
    [
        ("maxTotalTokens: 44", "maxTotalTokens", 3),
        ("maxCostUSD: 2", "maxCostUSD", 3),
        ("maxDailyCostUSD: 2", "maxDailyCostUSD", 2),
        ("maxStepsPerAgent: 2", "maxSteps", 2),
    ],
)
def test_a_limit_stops_the_run_before_the_next_tool_or_call(project, provider, controls, metric, requests):
    provider.otherwise = endless
    outcome = project.run(project.agent(f"{TOOL}{PRICE}controls: {{{controls}}}"), "Go", "--json")
    assert (outcome.code, outcome.json["error"]["kind"], len(provider.requests)) == (3, metric, requests)
    assert sum("result" in call for call in outcome.json["toolCalls"]) == requests - 1


@pytest.mark.parametrize(("policy", "code", "requests"), [("warn", 0, 4), ("error", 1, 2)])
def test_the_other_policies(project, provider, policy, code, requests):
    provider.will(endless, endless, endless)
    outcome = project.run(
        project.agent(f"{TOOL}controls: {{maxTotalTokens: 20, onLimitReached: {policy}}}"), "Go", "--events"
    )
    assert (outcome.code, len(provider.requests), outcome.err.count("limit of 20 tokens")) == (code, requests, 1)
    assert [event["limit"] for event in outcome.lines if event["type"] == "limit-reached"] == [20]


@pytest.mark.parametrize("controls", ["maxTotalTokens: 100", "maxCostUSD: 20", "maxDurationMs: 1000"])
def test_a_limit_cuts_a_reply_that_is_still_coming_and_keeps_what_there_is(project, provider, controls):
    provider.will(says(*["word "] * 200, threading.Event()))
    outcome = project.run(project.agent(f"{PRICE}controls: {{{controls}}}"), "Go", "--json")
    assert (outcome.code, outcome.json["status"]) == (3, "stopped")
    assert outcome.json["text"].startswith("word word") and outcome.json["usage"]["costUSD"] > 0


def test_a_message_that_is_over_the_limit_by_itself_is_not_sent(project, provider):
    assert project.run(project.agent("controls: {maxTotalTokens: 100}"), "word " * 500).code == 3
    assert provider.requests == []


def test_a_server_that_reports_no_counts_is_no_way_round(project, provider):
    provider.otherwise = lambda request: Answer(
        [*endless(request).parts[:1], delta(content=""), ending("tool_calls")[0]]
    )
    assert (
        project.run(project.agent(TOOL + "controls: {maxTotalTokens: 20}"), "Go", "--json").json["error"]["kind"]
        == "maxTotalTokens"
    )


def test_the_daily_limit_is_shared_between_processes(project, provider):
    agent = project.agent(PRICE + "controls: {maxDailyCostUSD: 1.5}")
    for _ in range(2):
        provider.will(says("Hi"))
        with project.start(agent, "Go") as process:
            assert process.wait() == 0
    outcome = project.run(agent, "Go")
    assert (outcome.code, len(provider.requests)) == (3, 2) and "$1.5 a day" in outcome.err


def test_a_resumed_run_counts_once_toward_the_daily_limit(project, provider, either_store):
    agent = project.agent(TOOL + PRICE + "controls: {maxDailyCostUSD: 4.5}")
    provider.will(endless, endless, fails(400))
    failed = project.run(agent, "Go", "--json").json
    assert project.run("resume", failed["runId"], "--json").json["usage"]["costUSD"] == 3
    assert project.run(agent, "Go").code == 0
    project.run(agent, "Go")
    assert (project.run(agent, "Go").code, len(provider.requests)) == (3, 6)


def test_a_limit_binds_other_agents_and_needs_their_prices(project, provider):
    agent = project.agent(PRICE + "tools: {other: {agent: _other.yaml}}\ncontrols: {maxCostUSD: 2}")
    project.agent(TOOL, name="agents/_other.yaml", model="openai-compatible:unpriced")
    outcome = project.run("validate", agent)
    assert outcome.code == 2 and "openai-compatible:unpriced is not known" in outcome.err and "price:" in outcome.err
    project.agent(TOOL + PRICE, name="agents/_other.yaml")
    provider.will(calls(("other", {"task": "Go"})))
    provider.otherwise = endless
    result = project.run(agent, "Go", "--json").json
    assert (result["status"], len(provider.requests), result["usage"]["costUSD"]) == ("stopped", 3, 3)


@pytest.mark.parametrize(("setting", "requests"), [("", 4), ("controls: {maxRepeatedCalls: 1}", 2)])
def test_a_looping_model_is_stopped_and_its_write_happens_once(project, provider, second_provider, setting, requests):
    provider.otherwise = lambda request: calls(("refund", {"amount": 10.0 if len(request.said) % 4 == 1 else 10}))
    outcome = project.run(project.agent(refund_tool(second_provider, "askWhen: no") + "maxSteps: 99\n" + setting), "Go")
    assert (outcome.code, paid(second_provider), len(provider.requests)) == (3, [10], requests)
    assert "repeated the same call to refund" in outcome.err


def test_calls_of_one_step_run_at_once_each_with_a_timeout_and_a_cap(project, provider, second_provider):
    tool = refund_tool(second_provider, "askWhen: no\n    timeoutMs: 1500\n    maxResultChars: 100")
    both_arrived = threading.Barrier(2, timeout=30)

    def shop(request):
        both_arrived.wait()
        return Answer(
            [b"x" * 500 if request.body["amount"] == 1 else threading.Event()], headers={"content-type": "text/plain"}
        )

    second_provider.otherwise, provider.otherwise = shop, refunds(1, 2)
    long, slow = project.run(project.agent(tool), "Go", "--json").json["toolCalls"]
    assert long["result"].startswith("x" * 100 + "\n[Cut off") and "may or may not have taken effect" in slow["error"]


def test_wrong_arguments_go_back_to_the_model_and_nobody_is_asked(project, provider, second_provider):
    provider.otherwise = refunds("eighty")
    outcome = project.run(project.agent(refund_tool(second_provider)), "Go")
    assert (outcome.code, paid(second_provider)) == (
        0,
        [],
    ) and "amount: 'eighty' is not of type 'number'" in outcome.out
