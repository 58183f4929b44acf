"""Who may decide a request for approval, what is kept of the decision, and what came of it."""

import asyncio
import threading

import pytest

import runner
from runner.cli.project_store import project_here
from runner.store.approvals import Approvals
from tests.support.provider import calls, fails, says
from tests.support.serving import eventually
from tests.support.shop import paid, refund_tool, refunds
from tests.support.store import run_sql

pytestmark = pytest.mark.usefixtures("either_store")


@pytest.fixture
def shop(second_provider, provider):
    provider.otherwise = refunds(80)
    return second_provider


def asked(project, agent, *flags, message="Refund me"):
    outcome = project.run(agent, message, "--json", *flags)
    assert outcome.code == 4, outcome.err
    return outcome.json["approvals"][0]


def test_a_withdrawn_request_cannot_be_approved_or_carried_on(project, shop):
    request = asked(project, project.agent(refund_tool(shop)))
    asyncio.run(Approvals(project_here()[1]).withdraw(request["runId"], "Its conversation was deleted."))
    assert project.run("approvals", "--json").json == []
    assert project.run("approvals", "approve", request["id"]).code == 2
    assert (project.run("resume", request["runId"]).code, paid(shop)) == (3, [])


def record_of(project, request):
    return next(
        one
        for one in project.run("runs", "show", request["runId"], "--json").json["approvals"]
        if one["id"] == request["id"]
    )


def decide(server, request, token=None, approved=True, **more):
    return server.request("POST", f"/api/approvals/{request['id']}", token, json={"approved": approved, **more})


def test_who_when_where_why_and_the_edit_are_on_record_until_that_user_is_forgotten(project, shop):
    agent = project.agent(refund_tool(shop) + "provenance: true\nhitl: {approvers: ravindra}")
    request = asked(project, agent, "--user", "ana")
    assert 'Asked by ana, who wrote: "Refund me"' in project.run("approvals").out
    flags = "--by", "ravindra", "--reason", "Half is fair.", "--set", "amount=40", "--json"
    outcome = project.run("approvals", "approve", request["id"], *flags)
    assert outcome.json["toolCalls"][0]["args"]["amount"] == 40 and paid(shop) == [40]
    assert "refund: Approved with changes by ravindra. It was done." in outcome.err
    kept, shown = record_of(project, request), project.run("runs", "show", request["runId"]).out
    assert (kept["decidedBy"], kept["decidedVia"], kept["outcome"]) == ("ravindra", "command line", "done")
    assert all(words in shown for words in ("by ravindra", "command line", "Half is fair.", '"amount": 40'))
    (logged,) = [one["payload"] for one in project.run("audit", "export").lines if one.get("kind") == "approvalDecided"]
    assert [logged[key] for key in ("decidedBy", "decidedAt", "fingerprint")] == [
        "ravindra",
        kept["decidedAt"],
        request["fingerprint"],
    ]
    assert "no longer on their decisions" in project.run("memory", "forget", agent, "--user", "ravindra", "--yes").err
    assert record_of(project, request)["decidedBy"] == "a forgotten user"
    left = project.run("runs", "show", request["runId"], "--json").out + project.run("audit", "export").out
    assert "ravindra" not in left and project.run("audit", "verify").code == 0


def test_a_fingerprint_that_does_not_match_decides_nothing(project, provider, shop):
    provider.otherwise = refunds(80, 90)
    first, second = project.run(project.agent(refund_tool(shop)), "Go", "--json").json["approvals"]
    refused = project.run("approvals", "approve", first["id"], "--fingerprint", second["fingerprint"])
    assert (refused.code, paid(shop)) == (2, []) and "nothing was decided" in refused.err
    project.run("approvals", "approve", first["id"], "--fingerprint", first["fingerprint"])
    assert paid(shop) == [80]


def test_a_yes_to_something_else_than_what_would_run_does_not_count(project, shop):
    request = asked(project, project.agent(refund_tool(shop)))
    run_sql(project, """UPDATE approvals SET request = REPLACE(request, '"amount":80', '"amount":8')""")
    assert "something other" in project.run("approvals", "approve", request["id"]).out and paid(shop) == []


def test_the_message_is_shown_as_the_guardrails_left_it(project, shop):
    agent = project.agent(refund_tool(shop) + "guardrails: {input: [pii-redaction]}")
    message = asked(project, agent, message="Refund jo@example.org")["message"]
    assert message.startswith("Refund ") and "jo@" not in message


@pytest.mark.parametrize(
    ("then", "now", "by", "amounts"),
    [
        ("approvers: [ana, raj]", None, "raj", [80]),
        ("approvers: [ana, raj]", None, "ana", [80]),
        ("approvers: [ana, raj]", None, "eve", []),
        ("approvers: [ana, raj]", None, "", []),
        ("approvers: [raj]", "", "eve", []),
        ("", "approvers: [raj]", "eve", []),
        ("approvers: [raj]", "approvers: [eve]", "eve", []),
        ("selfApproval: false", None, "raj", [80]),
        ("selfApproval: false", None, "Ana", []),
        ("selfApproval: false", None, "", []),
        ("", "selfApproval: false", "ana", []),
    ],
)
def test_the_stricter_of_the_stored_rules_and_todays_says_who_may_decide(project, shop, then, now, by, amounts):
    request = asked(project, project.agent(refund_tool(shop) + f"hitl: {{{then}}}"), "--user", "ana")
    project.agent(refund_tool(shop) + f"hitl: {{{then if now is None else now}}}")
    outcome = project.run("approvals", "approve", request["id"], "--by", by)
    assert (outcome.code, paid(shop)) == (0 if amounts else 2, amounts), outcome.err
    # Nothing is stuck for good.
    assert amounts or project.run("approvals", "reject", request["id"]).code == 0


def test_an_agent_further_down_can_only_narrow_the_approvers(project, provider, shop):
    def clerk(names):
        project.agent(refund_tool(shop) + f"hitl: {{approvers: [{names}]}}", name="agents/_clerk.yaml")

    clerk("raj, kim, eve")
    provider.will(calls(("clerk", {"task": "Refund 80"})))
    path = project.agent("tools: {clerk: {agent: _clerk.yaml}}\nhitl: {approvers: [ana, raj, kim]}")
    assert "eve may not decide" in project.run("validate", path).err
    agent = runner.load(path)
    (request,) = agent.generate("Refund me").approvals
    assert request["message"] == "Refund me"
    clerk("raj, ana")
    for name in ("", "ana", "eve", "kim"):
        with pytest.raises(ValueError, match="Only raj may"):
            agent.decide(request["id"], True, by=name)
    agent.decide(request["id"], True, by="raj", fingerprint=request["fingerprint"])
    assert (paid(shop), record_of(project, request)["decidedVia"]) == ([80], "python")


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ("approvers: ana, handler: approve", "approves every request without them"),
        ("approvers: ana, handler: {judge: {criteria: Small ones.}}", "the judge"),
        ("approvers: ana, timeoutMs: 5, onTimeout: approve", "'onTimeout: approve'"),
        ("approvers: []", "leaves nobody"),
    ],
)
def test_approvers_that_would_not_be_asked_are_an_error(project, more, said):
    outcome = project.run("validate", project.agent(f"hitl: {{{more}}}"))
    assert outcome.code == 2 and said in outcome.err


def test_automatic_decisions_are_marked_and_give_way_to_approvers_added_since(project, shop, monkeypatch):
    result = project.run(project.agent(refund_tool(shop) + "hitl: {handler: approve}"), "Go", "--json").json
    (kept,) = project.run("runs", "show", result["runId"], "--json").json["approvals"]
    assert (kept["decidedBy"], kept["automatic"], kept["outcome"]) == ("file", True, "done")
    request = asked(project, project.agent(refund_tool(shop) + "hitl: {timeoutMs: 60000, onTimeout: approve}"))
    project.agent(refund_tool(shop) + "hitl: {approvers: raj}")
    monkeypatch.setattr("runner.store.approvals.Approval.expired", True)
    assert (project.run("resume", request["runId"]).code, paid(shop)) == (0, [80])
    assert record_of(project, request)["decidedBy"] == "timeout"


@pytest.mark.parametrize(
    ("answer", "code", "amounts"),
    [
        ({"decidedBy": "raj"}, 0, [80]),
        ({"decidedBy": "eve"}, 4, []),
        ({}, 4, []),
        ({"decidedBy": "raj", "fingerprint": "other"}, 0, []),
    ],
)
def test_an_approval_service_must_name_an_approver(project, provider, shop, answer, code, amounts):
    model = provider.otherwise
    provider.otherwise = lambda one: fails(200, {"approved": True, **answer}) if one.path == "/ask" else model(one)
    hitl = f"hitl: {{approvers: raj, handler: {{webhook: '{provider.origin}/ask'}}}}"
    assert (project.run(project.agent(refund_tool(shop) + hitl), "Go").code, paid(shop)) == (code, amounts)


@pytest.mark.parametrize(
    ("shops", "models", "outcome", "said"),
    [
        (None, fails(400), "done", "It was done."),
        (fails(500), None, "failed", "It failed."),
        (says(threading.Event()), None, "unknown", "unknown whether it took effect"),
    ],
)
def test_the_approver_is_told_what_came_of_it(project, provider, shop, shops, models, outcome, said):
    request = asked(project, project.agent(refund_tool(shop, "timeoutMs: 200" * (outcome == "unknown"))))
    shop.otherwise, provider.otherwise = shops or shop.otherwise, models or provider.otherwise
    assert said in project.run("approvals", "approve", request["id"]).err
    assert record_of(project, request)["outcome"] == outcome


def test_a_run_that_is_killed_in_a_write_is_in_the_inbox_and_only_a_person_repeats_it(project, shop):
    agent, arrived = project.agent(refund_tool(shop) + "hitl: {handler: approve}"), threading.Event()
    shop.will(lambda request: arrived.set() or says(threading.Event()))
    with project.start(agent, "Go", "--user", "ana") as process:
        assert arrived.wait(30)
        assert project.run("approvals", "--json").json == []
        process.kill()
    (request,) = eventually(lambda: project.run("approvals", "--json").json)
    assert (request["type"], request["askedBy"], request["details"]["args"]["amount"]) == ("unknownOutcome", "ana", 80)
    assert "unknown whether it took effect" in project.run("runs", "show", request["runId"]).out
    resumed = project.run("resume", request["runId"], "--json").json
    assert ([one["id"] for one in resumed["approvals"]], paid(shop)) == ([request["id"]], [80])
    assert (project.run("approvals", "approve", request["id"]).code, paid(shop)) == (0, [80, 80])
    assert project.run("approvals", "--json").json == []


def test_a_decision_counts_while_another_process_has_the_run(project, provider, shop):
    provider.otherwise, go_on = refunds(80, 90), threading.Event()
    first, second = project.run(project.agent(refund_tool(shop)), "Go", "--json").json["approvals"]
    shop.will(says(go_on, "Paid."))
    with project.start("approvals", "approve", first["id"]) as process:
        eventually(lambda: shop.requests)
        outcome = project.run("approvals", "approve", second["id"])
        go_on.set()
        assert (outcome.code, "Your decision counts" in outcome.err, process.wait()) == (4, True, 0)
    assert (paid(shop), record_of(project, second)["outcome"]) == ([80, 90], "done")


@pytest.mark.parametrize("is_broken", [False, True])
def test_a_request_can_be_rejected_when_its_file_is_gone_or_broken(project, provider, shop, is_broken):
    provider.otherwise = refunds(80, 90)
    request = asked(project, project.agent(refund_tool(shop) + "provenance: true"))
    project.agent("zebra: 1") if is_broken else (project.root / "agents/a.yaml").unlink()
    assert project.run("approvals", "approve", request["id"]).code == 2
    outcome = project.run("approvals", "reject", request["id"], "--by", "raj", "--json")
    assert (outcome.code, outcome.json["status"], project.run("approvals", "--json").json) == (3, "blocked", [])
    decided = [one["payload"] for one in project.run("audit", "export").lines if one.get("kind") == "approvalDecided"]
    assert [one["decidedBy"] for one in decided] == ["raj", "withdrawal"] and project.run("audit", "verify").code == 0


def test_the_server_applies_the_same_rules(project, shop, serve):
    project.agent(refund_tool(shop) + "hitl: {approvers: [ana, raj], selfApproval: false}")
    server = serve()
    ana, raj, eve = (server.invite(name, "chat,approve") for name in ("ana", "raj", "eve"))
    request, gone = (server.say("Refund me", ana, session=name)[-1]["approvals"][0] for name in "st")
    for token, said in ((ana, "other than the person who asked"), (eve, "Only ana or raj"), (None, "personal link")):
        assert said in server.get("/api/approvals", token)[0]["refusal"]
        assert [decide(server, request, token, approved).status_code for approved in (True, False)] == [403, 403]
    assert "Capital and small" in server.get("/api/approvals", server.invite("Raj", "approve"))[0]["refusal"]
    assert decide(server, request, raj, fingerprint=gone["fingerprint"]).json()["error"]["code"] == "wrong_fingerprint"
    assert decide(server, request, raj).status_code == 200
    answer = server.get(f"/api/approvals/{request['id']}", eve)
    assert (answer["decidedBy"], answer["decidedVia"], answer["outcome"]) == ("raj", "api", "done")
    late = decide(server, request, raj, False)
    assert late.status_code == 409 and "Approved by raj. It was done." in late.text and paid(shop) == [80]
    (project.root / "agents/a.yaml").unlink()
    assert [decide(server, gone, token, False).status_code for token in (eve, raj)] == [403, 200]
    assert server.get(f"/api/runs/{gone['runId']}", ana)["status"] == "blocked"


def test_the_owners_read_of_a_colleagues_run_is_in_the_audit_trail(project, provider, serve):
    agent = project.agent()
    server = serve()
    ann = server.invite("ann")
    theirs, own = (server.say("Hi", token)[-1]["runId"] for token in (ann, None))
    server.get(f"/api/runs/{theirs}", ann)
    server.get(f"/api/runs/{own}")
    assert [server.get(f"/api/runs/{theirs}?user=ann")["text"] for _ in range(2)] == ["Hello."] * 2
    (read,) = [one for one in project.run("audit", "export").lines if "kind" in one]
    assert (read["kind"], read["runId"], read["payload"]) == ("runRead", theirs, {"readBy": "owner", "user": "ann"})
    project.run("memory", "forget", agent, "--user", "ann", "--yes")
    assert '"ann"' not in project.run("audit", "export").out and project.run("audit", "verify").code == 0


def test_a_refund_is_reported_though_the_model_then_fails(project, provider, shop):
    provider.will(refunds(80), fails(400))
    outcome = project.run(project.agent(refund_tool(shop, "askWhen: false")), "Go")
    assert outcome.code == 1 and "refund was done" in outcome.err


def test_in_a_users_test_approve_stands_for_someone_who_may(project, provider, shop):
    project.agent(refund_tool(shop) + "hitl: {approvers: raj, selfApproval: false}")
    turns = "[{say: Refund me, expect: {asksApproval: refund}}, {approve: refund, expect: {contains: paid}}]"
    project.write(
        "agents/a.test.yaml",
        f"agent: a.yaml\ntests: [{{name: x, tools: {{refund: {{returns: paid}}}}, turns: {turns}}}]",
    )
    outcome = project.run("test", "--record")
    assert outcome.code == 0, outcome.out + outcome.err
