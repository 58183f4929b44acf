"""What users made with a release opens, whole, in every later one."""

import csv

import pytest

from tests.releases.keeping import VERSIONS, unpack


@pytest.fixture(params=VERSIONS)
def kept(request, project, provider, monkeypatch):
    unpack(request.param, project)
    monkeypatch.setenv("MODEL_URL", provider.url)
    return project


@pytest.fixture(params=["in place", "moved to PostgreSQL"])
def opened(request, kept):
    if request.param != "in place":
        request.getfixturevalue("on_postgres")
        assert kept.run("migrate").code == 0
    return kept


def test_its_files_load_and_its_recording_plays(kept, provider):
    assert kept.run("validate", "--strict").code == 0
    assert "1 of 1 passed" in kept.run("test").out and not provider.requests
    assert kept.run("audit", "verify", "audit.jsonl").code == 0
    lines = (kept.root / "memories.jsonl").read_bytes()
    assert "Imported 2 of 2" in kept.run("memory", "import", "agents/shop.yaml", "--user", "new", input=lines).err


def test_its_history_is_whole(opened, request):
    runs = opened.run("runs", "--json").json
    assert sorted(run["status"] for run in runs) == ["completed", "completed", "failed", "waiting"]
    assert all(opened.run("runs", "show", run["runId"]).code == 0 for run in runs)
    # From version 4 on, the store also has the call that recorded the test.
    tokens = 75 if int(request.node.callspec.params["kept"]) >= 4 else 60
    assert opened.run("usage", "--json", "--days", 36500).json["total"]["totalTokens"] == tokens
    assert opened.run("audit", "verify", "--against", "audit.jsonl").code == 0


def test_its_sessions_memories_approvals_and_batches_carry_on(opened, provider):
    opened.run("agents/shop.yaml", "--user", "ann", "--session", "spring", "Can a cactus go back?")
    assert provider.last.said[:2] == [("user", "My cat is called Biscuit."), ("assistant", "Noted.")]
    assert "14 days" in str(provider.last.body["messages"])
    assert "Biscuit" in opened.run("memory", "search", "agents/shop.yaml", "--user", "ann", "my cat").out
    (waiting,) = opened.run("approvals", "list", "--json").json
    assert opened.run("approvals", "approve", waiting["id"]).code == 0
    assert provider.last.said[-1] == ("tool", "Sent.") and len(provider.requests) == 2
    assert opened.run("batch", "agents/team.yaml", "tickets.csv", "--out", "answers.csv").code == 0
    with (opened.root / "answers.csv").open(encoding="utf-8-sig") as file:
        assert [row["answer"] for row in csv.DictReader(file)] == ["One.", "Hello."]


def test_its_links_still_open(kept, serve):
    token = (kept.root / "link.txt").read_text().strip().partition("token=")[2]
    assert [one["id"] for one in serve().get("/api/agents/shop/sessions", token)] == ["spring"]
