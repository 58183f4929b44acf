import asyncio
import os
import threading

import pytest

import runner
from tests.support.provider import calls, says


def test_the_public_surface_is_small():
    assert (
        " ".join(runner.__all__) == "Agent DefinitionError Event Model Result Session catalog load set_default_provider"
    )
    assert all(getattr(runner, name).__name__.endswith(name) for name in runner.__all__)


def test_generate_and_stream_blocking_and_async(project, provider):
    provider.otherwise = says("Hel", "lo")
    agent = runner.load(project.agent("instructions: Serve {{ user }} at {{ shop }}."), vars={"shop": "A"})
    assert agent.generate("Hi", user="ana", vars={"shop": "B"}).text == "Hello"
    assert provider.last.system == "Serve ana at B."
    stream = agent.stream("Hi")
    assert [event.text for event in stream if event.text] == ["Hel", "lo"]
    assert stream.result.status == "completed"
    assert len({request.client_port for request in provider.requests}) == 1

    async def both():
        stream = agent.stream("Hi")
        pieces = [event.text async for event in stream]
        return "".join(pieces), stream.result.text, (await agent.agenerate("Hi")).text, agent.generate("Hi").text

    assert asyncio.run(both()) == ("Hello",) * 4


def test_a_broken_file_is_an_exception_with_every_problem(project):
    with pytest.raises(runner.DefinitionError) as raised:
        runner.load(project.agent("nmae: A\ntemperature: hot"))
    assert [problem.place.line for problem in raised.value.problems] == [1, 2]
    assert "Did you mean 'name'?" in str(raised.value)


def test_the_caller_answers_a_call_and_the_turn_goes_on(project, provider):
    session = runner.load(project.agent("tools: {ship: {description: Ship., handledByCaller: true}}")).session("s")
    provider.will(calls(("ship", {"order": 4})), says("Shipped."))
    (call,) = session.generate("Ship 4").tool_calls
    with pytest.raises(ValueError, match="call_0"):
        session.generate({"other": 1})
    assert session.generate({call["id"]: {"ok": True}}).text == "Shipped."
    session.generate("Thanks")
    assert [role for role, _ in provider.last.said] == ["user", "assistant", "tool", "assistant", "user"]
    assert provider.last.said[2] == ("tool", '{"ok": true}')


def test_edits_are_followed_and_a_broken_one_keeps_the_last_good_version(project, provider):
    project.write("souls/aria/SOUL.md", "Be calm.")
    project.write(".env", "SHOP=One")
    agent = runner.load(project.agent("soul: aria\ninstructions: Work at ${SHOP}."))
    session = agent.session()
    session.generate("1")
    os.replace(project.write("souls/aria/.new", "Be loud."), "souls/aria/SOUL.md")
    project.write("souls/aria/STYLE.md", "Rhyme.")
    project.write(".env", "SHOP=Two")
    session.generate("2")
    good = provider.last.system
    assert all(text in good for text in ("Be loud.", "Rhyme.", "Work at Two."))
    project.agent("soul: zed")
    assert session.generate("3").status == "completed"
    assert (provider.last.system, len(provider.last.said)) == (good, 5)
    assert "no soul called 'zed'" in agent.problems[0].message
    project.write("souls/zed.md", "Be Zed.")
    session.generate("4")
    assert (provider.last.system, agent.problems) == ("Be Zed.", [])


def test_a_turn_keeps_the_version_it_began_with(project, provider):
    tool = "\ntools: {look: {description: Look., returns: found}}"
    agent = runner.load(project.agent("instructions: Old." + tool))

    def edit_then_call(request):
        project.agent("instructions: New." + tool)
        return calls(("look", {}))

    provider.will(edit_then_call)
    agent.generate("Hi")
    assert provider.last.system.endswith("Old.")


def test_leaving_a_stream_early_stops_the_turn(project, provider):
    provider.will(says("Half", threading.Event()))
    session = runner.load(project.agent()).session()
    for event in session.stream("One"):
        if event.text:
            break
    assert session.generate("Two").status == "completed"
    assert provider.last.said[1] == ("assistant", "Half")


def test_many_conversations_run_at_once(project, provider):
    agent, everyone_asked = runner.load(project.agent()), threading.Barrier(25, timeout=30)

    def echo(request):
        everyone_asked.wait()
        return says(request.said[-1][1])

    async def crowd():
        return await asyncio.gather(*(agent.agenerate(str(n)) for n in range(25)))

    provider.otherwise = echo
    assert [result.text for result in asyncio.run(crowd())] == [str(n) for n in range(25)]
