import asyncio

import pytest

from runner.core.events import ignore
from runner.core.passages import Passage
from runner.models.embeddings import embedder_for
from runner.models.settings import RetryPolicy, Settings
from runner.search.index import Index
from runner.search.words import terms
from runner.store.sqlite import SqliteDatabase
from tests.support.embedding import MODEL, embeds, serve_embeddings
from tests.support.provider import fails

HELP = {
    "refunds.md": "Refunds are paid within 14 days.",
    "shipping.md": "Parcels leave our warehouse daily.",
    "kettle.md": "The kettle holds two litres. Price: 30 euros.",
    "toaster.md": "The toaster has four slots. Price: 45 euros.",
    "hours.md": "We open at nine.",
}


class Opened:
    """An index with a connection of its own, as another process would have."""

    def __init__(self, folder, provider=None, model=MODEL, name="help"):
        embedder = None
        if provider:
            settings = Settings("openai-compatible:chat", base_url=provider.url, retry=RetryPolicy(attempts=1))
            embedder = embedder_for(model, settings, {})
        self.database, self.events = SqliteDatabase(folder), []
        self.index = Index(self.database, name, embedder)

    def put(self, texts, version="1"):
        documents = [(name, version, [Passage(name, "", p) for p in text.split("|")]) for name, text in texts.items()]
        self.usage = asyncio.run(self.index.put(documents, self.events.append))
        return self

    def find(self, query, top=5, **options):
        self.hits, self.usage = asyncio.run(self.index.search(query, top, self.events.append, **options))
        return [hit.passage.source for hit in self.hits]


@pytest.fixture(params=["keywords", "hybrid"])
def either(request, tmp_path, provider):
    serve_embeddings(provider)
    return Opened(tmp_path, provider if request.param == "hybrid" else None).put(HELP)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Refunded REFUNDS, shipping policies", ["refund", "refund", "ship", "polici"]),
        ("Café Straße ＡＢ１２ snake_case", ["cafe", "strass", "ab12", "snake", "case"]),
        ("退款政策ok 猫", ["退款", "款政", "政策", "ok", "猫"]),
        ("ガイド ไทย हिन्दी।", ["ガイ", "イド", "ไท", "ทย", "हिन्दी"]),
    ],
)
def test_terms(text, expected):
    assert terms(text) == expected


def test_hits_come_best_first_with_scores_from_0_to_1(either):
    assert either.find("kettle price") == ["kettle.md", "toaster.md"]
    assert 1 > either.hits[0].score > either.hits[1].score > 0
    assert either.find("kettle price", top=1) == ["kettle.md"]


@pytest.mark.parametrize("query", ['"refund', "refund AND NOT (", "text: refund*", "NEAR(refund", "refund \0\ud800"])
def test_a_query_is_never_syntax(either, query):
    assert either.find(query)[0] == "refunds.md"


@pytest.mark.parametrize("query", ["", " ", "?!", "zebra migration", "what would the zebra like to eat in winter"])
def test_an_unrelated_query_finds_nothing(either, query):
    assert either.find(query) == []


@pytest.mark.parametrize(("query", "source"), [("退款要多久", "a"), ("猫", "b"), ("Rückerstattungen", "c")])
def test_other_languages(tmp_path, query, source):
    texts = {"a": "退款在十四天内完成。", "b": "我们不卖猫粮。", "c": "Die Rückerstattung dauert."}
    assert Opened(tmp_path).put(texts).find(query) == [source]


def test_a_file_name_counts_less_than_the_text(either):
    either.put({"costs.md": "Shipping is free."})
    assert either.find("shipping") == ["costs.md", "shipping.md"]


def test_sources_narrow_a_search(either):
    assert either.find("kettle price", top=1, sources={"toaster.md"}) == ["toaster.md"]
    assert either.find("kettle price", sources=[]) == []


def test_context_helps_a_follow_up_and_yields_to_a_new_topic(either):
    for thing in ("kettle", "toaster"):
        for query in ("How much is it?", "And the price?"):
            assert either.find(query, context=f"Tell me about the {thing}")[0] == f"{thing}.md"
    assert either.find("Refunds?", context=HELP["kettle.md"])[0] == "refunds.md"


def test_meaning_finds_what_keywords_miss_and_min_score_is_a_cosine(tmp_path, provider):
    serve_embeddings(provider, {"reimbursement": "refunds"})
    opened = Opened(tmp_path, provider).put(HELP)
    assert opened.find("reimbursement", min_score=0.4) == ["refunds.md"]
    assert opened.usage.prompt_tokens == 1
    assert opened.find("refunds", min_score=0.5) == []
    assert Opened(tmp_path).find("refunds", min_score=0.99) == ["refunds.md"]


def test_only_changed_passages_are_embedded_until_the_model_changes(tmp_path, provider):
    embedded = serve_embeddings(provider)
    opened = Opened(tmp_path, provider).put({"a": "one|two"}).put({"a": "one|three"}, "2")
    assert embedded == ["one", "two", "three"]
    assert asyncio.run(opened.index.versions()) == {"a": "2"}
    embedded.clear()
    assert Opened(tmp_path, provider, "openai-compatible:other").find("three") == ["a"]
    assert sorted(embedded) == ["one", "three", "three"]


def test_changes_by_another_process_are_seen_and_leave_nothing_behind(tmp_path, provider):
    serve_embeddings(provider)
    reader, writer = Opened(tmp_path, provider), Opened(tmp_path, provider)
    assert reader.find("kettle") == []
    writer.put(HELP)
    assert reader.find("kettle") == ["kettle.md"]
    writer.put({"hours.md": "Closed on Sundays."})
    assert (reader.find("nine"), reader.find("sundays")) == ([], ["hours.md"])
    asyncio.run(writer.index.remove(list(HELP)))
    assert reader.find("kettle") == []
    assert asyncio.run(reader.database.query("SELECT * FROM vectors")) == []


def test_indexes_in_one_store_are_apart(tmp_path):
    first = Opened(tmp_path).put(HELP)
    second = Opened(tmp_path, name="other").put({"kettle.md": "Sold out \ud800."})
    assert (first.find("litres"), second.find("litres"), second.find("sold")) == (["kettle.md"], [], ["kettle.md"])


def test_without_embeddings_keywords_serve_and_vectors_come_later(tmp_path, provider):
    provider.otherwise = fails(503, {"error": {"message": "No vectors today."}})
    opened = Opened(tmp_path, provider).put(HELP)
    assert (opened.find("refund"), opened.find("reimbursement")) == (["refunds.md"], [])
    (told,) = opened.events
    assert "keywords alone" in told.data["message"]
    serve_embeddings(provider, {"reimbursement": "refunds"})
    assert opened.find("reimbursement") == ["refunds.md"]


def test_questions_that_arrive_together_embed_each_passage_once(tmp_path, provider):
    Opened(tmp_path).put(HELP)
    embedded, index = serve_embeddings(provider), Opened(tmp_path, provider).index

    async def ask():
        await asyncio.gather(*(index.search("kettle", 1, ignore) for _ in range(3)))

    asyncio.run(ask())
    assert sorted(embedded) == sorted([*HELP.values(), *["kettle"] * 3])


def test_indexing_reports_progress_and_keeps_what_it_paid_for(tmp_path, provider):
    provider.will(embeds, fails(400))
    opened = Opened(tmp_path, provider).put({"a": "|".join(f"word{n}" for n in range(100))})
    bars = [(e.data["done"], e.data["total"], e.data["unit"]) for e in opened.events if e.type == "progress"]
    assert bars == [(64, 100, "passages"), (100, 100, "passages")]
    assert opened.usage.prompt_tokens == 64
    serve_embeddings(provider)
    opened.find("word7")
    assert opened.usage.prompt_tokens == 36 + 1
