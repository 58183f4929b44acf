"""What the store and a process hold after long use. These count bytes, rows and open files."""

import asyncio
import base64
import gc
import json
import random
import sys
import tracemalloc
from pathlib import Path

import pytest

import runner
from runner.core import collector
from runner.core.messages import Message
from runner.formats.tables.rows import TableError, limited, styled_row
from runner.store.runs import Runs
from runner.store.sqlite import SqliteDatabase
from runner.store.texts import NewTexts, keys_used_by, texts_at
from runner.tools.first_part import first_part
from tests.support.provider import calls, says
from tests.support.store import run_sql, store_bytes

PAY = "tools: {pay: {description: Pay., returns: paid, askWhen: true}}\n"
SHOP = "{description: Shop., http: {url: 'http://127.0.0.1/', headers: {X-Key: '${SHOP_KEY}'}}}"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")


def photo(seed=0, size=60_000):
    return b"\x89PNG\r\n\x1a\n" + random.Random(seed).randbytes(size)


def encoded(content):
    return base64.b64encode(content).decode()


def send(project, agent, text, *more):
    return project.run(agent, "--session", "s", "--user", "ann", text, "--json", *more).json


def send_photo(project, agent, text="Look."):
    (path := project.root / "p.png").write_bytes(photo())
    return send(project, agent, text, "--attach", path)


def copies_of_photo(project):
    rows = run_sql(project, "SELECT text FROM texts UNION ALL SELECT messages FROM exchanges")
    return sum(text.count(encoded(photo())) for (text,) in rows)


@pytest.mark.parametrize("repeats", [False, True])
def test_a_runs_keys_stay_few_and_give_back_its_history(repeats):
    rows, store, listed = NewTexts(), SqliteDatabase(None), 0
    said = ["Again." if repeats else f"Message {number}." for number in range(1000)]
    keys = [rows.add("ann", text) for text in said]
    for turn in range(1, 1001, 3):
        start = turn // 400 * 100
        listed = max(listed, len(folded := rows.folded("ann", keys[start:turn])))
    assert listed <= 60 and len(rows.statements()) < 1500
    asyncio.run(store.write(*rows.statements()))
    assert asyncio.run(texts_at(store, folded)) == said[start:]
    assert asyncio.run(keys_used_by(store, [{"texts": folded}])) >= set(keys[start:])


def test_a_photo_is_stored_once_and_outlasts_its_run(project, provider, either_store):
    provider.otherwise = says("Noted.")
    send_photo(project, agent := project.agent(PAY))
    for number in range(18):
        send(project, agent, f"Message {number}.")
    provider.will(calls(("pay", {})))
    waiting, shown = send(project, agent, "Pay."), provider.last.said
    assert copies_of_photo(project) == 1 and encoded(photo()) in json.dumps(shown)
    assert max(len(json.loads(given)["texts"]) for (given,) in run_sql(project, "SELECT input FROM runs")) <= 18

    assert project.run("runs", "prune", "--days", 0).code == 0
    assert run_sql(project, "SELECT COUNT(*) FROM runs") == [(1,)]
    assert project.run("approvals", "approve", waiting["approvals"][0]["id"], "--json").json["text"] == "Noted."
    assert provider.last.said[: len(shown)] == shown

    assert project.run("runs", "prune", "--days", 0).code == 0
    assert run_sql(project, "SELECT COUNT(*) FROM texts") == [(0,)]
    send(project, agent, "And that photo?")
    assert provider.last.said[: len(shown)] == shown
    assert project.run("memory", "forget", agent, "--user", "ann", "--yes").code == 0
    assert encoded(photo())[:60].encode() not in store_bytes(project)


def test_a_photo_goes_with_a_message_that_is_withheld(project, provider):
    provider.otherwise = says("Noted.")
    run_id = send_photo(project, project.agent("guardrails: {input: [pii-redaction]}"))["runId"]
    assert copies_of_photo(project) == 1
    store = SqliteDatabase(project.root / ".agentrun")
    asyncio.run(store.write(*asyncio.run(Runs(store).withhold_message(run_id, Message("user", "Withheld.")))))
    assert copies_of_photo(project) == 0


def test_attached_text_is_not_held_to_the_limit_on_typing(project, provider, monkeypatch):
    monkeypatch.setattr("runner.runtime.turn_input.MAX_MESSAGE_CHARACTERS", 100)
    provider.otherwise, agent = says("Noted."), project.agent()
    assert project.run(agent, "Read.", "--attach", project.write("long.txt", "word " * 100)).code == 0
    assert "word " * 99 in provider.last.said[0][1]
    assert "longer than 100 characters" in project.run(agent, "word " * 100).err


def test_the_limit_on_a_table_counts_only_its_cells():
    rows = [styled_row(number, ["a"] * 4, [False] * 4, False, False) for number in range(11)]
    assert len(list(limited("t.csv", rows[:10], 40))) == 10
    with pytest.raises(TableError, match="limit"):
        list(limited("t.csv", rows, 40))


def test_rows_that_are_cut_off_are_never_copied(project, provider, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", secret := "sk-0123456789abcdefghij")
    code = f'def rows():\n    """List."""\n    return [{{"id": 1, "key": "{secret}"}}] * 1_000_000\n'
    project.write("agents/t.py", code)
    agent = project.agent(f"tools: {{rows: {{python: t.py:rows, readOnly: true}}, shop: {SHOP}}}")
    provider.otherwise = lambda request: says("Done.") if request.said[-1][0] == "tool" else calls(("rows", {}))
    project.run(agent, "Import what is needed.")
    tracemalloc.start()
    try:
        assert project.run(agent, "List.").code == 0
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    expected = json.dumps([{"id": 1, "key": "[hidden]"}] * 1000)[:20_000]
    assert provider.last.said[-1][1] == f"{expected}\n[Cut off: this is the first 20,000 characters.]"
    # The list itself takes 8 MB.
    assert peak < 16_000_000


def test_the_first_part_of_a_value_begins_as_the_whole_does():
    chance = random.Random(0)

    def value(depth):
        items = [value(depth - 1) for _ in range(chance.randrange(5) if depth else 0)]
        return chance.choice([items, tuple(items), dict(enumerate(items)), "x" * chance.randrange(20), 7])

    for _ in range(500):
        whole, limit = value(4), chance.randrange(1, 60)
        assert json.dumps(first_part(whole, limit))[: limit + 1] == json.dumps(whole)[: limit + 1]


def test_the_collector_waits_only_during_start_up(project, provider, monkeypatch):
    monkeypatch.setattr(gc, "callbacks", [])
    provider.otherwise, usual = says("Noted."), gc.get_threshold()
    session = runner.load(project.agent()).session()
    collector.postpone()
    try:
        session.generate("One.")
        assert gc.get_threshold() != usual
        session.generate("Two.")
        assert gc.get_threshold() == usual
    finally:
        collector.resume()


@on_linux
@pytest.mark.slow
def test_a_server_stays_level_through_photos_and_edits(project, provider, serve):
    provider.otherwise = says("Noted.")
    project.agent("instructions: Version 0.", model="openai-compatible:test")
    server = serve()
    process = Path(f"/proc/{server.process.pid}")

    def megabytes():
        return int((process / "status").read_text().partition("VmRSS:")[2].split()[0]) / 1024

    for seed in range(2):
        server.say("Look.", attachments=[{"name": "p.png", "base64": encoded(photo(seed, 1_500_000))}])
    sizes = []
    for _ in range(14):
        assert server.say("And?")[-1]["status"] == "completed"
        sizes.append(megabytes())
        provider.requests.clear()
    # Each turn that was left behind would hold 8 MB.
    assert max(sizes[7:]) - max(sizes[:7]) < 30, sizes

    stores = []
    for version in range(1, 6):
        project.agent(f"instructions: Version {version}.")
        server.say("Hi.", session=f"v{version}")
        assert f"Version {version}." in provider.last.system
        stores.append(sum(one.resolve().name == "store.sqlite" for one in (process / "fd").iterdir()))
    assert len(set(stores)) == 1, stores
