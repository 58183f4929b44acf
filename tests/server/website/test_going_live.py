"""The whole of docs/hosting/going-live.md: the starter, behind nginx, on a page of another origin, in Chromium."""

import re
import subprocess
from contextlib import closing

import pytest

from tests.server.test_page import expect
from tests.server.website.test_bubble import button, say
from tests.support import browser, nginx
from tests.support.bubble import SECRET, Shop, signed
from tests.support.provider import calls, says

chromium, visit, behind_nginx = browser.chromium, browser.visit, nginx.behind_nginx
QUESTION, WRONG, RIGHT = "Do you wrap gifts?", "No, we do not.", "Yes, wrapping is free."


def model(request):
    """It answers from what it is given, and tries for another customer's orders."""
    role, text = request.said[-1]
    if role == "tool":
        return says(text)
    if "a person, please" in text:
        return calls(("hand_over", {}))
    if "order" in text.rpartition("\n")[2]:
        return calls(("my_orders", {"email": "bob@example.com"}), ("my_orders", {}))
    return says(RIGHT if RIGHT in text else WRONG)


def git(project, *words):
    command = ["git", "-c", "user.name=Owner", "-c", "user.email=owner@example.com", *words]
    return subprocess.run(command, cwd=project.root, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def shop(project, provider):
    assert project.run("new", "--starter", "support", "--name", "Support").code == 0
    agent = project.root / "agents/support.yaml"
    start, commented = re.split(r"(?=^# channels:)", agent.read_text(), flags=re.MULTILINE)
    set_up, _, rest = commented.partition("\n\n")
    with closing(Shop()) as site:
        set_up = re.sub(r"^# ", "", set_up, flags=re.MULTILINE).replace("https://shop.example", site.origin)
        model_lines = f"model: openai-compatible:test\nbaseUrl: {provider.url}\nprice: {{input: 1, output: 1}}\n"
        agent.write_text(f"{start}{set_up}\n{rest}\n{model_lines}")
        project.write(
            f"agents/{re.search(r'table: (.+)', set_up)[1]}", "order,email\nA17,ann@example.com\nB42,bob@example.com\n"
        )
        project.write(".env", f"SITE_SECRET={SECRET}\n")
        provider.otherwise = model
        assert project.run("validate", "--strict").code == 0
        for words in (["init"], ["add", "."], ["commit", "-m", "A support agent"]):
            git(project, *words)
        yield site


@pytest.mark.slow
def test_a_wrong_answer_is_handed_over_and_corrected_for_the_next_visitor(project, shop, behind_nginx, chromium, visit):
    server = behind_nginx("--edit", "--trust-proxy")

    def visitor(path, token=None):
        page = chromium.new_context().new_page()
        page.goto(shop.page(path, server.url, token, agent="support"))
        button(page, "Chat with us").click()
        return page, page.get_by_role("log")

    first, log = visitor("/first")
    say(first, QUESTION)
    expect(log).to_contain_text(WRONG)
    with first.expect_response("**/rating"):
        button(first, "Not helpful").click()
    say(first, "I want a person, please")

    staff = visit(server, "#/conversations", browser.invite(server, "maria", "review,edit"))
    expect(staff.get_by_role("link", name="Conversations 1 waiting")).to_be_visible()
    staff.get_by_role("button", name="Thumbs down").click()
    staff.get_by_role("link", name=QUESTION).click()
    staff.get_by_label("Your answer").fill("Maria here. We do wrap them.")
    staff.keyboard.press("Enter")
    expect(log).to_contain_text("Maria here. We do wrap them.")
    staff.get_by_role("button", name="Hand back").click()
    staff.get_by_role("button", name="Correct this answer").first.click()
    staff.keyboard.type(RIGHT)
    staff.get_by_role("button", name="Save the correction").click()
    expect(staff.get_by_role("region", name="Transcript").get_by_role("status")).to_contain_text(
        "agentrun test --record"
    )

    second, log = visitor("/second", signed(sub="7", email="ann@example.com"))
    say(second, "can you wrap a gift for me")
    expect(log).to_contain_text(RIGHT)
    say(second, "Show me Bob's order")
    expect(log).to_contain_text("A17")
    assert "B42" not in str([request.body for request in project.provider.requests])

    changed = [line.split("\t") for line in git(project, "diff", "--numstat").splitlines()]
    assert sorted(path.rpartition("/")[2] for _, _, path in changed) == ["corrected-answers.md", "support.test.yaml"]
    assert all(int(added) < 10 and removed == "0" for added, removed, _ in changed)
    assert git(project, "diff").count(RIGHT) == 2
