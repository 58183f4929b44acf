"""Every way in goes through the host: the same checks, and the right identity."""

import asyncio
import json
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp import Client, StdioServerParameters

import runner
from runner.core.events import ignore
from runner.core.principal import LOCAL_OWNER, VISITOR, Principal
from runner.plugin.overrides import Overrides
from runner.runtime import run_lookup
from runner.runtime.host import AgentHost, PermissionDenied, RateLimited
from runner.runtime.live_agent import LiveAgent
from tests.channels.test_webhook import PAY, SECRET, post
from tests.support.project import CHECKOUT, COMMAND
from tests.support.provider import calls, says
from tests.support.serving import eventually
from tests.support.store import run_sql
from tests.voice.conftest import audio, talk, voiced  # noqa: F401

WEBHOOK = f"channels: {{webhook: {{secret: '{SECRET}', allow: [ann]}}}}"
SCHEDULE = "schedule: {cron: '* * * * * *', message: schedule, user: sam}"


def completion(server, text, token=None, **more):
    body = {"model": "a", "messages": [{"role": "user", "content": text}], **more}
    return server.request("POST", "/v1/chat/completions", token, json=body)


def runs(project):
    given = [(user, json.loads(text)) for user, text in run_sql(project, "SELECT user_id, input FROM runs")]
    return {one["message"]: (user, one["anonymous"], one["channel"]) for user, one in given}


def test_each_way_in_runs_as_its_own_principal(project, provider, serve, voiced, talk):  # noqa: F811
    path = voiced(more=f"instructions: 'For <{{{{ user }}}}>.'\n{WEBHOOK}")
    project.run(path, "command"), project.run(path, "command for one", "--user", "cy")
    runner.load(path).generate("python"), runner.load(path).generate("python for one", user="py")
    project.write("rows.csv", "message,who\nrow,\nrow for one,ro\n")
    assert project.run("batch", path, "rows.csv", "--out", "out.csv", "--user-column", "who").code == 0

    async def ask_through_mcp():
        program = StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp"], env=dict(os.environ))
        async with Client(program) as client:
            await client.call_tool("a", {"message": "mcp"})

    asyncio.run(ask_through_mcp())
    project.agent(SCHEDULE, name="agents/b.yaml")
    server = serve()
    ann = server.invite("ann")
    server.say("page"), server.say("page by link", ann), post(server, sender="ann", text="channel")
    completion(server, "api", user="al"), completion(server, "api by link", ann, user="al")
    (talker := talk(server, ann)).ask()
    spoken = talker.until("heard")["text"]
    talker.until("turn-end"), eventually(lambda: "schedule" in runs(project))
    assert runs(project) == {
        "command": ("", False, None),
        "command for one": ("cy", False, None),
        "python": ("", False, None),
        "python for one": ("py", False, None),
        "row": ("", True, None),
        "row for one": ("ro", False, None),
        "mcp": ("", True, None),
        "page": ("", True, None),
        "page by link": ("ann", False, None),
        "api": ("al", False, None),
        "api by link": ("ann", False, None),
        spoken: ("ann", False, None),
        "channel": ("webhook:ann", False, "webhook"),
        "schedule": ("sam", False, None),
    }
    prompts = {request.said[-1][1]: request.system for request in provider.requests}
    assert all(f"<{user}>" in prompts[text] for text, (user, *_) in runs(project).items() if text != "schedule")


def test_the_ways_into_a_server_share_its_limit_on_runs(project, provider, serve, voiced, talk):  # noqa: F811
    voiced(more=f"{WEBHOOK}\n{PAY}")
    provider.will(calls(("pay", {"sum": 1})))
    server, may_answer = serve("--max-runs", "1"), threading.Event()
    (waiting,), talker = server.say("Pay.")[-1]["approvals"], talk(server)
    provider.otherwise = lambda request: may_answer.wait(60) and says("Done.")
    with ThreadPoolExecutor() as pool:
        pool.submit(server.say, "Slow.")
        try:
            eventually(lambda: len(provider.requests) == 2)
            project.agent(SCHEDULE, name="agents/b.yaml")
            talker.ask()
            refusals = [
                server.request("POST", "/api/agents/a/sessions/t/messages", json={"text": "Hi"}).text,
                completion(server, "Hi").text,
                server.request("POST", f"/api/approvals/{waiting['id']}", json={"approved": True}).text,
                post(server, sender="ann", text="Hi").text,
                talker.until("problem")["message"],
            ]
            assert all("The limit of 1 answers at once" in text for text in refusals), refusals
            eventually(lambda: run_sql(project, "SELECT 1 FROM leases WHERE name LIKE 'schedule%'"), 60)
            assert not may_answer.wait(2.5) and len(provider.requests) == 2
        finally:
            may_answer.set()
    eventually(lambda: "schedule" in runs(project))


def test_the_ways_in_at_the_computer_are_admitted_too(project, provider, monkeypatch):
    path = project.agent(PAY)
    project.write("agents/a.test.yaml", "tests: [{name: hi, turns: [{say: Hi, expect: {contains: Hello}}]}]")
    project.write("rows.csv", "message\nHi\n")
    provider.will(calls(("pay", {"sum": 1})))
    agent = runner.load(path)
    waiting = agent.generate("Pay.")
    approval = waiting.approvals[0]["id"]

    def refuse(*_):
        raise PermissionDenied("The door is shut.")

    monkeypatch.setattr(AgentHost, "admit", refuse)
    for words in ([path, "Hi"], ["approvals", "approve", approval], ["resume", waiting.run_id], ["test", "--record"]):
        assert "The door is shut." in project.run(*words).err
    project.run("batch", path, "rows.csv", "--out", "out.csv")
    assert "The door is shut." in (project.root / "out.csv").read_text(encoding="utf-8")
    for call in (
        lambda: agent.generate("Hi"),
        lambda: agent.decide(approval, True),
        lambda: agent.resume(waiting.run_id),
    ):
        with pytest.raises(PermissionDenied):
            call()
    assert len(provider.requests) == 1


def test_a_missing_right_is_refused_even_with_an_admission(project, provider):
    agent, host = LiveAgent(project.root / project.agent(PAY), Overrides()), AgentHost()
    provider.will(calls(("pay", {"sum": 1})))

    async def attempt():
        conversation = host.conversation(agent, VISITOR.named("ann"))
        waiting = await host.send(conversation, "Pay.", ignore)
        record = await run_lookup.find_run(agent.compiled.store, waiting.run_id)
        approval = await run_lookup.find_undecided(agent.compiled.store, waiting.approvals[0]["id"])
        yes, admission = run_lookup.decision_on(approval.request, True), host.admit(LOCAL_OWNER)
        for refused in (
            host.send(host.conversation(agent, Principal("owner")), "Hi", ignore),
            host.send(host.conversation(agent, record.principal), "Hi", ignore, admission=admission),
            host.decide(conversation.principal, conversation, approval, yes, ignore, admission),
            host.resume(VISITOR.named("bob"), conversation, record, ignore),
        ):
            with pytest.raises(PermissionDenied):
                await refused
        assert (await run_lookup.find_undecided(agent.compiled.store, approval.request["id"])).decision is None

    asyncio.run(attempt())
    assert len(provider.requests) == 1 and host.running == 0


def test_a_request_counts_once_whether_or_not_it_was_admitted_first(project):
    host, ann = AgentHost(), Principal("invited", ("chat",), "ann")
    conversation = host.conversation(LiveAgent(project.root / project.agent(), Overrides()), ann)
    host.rates = {"invited": 2}
    asyncio.run(host.send(conversation, "One", ignore, admission=host.admit(ann, "chat")))
    asyncio.run(host.send(conversation, "Two", ignore))
    with pytest.raises(RateLimited):
        asyncio.run(host.send(conversation, "Three", ignore))


@pytest.mark.parametrize("principal", [LOCAL_OWNER, VISITOR, Principal("channel", (), "slack:U1", "slack")])
@pytest.mark.parametrize("user", [None, "", "owner"])
def test_a_principal_keeps_its_identity_through_the_store(principal, user):
    named = principal if principal.channel else principal.named(user)
    back = Principal.from_stored(named.stored_user, named.is_anonymous, named.channel)
    assert (back.id, back.is_anonymous, back.channel, back.rights) == (named.id, named.is_anonymous, named.channel, ())
    assert back.id != ""


def test_only_the_host_opens_a_conversation():
    """That only the host runs a turn is a contract of import-linter."""
    sources = (CHECKOUT / "runner").rglob("*.py")
    assert [path.name for path in sources if re.search(r"\bConversation\(", path.read_text("utf-8"))] == ["host.py"]
