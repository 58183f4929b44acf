"""What a guardrail redacts or blocks is not in the store, and the run can still be carried on."""

import base64
import threading

import pytest

from tests.support.provider import calls, says
from tests.support.serving import eventually
from tests.support.shop import paid, refund_tool
from tests.support.store import store_bytes
from tests.support.teams import seats

EMAIL = "jo@example.org"
AUDITED = "provenance: {enabled: true}\n"
PAY = calls(("refund", {"amount": 80}))


def is_kept(project, text=EMAIL):
    return text.encode() in store_bytes(project)


def approve(project, waiting):
    assert waiting["status"] == "waiting"
    return project.run("approvals", "approve", waiting["approvals"][0]["id"], "--json").json


@pytest.mark.parametrize("team", ["", seats("a")], ids=["alone", "team"])
def test_a_message_is_stored_masked_and_its_run_goes_on(project, provider, second_provider, serve, either_store, team):
    # The second check would redact the first one's mask, if it ran again.
    checks = "guardrails: {input: [{words: [email], action: redact}, pii-redaction]}"
    project.agent(AUDITED + team + checks + refund_tool(second_provider))
    server = serve()
    provider.will(PAY)
    file = {"name": "a.txt", "base64": base64.b64encode(f"Ask {EMAIL}".encode()).decode()}
    waiting = server.say(f"I am {EMAIL}", attachments=[file])[-1]
    assert not is_kept(project)
    assert approve(project, waiting)["status"] == "completed"
    assert (paid(second_provider), len(provider.requests), is_kept(project)) == ([80], 2, False)
    (turn,) = server.get("/api/agents/a/sessions/s")
    assert (turn["text"], turn["textFiles"][0]["text"]) == ("I am [EMAIL]", "Ask [EMAIL]")


def test_a_run_that_is_killed_while_a_judge_reads_its_message_is_resumed(project, provider):
    agent = project.agent("guardrails: {input: [pii-redaction, {rule: Be kind.}]}")
    provider.will(says(threading.Event()), says('{"breaksRule": false}'))
    with project.start(agent, f"I am {EMAIL}") as process:
        eventually(lambda: provider.requests)
        process.kill()
    assert not is_kept(project)
    assert project.run("resume", project.run("runs", "--json").json[0]["runId"]).out == "Hello.\n"
    assert provider.last.said == [("user", "I am [EMAIL]")]


@pytest.mark.parametrize("check", ["{words: [zebra]}", "{rule: No animals.}"])
def test_a_blocked_message_leaves_only_its_place(project, provider, serve, either_store, check):
    project.agent(f"{AUDITED}guardrails: {{input: [{check}]}}")
    provider.otherwise = says('{"breaksRule": true}')
    server = serve()
    server.say("A zebra")
    (turn,) = server.get("/api/agents/a/sessions/s")
    assert (turn["text"], turn["result"]["status"], is_kept(project, "A zebra")) == ("[withheld]", "blocked", False)


def test_a_history_that_the_caller_sends_is_stored_masked(project, serve):
    project.agent("guardrails: {input: [pii-redaction]}")
    said = [{"role": role, "content": f"It is {EMAIL}"} for role in ("user", "assistant", "user")]
    assert serve().request("POST", "/v1/chat/completions", json={"model": "a", "messages": said}).status_code == 200
    assert not is_kept(project)


@pytest.mark.parametrize("team", ["", "strategy: hierarchical\n" + seats("a")], ids=["alone", "manager"])
def test_a_reply_is_stored_masked_and_not_asked_for_again(project, provider, second_provider, team):
    held = "hitl: {approvals: {beforeReturn: true}}\nguardrails: [pii-redaction]"
    agent = project.agent(AUDITED + team + held + refund_tool(second_provider, "askWhen: false"))
    provider.will(calls(("refund", {"amount": 80}), text=f"For {EMAIL}."), says(f"I told {EMAIL}."))
    waiting = project.run(agent, "Hi", "--session", "s", "--json").json
    assert not is_kept(project)
    assert approve(project, waiting)["text"] == "I told [EMAIL]."
    assert (paid(second_provider), len(provider.requests), is_kept(project)) == ([80], 2, False)


def test_a_blocked_answer_is_not_kept(project, provider):
    provider.will(says("A zebra"))
    assert project.run(project.agent(f"{AUDITED}guardrails: [{{words: [zebra]}}]"), "Hi", "--session", "s").code == 3
    assert not is_kept(project, "A zebra")


def test_a_tools_argument_is_kept_only_while_its_run_can_go_on(project, provider, second_provider, either_store):
    agent = project.agent(AUDITED + "guardrails: {tools: [pii-redaction]}" + refund_tool(second_provider))
    provider.will(calls(("refund", {"amount": 80, "note": f"For {EMAIL}"})))
    result = approve(project, project.run(agent, "Hi", "--session", "s", "--json").json)
    assert (result["status"], second_provider.last.body["note"]) == ("completed", "For [EMAIL]")
    assert not is_kept(project) and project.run("audit", "verify").code == 0
