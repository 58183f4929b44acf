"""No passage is better than a wrong one."""

import pytest

from runner.search.language import is_english
from tests.search.test_index import Opened
from tests.support.embedding import serve_embeddings

SHOP = {
    "orders.md": "You can cancel an order within 2 hours. Write to us, and we reply the next morning.",
    "plans.md": "To cancel your plan, open Billing. Thanks for trying it.",
    "kettle.md": "The kettle K-4410 costs 30 euros, and boils 17 times an hour.",
    "weekend.md": "At the weekend we are closed.",
}


@pytest.fixture(params=["keywords", "provider"])
def shop(request, tmp_path, provider):
    serve_embeddings(provider)
    return Opened(tmp_path, provider if request.param == "provider" else None).put(SHOP)


OFF_TOPIC = ["Good morning!", "thanks", "order 2317", "Order no. A-99120", "Write me a poem", "What is 17 times 30?"]


@pytest.mark.parametrize("context", ["", "How much is the kettle?"])
@pytest.mark.parametrize("message", OFF_TOPIC)
def test_a_message_that_only_shares_a_word_gets_nothing(shop, message, context):
    assert shop.find(message, context=context) == []


@pytest.mark.parametrize(
    ("message", "source"),
    [
        ("cancel my plan", "plans.md"),
        ("Cancel order 2317", "orders.md"),
        ("K-4410", "kettle.md"),
        ("weekend", "weekend.md"),
        ("Good morning! What does a kettle cost? Thanks", "kettle.md"),
        ("Write a poem about the kettle", "kettle.md"),
    ],
)
def test_commands_codes_and_polite_questions_get_theirs(shop, message, source):
    assert shop.find(message)[0] == source


@pytest.mark.parametrize("message", ["why?", "yes", "Is it available in green or purple?", "And in dollars?"])
def test_a_follow_up_gets_the_passage_of_the_conversation(shop, message):
    assert shop.find(message, context="How much is the kettle?")[0] == "kettle.md"


def test_a_new_subject_does_not(shop):
    assert shop.find("Who painted Guernica?", context="How much is the kettle?") == []


def test_min_score_replaces_the_judgement(tmp_path, provider):
    serve_embeddings(provider)
    shop = Opened(tmp_path, provider).put(SHOP)
    assert shop.find("order 2317", min_score=0.1)[0] == "orders.md"
    assert shop.find("thanks", min_score=0.1)[0] == "plans.md"


def test_a_model_that_finds_all_texts_alike_is_measured_against_chance(tmp_path, provider, monkeypatch):
    from tests.support import embedding

    plain = embedding.vector
    monkeypatch.setattr(
        embedding, "vector", lambda text, synonyms: [*plain(text, synonyms), 2 * len(text.split()) ** 0.5]
    )
    serve_embeddings(provider, {"teapot": "kettle", "heats": "boils"})
    shop = Opened(tmp_path, provider).put(SHOP)
    assert shop.find("zebra migration") == []
    assert shop.find("teapot heats")[0] == "kettle.md"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Our café in Zürich serves crème brûlée to all of the guests.", True),
        ("SKU: A-100; price: 4.50; colour: red", True),
        ("Los Angeles, Las Vegas and El Paso are served by the same depot.", True),
        ("Wir liefern mit der Post.", False),
        ("Toimitus kestää kolme päivää.", False),
        ("Pengiriman gratis untuk pesanan dan anggota.", False),
        ("订单在两个工作日内发出 (DHL)", False),
        ("Доставка бесплатна", False),
    ],
)
def test_language(text, expected):
    assert is_english([text]) is expected
    assert is_english([text, *["This is the manual."] * 9])
