import json
import random

import pytest

from runner.memory.facts import contradicts, facts_in
from tests.memory.support import Remembering
from tests.support.provider import says
from tests.support.store import run_sql

HOME = "I live at 4 Elm Street."


@pytest.fixture
def still_true(project):
    """What is remembered once these things have been said, a day apart."""

    def after(*texts):
        path = project.agent("memory: {embedding: none}")
        lines = "".join(json.dumps({"text": t, "at": f"2025-01-{day:02}"}) + "\n" for day, t in enumerate(texts, 1))
        assert project.run("memory", "import", path, input=lines).code == 0
        return project.run("memory", "list", path).out

    return after


@pytest.mark.parametrize(
    ("old", "later"),
    [
        (HOME, "I live in Leeds."),
        ("I live in Leeds.", "My address is 4 Elm Street."),
        (HOME, "In 2005 I moved to London."),
        (HOME, "I moved to Premium."),
        (HOME, "My delivery address is 9 Oak Road."),
        ("My address is 4 Elm Street.", "For this order my address is 9 Oak Road."),
        ("My phone is 555 1234.", "My phone is an iPhone 15."),
        ("My number is 555 1234.", "My number is 42 in the queue."),
        ("My name is Ann.", "My name is misspelled on the parcel."),
        ("My name is Ann, order 1234 never came.", "My name is Ann, where is my refund."),
        ("I work at Acme.", "I work for 8 hours a day."),
        ("My order number is 1234.", "My new order number is 5678."),
        ("My file name is Budget.", "My file name is Report."),
    ],
)
def test_what_can_also_be_true_retires_nothing(still_true, old, later):
    assert old in still_true(old, later)


@pytest.mark.parametrize(
    ("old", "new", "gone", "stays"),
    [
        (HOME, "I've just moved house, now at 9 Oak Road.", "Elm", "Oak"),
        (HOME, "We moved to York.", "Elm", "York"),
        ("I live at 4 Elm Street, Leeds.", "my address is 9 oak road, york", "Leeds", "york"),
        ("I live at 4 Elm Street with my son, who cannot eat nuts.", "I moved to 9 Oak Road.", "Elm", "nuts"),
        ("My email is a@x.example, order 1234 never came.", "Use b@y.example as my email.", "a@x", "1234 never"),
        ("My mobile is 555 1234 after six on weekdays.", "I changed my phone number to 555 9999", "1234", "weekdays"),
        ("My name is Ann Lee and order 77 is late.", "my name is ann park", "Lee", "77 is late"),
        ("My favourite colour is red.", "My favorite color is blue now.", "red", "blue"),
    ],
)
def test_only_the_changed_fact_is_retired(still_true, old, new, gone, stays):
    listed = still_true(old, new)
    assert gone not in listed and stays in listed


def test_a_change_is_settled_though_a_vaguer_statement_follows_it(still_true):
    listed = still_true(HOME, "I live at 9 Oak Road.", "I live in York.")
    assert "Elm" not in listed and "Oak" in listed and "York" in listed


def test_asking_to_be_reminded_of_something_is_no_reminder(project):
    agent = Remembering(project)
    agent.say("Remind me what my plan costs?", "Remind me to renew.")
    agent.wait(days=3)
    heard = agent.say("Tomatoes?")
    assert "renew" in heard and "plan costs" not in heard


EMAIL, PHONE = "My email is a@example.com.", "My phone number is 07700 900123."


@pytest.mark.parametrize(
    ("old", "later"),
    [
        (HOME, "We moved to Zoom for meetings."),
        (HOME, "I moved to Marketing."),
        (HOME, "We moved to Spain for the summer."),
        (HOME, "At work, my address is 80 King Street."),
        (HOME, "Our office has moved. Our new address is 5 Mill Lane."),
        (HOME, "My address is 4 Elm St."),
        (HOME, "We moved to Leeds last year."),
        (HOME, "I'd like to live in Paris."),
        ("I live in Leeds.", "I have a flat in Paris."),
        ("I live in Leeds.", "I now live in England."),
        ("I live in Munich.", "Ich wohne jetzt in München."),
        ("I moved to Dublin in 2004.", "We have just moved to Cork."),
        (EMAIL, "Use b@example.com for invoices from now on."),
        (EMAIL, "Should I use b@example.com from now on?"),
        (EMAIL, "Tom has left. Use b@example.com from now on."),
        (EMAIL, "Use b@example.com instead of c@example.com."),
        (EMAIL, "My work email is b@example.com."),
        (PHONE, "My number is +44 7700 900123."),
        (PHONE, "Use 48213377 from now on."),
        ("I work as a nurse.", "My job is exhausting."),
        ("My favourite restaurant is Casa Lupe.", "My favourite restaurant is closed on Mondays."),
        ("Ich wohne in Bonn.", "Meine Schwester ist nach Köln gezogen."),
        ("Vivo en Madrid.", "Nos mudamos a Zoom."),
        ("我住在北京。", "我妹妹换工作了，搬到了上海。"),
        ("ann: I live in Leeds.", "bob: I moved to York."),
    ],
)
def test_a_statement_that_only_looks_like_a_change_retires_nothing(still_true, old, later):
    assert old in still_true(old, later)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (EMAIL, "Use b@example.com from now on"),
        (EMAIL, "Please use b@example.com instead of a@example.com."),
        (EMAIL, "Don't use a@example.com any more."),
        (EMAIL, "以后请用b@example.com。"),
        (PHONE, "I lost my phone. The new number is 07700 900456."),
        (PHONE, "Use 202-555-0188 from now on."),
        ("I work at Acme.", "I no longer work at Acme."),
        ("I live in York.", "We're living in New York now."),
        ("My sister lives in Porto.", "My sister has moved to Madrid."),
        ("Ich wohne in Bonn.", "Wir sind letzte Woche nach Leipzig gezogen."),
        ("Je travaille chez Renault.", "Je ne travaille plus chez Renault."),
        ("Vivo en la calle Mayor 5.", "Ahora vivo en la avenida del Puerto 22."),
        ("Я живу в Москве.", "Я переехал в Казань."),
        ("Ankara'da yaşıyorum.", "İzmir'e taşındım."),
        ("東京に住んでいます。", "先月、大阪に引っ越しました。"),
    ],
)
def test_a_change_retires_the_old_value_in_any_of_the_languages(still_true, old, new):
    listed = still_true(old, new)
    assert old not in listed and new in listed


def test_an_old_email_leaves_with_the_answers_that_repeat_it_and_no_others(project, provider):
    agent = Remembering(project)
    provider.will(says("I will email a@example.com."), says("You can email help@example.com."))
    agent.say(EMAIL, "Where do I email a complaint?", "Use b@example.com from now on")
    agent.wait(days=3)
    heard = agent.say("What is my email?")
    assert "b@example.com" in heard and "help@example.com" in heard and "a@example.com" not in heard


def test_a_value_that_has_ended_can_be_true_again(still_true):
    listed = still_true("I work at Acme.", "I quit my job at Acme.", "I work at Acme again.", "I now work at Acme.")
    assert "I work at Acme." not in listed and "I now work at Acme." in listed


def test_what_an_earlier_version_took_for_an_address_is_not_retired_as_one(project):
    agent, zoom = Remembering(project), "We moved to Zoom for meetings."
    agent.say(zoom)
    stored = agent.traces()[zoom] | {"facts": {"address": ["Zoom for meetings", zoom[:-1]]}}
    run_sql(project, f"UPDATE memories SET has_facts = 1, trace = '{json.dumps(stored)}' WHERE number = 1")
    agent.say("We moved to York.")
    assert agent.traces()[zoom]["outdated"] == []


def test_any_text_gives_facts_whose_words_are_in_it_and_that_do_not_rule_themselves_out():
    draw = random.Random(19)
    pieces = [
        *(
            "I live at",
            "my email is",
            "we moved to",
            "my name is",
            "my sister's",
            "I work at",
            "ich wohne in",
            "我住在",
        ),
        *("Leeds", "4 Elm Street", "a@b.example", "555 1234", "北京", "Ann: ", "İ", "ß", "的", "'da"),
        *("from", "now", "and", "not", "instead of", "no longer", *",.?:(“\n"),
    ]
    texts = [" ".join(draw.choices(pieces, k=draw.randint(1, 7))) for _ in range(3000)]
    found = [(text, fact) for text in texts for fact in facts_in(text)]
    assert len(found) > 20
    for text, fact in found:
        assert fact.value and fact.words in text
        assert fact.has_ended or fact.instead_of or not contradicts(fact, fact.value), text
