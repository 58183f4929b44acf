"""What is particular to PostgreSQL. Most tests of the store run on both databases through `either_store`."""

import asyncio
import shutil
import signal
import socket
import threading
from contextlib import closing, suppress
from urllib.parse import urlsplit

import psycopg
import pytest

from runner.store.postgres import PostgresDatabase
from tests.memory.support import told
from tests.support.embedding import MODEL, serve_embeddings
from tests.support.provider import calls, fails
from tests.support.serving import eventually
from tests.support.store import run_sql

RAG = f"rag: {{documents: [help/], vectorStore: {{embeddingModel: '{MODEL}'}}}}"


def test_one_command_moves_everything_across(project, provider, request):
    embedded = serve_embeddings(provider)
    project.write("agents/help/returns.md", "Cacti go back in 14 days.")
    pay = "tools: {pay: {description: Pay., returns: ok, askWhen: true}}"
    path = project.agent(f"memory: true\nprovenance: true\n{RAG}\n{pay}")
    project.run(path, "--user", "ann", "--session", "s", "My cat is called Biscuit.")
    provider.will(calls(("pay", {})))
    (waiting,) = project.run(path, "Pay", "--json").json["approvals"]
    project.run("invite", "ann")
    looks = [
        ("runs", "--json"),
        ("usage", "--json"),
        ("invite",),
        ("audit", "export"),
        ("memory", "export", path, "--user", "ann"),
    ]
    before = [project.run(*look).out for look in looks]
    assert "AGENTRUN_DATABASE_URL" in project.run("migrate").err

    request.getfixturevalue("on_postgres")
    assert "Moved 2 runs" in project.run("migrate").out
    assert "in use already" in project.run("migrate").err
    shutil.rmtree(project.root / ".agentrun")
    assert [project.run(*look).out for look in looks] == before and all(before)
    assert project.run("approvals", "approve", waiting["id"]).out == "Hello.\n"
    embedded.clear()
    project.run(path, "--user", "ann", "--session", "s", "Can cacti go back?")
    assert provider.last.said[0][1] == "My cat is called Biscuit." and "14 days" in told(provider.last)
    assert not any("14 days" in text for text in embedded)
    assert project.run("audit", "verify").code == 0 and not (project.root / ".agentrun").exists()


def test_machines_share_the_index_and_the_daily_cap(project, provider, on_postgres, tmp_path, monkeypatch):
    serve_embeddings(provider)
    project.write("agents/help/returns.md", "Cacti go back in 14 days.")
    path = project.agent(f"{RAG}\nprice: {{input: 0, output: 200000}}\ncontrols: {{maxDailyCostUSD: 1.5}}")
    copy = shutil.copytree(project.root, tmp_path / "second machine")
    assert project.run(path, "Cacti?").code == 0
    revision = run_sql(project, "SELECT revision FROM indexes")
    monkeypatch.chdir(copy)
    assert "14 days" in project.run("search", path, "cacti").out
    assert run_sql(project, "SELECT revision FROM indexes") == revision
    project.run(path, "Cacti?")
    assert project.run(path, "Cacti?", "--json").json["error"]["kind"] == "maxDailyCostUSD"


@pytest.mark.parametrize("url", ["postgresql://ann:a-long-password@127.0.0.1:9/x", "mysql://ann:a-long-password@x/y"])
def test_a_database_that_cannot_be_used_is_explained_without_its_password(project, provider, monkeypatch, url):
    monkeypatch.setenv("AGENTRUN_DATABASE_URL", url)
    outcome = project.run(project.agent(), "Hi")
    assert outcome.code == 1 and "AGENTRUN_DATABASE_URL" in outcome.err and "a-long" not in outcome.err
    assert not provider.requests


def test_a_process_that_wakes_after_its_run_was_taken_over_leaves_the_result_alone(project, provider, on_postgres):
    asked, is_stopped = threading.Event(), threading.Event()
    provider.will(lambda _: (asked.set(), is_stopped.wait(30), fails(400))[-1])
    with project.start(project.agent(), "Hi") as stalled:
        assert asked.wait(30)
        stalled.send_signal(signal.SIGSTOP)
        try:
            is_stopped.set()
            run_sql(project, "DELETE FROM processes WHERE name IN (SELECT split_part(owner, '/', 1) FROM runs)")
            (run,) = project.run("runs", "--json").json
            assert project.run("resume", run["runId"]).out == "Hello.\n"
        finally:
            stalled.send_signal(signal.SIGCONT)
        assert stalled.wait(30) == 1
    assert project.run("runs", "show", run["runId"], "--json").json["status"] == "completed"


def test_a_database_from_a_newer_release_is_left_alone(project, on_postgres):
    project.run(project.agent(), "Hi")
    run_sql(project, "UPDATE format SET version = 99")
    with project.start("runs", text=True) as other:
        assert "newer agentrun" in other.stderr.read()


@pytest.mark.parametrize(("gets_through", "crashes"), [(True, False), (False, False), (False, True)])
def test_a_write_happens_once_when_the_connection_breaks_at_its_commit(postgres, on_postgres, gets_through, crashes):
    port, commits, restarting = urlsplit(on_postgres).port, [], threading.Lock()

    def crash_and_let_others_write():
        """They are given the numbers of the transactions that were lost."""
        postgres.crash()
        postgres.start()
        with psycopg.connect(on_postgres, autocommit=True) as other:
            for _ in range(20):
                other.execute("SELECT txid_current()")

    def forward(source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                if b"COMMIT\0" in data and data.startswith(b"Q") and commits == ["next"]:
                    commits.append("cut")
                    if crashes:
                        with restarting:
                            crash_and_let_others_write()
                    source.shutdown(socket.SHUT_RDWR)
                    target.sendall(data * gets_through)
                    threading.Event().wait(0.2)
                    break
                target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)

    def relay(listener):
        with suppress(OSError):
            while True:
                client = listener.accept()[0]
                with restarting:
                    ends = client, socket.create_connection(("127.0.0.1", port))
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=forward, args=pair, daemon=True).start()

    async def add_one(database):
        await database.query("SELECT 1")
        commits.append("next")
        changed = await database.write(("UPDATE trail_tip SET position = position + 1", ()))
        return changed, await database.query("SELECT position FROM trail_tip")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, args=(listener,), daemon=True).start()
        database = PostgresDatabase(on_postgres.replace(f":{port}/", f":{listener.getsockname()[1]}/"))
        assert asyncio.run(add_one(database)) == (1, [(1,)]) and commits == ["next", "cut"]
        database.close()


def test_nobody_is_taken_for_dead_just_after_the_database_was_out_of_reach(postgres, on_postgres, monkeypatch):
    """As in a long recovery from a crash: the server has been up for a while, but has let nobody in."""
    monkeypatch.setattr("runner.store.postgres.DEAD_AFTER_SECONDS", 1)

    async def outage(database):
        await database.write(("INSERT INTO processes VALUES ('other', now())", ()))
        with postgres.refusing(on_postgres):
            asking = asyncio.create_task(database.is_alive("other"))
            await asyncio.sleep(1.1)
        assert await asking

    with closing(PostgresDatabase(on_postgres)) as database:
        asyncio.run(outage(database))
        eventually(lambda: not asyncio.run(database.is_alive("other")))
