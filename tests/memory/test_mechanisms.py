"""Each mechanism on its own, by its figures, and then in a conversation with it on and off."""

import json
import random

import pytest

from runner.memory import mechanisms
from runner.memory.emotions import Emotion
from runner.memory.settings import Traits, enabled_mechanisms
from runner.memory.traces import DAY, Trace
from tests.memory.support import Remembering, is_a_question_aside
from tests.memory.test_consolidation import FERNS, tidier
from tests.support.provider import says

DEFAULTS = mechanisms.scaled(enabled_mechanisms({}), Traits())
NOW = 100 * DAY
LONG = "On the way home " + "past many fields and hedges " * 12 + "I met Mrs Okafor."
on_and_off = pytest.mark.parametrize("on", [True, False])


def with_only(project, name, on, settings=None, more=""):
    chosen = dict.fromkeys(DEFAULTS, False) | {name: {"enabled": on, **(settings or {})}}
    memory = "" if more.startswith("memory") else "memory: true\n"
    return Remembering(project, f"{memory}cognitiveMechanisms: {json.dumps(chosen)}\n{more}")


def test_reconsolidation_drifts_toward_the_mood_up_to_its_cap():
    trace = Trace("a", 0, emotion=Emotion(0, 0, 0))
    mechanisms.reconsolidate(trace, Emotion(1, 0, 0), DEFAULTS["reconsolidation"])
    assert trace.emotion == pytest.approx((0.05, 0, 0))
    for _ in range(100):
        mechanisms.reconsolidate(trace, Emotion(1, 0, 0), DEFAULTS["reconsolidation"])
    assert trace.emotion.valence == pytest.approx(0.4)


@pytest.mark.parametrize("fields", [{"is_correction": True}, {"strength": 0.95}])
def test_corrections_and_the_strongest_memories_do_not_drift(fields):
    trace = Trace("a", 0, emotion=Emotion(0, 0, 0), **fields)
    mechanisms.reconsolidate(trace, Emotion(1, 0, 0), DEFAULTS["reconsolidation"])
    assert trace.emotion == (0, 0, 0)


@on_and_off
def test_reconsolidation_in_a_conversation(project, provider, on):
    project.write("souls/s.md", "Be plain.")
    agent = with_only(project, "reconsolidation", on, more="soul: s")
    agent.say("The parcel came.")
    project.write("souls/s.md", "---\ndefaultMood: empathetic\n---\nBe plain.")
    agent.say("Which parcel?")
    assert agent.traces()["The parcel came."]["emotion"][0] == pytest.approx(0.05 * 0.55 * on)


def test_induced_forgetting_weakens_only_a_similar_loser():
    similar, unrelated = Trace("a", 0, stability=1000), Trace("b", 0, stability=1000)
    mechanisms.suppress_competitors([(similar, 0.8), (unrelated, 0.2)], DEFAULTS["retrievalInducedForgetting"])
    assert (similar.stability, unrelated.stability) == (880, 1000)


@on_and_off
def test_induced_forgetting_in_a_conversation(project, provider, on):
    agent = with_only(project, "retrievalInducedForgetting", on, more="memory: {topK: 1}")
    loser = "The locker code at the gym on Mill Lane was 1111."
    agent.say(loser, "The locker code at the gym on Mill Lane was 2222 on Friday.")
    before = agent.traces()[loser]["stability"]
    agent.say("Locker code on Friday?")
    assert agent.traces()[loser]["stability"] == pytest.approx(before * (0.88 if on else 1))


def test_involuntary_recall_draws_only_an_old_memory():
    old, young = Trace("old", NOW - 20 * DAY), Trace("young", NOW - 2 * DAY)
    always = DEFAULTS["involuntaryRecall"] | {"probability": 1}
    assert {mechanisms.involuntary([old, young], NOW, random.Random(seed), always).text for seed in range(20)} == {
        "old"
    }
    usual = [mechanisms.involuntary([old], NOW, random.Random(n), DEFAULTS["involuntaryRecall"]) for n in range(1000)]
    assert 55 < sum(map(bool, usual)) < 105


@on_and_off
def test_involuntary_recall_in_a_conversation(project, provider, on):
    agent = with_only(project, "involuntaryRecall", on, {"probability": 1}, "memory: {types: [episodic]}")
    agent.say("The parcel came.")
    agent.say("Tomatoes ripen slowly.", minutes=18 * 24 * 60)
    heard = agent.say("Zebras?", minutes=2 * 24 * 60)
    assert ("parcel" in heard) is on and "Tomatoes" not in heard


def test_the_feeling_of_knowing_has_its_value():
    settings = DEFAULTS["metacognitiveFOK"]
    feeling = mechanisms.feeling_of_knowing(0.4, 0.5, 0.6, [], [], settings)
    assert feeling == pytest.approx(0.38) and feeling <= mechanisms.HIGH_CONFIDENCE
    assert mechanisms.feeling_of_knowing(0.49, 0.5, 0.9, ["Lee"], ["Lee"], settings) > mechanisms.HIGH_CONFIDENCE
    assert mechanisms.feeling_of_knowing(0.29, 0.5, 0.6, [], [], settings) is None


@on_and_off
def test_the_feeling_of_knowing_in_a_conversation(project, provider, on):
    agent = with_only(project, "metacognitiveFOK", on, more="memory: {topK: 1, working: false}")
    agent.say("We planted tulips with Okafor beside the pond.", "We planted tulips.", "Tomatoes ripen slowly.")
    heard = agent.say("Who planted tulips?")
    assert ("cannot quite recall" in heard and "Okafor" in heard) is on and "pond" not in heard


def test_a_gist_is_made_once():
    trace, settings = Trace(LONG, NOW - 61 * DAY, strength=0.5), DEFAULTS["temporalGist"]
    assert mechanisms.due_for_gist([trace, Trace(LONG, NOW - 59 * DAY)], NOW, settings) == [trace]
    mechanisms.shorten_to_gist(trace, None, settings)
    assert len(trace.gist) < len(LONG) and trace.strength == pytest.approx(0.4) and trace.text == LONG
    assert mechanisms.due_for_gist([trace], NOW, settings) == []


@on_and_off
def test_a_gist_in_a_conversation_keeps_the_original(project, provider, on):
    gist = json.dumps({"gists": ["A long walk home."]})
    provider.otherwise = lambda request: says(gist if is_a_question_aside(request) else "Hello.")
    agent = with_only(project, "temporalGist", on)
    agent.say(LONG)
    agent.say("Zebras?", minutes=61 * 24 * 60)
    expected = "A long walk home. (mentions Mrs Okafor) (felt neutral)" if on else None
    assert agent.traces()[LONG]["gist"] == expected
    assert LONG in agent.say("Which hedges?")


@pytest.mark.parametrize(("nearest", "strength"), [(0.8, 0.425), (0.1, 0.65), (None, 0.5)])
def test_schema_encoding_favours_what_is_new(nearest, strength):
    trace = Trace("a", 0, strength=0.5)
    mechanisms.fit_to_schema(trace, nearest, DEFAULTS["schemaEncoding"])
    assert trace.strength == pytest.approx(strength)


@on_and_off
def test_schema_encoding_in_a_conversation(project, provider, on):
    provider.otherwise = tidier()
    agent, familiar = with_only(project, "schemaEncoding", on), "I really enjoy growing tall green ferns indoors."
    agent.say(familiar, user="new here")
    plain = agent.traces()[familiar]["strength"]
    agent.say(*FERNS)
    agent.say("Hi.", minutes=3000)
    agent.say("The parcel came.", familiar)
    assert agent.traces()["The parcel came."]["strength"] == pytest.approx(0.2875 * (1.3 if on else 1))
    assert agent.traces()[familiar]["strength"] == pytest.approx(plain * (0.85 if on else 1))


def test_source_decay_doubts_an_inference_once_an_hour():
    guess, said = Trace("a", 0, source="agent_inference", stability=1000), Trace("b", 0, stability=1000)
    for _ in range(2):
        mechanisms.decay_by_source([guess, said], NOW, DEFAULTS["sourceConfidenceDecay"])
        assert (guess.stability, said.stability) == (800, 1000)


@on_and_off
def test_source_decay_in_a_conversation(project, provider, on):
    agent = with_only(project, "sourceConfidenceDecay", on)
    provider.will(says("The van left."))
    agent.say("The parcel came.")
    agent.say("Zebras?", minutes=3000)
    said, guess = (agent.traces()[text]["stability"] for text in ("The parcel came.", "The van left."))
    assert guess / said == pytest.approx(0.8 if on else 1)


@pytest.mark.parametrize(("valence", "after", "strength"), [(-0.9, -0.765, 0.5), (-1, -0.85, 0.45)])
def test_emotion_regulation_cools_a_heated_memory(valence, after, strength):
    trace = Trace("a", 0, emotion=Emotion(valence, 0.8, 0), strength=0.5)
    mechanisms.regulate([trace], DEFAULTS["emotionRegulation"])
    assert (*trace.emotion[:2], trace.strength) == pytest.approx((after, 0.68, strength))


@on_and_off
def test_emotion_regulation_in_a_conversation(project, provider, on):
    project.write("souls/s.md", "---\ndefaultMood: frustrated\n---\nBe plain.")
    agent = with_only(project, "emotionRegulation", on, more="soul: s")
    rant = "I hate this horrible, disgusting, awful disaster. Terrible!"
    agent.say(rant)
    before = agent.traces()[rant]["emotion"][0]
    agent.say("Zebras?", minutes=3000)
    assert before < -0.8 and agent.traces()[rant]["emotion"][0] == pytest.approx(before * (0.85 if on else 1))


@pytest.mark.parametrize(
    ("name", "setting", "trait", "value"),
    [
        ("reconsolidation", "driftRate", "emotionality", 0.05 * 1.5),
        ("retrievalInducedForgetting", "suppressionFactor", "conscientiousness", 0.12 * 1.3),
        ("involuntaryRecall", "probability", "openness", 0.08 * 1.5),
        ("metacognitiveFOK", "partialActivationThreshold", "extraversion", 0.3 * 0.7),
        ("schemaEncoding", "noveltyBoost", "openness", 1.3 * 1.2),
        ("emotionRegulation", "reappraisalRate", "agreeableness", 0.15 * 1.3),
    ],
)
def test_a_trait_scales_its_mechanism(name, setting, trait, value):
    scaled = mechanisms.scaled(enabled_mechanisms({}), Traits({trait: 1}))
    assert scaled[name][setting] == pytest.approx(value)


def test_personality_reaches_the_mechanisms_of_a_conversation(project, provider):
    agent = with_only(project, "sourceConfidenceDecay", True, more="personality: {honesty: 1}")
    provider.will(says("The van left."))
    agent.say("The parcel came.")
    agent.say("Zebras?", minutes=3000)
    said, guess = (agent.traces()[text]["stability"] for text in ("The parcel came.", "The van left."))
    assert guess / said == pytest.approx(0.65)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("cognitiveMechanisms: {}", "memory is off"),
        ("memory: true\ncognitiveMechanisms: {personaDrift: {enabled: true}}", "personaDrift"),
        ("cognition: {metaprompts: all}", "sentiment: true"),
        ("cognition: ful", "full"),
        ("cognition: {sentiment: true, metaprompts: [frustration_recovry]}", "frustration_recovery"),
    ],
)
def test_what_cannot_work_is_said_at_load(project, text, words):
    outcome = project.run("validate", project.agent(text))
    assert outcome.code == 2 and words in outcome.err
