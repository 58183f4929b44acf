"""`handover`, in a real server."""

import json
from functools import partial

from tests.channels.stand_in import ANN, BOSS, EVE
from tests.channels.test_webhook import SECRET, post
from tests.handover.support import ASKS, staff
from tests.settings.cases import Change
from tests.settings.of_channels import NUMBERS, PLATFORMS, connected, served
from tests.settings.served import SLOW
from tests.support.serving import eventually
from tests.support.store import run_sql

HOOK = {"channels": {"webhook": {"secret": SECRET, "allow": "everyone"}}}
WORDS = ("Alpha.", "Beta.")


def which_words(text):
    return "".join(words for words in WORDS if words in text)


def offered(world, settings):
    world.project.run(world.agent(settings), "Hi")
    return which_words(json.dumps(world.provider.last.body["tools"]))


def in_the_terminal(world, settings):
    world.provider.will(ASKS)
    return world.project.run(world.agent(settings), "Hi").out.strip()


def hand_over(world, server):
    """A new customer, their conversation, and what they are told."""
    world.provider.will(ASKS)
    told = post(server, sender=(sender := f"c{next(NUMBERS)}"), text="Help").text
    ((conversation,),) = run_sql(server.project, f"SELECT id FROM conversations WHERE name = '{sender}/'")
    return sender, conversation, told


def with_staff(world, settings):
    with served(world, settings) as server:
        sender, conversation, told = hand_over(world, server)
        staff(server, conversation, "messages", text="Hi")
        staff(server, conversation, "hand-back")
        return which_words(told + post(server, sender=sender, text="Thanks").text + post(server).text)


def without_staff(world, settings):
    with served(world, settings) as server:
        sender, conversation, told = hand_over(world, server)
        eventually(
            lambda: run_sql(server.project, f"SELECT asks_address FROM conversations WHERE id = '{conversation}'")[0][0]
        )
        return which_words(told + post(server, sender=sender, text="ann@example.com").text)


def waits_an_hour(world, settings):
    """Whether the wait outlasts the first look, which the notice shows to have been made."""
    with served(world, settings) as server:
        sender, conversation, _ = hand_over(world, server)
        eventually(lambda: conversation in server.said)
        _, later, _ = hand_over(world, server)
        eventually(lambda: later in server.said)
        return "nobody is free" not in post(server, sender=sender, text="Well?").text


def posted_to(world, settings):
    with served(world, settings) as server:
        _, conversation, _ = hand_over(world, server)
        return eventually(
            lambda: [one["chat"] for one in post(server).json()["messages"] if conversation in one["text"]]
        )[0]


def notified(world, settings):
    world.provider.will(ASKS)
    with connected(world, settings) as (platform, _, _):
        platform.write(ANN, "Help")
        chat = eventually(lambda: [sent.chat for sent in platform.sent if "is waiting" in sent.text])[0]
        # The next change finds the same conversation.
        platform.write(ANN, "/new")
        eventually(lambda: "new conversation" in platform.sent[-1].text)
        return chat


change = partial(Change, marks=SLOW)
AT_ONCE = HOOK | {"handover": {"waitMinutes": 0}}
CHANGES = [
    Change("handover.when", *WORDS, offered, WORDS),
    Change("handover.words.unavailable", *WORDS, in_the_terminal, WORDS),
    *(
        change(f"handover.words.{key}", *WORDS, with_staff, WORDS, HOOK)
        for key in ("handedOver", "takenOver", "staff", "handedBack")
    ),
    *(
        change(f"handover.words.{key}", *WORDS, without_staff, WORDS, AT_ONCE)
        for key in ("nobodyCame", "startAfresh", "addressLeft")
    ),
    change("handover.waitMinutes", 0, 60, waits_an_hour, (False, True), HOOK),
    change("handover.notify.webhook", "office", "shop", posted_to, ("office", "shop"), HOOK),
    *(
        change(
            f"handover.notify.{kind}",
            *(chats := (platform.private(platform, BOSS), platform.private(platform, EVE))),
            notified,
            chats,
            {"channels": {kind: {**dict(platform.tokens), "apiUrl": "FIRST_URL", "allow": "everyone"}}},
        )
        for kind, platform in PLATFORMS.items()
    ),
]
