"""What a person who chats on the page sees of staff."""

import pytest

from tests.handover.support import ASKS, TOLD, notices, staff
from tests.server.test_page import expect, say
from tests.support import browser

chromium, visit = browser.chromium, browser.visit
pytestmark = pytest.mark.slow


def test_staffs_words_arrive_as_text_and_are_there_after_a_reload(project, provider, serve, visit):
    project.agent("handover: {}")
    server = serve()
    page = visit(server, token=browser.invite(server, "ann"), refusals=[401])
    provider.will(ASKS)
    say(page, "A person, please")
    expect(page.locator(".handover")).to_contain_text("Waiting for a member of staff")
    say(page, "Anyone?")
    expect(page.locator(".said")).to_have_count(2)
    staff(server, notices(server)[0], "messages", text="<b>Here</b> I am.")
    for _ in range(2):
        expect(page.locator(".from-staff")).to_have_text("Staff<b>Here</b> I am.")
        expect(page.locator(".handover")).to_have_text("You are talking to a member of staff.")
        expect(page.locator(".answer:visible")).to_contain_text([TOLD])
        expect(page.locator(".answer:visible")).to_have_count(1)
        expect(page.locator(".said")).to_have_count(2)
        page.reload()
