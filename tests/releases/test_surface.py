"""Later code may add to the public surface of a release, and may neither take from it nor change it."""

import asyncio
import json
import sys

import pytest

import runner
from tests.releases import surface
from tests.releases.keeping import HERE
from tests.support.provider import calls, fails, says

RELEASED = json.loads((HERE / "3ef8148/surface.json").read_text())
REFUND = """
    tools:
      refund: {description: Refund., parameters: {amount: {type: number}}, returns: Sent., askWhen: true}
    hitl: {approvals: {beforeReturn: true}}
    """
MODEL_SETTINGS = """
    provider apiKey baseUrl headers temperature maxTokens thinking effort taskBudget refusalFallback
    customModelParams contextWindow capabilities price retry fallbackProviders consensus providers controls
    """


def test_python_names_attributes_and_signatures(project):
    assert surface.breaks(RELEASED["python"], surface.python(project)) == []


def test_commands_arguments_and_flags(project):
    assert surface.breaks(RELEASED["commands"], surface.commands()) == []


def test_settings_and_their_values():
    assert surface.breaks(RELEASED["settings"], surface.settings(only=RELEASED["settings"])) == []


def test_routes_and_who_may_call_them(project, serve):
    server = serve("--edit", project.agent(), env={"AGENTRUN_TOKEN": "chosen-by-the-owner"})
    assert server.token == "chosen-by-the-owner"
    assert surface.breaks(RELEASED["routes"], surface.routes(server, RELEASED["routes"])) == []
    made_up = surface.routes(server, ["GET /api/other", "GET /page/other", "DELETE /api/me", "WEBSOCKET /api/me"])
    assert {verdict for callers in made_up.values() for verdict in callers.values()} == {"no such route"}


@pytest.mark.parametrize("way", ["Agent.decide", "Agent.adecide", "Session.decide", "Session.adecide"])
def test_the_keywords_of_a_decision(project, provider, way):
    agent = runner.load(project.agent(REFUND))
    talker = agent.session() if way.startswith("Session") else agent

    def decide(waiting, **details):
        result = getattr(talker, way.partition(".")[2])(waiting.approvals[0]["id"], True, **details)
        return asyncio.run(result) if asyncio.iscoroutine(result) else result

    provider.will(calls(("refund", {"amount": 80})))
    result = decide(decide(talker.generate("Refund."), reason="Half.", args={"amount": 40}), answer="Done.")
    assert result.text == "Done." and '{"amount": 40}' in provider.last.said[-1][1]


@pytest.mark.parametrize("way", ["complete", "acomplete", "stream"])
def test_the_keywords_of_a_model_call(project, provider, way):
    provider.will(says('{"size": 1}'))
    call = getattr(runner.Model("openai-compatible:test", baseUrl=provider.url), way)
    note = project.write("note.txt", "A fern.")
    reply = call(
        "Size?", system="Be brief.", tools=[{"name": "look"}], output={"size": {"type": "number"}}, attach=[note]
    )
    if way == "stream":
        list(reply)
        reply = reply.result
    assert (asyncio.run(reply) if way == "acomplete" else reply).parsed == {"size": 1}
    assert all(text in str(provider.last.body) for text in ("Be brief.", "look", "A fern."))


def test_the_keywords_of_a_model():
    for name in MODEL_SETTINGS.split():
        # An unknown one is a TypeError.
        with pytest.raises(ValueError, match=name):
            runner.Model(**{name: [[]]})


@pytest.mark.parametrize(
    ("kind", "call"),
    [
        (runner.DefinitionError, lambda agent, project: runner.load("agents/absent.yaml")),
        (runner.DefinitionError, lambda agent, project: runner.load(project.agent("temprature: 1"))),
        (runner.DefinitionError, lambda agent, project: runner.load(project.write("b.yaml", "model: openai:gpt-4o"))),
        (ValueError, lambda agent, project: agent.generate("")),
        (ValueError, lambda agent, project: agent.session().generate("")),
        (ValueError, lambda agent, project: agent.generate("Hello.", attach=["absent.png"])),
        (ValueError, lambda agent, project: agent.decide("unknown", True)),
        (ValueError, lambda agent, project: agent.resume("unknown")),
        (ValueError, lambda agent, project: agent.resume(agent.generate("Hello.").run_id)),
        (TypeError, lambda agent, project: agent.decide("unknown", True, reasn="")),
        (RuntimeError, lambda agent, project: agent.stream("Hello.").result),
        (TypeError, lambda agent, project: runner.Model(temprature=1)),
        (ValueError, lambda agent, project: runner.Model("openai:gpt-4o", env={}).complete([])),
        (TypeError, lambda agent, project: runner.Model("openai:gpt-4o", env={}).complete("Hello.", sytem="")),
        (ValueError, lambda agent, project: runner.set_default_provider("no-such-provider")),
        (ValueError, lambda agent, project: runner.catalog.register("no-such-provider:model")),
        (LookupError, lambda agent, project: runner.catalog.get("no-such-model")),
    ],
)
def test_the_exceptions(project, kind, call):
    agent = runner.load(project.agent())
    with pytest.raises(kind):
        call(agent, project)


def test_a_failed_call_is_no_exception(project, provider):
    provider.will(fails(400))
    assert runner.load(project.agent()).generate("Hello.").status == "failed"
    assert runner.Model("openai:gpt-4o", env={}).complete("Hello.").error.kind == "auth"
    assert runner.catalog.find("no-such-model") is None


def test_agentrun_home_and_agentrun_model(project, provider, monkeypatch):
    monkeypatch.setenv("AGENTRUN_HOME", "state")
    monkeypatch.setenv("AGENTRUN_MODEL", "openai-compatible:chosen")
    assert project.run(project.write("agents/a.yaml", f"baseUrl: {provider.url}"), "Hello.").code == 0
    assert provider.last.body["model"] == "chosen"
    assert (project.root / "state/store.sqlite").is_file() and not (project.root / ".agentrun").exists()


def test_agentrun_database_url(project, provider, monkeypatch):
    monkeypatch.setenv("AGENTRUN_DATABASE_URL", "not an address")
    outcome = project.run(project.agent(), "Hello.")
    assert outcome.code != 0 and "AGENTRUN_DATABASE_URL" in outcome.err and not provider.requests


def test_agentrun_cache(project, monkeypatch):
    lists = {"version": 1, "providers": {"openai": [{"model": "listed-earlier"}]}}
    monkeypatch.setenv("AGENTRUN_CACHE", str(project.write("cache/model-lists.json", json.dumps(lists)).parent))
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    assert "listed-earlier" in project.run("models").out


def test_agentrun_idempotency_key(project, provider):
    command = [sys.executable, "-c", "import os; print(len(os.environ['AGENTRUN_IDEMPOTENCY_KEY']))"]
    tool = {"description": "Send it.", "command": command, "askWhen": False}
    provider.will(calls(("send", {})))
    project.run(project.agent(f"tools: {json.dumps({'send': tool})}"), "Send it.")
    assert provider.last.said[-1][1].strip() == "32"
