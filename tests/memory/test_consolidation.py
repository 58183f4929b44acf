import json
import random
import re

import pytest

from tests.memory.support import Remembering, is_a_question_aside, told
from tests.support.provider import fails, says
from tests.support.teams import seats

pytestmark = pytest.mark.usefixtures("either_store")

FERNS = [f"I really enjoy growing tall green ferns indoors {word}." for word in "now too often lately daily".split()]  # noqa: SIM905


def tidier(summary="They grow ferns.", outdated=()):
    def answer(request):
        if not is_a_question_aside(request):
            return says("Hello.")
        if "what they show" in request.system:
            return says(json.dumps({"summary": summary}))
        return says(json.dumps({"outdated": list(outdated)}))

    return answer


@pytest.mark.parametrize(
    ("interval", "too_soon", "due"),
    [("1 day", 20, 5), ("PT12H", 10, 2), ("every 2 weeks", 330, 10), ("weekly", 160, 10), ("0 3 1 * *", 500, 200)],
)
def test_the_interval_is_honoured_with_no_daemon(project, provider, interval, too_soon, due):
    provider.otherwise = tidier()
    agent = Remembering(project, f"memory: {{consolidation: {{interval: '{interval}'}}}}")
    agent.say(*FERNS)
    agent.say("Hi.", minutes=60 * too_soon)
    assert "They grow ferns." not in agent.traces()
    agent.say("Hi again.", minutes=60 * due)
    summary = agent.traces()["They grow ferns."]
    assert (summary["type"], summary["source"], summary["strength"]) == ("semantic", "reflection", 0.7)
    assert agent.result.usage.total_tokens > 15


def test_it_can_be_switched_off(project, provider):
    agent = Remembering(project, "memory: {consolidation: {enabled: false}}")
    agent.say(*FERNS, minutes=3000)
    agent.say("Hi.", minutes=3000)
    assert len(provider.requests) == 6


def test_an_interval_that_cannot_be_read_is_a_load_error(project):
    outcome = project.run("validate", project.agent("memory:\n  consolidation: {interval: now and then}"))
    assert outcome.code == 2 and "a.yaml:2:" in outcome.err and "12 hours" in outcome.err


def test_the_model_settles_a_contradiction_that_no_pattern_knows(project, provider):
    provider.otherwise = tidier(outdated=[{"pair": 0, "words": "Je bois du café noir le matin"}])
    agent = Remembering(project)
    agent.say("Je bois du café noir le matin.", "Je ne bois plus du café noir le matin.")
    agent.say("Bonjour.", minutes=3000)
    heard = agent.say("Du café?")
    assert "ne bois plus" in heard and "Je bois du" not in heard


def test_a_model_that_fails_at_it_costs_neither_the_answer_nor_a_memory(project, provider):
    provider.otherwise = lambda request: fails(400) if is_a_question_aside(request) else says("Hello.")
    agent = Remembering(project)
    agent.say(*FERNS)
    agent.say("Hi.", minutes=3000)
    assert agent.result.text == "Hello." and all(agent.traces()[text]["status"] == "active" for text in FERNS)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_no_user_is_ever_shown_the_text_of_another(project, provider, seed):
    """Each message bears its user's mark, and the model repeats every mark that it sees, in summaries too."""

    def echo(request):
        marks = " ".join(sorted(set(re.findall(r"mark\d+x\d+", told(request))))[-3:])
        if not is_a_question_aside(request):
            return says(f"Green ferns indoors {marks}")
        return says(json.dumps({"summary": f"Ferns {marks}"} if "they show" in request.system else {"outdated": []}))

    provider.otherwise, draw = echo, random.Random(seed)
    common = "cognitiveMechanisms: {involuntaryRecall: {probability: 1, minAgeDays: 0}}\n"
    files = {
        "lone": "memory: {consolidation: {interval: 1 hour}}",
        "shared": "memory: {shared: true}\nstrategy: parallel\n" + seats("one", "two"),
        "own": "memory: true\n" + seats("one", "two", two="memory: true"),
    }
    agents = [Remembering(project, common + text, f"agents/{name}.yaml") for name, text in files.items()]
    users = ["ann", "Ann", "ann ", "", "ann' OR '1'='1", "%"]
    recalled = summaries = 0
    for turn in range(90):
        agent, user, first = draw.choice(agents), draw.randrange(len(users)), len(provider.requests)
        agent.wait(hours=draw.choice([0, 2, 30]))
        session = agent.agent.session(draw.choice([None, "same name"]), user=users[user])
        assert (
            session.generate(f"I really enjoy growing tall green ferns indoors mark{user}x{turn}").status == "completed"
        )
        for request in provider.requests[first:]:
            marks = set(re.findall(r"mark(\d+)x(\d+)", told(request)))
            assert {owner for owner, _ in marks} <= {str(user)}
            recalled += len(marks) > 1
            summaries += "they show" in (request.system or "")
    assert recalled > 50 and summaries
