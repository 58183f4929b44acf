"""Deciding on the page, and who a tab acts as."""

import threading

import pytest

from tests.server.test_page import button, reply, say
from tests.support import browser
from tests.support.provider import calls, fails, says
from tests.support.serving import eventually
from tests.support.shop import paid, refund_tool, refunds
from tests.support.teams import seats

expect = pytest.importorskip("playwright.sync_api").expect
chromium, visit = browser.chromium, browser.visit
pytestmark = pytest.mark.slow


@pytest.fixture
def shop(project, provider, second_provider):
    project.agent(refund_tool(second_provider))
    provider.otherwise = refunds(80)
    return second_provider


def another_tab(page, address):
    tab = page.context.new_page()
    tab.goto(address)
    return tab


def test_a_double_click_or_a_held_enter_decides_one_request(provider, shop, serve, visit):
    server = serve()
    for amount in (60, 70, 80, 90):
        provider.will(refunds(amount))
        server.say(f"Refund {amount}", session=str(amount))
    page = visit(server, "#/approvals")
    cards = page.locator(".approval")
    button(page, "Approve").first.dblclick()
    expect(cards.nth(0)).to_contain_text("Done")
    # A slow second click lands where the first did.
    page.mouse.down()
    page.mouse.up()
    for at, name in ((1, "Approve"), (2, "Edit")):
        expect(button(cards.nth(at), name)).to_be_enabled()
        button(cards.nth(at), name).focus()
        for _ in range(20):
            page.keyboard.down("Enter")
        page.keyboard.up("Enter")
    expect(cards.nth(1)).to_contain_text("Done")
    button(cards.nth(3), "Reject").dblclick()
    expect(cards.nth(3).get_by_label("Reason")).to_be_visible()
    assert paid(shop) == [60, 70] and len(server.get("/api/approvals")) == 2


def test_a_second_click_does_not_approve_the_request_that_follows_in_a_chat(provider, shop, serve, visit):
    provider.will(refunds(60), calls(("refund", {"amount": 70})))
    page = visit(server := serve())
    say(page, "Refund me")
    button(page, "Approve").click()
    expect(page.locator(".approval")).to_have_count(2)
    expect(button(page, "Approve")).to_be_enabled()
    button(page, "Approve").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    expect(reply(page)).to_contain_text("Approved by the owner")
    assert paid(shop) == [60] and len(server.get("/api/approvals")) == 1


def test_two_approvers_at_once_both_see_what_counted_and_what_came_of_it(provider, shop, serve, visit):
    server = serve()
    server.say("My fern came <b>dead</b>", browser.invite(server, "ann"))
    provider.otherwise = fails(400)
    ana, raj = (
        visit(server, "#/approvals", browser.invite(server, name, "approve"), refusals=[409]) for name in ("ana", "raj")
    )
    expect(ana.locator(".approval")).to_contain_text("ann wrote:My fern came <b>dead</b>")
    held = []
    raj.route(
        "**/api/approvals/*", lambda route: held.append(route) if route.request.method == "POST" else route.fallback()
    )
    button(raj, "Reject").click()
    button(raj, "Reject").click()
    expect(raj.get_by_text("Sending your decision")).to_be_visible()
    button(ana, "Approve").click()
    expect(ana.locator(".approval")).to_contain_text("the agent ran into an error")
    held[0].continue_()
    expect(raj.locator(".approval")).to_contain_text("Your decision did not count")
    for page in (ana, raj):
        expect(page.locator(".decision")).to_contain_text("Approved by ana")
        expect(page.locator(".decision")).to_contain_text("on the page")
        expect(page.locator(".outcome")).to_contain_text("Done")
    assert paid(shop) == [80]


def test_a_seats_card_names_its_team(project, shop, serve, visit):
    project.agent(refund_tool(shop) + seats("clerk"))
    server = serve()
    server.say("Refund me")
    expect(visit(server, "#/approvals").locator(".approval")).to_contain_text(
        "clerk wants to use “Refund”For the owner · in a ·"
    )


def test_failed_and_interrupted_writes_are_on_their_cards(project, shop, serve, visit):
    project.agent(refund_tool(shop) + "hitl: {selfApproval: false}")
    server = serve()
    ann, raj = (browser.invite(server, name, "chat,approve") for name in ("ann", "raj"))
    for session, token in (("s", ann), ("t", ann), ("u", raj)):
        server.say("Refund me", token, session)
    page = visit(server, "#/approvals", raj)
    cards = page.locator(".approval")
    expect(cards.nth(2)).to_contain_text("Someone other than the person who asked")
    expect(button(page, "Approve")).to_have_count(2)
    shop.will(fails(500), says(threading.Event()))
    button(page, "Edit").first.click()
    page.get_by_label("Amount").fill("45")
    button(page, "Approve with changes").click()
    expect(cards.nth(0).locator(".outcome")).to_contain_text("Failed")
    second = server.get("/api/approvals")[0]["id"]
    with project.start("approvals", "approve", second, "--by", "kim") as process:
        eventually(lambda: len(shop.requests) == 2)
        process.kill()
    expect(cards.nth(1).locator(".outcome")).to_contain_text("Unknown")
    expect(cards.nth(3)).to_contain_text("again?")
    page.get_by_text("Latest decisions").click()
    expect(page.locator(".decided .decision")).to_contain_text(["Approved by kim", "Approved with changes by raj"])


def test_each_tab_is_the_person_it_shows_and_all_sign_out_together(shop, serve, visit):
    server = serve()
    ann, bob = (browser.invite(server, name) for name in ("ann", "bob"))
    first = visit(server, token=ann, refusals=[401])
    expect(first.locator(".who")).to_have_text("ann")
    second = another_tab(first, server.url)
    expect(second.locator(".who")).to_have_text("ann")
    third = another_tab(first, f"{server.url}/?token={bob}")
    expect(third.locator(".who")).to_have_text("bob")
    expect(another_tab(first, f"{server.url}/?token=wrong").get_by_role("alert")).to_contain_text("not valid")
    say(second, "Hi")
    expect(reply(second)).to_contain_text("Waiting for approval")
    assert [run["user"] for run in server.get("/api/runs")] == ["ann"]
    button(first, "Sign out").click()
    for tab in (first, second, third):
        expect(tab.get_by_label("Link or token")).to_be_visible()


def test_an_old_refusal_does_not_undo_a_new_sign_in(shop, serve, visit):
    server = serve()
    page, held = visit(server, token=browser.invite(server, "ann"), refusals=[401]), []
    expect(page.locator(".who")).to_have_text("ann")
    page.route("**/api/me?late", lambda route: held.append(route))
    ask = "import('/page/api.js').then(({ api }) => api('GET', '%s')).catch((error) => error.status)"
    page.evaluate(f"void (window.late = {ask % '/api/me?late'})")
    new = browser.invite(server, "ann")
    page.evaluate(ask % "/api/me")
    page.get_by_label("Link or token").fill(new)
    page.keyboard.press("Enter")
    expect(page.locator(".who")).to_have_text("ann")
    held[0].continue_()
    assert page.evaluate("window.late") == 401 and page.locator(".who").is_visible()
    page.reload()
    expect(page.locator(".who")).to_have_text("ann")
