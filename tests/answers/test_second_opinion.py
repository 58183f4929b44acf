"""`consensus`."""

import json
import random
import threading

import pytest

import runner
from tests.support.provider import calls, fails, says

TOOL = "\ntools: {look: {description: Look., returns: found}}"


def with_consensus(project, second_provider, settings="", more=""):
    other = f'{{model: other, baseUrl: "{second_provider.url}", price: {{input: 1000, output: 0}}}}'
    return project.agent(f"consensus: {{models: [{other}], {settings}}}{more}")


@pytest.mark.parametrize(
    ("theirs", "settings", "agreement", "similarity"),
    [
        (says("ONE two, three!"), "", "full", 0.75),
        (says("one two"), "", "partial", 0.5),
        (says("one two"), "threshold: 0.5", "full", 0.5),
        (calls(("look", {})), "", "divergent", 0),
        (fails(400), "", "partial", 0),
        (says(threading.Event()), "waitMs: 50", "partial", 0),
    ],
)
def test_the_verdict(project, provider, second_provider, theirs, settings, agreement, similarity):
    provider.will(says("one two three four"))
    second_provider.will(theirs)
    outcome = project.run(with_consensus(project, second_provider, settings, TOOL), "Hi", "--json")
    verdict = outcome.json["consensus"]
    assert (outcome.code, outcome.json["text"]) == (0, "one two three four")
    assert (verdict["agreement"], verdict["textSimilarity"]) == (agreement, similarity)
    assert verdict["toolCallsMatch"] == (agreement != "divergent")


def test_the_others_spend_is_reported_apart_everywhere(project, second_provider):
    agent = with_consensus(project, second_provider)
    outcome = project.run(agent, "Hi", "--events")
    verdict, result = outcome.lines[-2:]
    assert verdict == {"type": "consensus", **result["consensus"]}
    assert verdict["models"] == ["openai-compatible:test", "openai-compatible:other"]
    assert (result["usage"]["totalTokens"], verdict["usageByModel"]["openai-compatible:other"]["costUSD"]) == (15, 0.01)
    assert "second opinion agrees. openai-compatible:other used 15 tokens ($0.0100)." in project.run(agent, "Hi").err


def test_the_answer_and_its_tools_never_wait_for_the_others(project, provider, second_provider):
    answer_is_out = threading.Event()
    provider.will(calls(("look", {"a": 1, "b": 2})), says("Done."))
    second_provider.otherwise = lambda request: (
        says(answer_is_out, "Done.") if request.said[-1][0] == "tool" else calls(("look", '{"b": 2, "a": 1}'))
    )
    with project.start(with_consensus(project, second_provider, more=TOOL), "Hi") as process:
        assert process.stdout.readline() == b"Done.\n"
        answer_is_out.set()
        assert b"second opinion agrees." in process.stderr.read()


def test_no_verdict_when_the_main_model_fails(project, provider, second_provider):
    provider.will(fails(400))
    second_provider.will(says(threading.Event()))
    assert "consensus" not in json.loads(project.run(with_consensus(project, second_provider), "Hi", "--json").out)


@pytest.mark.parametrize(("rate", "least", "most"), [(0, 0, 0), (0.25, 15, 35), (1, 100, 100)])
def test_the_sample_rate_holds(project, second_provider, rate, least, most):
    agent = runner.load(with_consensus(project, second_provider, f"sampleRate: {rate}"))
    random.seed(1)
    checked = sum(agent.generate("Hi").consensus is not None for _ in range(100))
    assert least <= checked == len(second_provider.requests) <= most
