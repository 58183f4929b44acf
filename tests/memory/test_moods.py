import json

import pytest

from runner.memory.emotions import sentiment_of
from tests.memory.support import Remembering, is_a_question_aside, told
from tests.support.provider import calls, says

ANGRY = "This is terrible, I hate it!"


def choosing(mood):
    return lambda request: says(json.dumps({"mood": mood}) if is_a_question_aside(request) else "Hello.")


def moods(project, path, message):
    events = project.run(path, "--events", "--session", "s", message).lines
    return [(event["mood"], event["preset"]) for event in events if event["type"] == "mood"]


@pytest.mark.parametrize(
    ("text", "remembers", "has_moods"),
    [
        ("runtime: gmi", False, False),
        ("runtime: gmi\nmemory: true", True, False),
        ("cognition: full", True, True),
        ("cognition: full\nmemory: false", False, True),
        ("cognition: {memory: true}\nmemory: false", False, False),
        ("cognition: {memory: true, sentiment: true}", True, True),
    ],
)
def test_runtime_and_cognition_choose_defaults(project, provider, text, remembers, has_moods):
    path = project.agent(text)
    project.run(path, "My cat is called Biscuit.")
    assert bool(moods(project, path, "What is my cat called?")) is has_moods
    assert ("Biscuit" in told(provider.last)) is remembers


@pytest.mark.parametrize(("text", "factor"), [("memory: true", 1), ("memory: true\nruntime: gmi", 0.8)])
def test_the_gmi_runtime_turns_the_mechanisms_on(project, provider, text, factor):
    agent = Remembering(project, text)
    provider.will(says("The van left."))
    agent.say("The parcel came.")
    before = agent.traces()["The van left."]["stability"]
    agent.say("Zebras?", minutes=3000)
    assert agent.traces()["The van left."]["stability"] == pytest.approx(before * factor)


@pytest.mark.parametrize(
    ("messages", "preset"),
    [
        ([ANGRY], "frustration_recovery"),
        (["I don't understand the invoice."], "confusion_clarification"),
        (["Wonderful, thank you, I love it!"], "satisfaction_reinforcement"),
        (["That is wrong."], "error_recovery"),
        (["hm", "so", "and"], "engagement_boost"),
        (["When do you open on Monday?"], None),
    ],
)
def test_each_preset_has_its_trigger(project, provider, messages, preset):
    provider.otherwise = choosing("empathetic")
    path = project.agent("cognition: {sentiment: true, metaprompts: all}")
    assert [moods(project, path, message) for message in messages][-1] == [
        ("empathetic" if preset else "neutral", preset)
    ]
    assert ("Your mood is now empathetic" in told(provider.last)) is bool(preset)


def test_a_preset_that_is_not_listed_makes_no_call(project, provider):
    path = project.agent("cognition: {sentiment: true, metaprompts: [error_recovery]}")
    assert moods(project, path, ANGRY) == [("neutral", None)]
    assert len(provider.requests) == 1 and "seems unhappy" in told(provider.last)


def test_a_mood_lasts_for_the_session_and_stays_within_the_allowed_ones(project, provider):
    project.write("souls/s.md", "---\nallowedMoods: [helpful_engaged, apologetic]\n---\nBe plain.")
    path = project.agent("soul: s\ncognition: {sentiment: true, metaprompts: all}")
    provider.otherwise = choosing("frustrated")
    assert moods(project, path, ANGRY) == [("helpful_engaged", "frustration_recovery")]
    provider.otherwise = choosing("apologetic")
    moods(project, path, ANGRY)
    assert moods(project, path, "When do you open on Monday?") == [("apologetic", None)]
    project.write("souls/s.md", "---\nallowedMoods: [focused]\n---\nBe plain.")
    assert moods(project, path, "And on a Tuesday morning?") == [("focused", None)]


def test_only_the_first_hundred_emoji_are_read():
    assert sentiment_of("😀" * 101 + " hate" * 300) > 0 > sentiment_of("😀" * 100 + " hate" * 300)


def test_a_default_mood_must_be_allowed(project):
    project.write("souls/s.md", "---\ndefaultMood: curious\nallowedMoods: [focused]\n---\nBe plain.")
    outcome = project.run("validate", project.agent("soul: s"))
    assert outcome.code == 2 and "s.md:2:" in outcome.err


class TestWiki:
    @pytest.fixture
    def path(self, project):
        project.write("souls/s/SOUL.md", "Be plain.")
        project.write("souls/s/memory/index.md", "# Memory Index\n\nAsk Priya when unsure.")
        project.write(
            "souls/s/memory/concepts/returns.md", "---\nsummary: How returns work\n---\nCacti go back in 14 days."
        )
        project.write("souls/s/memory/entities/Priya Shah.md", "# Priya\n\nShe runs the warehouse.\n\nHer desk is 4B.")
        return project.agent("soul: s")

    def test_its_index_is_in_the_prompt_and_fitting_passages_come_with_a_message(self, project, provider, path):
        result = project.run(path, "--json", "Can cacti go back?").json
        assert "Ask Priya" in provider.last.system and "concepts/returns: How returns work" in provider.last.system
        assert "14 days" in told(provider.last) and "4B" not in told(provider.last)
        assert result["sources"][0]["source"] == "souls/s/memory/concepts/returns.md"

    @pytest.mark.parametrize(
        ("name", "found"),
        [
            ("entities/Priya Shah", "4B"),
            ("[[priya shah]]", "4B"),
            ("../SOUL", "no such page"),
            ("retuns", "no such page"),
        ],
    )
    def test_the_model_opens_a_page(self, project, provider, path, name, found):
        provider.will(calls(("read_memory_page", {"id": name})))
        project.run(path, "Hi")
        assert found in provider.last.said[-1][1]

    def test_an_edit_takes_effect_and_nothing_learnt_is_written_there(self, project, provider, path):
        agent = Remembering(project, "soul: s\nmemory: true")
        before = {file: file.read_bytes() for file in (project.root / "souls").rglob("*") if file.is_file()}
        agent.say("My cat is called Biscuit.", "Hi.", minutes=3000)
        assert before == {file: file.read_bytes() for file in (project.root / "souls").rglob("*") if file.is_file()}
        project.write("souls/s/memory/hours.md", "We shut at six.")
        assert "shut at six" in agent.say("When do you shut?", user="bob")
