"""Trials of a draft, the tests that are kept from conversations, and the personality chart."""

import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from tests.personality.support import obedient
from tests.support.provider import calls, fails, says
from tests.support.serving import eventually
from tests.support.store import run_sql

ROUTE = "/api/studio/agents/a"
SHOP = """
instructions: Be kind.
price: {input: 1000, output: 1000}
tools:
  lookup:
    description: Find an order.
    http: {url: "SHOP/orders"}
  refund:
    description: Refund an order.
    parameters: {amount: {type: number}}
    http: {method: POST, url: "SHOP/refunds", headers: {x-key: "${SHOP_TOKEN}"}, json: {amount: "{{ amount }}"}}
    askWhen: amount > 50
"""
CURT = {"edits": [{"setting": ["instructions"], "value": "Be curt."}]}
SECRET = "sk-shop-0123456789abcdef"


@pytest.fixture
def shop(project, second_provider):
    second_provider.otherwise = fails(200, {"ok": True, "echo": SECRET})
    project.write(".env", f"SHOP_TOKEN={SECRET}\n")
    return second_provider


def start(project, shop, serve, more=""):
    project.agent(SHOP.replace("SHOP/", f"{shop.origin}/") + more)
    return serve("--edit")


def post(server, route, status=200, **body):
    response = server.request("POST", f"{ROUTE}/{route}", json=body)
    assert response.status_code == status, response.text
    if "event-stream" not in response.headers["content-type"]:
        return response.json()
    return [json.loads(line[6:]) for line in response.text.split("\n") if line.startswith("data: ")][-1]


def decide(server, waiting, approved, trial="t"):
    return post(server, f"trials/{trial}/approvals/{waiting['approvals'][0]['id']}", approved=approved)


def refunds(shop):
    return [one.body["amount"] for one in shop.requests if one.path == "/refunds"]


@pytest.mark.slow
def test_a_trial_asks_before_every_write_and_leaves_only_its_cost(project, provider, shop, serve):
    more = f"memory: true\nhitl: {{handler: approve}}\non: {{agentEnd: {{webhook: '{shop.origin}/hook'}}}}\n"
    server = start(project, shop, serve, more + "controls: {maxDailyCostUSD: 100}")
    provider.will(calls(("refund", {"amount": 10})), calls(("refund", {"amount": 80})), says("Done."))
    small = post(server, "trials/t/messages", text="I live in Oslo. Refund it.", draft=CURT)
    assert "Be curt." in provider.last.system and refunds(shop) == []
    assert server.get("/api/approvals") == []
    large = decide(server, small, True)
    assert [one["approvals"][0]["details"]["outsideTrial"] for one in (small, large)] == ["run", "approve"]
    assert (decide(server, large, False)["text"], [one.path for one in shop.requests]) == ("Done.", ["/refunds"])
    assert eventually(lambda: server.said.count("The owner approved 'refund' of a for real, in a trial.") == 1)
    assert project.run("runs", "--json").json == [] and server.get("/api/agents/a/sessions") == []
    assert "Oslo" not in project.run("memory", "list", "agents/a.yaml").out
    assert f"{len(provider.requests) * 0.015:.4f}" in project.run("usage").out

    post(server, "trials/saved/messages", text="Hi")
    assert any("Be kind." in (one.system or "") for one in provider.requests)
    capped = {"edits": [{"setting": ["controls", "maxDailyCostUSD"], "value": 0.01}]}
    assert post(server, "trials/c/messages", text="Hi", draft=capped)["error"]["kind"] == "maxDailyCostUSD"
    broken = {"edits": [{"setting": ["maxSteps"], "value": "many"}]}
    assert (
        "The draft has a problem" in post(server, "trials/t/messages", 422, text="Hi", draft=broken)["error"]["message"]
    )
    assert (
        server.request("POST", f"{ROUTE}/trials/t/messages", server.invite("ann"), json={"text": "Hi"}).status_code
        == 403
    )
    assert server.request("DELETE", f"{ROUTE}/trials/t").status_code == 200
    post(server, "trials/t/messages", 404, text="Hi", continues=True)


def test_a_seat_asks_too_and_a_team_is_kept(project, provider, shop, serve):
    server = start(
        project, shop, serve, "strategy: sequential\nagents: {one: {instructions: A}, two: {instructions: B}}"
    )
    provider.will(says("Noted."), calls(("refund", {"amount": 5})), says("It was not approved."))
    assert decide(server, post(server, "trials/t/messages", text="Refund"), False)["status"] == "completed"
    post(server, "tests", trial="t")
    assert (project.run("test").code, refunds(shop)) == (0, [])


@pytest.mark.slow
def test_a_conversation_is_kept_run_recorded_again_and_removed(project, provider, shop, serve):
    project.write("agents/help/returns.md", "# Refunds\n\nA refund takes five days.\n")
    tests = project.write(
        "agents/a.test.yaml", "# Ours\ntests:\n    - name: 'old'  # first\n      turns: [{say: Hi}]\n"
    )
    server, before = start(project, shop, serve, "rag: {documents: [help/]}\nmemory: true"), tests.read_text()
    subprocess.run(["git", "init", "-q"], cwd=project.root, check=True)
    assert project.run("test", "--record").code == 0
    provider.will(calls(("lookup", {})), calls(("refund", {"amount": 10})), says("Ten is back."))
    provider.will(calls(("refund", {"amount": 80})), says("Eighty is back."))
    decide(server, post(server, "trials/t/messages", text="A refund of 10"), True)
    decide(server, post(server, "trials/t/messages", text="And a refund of 80"), True)
    provider.will(calls(("refund", {"amount": 5})), says("Five is back."))
    server.say("A refund of 5")
    used = len(provider.requests), len(shop.requests)

    offers = post(server, "tests/preview", trial="t")["turns"]
    assert [list(one["turn"]) for one in offers] == [["say"], ["say"], ["approve"]]
    assert offers[0]["expect"] == {
        "calls": ["lookup", {"refund": {"amount": 10}}],
        "asksApproval": False,
        "sources": ["agents/help/returns.md"],
    }
    expect = [one["expect"] for one in offers]
    refusal = post(server, "tests", 400, trial="t", expect=[{"contains": ["Eleven"]}, {}, {}])
    assert "does not have 'Eleven'" in refusal["error"]["message"] and tests.read_text() == before
    expect[2]["contains"] = ["Eighty"]
    assert post(server, "tests", trial="t", name="refunds", expect=expect)["commit"]["status"] == "committed"
    assert post(server, "tests", session="s")["name"] == "A refund of 5"
    assert tests.read_text().startswith(before) and project.run("test").code == 0
    assert (len(provider.requests), len(shop.requests)) == used
    assert SECRET not in tests.read_text() + tests.with_suffix(".recording").read_text()

    unasked = {"edits": [{"setting": ["tools", "refund", "askWhen"], "value": False}]}
    failed = post(server, "tests/run", draft=unasked, names=["refunds"])["tests"][0]
    assert (failed["status"], failed["differences"][0]["expected"]) == ("failed", {"asksApproval": ["refund"]})
    stale = post(server, "tests/run", draft=CURT)["tests"][0]
    assert stale["status"] == "stale" and "+ Be curt." in stale["differences"][0]["detail"]

    post(server, "trials/d/messages", text="Hi", draft=CURT)
    assert "save the draft" in post(server, "tests", 409, trial="d")["error"]["message"]
    project.write("agents/a.yaml", (project.root / "agents/a.yaml").read_text().replace("Be kind.", "Be curt."))
    post(server, "tests", trial="d")
    provider.will(says("What."))
    again = post(server, "tests/record", names=["old"])["tests"][0]
    assert (stale["turns"][0]["answer"], again["turns"][0]["answer"], again["status"]) == ("Hello.", "What.", "passed")
    for name in ("refunds", "A refund of 5", "Hi"):
        post(server, "tests/remove", name=name)
    assert tests.read_text() == before and project.run("test").code == 0
    assert [one["name"] for one in server.get(f"{ROUTE}/tests")["tests"]] == ["old"]


def test_keeping_a_trial_waits_for_the_end_of_its_answer(project, provider, serve):
    project.agent()
    server, release = serve("--edit"), threading.Event()
    provider.will(says("Hello."), says("Goodbye.", release))
    post(server, "trials/t/messages", text="Hi")
    post(server, "tests/preview", trial="t")
    with ThreadPoolExecutor() as threads:
        threads.submit(post, server, "trials/t/messages", text="Bye")
        eventually(lambda: len(provider.requests) == 2)
        preview = threads.submit(post, server, "tests/preview", trial="t")
        wait([preview], 0.3)
        release.set()
        assert [turn["answer"] for turn in preview.result()["turns"]] == ["Hello.", "Goodbye."]


def test_recording_again_keeps_to_the_daily_cap(project, provider, serve):
    project.agent("price: {input: 0, output: 10000}\ncontrols: {maxDailyCostUSD: 0.12}")
    project.write(
        "agents/a.test.yaml", "tests:\n" + "".join(f"- {{name: {n}, turns: [{{say: Hi}}]}}\n" for n in "abcd")
    )
    server = serve("--edit")
    assert "Only 3 of 4" in post(server, "tests/record", 409, names=list("abcd"))["error"]["message"]
    assert "Nothing was recorded" in post(server, "tests/record", 409, names=["a"])["error"]["message"]
    assert len(provider.requests) == 3
    assert [one["status"] for one in post(server, "tests/run")["tests"]] == ["passed"] * 3 + ["stale"]


def test_the_cost_of_a_chart_comes_first_and_the_baseline_is_measured_once(project, provider, serve):
    provider.otherwise = obedient
    project.agent("traitScale: fine\npersonality: {agreeableness: 0.9}\nprice: {input: 1, output: 1}")
    server = serve("--edit")
    first = post(server, "personality/estimate")
    assert first["costUSD"] > 0 and provider.requests == [] and post(server, "personality/chart")["chart"] is None
    post(server, "personality/measure", 400)
    assert post(server, "personality/chart", seat="renamed")["seat"] == ""
    post(server, "personality/estimate", 400, seat="renamed")
    chart = post(server, "personality/measure", confirmed=True)["chart"]
    assert len(provider.requests) == first["calls"] and chart["traits"]["agreeableness"]["measured"] > 0.7
    assert post(server, "personality/estimate")["calls"] == first["calls"] / 2
    outdated = [post(server, "personality/chart", draft=draft)["chart"]["isOutdated"] for draft in ({}, CURT)]
    assert outdated == [False, True]


def test_a_draft_has_its_own_documents(project, serve):
    project.write("agents/old/apples.md", "# Apples\n\nApples are red.")
    project.write("agents/new/pears.md", "# Pears\n\nPears are green.")
    project.agent("rag: {documents: [old/]}")
    server = serve("--edit")
    server.say("Apples?")
    draft = {"edits": [{"setting": ["rag", "documents"], "value": ["new/"]}]}
    sources = post(server, "trials/t/messages", text="Pears?", draft=draft)["sources"]
    assert [one["source"] for one in sources] == ["agents/new/pears.md"]
    assert run_sql(project, "SELECT DISTINCT source FROM passages") == [("agents/old/apples.md",)]
