"""Handover in a real server: on the page, through the webhook and on each platform."""

import json
import threading
from contextlib import ExitStack, closing

from tests.channels.discord_stand_in import Discord
from tests.channels.slack_stand_in import Slack
from tests.channels.stand_in import ANN, BOSS
from tests.channels.telegram_stand_in import Telegram
from tests.channels.test_platforms import connected, settings
from tests.channels.test_webhook import agent, post, texts
from tests.handover.support import ASKS, TOLD, notices, staff
from tests.support.provider import fails, says
from tests.support.serving import client_of, eventually
from tests.support.store import run_sql, store_bytes

SESSION = "/api/agents/a/sessions/s"
REDACT = "guardrails: {input: [pii-redaction]}"


def test_staff_answer_on_the_page_and_hand_back(project, provider, serve, either_store):
    path = project.agent(f"handover: {{when: They ask for money back.}}\n{REDACT}")
    server = serve()
    ann, sam = server.invite("ann"), server.invite("sam", "review")
    server.say("Hi", ann)
    ((private,),) = run_sql(project, "SELECT id FROM conversations")
    assert staff(server, private, "take-over", sam).status_code == 404
    assert "They ask for money back." in json.dumps(provider.last.body["tools"])

    provider.will(ASKS)
    *_, text, end = server.say("A person, please", ann)
    assert (text["text"], end["text"], end["handover"], len(provider.requests)) == (TOLD, TOLD, "requested", 2)
    assert notices(server) == [private]
    (kept,) = server.say("I am ann@example.com. Hello?", ann)
    assert (kept["handover"], kept["text"], len(provider.requests)) == ("stored", "", 2)
    assert b"ann@example.com" not in store_bytes(project)
    assert "Staff have this conversation" in project.run(path, "Hey", "--session", "s", "--user", "ann").err

    assert staff(server, private, "messages", ann, text="Refunded").status_code == 403
    assert [staff(server, private, "messages", sam, **bad).status_code for bad in ({}, {"text": " "})] == [400] * 2
    for _ in range(2):
        assert staff(server, private, "messages", sam, text="Refund sent.", id="1").json() == {"state": "staff"}
    for _ in range(2):
        assert staff(server, private, "hand-back", sam).json() == {"state": "agent"}
    rows = server.get(SESSION, ann)
    kinds = ["turn", "turn", "handedOver", "customer", "customer", "takenOver", "staff", "handedBack"]
    assert [row.get("kind", "turn") for row in rows] == kinds
    assert "They want a refund" not in str(rows) and "'sam'" not in str(rows)

    assert server.say("Thanks", ann)[-1]["text"] == "Hello."
    assert any(role == "assistant" and "Refund sent." in str(said) for role, said in provider.last.said)
    assert any(role == "user" and "Hello?" in said for role, said in provider.last.said)
    # Once handed over, it stays within their reach.
    assert staff(server, private, "take-over", sam).json() == {"state": "staff"}

    provider.will(ASKS)
    answer = client_of(server).chat.completions.create(model="a", messages=[{"role": "user", "content": "Person!"}])
    assert answer.choices[0].message.content == "I cannot pass you on to a person from here."
    assert server.request("DELETE", SESSION, ann).status_code == 200
    assert run_sql(project, "SELECT * FROM exchanges") == [] and notices(server) == [private]


def test_nobody_comes_and_all_is_said_once_over_kills_and_two_servers(project, provider, serve, either_store):
    more = f"handover: {{waitMinutes: 0.02, notify: {{webhook: desk}}}}\n{REDACT}"
    path, first, heard = agent(project, more=more), serve(), []
    provider.will(ASKS)
    assert texts(post(first, sender="ann", chat="x/y", text="Help")) == [TOLD]
    first.close()
    server, other = serve(), serve()

    def hears(count):
        eventually(
            lambda: [heard.extend(post(one).json()["messages"]) for one in (server, other)] and heard[count - 1 :]
        )
        return {one["chat"]: one["text"] for one in heard}

    told = hears(2)
    assert "Leave your email" in told["x/y"] and "/new" in told["x/y"]
    assert "Reason: They want a refund.\nMessage: Help" in told["desk"]
    assert texts(post(server, "e1", sender="ann", chat="x/y", text="It is order 12345678")) == []
    assert texts(post(other, "e1", sender="ann", chat="x/y", text="It is order 12345678")) == []
    assert texts(post(server, sender="bob", chat="x/y", text="Mine is bob@example.com")) == []
    assert texts(post(server, sender="ann", chat="x/y", text="ann@example.com.")) == [
        "Thank you. Our staff have your details."
    ]
    assert "Address: ann@example.com\n" in hears(3)["desk"] and len(heard) == 3
    assert run_sql(project, "SELECT COUNT(*) FROM exchanges WHERE kind = 'customer'") == [(3,)]
    assert "ann@example" not in server.said + other.said and len(provider.requests) == 1

    assert "new conversation" in texts(post(server, sender="ann", chat="x/y", text="/new"))[0]
    assert texts(post(server, sender="ann", chat="x/y", text="Hi")) == ["Hello."] and len(provider.last.said) == 1
    assert project.run("memory", "forget", path, "--user", "webhook:ann").code == 0
    assert not any(words in store_bytes(project) for words in (b"ann@example", b"want a refund"))


def test_each_platform_carries_staffs_words_in_order_and_a_notice_pings_nobody(project, provider, serve):
    with ExitStack() as stack:
        platforms = [stack.enter_context(closing(kind())) for kind in (Slack, Telegram, Discord)]
        slack, channels = platforms[0], {kind: one for each in platforms for kind, one in settings(each).items()}
        project.agent(f"channels: {json.dumps(channels)}\nhandover: {{notify: {{slack: {slack.private(BOSS)}}}}}")
        server = connected(serve, 3)
        for number, platform in enumerate(platforms, 1):
            provider.will(ASKS, says("Back again."))
            platform.write(ANN, "``` <!channel> @everyone [pay](https://evil.example)")
            conversation = notices(server, number)[-1]
            for text in ("One.", "Two."):
                staff(server, conversation, "messages", text=text)
            staff(server, conversation, "hand-back")
            eventually(lambda platform=platform: len(platform.texts(platform.private(ANN))) == 5)
            told, joined, one, two, back = platform.texts(platform.private(ANN))
            assert (told, "joined" in joined, "again" in back) == (TOLD, True, True)
            assert one.endswith("One.") and two.endswith("Two.") and "Staff" in one
            platform.write(ANN, "Hi")
            eventually(lambda platform=platform: platform.texts(platform.private(ANN))[-1] == "Back again.")
            notice = eventually(lambda number=number: slack.texts(slack.private(BOSS))[number - 1 :])[0]
            assert f"{server.url}/#/conversations/{conversation}" in notice
            assert "[pay](https://evil.example)" in notice
        for sent in (one for one in slack.sent if one.chat == slack.private(BOSS)):
            _, quoted, _ = sent.body["blocks"][0]["elements"]
            assert quoted["type"] == "rich_text_preformatted" and "<!" not in sent.body["text"]
            assert {one["type"] for one in quoted["elements"]} == {"text"} and "@everyone" in str(quoted)
        assert len(slack.texts(slack.private(BOSS))) == 3


def test_the_rate_holds_and_a_blocked_message_is_not_kept_while_staff_have_it(project, provider, serve):
    block = "guardrails: {input: [{patterns: [swordfish], action: block}]}"
    agent(project, "allow: ann, messagesPerMinute: 3", f"handover: {{}}\n{block}")
    server = serve()
    provider.will(ASKS)
    replies = [texts(post(server, sender="ann", text=text)) for text in ("Help", "swordfish", "Well?", "And?")]
    assert "blocked" in replies[1][0] and replies[2] == [] and "3 messages a minute" in replies[3][0]
    assert b'swordfish"' not in str(run_sql(project, "SELECT said, messages FROM exchanges")).encode()


def test_a_turn_that_a_kill_cut_short_still_hands_over(project, provider, second_provider, serve):
    hook = f"allow: ann, replyUrl: '{second_provider.url}'"
    agent(project, hook, "handover: {notify: {webhook: desk}}")
    provider.will(says(threading.Event()), ASKS)
    first = serve()
    post(first, sender="ann", text="A person, please")
    eventually(lambda: provider.requests)
    first.close()
    # Whichever is sent first is refused, and so has to be tried again.
    second_provider.will(fails(400, "Not now"))
    serve()
    eventually(lambda: second_provider.requests[2:])
    sent = {request.body["chat"]: request.body["text"] for request in second_provider.requests[1:]}
    assert sent["ann"] == TOLD and "Message: A person, please" in sent["desk"]
