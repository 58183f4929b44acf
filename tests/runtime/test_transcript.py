"""A conversation keeps every turn, in order, with how it ended and what it did."""

import asyncio
import base64
import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import runner
from runner.store.postgres import PostgresDatabase
from tests.channels.test_webhook import agent as webhook_agent
from tests.channels.test_webhook import post
from tests.releases.keeping import WEBHOOK_SECRET, unpack
from tests.support.provider import calls, fails, says
from tests.support.serving import eventually
from tests.support.shop import paid, refund_tool, refunds
from tests.support.store import run_sql
from tests.support.teams import seats, sent, team_model

LIST, SESSION = "/api/agents/a/sessions", "/api/agents/a/sessions/s"
UNASKED = "askWhen: false"
PAY = calls(("refund", {"amount": 80}))
PNG = base64.b64encode(b"\x89PNG....").decode()


@pytest.fixture
def shop(second_provider):
    return second_provider


def endings(server, token=None):
    return [(turn["text"], turn["result"]["status"]) for turn in server.get(SESSION, token)]


def writes(turn):
    return [(one.get("agent"), one["name"], one["outcome"]) for one in turn["result"].get("writes", [])]


def test_a_seats_write_outlasts_a_failure_and_a_prune(project, provider, shop, serve, either_store):
    project.agent(refund_tool(shop, UNASKED) + "strategy: sequential\n" + seats("payer", "writer"))
    provider.otherwise = team_model(payer=[PAY, says("A draft.")], writer=[fails(400), says("Sorted.")])
    server = serve()
    ann = server.invite("ann")
    server.say("Refund me", ann)
    (turn,) = before = server.get(SESSION, ann)
    assert (turn["result"]["status"], writes(turn)) == ("failed", [("payer", "refund", "done")])
    assert not any(word in json.dumps(turn) for word in ("amount", "refunded", "draft"))
    assert project.run("runs", "prune", "--days", 0).code == 0 and server.get(SESSION, ann) == before
    server.say("Well?", ann)
    assert 'refund {"amount": 80, "note": ""}, by payer. It was done' in sent(provider, "payer")[-1]


def test_a_delegates_write_is_told_in_an_unnamed_conversation(project, provider, shop):
    project.agent("instructions: clerk" + refund_tool(shop, UNASKED), name="agents/_clerk.yaml")
    session = runner.load(project.agent("tools: {clerk: {agent: _clerk.yaml}}")).session()
    provider.will(calls(("clerk", {"task": "Pay"})), PAY, fails(400), fails(400))
    assert [one["outcome"] for one in session.generate("Refund me").writes] == ["done"]
    session.generate("Well?")
    assert "by clerk. It was done" in provider.last.said[-2][1]


@pytest.mark.parametrize(("outcome", "told"), [("done", "It was done"), ("unknown", "may or may not")])
def test_a_killed_turn_is_interrupted_and_has_its_writes(project, provider, shop, serve, either_store, outcome, told):
    agent = project.agent(refund_tool(shop, UNASKED))
    provider.will(PAY, says(threading.Event()))
    if outcome == "unknown":
        shop.will(says(threading.Event()))
    with project.start(agent, "Refund me", "--session", "s") as process:
        eventually(lambda: shop.requests and (outcome == "unknown" or provider.requests[1:]))
        process.kill()
    if either_store:
        run_sql(project, "DELETE FROM processes")
    server = serve()
    (turn,) = server.get(SESSION)
    assert (turn["result"]["status"], writes(turn)) == ("interrupted", [(None, "refund", outcome)])
    provider._answers.clear()
    server.say("Well?")
    assert [role for role, _ in provider.last.said] == ["user", "assistant", "user"]
    assert told in provider.last.said[1][1]
    server.request("DELETE", SESSION)
    assert [run["status"] for run in server.get("/api/runs")] == ["completed", "aborted"]
    assert project.run("approvals", "list", "--json").json == []


def test_a_failed_question_stays_with_its_files_and_is_not_said_twice(project, provider, serve):
    project.agent()
    server, typed = serve(), "Look.\n\nThe attached file a.txt:\n\nsays this"
    files = [{"name": "a.png", "base64": PNG}, {"name": "a.txt", "base64": base64.b64encode(b"Words").decode()}]
    provider.will(fails(400))
    server.say(typed, attachments=files)
    server.say("Again")
    failed, _ = server.get(SESSION)
    assert (failed["text"], failed["attachments"]) == (typed, ["a.png"])
    assert failed["textFiles"] == [{"name": "a.txt", "text": "Words"}] and failed["message"].endswith("\n\nWords")
    assert "It went wrong." in failed["result"]["error"]["message"] and failed["sentAt"]
    assert provider.last.said == [("user", "Again")]


def test_trimming_takes_nothing_from_the_person(project, provider, serve, either_store):
    project.agent("history: {maxTokens: 1, minKeepSends: 1}")
    server = serve()
    for text in "abc":
        server.say(text)
    assert [text for role, text in provider.last.said if role == "user"] == ["b", "c"]
    assert [text for text, _ in endings(server)] == ["a", "b", "c"] and server.get(LIST)[0]["title"] == "a"
    assert run_sql(project, "SELECT COUNT(*) FROM exchanges WHERE in_view = 1") == [(1,)]


def test_a_turn_that_waits_keeps_its_place(project, provider, shop, serve, either_store):
    project.agent(refund_tool(shop))
    server = serve()
    ann = server.invite("ann")
    provider.will(PAY, says("Nine."), fails(400))
    (request,) = server.say("Refund me", ann)[-1]["approvals"]
    server.say("When do you open?", ann)
    assert server.get(LIST, ann)[0]["waiting"]
    project.run("approvals", "approve", request["id"])
    assert endings(server, ann) == [("Refund me", "failed"), ("When do you open?", "completed")]
    assert writes(server.get(SESSION, ann)[0]) == [(None, "refund", "done")] and not server.get(LIST, ann)[0]["waiting"]
    server.say("Thanks", ann)
    assert [text for role, text in provider.last.said if role == "user"] == ["Refund me", "When do you open?", "Thanks"]


def test_deleting_a_conversation_that_waits_withdraws_its_request(project, serve, either_store):
    project.agent("hitl: {approvals: {beforeReturn: true}}")
    server = serve()
    waiting = server.say("Hi")[-1]
    assert [(one["title"], one["waiting"]) for one in server.get(LIST)] == [("Hi", True)]
    assert server.request("DELETE", SESSION).status_code == 200
    assert project.run("approvals", "list", "--json").json == []
    assert project.run("approvals", "approve", waiting["approvals"][0]["id"]).code == 2
    assert project.run("resume", waiting["runId"]).code == 3 and server.get(LIST) == []


def test_deleting_stops_the_answer_and_it_stays_deleted(project, provider, serve):
    project.agent()
    server = serve()
    provider.will(says("Half", threading.Event()))
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(server.say, "Hi")
        eventually(lambda: provider.requests)
        assert endings(server) == [("Hi", "running")]
        assert server.request("DELETE", SESSION).status_code == 200
        result = answer.result()[-1]
    assert (result["status"], result["error"]["kind"]) == ("aborted", "deleted")
    assert "was deleted" in project.run("resume", result["runId"]).err
    assert server.get(LIST) == server.get(SESSION) == []


@pytest.mark.parametrize("goes_on", [True, False])
def test_deleting_stops_another_process_before_it_writes(project, provider, shop, serve, either_store, goes_on):
    agent, server, held = project.agent(refund_tool(shop, UNASKED)), serve(), threading.Event()
    provider.will(answer := calls(("refund", {"amount": 80})))
    answer.parts.insert(0, held)
    with project.start(agent, "Refund me", "--session", "s", "--json") as process:
        eventually(lambda: provider.requests)
        assert server.request("DELETE", SESSION).status_code == 200
        if goes_on:
            held.set()
        assert json.loads(process.communicate()[0])["status"] == "aborted"
    assert (paid(shop), server.get(LIST)) == ([], [])


@pytest.mark.parametrize("limit", ["", "controls: {maxTotalTokens: 40}"])
def test_a_middle_seats_draft_is_not_the_teams_answer(project, provider, limit):
    provider.otherwise = team_model(b=says(*["A draft"] * 50, finish="length"))
    result = project.run(project.agent(seats("a", "b", "c", b=limit)), "Hi", "--json").json
    assert (result["status"], result["text"]) == ("stopped", "") and result["error"]["message"]


def test_prune_says_that_conversations_stay_and_can_delete_them(project, provider, shop, either_store):
    agent = project.agent(refund_tool(shop))
    project.run(agent, "Hi", "--session", "old")
    provider.otherwise = refunds(80)
    project.run(agent, "Refund me", "--session", "waits")
    assert "agentrun runs prune --days 0 --conversations" in project.run("runs", "prune", "--days", 0).err
    assert "Deleted 0 conversations" in project.run("runs", "prune", "--conversations").out
    assert "Deleted 1 conversation." in project.run("runs", "prune", "--days", 0, "--conversations").out
    assert run_sql(project, "SELECT name FROM conversations JOIN exchanges ON conversation_id = id") == [("waits",)]
    assert run_sql(project, "SELECT COUNT(*) FROM exchanges") == [(1,)]


def test_forgetting_an_id_that_nobody_has_is_an_error(project, either_store):
    agent = project.agent()
    project.run(agent, "Hi", "--user", "ann")
    project.run("runs", "prune", "--days", 0)
    wrong, right = (project.run("memory", "forget", agent, "--user", user) for user in ("Ann", "ann"))
    assert (wrong.code, "Nothing was found about 'Ann'" in wrong.err) == (2, True)
    assert (right.code, "Deleted what was left" in right.err) == (0, True)


def test_every_way_in_says_what_was_done_before_a_failure(project, provider, shop, serve):
    path = webhook_agent(project, more=refund_tool(shop, UNASKED))
    server, told = serve(), "So far, refund was done."
    provider.will(*[PAY, fails(400)] * 3)
    assert told in project.run(path, "Refund me").err
    assert told in str(post(server, sender="ann", chat="team", text="Refund me").json())
    asked = {"model": "a", "messages": [{"role": "user", "content": "Refund me"}]}
    assert told in server.request("POST", "/v1/chat/completions", json=asked).text
    post(server, sender="bob", chat="team", text="Well?")
    assert ("tool", '{"refunded": true}') in provider.last.said


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("more", "then", "told"),
    [
        ("hitl: {approvals: {beforeReturn: true}}", says("Paid."), "So far, refund was done. The rest is waiting"),
        ("", says("Half", finish="length"), "Half\n\nSo far, refund was done."),
    ],
)
def test_an_openai_client_reads_of_a_write_behind_an_unfinished_answer(
    project, provider, shop, serve, more, then, told, stream
):
    project.agent(refund_tool(shop, UNASKED) + more)
    provider.will(PAY, then)
    asked = {"model": "a", "messages": [{"role": "user", "content": "Refund me"}], "stream": stream}
    lines = serve().request("POST", "/v1/chat/completions", json=asked).text.splitlines()
    choices = [json.loads(line.removeprefix("data:"))["choices"][0] for line in lines if "choices" in line]
    assert "".join(one["delta" if stream else "message"].get("content") or "" for one in choices).startswith(told)


def test_a_rejection_while_the_file_is_gone_reaches_both_views(project, provider, shop, serve, either_store):
    path = project.agent(refund_tool(shop))
    provider.will(PAY)
    (request,) = project.run(path, "Refund me", "--session", "s", "--user", "ann", "--json").json["approvals"]
    (project.root / path).unlink()
    project.run("approvals", "reject", request["id"])
    project.agent(refund_tool(shop))
    server = serve()
    ann = server.invite("ann")
    assert server.get(SESSION, ann)[0]["result"]["toolCalls"][0]["error"] == "Not run: it was not approved."
    server.say("Well?", ann)
    assert "Not run: it was not approved." in dict(provider.last.said)["tool"]


def test_a_rejected_call_is_not_said_to_have_failed(project, provider, shop):
    provider.will(PAY)
    (request,) = project.run(project.agent(refund_tool(shop)), "Refund me", "--json").json["approvals"]
    rejected = project.run("approvals", "reject", request["id"], "--reason", "Too late")
    for shown in (rejected.err, project.run("runs", "show", request["runId"]).out):
        assert "refund was not run, because it was not approved. Too late" in shown and "failed" not in shown


def test_turns_from_a_release_say_what_is_known_of_them(project, provider, serve, monkeypatch):
    unpack("2", project)
    monkeypatch.setenv("MODEL_URL", provider.url)
    token = (project.root / "link.txt").read_text().strip().partition("token=")[2]
    server, session = serve(), "/api/agents/shop/sessions/spring"
    before = server.get(session, token)
    assert (before[0]["text"], before[0]["result"]["status"]) == ("My cat is called Biscuit.", "completed")
    project.run("runs", "prune", "--days", 0)
    assert server.get(session, token) == before and before[0]["sentAt"]
    # As a prune by that release left it.
    run_sql(project, "UPDATE exchanges SET result = NULL, sent_at = NULL")
    assert server.get(session, token)[0]["result"] == {"status": "unknown", "text": "Noted."}


def test_an_answer_that_a_release_held_back_is_listed_as_waiting(project, provider, serve, monkeypatch):
    unpack("3ef8148", project)
    monkeypatch.setenv("MODEL_URL", provider.url)
    monkeypatch.setenv("WEBHOOK_SECRET", WEBHOOK_SECRET)
    server, sessions = serve(), "/api/agents/letters/sessions"
    assert [(one["title"], one["waiting"]) for one in server.get(sessions)] == [("Write to Ann.", True)]
    project.run("approvals", "approve", server.get(f"{sessions}/post")[0]["result"]["approvals"][0]["id"])
    assert [turn["result"]["text"] for turn in server.get(f"{sessions}/post")] == ["Dear Ann."]


def test_a_callers_history_reaches_the_model_as_it_was_sent(project, provider, serve):
    project.agent()
    said = [("user", "One"), ("user", "Two")]
    body = {"model": "a", "messages": [{"role": role, "content": text} for role, text in said]}
    serve().request("POST", "/v1/chat/completions", json=body)
    assert provider.last.said == said


def test_a_stop_during_any_statement_leaves_no_run_looking_crashed(project, on_postgres, monkeypatch):
    agent, real = runner.load(project.agent()), PostgresDatabase._run

    async def stopped_during(number):
        statements = itertools.count()

        def run(database, work):
            if next(statements) == number:
                asyncio.get_running_loop().call_soon(turn.cancel)
            return real(database, work)

        with monkeypatch.context() as patch:
            patch.setattr(PostgresDatabase, "_run", run)
            turn = asyncio.ensure_future(agent.session(f"s{number}").agenerate("Hi"))
            await asyncio.wait([turn])
        return turn.cancelled()

    number = 0
    while asyncio.run(stopped_during(number)):
        number += 1
    assert {run["status"] for run in project.run("runs", "--json").json} == {"aborted", "completed"}
