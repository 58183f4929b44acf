import asyncio

import pytest

from runner.core.passages import EmbeddingsUnavailable, Passage
from runner.knowledge.claims import claims_in
from runner.knowledge.numbers import numbers_in
from runner.knowledge.verdicts import check_claims
from tests.search.test_tool_finder import Meanings, Missing

SOURCES = [
    Passage("returns.md", "Returns", "Items can be returned within 30 days. Sale items are not refundable."),
    Passage("shipping.md", "", "Standard shipping costs $5. Express shipping costs $15. Parcels are sent with DHL."),
]


def check(answer, sources=SOURCES, embedder=None, **options):
    return asyncio.run(check_claims(answer, sources, embedder, lambda event: None, **options))[0]


def verdict(answer, source=None, **options):
    (claim,) = check(answer, [Passage("a.md", "", source)] if source else SOURCES, **options)["claims"]
    return claim["verdict"]


@pytest.mark.parametrize(
    ("answer", "claims"),
    [
        ("It ships from the depot. Is that all right? Fine.", ["It ships from the depot."]),
        ("Ask Dr. Lee, e.g. by phone [1]. It is $5.", ["Ask Dr. Lee, e.g. by phone.", "It is $5."]),
        (
            "## Your options today\nYou have these options:\n1. **Return** it by post\n- Wait 3 days",
            ["Return it by post", "Wait 3 days"],
        ),
        ("| Plan | Price per month |\n|---|---|\n| Pro | $9 |", ["Pro | $9"]),
        ("```\nthis is code, not a claim.\n```\nLet me know if that helps you.", []),
        ("商品可以退货。运费是多少？运费5元。", ["商品可以退货。", "运费5元。"]),
        ("I'm sorry, I don’t know the answer. The documents do not mention pets. 我不知道这个问题的答案。", []),
        ("I'm not sure, but returns take 90 days.", ["returns take 90 days."]),
        ("Sorry, sale items are never refunded. Thanks, and have a nice day!", ["sale items are never refunded."]),
    ],
)
def test_only_statements_are_claims(answer, claims):
    assert claims_in(answer) == claims


def test_each_claim_gets_a_verdict_and_a_source():
    grounding = check("Express shipping costs $15. Our founder keeps bees on the roof.")
    first, second = grounding.pop("claims")
    assert first == {
        "text": "Express shipping costs $15.",
        "verdict": "supported",
        "confidence": 1,
        "sourceIndex": 1,
        "sourceSnippet": "Express shipping costs $15.",
        "sourceRef": "shipping.md",
    }
    assert second["verdict"] == "unverifiable"
    assert grounding == {
        "totalClaims": 2,
        "supportedCount": 1,
        "weakCount": 0,
        "unverifiableCount": 1,
        "contradictedCount": 0,
        "supportedRatio": 0.5,
        "overallGrounded": False,
    }


def test_an_answer_without_claims_is_grounded_and_one_without_sources_is_not():
    assert check("I don't know.")["overallGrounded"]
    assert not check("Express shipping costs $15.", [])["overallGrounded"]


def test_a_claim_may_join_two_neighbouring_sentences():
    assert verdict("Express shipping costs $15 and parcels are sent with DHL.") == "supported"


def test_a_number_is_not_borrowed_from_the_next_sentence():
    assert verdict("Express shipping costs $5.") == "contradicted"


@pytest.mark.parametrize(
    ("written", "same", "other"),
    [
        ("1,500 euros", "1.500 euros", "150 euros"),
        ("1 500 euros", "1500 euros", "500 euros"),
        ("2.5 million euros", "2,500,000 euros", "2.5 billion euros"),
        ("twenty-one days", "21 days", "twenty days"),
        ("14 days", "two weeks", "three weeks"),
        ("30 business days", "thirty days", "30 months"),
        ("$40", "40 dollars", "€40"),
        ("17:00", "5 pm", "5 am"),
        ("$4.50", "$4.5", "$4.05"),
        ("三十天", "30天", "13天"),
    ],
)
def test_numbers_are_compared_by_value(written, same, other):
    source = f"The standard booking limit is {written}."
    assert verdict(source.replace(written, same), source) == "supported"
    assert verdict(source.replace(written, other), source) in ("contradicted", "weak")


@pytest.mark.parametrize(
    ("affirmed", "denied"),
    [
        ("Opened software can be returned.", "Opened software can’t be returned."),
        ("Geöffnete Software wird erstattet.", "Geöffnete Software wird nicht erstattet."),
        ("Les logiciels ouverts sont remboursés.", "Les logiciels ouverts ne sont pas remboursés."),
        ("Los programas abiertos se reembolsan.", "Los programas abiertos no se reembolsan."),
        ("已开封的软件可以退货。", "已开封的软件不可以退货。"),
    ],
)
def test_a_denial_added_or_dropped_contradicts(affirmed, denied):
    assert verdict(affirmed, denied) == verdict(denied, affirmed) == "contradicted"
    assert verdict(denied, denied) == "supported"


def test_an_opposite_is_not_supported():
    assert verdict("Returned items must be used.", "Returned items must be unused.") == "contradicted"
    hours = "Open Monday to Friday. Closed on public holidays."
    assert verdict("We are open on public holidays.", hours) != "supported"
    assert verdict("We are not open on public holidays.", hours, support=0.5) == "supported"


def test_other_ways_to_deny_and_denials_of_other_things_pass():
    assert verdict("No, sale items are non-refundable.") == "supported"
    assert verdict("Shoes can be returned.", "Shoes can be returned, but underwear is not accepted.") == "supported"


@pytest.mark.parametrize(
    ("source", "name", "other"),
    [
        ("All large parcels are sent with Hermes.", "Hermes", "Yodel"),
        ("Hartley Freight delivers all large furniture.", "Hartley", "Norwood"),
        ("Die Pakete werden täglich von Hamburg aus verschickt.", "Hamburg", "Bremen"),
        ("所有的大件包裹都从德国的仓库发出。", "德国", "加拿大"),
    ],
)
def test_a_swapped_name_is_not_supported(source, name, other):
    assert verdict(source.replace(name, other), source) == "weak"


def test_what_the_person_said_may_be_repeated_but_not_put_in_the_place_of_a_fact():
    answer = "Items from order 8812 can be returned within 30 days, Maria."
    assert verdict(answer) == "weak"
    assert verdict(answer, question="I am Maria. Can I return order 8812?") == "supported"
    assert verdict("Items can be returned within 45 days.", question="Can I return it after 45 days?") == "weak"


def test_embeddings_find_a_paraphrase():
    answer = "Packages are dispatched with DHL."
    assert verdict(answer) != "supported"
    assert verdict(answer, embedder=Meanings(packages="parcels", dispatched="sent")) == "supported"


def test_a_missing_embedding_model_is_left_to_the_caller():
    with pytest.raises(EmbeddingsUnavailable):
        check("Express shipping costs $15.", embedder=Missing())


def test_a_long_source_of_like_sentences_is_read_once(monkeypatch):
    source = " ".join(f"Parcel {number} costs {number + 100} euros." for number in range(40))
    read = []
    monkeypatch.setattr("runner.knowledge.verdicts.numbers_in", lambda text: read.append(text) or numbers_in(text))
    claims = check("Parcel 39 costs 139 euros. Parcel 7 costs 5 euros.", [Passage("tool rates", "", source)])["claims"]
    assert [claim["verdict"] == "supported" for claim in claims] == [True, False]
    assert sum(source in text for text in read) <= 1


def test_the_judge_has_the_last_word():
    async def judge(claims):
        return ["contradicted", "supported"]

    grounding = check("Express shipping costs $15. Our founder keeps bees on the roof.", judge=judge)
    assert [claim["verdict"] for claim in grounding["claims"]] == ["contradicted", "supported"]


@pytest.mark.parametrize(
    "answer", ["Yes, we do.", "No.", "**Yes!** Anything else?", "Sorry, we don't.", "You can.", "Nein.", "可以。"]
)
def test_a_bare_yes_or_no_cannot_be_verified(answer):
    assert verdict(answer, question="Do you ship to Mars?") == "unverifiable"


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Thanks!", "No problem!"),
        ("Hi, can you help me?", "Yes, of course! What do you need?"),
        ("Do you speak German?", "Yes, I do."),
        ("It broke.", "We're sorry."),
        ("Are sale items refundable?", "No. Sale items are not refundable."),
    ],
)
def test_small_talk_and_a_no_with_its_reason_pass(question, answer):
    assert check(answer, question=question)["overallGrounded"]


@pytest.mark.parametrize(
    ("question", "source", "right", "wrong"),
    [
        ("Can I return sale items?", "Sale items cannot be returned.", "No.", "Yes."),
        ("Can I return sale items?", "Sale items cannot be returned.", "Sorry, no.", "Great question! Of course!"),
        ("Can I return a plant after 45 days?", "You have 30 days to return a plant.", "No,", "Yes,"),
        ("Can I return a plant after 3 weeks?", "You have 30 days to return a plant.", "Yes,", "No,"),
        ("do you ship to Norway", "We ship to Sweden and Denmark.", "We don't.", "**Yes!**"),
        ("It is a gift. Can you tell me if you ship to Sweden?", "We ship to Sweden and Denmark.", "Yes.", "No."),
        ("Are you open on Thursday?", "We are open Monday to Friday.", "Yes.", "Unfortunately not."),
        ("Are you open on Saturday?", "We are open Monday to Friday.", "No.", "Absolutely."),
        ("Is ivy safe for dogs?", "Ivy is toxic to dogs.", "No.", "Yes."),
        ("Is wrapping free?", "Gift wrapping costs $3.", "No.", "Yes."),
        ("Do you deliver on Sundays?", "We deliver every day except Sundays.", "No.", "Yes."),
        ("Kann ich bar bezahlen?", "Sie können nicht bar bezahlen.", "Nein.", "Ja."),
        ("特价商品可以退货吗？", "特价商品不可以退货。", "不可以。", "可以。"),
    ],
)
def test_a_yes_or_no_in_front_of_a_true_sentence_is_checked_too(question, source, right, wrong):
    assert check(f"{right} {source}", [Passage("a.md", "", source)], question=question)["overallGrounded"]
    grounding = check(f"{wrong} {source}", [Passage("a.md", "", source)], question=question)
    assert not grounding["overallGrounded"]
    assert [claim["verdict"] == "supported" for claim in grounding["claims"]] == [False, True]


@pytest.mark.parametrize(
    "question", ["Can you tell me about returns?", "How long do I have?", "I want my money.", "Can you help me?"]
)
def test_a_yes_that_only_agrees_to_answer_is_no_claim(question):
    source = "You have 30 days to return a plant."
    assert check(f"Yes, of course. {source}", [Passage("a.md", "", source)], question=question)["overallGrounded"]


@pytest.mark.parametrize("answer", ["It's free.", "We ship to UK.", "Yes, it's free."])
def test_a_short_statement_is_a_claim(answer):
    assert verdict(answer) != "supported"


def test_the_judge_gets_a_yes_with_its_question():
    async def judge(claims):
        assert claims[0] == 'Yes. (in answer to "Is it free?")'
        return ["contradicted", "supported"]

    claims = check("Yes. Parcels are sent with DHL.", question="Is it free?", judge=judge)["claims"]
    assert (claims[0]["text"], claims[0]["verdict"]) == ("Yes.", "contradicted")


def test_struck_out_text_supports_nothing():
    source = "Express shipping costs ~~$20~~ $15."
    assert verdict("Express shipping costs $20.", source) == "contradicted"
    assert verdict("Express shipping costs $15.", source) == "supported"
