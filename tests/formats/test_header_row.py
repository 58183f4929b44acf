"""Whether a table's first row names its columns, or is itself labels and values."""

import random

import pytest

from tests.support.office import convert
from tests.support.open_xml import paragraph, paragraphs, row, run, style, table, tags, word_file

PAIRS = {
    "two columns": "Weight, 2 kg / Height, 40 cm / Colour, Red",
    "two columns of words": "Name, Ann Lee / Role, Manager / Office, Leeds",
    "measures": "Weight, 2 kg, Height, 40 cm / Power, 60 W, Colour, Red",
    "a code": "Model, KX-200, Brand, Fern / Weight, 2 kg, Colour, Red / Power, 60 W, Finish, Matt",
    "a date": "Issued, 1 March 2025, Owner, Ann Lee / Version, Draft, Status, Open",
    "colons": "Name:, Ann Lee, Team:, Sales / Manager:, Bo Chan, Office:, Leeds",
    "a column of colons": "Name, :, Ann Lee / Role, :, Manager",
    "words": "Name, Ann Lee, Team, Sales / Manager, Bo Chan, Office, Leeds",
}
HEADED = {
    "three columns": "Zone, Carrier, Speed / North, Post, Slow",
    "figures": "Item, Price, Stock, Colour / Lamp, $20, 4, Red / Desk, $90, 12, Oak",
    "years": "Region, 2022, 2023, 2024 / North, 4, 5, 6 / South, 7, 8, 9",
    "sizes": "Size, 36, 38, 40 / Chest, 84 cm, 88 cm, 92 cm / Waist, 66 cm, 70 cm, 74 cm",
    "a repeated word": "Name, Role, Office, Team / Ann, Manager, Leeds, Sales / Bo, Clerk, Leeds, Legal",
}
# These have a header only if it looks like one.
SET_OFF = {
    "two columns": "Zone, Fee / North, $4 / South, $6",
    "words": "Name, Role, Office, Team / Ann, Manager, Leeds, Sales / Bo, Clerk, York, Legal",
}
CASES = [
    *((text, look, False) for text in PAIRS.values() for look in ("plain", "bold labels", "shaded labels")),
    *((text, "bold top", False) for name, text in PAIRS.items() if name != "words"),
    *((text, look, True) for text in HEADED.values() for look in ("plain", "bold top", "shaded top")),
    *((text, look, "top" in look) for text in SET_OFF.values() for look in ("plain", "bold top", "shaded top")),
]


def rows_of(text):
    return [line.split(", ") for line in text.split(" / ")]


def styled(text, look):
    """Each cell's text, with "bold", "shaded" or nothing."""
    how, _, where = look.partition(" ")
    return [
        [(one, how if {"top": y == 0, "labels": x % 2 == 0}.get(where) else "") for x, one in enumerate(line)]
        for y, line in enumerate(rows_of(text))
    ]


def as_html(text, look):
    forms = {"bold": "<td><b>{}</b>", "shaded": "<td style='background:#ddd'>{}", "": "<td>{}"}
    rows = ("".join(forms[how].format(one) for one, how in line) for line in styled(text, look))
    return f"<table><tr>{'<tr>'.join(rows)}</table>"


def as_word(text, look):
    def cell(one, how):
        fill = '<w:shd w:val="clear" w:fill="DDDDDD"/>' if how == "shaded" else ""
        return f"<w:tc><w:tcPr>{fill}</w:tcPr>{paragraph(run(one, b=int(how == 'bold')))}</w:tc>"

    rows = styled(text, look)
    return table(*(row(*(cell(*one) for one in line)) for line in rows), widths=[1500] * len(rows[0]))


def expected(text, has_header):
    top, *rest = rows_of(text)
    lines = ("; ".join(map("{}: {}".format, top, line)) if has_header else " | ".join(line) for line in rest)
    return [" | ".join(top), *lines]


@pytest.mark.parametrize(("text", "look", "has_header"), CASES)
def test_a_first_row_is_a_header_only_if_a_person_would_take_it_for_one(text, look, has_header):
    assert paragraphs("a.html", as_html(text, look).encode()) == expected(text, has_header)
    assert paragraphs("a.docx", word_file(as_word(text, look))) == expected(text, has_header)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["odt", "rtf"])
def test_the_same_holds_when_libreoffice_saves_the_tables(tmp_path, kind):
    body = "".join(as_word(text, look) + paragraph("between") for text, look, _ in CASES)
    (source := tmp_path / "a.docx").write_bytes(word_file(body, styles=style("Normal")))
    [saved] = convert([source], kind, tmp_path / "saved")
    lines = [line for text, _, has_header in CASES for line in (*expected(text, has_header), "between")]
    assert paragraphs(saved.name, saved.read_bytes()) == lines


def test_no_label_is_given_the_value_of_another():
    facts = "Weight, 2 kg / Colour, Red / Model, KX-200 / Price, $20 / Owner, Ann / Made, 2021 / Wifi, Yes / Care, Dry"
    for seed in range(200):
        chance, pairs = random.Random(seed), facts.split(" / ")
        chance.shuffle(pairs)
        across = chance.choice([1, 2])
        text = " / ".join(", ".join(pairs[at * across : (at + 1) * across]) for at in range(chance.randint(2, 4)))
        html = as_html(text, chance.choice(["plain", "bold labels", "shaded labels"]))
        assert paragraphs("a.html", html.encode()) == expected(text, False), html


@pytest.mark.parametrize(
    ("rows", "last"),
    [
        (
            "<thead><tr><th>Name<td>Ann<th>Team<td>Sales<tbody><tr><th>Role<td>Clerk<th>Desk<td>4",
            "Role | Clerk | Desk | 4",
        ),
        ("<tr><th>Wifi<td><i class='fa fa-check'></i><tr><th>Weight<td>2 kg", "Weight | 2 kg"),
    ],
)
def test_heading_cells_beside_values_make_no_header(rows, last):
    assert paragraphs("a.html", f"<table>{rows}</table>".encode())[-1] == last


@pytest.mark.parametrize(("look", "has_header"), [('w:firstRow="1"', True), ('w:val="0400"', False)])
def test_a_table_style_of_word_sets_off_the_first_row(look, has_header):
    styles = style("Grid", f'<w:tblStylePr w:type="firstRow"><w:rPr>{tags(b=1)}</w:rPr></w:tblStylePr>', "table")
    body = table(*(row(*line) for line in rows_of(SET_OFF["words"])))
    body = body.replace("<w:tblPr>", f"<w:tblPr>{tags(tblStyle='Grid')}<w:tblLook {look}/>")
    assert paragraphs("a.docx", word_file(body, styles=styles)) == expected(SET_OFF["words"], has_header)
