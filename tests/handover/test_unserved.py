"""Handover where no staff can come, in tests, in agencies, and in the file."""

import asyncio
import json
import random
import subprocess

import pytest

from runner.handover.address import address_in
from runner.store.changes import ConversationChanges
from runner.store.sqlite import SqliteDatabase
from tests.handover.support import ASKS, TOLD
from tests.support.provider import calls, says

NOBODY = "I cannot pass you on to a person from here."
SEATS = "agents: {one: {instructions: First.}, two: {instructions: Second.}}"


def test_the_terminal_promises_nobody_and_tells_the_owner_what_would_happen(project, provider):
    path = project.agent("handover: {}\ntools: {note: {description: Note., returns: noted}}")
    provider.will(calls(("hand_over", {}), ("note", {})))
    outcome = project.run(path, "A person!", "--session", "s")
    assert (outcome.code, outcome.out.strip(), len(provider.requests)) == (0, NOBODY, 1)
    assert "Under agentrun serve" in outcome.err
    assert project.run(path, "Well then", "--session", "s").out.strip() == "Hello."
    assert ("assistant", NOBODY) in provider.last.said and "noted" in str(provider.last.said)


def test_a_program_that_was_promised_data_gets_a_refusal(project, provider):
    path = project.agent("handover: {}\noutput: {total: {type: number}}")
    provider.will(ASKS)
    result = project.run(path, "A person!", "--json").json
    assert (result["status"], result["handover"]) == ("refused", "unavailable")


@pytest.mark.parametrize(
    "team", ["", *(f"strategy: {how}\n{SEATS}" for how in ("sequential", "hierarchical", "debate"))]
)
def test_a_test_can_expect_it_of_an_agent_or_an_agency(project, provider, team):
    path = project.agent(f"handover: {{}}\n{team}")
    turn = {"say": "A person!", "expect": {"calls": "hand_over", "equals": TOLD}}
    project.write("agents/a.test.yaml", json.dumps({"tests": [{"name": "hands over", "turns": [turn]}]}))
    provider.otherwise = ASKS
    for how in (["--record"], []):
        outcome = project.run("test", path, *how)
        assert outcome.code == 0, outcome.out + outcome.err


def test_an_agent_that_is_only_a_tool_cannot_hand_over(project, provider):
    project.write("agents/b.yaml", (project.root / project.agent("handover: {}")).read_text())
    path = project.agent("tools: {ask: {agent: b.yaml, description: Ask.}}")
    provider.will(calls(("ask", {"task": "Go"})), says("Done."), says("Done."))
    assert "does nothing while" in project.run(path, "Hi").err
    assert "hand_over" not in json.dumps([request.body for request in provider.requests])


@pytest.mark.parametrize(
    ("settings", "code", "words"),
    [
        ("handover: {notify: {slack: C1}}", 0, "no 'slack' under 'channels'"),
        ("handover: {notify: {slack: C1, discord: '2'}}", 1, "names one chat"),
        ("handover: {when: ' '}", 1, "This is empty"),
        ("handover: {}\nhistory: false", 1, "none is stored"),
        ("handover: {}\ntools: {hand_over: {description: Mine., returns: ok}}", 1, "another name"),
        ("agents: {one: {handover: {}}, two: {instructions: Go.}}", 1, "at the top of the file"),
        ("handoff: {}", 1, "handover"),
    ],
)
def test_what_cannot_work_is_said_when_the_file_loads(project, settings, code, words):
    outcome = project.run("validate", project.agent(settings))
    assert bool(outcome.code) == bool(code) and words in outcome.out + outcome.err


def test_diff_says_that_staff_can_read_and_where_notices_go(project):
    project.agent("")
    for words in (["init"], ["add", "."], ["-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-m", "a"]):
        subprocess.run(["git", *words], cwd=project.root, check=True, capture_output=True)
    project.agent("handover: {notify: {slack: C1}}")
    said = " ".join(project.run("diff").out.split())
    assert "hand a conversation over to staff" in said and "Notices of a handover" in said and "C1" in said


def test_an_address_is_found_among_words_and_a_number_of_another_kind_is_not():
    chance = random.Random(20)
    for address in ("ann@example.com", "o'neil+shop@mail.example.co.uk", "józef@przykład.pl", "+44 20 7946 0958"):
        for _ in range(30):
            before, after = chance.choice(["", "It is ", "<", "mail:\n"]), chance.choice(["", ".", ">", ", thanks"])
            assert address_in(before + address + after) == address
    assert address_in(" (020) 7946-0958 ") == "(020) 7946-0958"
    others = ("order 12345678", "2024-05-01", "12345", "@ann", "ann@", "a" * 10**6, "a@" + "b." * 10**5)
    assert not any(map(address_in, others))


def test_many_listeners_share_one_poll_and_see_another_connections_write(tmp_path):
    class Counting(SqliteDatabase):
        queries = 0

        async def query(self, *args):
            self.queries += 1
            return await super().query(*args)

    async def listen():
        reader, writer = Counting(tmp_path), SqliteDatabase(tmp_path)
        add = "INSERT INTO conversations (id, agent, name) VALUES (?, 'a', 'n')"
        await writer.write(*((add, (str(n),)) for n in range(1000)))
        changes = ConversationChanges(reader)
        waits = asyncio.gather(*(changes.wait(str(n), 0, 1) for n in range(1000)))
        await asyncio.sleep(0.05)
        await writer.write(("UPDATE conversations SET revision = 1 WHERE id = '7'", ()))
        assert [n for n, changed in enumerate(await waits) if changed] == [7] and reader.queries <= 12

    asyncio.run(listen())
