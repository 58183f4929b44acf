"""Titles, headers of several rows, notes, and several tables on a sheet."""

import datetime
import random

import pytest
from openpyxl.styles import Font

from runner.formats.tables import read_table
from tests.support.workbooks import document, texts, workbook

DAY = datetime.date(2026, 5, 1)
TABLES = {
    "two columns": [["Plant", "Price"], ["Ivy", 4], ["Oak", 9]],
    "three columns": [["Plant", "Pot", "Price"], ["Ivy", "S", 4], ["Oak", "L", 9]],
    "only words": [["Name", "Town", "Team"], ["Ann", "Leeds", "Sales"], ["Bo", "York", "Care"]],
    "years": [["Region", 2024, 2025], ["North", 4, 5], ["South", 9, 8]],
    "one row": [["Plant", "Pot", "Price"], ["Ivy", "S", 4]],
}
TITLES = [
    [["Price list"], [DAY]],
    [["Price list", DAY]],
    [["Price list", DAY], []],
    [["Price list"], ["Updated:", DAY], []],
    [["Price list"], ["Updated", "1 May 2026"]],
    [["Shop:", "Fernery"], ["Date:", DAY], []],
]


def columns_and_rows(tmp_path, book, expected=()):
    book.save(path := tmp_path / "a.xlsx")
    table = read_table(path, None, expected)
    return [[column.name for column in table.columns], *table.rows]


@pytest.mark.parametrize("title", TITLES, ids=range(len(TITLES)))
@pytest.mark.parametrize("table", TABLES)
def test_a_title_and_a_date_are_not_the_header(tmp_path, title, table):
    rows = TABLES[table]
    assert columns_and_rows(tmp_path, workbook(*title, *rows)) == [list(map(str, row)) for row in rows]
    last = "; ".join(f"{name}: {value}" for name, value in zip(rows[0], rows[-1], strict=True))
    as_csv = "".join(",".join(map(str, row)) + "\n" for row in [*title, *rows])
    assert texts(workbook(*title, *rows))[-1] == texts(as_csv, "a.csv")[-1] == last


@pytest.mark.parametrize("title", [[], [["Fares"], [DAY], []], [["Fares"]]], ids=["bare", "dated", "titled"])
@pytest.mark.parametrize(
    ("header", "merged", "names"),
    [
        ([["Zone", "Price", None], [None, "Adult", "Child"]], ["A1:A2", "B1:C1"], "Zone|Price / Adult|Price / Child"),
        ([["Zone", "Price", None], [None, "Adult", "Child"]], ["B1:C1"], "Zone|Price / Adult|Price / Child"),
        ([["Zone", "Price", None], [None, "Adult", "Child"]], [], "Zone|Price / Adult|Price / Child"),
        ([[None, "Price", None], ["Zone", "Adult", "Child"]], ["B1:C1"], "Zone|Price / Adult|Price / Child"),
        ([[None, "Price", None], ["Zone", "Adult", "Child"]], [], "Zone|Price / Adult|Price / Child"),
        ([["Zone", "Price", "Price"], [None, "Adult", "Child"]], [], "Zone|Price / Adult|Price / Child"),
        ([["Zone", "Load", "Fee"], ["-", "kg", "(net)"]], [], "Zone|Load / kg|Fee / (net)"),
        ([["Zone", "Load", "Fee"], ["Unit", "in kg", "EUR/km"]], [], "Zone / Unit|Load / in kg|Fee / EUR/km"),
        ([["Zone", "Load"], ["(name)", "(kg)"]], [], "Zone / (name)|Load / (kg)"),
        ([["Zone", "Size", None], [None, 38, 40]], ["A1:A2", "B1:C1"], "Zone|Size / 38|Size / 40"),
        (
            [[None, 2025, None, 2026, None], ["Zone", "Q1", "Q2", "Q1", "Q2"]],
            ["B1:C1", "D1:E1"],
            "Zone|2025 / Q1|2025 / Q2|2026 / Q1|2026 / Q2",
        ),
        (
            [["Zone", "Fare", None, None, None], [None, "Day", None, "Night", None], [None, "A", "B", "A", "B"]],
            ["A1:A3", "B1:E1", "B2:C2", "D2:E2"],
            "Zone|Fare / Day / A|Fare / Day / B|Fare / Night / A|Fare / Night / B",
        ),
    ],
)
def test_a_header_of_several_rows(tmp_path, title, header, merged, names):
    names = names.split("|")
    body = [[zone, *map(str, range(at, at + len(names) - 1))] for at, zone in enumerate(["North", "South"], 4)]
    moved = ["".join(str(int(one) + len(title)) if one.isdigit() else one for one in span) for span in merged]
    book = workbook(*title, *header, *body, merged=moved)
    assert columns_and_rows(tmp_path, book) == columns_and_rows(tmp_path, book, ["Zone"]) == [names, *body]
    assert texts(book)[-1] == "; ".join(map("{}: {}".format, names, body[-1]))


@pytest.mark.parametrize(
    ("rows", "merged", "last"),
    [
        (
            [[None, "Pot", "Town"], ["Ivy", "Small", "Leeds"], ["Oak", "Large", "York"]],
            [],
            "Oak; Pot: Large; Town: York",
        ),
        (
            [["Name", None, "Town"], ["Ann", "Lee", "Leeds"], ["Bo", "Ray", "York"]],
            ["A1:B1"],
            "Name: Bo; Name: Ray; Town: York",
        ),
        ([["Size", 38, 40], ["Waist", 70, 74], ["Hip", 96, 99]], [], "Size: Hip; 38: 96; 40: 99"),
        (
            [["Zone", "Adult", "Child"], ["A", 4, 2], ["B", "Free", None]],
            ["B3:C3"],
            "Zone: B; Adult: Free; Child: Free",
        ),
        ([["Plant", None, "Price"], ["Ivy", None, 4]], ["A1:B1", "A2:B2"], "Plant: Ivy; Price: 4"),
        ([["How to send it back"], ["Keep the box."]], [], "Keep the box."),
        ([["Price list", "Draft"], [], ["Plant", "Price"], ["Ivy", 4]], [], "Plant: Ivy; Price: 4"),
        ([["Phone", "0113 496 0000"], ["Town", "Leeds"]], [], "Town | Leeds"),
        (
            [["Plant", "Price"], ["Ivy", 4], [], ["Total", 4], [], ["All prices include VAT"]],
            [],
            "All prices include VAT",
        ),
    ],
)
def test_layouts_that_are_easily_mistaken(rows, merged, last):
    assert texts(workbook(*rows, merged=merged))[-1] == last


@pytest.mark.parametrize("caption", [[], [["Delivery"]]])
def test_tables_above_one_another(tmp_path, caption):
    fees = [["Zone", "Fee"], ["North", "3"], ["South", "5"]]
    book = workbook(*TABLES["three columns"], [], *caption, *fees)
    assert texts(book)[1] == "Plant: Oak; Pot: L; Price: 9" and texts(book)[-1] == "Zone: South; Fee: 5"
    assert columns_and_rows(tmp_path, book, ["Zone"]) == fees
    assert len(columns_and_rows(tmp_path, book, ["Plant"])) == 3
    assert f"another table from A{5 + len(caption)} on" in read_table(tmp_path / "a.xlsx", None, ["Plant"]).warning


def test_tables_that_share_a_column_are_searched_together(tmp_path):
    book = workbook(*TABLES["three columns"], [], ["Seeds"], ["Plant", "Packs"], ["Pea", 3])
    assert columns_and_rows(tmp_path, book, ["Plant"])[-2:] == [["Oak", "L", "9", None], ["Pea", None, None, "3"]]


def test_a_row_is_found_under_its_subheading():
    book = workbook(["Plant", "Price"], ["Indoor"], ["Ivy", 4], ["Outdoor"], ["Ivy", 9], merged=["A2:B2"])
    book.active["A4"].font = Font(bold=True)
    located = [(passage.location, passage.text) for passage in document(book).passages]
    assert located[1::2] == [("Indoor > row 3", "Plant: Ivy\nPrice: 4"), ("Outdoor > row 5", "Plant: Ivy\nPrice: 9")]


def test_tables_side_by_side(tmp_path):
    book = workbook(["Plant", "Price", None, "Zone", "Fee"], ["Ivy", 4, None, "North", 3], ["Oak", 9])
    assert texts(book) == ["Plant: Ivy; Price: 4", "Plant: Oak; Price: 9", "Zone: North; Fee: 3"]
    assert columns_and_rows(tmp_path, book, ["Zone"]) == [["Zone", "Fee"], ["North", "3"]]
    assert columns_and_rows(tmp_path, book, ["Plant", "Fee"])[1] == ["Ivy", "4", "North", "3"]


@pytest.mark.parametrize("seed", range(2))
def test_an_untidy_table_keeps_all_its_rows(tmp_path, seed):
    chance, path = random.Random(seed), tmp_path / "a.csv"
    kinds = {
        "Name": lambda: f"{chance.choice(['Ann', 'Bo', 'Cy', 'Di'])} {chance.choice(['Lee', 'Ray', 'Obi', 'Fox'])}",
        "Order": lambda: chance.choice([str(chance.randrange(1900, 2100)), f"A-{chance.randrange(100, 999)}"]),
        "Price": lambda: chance.choice([f"£{chance.randrange(99)}"] * 12 + ["n/a", "Free", "ask us", "TBC"]),
        "Due": lambda: chance.choice([f"2026-05-1{chance.randrange(9)}"] * 12 + ["ASAP", "-"]),
        "Status": lambda: chance.choice(["Sent", "Open", "On its way", "Lost in the post"]),
    }
    for _ in range(200):
        names = chance.sample(list(kinds), chance.randint(2, 5))
        rows = [
            [kinds[name]() if chance.random() < 0.85 else "" for name in names] for _ in range(chance.randint(1, 20))
        ]
        lines = [",".join(row) + "\n" * chance.choice([1, 1, 1, 1, 2]) for row in [names, *rows]]
        path.write_text("".join(lines), encoding="utf-8")
        if rows := [row for row in rows if any(row)]:
            assert read_table(path, None, names[:1]).rows == read_table(path).rows == rows, "".join(lines)
