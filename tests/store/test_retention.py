"""`conversations.keepDays`."""

import asyncio
import base64
import datetime
import os
import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import runner
from runner.core.events import ignore
from runner.core.principal import Principal
from runner.runtime.host import AgentHost
from runner.server.website.visitors import visitor_in
from runner.store import retention
from runner.store.sqlite import SqliteDatabase
from tests.diff.test_diff import edit, git
from tests.handover.support import ASKS, notices, staff
from tests.server.test_auth import PAY
from tests.server.test_avatars import RED, png
from tests.support.bubble import SECRET, signed
from tests.support.provider import calls, says
from tests.support.serving import eventually
from tests.support.store import run_sql, store_bytes

KEEP = "conversations: {keepDays: 90}"


def age(project, days, names=None):
    """Set back all conversations and runs, or those of some names."""
    then = (datetime.datetime.now().astimezone() - datetime.timedelta(days)).isoformat()
    which = "TRUE" if names is None else "{} IN ('" + "', '".join(names) + "')"
    run_sql(
        project,
        f"""UPDATE conversations SET used_at = '{then}' WHERE {which.format("name")};
        UPDATE call_totals SET day = '{then[:10]}';
        UPDATE runs SET started_at = '{then}', finished_at = CASE WHEN finished_at IS NOT NULL THEN '{then}' END
        WHERE {which.format("session")}""",
    )


def names(project):
    return sorted(name for (name,) in run_sql(project, "SELECT name FROM conversations"))


def test_a_server_erases_every_word_of_old_conversations(project, provider, serve, either_store):
    project.agent(f"{KEEP}\n{PAY}\nprovenance: true\nhandover: {{when: They ask.}}\ncapabilities: {{vision: true}}")
    project.agent(name="agents/other.yaml")
    server, picture = serve(), base64.b64encode(png(RED)).decode()
    provider.will(says("gone-answer"), calls(("pay", {"sum": 31337.5})), ASKS)
    server.say("gone-question", session="plain", attachments=[{"name": "gone-file.png", "base64": picture}])
    server.say("gone-payment", session="waits")
    server.say("gone-complaint", session="staff")
    assert staff(server, notices(server)[0], "messages", text="gone-reply").status_code == 200
    server.request("POST", "/v1/responses", json={"model": "a", "input": "gone-api"})
    for session in ("deleted", "recent", "revived"):
        server.say("gone-deleted" if session == "deleted" else f"kept-{session}", session=session)
    server.request("DELETE", "/api/agents/a/sessions/deleted")
    server.say("kept-other", session="elsewhere", agent="other")
    age(project, 91)
    age(project, 89, ["recent"])
    server.say("Again", session="revived")
    spent, secrets = (
        sorted(map(str, server.get("/api/usage")["rows"])),
        [b"gone-", b"31337.5", b"want a refund", picture.encode()],
    )
    assert all(one in store_bytes(project) for one in secrets)

    second = serve()
    eventually(lambda: "Erased" in second.said and not run_sql(project, "SELECT 1 FROM unscrubbed"))
    assert "Erased 3 conversations and 5 runs" in second.said and "1 of them still waited" in second.said
    assert names(project) == ["elsewhere", "recent", "revived"]
    assert [one for one in secrets if one in store_bytes(project)] == []
    assert (server.get("/api/approvals"), sorted(map(str, server.get("/api/usage")["rows"]))) == ([], spent)
    assert len(server.get("/api/runs")) == 4 and project.run("audit", "verify").code == 0
    # The runs that stay shared the text of the agent's files with those that went.
    stored = {key for (key,) in run_sql(project, "SELECT hash FROM texts")}
    used = [re.search(r'"texts":\[(.*?)\]', given)[1] for (given,) in run_sql(project, "SELECT input FROM runs")]
    assert stored == set(re.findall(r"\w+", " ".join(used)))


def test_the_command_line_erases_before_it_answers(project, provider):
    agent = project.agent(KEEP)
    project.run(agent, "gone-words", "--session", "s")
    age(project, 91)
    assert project.run(agent, "Hi", "--session", "s").out == "Hello.\n"
    assert provider.last.said == [("user", "Hi")] and b"gone-" not in store_bytes(project)


def test_a_worker_erases_for_an_agent_that_has_no_schedule(project):
    project.run(project.agent(KEEP), "gone-words", "--session", "s")
    age(project, 91)
    with project.start("worker") as worker:
        try:
            eventually(lambda: not names(project) and b"gone-" not in store_bytes(project))
        finally:
            worker.kill()


def test_an_answer_in_progress_is_left_alone(project, provider, serve):
    project.agent(KEEP)
    server = serve()
    provider.will(says(go_on := threading.Event(), "Late."))
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(server.say, "Slowly")
        eventually(lambda: provider.requests)
        age(project, 91)
        project.run("agents/a.yaml", "Hi")
        go_on.set()
    assert answer.result()[-1]["text"] == "Late." and names(project) == ["s"]


def test_only_an_anonymous_visitor_loses_their_memories(project):
    agent, host = runner.load(project.agent(f"{KEEP}\nmemory: true"))._live, AgentHost()
    bodies = [{"visitor": "1" * 32}, {"visitor": "2" * 32}, {"visitor": "3" * 32, "token": signed(sub="visitor-3")}]
    users = [visitor_in(body, "agents/a.yaml", SECRET).principal.id for body in bodies]
    for number, user in enumerate(users, 1):
        conversation = host.conversation(agent, Principal("visitor", ("chat",), user), user)
        asyncio.run(host.send(conversation, f"My parrot is called Quill{number}.", ignore))
    age(project, 91, users[::2])
    project.run("agents/a.yaml", "Hi")
    assert [f"Quill{number}".encode() in store_bytes(project) for number in "123"] == [False, True, True]


@pytest.mark.parametrize("is_large", [False, True])
def test_rows_that_sqlite_has_moved_leave_no_copy(project, monkeypatch, is_large):
    """Its secure_delete misses a few of these."""
    project.run(project.agent(KEEP), "Hi")
    store, chance = SqliteDatabase(project.root / ".agentrun"), random.Random(1)
    days, rows = [chance.choice(["2001", "2001", "2999"]) for _ in range(3000)], []
    for at, used in enumerate(days):
        grown = max(0, at - chance.randint(0, 3))
        rows += [
            ("INSERT INTO conversations (id, agent, name, used_at) VALUES (?, 'agents/a.yaml', ?, ?)", (at, at, used)),
            ("UPDATE conversations SET reason = ? WHERE id = ?", (f"<{days[grown]}>" * chance.randint(1, 150), grown)),
        ]
    asyncio.run(store.write(*rows))
    if is_large:
        monkeypatch.setattr(retention, "_SMALL_BYTES", 0)
        project.run("agents/a.yaml", "Hi")
        assert len(names(project)) == days.count("2999") and b"<2001>" in store_bytes(project)
        run_sql(project, "UPDATE unscrubbed SET since = since - 25 * 3600")
    project.run("agents/a.yaml", "Hi")
    assert b"<2001>" not in store_bytes(project) and len(names(project)) == days.count("2999")


def test_a_pass_that_is_cut_short_is_finished_by_the_next(project, monkeypatch):
    agent, write = project.agent(f"{KEEP}\nprovenance: true"), retention._write_and_rest
    for writes in range(3):
        project.run(agent, "gone-words", "--session", "s")
        age(project, 91)
        left = iter(range(writes))

        async def cut_short(*arguments, left=left):
            changed = await write(*arguments)
            if next(left, None) is None:
                raise OSError(5, "Cut short")
            return changed

        monkeypatch.setattr(retention, "_write_and_rest", cut_short)
        assert "Cut short" in project.run(agent, "Hi").err
        monkeypatch.setattr(retention, "_write_and_rest", write)
        project.run(agent, "Hi")
        assert b"gone-" not in store_bytes(project) and project.run("audit", "verify").code == 0


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("", KEEP, "90 days after their last use. That includes those that are stored already."),
        (KEEP, KEEP.replace("90", "365"), "365 days after their last use, instead of 90 days."),
        (KEEP, "", "no longer erased after 90 days."),
    ],
)
def test_diff_says_what_will_be_erased(project, monkeypatch, old, new, words):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    git("init", "-q")
    changes = edit(project, old, new)
    assert [one["text"][-len(words) :] for one in changes["power"]] == [words]
