"""Lookups in workbooks with formats, hidden parts and untidy headers."""

import datetime
import json

import pytest

from tests.support.workbooks import saved, workbook
from tests.tools.support import complaint, told

ORDER = {"Order": "12,345", "Day": "1 May 2026", "Total": "£1,234.57", "Off": "15.0%", "Weight": "2.5 kg", "Tax": "20%"}


def agent(project, content, parameter="order", settings="", name="t.xlsx"):
    project.write(f"agents/{name}", content if isinstance(content, bytes) else saved(content))
    tool = f"parameters: {{{parameter}: {{type: string}}}}\n    table: {{path: {name}, {settings}}}"
    return project.agent(f"tools:\n  find:\n    description: Find.\n    {tool}")


def found(project, path, **args):
    return json.loads(told(project, path, "find", **args))


@pytest.mark.parametrize(
    ("column", "asked"),
    [
        ("order", ["12345", "#12,345"]),
        ("day", ["2026-05-01", "2026-05-01 09:30:00", "1 may 2026"]),
        ("total", ["1234.567", "1234.57", "£1,234.57"]),
        ("off", ["15%", "15"]),
        ("weight", ["2.50", "2.5 kg"]),
        ("tax", ["20", "20%"]),
    ],
)
def test_a_cell_comes_as_shown_and_is_found_by_its_value_too(project, column, asked):
    codes = ["#,##0", "d mmm yyyy", '"£"#,##0.00', "0.0%", '0.0" kg"', "0\\%"]
    row = [12345, datetime.datetime(2026, 5, 1, 9, 30), 1234.567, 0.15, 2.5, 20]
    book = workbook(
        list(ORDER), row, [1] * 6, formats={f"{at}2": code for at, code in zip("ABCDEF", codes, strict=True)}
    )
    path = agent(project, book, column)
    assert [found(project, path, **{column: text}) for text in asked] == [[ORDER]] * len(asked)


def test_a_repeated_name_gives_both_columns(project):
    book = workbook(["Order", "Phone", "Phone"], [7, "0113", "0770"])
    assert found(project, agent(project, book), order="7") == [{"Order": "7", "Phone": "0113", "Phone (2)": "0770"}]
    path = agent(project, book, settings="columns: [phone]")
    assert found(project, path, order="7") == [{"Phone": "0113", "Phone (2)": "0770"}]
    assert "two columns called 'Phone'" in complaint(project, agent(project, book, "phone"))


@pytest.mark.parametrize("parameter", ["zone", "child", "price_child"])
def test_a_column_under_two_headings_answers_to_either_name(project, parameter):
    rows = ["Fares"], [None, "Price", None], ["Zone", "Adult", "Child"], [2, 4, 2]
    path = agent(project, workbook(*rows, merged=["B2:C2"]), parameter, "columns: [Price]")
    assert found(project, path, **{parameter: "2"}) == [{"Price / Adult": "4", "Price / Child": "2"}]


def test_a_hidden_column_is_given_only_if_the_file_names_it(project):
    book = workbook(["Order", "Cost", "Total"], [7, 3, 5])
    book.active.column_dimensions["B"].hidden = True
    assert found(project, path := agent(project, book), order="7") == [{"Order": "7", "Total": "5"}]
    assert "hidden columns, which are left out: 'Cost'" in project.run("validate", path).err
    assert found(project, agent(project, book, "cost"), cost="3") == [{"Order": "7", "Cost": "3", "Total": "5"}]
    assert found(project, path := agent(project, book, settings="columns: [Cost]"), order="7") == [{"Cost": "3"}]
    assert "hidden" not in project.run("validate", path).err


def test_a_hidden_sheet_is_used_only_if_the_file_names_it_and_hidden_rows_are_found(project):
    book = workbook(["Welcome"])
    (sheet := book.create_sheet("Data")).sheet_state = "veryHidden"
    for row in (["Order"], [7]):
        sheet.append(row)
    sheet.row_dimensions[2].hidden = True
    assert "is hidden. To use it, add  sheet: 'Data'" in complaint(project, agent(project, book))
    assert found(project, path := agent(project, book, settings="sheet: data"), order="7") == [{"Order": "7"}]
    assert "hidden rows, which are found too: row 2." in project.run("validate", path).err


def test_a_wrong_sheet_is_pointed_at_where_it_is_written(project):
    said = complaint(project, agent(project, workbook(["Order"], [7]), settings="sheet: Shete"))
    assert "no sheet called 'Shete'. Did you mean 'Sheet'?" in said and " ^^^^^\n" in said and "--sheet" not in said


def test_a_web_page_that_is_named_xls_is_called_that(project):
    path = agent(project, b"<html><table><tr><td>Order</table>", name="t.xls")
    assert "t.xls is really a web page" in complaint(project, path)


@pytest.mark.parametrize(
    "text", ["Order,Name,Total\n7,Peña,£12\n", "Order;Name;Total\r\n7;José Peña;£12\r\n", "Order,Total\n7,£12"]
)
def test_a_short_windows_1252_file_is_read_rightly_or_refused(project, text):
    outcome = project.run("validate", path := agent(project, text.encode("cp1252"), name="t.csv"))
    assert "not saved as UTF-8" in outcome.err and "save it as CSV UTF-8" in outcome.err
    if outcome.code:
        assert "it could say 'Peña' or" in outcome.err or "it could say '£12' or" in outcome.err
    else:
        assert found(project, path, order="7")[0]["Total"] == "£12"


def test_the_owner_is_told_when_the_first_row_holds_values(project):
    project.write("agents/t.csv", "Shop,Fernery\nPhone,0113 496\nTown,Leeds\n")
    path = project.agent("tools:\n  find:\n    description: Find.\n    table: {path: t.csv}")
    outcome = project.run("validate", path)
    assert outcome.code == 0 and "looks like values" in outcome.out + outcome.err
