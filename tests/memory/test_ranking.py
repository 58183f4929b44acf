"""Dates, speakers and the ranking model. Tiny made-up checkpoints stand in for the hub's."""

import json
import time

import pytest

from runner.memory import context
from runner.models.embeddings import reranker
from runner.models.embeddings.encoder import Encoder
from tests.memory.support import Remembering
from tests.search.test_local_models import asked_of
from tests.search.test_local_models import hub as hub

ANSWER, QUESTION = "Thirty, as it happens.", "What is the price of the kettle?"


def imported(project, path, lines):
    written = "".join(json.dumps({"text": text, "at": at}) + "\n" for text, at in lines)
    assert project.run("memory", "import", path, "--user", "ann", input=written).code == 0


def found(project, path, query, top=1):
    done = project.run("memory", "search", path, "--user", "ann", query, "--json", "--top", str(top))
    assert done.code == 0 and "ranking model for" not in done.err
    return [hit["text"] for hit in json.loads(done.out)]


def kettles(project, path, count=60, remark="The price of the kettle is not on list {}."):
    lines = [(remark.format(number), f"2025-01-{number % 28 + 1:02}") for number in range(count)]
    imported(project, path, [*lines, ("And the kettle price?", "2025-03-01"), (ANSWER, "2025-03-01")])


@pytest.fixture
def knows_the_answer(monkeypatch):
    """The made-up model's scores mean nothing, so these replace them."""
    real = reranker.Reranker.scores

    async def scores(self, query, passages, emit):
        await real(self, query, passages, emit)
        return [9 if text.endswith(f"price? {ANSWER}") else -9 for text in passages]

    monkeypatch.setattr(reranker.Reranker, "scores", scores)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("What was I doing on 4 March 2025?", "Fixed the fence."),
        ("What happened on March 21st?", "Went skating."),
        ("And 2025-03-21?", "Went skating."),
        ("What did I bake in June?", "Baked scones."),
        ("What is on 14 October?", "The wedding is on 14 October."),
        ("May I ask what I baked with rye?", "Baked rye bread."),
    ],
)
def test_a_date_in_the_question_finds_what_was_said_then(project, query, expected):
    path = project.agent("memory: {embedding: none}")
    said = {
        "Baked rye bread.": "2025-01-10",
        "The wedding is on 14 October.": "2025-02-01",
        "Fixed the fence.": "2025-03-05",
        "Went skating.": "2025-03-21",
        "Baked a pie.": "2025-05-02",
        "Baked scones.": "2025-06-15",
    }
    imported(project, path, said.items())
    assert found(project, path, query) == [expected]


@pytest.mark.parametrize("query", ["Baked on 39 May 1900?", "Baked on 2025-13-45?", "Baked in APRİL or auguſt 2099?"])
def test_an_impossible_date_is_no_error(project, query):
    path = project.agent("memory: {embedding: none}")
    imported(project, path, [("Baked scones.", "2025-06-15")])
    assert found(project, path, query) == ["Baked scones."]


def test_the_ranking_model_reads_a_memory_with_the_line_before_it(project, provider, hub, knows_the_answer):
    agent = Remembering(project, "memory: {topK: 1, working: false}")
    kettles(project, agent.path, remark="The price of the toaster is not on list {}.")
    assert found(project, agent.path, QUESTION) == [ANSWER]
    assert ANSWER in agent.say(QUESTION)


def test_a_slow_ranking_model_costs_the_answer_no_memories(project, provider, hub, monkeypatch):
    agent = Remembering(project)
    kettles(project, agent.path)
    monkeypatch.setattr(context, "_RANKING_SECONDS", 0.3)
    monkeypatch.setattr(Encoder, "score", lambda *_: time.sleep(0.2) or 0)
    assert "not on list" in agent.say(QUESTION)


def test_without_the_ranking_model_recall_goes_on_and_a_turn_does_not_wait_for_it(project, provider, hub):
    del hub.repos[reranker.ENGLISH.repository]
    agent = Remembering(project)
    kettles(project, agent.path)
    assert len(found(project, agent.path, QUESTION, 5)) == 5
    hub.requests.clear()
    assert "not on list" in agent.say(QUESTION) and not hub.requests


@pytest.mark.parametrize(
    ("settings", "count", "remark", "is_downloaded"),
    [
        ("true", 60, "The kettle is {}.", True),
        ("true", 20, "The kettle is {}.", False),
        ("true", 60, "Der Preis ist {} für den Kocher.", False),
        ("{embedding: 'local:Xenova/all-MiniLM-L6-v2'}", 60, "The kettle is {}.", False),
    ],
)
def test_the_ranking_model_is_downloaded_only_where_it_helps(project, hub, settings, count, remark, is_downloaded):
    path = project.agent(f"memory: {settings}")
    kettles(project, path, count, remark)
    found(project, path, QUESTION)
    assert (reranker.ENGLISH.repository in asked_of(hub)) is is_downloaded
