"""`agentrun doctor`, on real files and servers."""

import json
import sqlite3
import sys
import time
from contextlib import closing
from importlib import metadata

import pytest

from tests.channels.discord_stand_in import Discord
from tests.channels.slack_stand_in import Slack
from tests.channels.telegram_stand_in import Telegram
from tests.channels.test_platforms import settings
from tests.models.local.hub import Hub
from tests.support.company_network import WRITTEN_PASSWORD, closed_port
from tests.support.provider import fails
from tests.tools.test_http import http, serving
from tests.tools.test_mcp import SERVER

KEY = "right-key-0123456789"
ONCE = "retry: {attempts: 1}"


class Report:
    def __init__(self, project, *args):
        outcome = project.run("doctor", *args, "--json")
        self.text, self.checks = outcome.out + outcome.err, outcome.json["checks"]
        for one in self.checks:
            one["name"] = one["name"].replace("\\", "/")
        self.failed = {one["name"]: one["message"] for one in self.checks if one["status"] == "failed"}
        assert (outcome.code, outcome.json["status"]) == ((1, "failed") if self.failed else (0, "ok"))

    def of(self, kind):
        return {one["name"]: one["status"] for one in self.checks if one["kind"] == kind}


@pytest.fixture
def shop():
    with serving() as server:
        yield server


def tools(**entries):
    return f"tools: {json.dumps(entries)}"


def files_in(project):
    return {path: path.read_bytes() for path in project.root.rglob("*") if path.is_file()}


def test_a_sound_project_passes_and_nothing_is_changed(project, provider):
    project.write(".env", f"OPENAI_API_KEY={KEY}\nGROQ_API_KEY=unused-0123456789")
    with serving() as shop:
        refund = http({"url": f"{shop.url}/refund", "method": "POST", "headers": {"x-key": "k"}})
        touch = {"description": "Touch.", "command": [sys.executable, "-c", "open('ran', 'w')"]}
        hook = f"on: {{agentEnd: {{webhook: '{shop.url}/hook'}}}}"
        project.agent(
            f"{tools(crm={'mcp': {'command': SERVER}}, refund=refund, touch=touch)}\n{hook}", model="openai:a"
        )
        project.agent("maxTokens: 9000", "agents/b.yaml", model="openai:a")
        before, outcome = files_in(project), project.run("doctor")
    assert outcome.code == 0, outcome.out
    lines = outcome.out.replace("\\", "/").splitlines()
    assert [line[8:].partition(": ")[0] for line in lines if line.startswith("ok")] == [
        *("Python", "Install", ".env", "Proxy", "Certificates", "Store", "File agents/a.yaml", "File agents/b.yaml"),
        *("Key OPENAI_API_KEY", "Model openai:a"),
        *(f"Tool {name} in agents/a.yaml" for name in ("crm", "refund", "touch")),
        f"Address {shop.url[7:]} (hook)",
    ]
    assert "GROQ_API_KEY: It is set, but nothing that was tried uses it" in outcome.out
    (asked,) = provider.requests
    assert asked.said == [("user", "Say OK.")] and "tools" not in asked.body and 16 in asked.body.values()
    assert {(seen.method, seen.path, seen.headers["x-key"]) for seen in shop.seen} == {("HEAD", "/", None)}
    assert files_in(project) == before and not (project.root / ".agentrun").exists()


def wrong_key(project, company):
    project.write(".env", f"OPENAI_API_KEY={KEY}")
    project.provider.otherwise = fails(401, {"error": {"message": f"Incorrect key {KEY}."}})
    project.agent(model="openai:a")
    return "OPENAI_API_KEY", "did not accept the key in OPENAI_API_KEY (status 401). Copy it again"


def retired_model(project, company):
    model = "claude-opus-4-5"
    project.provider.otherwise = fails(404, {"error": {"type": "not_found_error", "message": f"model: {model}"}})
    project.agent(model=f"anthropic:{model}")
    return f"anthropic:{model}", "Its successor is anthropic:"


def dead_proxy(project, company):
    project.write(".env", f"HTTPS_PROXY=http://ann:{WRITTEN_PASSWORD}@{closed_port()}")
    project.write("agents/a.yaml", f"model: openai-compatible:a\nbaseUrl: https://api.corp.test\n{ONCE}")
    return "Proxy", "(from HTTPS_PROXY) does not answer. Check its address"


def unknown_certificate(project, company):
    url = company.secure(project.provider.url, "127.0.0.1")
    project.write("agents/a.yaml", f"model: openai-compatible:a\nbaseUrl: {url}")
    return "openai-compatible:a", "does not know the authority that signed it"


def server_that_will_not_start(project, company):
    project.agent(tools(crm={"mcp": {"command": [sys.executable, "-c", "import no_such_module"]}}))
    return "crm in agents/a.yaml", "No module named 'no_such_module'"


@pytest.mark.parametrize(
    "fault", [wrong_key, retired_model, dead_proxy, unknown_certificate, server_that_will_not_start]
)
def test_the_cause_is_named_in_the_words_of_a_run(project, company, fault):
    name, cause = fault(project, company)
    report, run = Report(project, "agents/a.yaml"), project.run("agents/a.yaml", "Hi")
    assert cause in report.failed[name] and run.code == 1
    assert all(line.strip() in run.err for line in report.failed[name].splitlines())
    assert KEY not in report.text and "s3cret" not in report.text


def test_every_model_is_tried_though_one_lacks_its_key(project, provider, shop):
    pytest.importorskip("piper")
    shop.pages = dict.fromkeys(("/embeddings", "/audio/speech", "/audio/transcriptions"), (401, {}, b""))
    project.write(".env", "OWN_KEY=own-0123456789")
    project.write("help/a.md", "Ferns.")
    project.agent(f"""
        providers: {{own: {{baseUrl: '{shop.url}', apiKey: '${{OWN_KEY}}'}}}}
        rag: {{documents: [../help/], vectorStore: {{embeddingModel: 'own:vectors'}}}}
        voice: {{stt: 'own:ears', tts: 'own:mouth'}}
        agents:
          one: {{instructions: Hi}}
          two: {{model: 'openai-compatible:second', baseUrl: '{provider.url}'}}
          three: {{model: 'groq:any'}}
    """)
    report = Report(project)
    assert report.of("key") == {"GROQ_API_KEY": "failed", "OWN_KEY": "failed"} and len(report.failed) == 2
    assert "GROQ_API_KEY=your-key" in report.failed["GROQ_API_KEY"]
    assert report.of("model") == dict.fromkeys(("openai-compatible:test", "openai-compatible:second"), "ok") | (
        dict.fromkeys(("groq:any", "own:vectors", "own:ears", "own:mouth"), "skipped")
    )
    shop.pages["/audio/transcriptions"] = 200, {}, b'{"text": ""}'
    report = Report(project)
    assert report.of("key")["OWN_KEY"] == "ok" and "may use this model" in report.failed["own:mouth"]


def test_a_local_model_is_looked_for_but_not_downloaded(project, monkeypatch):
    project.write("agents/a.yaml", "model: local:some/model\nmemory: true")
    assert "Nothing answers at that address" in Report(project).failed["local:some/model"]
    with closing(Hub()) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        hub.repos["some/model"] = {"model.gguf": b"weights"}
        report = Report(project)
    assert report.of("model") == {"local:some/model": "ok", "local:Xenova/all-MiniLM-L6-v2": "failed"}
    assert not hub.downloads


def test_each_channel_signs_in_and_takes_no_message(project):
    with closing(Slack()) as slack, closing(Telegram()) as telegram, closing(Discord()) as discord:
        channels = settings(slack) | settings(telegram) | settings(discord)
        project.agent(f"channels: {json.dumps(channels | {'webhook': {'secret': 'x' * 20, 'allow': 'ann'}})}")
        assert list(Report(project).of("channel").values()) == ["ok"] * 4
        assert not any(one.sent or one.connections for one in (slack, telegram, discord))
        slack.socket_url = f"ws://{closed_port()}/?ticket=one-time-ticket"
        channels["telegram"]["token"] = channels["discord"]["token"] = "99:wrong-0123456789"
        project.agent(f"channels: {json.dumps(channels)}")
        report = Report(project)
    unreachable, *refused = report.failed.values()
    assert "Nothing answers" in unreachable and ["'token' was not accepted" in one for one in refused] == [True] * 2
    assert "wrong-0123" not in report.text and "ticket" not in report.text


def test_channels_name_the_networks_faults(project, company):
    project.write(".env", f"HTTPS_PROXY={company.proxy()}")
    with closing(Slack()) as slack, closing(Telegram()) as telegram, closing(Discord()) as discord:
        channels = {}
        for one in (slack, telegram, discord):
            channels |= settings(one, apiUrl=company.secure(one.url))
        project.agent(f"channels: {json.dumps(channels)}")
        for env, cause in [
            (f"HTTPS_PROXY={company.proxy()}", "does not know the authority"),
            (f"ALL_PROXY=socks5://{closed_port()}", "does not answer"),
            (f"HTTPS_PROXY={company.proxy(password=True).replace('ann', 'bob')}", "did not accept the name"),
            (f"ALL_PROXY={company.proxy('socks5', password=True).replace('ann', 'bob')}", "did not accept the name"),
        ]:
            project.write(".env", env)
            failed = Report(project).failed
            assert [cause in said for name, said in failed.items() if name != "Proxy"] == [True] * 3, failed


def test_no_secret_is_shown_whoever_repeats_it(project, provider):
    project.write(
        ".env",
        f"""
        OPENAI_API_KEY=pin42
        CRM_LOGIN=hunter-two
        HTTP_PROXY=ann:tiger7@{closed_port()}
        AGENTRUN_DATABASE_URL=postgresql://ann:zebra%zz@{closed_port()}/runs
        this line holds orphan-secret
        """,
    )
    provider.otherwise = fails(400, {"error": {"message": "No pin42 at https://bob:walrus@example.com"}})
    script = "import os; exit(f'\\x1b[31m{os.environ[\"A\"]} {os.environ[\"HTTP_PROXY\"]} tiger7 token=' + 'own' * 4)"
    server = {"command": [sys.executable, "-c", script], "env": {"A": "${CRM_LOGIN}"}}
    project.agent(tools(crm={"mcp": server}), model="openai:a")
    outcome = project.run("doctor")
    assert outcome.code == 1 and "5 checks failed" in outcome.out and "token=*" in outcome.out, outcome.out
    for secret in ("pin42", "hunter-two", "tiger7", "zebra", "orphan-secret", "walrus", "ownown", "\x1b"):
        assert secret not in outcome.out + outcome.err


def test_what_a_run_would_not_start_is_not_started(project, provider):
    server = {"mcp": {"command": [sys.executable, "-c", "open('ran', 'w')"]}}
    project.agent(f"security: {{tier: strict}}\n{tools(crm=server)}")
    project.agent("apiKey: ${UNSET_KEY}\n" + tools(shop=http("${UNSET_URL}")), "agents/b.yaml", "openai:b")
    project.write("agents/c.yaml", "modle: local")
    report = Report(project)
    assert "UNSET_KEY is not set" in report.failed["agents/b.yaml"] and "'model'?" in report.failed["agents/c.yaml"]
    assert not report.of("tool") and len(provider.requests) == 1 and not (project.root / "agents/ran").exists()


def test_what_never_answers_is_given_up_on(project, company, monkeypatch):
    monkeypatch.setattr("runner.doctor.checks.SECONDS", 1)
    silent, began = f"http://{company.silent()}", time.monotonic()
    project.write(
        "agents/a.yaml", f"model: openai-compatible:a\nbaseUrl: {silent}\n{tools(crm={'mcp': {'url': silent}})}"
    )
    failed = Report(project).failed
    assert all("did not answer in 1 second" in failed[name] for name in ("openai-compatible:a", "crm in agents/a.yaml"))
    assert time.monotonic() - began < 30


def test_the_store_is_tried_and_left_as_it_is(project, monkeypatch):
    with closing(sqlite3.connect(store := project.write(".agentrun/store.sqlite", b""))) as old:
        before = files_in(project)
        assert not Report(project).failed and files_in(project) == before
        old.execute("PRAGMA user_version = 999")
    assert "newer agentrun" in Report(project).failed["Store"]
    store.write_text("not a database" * 100)
    assert "not a database" in Report(project).failed["Store"]
    monkeypatch.setenv("AGENTRUN_HOME", str(store / "inside"))
    assert "Set AGENTRUN_HOME" in Report(project).failed["Store"]


def test_postgresql_is_tried_and_left_as_it_is(project, on_postgres):
    import psycopg

    assert not Report(project).failed
    with psycopg.connect(on_postgres) as connection:
        assert not connection.execute("SELECT 1 FROM pg_namespace WHERE nspname = 'agentrun'").fetchall()
    assert project.run(project.agent(), "Hi").code == 0 and not Report(project).failed


def test_faults_of_the_computer(project, monkeypatch):
    version = metadata.version
    monkeypatch.setattr(metadata, "version", lambda name: "0.1" if name == "httpx" else version(name))
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 7, 17))
    monkeypatch.setenv("SHOP", "north")
    project.write(".env", "SSL_CERT_FILE=nowhere.pem\nSHOP=south")
    report = Report(project)
    assert report.failed.keys() == {"Python", "Install", "Certificates"} and "httpx" in report.failed["Install"]
    assert report.of("env") == {".env": "warning"} and "also sets SHOP" in report.text


def test_a_trigger_is_called_one(project):
    project.write("inbox/.keep", "")
    project.agent("triggers: {scans: {folder: ../inbox, message: File it.}}")

    assert "Trigger scans in agents/a.yaml: The folder inbox can be read." in project.run("doctor").out
