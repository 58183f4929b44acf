"""What the public can and cannot do through the website's routes."""

import json
import random
import threading
import time
from contextlib import ExitStack

import pytest

from runner.server.website.transcript import entry_for
from runner.store.conversations import TranscriptTurn
from tests.runtime.test_transcript import UNASKED
from tests.support.bubble import SECRET, SITE, Visitor, signed
from tests.support.provider import calls, delta, fails, says
from tests.support.serving import eventually
from tests.support.shop import refund_tool
from tests.support.store import store_bytes

pytestmark = pytest.mark.slow
PAY = "tools: {pay: {description: Pay., returns: receipt-77, askWhen: true}}\n"


def website(**more):
    settings = {"sites": [SITE], "secret": "${SITE_SECRET}", "messagesPerMinute": 1000} | more
    return f"channels: {json.dumps({'website': settings})}\n"


@pytest.fixture(autouse=True)
def secret(project):
    project.write(".env", f"SITE_SECRET={SECRET}\n")


def test_only_the_sites_pages_and_the_holders_of_a_token_get_in(project, provider, serve):
    project.agent(website(sites=["HTTPS://Shop.example:443/"]))
    project.agent(name="agents/private.yaml")
    server = serve()
    assert (
        f"{server.url}/channels/a/website?token={server.token}" in server.said and "channels/private" not in server.said
    )
    assert f"/?token={server.token}\nThat has every right." in server.said
    for site in (None, "null", "http://shop.example", f"{SITE}.evil.example", f"{SITE}:8443", server.url):
        response = Visitor(server, site=site).send("Hi")
        assert response.status_code == 403 and "access-control-allow-origin" not in response.headers, site
    own = Visitor(server, site=server.url)
    tokens = ("wrong", server.invite("bob", "approve"), server.token)
    assert [own.post("transcript", preview=token).status_code for token in tokens] == [401, 403, 200]
    opened = [
        server.request("GET", f"/channels/a/website?token={token}", "").status_code for token in ("", server.token)
    ]
    assert opened == [401, 200]
    assert len({Visitor(server, agent=name).send("Hi").text for name in ("private", "absent")}) == 1
    assert server.request("GET", "/api/me", headers={"origin": SITE}).status_code == 403
    assert not provider.requests and "not under 'sites'" in server.said

    visitor = Visitor(server)
    assert visitor.send("Hi").headers["access-control-allow-origin"] == SITE
    asked = server.request(
        "OPTIONS", "/channels/a/website/messages", "", {"origin": SITE, "access-control-request-headers": "b3"}
    )
    assert asked.headers["access-control-allow-headers"] == "b3"
    assert visitor.credentials["visitor"].encode() not in store_bytes(project)

    script = server.request("GET", "/channels/a/website.js", "")
    assert script.num_bytes_downloaded < 30_000 and SECRET not in script.text and provider.origin not in script.text
    assert (
        server.request("GET", "/channels/a/website.js", "", {"if-none-match": script.headers["etag"]}).status_code
        == 304
    )

    rng, values = random.Random(20), [None, True, -1, 2**70, 1.5, "", "\0", "\ud800", "x" * 99, [], {}, "a" * 32, "up"]
    fields = {"messages": ("id", "text"), "rating": ("position", "rating"), "address": ("address",), "transcript": ()}
    for _ in range(150):
        route = rng.choice(list(fields))
        names = [*fields[route], *rng.sample(("visitor", "token", "preview"), rng.randint(0, 1))]
        body = json.dumps(visitor.credentials | {name: rng.choice(values) for name in names})
        response = server.request("POST", f"/channels/a/website/{route}", "", visitor.headers, content=body)
        assert response.status_code < 500, (route, body)


def test_a_customer_is_who_the_site_says_and_sees_only_their_own(project, provider, serve):
    project.agent(website() + "instructions: You serve {{ user_id }} at {{ user_email }}.")
    server = serve()
    ann = Visitor(server, signed(sub=7, email="ann@example.com", name="Ann"))
    entry = ann.say("Where is my order?")
    assert "You serve 7 at ann@example.com." in provider.last.system
    key = ann.credentials["visitor"]
    assert Visitor(server, signed(sub="7"), key=key).transcript()["entries"] == [entry]
    for other in (Visitor(server, key=key), Visitor(server, signed(sub="8"), key=key)):
        assert other.transcript()["entries"] == [] and other.rate(entry, "down").status_code == 404
    assert ann.rate(entry, "down").is_success and ann.entry(entry["id"])["rating"] == "down"

    head, _, signature = signed(sub="8").split(".")
    claims = signed(sub="7").split(".")[1]
    refused = {
        signed(None, "none", sub="7"): "HS256",
        f"{head}.{claims}.{signature}": "another secret",
        signed(SECRET * 2, "HS512", sub="7"): "HS256",
        signed(sub="7", exp=int(time.time()) - 60): "run out",
        signed(sub="7", exp=None): "no 'exp'",
        signed(): "no 'sub'",
        signed(sub=" "): "empty",
        signed(sub="7", email=["a@example.com"]): "'email'",
        signed(sub="7", aud="billing"): "something else",
        "undefined": "HS256",
    }
    for token, words in refused.items():
        response = Visitor(server, token, key=key).post("transcript")
        assert response.status_code == 401 and words in response.text, token
    with Visitor(server, signed(sub="7", exp=int(time.time()) - 28), key=key).events() as events:
        assert len(list(events)) == 1, "the stream ends with the token"


def test_nothing_of_the_owners_is_on_the_wire(project, provider, serve):
    project.write("docs/internal-notes.md", "# Returns\n\nPlants can be returned within thirty days.\n")
    rag = "rag: {documents: [../docs], vectorStore: {embeddingModel: none}%s}\n"
    look = "tools: {look: {description: Look., returns: shelf-9}}\n"
    project.agent(website() + look + rag % "")
    server, go = serve(), threading.Event()
    visitor = Visitor(server)
    answer = "Plants can be returned within thirty days."
    provider.will(
        calls(("look", {}), text="Let me see."), says(delta(reasoning_content="Pondering"), answer[:6], go, answer[6:])
    )
    key = visitor.send("Can plants be returned?").json()["id"]
    eventually(lambda: provider.requests[1:])
    with visitor.events() as events:
        seen = []
        for event in events:
            seen.append(event)
            if "Plants" in event.get("text", ""):
                go.set()
            if event.get("entries", [{}])[-1].get("status") == "answered":
                break
    assert seen[-1]["entries"] == [
        {
            "id": key,
            "position": 1,
            "kind": "turn",
            "text": "Can plants be returned?",
            "status": "answered",
            "answer": answer,
            "sources": [{"title": "Returns"}],
        }
    ]
    provider.will(fails(400, {"error": {"message": "Your key sk-123 has no credit."}}))
    assert visitor.say("And pots?")["status"] == "failed"
    wire = json.dumps([seen, visitor.transcript()])
    assert not [one for one in ("look", "shelf-9", "Pondering", "internal", "openai", "usage", "credit") if one in wire]

    project.agent(website() + rag % ", showSources: false")
    provider.will(says(answer))
    assert visitor.say("Can plants be returned?")["sources"] == []

    project.agent(website() + "guardrails: {output: [{words: [thirty]}], input: [{words: [rude], message: Be kind.}]}")
    go.clear()
    provider.will(says(answer, go))
    sent = len(provider.requests)
    visitor = Visitor(server)
    visitor.send("Again")
    eventually(lambda: provider.requests[sent:])
    with visitor.events() as events:
        first = next(events)
        go.set()
        second = next(events)
    assert second["entries"][0]["status"] == "declined" and "thirty" not in json.dumps([first, second])

    assert visitor.say("rude")["answer"] == "Be kind."

    project.agent(website() + PAY)
    provider.will(calls(("pay", {})), says("Paid."))
    waiting = visitor.say("Pay")
    assert waiting["status"] == "approval" and "pay" not in json.dumps(waiting)
    (request,) = server.get("/api/approvals")
    server.request("POST", f"/api/approvals/{request['id']}", json={"approved": True})
    assert eventually(lambda: visitor.entry(waiting["id"])["answer"]) == "Paid."


def test_limits_hold_someone_who_keeps_coming_back_as_a_new_visitor(project, provider, serve):
    project.agent(website(messagesPerMinute=2, visitorsPerAddress=2, maxMessageLength=5))
    project.agent(website(visitorsPerAddress=2) + "price: {input: 0, output: 20000}\nmaxTokens: 5\n"
                  "controls: {maxDailyCostUSD: 20, maxDailyCostPerUserUSD: 0.15}", "agents/paid.yaml")  # fmt: skip
    direct, proxied = serve(), serve("--trust-proxy")

    def statuses(server, *addresses):
        return [Visitor(server, address=address).send("Hi").status_code for address in addresses]

    assert statuses(direct, *(f"192.0.2.{n}" for n in range(5))) == [202] * 4 + [429]
    assert "--trust-proxy" in direct.said
    assert statuses(proxied, *(f"192.0.2.{n}, 198.51.100.1:{n + 1}" for n in range(4)), "::ffff:198.51.100.1")[3:] == [
        202,
        429,
    ]
    assert statuses(proxied, *(f"2001:db8::{n}:1" for n in range(5)), "[2001:db8:0:1::1]:80")[3:] == [202, 429, 202]
    one = Visitor(proxied, address="192.0.2.9")
    assert [one.send(text).status_code for text in ("123456", "x" * 20_000, " ")] == [413, 413, 400]
    assert [one.send("Hi", key * 32).status_code for key in "aaabca"] == [202, 202, 202, 202, 429, 202]
    assert len(one.transcript()["entries"]) == 2
    with ExitStack() as streams:
        for _ in range(20):
            assert next(streams.enter_context(one.events()))
        assert streams.enter_context(one.events()).status_code == 429

    spender = Visitor(proxied, agent="paid", address="192.0.2.50")
    assert [spender.say("Hi")["status"] for _ in range(3)][::2] == ["answered", "unavailable"]
    assert Visitor(proxied, agent="paid", address="192.0.2.50").say("Hi")["status"] == "answered"
    assert eventually(lambda: Visitor(proxied, agent="paid", address="192.0.2.50").send("Hi").status_code == 403, 2)
    assert Visitor(proxied, signed(sub="7"), agent="paid", address="192.0.2.50").say("Hi")["status"] == "answered"


def test_a_kill_loses_no_message_and_repeats_no_write(project, provider, second_provider, serve):
    project.agent(website() + refund_tool(second_provider, UNASKED))
    server, never = serve(), threading.Event()
    refunded, in_doubt = Visitor(server), Visitor(server)
    refund = calls(("refund", {"amount": 5}))
    provider.will(refund, says("Half", never), refund)
    second_provider.will(says("ok"), lambda request: never.wait(20) and says("ok"))
    first = refunded.send("Refund me", "a" * 32).json()["id"]
    eventually(lambda: provider.requests[1:])
    second = in_doubt.send("Me too").json()["id"]
    eventually(lambda: second_provider.requests[1:])
    server.process.kill()
    server.process.wait()
    never.set()
    refunded.server = in_doubt.server = serve()
    assert refunded.send("Refund me", "a" * 32).json()["id"] == first
    eventually(lambda: refunded.entry(first)["answer"] == "Hello." and in_doubt.entry(second)["status"] == "approval")
    assert len(second_provider.requests) == 2 and len(refunded.transcript()["entries"]) == 1


def test_a_source_is_a_public_link_or_a_heading():
    places = {
        "https://shop.example/help": "",
        "https://shop.example/feed?key=1": "Delivery",
        "https://ann:pass@shop.example/help": "",
        "docs/prices.xlsx": "Margins > row 4",
        "docs/terms.pdf": "page 2",
        "docs/corrected-answers.md": "Where is Bob's order?",
    }
    sources = [{"source": source, "location": location} for source, location in places.items()]
    result = {"status": "completed", "text": "Yes.", "sources": sources}
    turn = TranscriptTurn("id", None, {"text": "Hi"}, result, "completed", 1, "turn", None, None)
    shown = [{"title": "shop.example/help", "url": "https://shop.example/help"}, {"title": "Delivery"}]
    assert entry_for(turn, (), ())["sources"] == shown
