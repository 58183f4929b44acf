"""What commit 3ef8148 stored carries on, and nothing that it had finished is done again.

Steps are found by a hash of their input, and messages are stored by their field names. If a request is made again here,
a class that goes into the journal has changed its JSON.
"""

import base64
import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

import runner
from tests.releases.keeping import HERE, WEBHOOK_SECRET, post_to_webhook, unpack
from tests.support.provider import claude_says, says

DESK = "agents/desk.yaml"
ALLOWED = says('{"breaksRule": false}')


@pytest.fixture
def kept(project, provider, monkeypatch):
    unpack("3ef8148", project)
    monkeypatch.setenv("MODEL_URL", provider.url)
    monkeypatch.setenv("WEBHOOK_SECRET", WEBHOOK_SECRET)
    return project


def waiting_in(project, agent):
    runs = [run for run in project.run("runs", "--json").json if run["agent"] == f"agents/{agent}.yaml"]
    (run_id,) = [run["runId"] for run in runs if run["status"] == "waiting"]
    (request,) = [one for one in project.run("approvals", "list", "--json").json if one["runId"] == run_id]
    return request["id"]


def approve(project, agent):
    outcome = project.run("approvals", "approve", waiting_in(project, agent), "--json")
    assert outcome.code == 0, outcome
    return outcome.json


def picture(project):
    return base64.b64encode((project.root / "agents/cactus.png").read_bytes()).decode()


def told(request):
    return json.dumps(request.body["messages"])


def test_its_files_load_and_its_recordings_play(kept, provider):
    assert kept.run("validate", "--strict").code == 0
    outcome = kept.run("test")
    assert outcome.code == 0 and "3 of 3 passed" in outcome.out, outcome
    assert not provider.requests


def test_its_history_is_whole(kept):
    runs = kept.run("runs", "--json").json
    assert sorted(run["status"] for run in runs) == ["completed"] * 5 + ["waiting"] * 6
    assert all(kept.run("runs", "show", run["runId"]).code == 0 for run in runs)
    assert kept.run("audit", "verify").code == 0


@pytest.mark.parametrize("store", ["in place", "moved to PostgreSQL"])
def test_an_approved_run_repeats_none_of_its_earlier_steps(request, kept, provider, store):
    if store != "in place":
        request.getfixturevalue("on_postgres")
        assert kept.run("migrate").code == 0
    # A step that ran again would find these.
    kept.write("agents/orders/42.txt", "Changed.")
    kept.write("agents/help/returns.md", "A cactus never goes back.")
    result = approve(kept, "desk")

    (sent,) = provider.requests
    assert not (kept.root / "agents/notes/42.txt").exists()
    assert [call["name"] for call in result["toolCalls"]] == ["read", "write", "refund"]
    read, _, refund = (text for role, text in sent.said if role == "tool")
    assert "One cactus, 80 euros." in read and refund == "Sent."
    assert sent.said[:2] == [("user", "My cactus is called Spike."), ("assistant", "Noted, Bob.")]
    for earlier in ("Thorn", "14 days", "in May", picture(kept), "Look it up.", "Note it down."):
        assert earlier in told(sent)
    # The judge, three calls before the wait, and one after it.
    assert (result["text"], result["usage"]["totalTokens"]) == ("Hello.", 5 * 15)

    provider.will(ALLOWED)
    kept.run(DESK, "--user", "bob", "--session", "spring", "Thanks.")
    # After the judge's. Later requests may tidy memories, which are older each day that this runs.
    assert provider.requests[2].said[-3:-1] == [("tool", "Sent."), ("assistant", "Hello.")]


def test_a_run_rejected_from_python_repeats_none_either(kept, provider):
    result = runner.load(DESK).decide(waiting_in(kept, "desk"), False, reason="Too late.")
    (request,) = provider.requests
    assert result.text == "Hello." and "Too late." in request.said[-1][1]


def test_a_seat_carries_on_where_it_waited(kept, provider):
    result = approve(kept, "team")
    (request,) = provider.requests
    assert "A broken fern." in told(request)
    assert [text for role, text in request.said if role == "tool"] == ['{"total": 80}', "Sent."]
    assert result["text"] == "Hello." and [call["agent"] for call in result["agentCalls"]] == ["reader", "payer"]


def test_a_mood_is_not_picked_again(kept, provider):
    approve(kept, "moody")
    (request,) = provider.requests
    assert "empathetic" in told(request) and request.said[-1] == ("tool", "Sent.")


def test_an_answer_that_waited_is_given_as_it_was_and_keeps_its_signed_thinking(kept, provider):
    assert approve(kept, "letters")["text"] == "Dear Ann." and not provider.requests
    provider.will(claude_says("Dear Bob."))
    kept.run("agents/letters.yaml", "--session", "post", "And to Bob.")
    thinking, text = provider.last.body["messages"][1]["content"]
    assert thinking == {"type": "thinking", "thinking": "Be polite.", "signature": "signed"}
    assert text["text"] == "Dear Ann."


def test_so_is_one_with_a_fixed_form(kept, provider):
    assert approve(kept, "form")["parsed"] == {"team": "billing"} and not provider.requests


@pytest.mark.parametrize(
    ("user", "answers"), [([], ["Noted, owner."]), (["--user", "ann"], ["Noted, Ann."]), (["--user", "new"], [])]
)
def test_sessions_of_one_name_stay_with_their_users(kept, provider, user, answers):
    provider.will(ALLOWED)
    assert kept.run(DESK, *user, "--session", "spring", "And now?").code == 0
    assert [text for role, text in provider.last.said if role == "assistant" and text] == answers


def test_a_session_keeps_its_attachment_tool_calls_and_reasoning(kept, provider):
    provider.will(ALLOWED)
    assert runner.load(DESK).session("spring", user="ann").generate("And now?").status == "completed"
    _, asked, called, result, *_ = provider.last.body["messages"]
    assert "My cat Biscuit ate this." in str(asked) and picture(kept) in str(asked)
    (call,) = called["tool_calls"]
    assert (call["function"]["name"], json.loads(call["function"]["arguments"])) == ("read", {"path": "42.txt"})
    assert called["reasoning_content"] == "Look it up."
    assert result["tool_call_id"] == call["id"] and "One cactus, 80 euros." in result["content"]


@pytest.mark.skipif(os.name == "nt", reason="it was made on Linux, and an index is named by paths as written there")
def test_its_index_is_kept_and_what_an_older_reader_read_is_read_again(kept):
    # A copy has new dates, which count as an edit. Here the store is told that a file of other text is the one it read,
    # so only the reader's version can say that the kept passages are out of date.
    status = kept.write("agents/help/returns.md", "A cactus goes back within 21 days.").stat()
    with closing(sqlite3.connect(kept.root / ".agentrun/store.sqlite", isolation_level=None)) as store:
        where = "WHERE source = 'agents/help/returns.md'"
        ((name, version),) = store.execute(f"SELECT index_name, version FROM documents {where}")
        stamp = f"{version.rsplit(' ', 3)[0]} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}\n"
        store.execute(f"UPDATE documents SET version = ? {where}", (stamp,))
        found = kept.run("search", DESK, "Can a cactus go back?").out
        assert "21 days" in found and "14 days" not in found
        assert store.execute(f"SELECT index_name FROM documents {where}").fetchall() == [(name,)]


def test_its_memories_stay_with_their_users(kept):
    def found(*user):
        listed = kept.run("memory", "export", DESK, *user, "--json").out
        return [word for word in ("Mondays", "Biscuit", "Spike") if word in listed]

    assert [found(), found("--user", "ann"), found("--user", "bob")] == [["Mondays"], ["Biscuit"], ["Spike"]]
    assert "Spike" in kept.run("memory", "search", DESK, "--user", "bob", "what my cactus is called").out


def test_the_server_keeps_its_links_sessions_and_chats(kept, provider, serve):
    server, token = serve(), (kept.root / "link.txt").read_text().strip().partition("token=")[2]
    me = server.get("/api/me", token)
    assert (me["user"], me["rights"]) == ("ann", ["chat", "approve"])
    for caller, title in ((token, "My cat Biscuit ate this."), (server.token, "I water on Mondays.")):
        sessions = server.get("/api/agents/desk/sessions", caller)
        assert [(one["id"], one["title"]) for one in sessions] == [("spring", title)]
        assert title in str(server.get("/api/agents/desk/sessions/spring", caller))

    messages = post_to_webhook(server, "third", sender="boss", approval=waiting_in(kept, "clerk"), approved=True)
    assert ("di", "Hello.") in [(one["chat"], one["text"]) for one in messages]
    (request,) = provider.requests
    assert request.said[-1] == ("tool", "Sent.")

    post_to_webhook(server, "fourth", sender="cy", text="Where is it?")
    assert provider.last.said == [("user", "My order is 42."), ("assistant", "Noted, Cy."), ("user", "Where is it?")]


def test_its_recording_plays_although_arguments_are_now_checked_and_mended_differently(project):
    shutil.copytree(HERE / "3ef8148_checks", project.root, dirs_exist_ok=True)
    assert "1 of 1 passed" in project.run("test").out


def test_its_recording_plays_although_documents_and_tables_are_now_read_differently(project):
    shutil.copytree(HERE / "3ef8148_documents", project.root, dirs_exist_ok=True)
    assert "1500%" in (project.root / "agents/a.test.recording").read_text(encoding="utf-8")
    assert "2 of 2 passed" in project.run("test").out


def test_an_edit_to_a_table_still_makes_its_recording_stale(project):
    import openpyxl

    shutil.copytree(HERE / "3ef8148_documents", project.root, dirs_exist_ok=True)
    book = openpyxl.load_workbook(path := project.root / "agents/stock.xlsx")
    book.active["C2"] = 3.5
    book.save(path)
    outcome = project.run("test")
    assert outcome.code != 0 and "1 of 2 passed" in outcome.out and "3.5 kg" in outcome.out + outcome.err
