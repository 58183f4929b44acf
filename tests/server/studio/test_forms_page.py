import subprocess

import pytest

from runner.definitions.yaml.writer import plain
from runner.server.studio.yaml_editor import tree_of
from tests.support.browser import assert_accessible, chromium, visit  # noqa: F401

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.slow


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def saved(page, file):
    press(page, "Save")
    page.locator("dialog[open] .primary").click()
    expect(page.locator(".studio-bar .badge")).to_have_text("Saved")
    return plain(tree_of(file.read_text()))


def new_tool(page, kind, name):
    press(page, "Add a tool")
    page.get_by_role("button", name=kind).click()
    page.keyboard.press("Control+a")
    page.keyboard.type(f"{name}\n")
    tool = page.get_by_role("group", name=f"Tool {name}")
    tool.get_by_label("What it is for").fill("007")
    return tool


def test_a_problem_that_is_found_during_a_click_does_not_move_the_button_away(project, serve, visit):  # noqa: F811
    project.agent("controls: {maxDailyCostUSD: 1}\nprice: {input: 1, output: 1}")
    page, checks = visit(serve("--edit"), "#/studio/a", refusals=(422,)), []
    page.get_by_role("tab", name="Tools").click()
    page.route("**/check", lambda route: checks.append(route))
    with page.expect_request("**/check"):
        page.get_by_label("Most a day").fill("plenty")
    page.get_by_role("button", name="Add a tool").hover()
    page.mouse.down()
    checks[0].continue_()
    expect(page.locator(".studio-bar")).to_contain_text("1 problem")
    page.mouse.up()
    expect(page.get_by_role("button", name="A spreadsheet")).to_be_visible()
    expect(page.locator(".studio-problems .danger")).to_contain_text("plenty")


def test_tools_limits_and_a_team_are_made_with_the_forms_alone(project, provider, serve, visit):  # noqa: F811
    file = project.root / project.agent("instructions: Help.\nvars: {release: 1}")
    subprocess.run(["git", "init", "-q"], cwd=project.root, check=True)
    page = visit(serve("--edit"), "#/studio/a", refusals=(422,))
    page.locator("summary", has_text="Variables").click()
    page.get_by_label("release", exact=True).fill("2025.10")
    page.get_by_role("tab", name="Tools").click()
    page.get_by_label("Most a day").fill("2.50")
    page.get_by_label("tokens read").fill("1")
    page.get_by_label("tokens written").fill("2")

    orders = new_tool(page, "A spreadsheet", "orders")
    sheet = {"name": "orders.csv", "mimeType": "text/csv", "buffer": b"Order no.,Total\n007,80\n"}
    orders.locator("input[type=file]").set_input_files(sheet)
    orders.get_by_role("group", name="Find rows by").get_by_label("Order no.").click()
    orders.get_by_label("It reaches").select_option("Files")
    orders.get_by_label("It reaches").select_option("A spreadsheet")
    press(orders, "Try this tool")
    orders.get_by_role("group", name="Values to try").get_by_label("order_no").fill("007")
    press(orders, "Run")
    expect(orders.locator("pre")).to_contain_text('"Total": "80"')

    refund = new_tool(page, "A web address", "refund")
    refund.get_by_label("Address", exact=True).fill(f"{provider.url}/refunds")
    refund.get_by_label("Name of a new parameter").fill("amount")
    press(refund, "Add a parameter")
    refund.get_by_label("Method").select_option("POST")
    refund.get_by_role("combobox", name="Ask a person when").select_option("compare")
    refund.get_by_label("Value", exact=True).fill("$50")
    press(refund, "Make it a number")
    expect(refund.get_by_label("Kind", exact=True)).to_have_value("number")
    press(refund, "Try this tool")
    press(refund, "Run")
    expect(refund).to_contain_text("does so for real")
    assert_accessible(page)

    page.get_by_role("tab", name="Agent").click()
    press(page, "Add a setting")
    page.keyboard.type("tools\n")
    page.get_by_label("Kind of value: Tools").select_option("List")
    expect(page.locator("summary:visible", has_text="2 items")).to_be_visible()
    page.get_by_label("Kind of value: Tools").select_option("Settings")

    page.get_by_role("tab", name="Team").click()
    press(page, "Make it a team")
    press(page, "Add a text seat")
    page.get_by_label("Its text").fill("{{ assistant }}")
    press(page, "Add a model seat")
    page.get_by_label("What it should do").fill("Check.")

    def seat(name):
        return page.locator(f".box[data-id={name}]")

    seat("helper").drag_to(seat("reply"))
    seat("reply").press("j")
    seat("assistant").press("Enter")
    expect(page.locator(".guided-refusal")).to_contain_text("circle (assistant → helper → reply → assistant)")
    seat("assistant").locator(".join-dot").drag_to(seat("reply"))
    press(page, "Part assistant and helper")
    seat("assistant").press("F2")
    page.get_by_label("Seat's name").fill("sort")
    page.keyboard.press("Enter")
    seat("sort").press("Delete")
    expect(page.locator(".guided-refusal")).to_contain_text("its work is still used by reply.")
    press(page, "Undo")
    expect(seat("sort")).to_be_visible()
    assert_accessible(page)

    values = saved(page, file)
    assert (values["vars"], values["controls"]) == ({"release": "2025.10"}, {"maxDailyCostUSD": 2.5})
    assert values["tools"] == {
        "orders": {
            "description": "007",
            "table": {"path": "../data/orders.csv"},
            "parameters": {"order_no": {"type": "string"}},
        },
        "refund": {
            "description": "007",
            "http": {"url": f"{provider.url}/refunds", "method": "POST", "json": {"amount": "{{ amount }}"}},
            "parameters": {"amount": {"type": "number"}},
            "askWhen": "amount > 50",
        },
    }
    assert list(values["agents"].items()) == [
        ("sort", {"instructions": "Help."}),
        ("helper", {"instructions": "Check."}),
        ("reply", {"text": "{{ sort }}", "dependsOn": ["helper", "sort"]}),
    ]
    assert "data/orders.csv" in subprocess.check_output(["git", "ls-files"], cwd=project.root, text=True)
    assert not provider.requests
