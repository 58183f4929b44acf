"""What staff can list, search and read, and what stays private."""

import asyncio
import datetime

import pytest

from runner.search.like_questions import groups_of
from runner.search.message_kinds import asks_something
from runner.store.review import Reviews
from runner.store.sqlite import SqliteDatabase
from tests.channels.test_webhook import SECRET, post, texts
from tests.server.review.support import REVIEWED, WRONG, desk, listed, titles
from tests.support.bubble import SECRET as SITE_SECRET
from tests.support.bubble import SITE, Visitor, signed
from tests.support.provider import fails
from tests.support.store import run_sql, store_bytes

HOOK = f"channels: {{webhook: {{secret: {SECRET}, allow: [ann, bob]}}}}\n"
NOTICE = "Staff can read this conversation, from this message on."


def said_in(server, conversation):
    found = server.get(f"/api/conversations/{conversation}")
    return [one["text"] for one in found["entries"] if one["kind"] in ("turn", "customer")], found["private"]


def test_only_what_people_were_told_of_or_handed_over_is_shown(project, serve):
    desk(project, HOOK)
    desk(project, name="agents/b.yaml")
    server = serve("--edit")
    ann, staff = server.invite("ann"), server.invite("sam", "review")
    run = server.say("my secret salary", ann)[-1]["runId"]
    assert texts(post(server, sender="ann", chat="c", text="secret too")) == [WRONG]
    assert not titles(server) and not server.get("/api/agents", ann)[0]["reviewed"]

    desk(project, HOOK + REVIEWED)
    assert server.get("/api/agents", ann)[0]["reviewed"] and not titles(server)
    server.say("in the open", ann)
    (shown,) = listed(server, staff)
    assert shown["title"] == "in the open" and said_in(server, shown["id"]) == (["in the open"], 1)
    assert not titles(server, search="salary") and "secret" not in str(server.get("/api/review/unanswered"))
    one = f"/api/conversations/{shown['id']}"
    for action in ("take-over", "hand-back"):
        assert server.request("POST", f"{one}/{action}", staff).status_code == 200
    assert said_in(server, shown["id"]) == (["in the open"], 1)
    replies = [texts(post(server, sender=name, chat="c", text="Hi")) for name in ("ann", "ann", "bob")]
    assert replies == [[NOTICE, WRONG], [WRONG], [NOTICE, WRONG]]
    project.run("agents/a.yaml", "at the terminal", "--session", "t")
    assert titles(server) == ["Hi", "in the open"]

    desk(project, HOOK)
    for text in ("what led up to it", "I want a person"):
        server.say(text, ann, "other")
    handed = listed(server, staff, filter="waiting")[0]["id"]
    server.say("hello?", ann, "other")
    server.request("POST", f"/api/conversations/{handed}/hand-back", staff)
    server.say("private again", ann, "other")
    assert said_in(server, handed) == (["what led up to it", "I want a person", "hello?"], 1)
    assert titles(server) == ["what led up to it", "in the open"]

    limited = project.run("invite", "lee", "--rights", "review", "--agents", "b").out.strip().partition("token=")[2]
    editor, correction = server.invite("ed", "edit"), {"position": 1, "question": "Q", "answer": "A"}
    assert not titles(server, limited) and server.get("/api/runs", staff) == []
    for token, method, path, status in (
        (limited, "GET", one, 404),
        (staff, "GET", f"/api/runs/{run}", 403),
        (staff, "POST", f"{one}/corrections", 403),
        (editor, "POST", f"{one}/corrections", 403),
        # Its first turn is the private one.
        (None, "POST", f"{one}/corrections", 400),
        *((ann, "GET", path, 403) for path in (one, "/api/conversations", "/api/review/unanswered")),
    ):
        assert server.request(method, path, token, json=correction).status_code == status, path


@pytest.mark.usefixtures("either_store")
def test_lists_figures_and_groups_outlive_the_runs_and_go_with_the_person(project, serve):
    desk(project)
    server = serve("--edit")
    ann = server.invite("ann")
    asked = ["Do you sell gift cards?", "gift cards, do you sell them", "Hello!", "Can I return a plant?", "ÜBER 100%?"]
    for n, text in enumerate([*asked, "I want a person"]):
        server.say(text, ann, f"s{n}")
    waiting = listed(server, filter="waiting")[0]["id"]
    run_sql(project, "UPDATE exchanges SET rating = 'down' WHERE said LIKE '%return a plant%'")

    def state():
        groups = server.get("/api/review/unanswered")["groups"]
        return {
            "all": [(one["title"], one["costUSD"]) for one in listed(server)][1:],
            "down": titles(server, filter="thumbsDown"),
            "groups": [(one["count"], one["questions"][0]["text"]) for one in groups],
            "searches": [titles(server, search=words) for words in ("über", "%", "CARDS them", "plant 30", "_", "'")],
            "settled": [server.get("/api/review/figures")[name] for name in ("conversations", "settled", "costUSD")],
        }

    assert (before := state()) == {
        "all": [(text, 0.015) for text in reversed(asked)],
        "down": [asked[3]],
        "groups": [(2, asked[1]), (1, asked[4])],
        "searches": [[asked[4]], [asked[4]], [asked[1]], [asked[3]], [], []],
        "settled": [6, 5, 0.09],
    }
    counts = [server.get("/api/review/waiting")["waiting"]]
    server.request("POST", f"/api/conversations/{waiting}/messages", json={"text": "Sam speaking"})
    counts.append(server.get("/api/review/waiting")["waiting"])
    server.say("Thanks, Zebedee here", ann, "s5")
    assert [*counts, server.get("/api/review/waiting")["waiting"]] == [1, 0, 1]
    assert titles(server, search="zebedee speaking", filter="waiting") == ["I want a person"]
    run_sql(project, "UPDATE runs SET started_at = '2001-01-01T00:00:00+00:00'")
    assert project.run("runs", "prune", "--days", "30").code == 0 and not run_sql(project, "SELECT * FROM runs")
    assert state() == before

    path = f"/api/conversations/{listed(server, search='cards them')[0]['id']}/corrections"
    good = {"position": 1, "question": "Do you sell gift cards?", "answer": "Yes."}
    for change, status, words in (
        ({"question": "Cards for ann@example.com?"}, 422, "an email address"),
        ({"question": "Where is order 123456?"}, 422, "an order"),
        ({"answer": " \0"}, 400, "Type both"),
        ({"answer": "x" * 2001}, 400, "limit of 2,000"),
        ({"position": [1]}, 400, "'position'"),
        ({"anwser": "x"}, 400, "Did you mean 'answer'"),
        ({}, 200, "corrected-answers.md"),
    ):
        response = server.request("POST", path, json=good | change)
        assert response.status_code == status and words in response.text
    assert [one["corrected"] for one in server.get("/api/review/unanswered")["groups"]] == [False, True]
    for query in ("filter=new", "after=x", "after=%00_x", f"search={'x' * 201}"):
        assert server.request("GET", f"/api/conversations?{query}").status_code == 400
    assert project.run("memory", "forget", "agents/a.yaml", "--user", "ann", "--yes").code == 0
    assert not titles(server) and b"zebedee" not in store_bytes(project).lower()


def test_a_customers_thumbs_down_leads_to_the_next_ones_right_answer(project, serve):
    website = f"channels: {{website: {{sites: ['{SITE}'], secret: {SITE_SECRET}}}}}\n"
    desk(project, website + "controls: {maxDailyCostUSD: 1000}\nguardrails: {input: [pii-redaction]}")
    server = serve("--edit")
    customer = Visitor(server, signed(sub="7", name="Zoë Quill", email="zoe@example.com"))
    customer.say("Hi, my card is 4111 1111 1111 1111")
    customer.rate(customer.say("Zoë here, can I return a plant?"), "down")
    (found,) = listed(server, filter="thumbsDown", search="quill")
    assert (found["name"], found["title"]) == ("Zoë Quill", "Zoë here, can I return a plant?")
    assert not titles(server, search="4111") and b"4111 1111" not in store_bytes(project)

    path, body = f"/api/conversations/{found['id']}/corrections", {"position": 2, "answer": "It is 60 days."}
    warned = server.request("POST", path, json=body | {"question": found["title"]})
    assert warned.status_code == 422 and "the customer's name" in warned.text
    assert server.request("POST", path, json=body | {"question": "Can I return a plant?"}).status_code == 200
    assert "60 days" in str(Visitor(server).say("May I return my plant?"))


def test_pages_miss_and_repeat_nothing_and_no_query_scans_or_sorts(tmp_path):
    class Explained(SqliteDatabase):
        async def query(self, sql, parameters=()):
            plans.extend(row[3] for row in await super().query(f"EXPLAIN QUERY PLAN {sql}", parameters))
            return await super().query(sql, parameters)

    conversation = """INSERT INTO conversations (id, agent, channel, name, used_at, state, state_since)
        VALUES (?, 'a', 'website', ?, ?, 'waiting', ?)"""
    exchange = """INSERT INTO exchanges (conversation_id, position, user_id, run_id, messages, sent_at, rating, words)
        VALUES (?, 1, '', ?, '', ?, 'down', ?)"""

    async def check():
        database = Explained(tmp_path)
        for n in range(600):
            # Many share a time.
            key, at = f"c{n:03}", (datetime.datetime(2026, 1, 1) + datetime.timedelta(n // 7)).isoformat()
            await database.write((conversation, (key, key, at, at)), (exchange, (key, key, at, f"w{n % 11}.")))
        reviews = Reviews(database, ("conversations.agent IN (?)", ["a"]))
        for page_of in (reviews.latest, reviews.waiting, reviews.disliked):
            for search, step in (("", 1), ("w0.", 11)):
                pages = [await page_of(search, None)]
                while pages[-1].next:
                    pages.append(await page_of(search, pages[-1].next))
                wanted = sorted((f"c{n:03}" for n in range(0, 600, step)), reverse=page_of != reviews.waiting)
                assert [row.id for page in pages for row in page.rows] == wanted
        await asyncio.gather(reviews.unanswered(""), reviews.count_waiting())

    plans = []
    asyncio.run(check())
    partial = ("conversations_with_staff", "exchanges_unanswered", "SCAN waiting")
    assert {one for one in plans if ("SCAN" in one or "TEMP" in one) and not one.endswith(partial)} == set()


@pytest.mark.parametrize(
    "text", ["Hello!", "thanks a lot", "yes", "ann@example.com", "order 12345", "42", "Can I talk to a real person?"]
)
def test_what_asks_nothing_of_the_documents(text):
    assert not asks_something(text) and asks_something(f"{text} Do you sell gift cards?")


def test_questions_are_grouped_by_meaning_when_there_are_vectors():
    import numpy as np

    questions = ["Do you sell vouchers?", "Where is the shop?", "Can I buy a gift card?"]
    assert groups_of(questions) == [[0], [1], [2]]
    assert groups_of(questions, np.array([[1, 0], [0, 1], [0.8, 0.6]])) == [[0, 2], [1]]


@pytest.mark.usefixtures("either_store")
def test_a_conversation_that_ends_without_an_answer_is_not_settled(project, provider, serve):
    desk(project)
    server = serve()
    ann = server.invite("ann")
    provider.will(fails(400), fails(400))
    for session in "abb":
        server.say("Can I return a plant?", ann, session)
    before = server.get("/api/review/figures")
    assert (before["conversations"], before["settled"]) == (2, 1)
    run_sql(project, "UPDATE runs SET started_at = '2001-01-01T00:00:00+00:00'")
    assert project.run("runs", "prune", "--days", "30").code == 0
    assert server.get("/api/review/figures") == before
