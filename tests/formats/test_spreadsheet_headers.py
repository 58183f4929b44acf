"""Sheets with no header, with one that is not marked, and pivot tables."""

import random

import pytest
from openpyxl.styles import Font

from runner.formats.tables import read_table
from tests.support.workbooks import texts, workbook

PAIRS = [
    "Shop,Fernery",
    "Company name,Fernery Ltd",
    "Department,Customer Service",
    "Plan,Premium plan",
    "Phone,0113 496 0000",
    "Email,shop@fernery.example",
    "Founded,1999",
    "Staff,12",
    "Branches,3",
    "Delivery,Free",
    "Returns,30 days",
    "Gift wrap,£2",
    "Parking,£5",
    "Pets,No",
    "Wifi,Yes",
    "Monday,Closed",
    "Tuesday,9:00-17:00",
    "Renews,2026-05-01",
    "Inhaber,Anna Roth",
    "電話,03-1234-5678",
]


def rows_in(table):
    return [line.split(",") for line in table.split("/")]


def read(table):
    """The passages, which have to be the same for a workbook and a CSV file."""
    found = texts(workbook(*([cell or None for cell in row] for row in rows_in(table))))
    assert texts(table.replace("/", "\n"), "a.csv") == found
    return found


def looked_up(tmp_path, table, expected=()):
    (path := tmp_path / "a.csv").write_text(table.replace("/", "\n"), encoding="utf-8")
    found = read_table(path, None, expected)
    return [[column.name for column in found.columns], *found.rows], found.warning


def test_a_label_keeps_its_own_value():
    chance = random.Random(18)
    for _ in range(300):
        pairs = chance.sample(PAIRS, chance.randint(2, 9))
        lines = {line for text in texts("\n".join(pairs), "a.csv") for line in text.split("; ")}
        assert lines == {pair.replace(",", " | ") for pair in pairs}, pairs


def test_bold_labels_are_not_a_header():
    book = workbook(["Role", "Manager"], ["Reports to", "Ann"], ["Based in", "Leeds"])
    for cell in book.active["A"]:
        cell.font = Font(bold=True)
    assert texts(book) == ["Role | Manager", "Reports to | Ann", "Based in | Leeds"]


def test_a_first_row_that_may_be_names_is_kept_above_the_others():
    assert read("Plant,Care/Ivy,Mist/Oak,None") == ["Plant | Care; Ivy | Mist", "Plant | Care; Oak | None"]
    book = workbook(["Plant", "Care"], ["Ivy", "Mist"])
    book.active["A1"].font = book.active["B1"].font = Font(bold=True)
    assert texts(book) == ["Plant: Ivy; Care: Mist"]


@pytest.mark.parametrize(
    ("table", "last"),
    [
        ("Shop details//Name,Fernery/Phone,0113 496/Town,Leeds", "Town | Leeds"),
        ("Do you deliver?,Yes/Can I return it?,Within 30 days", "Can I return it? | Within 30 days"),
        ("Phone,0113 496,weekdays/Town,Leeds,", "Phone | 0113 496 | weekdays; Town | Leeds"),
        ("Ivy,S,4/Oak,L,9/Pea,,2", "Pea |  | 2"),
        ("Setting,Value/Phone,0113/Town,Leeds", "Setting: Town; Value: Leeds"),
        ("Plant,Price (£)/Ivy,4/Oak,9", "Plant: Oak; Price (£): 9"),
    ],
)
def test_whether_the_first_row_names_the_columns(table, last):
    assert read(table)[-1] == last


@pytest.mark.parametrize(
    "title",
    ["FAQ/Updated 1 May 2026", "FAQ,2026-05-01", "FAQ,Updated May 2026", "FAQ/Last updated,1 May 2026", "FAQ,Draft"],
)
def test_a_title_above_questions_and_answers(tmp_path, title):
    table = "Question,Answer/Do you deliver?,Yes/Open on Sundays?,No"
    assert read(f"{title}/{table}")[-1] == "Question: Open on Sundays?; Answer: No"
    assert looked_up(tmp_path, f"{title}/{table}") == (rows_in(table), "")


@pytest.mark.parametrize(
    ("first", "second", "last"),
    [
        ("Plant,Price/Ivy,4/Oak,9/", "Town,Manager/Leeds,Ann/York,Bo", "Town: York; Manager: Bo"),
        ("Plant,Price/Ivy,4/Oak,9", "Zone,Fee/North,3/South,5", "Zone: South; Fee: 5"),
        ("Plant,Price/Ivy,£4/Oak,£9/", "Courier,Takes/Van,2 days/Post,4 days", "Courier | Takes; Post | 4 days"),
        ("Question,Answer/Open?,No/", "Term,Meaning/Frond,A leaf/Spore,A seed", "Term: Spore; Meaning: A seed"),
        ("Plant,Pot,Price/Ivy,S,4/Oak,L,9/", "Pest,On,Cure/Ant,Ivy,Soap/Fly,Oak,Net", "Pest: Fly; On: Oak; Cure: Net"),
        ("Plant,Pot,Price/Ivy,S,4/Oak,L,9/", "Phone,0113 496/Town,Leeds", "Town | Leeds"),
        ("Shop,Fernery/Phone,0113 496/Town,Leeds/", "Plant,Price/Ivy,4/Oak,9", "Plant: Oak; Price: 9"),
    ],
)
def test_a_second_table_whose_header_is_not_bold(tmp_path, first, second, last):
    assert read(f"{first}/{second}")[-1] == last
    upper = rows_in(first.rstrip("/"))
    found, warning = looked_up(tmp_path, f"{first}/{second}", upper[0][:1])
    assert found == upper and "has another table" in warning


@pytest.mark.parametrize(
    ("table", "merged", "names"),
    [
        ("Year,2025,2025,2026/Quarter,Q1,Q2,Q1/Plant,,,", ["B1:C1"], "Plant,2025 / Q1,2025 / Q2,2026 / Q1"),
        ("Shop,East,East,West/Pot,S,L,S/Plant,,,", ["B1:C1"], "Plant,East / S,East / L,West / S"),
        (",Sales,Sales,Units/,sum,max,sum/Plant,,,", ["B1:C1"], "Plant,Sales / sum,Sales / max,Units / sum"),
        (",Sales,Sales,Units/Store,1,2,1/Item,,,", ["B1:C1"], "Item,Sales / Store 1,Sales / Store 2,Units / Store 1"),
        (",,Sales,Sales/,Year,2025,2026/Plant,Pot,,", ["C1:D1"], "Plant,Pot,Sales / 2025,Sales / 2026"),
    ],
)
def test_a_pivot_table_as_pandas_saves_it(tmp_path, table, merged, names):
    body, names = "Ivy,4,5,6/Oak,7,8,9", names.split(",")
    last = "; ".join(map("{}: {}".format, names, rows_in(body)[-1]))
    assert read(f"{table}/{body}")[1:] == texts(workbook(*rows_in(f"{table}/{body}"), merged=merged))[1:] == [last]
    for expected in ((), names[:1]):
        assert looked_up(tmp_path, f"{table}/{body}", expected) == ([names, *rows_in(body)], "")


def test_a_lookup_says_when_there_are_no_names(tmp_path):
    pairs = "Shop,Fernery/Phone,0113 496/Town,Leeds"
    found, warning = looked_up(tmp_path, pairs)
    assert found == rows_in(pairs) and "Row 1 of a.csv looks like values" in warning


@pytest.mark.parametrize(("table", "expected"), [("Plant,10,20/Ivy,4,5/Oak,9,8", ()), ("Pot,10/S,4/L,9", ["Pot"])])
def test_numbers_may_be_the_names_in_a_lookup(tmp_path, table, expected):
    assert looked_up(tmp_path, table, expected) == (rows_in(table), "")
