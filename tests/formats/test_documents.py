import io
import random
import zipfile
from importlib import import_module
from itertools import pairwise

import docx
import openpyxl
import pypdf
import pytest
from docx.oxml import OxmlElement

from runner.definitions.shape import Shape
from runner.formats.documents.content import Section, UnreadableDocument
from runner.formats.documents.reader import read_bytes
from runner.formats.documents.registry import FORMATS, loader_for
from runner.formats.documents.splitter import MAX_LENGTH, split
from runner.formats.tables import read_table


def read(name, data):
    return read_bytes(data.encode() if isinstance(data, str) else data, name, loader_for(name))


def parts(name, data):
    return [(passage.location, passage.text) for passage in read(name, data).passages]


def saved(save):
    save(file := io.BytesIO())
    return file.getvalue()


def pdf(*pages):
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    for n, text in enumerate(pages):
        stream = f"BT /F1 12 Tf 72 720 Td ({text}) Tj ET" if text else "0 0 9 9 re f"
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents {5 + 2 * n} 0 R"
            " /Resources << /Font << /F1 3 0 R >> >> >>",
            f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream",
        ]
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    end = f"trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n"
    return f"{body}xref\n0 {size}\n{table}{end}".encode()


def locked(password):
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(pdf("Ferns like shade.")))
    writer.encrypt(password, "owner")
    return saved(writer.write)


def bomb():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed, packed.open("a.xml", "w") as part:
        for _ in range(101):
            part.write(bytes(2**20))
    return file.getvalue()


def test_markdown_follows_headings():
    text = (
        "---\ntitle: Help\n---\n# Returns\n\nWithin 30 days.\n\nKeep the box.\n\n<!-- ask legal -->\n\n"
        "## **Damaged** [plants](x.md)\n\n```\n# not a heading\n```\n\n## Closed on Sundays\n\nDelivery\n===\nTwo days."
    )
    assert parts("HELP.MD", text.replace("\n", "\r\n")) == [
        ("Returns", "title: Help\n\nWithin 30 days.\n\nKeep the box."),
        ("Returns > Damaged plants", "```\n# not a heading\n```"),
        ("Returns > Closed on Sundays", "Closed on Sundays"),
        ("Delivery", "Two days."),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1251"])
def test_text_in_any_encoding(encoding):
    text = "Доставка занимает два дня. Повреждённые растения мы заменяем бесплатно в течение месяца."
    assert parts("a.txt", text.encode(encoding)) == [("", text)]


def test_pasted_spaces_and_colour_codes_are_tidied():
    assert parts("a.txt", "\x1b[32mTwo\xa0days.\x1b[0m") == [("", "Two days.")]


def test_html_without_what_surrounds_the_text():
    page = """<title>Shop</title><style>p {}</style><div><nav><h2>Menu</h2><a href="/">Home</div><p>Welcome.
    <div role="navigation"><div>Up</div>Down</div><h1>Returns</h1><script>track()</script>
    <h2>Damaged <em>plants</em></h2><p>Send a photo &amp; wait.<br>We reply.<footer>Copyright</footer><p>Thanks."""
    assert parts("a.Html", page) == [
        ("Shop", "Welcome."),
        ("Returns > Damaged plants", "Send a photo & wait.\nWe reply.\nThanks."),
    ]


def test_pdf_by_page_and_its_textless_pages_are_named():
    document = read("a.pdf", pdf("First.", "", "Third.", "", "", ""))
    assert [passage[1:] for passage in document.passages] == [("page 1", "First."), ("page 3", "Third.")]
    assert "a.pdf has no text on pages 2 and 4 to 6" in document.warning


def test_pdf_that_only_forbids_editing_is_read():
    assert parts("a.pdf", locked("")) == [("page 1", "Ferns like shade.")]


def test_word_with_tables_and_tracked_changes():
    document = docx.Document()
    document.add_heading("Delivery", 1)
    paragraph = document.add_paragraph("It takes ")
    for change, text in (("w:del", "nine days."), ("w:ins", "two days.")):
        (tracked := OxmlElement(change)).append(paragraph.add_run(text)._r)
        paragraph._p.append(tracked)
    document.add_heading("Prices", 2)
    table = document.add_table(3, 3)
    for row, values in zip(table.rows, ["Zone Size Price", "North Small 4", " Large 9"], strict=True):
        for cell, value in zip(row.cells, values.split(" "), strict=True):
            cell.text = value
    table.cell(1, 0).merge(table.cell(2, 0))
    assert parts("a.docx", saved(document.save)) == [
        ("Delivery", "It takes two days."),
        (
            "Delivery > Prices",
            "Zone | Size | Price\n\nZone: North; Size: Small; Price: 4\n\nZone: North; Size: Large; Price: 9",
        ),
    ]


def test_csv_rows_keep_their_numbers_and_nothing_is_dropped():
    assert parts("a.csv", "Spring prices\n\nPlant;Price;Note\nFern;4,50;\n\nIvy;3;hardy;extra\nOak;9;tall\n") == [
        ("row 1", "Spring prices"),
        ("row 4", "Plant: Fern\nPrice: 4,50"),
        ("row 6", "Plant: Ivy\nPrice: 3\nNote: hardy\nextra"),
        ("row 7", "Plant: Oak\nPrice: 9\nNote: tall"),
    ]


def test_every_sheet_of_a_workbook():
    book = openpyxl.Workbook()
    for title, rows in {"Plants": [["Name", "Price"], ["Fern", 4.5]], "Notes": [["Closed in May"]]}.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    assert parts("a.XLSX", saved(book.save)) == [
        ("Plants > row 2", "Name: Fern\nPrice: 4.5"),
        ("Notes > row 1", "Closed in May"),
    ]


@pytest.mark.parametrize(
    ("name", "make", "why"),
    [
        ("scan.pdf", lambda: pdf("", ""), "If it is a scan"),
        ("locked.pdf", lambda: locked("secret"), "has a password"),
        ("cut.pdf", lambda: pdf("Text.")[:90], "is damaged"),
        ("cut.docx", lambda: b"PK\x03\x04 and no more", "is damaged"),
        ("cut.xlsx", lambda: b"PK\x03\x04 and no more", "cannot be read as an Excel file"),
        ("locked.docx", lambda: b"\xd0\xcf\x11\xe0" + bytes(99), "has a password"),
        ("bomb.docx", bomb, "unpacks to more than the limit of 100 MB"),
        ("bomb.xlsx", bomb, "unpacks to more than the limit of 100 MB"),
        ("huge.txt", lambda: b"a" * (20 * 2**20 + 1), "limit of 20 MB"),
        ("wide.csv", lambda: "a" * 50_000 + ",b,c\n" + "1,2,3\n" * 500, "limit of 20,000,000 characters"),
        ("noise.txt", lambda: random.Random(1).randbytes(4000), "not text"),
        ("empty.md", lambda: b" \n", "has no text"),
        ("app.html", lambda: b"<script>draw()</script>", "has no text"),
        ("photo.png", lambda: b"\x89PNG", "damaged"),
        ("photo.heic", lambda: b"ftypheic", "Save the picture as PNG"),
    ],
)
def test_what_gives_no_text_says_why(name, make, why, capsys):
    with pytest.raises(UnreadableDocument, match=f"^{name} .*{why}"):
        read(name, make())
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("sentence", ["Plant number {} likes the shade. ", "第{}号植物喜欢阴凉的地方。"])
def test_long_sections_are_cut_after_sentences_and_overlap(sentence):
    texts = [passage.text for passage in split("a", [Section("", "".join(map(sentence.format, range(500))))])]
    assert all(900 <= len(text) <= 1100 for text in texts[:-1])
    assert all(text.endswith(sentence.strip()[-1]) for text in texts)
    assert all(after[:40] in before[-100:] for before, after in pairwise(texts))


@pytest.mark.parametrize("seed", range(60))
def test_splitting_loses_no_text(seed):
    chance = random.Random(seed)
    gaps = chance.sample(["", " ", ". ", "。", "\n", "\n\n", ", ", "\r\n", " " * 2500], chance.randint(1, 4))
    # No letter comes twice, so each passage has one place in the text.
    letters = [chr(0x4E00 + n) for n in range(chance.choice([1, 300, 1300, 2100, 9000]))]
    often = chance.choice([0.001, 0.02, 0.3])
    text = "".join(letter + (chance.choice(gaps) if chance.random() < often else "") for letter in letters)
    whole, reached = "".join(text.split()), 0
    for passage in split("a", [Section("", text)]):
        assert 0 < len(passage.text) <= MAX_LENGTH
        piece = "".join(passage.text.split())
        start = whole.rindex(piece, 0, reached + len(piece))
        reached = max(reached, start + len(piece))
    assert reached == len(whole)


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Open daily.<br>Closed in May.<BR />Call&nbsp;us &amp; ask.", "Open daily.\nClosed in May.\nCall us & ask."),
        ("<details open>\n<summary>To Norway?</summary>\n\n    \n**No.**\n</details>", "To Norway?\n\n**No.**"),
        ("Pay <!-- ask\nlegal -->now.\n\n- Soon<!-- no -->\n\n<!--\n\n# Draft\n\n-->", "Pay now.\n\n- Soon"),
        ("<style>\np {}\n</style>\nHi ![A fern](data:image/png;base64,AAAA)", "Hi ![A fern]()"),
        ('<a href="https://a.example">Shop</a> <img src="a.png" alt="logo">', "[Shop](https://a.example) logo"),
        ("<del>$20</del> $15<sup>1</sup> on the 1<sup>st</sup>", "~~$20~~ $15^1 on the 1st"),
        ("| A | B |\n|---|---|\n| one<br>two | 3 |", "A | B\n\nA: one two; B: 3"),
        ("<table><tr><th>Zone<th>Fee<tr><td>North<td>4</table>", "Zone | Fee\n\nZone: North; Fee: 4"),
    ],
)
def test_html_inside_markdown_is_read_as_it_is_shown(written, shown):
    assert parts("a.md", written) == [("", shown)]


@pytest.mark.parametrize(
    "text",
    [
        "Type <your name>, <a number> or <code>, and write to <help@shop.example> or <https://shop.example>.",
        "Pots <10 cm and >5 cm, from R&D; see <b and c> too.",
        "Write `<br>` or ``<!-- a ` b -->`` or \\<br>.",
        "Like this:\n\n```html\n<h1>Hi</h1><!-- x -->&amp;\n```\n\n    <br>",
    ],
)
def test_code_and_what_only_looks_like_html_stay(text):
    assert parts("a.md", text) == [("", text)]


def test_html_headings_inside_markdown_are_followed():
    text = '<h1 align="center"><b>Help</b></h1>\nHello.\n\n<div>\n## Set <name><br>now\nDone.\n</div>'
    assert parts("a.md", text) == [("Help", "Hello."), ("Help > Set <name> now", "Done.")]


@pytest.mark.parametrize("name", ["a.md", "a.html"])
def test_every_passage_of_a_long_table_names_its_columns(name):
    top, row = {
        "a.md": ("| Plant | Fee |\n|---|---|\n", "| Fern {0} | {0} |\n"),
        "a.html": ("<table><tr><th>Plant<th>Fee", "<tr><td><p>Fern {0}</p><td>{0}"),
    }[name]
    *others, (_, last) = parts(name, top + "".join(map(row.format, range(200))))
    assert others and last.endswith("Plant: Fern 199; Fee: 199")


def test_cells_after_a_merged_one_get_no_wrong_label():
    page = "<table><tr><th>Zone<th>Fee<tr><td rowspan=2>North<td>4<tr><td>9<td>large</table><s>5</s> 10<sup>3</sup>"
    rows = "Zone: North; Fee: 4\n\nZone: North; Fee: 9; large"
    assert parts("a.html", page) == [("", f"Zone | Fee\n\n{rows}\n\n~~5~~ 10^3")]


def test_formatting_that_changes_what_word_says():
    document = docx.Document()
    paragraph = document.add_paragraph("Now ")
    for text, effect in (("$2", "strike"), ("0", "strike"), (" $15", "bold"), ("1", "superscript"), ("x", "hidden")):
        setattr(paragraph.add_run(text).font, effect, True)
    assert parts("a.docx", saved(document.save)) == [("", "Now ~~$20~~ $15^1")]


def workbook(*rows, merged=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    if merged:
        book.active.merge_cells(merged)
    return saved(book.save)


def test_formulas_with_no_saved_value_are_named(tmp_path):
    data = workbook(["Net", "Gross"], *([n, f"={n}*2"] for n in range(7)))
    said = "a.xlsx has formulas with no saved value, which are read as empty: B2, B3, B4, B5, B6 and 2 more."
    (tmp_path / "a.xlsx").write_bytes(data)
    assert said in read("a.xlsx", data).warning and said in read_table(tmp_path / "a.xlsx").warning
    with pytest.raises(UnreadableDocument, match="no saved value"):
        read("a.xlsx", workbook(["=1+1"]))


@pytest.mark.parametrize("cell", [b'<c r="A2"><f>1</f><v>0</v></c>', b'<c r="A2" t="str"><f>""</f><v></v></c>'])
def test_a_saved_value_needs_no_warning_even_if_it_is_empty(cell):
    with zipfile.ZipFile(io.BytesIO(workbook(["Net"]))) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</sheetData>", b'<row r="2">%b</row></sheetData>' % cell))
    assert read("a.xlsx", file.getvalue()).warning == ""


def test_a_merged_cell_counts_for_each_of_its_rows():
    data = workbook(["Plant", "Pot", "Fee"], ["Ivy", "S", 4], [None, "L", 9], [None, "M", 1], merged="A2:A3")
    assert [text for _, text in parts("a.xlsx", data)[1:]] == ["Plant: Ivy\nPot: L\nFee: 9", "Pot: M\nFee: 1"]


@pytest.mark.parametrize("name", ["a.csv", "a.txt", "a.md", "a.html"])
def test_a_guessed_encoding_is_warned_of(name):
    text = "Name;Preis\nMüller;4 €\n"
    assert "not saved as UTF-8" in read(name, text.encode("cp1252")).warning
    assert [read(name, text.encode(encoding)).warning for encoding in ("utf-8", "utf-8-sig", "utf-16")] == [""] * 3


def test_a_page_is_read_in_the_encoding_that_it_declares():
    document = read("a.html", '<meta charset="ISO-8859-1">Köln 4 €'.encode("cp1252"))
    assert (document.passages[0].text, document.warning) == ("Köln 4 €", "")


@pytest.mark.parametrize("piece", ["<a x=", "<!--", "<a x='", "</a ", "<?"])
def test_a_page_of_tags_that_never_end_keeps_what_came_before_and_says_so(piece):
    page = read("a.html", b"<p>Ferns &amp; palms</p>" + piece.encode() * 50_000)
    assert [passage.text for passage in page.passages] == ["Ferns & palms"] and page.warning


def test_the_table_has_the_formats_of_the_schema():
    settings = dict(Shape.of_file("agent.schema.json").settings_inside())
    assert sorted(FORMATS) == sorted(settings["rag", "documents", "loader"].get("enum"))


@pytest.mark.parametrize("loader", FORMATS)
def test_each_format_has_a_reader_and_names_of_its_own(loader):
    one = FORMATS[loader]
    assert callable(import_module(f"runner.formats.documents.{one.reader}").read)
    assert {loader_for(f"a{ending.upper()}") for ending in one.endings} == {loader}
    assert all(loader_for("a.txt", media_type) == loader for media_type in one.media_types)


def test_a_format_that_is_not_in_the_table_is_not_read(monkeypatch):
    monkeypatch.delitem(FORMATS, "html")
    with pytest.raises(UnreadableDocument, match="not of a kind that can be read"):
        read_bytes(b"<p>Ferns like shade.</p>", "a.html", "html")
