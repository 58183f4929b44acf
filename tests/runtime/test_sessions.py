"""Conversations that last, and what is dropped from them."""

import random
import signal
import threading

import pytest

from tests.support.provider import calls, fails, says

pytestmark = pytest.mark.usefixtures("either_store")

TOOL = "tools: {look: {description: Look., returns: found}}"


def test_a_session_survives_a_restart_and_is_kept_apart(project, provider):
    agent = project.agent("instructions: Old.")
    with project.start(agent, "I am Ana", "--session", "s", "--user", "ana") as process:
        assert process.wait() == 0
    project.agent("instructions: New.")
    project.run(agent, "Who am I?", "--session", "s", "--user", "ana")
    assert provider.last.system == "New."
    assert provider.last.said == [("user", "I am Ana"), ("assistant", "Hello."), ("user", "Who am I?")]
    other_agent = project.agent(name="agents/b.yaml")
    for words in ([agent, "--session", "s"], [agent, "--session", "t", "--user", "ana"], [agent, "--user", "ana"]):
        project.run(*words, "Hi")
        assert len(provider.last.said) == 1
    project.run(other_agent, "Hi", "--session", "s", "--user", "ana")
    assert len(provider.last.said) == 1


def test_history_false_keeps_nothing(project, provider):
    agent = project.agent("history: off")
    project.run(agent, "One", "--session", "s")
    outcome = project.run(agent, "Two", "--session", "s")
    assert provider.last.said == [("user", "Two")]
    assert "keeps nothing" in outcome.err


def test_the_oldest_share_goes_when_history_is_over_its_cap(project, provider):
    agent = project.agent("history: {maxTokens: 35, evictChunkRatio: 0.5, minKeepSends: 1}")
    # Each exchange is 40 characters, or 10 tokens, so the fourth goes over.
    errors = [project.run(agent, str(n) * 34, "--session", "s").err for n in range(5)]
    assert [text[0] for role, text in provider.last.said if role == "user"] == ["2", "3", "4"]
    assert ["2 old exchanges" in text for text in errors] == [False, False, False, True, False]


def test_trimming_keeps_the_newest_and_never_parts_a_call_from_its_result(project, provider):
    agent = project.agent(TOOL + "\nhistory: {maxTokens: 1, minKeepSends: 2}")
    rng = random.Random(1)
    for number in range(12):
        provider.will(*[calls(*[("look", {"n": n}) for n in range(rng.randint(1, 2))])] * rng.randint(0, 1), says("Ok"))
        project.run(agent, f"Question {number}", "--session", "s")
        messages = provider.last.body["messages"][1:]
        assert messages[0] == {"role": "user", "content": f"Question {max(0, number - 2)}"}
        asked = [call["id"] for message in messages for call in message.get("tool_calls", ())]
        assert asked == [message["tool_call_id"] for message in messages if message["role"] == "tool"]


def test_a_message_that_failed_is_not_said_twice(project, provider):
    agent = project.agent()
    provider.will(fails(400))
    assert project.run(agent, "Hi", "--session", "s").code == 1
    project.run(agent, "Hi", "--session", "s")
    assert provider.last.said == [("user", "Hi")]


def test_a_call_left_open_is_marked_interrupted(project, provider):
    agent = project.agent("tools: {ship: {description: Ship., handledByCaller: true}}")
    provider.will(calls(("ship", {})))
    assert project.run(agent, "Ship it", "--session", "s").code == 5
    assert project.run(agent, "Never mind", "--session", "s").code == 0
    assert [role for role, _ in provider.last.said] == ["user", "assistant", "tool", "assistant", "user"]
    assert "Interrupted" in provider.last.said[2][1]


def test_an_interrupted_reply_stays_in_the_session(project, provider):
    agent = project.agent()
    provider.will(says("Half\n", threading.Event()))
    with project.start(agent, "One", "--session", "s") as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    project.run(agent, "Two", "--session", "s")
    assert provider.last.said == [("user", "One"), ("assistant", "Half\n"), ("user", "Two")]


def test_processes_that_share_a_new_store_lose_nothing(project, provider):
    agent = project.agent()
    processes = [project.start(agent, f"From {n}", "--session", "s") for n in range(4)]
    assert [process.communicate()[0] for process in processes] == [b"Hello.\n"] * 4
    project.run(agent, "End", "--session", "s")
    assert sorted(text for role, text in provider.last.said if role == "user") == [
        "End",
        *(f"From {n}" for n in range(4)),
    ]
