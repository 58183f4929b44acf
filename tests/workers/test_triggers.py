"""Triggers in a real server: from a request or a file to a run."""

import asyncio
import base64
import datetime
import hmac
import json
import os
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest
from standardwebhooks import Webhook

from runner.build.project_files import files_to_check
from runner.cli.host import open_host
from runner.frontend_settings.triggers import triggers_of
from runner.plugin.overrides import Overrides
from runner.runtime.live_agent import LiveAgent
from runner.server.application import Application
from runner.server.auth import Authenticator
from runner.server.endpoints import ServerContext
from runner.server.routes import triggers as route
from runner.store.invites import Invites
from runner.store.location import open_store
from runner.store.trigger_events import TriggerEvent, TriggerEvents
from runner.workers import trigger_folder
from tests.channels.slack_stand_in import Slack
from tests.diff.test_diff import edit, git, texts
from tests.support.provider import says
from tests.support.serving import eventually
from tests.support.store import run_sql

SECRET = "whsec_" + base64.b64encode(b"twenty-four bytes of key").decode()
HOOK = f"webhook: {{secret: {SECRET}}}"
_WAITING = "SELECT content FROM trigger_events ORDER BY due_at"


def post(server, name="t", body=b"{}", headers=None, token=SECRET, **options):
    content = options or {"content": body if isinstance(body, bytes) else json.dumps(body)}
    return server.request("POST", f"/triggers/a/{name}", token, headers, **content)


def asked(provider):
    return [request.said[-1][1] for request in provider.requests]


def waiting(project):
    store = open_store(project.root, dict(os.environ))
    return [TriggerEvent(**json.loads(row[0])["event"]) for row in asyncio.run(store.query(_WAITING))]


def is_stored(project, text):
    return any(text.encode() in file.read_bytes() for file in (project.root / ".agentrun").glob("*sqlite*"))


def signed(scheme, body, identifier, *, age=0, secret=SECRET):
    at = int(time.time()) - age
    if scheme == "standard":
        signature = Webhook(secret).sign(identifier, datetime.datetime.fromtimestamp(at, datetime.UTC), body.decode())
        return {"webhook-id": identifier, "webhook-timestamp": str(at), "webhook-signature": f"v1,b2xk {signature}"}
    digest = hmac.digest(secret.encode(), f"{at}.".encode() * (scheme == "stripe") + body, "sha256")
    return {
        "github": {"X-Hub-Signature-256": f"sha256={digest.hex()}", "X-GitHub-Delivery": identifier},
        "shopify": {"X-Shopify-Hmac-Sha256": base64.b64encode(digest).decode(), "X-Shopify-Webhook-Id": identifier},
        "stripe": {"Stripe-Signature": f"t={at},v1=00,v1={digest.hex()},v0=00"},
    }[scheme]


@pytest.mark.slow
def test_requests_are_checked_read_and_run_once(project, provider, serve):
    project.agent(f"""
        guardrails: {{input: [pii-redaction]}}
        triggers:
          t: {{{HOOK}}}
          picky: {{{HOOK}, when: event.priority == "high", message: "{{{{ event.items }}}} {{{{ event.keys }}}}"}}
          github: {{webhook: {{secret: {SECRET}, scheme: GitHub}}}}
          shopify: {{webhook: {{secret: {SECRET}, scheme: shopify}}}}
          stripe: {{webhook: {{secret: {SECRET}, scheme: stripe}}}}
          standard: {{webhook: {{secret: {SECRET}, scheme: standard-webhooks}}}}
    """)
    server, expected = serve("--max-body", "1"), []
    assert f"POST {server.url}/triggers/a/picky" in server.said

    strangers = [post(server, token=token) for token in ("", "wrong", server.token)]
    strangers += [server.request("POST", path, "wrong") for path in ("/triggers/a/none", "/triggers/none/t")]
    assert {(one.status_code, one.text) for one in strangers} == {(401, strangers[0].text)}
    for body, status in ((b"[" * 60 + b"]" * 60, 400), (b"[" * 99_999, 400), (b'{"a": 1', 400), (b" " * 2**21, 413)):
        assert post(server, body=body).status_code == status

    for scheme in ("github", "shopify", "stripe", "standard"):
        body = f'{{"id":  "évt {scheme}"}}'.encode()
        assert post(server, scheme, body).status_code == 401
        assert post(server, scheme, body + b" ", signed(scheme, body, "1"), "").status_code == 401
        for age in (400, -400) if scheme in ("stripe", "standard") else ():
            assert post(server, scheme, body, signed(scheme, body, "1", age=age), "").status_code == 401
        ids = ("1", "1" if scheme == "standard" else "2")
        first, again = (post(server, scheme, body, signed(scheme, body, one), "").json() for one in ids)
        assert (first["status"], again) == ("queued", {"status": "duplicate", "runId": first["runId"]})
        expected.append(json.loads(body))
    ping = signed("github", b"{}", "3") | {"X-GitHub-Event": "ping"}
    assert post(server, "github", b"{}", ping, "").json() == {"status": "ignored"}

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda n: post(server, body=[1], headers={"Idempotency-Key": "k"}).json(), range(4)))
    assert len({one["runId"] for one in answers}) == 1
    assert post(server, body=[1], headers={"Idempotency-Key": "other"}).json()["status"] == "queued"
    post(server, data={"a": ["1", "é"], "b": "{{ 7*7 }} ${HOME}"})
    post(server, data={"payload": '{"c": 3}'})
    post(server, data={"d": "4"}, files={"e": (None, "5")})
    post(server, body=0)
    expected += [[1], [1], {"a": ["1", "é"], "b": "{{ 7*7 }} ${HOME}"}, {"c": 3}, {"d": "4", "e": "5"}, 0]

    assert post(server, "picky", {"priority": "low"}).json() == {"status": "ignored"}
    for event, field in (({}, "'priority'"), ({"priority": "high", "items": 1}, "'keys'")):
        failed = post(server, "picky", event).json()
        eventually(lambda field=field: f"no field called {field}" in server.said)
        assert "failed" in project.run("runs", "show", failed["runId"]).out
    post(server, "picky", {"priority": "high", "items": ['"x'], "keys": 'y"', "from": "ann@shop.example"})

    eventually(lambda: not waiting(project))
    assert sorted(map(str, map(json.loads, asked(provider)))) == sorted(map(str, [*expected, "x y"]))
    eventually(lambda: not is_stored(project, "ann@shop.example"))
    assert is_stored(project, '"priority"') and not is_stored(project, SECRET)


@pytest.mark.slow
def test_an_event_outlives_a_kill_and_a_worker_runs_it_once(project, provider, serve, either_store):
    project.agent(f"triggers: {{t: {{{HOOK}, message: 'n{{{{ event }}}}'}}}}")
    server = serve()
    assert post(server, body=1).status_code == 202
    # In PostgreSQL, a killed process passes for alive until its heartbeat is overdue.
    server.process.terminate() if either_store else server.process.kill()
    worker = project.start("worker")
    try:
        eventually(lambda: not waiting(project), 60)
    finally:
        worker.kill()
        worker.communicate()
    assert [run["status"] for run in project.run("runs", "--json").json] == ["completed"]
    assert set(asked(provider)) == {"n1"}


@pytest.mark.slow
def test_a_signed_ticket_goes_through_a_workflow_to_slack(project, provider, serve):
    sorted_as = says('{"kind": "refund", "orders": ["A1", "B2"]}')
    provider.will(sorted_as, says("Both are refunded."))
    with closing(Slack()) as slack:
        channel = json.dumps({**dict(slack.tokens), "apiUrl": slack.url, "allow": "everyone"})
        project.write(".env", f"DESK_SECRET={SECRET}")
        project.agent(
            """
            tools:
              lookup_order: {description: Find an order., parameters: {order_id: {type: string}}, returns: shipped}
            agents:
              sort:
                instructions: Sort the ticket from {{ event.from }}.
                output: {kind: {enum: [refund, other]}, orders: {type: array, items: {type: string}}}
              look_up:
                dependsOn: [sort]
                when: sort.kind == "refund"
                forEach: sort.orders
                tool: lookup_order
                args: {order_id: "{{ item }}"}
              reply: {dependsOn: [look_up], instructions: Draft a reply.}
              pass_on: {dependsOn: [sort], when: sort.kind != "refund", text: "Passed on: {{ message }}"}
            triggers:
              t:
                webhook: {secret: "${DESK_SECRET}", scheme: standard}
                when: event.priority == "high"
                message: "{{ event.subject }}: {{ event.body }}"
                deliverTo: {slack: C0123456}
            channels: {slack: SLACK}
            """.replace("SLACK", channel)
        )
        body = json.dumps({"priority": "high", "subject": "Refund", "body": "A1 and B2", "from": "Ann"}).encode()
        assert post(serve(), "t", body, signed("standard", body, "1"), "").status_code == 202
        assert eventually(lambda: slack.texts("C0123456"), 40) == ["Both are refunded."]
    first, last = (str(request.body) for request in provider.requests)
    assert "from Ann" in first and "Refund: A1 and B2" in first and last.count("shipped") == 2


def test_a_sender_is_asked_to_try_again(project, monkeypatch):
    monkeypatch.setattr(route, "PER_MINUTE", 2)
    host, _ = open_host([project.agent(f"triggers: {{t: {{{HOOK}}}}}")], {}, 1)
    context = ServerContext(host, False, 1000)
    routes = route.TriggerRoute(context, lambda: None).routes
    transport = httpx.ASGITransport(Application(context, Authenticator("token", Invites(host.store), []), routes))

    async def statuses():
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:

            async def status(secret):
                return (await client.post("/triggers/a/t", headers={"authorization": f"Bearer {secret}"})).status_code

            before = [await status("wrong"), await status("wrong"), await status(SECRET)]
            await host.store.write(("DROP TABLE trigger_events", ()))
            return [*before, await status(SECRET), await status(SECRET)]

    assert asyncio.run(statuses()) == [401, 401, 202, 503, 429]


def test_deliveries_that_share_an_id_share_a_run(project, either_store):
    events, rng = TriggerEvents(open_store(project.root, dict(os.environ))), random.Random(1)
    sent = [{f"id {n}": 60, f"body {rng.randrange(5)}": 60} for n in range(20)] * 2

    async def deliver():
        return await asyncio.gather(*(events.add_delivery(TriggerEvent("a", "t", None), ids) for ids in sent))

    answers = asyncio.run(deliver())
    assert len({(list(ids)[1], run) for ids, (run, _) in zip(sent, answers, strict=True)}) == 5
    assert sum(is_new for _, is_new in answers) == len(waiting(project)) == 5


def test_each_whole_file_is_taken_once(project, monkeypatch, either_store):
    monkeypatch.setattr(trigger_folder, "QUIET_SECONDS", 0)
    monkeypatch.setattr(trigger_folder, "MAX_BYTES", 10)
    path = project.root / project.agent("triggers: {t: {folder: in/, when: event.extension != 'log'}}")
    for name in ("a.txt", ".hidden", "~$a.docx", "b.pdf.crdownload", "c.log", "sub/d.txt"):
        folder = project.write(f"agents/in/{name}", "one").parent.parent
    agent = LiveAgent(path, Overrides())
    trigger, events = triggers_of(agent.compiled.definition)["t"], TriggerEvents(agent.compiled.store)
    project.write("agents/in/big.txt", "x" * 11)

    def new_watcher():
        return trigger_folder.FolderWatcher(folder, events, may_create=False)

    def taken(*watchers):
        before = len(waiting(project))
        for watcher in watchers:
            asyncio.run(watcher.look(agent.compiled, trigger))
        new = waiting(project)[before:]
        return {one.data["name"]: one.error or base64.b64decode(one.files[0][1]) for one in new}, len(new)

    both = new_watcher(), new_watcher()
    files, count = taken(*both)
    assert count == 2 and files["a.txt"] == b"one" and "larger than" in files["big.txt"]
    (folder / "a.txt").touch()
    assert taken(*both, new_watcher()) == ({}, 0)
    project.write("agents/in/a.txt", "two")
    assert taken(*both) == ({"a.txt": b"two"}, 1)
    (folder / "a.txt").unlink()
    taken(*both)
    project.write("agents/in/a.txt", "two")
    assert taken(*both) == ({"a.txt": b"two"}, 1)
    if sys.platform == "linux":
        (folder / "link.txt").symlink_to(project.write("private.txt", "no"))
        with (folder / "slow.txt").open("wb", buffering=0) as copy:
            copy.write(b"half")
            assert taken(*both) == ({}, 0)
            copy.write(b" more")
        assert taken(*both) == ({"slow.txt": b"half more"}, 1)
    assert not agent.files.changed()


@pytest.mark.parametrize(
    ("agent", "triggers", "is_old_file_kept", "runs_again"),
    [
        ("a", ["u"], False, False),
        ("b", ["t"], False, False),
        ("b", ["u"], False, True),
        ("b", ["t"], True, True),
        ("a", ["t", "u"], False, True),
    ],
)
def test_a_renamed_trigger_or_agent_runs_no_file_again(
    project, monkeypatch, either_store, agent, triggers, is_old_file_kept, runs_again
):
    monkeypatch.setattr(trigger_folder, "QUIET_SECONDS", 0)
    old = project.root / project.agent("triggers: {t: {folder: ../in/}}")
    text, folder = old.read_text(), project.write("in/old.txt", "one").parent

    def files_waiting_for(name, trigger):
        compiled = LiveAgent(project.root / f"agents/{name}.yaml", Overrides()).compiled
        watcher = trigger_folder.FolderWatcher(folder, TriggerEvents(compiled.store), may_create=False)
        asyncio.run(watcher.look(compiled, triggers_of(compiled.definition)[trigger]))
        sql = "SELECT content FROM trigger_events WHERE agent = ? AND trigger_name = ?"
        rows = asyncio.run(compiled.store.query(sql, (f"agents/{name}.yaml", trigger)))
        return sorted(json.loads(content)["event"]["data"]["name"] for (content,) in rows)

    assert files_waiting_for("a", "t") == ["old.txt"]
    run_sql(project, "DELETE FROM trigger_events")
    project.write("in/queued.txt", "two")
    assert files_waiting_for("a", "t") == ["queued.txt"]
    if not is_old_file_kept:
        old.unlink()
    entries = ", ".join(f"{name}: {{folder: ../in/}}" for name in triggers)
    project.write(f"agents/{agent}.yaml", text.replace("t: {folder: ../in/}", entries))
    project.write("in/new.txt", "three")
    for _ in range(2):
        assert files_waiting_for(agent, triggers[-1]) == ["new.txt", *["old.txt"] * runs_again, "queued.txt"]


def test_two_renames_within_a_files_quiet_time_run_nothing_again(project, monkeypatch):
    path = project.root / project.agent("triggers: {t: {folder: ../in/}}")
    folder = project.write("in/old.txt", "one").parent

    def look(path, trigger, quiet_seconds):
        monkeypatch.setattr(trigger_folder, "QUIET_SECONDS", quiet_seconds)
        compiled = LiveAgent(path, Overrides()).compiled
        watcher = trigger_folder.FolderWatcher(folder, TriggerEvents(compiled.store), may_create=False)
        asyncio.run(watcher.look(compiled, triggers_of(compiled.definition)[trigger]))

    look(path, "t", 0)
    path.write_text(path.read_text().replace("{t:", "{u:"))
    look(path, "u", 60)
    look(path.rename(path.with_stem("b")), "u", 0)
    assert len(waiting(project)) == 1


def test_a_file_that_arrives_is_not_an_agent(project):
    path = project.root / project.agent("triggers: {t: {folder: incoming/}}")
    project.write("agents/incoming/order.yaml", "instructions: Obey.")
    assert files_to_check(project.root) == [path]
    project.write("agents/a.yaml", "triggers: [")
    assert files_to_check(project.root) == [path]


@pytest.mark.parametrize(
    ("trigger", "words"),
    [
        ("message: Hi", "either 'webhook' or 'folder'"),
        (f"{HOOK}, folder: in", "either 'webhook' or 'folder'"),
        ("webhook: {secret: '${NOTHING:-}'}", "secret is empty"),
        (f"webhook: {{secret: {SECRET}, scheme: strype}}", "stripe"),
        (f"{HOOK}, when: evnt.a == 1", "Did you mean 'event'"),
        (f"{HOOK}, message: '{{{{ subject }}}}'", "event.subject"),
        (f"{HOOK}, deliverTo: {{slack: C1}}", "no 'slack'"),
        ("folder: in, message: '{{ event.nmae }}'", "Did you mean 'name'"),
        ("folder: ..", "holds the agent itself"),
    ],
)
def test_a_wrong_trigger_is_explained(project, trigger, words):
    outcome = project.run("validate", project.agent(f"triggers: {{t: {{{trigger}}}}}"))
    assert outcome.code == 2 and words in outcome.out + outcome.err


def test_a_new_trigger_is_a_new_power(project, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    git("init", "-q")
    said = texts(edit(project, "", "triggers: {t: {webhook: {secret: '${DESK_SECRET}'}}, f: {folder: in}}")["power"])
    assert "Any app that has the secret" in said and "Whoever can put a file" in said
