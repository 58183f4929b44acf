"""A store that is full or away holds unattended work up, and loses none of it."""

import asyncio
import os
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import create_engine, text
from sqlalchemy.exc import OperationalError

from runner.cli.host import open_host
from runner.store import leases, postgres, processes
from runner.store.database import DiskFull, StoreUnavailable
from runner.store.location import open_store
from runner.store.sqlite import SqliteDatabase
from runner.store.trigger_events import TriggerEvent, TriggerEvents
from runner.workers import full_disk, queues, triggers
from runner.workers.unattended_runs import UnattendedRuns
from tests.support.provider import says
from tests.support.store import run_sql
from tests.workers.test_batch import batch, numbered, results
from tests.workers.test_restart import payments  # noqa: F401


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(full_disk, "_outage", full_disk._Outage())
    for module, name in ((full_disk, "PAUSE_SECONDS"), (leases, "_RETRY_SECONDS"), (triggers, "_POLL_SECONDS")):
        monkeypatch.setattr(module, name, 0.01)


def refuse(monkeypatch, is_refused):
    write = SqliteDatabase.write

    async def write_or_refuse(store, *statements, **options):
        if is_refused(" ".join(sql for sql, _ in statements)):
            raise DiskFull(f"It cannot be written: {DiskFull.WORDS}.")
        return await write(store, *statements, **options)

    monkeypatch.setattr(SqliteDatabase, "write", write_or_refuse)


def run_event(project, *paths, agent="agents/a.yaml"):
    """Stores an event and returns what has a worker of these paths take it from the queue."""
    host, _ = open_host(paths, {}, 10, only_with=("schedule", "triggers"))
    run_id, _ = asyncio.run(TriggerEvents(host.store).add_delivery(TriggerEvent(agent, "t", {}, "Hi"), {"1": 9}))
    runner = triggers.TriggerRunner(host, UnattendedRuns(host))
    return lambda: runner.run(run_id)


def test_a_batch_waits_for_room_and_pays_for_nothing_twice(project, provider, payments, monkeypatch):  # noqa: F811
    numbered(project, 3)
    writes = iter(range(10_000))
    # Two writes in every five fail.
    refuse(monkeypatch, lambda sql: provider.requests and len(provider.requests) < 6 and next(writes) % 5 in (1, 2))
    outcome = batch(project, "--concurrency", 1)
    assert [row["status"] for row in results(project)] == ["completed"] * 3
    assert (outcome.code, len(payments), len(provider.requests)) == (0, 3, 6)
    assert outcome.err.count("the disk is full. Work waits for room.") == 1
    assert run_sql(project, "SELECT SUM(calls) FROM usage") == [(6,)]


def test_a_batch_gives_up_on_a_disk_that_stays_full_and_carries_on_later(project, provider, monkeypatch):
    project.agent()
    numbered(project, 3)
    with monkeypatch.context() as patch:
        patch.setattr(full_disk, "WAIT_SECONDS", 0.05)
        refuse(patch, lambda sql: len(provider.requests) > 1)
        outcome = batch(project, "--concurrency", 1)
    assert outcome.code == 1 and "the disk is full. The answers so far are kept" in outcome.err
    assert batch(project).code == 0 and len(provider.requests) == 4


def test_results_that_do_not_fit_are_not_blamed_on_excel(project, monkeypatch):
    def full(*paths):
        raise OSError(28, "No space left on device")

    project.agent()
    numbered(project, 1)
    monkeypatch.setattr(Path, "replace", full)
    assert "out.csv cannot be written (No space left on device). Make room" in batch(project).err


def test_a_full_disk_under_the_queues_is_reported(monkeypatch):
    reported = []
    monkeypatch.setattr(queues.full_disk, "report", reported.append)
    engine = create_engine("sqlite://", creator=lambda: sqlite3.connect(":memory:"))
    with engine.connect() as connection, pytest.raises(OperationalError):
        connection.execute(text("PRAGMA max_page_count = 1"))
        connection.execute(text("CREATE TABLE one (x)"))
    engine.dispose()
    assert len(reported) == 1 and DiskFull.WORDS in str(reported[0])


def test_a_process_that_is_stopped_as_it_sets_up_the_queues_keeps_others_out_until_that_ends(project, monkeypatch):
    has_begun, may_end, store = threading.Event(), threading.Event(), open_store(project.root, os.environ)
    monkeypatch.setattr(queues.DBOS, "launch", lambda: has_begun.set() or may_end.wait(30))

    async def check():
        opening = asyncio.create_task(queues.open_queues(project.root, os.environ, store, {}).__aenter__())
        await asyncio.to_thread(has_begun.wait, 30)
        for _ in range(2):
            opening.cancel()
            await asyncio.wait([opening], timeout=0.05)
        was_held = await leases.is_held(store, "queues")
        may_end.set()
        await asyncio.wait([opening])
        assert was_held and opening.cancelled() and not await leases.holder_of(store, "queues")

    with closing(store):
        asyncio.run(check())


def test_an_event_outlasts_a_long_outage_and_its_run_is_left_to_any_process(project, provider, monkeypatch):
    project.agent("triggers: {t: {folder: in}}")
    run = run_event(project)

    async def away(*statements, **options):
        raise StoreUnavailable("It is away.")

    async def check():
        with monkeypatch.context() as patch:

            def go_away(request):
                for name in ("query", "write"):
                    patch.setattr(SqliteDatabase, name, away)
                return says("Lost.")

            provider.will(go_away)
            await run()
        await asyncio.gather(*leases._releasing)
        assert run_sql(project, "SELECT status, owner FROM runs") == [("running", processes.NOBODY)]
        await run()

    asyncio.run(check())
    assert run_sql(project, "SELECT status FROM runs") == [("completed",)]
    assert not run_sql(project, "SELECT 1 FROM trigger_events")


def test_a_database_that_stays_away_is_told_from_one_that_refuses(project, on_postgres, request, monkeypatch):
    monkeypatch.setattr(postgres, "OUTAGE_SECONDS", 0)
    store = open_store(project.root, os.environ)
    asyncio.run(store.query("SELECT 1"))
    with request.getfixturevalue("postgres").refusing(on_postgres), pytest.raises(StoreUnavailable):
        asyncio.run(store.query("SELECT 1"))


def test_a_lease_that_could_not_be_released_is_released_once_there_is_room(tmp_path, monkeypatch):
    store, refusals = SqliteDatabase(tmp_path), [1, 2, 3]
    refuse(monkeypatch, lambda sql: "DELETE" in sql and refusals and refusals.pop())

    async def check():
        async with leases.lease(store, "one"):
            pass
        assert await leases.holder_of(store, "one")
        await asyncio.gather(*leases._releasing)
        assert not await leases.holder_of(store, "one")

    asyncio.run(check())


def test_a_worker_leaves_the_events_of_agents_outside_its_paths(project, provider):
    project.agent("triggers: {t: {folder: in}}")
    # Its trigger has been removed since its event was accepted.
    project.agent("", "agents/b.yaml")
    provider.otherwise = says("Done.")
    asyncio.run(run_event(project, "agents/a.yaml", agent="agents/b.yaml")())
    assert not provider.requests and run_sql(project, "SELECT 1 FROM trigger_events")
    asyncio.run(run_event(project, agent="agents/b.yaml")())
    assert len(provider.requests) == 1 and not run_sql(project, "SELECT 1 FROM trigger_events")
