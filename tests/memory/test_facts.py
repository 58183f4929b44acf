import json

import pytest

from tests.memory.support import Remembering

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
