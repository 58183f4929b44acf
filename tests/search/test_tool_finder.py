import asyncio

import numpy

from runner.core.messages import ToolSpec
from runner.core.passages import EmbeddingsUnavailable
from runner.core.usage import Usage
from runner.search.tool_finder import PROFILES, ToolFinder
from tests.support.embedding import vector

TOOLS = [
    ToolSpec("getWeather", "Forecast by city.", {}),
    ToolSpec("issue_refund", "Pay a customer back.", {"properties": {"reason": {"enum": ["damaged", "late"]}}}),
    ToolSpec("track", "Locate parcels.", {"properties": {"code": {"description": "From the courier."}, "any": True}}),
]


class Meanings:
    """Stands in for a provider's embeddings. It counts a token for each text."""

    id = "meanings"

    def __init__(self, **synonyms):
        self.synonyms = synonyms

    async def embed(self, texts, emit):
        rows = numpy.array([vector(text, self.synonyms) for text in texts], dtype="float32")
        return rows / numpy.linalg.norm(rows, axis=1, keepdims=True), Usage(prompt_tokens=len(texts))


class Missing:
    id = "missing"
    asked = 0

    async def embed(self, texts, emit):
        self.asked += 1
        raise EmbeddingsUnavailable("There is no model.")


def relevant(finder, query, profile="balanced"):
    return asyncio.run(finder.relevant(query, profile, lambda event: None))


def test_keywords_match_names_descriptions_and_parameters():
    finder = ToolFinder(TOOLS, None)
    assert relevant(finder, "How is the weather?")[0] == ["getWeather"]
    assert relevant(finder, "It came damaged")[0] == ["issue_refund"]
    assert relevant(finder, "Which courier has my parcel, and what is the weather?")[0] == ["track", "getWeather"]


def test_nothing_is_offered_when_nothing_fits():
    assert relevant(ToolFinder(TOOLS, None), "Good morning")[0] == []
    assert relevant(ToolFinder(TOOLS, Meanings()), " ")[0] == []
    assert relevant(ToolFinder([], Meanings()), "weather")[0] == []


def test_meaning_finds_a_tool_and_the_tools_are_embedded_once():
    finder = ToolFinder(TOOLS, Meanings(umbrella="forecast"))
    assert relevant(finder, "umbrella") == (["getWeather"], Usage(prompt_tokens=10))
    assert relevant(finder, "umbrella") == (["getWeather"], Usage(prompt_tokens=1))


def test_keywords_serve_when_there_is_no_model():
    missing = Missing()
    finder = ToolFinder(TOOLS, missing)
    assert relevant(finder, "refund")[0] == relevant(finder, "refund")[0] == ["issue_refund"]
    assert missing.asked == 1


def test_meaning_is_used_again_after_an_outage(monkeypatch):
    monkeypatch.setattr("runner.search.tool_finder._SECONDS_BEFORE_RETRY", 0)
    embedder = Meanings(umbrella="forecast")
    finder = ToolFinder(TOOLS, embedder)
    with monkeypatch.context() as outage:
        outage.setattr(embedder, "embed", Missing().embed)
        assert relevant(finder, "umbrella")[0] == []
    assert relevant(finder, "umbrella")[0] == ["getWeather"]


def test_each_profile_has_its_cap():
    tools = [ToolSpec(f"tool{n}", "Sales report." if n % 3 == 0 else "Other work.", {}) for n in range(300)]
    finder = ToolFinder(tools, None)
    counts = [len(relevant(finder, "sales report", profile)[0]) for profile in PROFILES]
    assert counts == [limits.cap for limits in PROFILES.values()] == sorted(counts, reverse=True)
