"""Teams that a single agent launches."""

import gc
import json
import threading

import pytest

import runner
from runner.definitions.loader import Definition
from tests.support.provider import calls, says
from tests.support.shop import paid, refund_tool, refunds
from tests.support.teams import sent, team_model


def boss(project, bounds="", more=""):
    return project.agent(f"instructions: boss\nagencies: {{launch: true, {bounds}}}\n{more}")


def seat(role, **more):
    return {"role": role, "instructions": role, **more}


def launch(*seats, **more):
    return "launch_agency", {"goal": "Goal", "seats": list(seats), **more}


def launches(*asked):
    return [calls(*asked), says("Done.")]


def told(provider):
    return [text for role, text in provider.last.said if role == "tool"][-1]


@pytest.mark.parametrize("strategy", ["sequential", "parallel", "debate", "review-loop", "hierarchical", "graph"])
def test_a_team_works_on_the_goal_alone(project, provider, strategy):
    provider.otherwise = team_model(boss=launches(launch(seat("a"), seat("b"), strategy=strategy)))
    assert project.run(boss(project), "Private").out == "Done.\n"
    report = json.loads(told(provider))
    assert (report["status"], [one["role"] for one in report["seats"]]) == ("completed", ["a", "b"])
    assert report["usage"]["totalTokens"] == 15 * (len(provider.requests) - 2)
    assert "Private" not in str([request.body for request in provider.requests[1:-1]])


def test_a_team_is_not_kept_once_it_has_worked(project, provider):
    loaded, alive = runner.load(boss(project, more="memory: {embedding: none}")), []
    for _ in range(2):
        provider.otherwise = team_model(boss=launches(launch(seat("temp"))))
        assert loaded.generate("Go").text == "Done."
        gc.collect()
        alive.append(sum(type(one) is Definition and one.seat == ("temp",) for one in gc.get_objects()))
    assert alive[1] <= alive[0]


def test_a_write_in_a_team_waits_for_approval(project, provider, second_provider):
    provider.otherwise = team_model(boss=launches(launch(seat("clerk", tools=["refund"]))), clerk=refunds(80))
    (approval,) = project.run(boss(project, more=refund_tool(second_provider)), "Task", "--json").json["approvals"]
    assert (approval["agent"], paid(second_provider)) == ("clerk", [])
    assert project.run("approvals", "approve", approval["id"]).out == "Done.\n"
    assert (paid(second_provider), len(provider.requests)) == ([80], 4)


@pytest.mark.parametrize("answer", [says("Hi."), says(threading.Event())])
def test_a_finished_or_timed_out_team_does_no_more_on_resuming(project, provider, second_provider, answer):
    script = [calls(launch(seat("a"), deadlineMs=700)), calls(("refund", {"amount": 5})), says("Done.")]
    provider.otherwise = team_model(boss=script, a=answer)
    (approval,) = project.run(boss(project, more=refund_tool(second_provider)), "Task", "--json").json["approvals"]
    assert project.run("approvals", "approve", approval["id"]).out == "Done.\n"
    assert (paid(second_provider), len(provider.requests)) == ([5], 4)


@pytest.mark.parametrize(
    ("bounds", "more", "asked", "code"),
    [
        ("", "", [launch(seat("a"), seat("a"))], "invalid_arguments"),
        ("maxSeats: 1", "", [launch(seat("a"), seat("b"))], "too_many_seats"),
        ("maxDepth: 1", "", [launch(seat("a", tools=["launch_agency"]))], "depth_exceeded"),
        ("", "", [launch(seat("a")), launch(seat("b"))], "concurrency_exceeded"),
        ("", "", [launch(seat("a", tools=["refund"]))], "unknown_tool"),
        ("", "", [launch({"role": "a"})], "seat_form_unsupported"),
        ("", "", [launch({"role": "a", "agentKey": "x"})], "unknown_member"),
        ("budgetShare: 0.1", "controls: {maxTotalTokens: 10000}", [launch(seat("a"))], "budget_unavailable"),
        ("", "", [launch(seat("a"), seat("b"), maxTokens=16)], "budget_exhausted"),
        ("", "permissions: {tools: []}", [launch(seat("a"))], "no tool called"),
    ],
)
def test_bounds_hold(project, provider, bounds, more, asked, code):
    provider.otherwise = team_model(boss=launches(*asked))
    assert project.run(boss(project, bounds, more), "Task").code == 0
    assert code in told(provider)


def test_the_parents_limits_bind_a_team_within_a_team(project, provider):
    provider.otherwise = team_model(
        boss=launches(launch(seat("a", tools=["launch_agency"]))), a=launches(launch(seat("b"), seat("c")))
    )
    assert project.run(boss(project, more="controls: {maxAgentCalls: 4}"), "Task").code == 3
    assert (sent(provider, "b"), sent(provider, "c")) == (["Goal"], [])


def test_a_member_is_briefed_under_the_teams_approvals(project, provider):
    project.agent("instructions: editor", "agents/editor.yaml")
    provider.otherwise = team_model(boss=launches(launch({"role": "e", "agentKey": "ed", "brief": "Trim."})))
    path = boss(project, "members: {ed: editor.yaml}, hitl: {approvals: {beforeAgent: '*'}}")
    (approval,) = project.run(path, "Task", "--json").json["approvals"]
    assert project.run("approvals", "approve", approval["id"]).out == "Done.\n"
    assert sent(provider, "editor") == ["Goal\n\n# Your brief\n\nTrim."]


@pytest.mark.parametrize(
    ("bounds", "problem"),
    [
        ("members: {ed: gone.yaml}", "gone.yaml"),
        ("hitl: {approvals: {beforeTool: [refnd]}}", "no tool called 'refnd'"),
        ("maxLaunchCostUSD: 1", "cannot be kept"),
    ],
)
def test_what_cannot_work_is_a_load_error(project, bounds, problem):
    outcome = project.run(boss(project, bounds), "Task")
    assert outcome.code == 2 and problem in outcome.err
