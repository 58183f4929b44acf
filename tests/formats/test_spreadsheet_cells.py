"""What a cell shows, and what is hidden, in a spreadsheet among the documents."""

import datetime
import io
import zipfile

import PIL.Image
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.drawing.image import Image
from openpyxl.styles import Font
from openpyxl.utils.datetime import MAC_EPOCH
from openpyxl.worksheet.table import Table

from runner.formats.documents.content import Picture, RawDocument, UnreadableDocument
from runner.formats.documents.spreadsheet import read
from runner.formats.tables.rows import Cell
from runner.formats.tables.sheets import linked
from tests.support.office import convert
from tests.support.workbooks import document, rewritten, saved, texts, workbook

MAY = datetime.datetime(2026, 5, 1, 14, 5, 9)


def shown(value, code):
    return texts(workbook(["Item", "Value"], ["Ivy", value], formats={"B2": code}))[0].partition("Value: ")[2]


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (15, "0\\%", "15%"),
        (2.5, '0.0" kg"', "2.5 kg"),
        (0.15, '0%" off"', "15% off"),
        (1.005, "0.00", "1.01"),
        (-2.5, "0", "-3"),
        (-0.001, "0.00", "0.00"),
        (3, "0.0 days", "3.0 days"),
        (-1234.5, '_-[$£-809]* #,##0.00_-;\\-[$£-809]* #,##0.00_-;_-[$£-809]* "-"??_-;_-@_-', "-£1,234.50"),
        (12345678, "[>=10000000]##\\,##\\,##\\,##0;##,##0", "1,23,45,678"),
        (-5, '[>=1000]0,"K";0', "-5"),
        (2.97, "# ?/?", "3"),
        (9.999, "0.0E+00", "1.0E+01"),
        (0.1 + 0.2, "General", "0.3"),
        (0.00001, "General", "0.00001"),
        (123456789012, "General", "123456789012"),
        (42, "@", "42"),
        (42, ";;;", ""),
        (True, "0.00", "TRUE"),
        ("#DIV/0!", "0.00", "#DIV/0!"),
        (MAY, "d mmm yyyy h:mm AM/PM", "1 May 2026 2:05 PM"),
        (MAY, 'yyyy"年"m"月"d"日"', "2026年5月1日"),
        (0.35416666666, "hh:mm:ss", "08:30:00"),
        (1.5, "[h]:mm", "36:00"),
        (1, "yyyy-mm-dd", "1900-01-01"),
        (1e300, "yyyy-mm-dd", "1E+300"),
        # These follow the viewer's settings, or another calendar.
        (MAY, "mm-dd-yy", "2026-05-01"),
        (MAY, "m/d/yy h:mm", "2026-05-01 14:05"),
        (MAY, "[$-F800]dddd\\,\\ mmmm\\ dd\\,\\ yyyy", "2026-05-01"),
        (MAY, "[$-411]ggge/m/d", "2026-05-01"),
    ],
)
def test_number_formats(value, code, text):
    assert shown(value, code) == text


@pytest.mark.parametrize("setting", [{"epoch": MAC_EPOCH}, {"iso_dates": True}])
def test_other_ways_of_storing_a_date(setting):
    book = workbook(["Item", "Day"], ["Ivy", MAY], formats={"B2": "d mmm yyyy hh:mm"})
    for name, value in setting.items():
        setattr(book, name, value)
    assert texts(book) == ["Item: Ivy; Day: 1 May 2026 14:05"]


def square(side):
    PIL.Image.new("RGB", (side, side)).save(file := io.BytesIO(), "PNG")
    return Image(file)


def dressed():
    """A workbook with something of everything that changes what is seen."""
    price = CellRichText(
        TextBlock(InlineFont(strike=True), "£20"), " £15 a m", TextBlock(InlineFont(vertAlign="superscript"), "2")
    )
    book = workbook(
        ["Plant", "Margin", "Price", "Since", "Form"],
        ["Turf", 0.41, price, MAY, "Order here"],
        ["Oak", 0.42, 9],
        ["Elm", 0.43, 7],
        formats={"D2": "d mmm yyyy", "C3": '"£"0.00'},
    )
    sheet = book.active
    sheet.title, sheet["E2"].hyperlink, sheet["C3"].font = "Prices", "https://shop.example/form", Font(strike=True)
    sheet.column_dimensions["B"].hidden = sheet.row_dimensions[4].hidden = True
    for title, state in (("Stock", "visible"), ("Costs", "hidden"), ("Wages", "veryHidden")):
        (sheet := book.create_sheet(title)).sheet_state = state
        for row in ([title, "Count"], ["Ivy", 1], ["Fern", 2]):
            sheet.append(row)
    stock = book["Stock"]
    stock.auto_filter.ref, stock.row_dimensions[3].hidden = "A1:B3", True
    stock.auto_filter.add_filter_column(0, ["Ivy"])
    return book


def check_dressed(data, name):
    assert texts(data, name) == [
        "Plant: Turf; Price: ~~£20~~ £15 a m^2; Since: 1 May 2026; Form: [Order here](https://shop.example/form)",
        "Plant: Oak; Price: ~~£9.00~~",
        "Stock: Ivy; Count: 1",
        "Stock: Fern; Count: 2",
    ]
    said = "left out: column B of 'Prices', row 4 of 'Prices', the sheet 'Costs' and the sheet 'Wages'."
    assert said in document(data, name).warning


def test_what_is_hidden_is_left_out_and_what_a_filter_hides_is_not():
    check_dressed(data := saved(dressed()), "a.xlsx")
    assert "filter" not in document(data).warning


def test_strict_open_xml():
    strict = b"http://purl.oclc.org/ooxml/"
    changes = [
        (b"http://schemas.openxmlformats.org/spreadsheetml/2006/", strict + b"spreadsheetml/"),
        (b"http://schemas.openxmlformats.org/officeDocument/2006/", strict + b"officeDocument/"),
    ]
    check_dressed(rewritten(saved(dressed()), *changes), "a.xlsx")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["xls", "ods"])
def test_the_same_in_other_kinds_of_workbook(tmp_path, kind):
    (book := dressed()).active.add_image(square(400), "G1")
    book.save(source := tmp_path / "a.xlsx")
    check_dressed(data := convert([source], kind, tmp_path)[0].read_bytes(), f"a.{kind}")
    content = read(RawDocument(data, "a"))
    has_picture = any(isinstance(part, Picture) for part in content.sections)
    assert has_picture if kind == "ods" else "pictures, which are not read" in content.warning


@pytest.mark.parametrize("how", ["buttons", "table", "group"])
def test_rows_that_may_only_be_folded_away_are_read_and_pointed_out(how):
    sheet = (book := workbook(["Plant", "Price"], ["Ivy", 4], ["Oak", 9])).active
    sheet.row_dimensions[3].hidden = True
    if how == "buttons":
        sheet.auto_filter.ref = "A1:B3"
    elif how == "table":
        sheet.add_table(Table(displayName="Prices", ref="A1:B3"))
    else:
        sheet.row_dimensions[3].outlineLevel = 1
    assert "Plant: Oak; Price: 9" in texts(book) and "which are read: row 3." in document(book).warning


def test_links_by_formula_ticks_and_escaped_characters():
    book = workbook(["Form", "Ready", "Note"], ['=HYPERLINK("https://shop.example/f","Form")', "ü", "One_x000D_\ntwo"])
    book.active["B2"].font, book.active["C2"].hyperlink = Font(name="Wingdings"), "file:///C:/private/notes.docx"
    data = rewritten(saved(book), (b'<c r="A2">', b'<c r="A2" t="str">'), (b"</f><v></v>", b"</f><v>Form</v>"))
    assert texts(data) == ["Form: [Form](https://shop.example/f); Ready: ✓; Note: One; two"]


def packed(**parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return file.getvalue()


def ods(rows, styles=""):
    """As a library writes one."""
    spaces = {
        "office": "office",
        "table": "table",
        "text": "text",
        "style": "style",
        "number": "datastyle",
        "draw": "drawing",
    }
    declared = " ".join(
        f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for key, name in spaces.items()
    )
    content = f"""<office:document-content {declared}><office:automatic-styles>{styles}</office:automatic-styles>
        <office:body><office:spreadsheet><table:table table:name="A">{rows}</table:table></office:spreadsheet>
        </office:body></office:document-content>"""
    return packed(mimetype="application/vnd.oasis.opendocument.spreadsheet", **{"content.xml": content})


def ods_row(*cells, times=1):
    return f'<table:table-row table:number-rows-repeated="{times}">{"".join(cells)}</table:table-row>'


def ods_cell(text, more=""):
    return f"<table:table-cell {more}><text:p>{text}</text:p></table:table-cell>"


def test_an_ods_file_that_leaves_the_formatting_to_its_reader():
    styles = """<number:percentage-style style:name="p"><number:number number:decimal-places="1"
        number:min-integer-digits="1"/><number:text>%</number:text></number:percentage-style>
        <style:style style:name="c" style:family="table-cell" style:data-style-name="p"/>
        <number:date-style style:name="d" number:automatic-order="true"><number:month/><number:day/></number:date-style>
        <style:style style:name="e" style:family="table-cell" style:data-style-name="d"/>"""
    day = ods_cell("05/01", 'table:style-name="e" office:value-type="date" office:date-value="2026-05-01"')
    rate = ods_cell("0.15", 'table:style-name="c" office:value-type="float" office:value="0.15"')
    box = "<table:shapes><draw:custom-shape><text:p>Closed in May</text:p></draw:custom-shape></table:shapes>"
    empty = ods_row('<table:table-cell table:number-columns-repeated="16384"/>', times=10**9)
    rows = (
        box + ods_row(ods_cell("Plant"), ods_cell("Off"), ods_cell("Day")) + ods_row(ods_cell("Ivy"), rate, day) + empty
    )
    assert texts(ods(rows, styles), "a.ods") == ["Plant: Ivy; Off: 15.0%; Day: 2026-05-01", "Closed in May"]


def test_a_picture_on_a_sheet_is_handed_on_unless_it_is_a_logo():
    book = workbook(["Plant"], ["Ivy"])
    for side in (400, 40):
        book.active.add_image(square(side), "D1")
    pictures = [part for part in read(RawDocument(saved(book), "a.xlsx")).sections if isinstance(part, Picture)]
    assert [PIL.Image.open(io.BytesIO(picture.load())).size for picture in pictures] == [(400, 400)]


def test_exports_that_are_only_named_xls():
    assert texts("Plant\tPrice\nIvy\t4\n".encode("utf-16"), "a.xls") == ["Plant: Ivy; Price: 4"]
    page = "<html><table><tr><th>Plant<th>Price<tr><td>Ivy<td>4</table>"
    assert "Plant: Ivy; Price: 4" in texts(page, "a.xls")[0]


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (b"\xd0\xcf\x11\xe0" + bytes(600) + "EncryptedPackage".encode("utf-16-le"), "has a password"),
        (packed(**{"content.xml": "?", "META-INF/manifest.xml": "<manifest:encryption-data/>"}), "has a password"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "is damaged"),
        (b'<?xml version="1.0"?>\n<Workbook/>', "is really an XML file"),
        (packed(**{"Index/Document.iwa": "?"}), "Numbers"),
        (packed(**{"notes.txt": "?"}), "is not a spreadsheet"),
        (
            ods(ods_row(ods_cell("a", 'table:number-columns-repeated="999999"'), times=10**9)),
            "limit of 5,000,000 cells",
        ),
        (ods(ods_row(ods_cell("<text:span>" * 5000 + "</text:span>" * 5000))), "is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named_with_its_cause(data, why):
    with pytest.raises(UnreadableDocument, match=f"^a.xls .*{why}"):
        document(data, "a.xls")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Name;Price\nMüller;4 €\n", "cp1252"),
        ("Name;Price\nŁukasz Wałęsa;12 zł\n", "cp1250"),
        ("Name;Price\n田中さん;1200円\n", "cp932"),
        ("Name;Price\nPeña;£12\n", "utf-16-le"),
    ],
)
def test_a_csv_file_in_an_older_encoding(text, encoding):
    assert texts(text.encode(encoding), "a.csv") == ["Name: {}; Price: {}".format(*text.splitlines()[1].split(";"))]


def test_a_linked_number_keeps_the_format_that_a_batch_writes_back():
    (cell := Cell("£5.00", 5)).own_format = "£0.00"
    copy = linked(cell, "https://shop.example/")
    assert (copy.link, copy.own_format, cell.link) == ("https://shop.example/", "£0.00", "")
