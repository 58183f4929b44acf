"""`channels`: each platform's real library, in a real server, against a stand-in."""

import itertools
import json
import re
from contextlib import closing, contextmanager

from tests.channels.discord_stand_in import Discord
from tests.channels.slack_stand_in import Slack
from tests.channels.stand_in import ANN, BOSS, EVE
from tests.channels.telegram_stand_in import Telegram
from tests.channels.test_webhook import SECRET, post
from tests.settings.cases import ABSENT, Change
from tests.settings.served import IDLE, SLOW, replace, serve, start
from tests.support.provider import calls
from tests.support.serving import eventually

PAYING = {"tools": {"pay": {"description": "Pay.", "returns": "ok", "askWhen": True}}}
# The server answers each id once, whichever stand-in it came from.
NUMBERS = itertools.count(1000)
REPLIES = {"Hello.": "answered", "not on the list": "not allowed", "1 messages a minute": "too many"}


def kind_of(reply):
    return next((kind for words, kind in REPLIES.items() if words in reply), reply)


@contextmanager
def served(world, settings):
    """Each time on a new connection. Any request to the webhook has the server follow an edit at once."""
    server = serve(world, settings)
    try:
        server.request("POST", "/channels/a/webhook")
        yield server
    finally:
        replace(server, IDLE)
        server.request("POST", "/channels/a/webhook")


@contextmanager
def connected(world, settings):
    """Gives the two stand-ins, at FIRST_URL and SECOND_URL, and what the server said of the connection."""
    (kind,) = settings["channels"]
    with closing(PLATFORMS[kind]()) as first, closing(PLATFORMS[kind]()) as second:
        first.numbers = second.numbers = NUMBERS
        text = json.dumps(settings).replace("FIRST_URL", first.url).replace("SECOND_URL", second.url)
        before = len(world.shared(start).said)
        with served(world, json.loads(text)) as server:
            news = eventually(
                lambda: re.search(rf"a on {kind}: (Connected|'\w+' was not accepted)", server.said[before:])
            )
            if news[1] == "Connected":
                eventually(lambda: first.connections or second.connections)
            yield first, second, news[1]


def answer_to(platform, sender, text):
    before = len(platform.sent)
    platform.write(sender, text)
    return kind_of(eventually(lambda: platform.sent[before:])[0].text)


def greeting(world, settings):
    with connected(world, settings) as (_, _, news):
        return news


def answered_at(world, settings):
    with connected(world, settings) as (first, second, _):
        return [answer_to(one, ANN, "Hi") if one.connections else None for one in (first, second)]


def replies(*senders):
    def watch(world, settings):
        with connected(world, settings) as (platform, _, _):
            return [answer_to(platform, sender, "Hi") for sender in senders]

    return watch


def approval(world, settings):
    """Where the request goes, and whether the boss's yes counts."""
    world.provider.will(calls(("pay", {})))
    with connected(world, settings | PAYING) as (platform, _, _):
        platform.write(ANN, "Pay")
        (request,) = eventually(lambda: [sent for sent in platform.sent if sent.buttons])
        platform.press(BOSS, request.buttons["Approve"])
        eventually(lambda: platform.whispers or "Hello." in platform.texts(platform.private(ANN)))
        places = {platform.private(BOSS): "boss", platform.private(EVE): "eve", platform.group: "group"}
        return places[request.chat], not platform.whispers


def of_platform(platform):
    person = {number: platform.person(None, number) for number in (ANN, BOSS, EVE)}
    usual = {**dict(platform.tokens), "apiUrl": "FIRST_URL", "allow": [person[ANN]], "approvers": [person[BOSS]]}
    rows = [
        *(
            (name, token, token.replace("right", "wrong"), greeting, ("Connected", f"'{name}' was not accepted"))
            for name, token in platform.tokens
        ),
        ("apiUrl", "FIRST_URL", "SECOND_URL", answered_at, (["answered", None], [None, "answered"])),
        ("allow", [person[ANN]], [person[EVE]], replies(ANN, EVE), (ONLY_FIRST, ONLY_FIRST[::-1])),
        ("messagesPerMinute", ABSENT, 1, replies(ANN, ANN), (["answered"] * 2, ["answered", "too many"])),
        ("approvers", [person[BOSS]], [person[EVE]], approval, (("boss", True), ("eve", False))),
        ("approvalsTo", ABSENT, platform.group, approval, (("boss", True), ("group", True))),
    ]
    beside = {"channels": {platform.kind: usual}}
    return [Change(f"channels.{platform.kind}.{key}", *rest, beside, marks=SLOW) for key, *rest in rows]


def webhook_replies(*senders):
    def watch(world, settings):
        with served(world, settings) as server:
            responses = [post(server, sender=sender, text="Hi") for sender in senders]
        return [kind_of(one.json()["messages"][0]["text"]) if one.is_success else one.status_code for one in responses]

    return watch


def webhook_approval(world, settings):
    world.provider.will(calls(("pay", {})))
    with served(world, settings | PAYING) as server:
        _, request = post(server, sender="ann", chat=str(next(NUMBERS)), text="Pay").json()["messages"]
        return request["chat"], post(server, sender="boss", approval=request["approval"], approved=True).is_success


def webhook_reply_goes_to(world, settings):
    with served(world, settings) as server:
        response = post(server, sender="ann", text="Hi")
        if response.status_code == 200:
            return "the response", response.json()["messages"][0]["text"]
        request = eventually(lambda: world.other.requests)[0]
        return request.path, request.body["text"]


PLATFORMS = {platform.kind: platform for platform in (Slack, Telegram, Discord)}
ONLY_FIRST = ["answered", "not allowed"]
WEBHOOK = {"channels": {"webhook": {"secret": SECRET, "allow": ["ann"], "approvers": ["boss"]}}}

CHANGES = [
    *(change for platform in PLATFORMS.values() for change in of_platform(platform)),
    *(
        Change(f"channels.webhook.{key}", *rest, WEBHOOK, marks=SLOW)
        for key, *rest in [
            ("secret", SECRET, "another-secret-0123456789", webhook_replies("ann"), (["answered"], [401])),
            ("allow", ["ann"], ["eve"], webhook_replies("ann", "eve"), (ONLY_FIRST, ONLY_FIRST[::-1])),
            (
                "messagesPerMinute",
                ABSENT,
                1,
                webhook_replies("ann", "ann"),
                (["answered"] * 2, ["answered", "too many"]),
            ),
            ("approvers", ["boss"], ["eve"], webhook_approval, (("boss", True), ("eve", False))),
            ("approvalsTo", ABSENT, "office", webhook_approval, (("boss", True), ("office", True))),
            (
                "replyUrl",
                ABSENT,
                "OTHER_URL/a",
                webhook_reply_goes_to,
                (("the response", "Hello."), ("/v1/a", "Hello.")),
            ),
        ]
    ),
]
