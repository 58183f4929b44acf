"""Looking up rows in CSV and Excel files."""

import datetime
import json
import os

import openpyxl
import pytest

from tests.support.provider import calls, says
from tests.tools.support import complaint, told

ORDERS = "Order ID,Name,Total\n00123,Zoë Müller,49.90\n7,Ben Ode,5\n007,Ben Ray,12\n"
ZOE = {"Order ID": "00123", "Name": "Zoë Müller", "Total": "49.90"}


def agent(project, table="orders.csv", parameters="{order_id: {type: string}}", content=ORDERS):
    project.write("agents/orders.csv", content)
    return project.agent(f"tools:\n  find:\n    description: Find.\n    parameters: {parameters}\n    table: {table}")


@pytest.mark.parametrize(
    "content",
    [
        ORDERS.encode("utf-8-sig"),
        ORDERS.encode("utf-16"),
        ORDERS.replace(",", ";").replace("\n", "\r\n").encode(),
        ORDERS.replace(",", "\t"),
        "sep=;\n" + ORDERS.replace(",", ";"),
        "Orders, March\n\n" + ORDERS,
        ORDERS.replace(",", " ,, ") + ",,,,\n",
        ORDERS.replace("00123", '="00123"'),
    ],
)
def test_a_file_is_read_however_it_was_saved(project, content):
    assert json.loads(told(project, agent(project, content=content), "find", order_id=" #123")) == [ZOE]


@pytest.mark.parametrize(("asked", "found"), [("7", ["7"]), ("#007", ["007"]), ("07", ["7", "007"])])
def test_an_exact_match_is_preferred(project, asked, found):
    assert [row["Order ID"] for row in json.loads(told(project, agent(project), "find", order_id=asked))] == found


@pytest.mark.parametrize(
    ("cell", "number"), [("49,90", 49.9), ("1\xa0200", 1200), ("1,200", 1200), ("1.200,50", 1200.5), ("4.99E+01", 49.9)]
)
def test_numbers_match_by_value_and_come_back_as_written(project, cell, number):
    path = agent(project, parameters="{total: {type: number}}", content=f"Name;Total\nAda;{cell}\nBen;4,99\n")
    assert json.loads(told(project, path, "find", total=number)) == [{"Name": "Ada", "Total": cell}]


def test_no_match_is_said_plainly(project):
    assert told(project, agent(project), "find", order_id="9") == "No row matches order_id '9'."


@pytest.mark.parametrize("name", ["{type: string}", "{type: string, default: ''}"])
def test_empty_values_do_not_show_the_table(project, name):
    path = agent(project, "{path: orders.csv, contains: true}", f"{{name: {name}}}")
    assert "Give a value for name." in told(project, path, "find", name=" # ")


def test_a_required_value_cannot_be_skipped(project):
    path = agent(project, parameters="{order_id: {type: string}, name: {type: string}}")
    assert "Give a value for name." in told(project, path, "find", order_id="7", name="")


def test_match_columns_contains_and_max_rows(project):
    table = "{path: orders.csv, match: {who: Name}, columns: [total], contains: true, maxRows: 1}"
    result = json.loads(told(project, agent(project, table, "{who: {type: string}}"), "find", who="BEN"))
    assert result == {"rows": [{"Total": "5"}], "note": "2 rows match, and only the first 1 are shown."}


def test_excel_cells_and_sheets(project):
    book = openpyxl.Workbook()
    for sheet, total in ((book.active, 1), (book.create_sheet("May"), 49.9)):
        for row in (["Orders"], [], [None, "Order ID", "Day", "Total"], [None, 123, datetime.date(2026, 5, 1), total]):
            sheet.append(row)
        sheet["B4"].number_format, sheet["D4"].number_format = "00000", "#,##0.00"
    book.save(project.root / "agents/orders.xlsx")
    result = told(project, agent(project, "{path: orders.xlsx, sheet: may}"), "find", order_id="123")
    assert json.loads(result) == [{"Order ID": "00123", "Day": "2026-05-01", "Total": "49.90"}]
    assert "has the sheets 'Sheet' and 'May'" in complaint(project, agent(project, "orders.xlsx"))


def test_an_edit_is_seen_by_the_next_lookup(project, provider):
    def edit(request):
        project.write("agents/orders.csv", ORDERS + "8,Cy,1\n")
        return calls(("find", {"order_id": "8"}))

    provider.will(calls(("find", {"order_id": "8"})), edit, says("Done."))
    project.run(agent(project), "Go")
    before, after = [text for role, text in provider.last.said if role == "tool"]
    assert "No row" in before and "Cy" in after


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"parameters": "{number: {type: string}}"}, "Its columns are 'Order ID', 'Name' and 'Total'."),
        ({"parameters": "{name: {type: array, items: {type: string}}}"}, "cannot be a list"),
        ({"table": "order.csv"}, "Did you mean 'orders.csv'?"),
        ({"table": "{path: orders.csv, columns: [Totl]}"}, "Did you mean 'Total'?"),
        ({"table": "{path: orders.csv, match: {order: Name}}"}, "no parameter called 'order'"),
        ({"table": "{path: orders.csv, sheet: May}"}, "has no sheets"),
        ({"content": ORDERS + "8,Ray, Cy,1\n"}, "Line 5 of orders.csv has more values"),
        ({"content": ORDERS + '8,"Cy,1\n9,Di,2\n'}, "Line 5 of orders.csv opens a quote"),
        ({"content": "Order ID,Name,Order ID\n1,a,b\n"}, "two columns called 'Order ID'"),
        ({"content": "a,b;c\n1,2;3\n"}, "commas or semicolons"),
        ({"content": ""}, "is empty"),
        ({"content": b"PK\x03\x04 cut off"}, "cannot be read as an Excel file"),
    ],
)
def test_mistakes_are_found_on_loading(project, settings, message):
    assert message in complaint(project, agent(project, **settings))


def test_a_guessed_encoding_is_pointed_out(project):
    project.write("agents/costs.csv", "Name,Cost\r\nMüller,4 €\r\n".encode("cp1252"))
    outcome = project.run("validate", project.agent("tools: {costs: {description: Costs., table: costs.csv}}"))
    assert outcome.code == 0 and "not saved as UTF-8" in outcome.err


def test_a_table_that_passed_its_checks_is_checked_again_after_any_edit(project):
    path = agent(project)
    table = project.root / "agents/orders.csv"
    assert json.loads(told(project, path, "find", order_id="123")) == [ZOE]
    saved = table.stat()
    table.write_text(ORDERS.replace("Order ID", "Shelf ID"), encoding="utf-8")
    os.utime(table, ns=(saved.st_atime_ns, saved.st_mtime_ns))
    assert "no column for the parameter 'order_id'" in complaint(project, path)
    assert "no column for the parameter 'town'" in complaint(
        project, agent(project, parameters="{town: {type: string}}")
    )
