"""The sums behind the Conversations screen's figures always equal a count of the conversations themselves."""

import asyncio
import datetime
import os
import random

import pytest

from runner.core.messages import Message
from runner.core.principal import LOCAL_OWNER, Principal
from runner.core.results import Result
from runner.core.usage import Usage
from runner.runtime.history import exchange_of
from runner.store import review
from runner.store.agent_rename import rename_agent
from runner.store.backup import back_up, restore
from runner.store.backup_file import open_backup
from runner.store.conversation_sums import figures_since
from runner.store.conversations import StoredExchanges, prune_conversations, said_in, transcript_of
from runner.store.erasure import forget
from runner.store.handovers import Change, Entry, Handovers, now, visible_to_staff
from runner.store.location import open_store
from runner.store.retention import Retention
from runner.store.runs import RunRecord, Runs
from tests.store.test_conversations import opening
from tests.support.store import run_sql

HELLO, USERS = Message("user", "Hello"), ("ann", "bob", "cy")


def days_ago(days):
    return datetime.datetime.now().astimezone() - datetime.timedelta(days)


async def counted(store, day, agents, reviewed):
    reviews, shown = review.Reviews(store, visible_to_staff(agents, reviewed)), []
    for (key,) in await store.query("SELECT id FROM conversations WHERE used_at >= ?", (day,)):
        if one := await reviews.find(key):
            is_answered = (await transcript_of(store, key))[-1].result.get("status") == "completed"
            shown.append((is_answered and not one.handed_over_at, one.cost, one.is_cost_partial))
    settled, costs, partial = zip(*shown, strict=True) if shown else ((), (), ())
    return len(shown), sum(settled), pytest.approx(sum(costs)), any(partial)


@pytest.mark.usefixtures("either_store")
def test_the_figures_stay_true_whatever_happens_to_the_conversations(project, tmp_path):
    draw, store, agents = random.Random(1), open_store(project.root, os.environ), ["a.yaml", "b.yaml"]
    unfinished, backup = [], tmp_path / "backup"

    async def begin():
        user, channel = draw.choice(USERS), draw.choice([None, "website", "slack"])
        principal = Principal("channel", (), user, channel) if channel else LOCAL_OWNER.named(user)
        agent, name, run_id = draw.choice(agents), draw.choice("xy"), f"{draw.getrandbits(64):016x}"
        exchanges = StoredExchanges(store, agent, principal, name)
        run = RunRecord(run_id, agent, user, name, {}, days_ago(draw.randrange(6)), {}, owner="gone 0 0/0")
        rows = exchanges.add(run, [HELLO], said_in(HELLO), ()) + review.note_reviewed(run_id) * draw.randrange(2)
        await Runs(store).begin(run, ["{}"], along=rows)
        unfinished.append((exchanges, run))

    async def end():
        await begin()
        exchanges, run = unfinished.pop(draw.randrange(len(unfinished)))
        usage = Usage(1, 1, cost_usd=draw.choice([None, 0.1, 0.2, 0.3, 0.0000007]))
        result = Result(draw.choice(["completed", "completed", "failed"]), "", "endTurn", "", run.id, usage)
        rows = exchanges.update(exchange_of(result, run.user, [HELLO]), ())
        await Runs(store).end(result, run.owner, [*review.note_outcome(run.id, usage, is_unanswered=False), *rows])

    async def hand_over():
        for one in (await Handovers(store).select("TRUE ORDER BY agent, name, used_at", ()))[:1]:
            change = Change(Entry("takenOver", {"text": ""}), columns={"handed_over_at": now()})
            await Handovers(store).apply(one, change, delivers=False)

    async def rename():
        await rename_agent(store, agents[0], f"x{agents[0]}")
        agents[0] = f"x{agents[0]}"
        unfinished.clear()

    async def go_back():
        with open_backup(backup, tmp_path) as opened:
            await restore(store, opened.store, None)
        unfinished.clear()

    rare = [
        lambda: back_up(store, backup),
        hand_over,
        lambda: StoredExchanges(store, agents[1], LOCAL_OWNER.named("ann"), "x").delete(),
        lambda: forget(store, "ann"),
        lambda: Runs(store).prune(days_ago(2)),
        lambda: forget(store, "bob"),
        lambda: Retention(store, agents[1], -1).erase(),
        lambda: prune_conversations(store, days_ago(3).isoformat()),
        go_back,
        rename,
    ]

    async def check():
        for change in rare:
            for step in (*[end] * 8, begin, change):
                await step()
            for asked in ((9, agents, agents), (2, agents, agents[:1]), (9, agents[1:], [])):
                asked = days_ago(asked[0]).date().isoformat(), *asked[1:]
                assert await figures_since(store, *asked) == await counted(store, *asked)
        assert (await figures_since(store, "", agents, agents)).settled > 0
        for user in USERS:
            await forget(store, user)
        assert await figures_since(store, "", agents, agents) == (0, 0, 0, False)

    asyncio.run(check())


@pytest.mark.migrates
@pytest.mark.usefixtures("either_store")
def test_an_older_stores_conversations_are_summed(project):
    assert opening("migrations.MIGRATIONS = migrations.MIGRATIONS[:5]").wait() == 0
    run_sql(
        project,
        """INSERT INTO conversations (id, agent, channel, name, used_at, cost) VALUES
            ('1', 'a', 'website', '1', '2026-01-01', 0.25), ('2', 'a', 'website', '2', '2026-01-02', 0.5),
            ('3', 'a', 'slack', '3', '2026-01-02', 1);
        INSERT INTO exchanges (conversation_id, position, user_id, run_id, messages, result) VALUES
            ('1', 1, '', 'r1', '', '{"status":"completed"}'), ('2', 1, '', 'r2', '', '{"status":"failed"}')""",
    )
    assert asyncio.run(figures_since(open_store(project.root, os.environ), "2026", ["a"], ["a"])) == (2, 1, 0.75, False)


@pytest.mark.parametrize("either_store", ["postgres"], indirect=True)
def test_no_turn_waits_for_the_sums_that_another_has_changed(project, either_store):
    import psycopg

    add = """INSERT INTO agentrun.conversations (id, agent, channel, name, used_at)
        VALUES ({0}, 'a', 'website', {0}, '2026')"""
    run_sql(project, add.format(1))
    with psycopg.connect(either_store) as uncommitted:
        uncommitted.execute(add.format(2))
        run_sql(project, f"SET lock_timeout = '1s'; {add.format(3)}")
    assert asyncio.run(figures_since(open_store(project.root, os.environ), "2026", ["a"], [])).conversations == 3
