"""Holds the readers to what LibreOffice shows, and to one another."""

import random
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from runner.formats.documents.grid import Cell, table_text
from tests.support.office import convert
from tests.support.open_xml import (
    cell,
    field,
    font,
    in_list,
    item,
    level,
    list_definition,
    list_instance,
    math,
    paragraph,
    paragraphs,
    row,
    run,
    sections,
    style,
    table,
    tags,
    unzipped,
    word_file,
)

pytestmark = pytest.mark.slow
SEEDS = range(40)
SYSTEMS = ["decimal", "decimalZero", "lowerLetter", "upperLetter", "lowerRoman", "upperRoman"]
KINDS = ["source", "docx", "odt", "rtf"]


def leaflet():
    body = [
        paragraph("Dosage", pStyle="Heading1"),
        paragraph(
            "Take 50 ", run('<w:sym w:font="Symbol" w:char="F06D"/>'), "g at ", run("³", font("Symbol")), " 5 °C."
        ),
        paragraph(
            "Now ", run("$20", strike=1), " $15", run('<w:footnoteReference w:id="2"/>'), run(" cost 9", vanish=1)
        ),
        paragraph("10", run("-3", vertAlign="superscript"), " m of H", run("2", vertAlign="subscript"), "O"),
        paragraph("Fill in ", f'<w:hyperlink r:id="form">{run("this form")}</w:hyperlink>', "."),
        paragraph("In ", f'<w:del w:id="1" w:author="A">{run("<w:delText>nine</w:delText>")}</w:del>', "two days"),
        paragraph("Привет, Ελλάδα, 日本語, żółć, 😀"),
        paragraph("Old rule", pStyle="Withdrawn"),
        paragraph("Rate ", math("oMath", math("f", num="a+b", den="2"), "+", math("sSup", e="x", sup="2"))),
        paragraph(field("FORMCHECKBOX", form=f"<w:checkBox>{tags(default=0, checked=1)}</w:checkBox>"), " Insured"),
        paragraph("Steps", pStyle="Heading2"),
        item("Open", 2),
        item("Lid", 2, 1),
        item("Close", 2),
        paragraph("Table ", field(r"SEQ Table \* ARABIC", "1")),
        table(
            row(cell("Zone", vMerge="restart"), cell("Price", gridSpan=2)),
            row(cell("", vMerge="continue"), "Adult", "Child"),
            row(cell("North", vMerge="restart"), "", "4"),
            row(cell("", vMerge="continue"), "9", table(row("Sat", "5"), row("Sun", "6"), widths=[900] * 2) + "<w:p/>"),
            widths=[2000] * 3,
        ),
        paragraph("The end"),
        '<w:sectPr><w:headerReference w:type="default" r:id="header"/><w:footerReference w:type="default"'
        ' r:id="footer"/></w:sectPr>',
    ]
    headings = [
        level(depth, "decimal", template, more=tags(pStyle=f"Heading{depth + 1}"))
        for depth, template in enumerate(["%1", "%1.%2"])
    ]
    bullets = level(1, "bullet", "\uf0b7", more=f"<w:rPr>{font('Symbol')}</w:rPr>")
    return word_file(
        "".join(body),
        {"form": ("hyperlink", "https://shop.example/form")},
        styles=style("Normal")
        + "".join(style(f"heading {n + 1}", f"<w:pPr>{in_list(1, n)}{tags(outlineLvl=n)}</w:pPr>") for n in range(2))
        + style("Withdrawn", f"<w:rPr>{tags(strike=1)}</w:rPr>"),
        numbering=list_definition(1, *headings)
        + list_definition(2, level(0, "lowerLetter", "(%1)"), bullets)
        + list_instance(1, 1)
        + list_instance(2, 2),
        footnotes=f'<w:footnote w:id="2">{paragraph(run("<w:footnoteRef/>"), " Until May.")}</w:footnote>',
        header=paragraph("Fern &amp; Co"),
        footer=paragraph("Call 555 0100 | Page ", field("PAGE", "1"), " of ", field("NUMPAGES", "1")),
    )


def random_lists():
    body, definitions, instances = [], [], []
    for seed in SEEDS:
        rng, levels = random.Random(seed), []
        for depth in range(4):
            numbers = ".".join(f"%{at + 1}" for at in range(rng.choice([0, depth]), depth + 1))
            template = rng.choice(["{}.", "({})", "{})", "Part {}:"]).format(numbers)
            levels.append(level(depth, rng.choice(SYSTEMS), template, rng.choice([1, 1, 3, 24])))
        definitions.append(list_definition(seed, *levels))
        instances.append(list_instance(list_id := 100 * seed + 1, seed))
        depth = -1
        for number in range(25):
            depth = rng.randint(0, min(depth + 1, 3))
            if not depth and number and rng.random() < 0.3:
                instances.append(list_instance(list_id := list_id + 1, seed, rng.choice([1, 7])))
            body.append(item(f"item-{seed}-{number}", list_id, depth))
            if rng.random() < 0.2:
                body.append(paragraph("between"))
    body.append(paragraph("The end"))
    return word_file("".join(body), styles=style("Normal"), numbering="".join(definitions + instances))


def random_tables():
    body = []
    for seed in SEEDS:
        rng, width = random.Random(seed), 3 + seed % 3
        rows, tall = [row(*(f"Head {column}" for column in range(width)))], {}
        for number in range(5):
            cells, above, tall, column = [], tall, {}, 0
            while column < width:
                if column in above and column < width - 1 and rng.random() < 0.4:
                    cells.append(cell("", gridSpan=(span := above[column]), vMerge="continue"))
                else:
                    span = rng.randint(1, max(1, min(2, width - 1 - column)))
                    text = "" if column < width - 1 and rng.random() < 0.2 else f"{number}-{column}"
                    cells.append(cell(text, gridSpan=span, vMerge="restart"))
                tall[column], column = span, column + span
            rows.append(row(*cells))
        body += [table(*rows, widths=[1500] * width), paragraph("between")]
    return word_file("".join(body), styles=style("Normal"))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Gives a document's name and bytes, as it was written here or as LibreOffice saves it."""
    folder = tmp_path_factory.mktemp("source")
    sources = [folder / f"{make.__name__}.docx" for make in (leaflet, random_lists, random_tables)]
    for path, make in zip(sources, (leaflet, random_lists, random_tables), strict=True):
        path.write_bytes(make())
    files = {"source": sources}
    files |= {kind: convert(sources, kind, folder / "saved") for kind in KINDS[1:]}
    # Saving changes some numbers, so each file is held to what LibreOffice shows on opening that very file.
    lists = [Path(shutil.copy(paths[1], folder / f"lists-{kind}{paths[1].suffix}")) for kind, paths in files.items()]
    files["txt"] = convert(lists, "txt:Text (encoded):UTF8", folder / "saved")
    return lambda name, kind: next((path.name, path.read_bytes()) for path in files[kind] if path.stem == name)


@pytest.mark.parametrize("kind", KINDS)
def test_one_document_reads_alike_in_each_format(saved, kind):
    assert [(location, text.split("\n\n")) for location, text in sections(*saved("leaflet", kind))] == [
        (
            "1 Dosage",
            [
                "Take 50 µg at ≥ 5 °C.",
                "Now ~~$20~~ $15[^1]",
                "[^1]: Until May.",
                "10^-3 m of H2O",
                "Fill in [this form](https://shop.example/form).",
                "In two days",
                "Привет, Ελλάδα, 日本語, żółć, 😀",
                "~~Old rule~~",
                "Rate (a+b)/2+x^2",
                # LibreOffice leaves the tick out of RTF.
                "☐ Insured" if kind == "rtf" else "☒ Insured",
            ],
        ),
        (
            "1 Dosage > 1.1 Steps",
            [
                "(a) Open",
                "  - Lid",
                "(b) Close",
                "Table 1",
                "Zone | Price / Adult | Price / Child",
                "Zone: North; Price / Child: 4",
                "Zone: North; Price / Adult: 9; Price / Child: (Sat | 5) (Sun | 6)",
                "The end",
            ],
        ),
        ("Page header", ["Fern & Co"]),
        ("Page footer", ["Call 555 0100"]),
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_lists_have_the_labels_that_libreoffice_draws(saved, kind):
    shown = [line.strip() for line in saved(f"lists-{kind}", "txt")[1].decode("utf-8-sig").splitlines()]
    assert sum(bool(re.match(r".+ item-", line)) for line in shown) == 25 * len(SEEDS)
    assert [line.strip() for line in paragraphs(*saved("random_lists", kind))] == shown


@pytest.mark.parametrize("kind", KINDS)
def test_merged_cells_cover_the_places_that_libreoffice_gives_them(saved, kind):
    # In OpenDocument each place of the grid has an element, so nothing has to be worked out.
    expected = []
    content = ElementTree.fromstring(unzipped(saved("random_tables", "odt")[1])["content.xml"])
    for laid_out in content.findall(".//{*}table"):
        cells = []
        for number, line in enumerate(laid_out.findall("{*}table-row")):
            for column, place in enumerate(line):
                spans = {name.partition("}")[2]: text for name, text in place.attrib.items()}
                size = (int(spans.get(f"number-{way}-spanned", 1)) for way in ("rows", "columns"))
                if "covered" not in place.tag:
                    cells.append(Cell("".join(place.itertext()), number, column, *size))
        expected += [*table_text(cells).split("\n\n"), "between"]
    assert expected.count("between") == len(SEEDS)
    assert paragraphs(*saved("random_tables", kind)) == expected
