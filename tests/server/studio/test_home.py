"""Starting from nothing: `agentrun studio`, keys, and agents and souls as whole files."""

import asyncio
import base64
import io
import json
import random
import socket
import sys
import zipfile

import pytest
from dotenv import dotenv_values

from runner.core.errors import InputError
from runner.frontend_settings.triggers import triggers_of
from runner.plugin.overrides import Overrides
from runner.runtime.live_agent import LiveAgent
from runner.server.studio.home.env_file import with_variables
from runner.store.trigger_events import TriggerEvents
from runner.workers import trigger_folder
from tests.support.git import commit_all, git, log, no_git_identity  # noqa: F401
from tests.support.provider import calls, fails
from tests.support.serving import eventually

KEY = "sk-test-0123456789abcdefghij"


def post(server, path, status=200, token=None, **body):
    response = server.request("POST", f"/api/studio/{path}", token, json=body)
    assert response.status_code == status, response.text
    return response.json() if status == 200 else response.json()["error"]


def answer(server, agent, **more):
    return next(one for one in server.say("Hi", agent=agent, **more) if one["type"] == "final-output")


def upload(name, data):
    return {"path": name, "data": base64.b64encode(data).decode()}


@pytest.mark.skipif(sys.platform == "win32", reason="the browser is a shell script")
@pytest.mark.slow
def test_an_empty_folder_becomes_a_project_that_answers(project, provider, serve):
    browser = project.write("browser", '#!/bin/sh\necho "$1" > "$0.txt"\n')
    browser.chmod(0o755)
    server = serve("new/shop", command="studio", env={"BROWSER": str(browser), "OPENAI_BASE_URL": provider.url})
    root, opened = project.root / "new/shop", project.root / "browser.txt"
    assert (
        eventually(lambda: opened.exists() and opened.read_text())
        == f"{server.url}/?token={server.token}#/studio-home\n"
    )
    assert f"\nThe project is in {root}. Leave" in server.said

    assert post(server, "agents", starter="support", name="Con", commit={"name": "Pat"})["id"] == "con-agent"
    assert "No model is chosen" in answer(server, "con-agent")["error"]["message"]
    assert "No model is chosen" in post(server, "agents/con-agent/personality/estimate", 400)["message"]
    assert "No model is chosen" in post(server, "agents/con-agent/tests/record", 400, names=[])["message"]
    for reply, code in [
        (fails(401, {"error": {"message": f"Incorrect key {KEY}"}}), "wrong_key"),
        (fails(429, {"error": {"code": "insufficient_quota"}}), "no_credit"),
        (fails(400, {"error": {"message": "Your credit balance is too low"}}), "no_credit"),
        (fails(500, {"error": {"message": f"Broke on {KEY}"}}), "not_answered"),
    ]:
        provider.will(reply)
        refusal = post(server, "provider", 422, provider="openai", key=KEY)
        assert (refusal["code"], KEY in refusal["message"]) == (code, False)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        refusal = post(server, "provider", 422, provider="openai-compatible", address=address, model="m")
    assert (refusal["code"], len(provider.requests), (root / ".env").exists()) == ("no_network", 4, False)

    post(server, "provider", provider="openai", key=f" {KEY}\n")
    assert ((root / ".env").read_text(), (root / ".env").stat().st_mode & 0o777) == (f"OPENAI_API_KEY={KEY}\n", 0o600)
    assert answer(server, "con-agent")["text"] == "Hello."
    assert provider.last.headers["authorization"] == f"Bearer {KEY}"
    shown = [server.get(f"/api/studio/{path}") for path in ("home", "keys", "provider", "agents/con-agent")]
    assert KEY not in json.dumps(shown) + server.said
    assert (log(root), git(root, "status", "--short")) == (["Pat: Add the agent Con"], "")

    for key, sent in [("own-key-123", "Bearer own-key-123"), ("", None)]:
        post(server, "provider", provider="openai-compatible", address=provider.url, model="m", key=key)
        assert answer(server, "con-agent")["model"] == "openai-compatible:m"
        assert provider.last.headers.get("authorization") == sent


def test_keys_are_listed_by_name_and_some_cannot_be_set(project, serve):
    project.agent("headers: {x-shop: '${SHOP_TOKEN}'}  # or ${OLD_TOKEN}")
    project.agent("headers: {x-bank: '${BANK_TOKEN}'}", "agents/b.yaml")
    project.write(".env", b"# Ours\r\nBANK_TOKEN=bank-secret")
    project.write(".gitignore", "*.log")
    commit_all(project.root, "Start", "agents", ".gitignore")
    server = serve("--no-browser", command="studio", env={"REAL_TOKEN": "from-outside"})

    def put(name, value="a b'#c", token=None):
        return server.request("PUT", f"/api/studio/keys/{name}", token, json={"value": value})

    keys = server.get("/api/studio/keys")["keys"]
    assert [(one["name"], one["isSet"], one["usedBy"]) for one in keys] == [
        ("BANK_TOKEN", True, ["b"]),
        ("SHOP_TOKEN", False, ["a"]),
    ]
    for name in ("AGENTRUN_TOKEN", "path", "https_proxy", "OPENAI_BASE_URL", "SSL_CERT_FILE", "LD_PRELOAD", "A=B"):
        assert put(name).status_code == 400
    limited = project.run("invite", "sam", "--rights", "edit", "--agents", "a").out.strip().partition("token=")[2]
    assert [put(name, token=limited).status_code for name in ("BANK_TOKEN", "OPENAI_API_KEY", "SHOP_TOKEN")] == [
        403,
        403,
        200,
    ]
    post(server, "agents/a/delete", 403, limited)

    assert answer(server, "a")["text"] == "Hello."
    assert project.provider.last.headers["x-shop"] == "a b'#c"
    assert (project.root / ".env").read_bytes().startswith(b"# Ours\r\nBANK_TOKEN=bank-secret\r\n")
    assert git(project.root, "status", "--short") == ""
    assert "which wins" in put("REAL_TOKEN").json()["message"]
    git(project.root, "add", "--force", ".env")
    assert "git stores" in put("SHOP_TOKEN").json()["error"]["message"]


def test_any_value_stays_one_value():
    draw, text, wanted, refused = random.Random(23), "# A note\n\nexport A='old'\nKEPT=1", {"KEPT": "1", "A": "old"}, 0
    for _ in range(400):
        value = "".join(draw.choices(["a", "é", " ", "#", "'", '"', "\\", "\n", "\r", "=", "${A}", "n"], k=6))
        try:
            text = with_variables(text, {(name := draw.choice("ABC")): value})
            wanted[name] = value
        except InputError:
            assert value.endswith("\\")
            refused += 1
        assert dotenv_values(stream=io.StringIO(text), interpolate=False) == wanted
    assert text.startswith("# A note\n\nA=") and refused < 40


@pytest.mark.usefixtures("either_store")
@pytest.mark.slow
def test_a_rename_follows_every_reference_and_keeps_the_records(project, provider, serve):
    project.write("souls/aria/SOUL.md", "---\nname: Aria  # hers\n---\nBe kind.\n")
    project.agent("soul: aria\nmemory: true\nprice: {input: 1, output: 1}\ndescription: a.yaml")
    project.write("agents/child.yaml", "extends: a.yaml  # the base\n")
    project.agent("agents:\n  first: a.yaml\n  name: {soul: {path: ../souls/aria/SOUL.md}}", "agents/team.yaml")
    project.agent("tools:\n  ask: {agent: ./a.yaml, description: Ask.}", "agents/boss.yaml")
    for name in ("a", "boss"):
        project.write(
            f"agents/{name}.test.yaml",
            f"agent: {name}.yaml\ntests: [{{name: t, turns: [{{say: Hi, expect: {{contains: Hello}}}}]}}]",
        )
    assert project.run("test", "--record").code == 0
    project.run("memory", "import", "agents/a.yaml", "--user", "ann", input='{"text": "Ann keeps ferns"}\n')
    commit_all(project.root, "Start")
    server = serve("--no-browser", command="studio")
    limited = project.run("invite", "sam", "--agents", "a").out.strip().partition("token=")[2]
    answer(server, "a", token=limited)

    assert "agents/boss.yaml" in post(server, "agents/a/delete", 409)["message"]
    post(server, "agents/a/rename", 400, name="Boss")
    assert "agents/team.yaml" in post(server, "agents/a/rename", name="Help desk", preview=True)["files"]
    assert git(project.root, "status", "--short") == ""
    post(server, "agents/a/rename", name="Help desk")

    assert (project.root / "agents/child.yaml").read_text() == "extends: help-desk.yaml  # the base\n"
    assert "description: a.yaml" in (project.root / "agents/help-desk.yaml").read_text()
    assert (replay := project.run("test")).code == 0, replay.out
    assert [one["title"] for one in server.get("/api/agents/help-desk/sessions", limited)] == ["Hi"]
    assert (
        "agents/a.yaml" not in (usage := project.run("usage", "--by", "agent", "--json").out) and "help-desk" in usage
    )

    post(server, "souls/aria/rename", name="Bea")
    assert (project.root / "souls/bea/SOUL.md").read_text() == "---\nname: Bea  # hers\n---\nBe kind.\n"
    assert {one["id"]: one["name"] for one in server.get("/api/agents")} == {
        "boss": "boss",
        "child": "Bea",
        "help-desk": "Bea",
        "team": "team",
    }
    assert "ferns" in project.run("memory", "list", "agents/help-desk.yaml", "--user", "ann").out
    assert (len(log(project.root)), git(project.root, "status", "--short")) == (3, "")


@pytest.mark.slow
def test_agents_and_souls_are_copied_deleted_and_brought_back(project, provider, serve):
    project.write("agents/broken.yaml", "modle: [")
    project.agent("tools: {pay: {description: Pay., returns: ok, askWhen: true}}")
    project.agent("extends: ${BASE:-hidden.yaml}", "agents/user.yaml")
    project.agent("", "agents/hidden.yaml")
    commit_all(project.root, "Start")
    server = serve("agents", "--no-browser", command="studio")
    provider.will(calls(("pay", {})))
    answer(server, "a")
    assert "approval" in post(server, "agents/a/rename", 409, name="b")["message"]
    assert "user.yaml would no longer work" in post(server, "agents/hidden/rename", 400, name="b")["message"]

    post(server, "agents", name="Poppy")
    assert post(server, "agents/poppy/copy", name="../Rose")["id"] == "rose"
    post(server, "agents/rose/rename", name="Daisy", inChat=True)
    post(server, "souls/poppy/delete", 409)
    post(server, "agents/poppy/soul", name="Stern")
    assert post(server, "souls/poppy/delete", preview=True)["notes"] == ["It can be brought back from the history."]
    for path in ("souls/poppy/delete", "agents/broken/delete", "agents/daisy/delete"):
        post(server, path)
    home = server.get("/api/studio/home")
    assert [one["name"] for one in home["agents"]] == ["a", "hidden", "Stern", "user"]
    assert ([one["name"] for one in home["souls"]], home["deletedSouls"]) == (["Daisy", "Stern"], ["poppy"])
    assert [one["id"] for one in server.get("/api/studio/deleted")] == ["daisy", "broken"]
    post(server, "souls/poppy/restore")
    post(server, "agents/poppy/soul", soul="poppy")
    assert "Poppy" in [one["name"] for one in server.get("/api/agents")]
    assert git(project.root, "status", "--short") == ""

    sub_agent = b"---\nname: reviewer\ndescription: Reviews.\ntools: Bash\n---\nReview it.\n"
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("repo/.claude/agents/reviewer.md", sub_agent)
    plan = post(server, "import", files=[upload("repo.zip", packed.getvalue())], preview=True)
    assert "Bash" in json.dumps(plan["leftOut"]) and not (project.root / "agents/reviewer.yaml").exists()
    assert post(server, "import", files=[upload("reviewer.md", sub_agent)])["commit"]["status"] == "committed"
    for name, data, said in [
        ("reviewer.md", sub_agent, "Choose another name."),
        ("../x.md", sub_agent, "outside its folder"),
        ("x.zip", b"PK", "x.zip is damaged"),
        ("x.txt", b"hello", "x.txt is not a kind of file"),
    ]:
        message = post(server, "import", 400, files=[upload(name, data)])["message"]
        assert said in message and "imported/" not in message


def test_a_taken_port_gives_way_to_a_free_one():
    from runner.cli.commands import serve

    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with serve._listen("127.0.0.1", port, may_move=True) as listener:
            assert listener.getsockname()[1] != port


def test_a_rename_runs_no_watched_file_again(project, serve, monkeypatch):
    monkeypatch.setattr(trigger_folder, "QUIET_SECONDS", 0)
    project.agent("triggers: {t: {folder: in/}}")
    folder = project.write("agents/in/old.txt", "one").parent

    def version_taken_by(name):
        compiled = LiveAgent(project.root / f"agents/{name}.yaml", Overrides()).compiled
        events = TriggerEvents(compiled.store)
        watcher = trigger_folder.FolderWatcher(folder, events, may_create=False)
        asyncio.run(watcher.look(compiled, triggers_of(compiled.definition)["t"]))
        return asyncio.run(events.file_version(f"agents/{name}.yaml", "t", "old.txt"))

    taken = version_taken_by("a")
    commit_all(project.root, "Start")
    server = serve("--no-browser", command="studio")
    eventually(lambda: server.request("POST", "/api/studio/agents/a/rename", json={"name": "b"}).status_code == 200)
    assert taken and version_taken_by("b") == taken
