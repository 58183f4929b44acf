"""A PDF's tables keep their columns, and its prose its order."""

import random

import pytest

from tests.support import office
from tests.support.browser import chromium  # noqa: F401
from tests.support.pdfs import line, paragraphs, pdf, text

WORDS = ["fern", "moss", "shade", "water", "summer", "parcel", "garden", "soil", "light", "root", "leaf", "frost"]


def table_pages(chance, is_ruled):
    """Drawing commands for a table over one or two pages, and the rows that it should give."""
    header = [word.capitalize() for word in chance.sample(WORDS, chance.randint(3, 5))]
    kinds = ["name", *chance.choices(["price", "price", "note"], k=len(header) - 1)]
    values = {
        "name": lambda: [chance.choice(WORDS).capitalize()],
        "price": lambda: [f"{chance.uniform(1, 900):.2f}"],
        "note": lambda: [f"Keep {chance.choice(WORDS)} off", *chance.sample(WORDS, chance.randint(0, 2))],
    }
    rows = []
    for _ in range(chance.randint(3, 12)):
        empty = chance.randrange(1, 2 * len(kinds))
        rows.append([[] if at == empty else values[kind]() for at, kind in enumerate(kinds)])
    is_bold, cut = chance.random() < 0.5, chance.choice([len(rows), chance.randint(2, len(rows))])
    top = [[name] for name in header]
    parts = [[top, *rows[:cut]], [top] * chance.randint(0, 1) + rows[cut:]][: 1 + (cut < len(rows))]
    pages, right = [], 72 + 100 * len(kinds)
    for part in parts:
        page, y = "", 120
        for row in part:
            for at, cell in enumerate(row):
                for number, words in enumerate(cell):
                    # The digits of Helvetica are 0.556 wide, and its full stop half that.
                    indent = 70 - 5.56 * len(words) if kinds[at] == "price" and row is not top else 0
                    font = "Bold" if is_bold and row is top else "Plain"
                    page += text(76 + 100 * at + indent, y + 12 * (number + 1), words, font)
            page += line(72, y, right, y) * is_ruled
            y += 6 + 12 * max(map(len, row))
        if is_ruled:
            page += line(72, y, right, y) + "".join(line(x, 120, x, y) for x in range(72, right + 1, 100))
        pages.append(page)
    cells = [zip(header, map(" ".join, row), strict=True) for row in rows]
    return pages, ["; ".join(f"{name}: {value}" for name, value in row if value) for row in cells]


@pytest.mark.parametrize("is_ruled", [True, False])
def test_each_value_stays_under_its_own_heading(is_ruled):
    for seed in range(60):
        pages, rows = table_pages(random.Random(seed), is_ruled)
        assert [one for one in paragraphs(pdf(*pages)) if " | " not in one] == rows, seed


def test_a_table_drawn_column_by_column_keeps_its_rows():
    columns = [("Plant", "Fern", "Ivy", "Oak"), ("Small", "4.50", "", "8.00"), ("Large", "", "7.00", "9.00")]
    page = "".join(
        text(72 + 120 * x, 100 + 14 * y, one) for x, cells in enumerate(columns) for y, one in enumerate(cells)
    )
    assert paragraphs(pdf(page))[1:3] == ["Plant: Fern; Small: 4.50", "Plant: Ivy; Large: 7.00"]


def rows_at(top, *rows, font="Plain"):
    cells = ((x, y, one) for y, row in enumerate(rows) for x, one in enumerate(row))
    return "".join(text(72 + 120 * x, top + 16 * y, one, font) for x, y, one in cells)


def test_a_row_that_is_split_over_two_pages_keeps_its_name():
    header = rows_at(200, ("Plant", "Price", "Notes"), font="Bold")
    first = header + rows_at(216, ("Ivy", "3.00", "Hardy"), ("Fern", "4.50", "Keep it in"))
    second = header + rows_at(216, ("", "", "the shade"), ("Oak", "9.00", "Tall"))
    assert paragraphs(pdf(first, second))[-2] == "Plant: Fern; Notes: the shade"


def test_the_next_table_has_its_own_header_and_the_next_group_of_rows_has_none():
    page = rows_at(100, ("Plan", "Basic", "Pro"), ("Seats", "1", "5"), ("Extras",), ("Reports", "2", "9"))
    page += rows_at(180, ("Sales",), font="Bold") + rows_at(200, ("Region", "2024", "2025"), ("North", "12", "30"))
    assert paragraphs(pdf(page))[3:] == [
        "Plan: Reports; Basic: 2; Pro: 9",
        "Sales",
        "Region | 2024 | 2025",
        "Region: North; 2024: 12; 2025: 30",
    ]


def test_cells_that_touch_are_parted_by_the_tags():
    rows = [("Item", "Qty", "Sent"), ("Fern", "1234", "5 May"), ("Rose", "", "6 May")]
    cells = [(x, y, one) for y, row in enumerate(rows) for x, one in enumerate(row) if one]
    lefts = [lambda one: 72, lambda one: 200 - 6 * len(one), lambda one: 200]
    page = "".join(
        f"/TD << /MCID {n} >> BDC {text(lefts[x](one), 100 + 14 * y, one, 'Typed')} EMC "
        for n, (x, y, one) in enumerate(cells)
    )

    def references(numbers):
        return " ".join(f"{number} 0 R" for number in numbers)

    # Objects 3 to 7 are the root, the table and its rows. The cells and the page follow.
    tags = [f"<< /K 4 0 R /ParentTree << /Nums [0 [{references(range(8, 16))}]] >> /Type /StructTreeRoot >>"]
    tags.append(f"<< /S /Table /P 3 0 R /K [{references(range(5, 8))}] >>")
    for row in range(3):
        own = references(8 + n for n, (_, y, _) in enumerate(cells) if y == row)
        tags.append(f"<< /S /TR /P 4 0 R /K [{own}] >>")
    tags += [f"<< /S /TD /P {5 + y} 0 R /Pg 16 0 R /K {n} >>" for n, (_, y, _) in enumerate(cells)]
    catalog = "/StructTreeRoot 3 0 R /MarkInfo << /Marked true >>"
    data = pdf(page, objects=tags, catalog=catalog, page="/StructParents 0")
    assert paragraphs(data)[1:] == ["Item: Fern; Qty: 1234; Sent: 5 May", "Item: Rose; Sent: 6 May"]


@pytest.mark.parametrize("seed", range(5))
def test_cells_that_touch_are_parted_by_the_rows_around_them(seed):
    chance = random.Random(seed)
    names = ["Bookshelves", "Desk", "Lamp", "Rug", "Stool"]
    rows = [(name, str(chance.randrange(10**n, 10 ** (n + 1))), "Leeds") for n, name in enumerate(names)][::-1]
    rows[-1] = "Bookshelves", str(chance.randrange(10_000, 99_999)), "York"
    page = "".join(
        text(x, 100 + 13 * n, cell, "Typed")
        for n, row in enumerate([("Item", "Stock", "Town"), *rows])
        for x, cell in zip((72, 168 - 6 * len(row[1]), 168), row, strict=True)
    )
    assert paragraphs(pdf(page))[1:] == [f"Item: {a}; Stock: {b}; Town: {c}" for a, b, c in rows]


def test_a_word_that_is_drawn_in_two_pieces_stays_whole():
    rows = [[(72, "Fern"), (200, "4.50")], [(72, "Moss"), (200, "3.00")]]
    rows += [[(72, "These two are in stock"), (204, ", and ship today.")], [(170, "unbel"), (200, "ievable")]]
    page = "".join(text(x, 100 + 13 * n, cell, "Typed") for n, row in enumerate(rows) for x, cell in row)
    found = " ".join(paragraphs(pdf(page)))
    assert "stock, and" in found and "unbelievable" in found


def test_an_accountants_currency_sign_stays_with_its_amount():
    rows = [("Desk", "£", "1,200.50"), ("Chair", "£", "-"), ("Refund", "-£", "40.00"), ("Lamp", "£", "(19.99)")]
    page = text(72, 100, "Item", "Bold") + text(160, 100, "Net", "Bold") + text(260, 100, "Total", "Bold")
    for n, (name, sign, amount) in enumerate(rows, 1):
        page += text(72, y := 100 + 13 * n, name, "Typed")
        for x in (166, 266):
            page += text(x - 6 * len(sign), y, sign, "Typed") + text(x + 85 - 6 * len(amount), y, amount, "Typed")
    assert paragraphs(pdf(page))[1:] == [f"Item: {a}; Net: {b} {c}; Total: {b} {c}" for a, b, c in rows]


def test_a_table_typed_with_spaces():
    lines = ["Item       Qty   Price", "Boston fern  3    4.50", "Rose              9.00", "Ivy         12"]
    page = "".join(text(72, 100 + 12 * n, one, "Typed") for n, one in enumerate(lines))
    assert paragraphs(pdf(page))[2:] == ["Item: Rose; Price: 9.00", "Item: Ivy; Qty: 12"]


def test_dots_that_lead_to_a_price():
    lines = ["Fern ............ 4.50", "Moss rose ....... 9.00"]
    assert paragraphs(pdf("".join(text(72, 100 + 12 * n, one, "Typed") for n, one in enumerate(lines)))) == [
        "Fern | 4.50",
        "Moss rose | 9.00",
    ]


@pytest.mark.parametrize("first", [("Name:", "Ann", "Town:", "Leeds"), ("Fern", "4.50", "Shade", "In stock")])
def test_a_first_row_of_values_is_no_header(first):
    rows = [first, ("Ivy", "3.00", "Sun", "Sold out")]
    page = "".join(text(72 + 90 * x, 100 + 16 * y, one) for y, row in enumerate(rows) for x, one in enumerate(row))
    assert paragraphs(pdf(page)) == [" | ".join(row) for row in rows]


def test_columns_of_prose_that_were_drawn_line_by_line():
    chance = random.Random(1)
    columns = [[" ".join(chance.choices(["fern", "moss", "soil"], k=7)) for _ in range(9)] for _ in range(2)]
    page = "".join(text(72 + 230 * x, 100 + 12 * y, columns[x][y], "Typed") for y in range(9) for x in range(2))
    assert paragraphs(pdf(page)) == [" ".join(column) for column in columns]


STORY = "Our nursery has grown ferns on the same hillside for forty years, and every order is packed by hand."
HEBREW, ARABIC = "המחיר הוא 120 שקלים (כולל משלוח) עבור iPhone חדש.", "سعر النبات 25.50 درهم، لا يشمل التوصيل."
NOTE = "Keep in the shade and water it often, above all in the first summer after planting out in the garden"
TABLE = f"""<table %s cellpadding=5 width=90%%>
<tr><th rowspan=2>Plant<th colspan=2>Price<th rowspan=2>Notes<tr><th>Small<th>Large
<tr><td>Fern<td align=right>4.50<td align=right>12.00<td>{NOTE}<tr><td>Rose<td><td align=right>9.00<td>
<tr><td rowspan=2>Ivy<td align=right>3.00<td><td>Green<tr><td align=right>3.50<td align=right>7.00<td>Spotted
<tr><td>Oak<td align=right>20.00</table>"""
ROWS = [
    f"Plant: Fern; Price / Small: 4.50; Price / Large: 12.00; Notes: {NOTE}",
    "Plant: Rose; Price / Large: 9.00",
    "Plant: Ivy; Price / Small: 3.00; Notes: Green",
    "Plant: Ivy; Price / Small: 3.50; Price / Large: 7.00; Notes: Spotted",
    "Plant: Oak; Price / Small: 20.00",
]
COLUMNS = [f"Part {number}. {STORY} {STORY}" for number in range(4)]
PAGE = f"""<!doctype html><meta charset=utf-8><body style="font-size:10pt"><p>Care</p><h1>Ferns</h1>
<p>Take 10<sup>3</sup> units. Was <s>£20</s>, now <u>£15</u>. Fill in <a href="https://shop.example/f">this form</a>.
<p dir=rtl>{HEBREW}<p dir=rtl>{ARABIC}</p>
{TABLE % "border=1 style=border-collapse:collapse"}<p>{STORY}</p>{TABLE % ""}<p>{STORY}</p>
<div style="columns:2;text-align:justify">{"".join(f"<p>{one}" for one in COLUMNS)}</div>"""


def check_page(data):
    found = [one for one in paragraphs(data) if one not in ("Care", "Ferns")]
    assert found[0] == "Take 10^3 units. Was ~~£20~~, now £15. Fill in [this form](https://shop.example/f)."
    assert found[1:3] == [HEBREW, ARABIC]
    assert [one for one in found if one.startswith("Plant:")] == ROWS * 2
    assert " ".join(" ".join(found).split()).endswith(" ".join(COLUMNS))


@pytest.mark.slow
def test_a_page_as_libreoffice_saves_it(tmp_path):
    (source := tmp_path / "page.html").write_text(PAGE, encoding="utf-8")
    (saved,) = office.convert([source], "pdf:writer_web_pdf_Export", tmp_path)
    check_page(saved.read_bytes())


@pytest.mark.slow
@pytest.mark.parametrize("is_tagged", [False, True])
def test_a_page_as_a_browser_prints_it(chromium, is_tagged):  # noqa: F811
    page = chromium.new_page()
    page.set_content(PAGE)
    check_page(page.pdf(tagged=is_tagged))
