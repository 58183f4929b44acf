"""A run outlives its request: following it, stopping it, sending it again and trying it again."""

import base64
import json
import os
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.support.provider import calls, fails, says
from tests.support.serving import eventually
from tests.support.shop import paid, refund_tool
from tests.support.teams import seats, team_model

SESSION = "/api/agents/a/sessions/s"


@contextmanager
def reading(server, path, token=None, body=None):
    headers = {"authorization": f"Bearer {token or server.token}"}
    with server.stream("GET" if body is None else "POST", SESSION + path, headers, json=body) as response:
        assert response.status_code == 200, response.read()
        yield (json.loads(line[6:]) for line in response.iter_lines() if line.startswith("data: "))


def until_text(events):
    return next(event["text"] for event in events if event["type"] == "text")


def begin(server, token=None, **body):
    """Hangs up at the first word, and gives the run's id."""
    with reading(server, "/messages", token, {"text": "Hi", **body}) as events:
        run_id = next(events)["runId"]
        until_text(events)
    return run_id


def retry(server, run_id, token=None):
    with reading(server, f"/runs/{run_id}/retry", token, {}) as events:
        return list(events)[-1]


def test_a_run_is_followed_from_its_start_and_stopped_only_by_its_person_or_the_owner(project, provider, serve):
    project.agent()
    server, go_on = serve(), threading.Event()
    ann, bob = server.invite("ann"), server.invite("bob", "chat,approve")
    provider.will(says("One", go_on, " two."), says("Three", 60), says("Four", 60))
    run_id = begin(server, ann, id="m1")
    assert server.get(f"{SESSION}/state", ann)["answering"] == [{"runId": run_id, "text": "Hi", "attachments": []}]
    for method, path in (("GET", f"{SESSION}/runs/{run_id}/events"), ("POST", f"/api/runs/{run_id}/stop")):
        assert server.request(method, path, bob).status_code == 404
    assert server.request("POST", f"{SESSION}/stop", bob).json() == {"stopped": False}
    with (
        reading(server, f"/runs/{run_id}/events", ann) as tab,
        reading(server, "/messages", ann, {"text": "Hi", "id": "m1"}) as sent_again,
    ):
        go_on.set()
        for events in (tab, sent_again):
            assert [event["text"] for event in events if "text" in event] == ["One", " two.", "One two."]
    assert server.say("Hi", ann, id="m1")[-1]["text"] == "One two." and len(provider.requests) == 1
    assert server.get(f"{SESSION}/state", ann)["answering"] == []
    for stopper, words in ((ann, "Three"), (None, "Four")):
        run_id = begin(server, ann)
        with reading(server, f"/runs/{run_id}/events", ann) as events:
            assert server.request("POST", f"/api/runs/{run_id}/stop", stopper).json() == {"stopped": True}
            assert list(events)[-1]["status"] == "aborted"
        assert server.get(SESSION, ann)[-1]["result"]["text"] == words


@pytest.mark.slow
def test_another_server_follows_and_stops_by_the_store(project, provider, serve, either_store):
    project.agent()
    one, other, go_on = serve(), serve(), threading.Event()
    provider.will(says("One", go_on, " two."), says("Three", 60), says(0.2, "Once."), says("Cut", 60))
    run_id = begin(one, id="m1")
    with reading(other, "/messages", body={"text": "Hi", "id": "m1"}) as events:
        assert next(events)["runId"] == run_id
        go_on.set()
        assert list(events)[-1]["text"] == "One two."
    with reading(other, f"/runs/{begin(one)}/events") as events:
        assert other.request("POST", f"{SESSION}/stop").json() == {"stopped": True}
        assert list(events)[-1]["status"] == "aborted"
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda server: server.say("Both", id="m2")[-1]["text"], (one, other))) == ["Once."] * 2
    assert len(provider.requests) == 3
    # In PostgreSQL, a dead process is known only once its heartbeat is overdue.
    if "AGENTRUN_DATABASE_URL" not in os.environ:
        with reading(other, f"/runs/{(run_id := begin(one))}/events") as events:
            one.close()
            assert list(events)[-1]["status"] == "interrupted"
        assert retry(other, run_id)["text"] == "Hello."


def test_a_run_that_an_approval_carries_on_is_followed_and_stopped(project, provider, second_provider, serve):
    project.agent(refund_tool(second_provider))
    provider.will(calls(("refund", {"amount": 80})), says("It is", 60))
    server = serve()
    ann = server.invite("ann")
    waiting = server.say("Refund me", ann)[-1]
    with ThreadPoolExecutor() as pool:
        path = f"/api/approvals/{waiting['approvals'][0]['id']}"
        decided = pool.submit(server.request, "POST", path, json={"approved": True})
        eventually(lambda: provider.requests[1:])
        with reading(server, f"/runs/{waiting['runId']}/events", ann) as events:
            assert until_text(events) == "It is"
            server.request("POST", f"{SESSION}/stop", ann)
            assert [write["outcome"] for write in list(events)[-1]["writes"]] == ["done"]
    assert decided.result().json()["status"] == "aborted"


def test_trying_again_keeps_the_files_and_repeats_no_write(project, provider, second_provider, serve):
    project.agent(refund_tool(second_provider, "askWhen: false"))
    server = serve()
    ann = server.invite("ann")
    files = {"a.txt": b"Water daily.", "a.png": b"\x89PNG1234"}
    attachments = [{"name": name, "base64": base64.b64encode(data).decode()} for name, data in files.items()]
    provider.will(fails(400), calls(("refund", {"amount": 5})), fails(401), says("Refunded."), fails(400))
    events = server.say("Refund me", ann, attachments=attachments)
    assert "It went wrong" not in str(events) and "whoever looks after" in events[-1]["error"]["message"]
    project.agent(refund_tool(second_provider, "askWhen: false") + "instructions: Mended.")
    second = retry(server, events[-1]["runId"], ann)
    assert provider.requests[1].said == provider.requests[0].said and provider.last.system.endswith("Mended.")
    assert [retry(server, second["runId"], ann)["text"] for _ in range(2)] == ["Refunded."] * 2
    assert retry(server, events[-1]["runId"], ann)["text"] == "Refunded." and paid(second_provider) == [5]
    failed, whole = server.get(SESSION, ann)
    assert failed["isRetried"] and all(failed[name] == whole[name] for name in ("text", "attachments", "textFiles"))
    old = server.say("Again")[-1]
    assert "It went wrong" in old["error"]["message"] and server.say("Other")[-1]["text"] == "Hello."
    assert server.request("POST", f"{SESSION}/runs/{old['runId']}/retry").status_code == 409


def test_seats_notes_are_withheld_with_the_answer(project, provider, serve):
    team = seats("a", "b") + "conversations: {showSeatNotes: true}\n"
    project.agent(team)
    provider.otherwise, server = team_model(), serve()
    ann = server.invite("ann")
    run_id = server.say("Hi", ann)[-1]["runId"]
    for result in (server.get(SESSION, ann)[0]["result"], server.get(f"/api/runs/{run_id}", ann)):
        assert [(call["output"], call.get("input")) for call in result["agentCalls"]] == [
            ("<a 1>", None),
            ("<b 1>", None),
        ]
    project.agent(team + "hitl: {approvals: {beforeReturn: true}}")
    assert "<b 2>" not in str(server.say("Hi", ann)) and len(provider.requests) == 4
    assert "shows nothing" in project.run("validate", project.agent("conversations: {showSeatNotes: true}")).err


@pytest.mark.slow
def test_a_stalled_reader_holds_up_neither_the_run_nor_a_shutdown_that_waits_for_it(project, provider, serve):
    project.agent()
    server, go_on = serve(), threading.Event()
    provider.will(says("One", *["x" * 200_000] * 20, go_on, "End."))
    run_id = begin(server)
    with socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stalled.connect(("127.0.0.1", int(server.url.rpartition(":")[2])))
        head = f"Host: localhost\r\nAuthorization: Bearer {server.token}"
        stalled.sendall(f"GET {SESSION}/runs/{run_id}/events HTTP/1.1\r\n{head}\r\n\r\n".encode())
        stalled.recv(1)
        server.process.send_signal(signal.SIGTERM)
        eventually(lambda: "for 1 answer to finish" in server.said)
        go_on.set()
        assert server.process.wait(25) == 0
    assert project.run("runs", "--json").json[0]["status"] == "completed"


def test_a_transcript_is_read_in_parts_and_its_end_reaches_back_to_what_waits(project, provider, serve):
    project.agent("tools: {pay: {description: Pay., returns: ok, askWhen: true}}")
    server, route = serve(), "/api/agents/a/sessions/s"
    provider.will(says("One."), calls(("pay", {})))
    for text in "abcd":
        server.say(text)

    def read(query):
        return "".join(row["text"] for row in server.get(f"{route}?{query}"))

    assert [row["position"] for row in server.get(route)] == [1, 2, 3, 4]
    assert [read(query) for query in ("after=2", "last=9", "last=1", "last=1&after=2")] == ["cd", "abcd", "bcd", "cd"]
    server.request("POST", f"/api/approvals/{server.get('/api/approvals')[0]['id']}", json={"approved": True})
    assert read("last=1") == "d" and server.request("GET", f"{route}?last=all").status_code == 400
