import pytest

from runner.formats.documents.content import UnreadableDocument
from tests.support.open_xml import paragraphs, read, sections, zipped

_NAMES = {name: name for name in ("office", "text", "table", "style", "form", "chart")}
_NAMES |= {"draw": "drawing", "svg": "svg-compatible", "number": "datastyle"}
NAMESPACES = " ".join(f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{one}:1.0"' for key, one in _NAMES.items())


def content(body, styles="", kind="text"):
    return (
        f'<office:document-content {NAMESPACES} xmlns:xlink="http://www.w3.org/1999/xlink">'
        f"<office:automatic-styles>{styles}</office:automatic-styles>"
        f"<office:body><office:{kind}>{body}</office:{kind}></office:body></office:document-content>"
    )


def shown(body, styles="", files=None):
    return paragraphs("a.odt", zipped({"content.xml": content(body, styles), **(files or {})}))


def p(text):
    return f"<text:p>{text}</text:p>"


def cell(text, attributes=""):
    return f"<table:table-cell {attributes}>{p(text)}</table:table-cell>"


def row(*cells, attributes=""):
    return f"<table:table-row {attributes}>{''.join(cells)}</table:table-row>"


def test_what_is_hidden_deleted_or_a_comment_is_left_out():
    styles = (
        '<style:style style:family="text" style:name="A"><style:text-properties text:display="none"/></style:style>'
    )
    styles += '<style:style style:family="text" style:name="B" style:parent-style-name="A"/>'
    body = f"<text:tracked-changes><text:deletion>{p('nine')}</text:deletion></text:tracked-changes>"
    body += f'<text:section text:display="none">{p("Draft")}</text:section>'
    body += p('Not this<text:hidden-paragraph text:is-hidden="true"/>')
    body += p(
        f'Two\n  <text:span text:style-name="B">or 3 </text:span>days<office:annotation>{p("No")}</office:annotation>'
    )
    assert shown(body, styles) == ["Two days"]


def test_lists_go_on_restart_and_have_items_without_a_number():
    def listed(*items, attributes=""):
        inside = "".join(f"<text:list-item {more}>{one}</text:list-item>" for one, more in items)
        return f'<text:list text:style-name="L" {attributes}>{inside}</text:list>'

    styles = '<text:list-style style:name="L"><text:list-level-style-number text:level="1" style:num-format="a"'
    styles += ' style:num-suffix=")"/></text:list-style>'
    body = listed((p("x") + p("more"), ""), attributes='xml:id="first"')
    body += listed((p("x"), 'text:start-value="27"'))
    body += listed((p("x"), ""), attributes='text:continue-numbering="true"')
    body += listed((p("x"), ""), attributes='text:continue-list="first"')
    assert shown(body, styles) == ["a) x", "more", "aa) x", "ab) x", "b) x"]


def test_repeated_cells_and_rows():
    rows = row(*map(cell, ["Plant", "May", "June", "July"]))
    rows += row(cell("Ivy"), cell("", 'table:number-columns-repeated="2"'), cell("4"))
    rows += row(cell("Oak"), cell("9", 'table:number-columns-repeated="3"'))
    rows += row(cell("", 'table:number-columns-repeated="999999"'), attributes='table:number-rows-repeated="999999999"')
    assert shown(f"<table:table>{rows}</table:table>")[1:] == [
        "Plant: Ivy; July: 4",
        "Plant: Oak; May: 9; June: 9; July: 9",
    ]
    endless = row(cell("a"), cell("b"), attributes='table:number-rows-repeated="999999999"')
    with pytest.raises(UnreadableDocument, match="limit of 20,000,000 characters"):
        shown(f"<table:table>{endless}</table:table>")


def test_forms_frames_and_charts():
    box = '<form:checkbox xml:id="c" form:label="Insured" form:current-state="checked"/>'
    body = f"<office:forms><form:form>{box}</form:form></office:forms>" + p('<draw:control draw:control="c"/>')
    body += p(f"<draw:frame><draw:text-box>{p('Closed in May')}</draw:text-box></draw:frame>Hours")
    body += p('<draw:frame><draw:image xlink:href="gone.png"/><svg:desc>A fern</svg:desc></draw:frame>')
    body += p('<draw:frame><draw:object xlink:href="./Object 1"/><draw:image xlink:href="copy"/></draw:frame>')
    values = f"<table:table>{row(cell(''), cell('Ivy'))}{row(cell('May'), cell('0.15'))}</table:table>"
    values += '<chart:series chart:style-name="S" chart:values-cell-range-address="local-table.$B$2:.$B$2"/>'
    styles = '<style:style style:name="S" style:data-style-name="N"/><number:percentage-style style:name="N">'
    styles += '<number:number number:decimal-places="0"/><number:text>%</number:text></number:percentage-style>'
    chart = content(f"<chart:chart><chart:title>{p('Sales')}</chart:title>{values}</chart:chart>", styles, "chart")
    assert shown(body, files={"Object 1/content.xml": chart}) == [
        "☒ Insured", "Hours", "Closed in May", "[Picture: A fern]", "[Chart: Sales]", "May; Ivy: 15%",
    ]  # fmt: skip


def test_a_drawing_is_read_page_by_page_from_the_top():
    boxes = "".join(
        f'<draw:custom-shape svg:x="1cm" svg:y="{top}" svg:width="5cm" svg:height="1cm">{p(text)}</draw:custom-shape>'
        for top, text in (("2in", "Ship"), ("3cm", "Order"))
    )
    data = zipped(
        {"content.xml": content(f"<draw:page/><draw:page><draw:g>{boxes}</draw:g></draw:page>", kind="drawing")}
    )
    assert sections("a.odg", data) == [("page 2", "Order\n\nShip")]


def test_a_password_is_named():
    data = zipped({"content.xml": b"\x93\x01", "META-INF/manifest.xml": "<manifest><encryption-data/></manifest>"})
    with pytest.raises(UnreadableDocument, match=r"a\.odt has a password"):
        read("a.odt", data)


def test_text_beside_a_slide_is_left_out_and_the_owner_is_told():
    def box(text, x=0, y=0, place=""):
        place = place or f'svg:x="{x}cm" svg:y="{y}cm"'
        return f'<draw:custom-shape {place} svg:width="5cm" svg:height="1cm">{p(text)}</draw:custom-shape>'

    shapes = box("Partly", 26, 1) + box("Right", 29, 1) + box("Left", -6, 1) + box("Below", 1, 17) + box("Above", 1, -2)
    shapes += f"<draw:g>{box('Grouped', 1, 5)}{box('Draft', 30, 5)}</draw:g>"
    shapes += box("Turned", place='draw:transform="rotate (3.14159) translate (30cm 10cm)"')
    styles = (
        f'<office:document-styles {NAMESPACES} xmlns:fo="urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0">'
        '<office:automatic-styles><style:page-layout style:name="L"><style:page-layout-properties fo:page-width="28cm"'
        ' fo:page-height="16cm"/></style:page-layout></office:automatic-styles><office:master-styles><style:master-page'
        ' style:name="M" style:page-layout-name="L"/></office:master-styles></office:document-styles>'
    )
    page = content(f'<draw:page draw:master-page-name="M">{shapes}</draw:page>', kind="presentation")
    data = zipped({"content.xml": page, "styles.xml": styles})
    assert sorted(paragraphs("a.odp", data)) == ["Grouped", "Partly", "Turned"]
    assert read("a.odp", data).warning == "a.odp has text beside a slide, which is left out."
