"""The Conversations screen in a browser."""

import pytest

from tests.server.review.support import desk
from tests.support.browser import PHONE, assert_accessible, chromium, invite, visit  # noqa: F401
from tests.support.bubble import SITE, Visitor
from tests.support.provider import calls
from tests.support.serving import eventually
from tests.support.store import repeat_first_turn, run_sql

expect = pytest.importorskip("playwright.sync_api").expect
MARKUP = "<img src=x onerror=alert(1)> **Can I return a plant?**"


def test_staff_find_answer_and_correct_a_conversation(project, serve, visit):  # noqa: F811
    desk(project)
    server = serve("--edit")
    ann = invite(server, "ann")
    for session, text in enumerate(["Do you sell gift cards?", "do you sell a gift card", MARKUP]):
        server.say(text, ann, str(session))
    server.say("I want a person", ann, "2")

    page = visit(server, "#/conversations", refusals=(422,))
    rows = page.get_by_role("list", name="Conversations").get_by_role("link")
    expect(page.get_by_role("link", name="Conversations 1 waiting")).to_be_visible()
    expect(page.locator(".figures")).to_contain_text("Settled without a person2 (67%)")
    page.get_by_role("button", name="Found nothing").click()
    expect(rows).to_contain_text(["Asked 2 times"])
    page.get_by_role("button", name="All").click()
    page.get_by_role("searchbox").fill("PLANT")
    expect(rows).to_have_count(1)
    rows.press("Enter")
    expect(page.get_by_role("heading", name="ann")).to_be_focused()
    expect(page.get_by_role("searchbox")).to_have_value("PLANT")
    transcript = page.get_by_role("region", name="Transcript")
    expect(transcript.get_by_text(MARKUP)).to_be_visible()
    expect(transcript).to_contain_text("The agent asked for a person. Its reason: Wants help.")
    assert not page.locator("main img").count()

    page.get_by_role("button", name="Correct this answer").first.click()
    page.keyboard.type("You have 60 days.")
    page.get_by_label("Your answer").fill("Sam here.")
    page.keyboard.press("Enter")
    expect(transcript.locator(".staff")).to_contain_text("Sam here.")
    expect(page.get_by_label("Your answer")).to_have_value("")
    server.say("Still there?", ann, "2")
    expect(page.locator("#announcements")).to_contain_text("ann: Still there?")
    page.get_by_role("button", name="Hand back").click()
    expect(page.get_by_role("button", name="Take over")).to_be_visible()
    expect(page.locator("nav .count:visible")).to_have_count(0)

    page.get_by_label("The question").fill("Can ann@example.com return a plant?")
    page.get_by_role("button", name="Save the correction").click()
    expect(page.get_by_role("button", name="Save anyway")).to_be_visible()
    expect(transcript.get_by_role("alert")).to_contain_text("an email address")
    assert_accessible(page)
    page.get_by_label("The question").fill("Can I return a plant?")
    page.get_by_role("button", name="Save the correction").click()
    expect(transcript.get_by_role("status")).to_contain_text("agentrun test --record agents/a.test.yaml")
    expect(transcript.get_by_role("status")).to_be_focused()
    assert server.say("can i return my plants", ann, "new")[-1]["text"] == "You have 60 days."

    phone = visit(server, token=invite(server, "sam", "review"), viewport=PHONE, color_scheme="dark")
    phone.get_by_role("link", name=MARKUP).click()
    expect(phone.get_by_text("your link needs the right to edit")).to_be_visible()
    expect(phone.get_by_role("button", name="Correct this answer")).to_have_count(0)
    assert phone.evaluate("[...document.querySelectorAll('main, .transcript')].every((e) => e.scrollWidth <= 375)")
    phone.get_by_role("link", name="Back to the list").click()
    expect(phone.get_by_role("link", name=MARKUP)).to_be_focused()
    expect(visit(server, token=ann).get_by_role("note")).to_have_text("Staff can read what you write to this agent.")


def test_a_slow_server_does_not_move_what_is_typed_to_the_customers_box(project, serve, visit):  # noqa: F811
    desk(project)
    server = serve("--edit")
    server.say("I want a person", invite(server, "ann"))
    page, held = visit(server, "#/conversations"), []
    page.get_by_role("list", name="Conversations").get_by_role("link").click()
    page.route("**/hand-back", lambda route: held.append(route))
    with page.expect_request("**/hand-back"):
        page.get_by_role("button", name="Hand back").click()
    page.get_by_role("button", name="Correct this answer").click()
    page.keyboard.type("You have ")
    held[0].continue_()
    expect(page.locator("#announcements")).to_contain_text("The agent has it again.")
    page.keyboard.type("60 days.")
    expect(page.get_by_label("The right answer")).to_have_value("You have 60 days.")
    expect(page.get_by_label("Your answer")).to_have_value("")


def test_a_long_conversation_opens_at_its_end_or_at_the_entry_asked_for(project, serve, visit):  # noqa: F811
    desk(project)
    server = serve()
    server.say("Message 1.", invite(server, "ann"))
    repeat_first_turn(project, 150)
    route = "#/conversations/" + run_sql(project, "SELECT id FROM conversations")[0][0]
    page = visit(server, route)
    entries, earlier = page.locator(".entry"), page.get_by_role("button", name="Show earlier messages")
    expect(entries).to_contain_text([f"Message {number}." for number in range(51, 151)])
    expect(entries).to_have_count(100)
    earlier.click()
    expect(entries).to_contain_text([f"Message {number}." for number in range(1, 151)])
    expect(earlier).to_have_count(0)
    expect(page.get_by_text("Message 51.")).to_be_in_viewport()
    expect(page.get_by_role("region", name="Transcript")).to_be_focused()
    assert "Message" not in page.locator("#announcements").text_content()
    run_sql(project, "UPDATE exchanges SET rating = 'down' WHERE position = 20")
    page = visit(server, "#/conversations")
    page.get_by_role("button", name="Thumbs down").click()
    page.get_by_role("link", name="Message 20.").click()
    expect(page.locator(".entry").get_by_text("Message 20.")).to_be_in_viewport()


def test_staff_learn_of_customers_who_wait_and_what_to_do(project, provider, serve, visit):  # noqa: F811
    project.agent(f"""
channels: {{website: {{sites: {SITE}}}}}
handover: {{waitMinutes: 0.001}}
tools: {{refund: {{description: Refund., returns: Done., askWhen: true}}}}
""")
    server = serve()
    provider.will(calls(("refund", {})), calls(("hand_over", {})))
    sam = visit(server, "#/conversations", invite(server, "sam", "review"), refusals=(502,), viewport=PHONE)
    expect(sam).to_have_title("Conversations · agentrun")
    sam.evaluate("Object.defineProperty(document, 'hidden', { value: true, configurable: true })")
    Visitor(server).say("Refund me")
    (leaver := Visitor(server)).say("A person" + ", please" * 150)
    expect(sam).to_have_title("(1) Conversations · agentrun", timeout=30_000)
    sam.evaluate("delete document.hidden")

    sam.get_by_role("link", name="Needs approval").click()
    expect(sam.get_by_role("region", name="Transcript")).to_contain_text("that needs the right to approve")
    assert f"waiting for an approval. {server.url}/#/approvals" in server.said
    sam.get_by_role("link", name="Back to the list").click()
    sam.get_by_role("link", name="A person").click()
    expect(sam.get_by_text("Nobody came in time")).to_be_in_viewport()
    eventually(lambda: leaver.leave_address("zoe@example.com").is_success)
    expect(sam.get_by_text("The customer left an address")).to_be_in_viewport()
    expect(sam.get_by_text("Contact them at their address yourself")).to_be_visible()
    sam.route("**/messages", lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"))
    sam.get_by_label("Your answer").fill("Sam here.")
    sam.keyboard.press("Enter")
    expect(sam.get_by_role("alert")).to_have_text("The server cannot be reached just now.")
    expect(sam.get_by_label("Your answer")).to_have_value("Sam here.")

    owner = visit(server, "#/conversations")
    owner.get_by_role("link", name="Needs approval").click()
    owner.get_by_role("link", name="Decide under Approvals.").click()
    expect(owner.get_by_text("For Website visitor (not signed in)")).to_be_visible()
