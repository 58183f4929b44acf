"""Random workbooks, held to what LibreOffice shows for them, in each kind of file that it saves."""

import csv
import random
import re

import openpyxl
import pytest

from runner.formats.tables import read_table
from tests.support.office import convert

pytestmark = pytest.mark.slow
# UTF-8, with cells as they are shown, and a file for each sheet.
AS_SHOWN = "csv:Text - txt - csv (StarCalc):44,34,76,1,,1033,false,true,true,false,false,-1"


def number_code(chance):
    body = chance.choice(["0", "#,##0", "000", "00000", "#,##0", "0,000"]) + chance.choice(["", ".0", ".00", ".0##"])
    body += chance.choice(["", "", "", "", ",", ",,", "%", "\\%", '"%"'])
    before = chance.choice(["", "", "$", '"£"', "[$€-407]", "[$CHF] ", '"No. "', "\\+", '_("$"* ', "[$¥-ja-JP]"])
    if body.endswith("%") and "\\" not in body:
        # With words after it, LibreOffice does not multiply as Excel does.
        return body
    return before + body + chance.choice(["", "", '" kg"', "\\ \\m", "_)", " [$€-40C]", '" a;b"', '" days"', '"K"'])


def date_code(chance):
    parts = [chance.choice(one) for one in (["d", "dd"], ["m", "mm", "mmm", "mmmm"], ["yy", "yyyy"])]
    chance.shuffle(parts)
    day = chance.choice(["", "", "ddd ", "dddd, "]) + chance.choice(["/", "-", " ", "\\."]).join(parts)
    return chance.choice(["", "[$-409]", "[$-809]"]) + day + chance.choice(["", "", " hh:mm", " h:mm:ss AM/PM", ";@"])


def random_cell(chance):
    size = chance.choice(
        [0, 0.5, 2.5, 2.675, 0.125, 15, 999.95, chance.random(), chance.random() * 10 ** chance.randint(1, 9)]
    )
    number, digits = round(size, chance.randint(2, 5)) * chance.choice([1, 1, -1]), chance.randrange(10**10)
    first, second, third = (number_code(chance) for _ in range(3))
    # LibreOffice cuts off the part of a second that Excel rounds, so these times are exact in binary.
    moment = chance.randint(2000, 60000) + chance.randrange(32) / 32
    return chance.choice(
        [
            *[(number, first)] * 4,
            (number, "General"),
            (number, f"{first};({second})"),
            (number, f'{first};[Red]-{second};"none";"text "@'),
            (abs(number), f"[>=1000000]{first};[>=1000]{second};{third}"),
            (
                number,
                chance.choice(['_(* #,##0.00_);_(* \\(#,##0.00\\);_(* "-"??_);_(@_)', ";;;", "0;;", 'General" m"']),
            ),
            (number, chance.choice(["0.00E+00", "##0.0E+0", "0E+00", "0.000E-00"])),
            (number % 500, chance.choice(["# ?/?", "# ??/??", "?/?", "# ?/8", "# ??/16", '# ?/4" in"'])),
            (digits, chance.choice(["(000) 000-0000", "00000-0000", "[<=9999999]###-####;(###) ###-####", "00 00 00"])),
            *[(moment, date_code(chance))] * 2,
            (moment % 40, chance.choice(["h:mm", "hh:mm:ss", "h AM/PM", "[h]:mm", "[mm]:ss", "[ss]", "mm:ss.00"])),
            (moment, f"[$-{chance.choice(['407', '40C', 'C0A', '410', '413'])}]dddd d mmmm yyyy"),
            ("Fern", chance.choice(["@", '"Dear "@', ";;;", '0;0;0;"<"@">"', "0.00"])),
        ]
    )


def comparable(text):
    """Without padding, and without the minus that LibreOffice leaves on a number that is rounded to nothing."""
    text = "".join(text.split())
    return text if re.search("[1-9]", text) else text.removeprefix("-")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder, chance, book = tmp_path_factory.mktemp("shown"), random.Random(18), openpyxl.Workbook()
    formats, merges, covered = book.active, book.create_sheet("Merges"), {}
    formats.title = "Formats"
    formats.append(["Case", "Shown"])
    for row in range(2, 1502):
        value, code = random_cell(chance)
        formats.append([f"{value} under {code}", value])
        formats.cell(row, 2).number_format = code
    formats.column_dimensions["B"].width = 80
    merges.append(["Row", "A", "B", "C", "D"])
    for row in range(2, 202):
        merges.append([row, *(chance.choice([None, *[chance.randrange(1000)] * 5]) for _ in range(4))])
    for _ in range(120):
        top, left = chance.randint(2, 198), chance.randint(2, 5)
        bottom, right = top + chance.randint(0, 3), chance.randint(left, 5)
        places = [(row, column) for row in range(top, bottom + 1) for column in range(left, right + 1)]
        if len(places) > 1 and not covered.keys() & places:
            covered |= dict.fromkeys(places, (top, left))
            merges.merge_cells(None, top, left, bottom, right)
    book.save(source := folder / "book.xlsx")
    files = {"openpyxl": source} | {kind: convert([source], kind, folder / kind)[0] for kind in ("xlsx", "xls", "ods")}
    convert([source], AS_SHOWN, folder)
    shown = {
        title: list(csv.reader((folder / f"book-{title}.csv").read_text(encoding="utf-8").splitlines()))
        for title in book.sheetnames
    }
    return files, shown, covered


@pytest.mark.parametrize("kind", ["openpyxl", "xlsx", "xls", "ods"])
def test_a_cell_is_what_it_shows(made, kind):
    files, shown, _ = made
    pairs = zip(read_table(files[kind], "Formats", ["Case"]).rows, shown["Formats"][1:], strict=True)
    assert [(case, ours, theirs) for (case, ours), (_, theirs) in pairs if comparable(ours) != comparable(theirs)] == []


@pytest.mark.parametrize("kind", ["openpyxl", "xlsx", "xls", "ods"])
def test_a_merged_cell_counts_wherever_it_is_seen(made, kind):
    files, shown, covered = made
    starts = [[covered.get((row, column), (row, column)) for column in range(1, 6)] for row in range(2, 202)]
    expected = [[shown["Merges"][row - 1][column - 1] for row, column in places] for places in starts]
    assert read_table(files[kind], "Merges", ["Row"]).rows == expected
