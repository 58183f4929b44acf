"""What a person reads back on the page."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.runtime.test_transcript import PAY, UNASKED
from tests.server.test_avatars import RED, png
from tests.server.test_page import button, expect, reply, say
from tests.support import browser
from tests.support.provider import fails, says
from tests.support.serving import eventually
from tests.support.shop import refund_tool
from tests.support.store import repeat_first_turn, run_sql
from tests.support.teams import seats, team_model

chromium, visit = browser.chromium, browser.visit
pytestmark = pytest.mark.slow


def run(project, *words):
    with ThreadPoolExecutor() as pool:
        return pool.submit(project.run, *words).result()


def test_a_stopped_team_shows_its_refund_and_no_draft(project, provider, second_provider, serve, visit):
    project.agent(refund_tool(second_provider, UNASKED) + seats("payer", "checker", "writer"))
    provider.otherwise = team_model(payer=[PAY, says("A draft.")], checker=says("Half a draft", threading.Event()))
    server = serve()
    page = visit(server, token=browser.invite(server, "ann"), refusals=[401])
    say(page, "Refund me")
    eventually(lambda: provider.requests[2:])
    button(page, "Stop").click()
    for _ in range(2):
        expect(reply(page)).to_contain_text("Stopped. Already done: Refund.")
        expect(page.locator(".activity li", has_text="Refund")).to_have_text("payer: Refund · done")
        expect(reply(page)).not_to_contain_text("draft")
        run(project, "runs", "prune", "--days", 0)
        page.reload()


@pytest.mark.parametrize(
    ("verdict", "shop_fails", "row"),
    [
        ("approve", False, "Refund · done"),
        ("approve", True, "Refund · did not succeed"),
        ("reject", False, "Refund · not approved"),
    ],
)
def test_the_asker_sees_what_came_of_an_approval(
    project, provider, second_provider, serve, visit, verdict, shop_fails, row
):
    project.agent(refund_tool(second_provider))
    second_provider.will(*[fails(400)] * shop_fails)
    provider.will(PAY, says("At nine."), fails(400))
    server = serve()
    page = visit(server, token=browser.invite(server, "ann"), refusals=[401])
    say(page, "Refund me")
    expect(page.get_by_role("link", name="Refund me")).to_contain_text("Waiting")
    say(page, "When do you open?")
    expect(reply(page)).to_contain_text("At nine.")
    run(project, "approvals", verdict, server.get("/api/approvals")[0]["id"])
    for _ in range(2):
        expect(page.locator(".activity li")).to_have_text([row])
        expect(page.locator(".said p")).to_have_text(["Refund me", "When do you open?"])
        expect(page.get_by_role("link", name="Refund me")).not_to_contain_text("Waiting")
        page.reload()


def test_failed_and_cut_short_turns_read_the_same_after_a_prune(project, provider, serve, visit):
    project.write("help/ferns.md", "Ferns like shade.")
    project.agent("rag: {documents: [../help/], vectorStore: {embeddingModel: none}}")
    provider.will(fails(400), says("Ferns like", finish="length"))
    page, typed = (
        visit(serve(), refusals=[401]),
        "See: The attached file says this:\n\nThe attached file x.txt:\n\nMine",
    )
    page.locator("input[type=file]").set_input_files(
        [project.write("a.txt", "Words"), project.write("a.png", png(RED))]
    )
    say(page, typed)
    expect(reply(page)).to_contain_text("It went wrong.")
    say(page, "Do ferns like shade?")
    expect(reply(page)).to_contain_text("cut short")
    run(project, "runs", "prune", "--days", 0)
    page.reload()
    first = page.locator(".turn").first
    expect(first.locator(".said > p")).to_have_text(typed)
    expect(first.locator(".said summary, .chips li")).to_have_text(["a.txt", "a.png"])
    expect(first).to_contain_text("It went wrong.")
    expect(reply(page)).to_contain_text("cut short")
    expect(reply(page).locator(".sources")).to_contain_text("1 source")
    expect(page.get_by_role("link", name="See: The attached file says this:")).to_be_visible()


def test_deleting_the_open_conversation_stops_its_answer(project, provider, serve, visit):
    project.agent()
    provider.will(says("Once upon", threading.Event()))
    server = serve()
    page = visit(server)
    page.on("dialog", lambda dialog: dialog.accept())
    say(page, "A story")
    button(page, "Delete A story").click()
    expect(page.get_by_text("None yet.")).to_be_visible()
    expect(page.locator(".turn")).to_have_count(0)
    eventually(lambda: server.get("/api/runs")[0]["status"] == "aborted")
    assert server.get("/api/agents/a/sessions") == []


def test_a_long_conversation_opens_at_its_end_and_shows_more_on_request(project, provider, serve, visit):
    project.agent()
    provider.otherwise, server = says("Noted."), serve()
    page = visit(server, token=browser.invite(server, "ann"), refusals=[401])
    say(page, "Message 1.")
    expect(reply(page)).to_contain_text("Noted.")
    eventually(lambda: run_sql(project, "SELECT status FROM runs") == [("completed",)])
    # An open page reads its transcript too, and that answer could be taken for the new page's.
    address = page.url
    page.goto("about:blank")
    repeat_first_turn(project, 150)
    with page.expect_response("**/sessions/*?last=100") as newest:
        page.goto(address)
    assert len(newest.value.json()) == 100
    expect(page.locator(".turn")).to_have_count(100)
    expect(page.locator(".turn").first).to_contain_text("Message 51.")
    button(page, "Show earlier messages").click()
    expect(page.locator(".turn .said")).to_contain_text([f"Message {number}." for number in range(1, 151)])
    expect(button(page, "Show earlier messages")).to_have_count(0)
    expect(page.get_by_text("Message 51.")).to_be_in_viewport()
