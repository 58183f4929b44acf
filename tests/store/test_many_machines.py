"""Processes that share PostgreSQL: their shards, their connections, and a pooler in between."""

import asyncio
import json
from contextlib import ExitStack, closing

import psycopg
import pytest

from runner.store.postgres import PostgresDatabase, postgres_at
from tests.support.provider import calls, says
from tests.support.store import run_sql


def opened(stack, url):
    database = stack.enter_context(closing(PostgresDatabase(url)))
    asyncio.run(database.query("SELECT 1"))
    return database


def test_live_processes_have_a_shard_each_and_those_of_the_dead_are_used_again(project, on_postgres):
    with ExitStack() as stack:
        databases = [opened(stack, on_postgres) for _ in range(3)]
        assert [one.shard for one in databases] == [0, 1, 2]
        databases[1].close()
        assert opened(stack, on_postgres).shard == 1
        databases[0]._closed.set()
        run_sql(project, "UPDATE processes SET seen_at = now() - INTERVAL '1 hour' WHERE name = 'shard 0'")
        assert opened(stack, on_postgres).shard == 0
        # It was only frozen.
        databases[0]._persist(databases[0]._beat)
        databases[0]._closed.clear()
        assert databases[0].shard == 3


def test_few_connections_are_taken_and_idle_ones_are_given_back(on_postgres):
    async def sessions(database):
        found = await asyncio.gather(*(database.query("SELECT pg_backend_pid(), pg_sleep(0.01)") for _ in range(12)))
        return {rows[0][0] for rows in found}

    with closing(PostgresDatabase(on_postgres)) as database:
        first = asyncio.run(sessions(database))
        database._pool.close_idle(0)
        assert len(first) <= 3 and len(first & asyncio.run(sessions(database))) <= 1


@pytest.mark.slow
def test_everything_works_through_pgbouncer_and_leaves_nothing_in_its_sessions(
    project, provider, postgres, on_postgres, monkeypatch
):
    monkeypatch.delenv("AGENTRUN_DATABASE_URL")
    agent = project.agent("provenance: true")
    assert project.run(agent, "Hi", "--user", "ann", "--session", "s").code == 0
    with postgres.pooled(on_postgres) as url, ExitStack() as stack:
        monkeypatch.setenv("AGENTRUN_DATABASE_URL", url)
        stack.callback(postgres_at(url).close)
        clients = [stack.enter_context(psycopg.connect(url)) for _ in range(4)]
        clients[0].execute("CREATE SEQUENCE orders")
        for finish in (lambda client: client.execute("SELECT 1"), psycopg.Connection.commit):
            [*map(finish, clients)]

        assert project.run("migrate").code == 0
        assert project.run(agent, "Again", "--user", "ann", "--session", "s").code == 0
        table = project.write("in.csv", "message\n" + "".join(f"Row {number}\n" for number in range(8)))
        with project.start("batch", agent, table, "--out", "out.csv", text=True) as batch:
            assert "8 " in batch.communicate()[1] and batch.returncode == 0
        assert (project.root / "out.csv").read_text().count("Hello.") == 8
        for command in (
            ("backup", "all.backup"),
            ("restore", "all.backup", "--yes"),
            ("memory", "forget", agent, "--user", "ann", "--yes"),
        ):
            assert (outcome := project.run(*command)).code == 0, outcome.err
        verdict = project.run("audit", "verify", "--json").json
        assert verdict["intact"] and verdict["erased"] == 8

        queries = {"read": "select last_value from orders", "change": "select nextval('orders')"}
        tools = {name: {"description": "Ask.", "sql": {"database": url, "query": one}} for name, one in queries.items()}
        provider.will(calls(("read", {}), ("change", {})), says("Done."))
        read, change = project.run(project.agent(f"tools: {json.dumps(tools)}"), "Go", "--json").json["toolCalls"]
        assert read["result"] == [{"last_value": 1}] and "read" in change["error"]

        # SET TRANSACTION leaves its settings marked as the session's, though each transaction resets their values.
        left = """SELECT name FROM pg_settings WHERE source = 'session'
                AND name NOT IN ('application_name', 'client_encoding', 'DateStyle', 'TimeZone')
                AND (name, setting) NOT IN
                    (('transaction_isolation', 'read committed'), ('transaction_read_only', 'off'))
            UNION SELECT name FROM pg_prepared_statements UNION SELECT locktype FROM pg_locks
            WHERE locktype = 'advisory' AND pid = pg_backend_pid()"""
        # Each stays in its transaction, and so has another session.
        clients += [stack.enter_context(psycopg.connect(url)) for _ in range(6)]
        assert [client.execute(left).fetchall() for client in clients] == [[]] * 10
