"""A message is stored before it is acknowledged, and answered despite a store that fails or a kill."""

import json
import threading
from contextlib import ExitStack, closing

import pytest

from tests.channels.discord_stand_in import Discord
from tests.channels.slack_stand_in import Slack
from tests.channels.stand_in import ANN, BOSS, NOTES
from tests.channels.telegram_stand_in import Telegram
from tests.channels.test_platforms import connected, settings
from tests.channels.test_webhook import PAY, agent, post, texts
from tests.support.provider import Answer, calls, says
from tests.support.serving import eventually
from tests.support.store import run_sql


def take_away(project, *tables):
    run_sql(project, ";".join(f"ALTER TABLE {table} RENAME TO away_{table}" for table in tables))


def put_back(project, *tables):
    run_sql(project, ";".join(f"ALTER TABLE away_{table} RENAME TO {table}" for table in tables))


@pytest.mark.slow
def test_chat_apps_lose_nothing_to_a_failing_store_or_a_kill(project, provider, serve):
    with ExitStack() as stack:
        platforms = [stack.enter_context(closing(kind())) for kind in (Slack, Telegram, Discord)]
        project.agent(f"channels: {json.dumps({k: v for one in platforms for k, v in settings(one).items()})}")
        server = connected(serve, 3)
        provider.will(*[Answer([threading.Event()])] * 3)
        take_away(project, "inbox")
        for platform in platforms:
            platform.write(ANN, "First")
            platform.write(ANN, "Read this", has="notes")
        eventually(lambda: all(f"{one.kind}: Messages are waiting" in server.said for one in platforms))
        assert not any(one.acknowledged or one.sent for one in platforms)

        put_back(project, "inbox")
        eventually(lambda: len(provider.requests) == 3 and run_sql(project, "SELECT COUNT(*) FROM inbox") == [(6,)])
        eventually(lambda: all(one.acknowledged for one in platforms[:2]))
        server.close()
        serve()
        eventually(lambda: run_sql(project, "SELECT 1 FROM inbox") == [])
        eventually(lambda: [one.texts(one.private(ANN)) for one in platforms] == [["Hello."] * 2] * 3)
        assert sum(NOTES.decode() in one.said[-1][1] for one in provider.requests) == 3
        assert run_sql(project, "SELECT status FROM runs") == [("completed",)] * 6


@pytest.mark.slow
def test_a_press_is_stored_before_it_is_acknowledged_and_carried_out_despite_a_kill(project, provider, serve):
    with ExitStack() as stack:
        platforms = [stack.enter_context(closing(kind())) for kind in (Slack, Telegram, Discord)]
        project.agent(f"channels: {json.dumps({k: v for one in platforms for k, v in settings(one).items()})}\n{PAY}")
        server = connected(serve, 3)
        provider.will(*[calls(("pay", {"sum": 80}))] * 3, *[Answer([threading.Event()])] * 3)
        for platform in platforms:
            platform.write(ANN, "Pay")
        asked = [eventually(lambda one=one: [sent for sent in one.sent if sent.buttons])[0] for one in platforms]
        eventually(lambda: run_sql(project, "SELECT 1 FROM inbox") == [])

        take_away(project, "inbox")
        for platform, sent in zip(platforms, asked, strict=True):
            platform.press(BOSS, sent.buttons["Approve"])
        eventually(lambda: [one.whispers for one in platforms] == [["That could not be done just now."]] * 3)
        put_back(project, "inbox")
        for platform, sent in zip(platforms, asked, strict=True):
            platform.press(BOSS, sent.buttons["Approve"])
        eventually(lambda: len(provider.requests) == 6)
        server.close()
        serve()
        eventually(lambda: [one.texts(one.private(ANN))[-1] for one in platforms] == ["Hello."] * 3)
        assert run_sql(project, "SELECT outcome FROM approvals") == [("done",)] * 3


def test_a_press_waits_for_room_and_for_the_store(project, provider, second_provider, serve):
    agent(project, f"allow: ann, approvers: boss, replyUrl: '{second_provider.url}'", PAY)
    server, release = serve("--max-runs", "1"), threading.Event()
    provider.will(calls(("pay", {"sum": 80})), says(release, "Later."), says("Paid."))
    post(server, sender="ann", text="Pay")
    eventually(lambda: len(second_provider.requests) == 2)
    yes = {"sender": "boss", "approval": second_provider.last.body["approval"], "approved": True}
    take_away(project, "inbox")
    assert post(server, "press", **yes).status_code == 503
    put_back(project, "inbox")
    post(server, sender="ann", chat="other", text="Hi")
    eventually(lambda: len(provider.requests) == 2)
    assert post(server, "press", **yes).status_code == 202
    release.set()
    eventually(lambda: "Paid." in [one.body["text"] for one in second_provider.requests])


def test_readiness_and_the_webhook_say_when_the_store_cannot_be_written(project, provider, serve, either_store):
    agent(project)
    server = serve()
    assert server.request("GET", "/readyz", "", {"host": "any.name"}).json() == {"status": "ok"}
    for event, table in (("unstored", "inbox"), ("stored", "leases")):
        take_away(project, table)
        refused = post(server, event, sender="ann", text="Hi")
        assert (refused.status_code, refused.json()["error"]["code"]) == (503, "store_unavailable")
        if table == "leases":
            eventually(lambda: server.request("GET", "/readyz", "").status_code == 503)
            assert str(project.root) not in server.request("GET", "/readyz", "").text + refused.text
            assert server.request("GET", "/healthz", "").status_code == 200
        put_back(project, table)
        assert [texts(post(server, event, sender="ann", text="Hi")) for _ in range(2)] == [["Hello."], []]
    eventually(lambda: server.request("GET", "/readyz", "").status_code == 200)
    assert len(provider.requests) == 2


@pytest.mark.slow
def test_a_database_that_goes_away_is_not_ready_and_then_answers(project, provider, serve, postgres, on_postgres):
    with closing(Telegram()) as platform:
        project.agent(f"channels: {json.dumps(settings(platform))}")
        server = connected(serve)
        with postgres.refusing(on_postgres):
            platform.write(ANN, "Hi")
            assert [server.request("GET", path, "").status_code for path in ("/readyz", "/healthz")] == [503, 200]
            assert not platform.acknowledged
        eventually(lambda: platform.texts(platform.private(ANN)) == ["Hello."])
        eventually(lambda: server.request("GET", "/readyz", "").status_code == 200)
