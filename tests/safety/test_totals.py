"""`total.NAME` and `calls` in `askWhen`."""

import datetime
import json
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from runner.api.agent import Agent
from runner.plugin.overrides import Overrides
from runner.runtime.live_agent import LiveAgent
from tests.support.provider import calls, says
from tests.support.shop import paid, refund_tool, refunds
from tests.support.store import run_sql
from tests.support.teams import seats, who

ABOVE_50 = "askWhen: total.amount > 50"


@pytest.fixture
def shop(second_provider):
    return second_provider


@pytest.fixture
def refund(project, provider):
    def ask(*amounts, user="ann", agent="agents/a.yaml"):
        provider.otherwise = refunds(*amounts)
        outcome = project.run(agent, "Refund me", "--json", "--user", user)
        assert outcome.code in (0, 4), outcome.err
        return outcome.json.get("approvals", [])

    return ask


def test_the_second_refund_of_40_asks_and_says_why(project, shop, refund, either_store):
    project.agent(refund_tool(shop, ABOVE_50))
    assert not refund(40) and not refund(40, user="bob")
    (request,) = refund(40)
    assert paid(shop) == [40, 40]
    assert request["description"].endswith("This makes 2 calls for this person today, with amount adding up to 80.")
    assert project.run("approvals", "approve", request["id"]).code == 0
    assert "adding up to 81." in refund(1)[0]["description"]


@pytest.mark.parametrize(
    ("condition", "amounts", "asked"),
    [
        ("calls > 3", [1, 2, 3, 4, 5], [4, 5]),
        ("total.amount > 50 or calls > 3", [25, 25, 1], [1]),
        ("total['amount'] > 0.3", [0.1, 0.2, 0.01], [0.01]),
        ("total.amount > 50", [-1000, 900], [900]),
        ("total.amount < -50", [-30, 10, -40], [-40]),
        ("total.amount > 50", [1e300, 1], [1e300, 1]),
        ("note == 'total' or amount > 50", [40, 41], []),
    ],
)
def test_which_calls_ask(project, shop, refund, condition, amounts, asked):
    project.agent(refund_tool(shop, f'askWhen: "{condition}"'))
    assert [amount for amount in amounts if refund(amount)] == asked


def test_calls_side_by_side_count_each_other(project, shop, refund, either_store):
    project.agent(refund_tool(shop, ABOVE_50))
    assert [one["details"]["args"]["amount"] for one in refund(40, 9, 41)] == [41]
    assert sorted(paid(shop)) == [9, 40]


def test_seats_count_each_other(project, provider, shop):
    project.agent(f"{refund_tool(shop, ABOVE_50)}strategy: parallel\n{seats('one', 'two')}")
    provider.otherwise = lambda request: says("Done.") if who(request) == "lead" else refunds(40)(request)
    assert project.run("agents/a.yaml", "Refund me").code == 4 and paid(shop) == [40]


def test_processes_count_each_other(project, provider, shop, either_store):
    project.agent(refund_tool(shop, ABOVE_50))
    provider.otherwise = refunds(20)

    def run(_):
        with project.start("agents/a.yaml", "Refund me", "--user", "ann") as process:
            process.communicate()
            return process.returncode

    with ThreadPoolExecutor(6) as pool:
        codes = list(pool.map(run, range(6)))
    assert set(codes) <= {0, 4} and len(paid(shop)) == codes.count(0) <= 2


def test_a_shared_file_makes_it_one_tool_and_a_shared_name_does_not(project, shop, refund):
    project.write("agents/_base.yaml", refund_tool(shop, ABOVE_50))
    first, second = (project.agent("extends: _base.yaml", f"agents/{name}.yaml") for name in "ab")
    other = project.agent(refund_tool(shop, ABOVE_50), "agents/c.yaml")
    assert [bool(refund(40, agent=agent)) for agent in (first, other, second)] == [False, False, True]


def test_a_rejected_call_stops_counting_and_never_runs(project, shop, refund, either_store):
    project.agent(refund_tool(shop, ABOVE_50))
    (large,), (small,) = refund(500), refund(10)
    for request in (large, small):
        assert project.run("approvals", "reject", request["id"]).code == 0
    assert not refund(50) and paid(shop) == [50]


@pytest.mark.parametrize("team", ["", seats("one")])
@pytest.mark.parametrize("how", ["deleted", "file gone"])
def test_a_call_stops_counting_when_its_run_is_ended_for_it(
    project, provider, shop, refund, serve, how, team, either_store
):
    path, server = project.agent(refund_tool(shop, ABOVE_50) + team), serve()
    provider.otherwise, ann = refunds(10, 90, 70), server.invite("ann")
    first, *_ = server.say("Refund me", ann)[-1]["approvals"]
    if how == "deleted":
        project.run("approvals", "reject", first["id"])
        server.request("DELETE", "/api/agents/a/sessions/s", ann)
    else:
        (project.root / path).unlink()
        project.run("approvals", "reject", first["id"])
        project.agent(refund_tool(shop, ABOVE_50) + team)
    assert refund(41)[0]["description"].endswith("2 calls for this person today, with amount adding up to 51.")


def test_an_edited_call_counts_as_it_was_approved(project, shop, refund):
    project.agent(refund_tool(shop, ABOVE_50))
    project.run("approvals", "approve", refund(500)[0]["id"], "--set", "amount=30")
    assert not refund(20) and refund(1) and paid(shop) == [30, 20]


def test_a_condition_that_is_tightened_at_noon_counts_the_morning(project, shop, refund):
    project.agent(refund_tool(shop, "askWhen: amount > 50"))
    assert not refund(40)
    project.agent(refund_tool(shop, ABOVE_50))
    assert refund(40)


def test_a_new_day_starts_afresh_and_old_days_are_dropped(project, provider, shop):
    now = datetime.datetime(2030, 1, 1, 23, 59).astimezone()
    agent = Agent(LiveAgent(project.root / project.agent(refund_tool(shop, ABOVE_50)), Overrides(clock=lambda: now)))
    provider.otherwise, statuses = refunds(40), []
    for minutes in (0, 0, 2, 2 * 24 * 60):
        now += datetime.timedelta(minutes=minutes)
        statuses.append(agent.generate("Refund me").status)
    assert statuses == ["completed", "waiting", "completed", "completed"]
    assert run_sql(project, "SELECT day FROM call_totals UNION SELECT day FROM counted_calls") == [("2030-01-04",)]


@pytest.mark.parametrize(
    ("tool", "more", "args", "asks"),
    [
        ("parameters: {total: {type: number}}, askWhen: total > 50", "", {"total": 40}, [False, False]),
        ("parameters: {calls: {type: number}}, askWhen: calls > 1", "", {"calls": 1}, [False, False]),
        ("askWhen: calls > 1", "vars: {calls: 0}", {}, [False, False]),
        ("parameters: {type: object}, askWhen: calls > 1", "", {"calls": 0}, [False, True]),
        ("parameters: {n: {type: string}}, askWhen: total.n > 50", "", {"n": " 40"}, [False, True]),
        ("parameters: {n: {type: string}}, askWhen: total.n > 50", "", {"n": "forty"}, [True, True]),
    ],
)
def test_whose_name_it_is_and_what_is_a_number(project, provider, tool, more, args, asks):
    agent = project.agent(f"tools: {{t: {{description: T., returns: ok, {tool}}}}}\n{more}")
    provider.otherwise = lambda request: says("Done.") if request.said[-1][0] == "tool" else calls(("t", args))
    assert [project.run(agent, "Go").code == 4 for _ in asks] == asks


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("total.amout > 50", ["adds up 'amout', which is not a parameter", "total.amount"]),
        ("total > 50", ["'total' needs the parameter", "total.amount"]),
        ("total.rush > 1", ["'rush' is not a number"]),
        ("cals > 3", ["Did you mean 'calls'?"]),
    ],
)
def test_a_mistake_is_explained(project, condition, words):
    parameters = "parameters: {amount: {type: number}, rush: {type: boolean}}"
    outcome = project.run(
        "validate", project.agent(f"tools:\n  t: {{returns: ok, {parameters}, askWhen: {condition}}}")
    )
    assert outcome.code == 2 and all(part in outcome.err for part in words)


def test_a_users_test_counts_within_each_test_only(project, provider, shop):
    project.agent(refund_tool(shop, ABOVE_50))
    turns = [{"say": "One", "expect": {"calls": ["refund"]}}, {"say": "Two", "expect": {"asksApproval": "refund"}}]
    tests = [{"name": name, "tools": {"refund": {"returns": "ok"}}, "turns": turns} for name in ("first", "second")]
    project.write("agents/a.test.yaml", json.dumps({"tests": tests}))
    provider.otherwise = refunds(40)
    assert [project.run("test", *flags).code for flags in (["--record"], [])] == [0, 0]


def test_forgetting_a_user_removes_their_sums(project, shop, refund):
    project.agent(refund_tool(shop, ABOVE_50))
    refund(40), refund(40, user="bob")
    assert project.run("memory", "forget", "agents/a.yaml", "--user", "ann").code == 0
    assert run_sql(project, "SELECT DISTINCT user_id FROM call_totals") == [("bob",)]


@pytest.mark.parametrize(("new", "is_looser"), [("total.amount > 50", False), ("total.amount > 60", True)])
def test_diff_knows_that_a_total_asks_at_least_as_often(project, shop, new, is_looser):
    project.agent(refund_tool(shop, "askWhen: amount > 50"))
    for words in (["init"], ["add", "."], ["-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-m", "a"]):
        subprocess.run(["git", *words], check=True, capture_output=True)
    project.agent(refund_tool(shop, f"askWhen: {new}"))
    assert project.run("diff", "--json").json["newPowers"] == is_looser


@pytest.mark.parametrize("seed", range(3))
def test_what_is_paid_unasked_never_passes_the_limit(project, shop, refund, seed):
    project.agent(refund_tool(shop, ABOVE_50))
    draw, counted = random.Random(seed), dict.fromkeys(("ann", "bob"), 0)
    for _ in range(14):
        user, amount = draw.choice(list(counted)), draw.randint(1, 30)
        requests = refund(amount, user=user)
        assert bool(requests) == (counted[user] + amount > 50)
        if requests:
            project.run("approvals", "reject", requests[0]["id"])
        else:
            counted[user] += amount
    assert sum(paid(shop)) == sum(counted.values())
