import pytest

from runner.formats.documents import word
from runner.formats.documents.content import Picture, RawDocument, UnreadableDocument
from tests.support.open_xml import (
    OPEN_XML,
    cell,
    chart,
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
    read,
    row,
    run,
    sections,
    style,
    table,
    tags,
    unzipped,
    word_file,
    xml,
    zipped,
)


def shown(*body, **parts):
    return paragraphs("a.docx", word_file("".join(body), **parts))


def warning(*body, **parts):
    return read("a.docx", word_file("".join(body), **parts)).warning


def symbol(name, code):
    return run(f'<w:sym w:font="{name}" w:char="{code}"/>')


def drawing(graphic, description="", inches=3):
    size = f'<wp:extent cx="{int(inches * 914400)}" cy="{int(inches * 914400)}"/>'
    inside = (
        f'{size}<wp:docPr id="1" descr="{description}"/><a:graphic><a:graphicData>{graphic}</a:graphicData></a:graphic>'
    )
    return f"<w:drawing><wp:inline>{inside}</wp:inline></w:drawing>"


@pytest.mark.parametrize(
    "micro",
    [
        symbol("Symbol", "F06D"),
        symbol("Symbol", "006D"),
        run("\uf06d", font("Symbol")),
        run("m", font("Symbol")),
        run("m", rStyle="Greek"),
        field(r'SYMBOL 109 \f "Symbol" \s 12'),
    ],
)
def test_a_symbol_font_character_is_read_as_shown(micro):
    styles = style("Base", f"<w:rPr>{font('Symbol')}</w:rPr>", "character") + style(
        "Greek", "", "character", basedOn="Base"
    )
    document = read("a.docx", word_file(paragraph("50 ", micro, "g"), styles=styles))
    assert (document.text, document.warning) == ("50 µg", "")


def test_ticks_and_crosses_and_signs_that_are_not_known():
    ticks = symbol("Wingdings", "F0FC"), run("ûþ", font("Wingdings")), run("P", font("Wingdings 2"))
    assert shown(paragraph(*ticks)) == ["✓✗☑✓"]
    assert "signs in a font that is not known" in warning(paragraph("Press ", symbol("Webdings", "F0F5")))
    assert "they are a guess" in warning(paragraph("50 \uf06dg"))


SQUARE = math("sSup", e="b", sup="2")


@pytest.mark.parametrize(
    ("contents", "text"),
    [
        (
            ["x=", math("f", num=math("e", "-b±", math("rad", deg="", e=math("e", SQUARE, "-4ac"))), den="2a")],
            "x=(-b±√(b^2-4ac))/(2a)",
        ),
        (["1", math("f", num="1", den="2")], "1 1/2"),
        ([math("sSup", e="e", sup="x+1"), "y"], "e^(x+1) y"),
        ([math("sSup", e=math("d", e="a+b"), sup="10")], "(a+b)^10"),
        ([math("rad", deg="5", e="x")], "(x)^(1/5)"),
        (
            [math("nary", naryPr='<m:chr m:val="∑"/>', sub="i=1", sup="n", e=math("sSub", e="x", sub="i"))],
            "∑_(i=1)^n x_i",
        ),
        ([math("func", fName="sin", e="2x")], "sin(2x)"),
        ([math("d", dPr='<m:begChr m:val="|"/><m:endChr m:val="|"/>', e="x")], "|x|"),
        ([math("m", *(math("mr", math("e", a), math("e", b)) for a, b in ("12", "34")))], "1, 2; 3, 4"),
        ([math("f", num="weight", den=math("sSup", e="height", sup="2"))], "weight/(height^2)"),
    ],
)
def test_an_equation_is_read_on_one_line(contents, text):
    assert shown(paragraph(math("oMathPara", math("oMath", *contents)))) == [text]


def test_list_numbers_with_levels_restarts_and_overrides():
    levels = [
        level(0, "upperRoman", "Article %1"),
        level(1, "decimalZero", "%1.%2", more=tags(isLgl=1)),
        level(2, "lowerLetter", "(%3)", 26, tags(lvlRestart=0)),
    ]
    numbering = list_definition(0, *levels) + list_instance(1, 0) + list_instance(2, 0) + list_instance(3, 0, start=9)
    items = [(1, 1), (1, 2), (1, 0), (1, 2), (2, 0), (3, 0), (3, 1), (3, 0), (0, 0)]
    assert [text.strip() for text in shown(*(item("x", *one) for one in items), numbering=numbering)] == [
        "1.01 x", "(z) x", "Article II x", "(aa) x", "Article III x", "Article IX x", "9.01 x", "Article X x", "x",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("system", "number", "label"),
    [
        ("ordinal", 22, "22nd"),
        ("cardinalText", 121, "One hundred twenty-one"),
        ("ordinalText", 12, "Twelfth"),
        ("ordinalText", 40, "Fortieth"),
        ("upperRoman", 1994, "MCMXCIV"),
        ("chineseCounting", 21, "二十一"),
        ("decimalEnclosedCircle", 3, "③"),
        ("russianLower", 3, "в"),
        ("hebrew1", 15, "טו"),
        ("upperLetter", 10**11, "100000000000"),
    ],
)
def test_systems_of_numbering(system, number, label):
    numbering = list_definition(0, level(0, system, "%1", number)) + list_instance(1, 0)
    assert shown(item("x"), numbering=numbering) == [f"{label} x"]


def test_a_sublist_that_restarts_every_level_leaves_the_count_above_it():
    restarts = "".join(f'<w:lvlOverride w:ilvl="{at}">{tags(startOverride=1)}</w:lvlOverride>' for at in range(2))
    numbering = list_definition(0, level(0, "decimal", "%1."), level(1, "decimal", "%2.")) + list_instance(1, 0)
    numbering += f'<w:num w:numId="2">{tags(abstractNumId=0)}{restarts}</w:num>'
    texts = shown(item("x"), item("x"), item("x", 2, 1), item("x"), numbering=numbering)
    assert texts == ["1. x", "2. x", "  1. x", "3. x"]


def test_a_large_first_letter_belongs_to_its_word():
    assert shown(paragraph("F", properties='<w:framePr w:dropCap="drop"/>'), paragraph("erns")) == ["Ferns"]


def test_an_unknown_system_of_numbering_is_warned_of():
    numbering = list_definition(0, level(0, "bahtText", "%1")) + list_instance(1, 0)
    assert "numbering that is not known" in warning(item("x"), numbering=numbering)


def test_numbers_come_through_styles_and_skip_what_is_not_shown():
    linked = (
        level(0, "decimal", "%1.", more=tags(pStyle="Clause")),
        level(1, "decimal", "%1.%2", more=tags(pStyle="Part")),
    )
    numbering = list_definition(0, tags(numStyleLink="Legal")) + list_definition(1, tags(styleLink="Legal"), *linked)
    styles = style("Clause", f"<w:pPr><w:numPr>{tags(numId=1)}</w:numPr></w:pPr>") + style("Part", basedOn="Clause")
    assert shown(
        paragraph("Scope", pStyle="Clause"),
        paragraph(f"<w:del>{run('Gone')}</w:del>", pStyle="Clause", properties="<w:rPr><w:del/></w:rPr>"),
        paragraph("Plants", pStyle="Part"),
        paragraph("Aside", pStyle="Clause", properties=in_list(0)),
        paragraph(pStyle="Clause"),
        paragraph("Fees", pStyle="Clause"),
        numbering=numbering + list_instance(1, 0),
        styles=styles,
    ) == ["1. Scope", "  1.1 Plants", "Aside", "2.", "3. Fees"]


def test_bullets_are_dashes_unless_they_say_something():
    glyphs = [("\uf0b7", "Symbol"), ("o", "Courier New"), ("\uf0fc", "Wingdings"), ("\uf0fb", "Wingdings")]
    levels = [level(at, "bullet", one, more=f"<w:rPr>{font(name)}</w:rPr>") for at, (one, name) in enumerate(glyphs)]
    texts = shown(*(item("x", 1, at) for at in range(4)), numbering=list_definition(0, *levels) + list_instance(1, 0))
    assert texts == ["- x", "  - x", "    ✓ x", "      ✗ x"]


def test_notes_are_numbered_as_shown_and_follow_their_paragraph():
    def notes(kind, *texts):
        return "".join(f'<w:{kind} w:id="{at}">{paragraph(text)}</w:{kind}>' for at, text in enumerate(texts, 7))

    own = run('<w:footnoteReference w:customMarkFollows="1" w:id="9"/><w:t>*</w:t>')
    assert shown(
        paragraph("$5", run('<w:footnoteReference w:id="8"/>', vertAlign="superscript"), " or $6", own),
        paragraph("Free", run('<w:footnoteReference w:id="7"/>'), run('<w:endnoteReference w:id="7"/>')),
        footnotes=notes("footnote", "Members.", "Net.", "* Gross.", "Never referred to."),
        endnotes=notes("endnote", "See terms."),
    ) == ["$5[^1] or $6*", "[^1]: Net.", "* Gross.", "Free[^2][^i]", "[^2]: Members.", "[^i]: See terms."]


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (field("SEQ Table", "1") + field("SEQ Figure") + field(r"SEQ Table \* ROMAN"), "11II"),
        (field("AUTONUM") + '<w:fldSimple w:instr="AUTONUM"/>', "1.2."),
        (field(r"REF _Ref1 \r \h", "4.2"), "4.2"),
        (field("IF", "yes").replace(" IF ", f" IF </w:instrText></w:r>{field('REF a', '9')}<w:r><w:instrText>"), "yes"),
        (field("FORMCHECKBOX", form=f"<w:checkBox>{tags(default=1, checked=0)}</w:checkBox>"), "☐"),
        (field("FORMCHECKBOX", form="<w:checkBox><w:checked/></w:checkBox>"), "☒"),
        (field("FORMDROPDOWN", form=f"<w:ddList>{tags(result=1, listEntry='S')}{tags(listEntry='L')}</w:ddList>"), "L"),
        (field("MACROBUTTON NoMacro [Your name]"), "[Your name]"),
        (field(r"EQ \f(1,\r(2))"), "1/(√2)"),
        (run("a") + field('XE "index entry"') + field("SET fee 9", "9"), "a"),
        (f"<w:sdt><w:sdtPr>{tags(alias='Size')}</w:sdtPr><w:sdtContent>{run('Large')}</w:sdtContent></w:sdt>", "Large"),
        (run("50 µg net", caps=1), "50 µG NET"),
        (run("1") + run("st", vertAlign="superscript") + run(" 2") + run("n", vertAlign="superscript"), "1st 2^n"),
        (run("10") + run("1", vertAlign="superscript") + run("2", vertAlign="superscript"), "10^12"),
        (run("10") + run("3", position=6) + run(" m", position=1), "10^3 m"),
        (run("101") + run("2", vertAlign="subscript"), "101_2"),
    ],
)
def test_what_word_draws_by_itself(content, text):
    assert shown(paragraph(content)) == [text]


def test_formatting_is_inherited_from_styles_and_can_be_turned_off():
    styles = style("Internal", "<w:rPr><w:vanish/></w:rPr>") + style("Margin", basedOn="Internal")
    styles += style("Old", "<w:rPr><w:strike/></w:rPr>", "character") + style("Loop", basedOn="Loop")
    assert shown(
        paragraph("Cost is 4. ", run("Shown.", vanish=0), pStyle="Margin"),
        paragraph(run("$20 ", rStyle="Old"), run("$15", rStyle="Old", strike="false"), pStyle="Loop"),
        styles=styles,
    ) == ["Shown.", "~~$20~~ $15"]


HEAD = row("Plant", "Pot", "Fee")


@pytest.mark.parametrize(
    ("rows", "lines"),
    [
        ([row("Ivy", "", "4")], ["Plant: Ivy; Fee: 4"]),
        ([row("L", "9", gridBefore=1)], ["Pot: L; Fee: 9"]),
        ([row(cell("Any", gridSpan=2), "4")], ["Plant: Any; Pot: Any; Fee: 4"]),
        ([row(cell("Any", hMerge="restart"), cell("", hMerge="continue"), "4")], ["Plant: Any; Pot: Any; Fee: 4"]),
        (
            [row("Ivy", "S", cell("4", vMerge="restart")), row("L", cell("old", vMerge="continue"), gridBefore=1)],
            ["Plant: Ivy; Pot: S; Fee: 4", "Pot: L; Fee: 4"],
        ),
        ([row("Oak", "L", "9", **{"del": 1}), row("Ivy", "S", "4")], ["Plant: Ivy; Pot: S; Fee: 4"]),
        ([row("Ivy", "S", paragraph("4") + paragraph("200"))], ["Plant: Ivy; Pot: S; Fee: 4 / 200"]),
    ],
)
def test_each_value_stays_under_its_own_heading(rows, lines):
    assert shown(table(HEAD, *rows)) == ["Plant | Pot | Fee", *lines]


def test_a_border_that_is_out_of_line_moves_no_value():
    rows = row("Plant", cell("Pot", gridSpan=2), "Fee"), row("Ivy", "S", cell("4", gridSpan=2))
    assert shown(table(*rows, widths=[2000, 1900, 100, 2000]))[1] == "Plant: Ivy; Pot: S; Fee: 4"


def test_a_header_of_two_rows_of_which_one_is_marked():
    top = row(cell("Zone", vMerge="restart"), cell("Fee", gridSpan=2), tblHeader=1)
    lines = shown(table(top, row(cell("", vMerge="continue"), "Adult", "Child"), row("North", "9", "4")))
    assert lines[1:] == ["Zone: North; Fee / Adult: 9; Fee / Child: 4"]


def test_a_marked_header_and_a_table_that_only_lays_out_the_page():
    prices = table(row("Size", "Fee", tblHeader=1), row("S", "4"))
    page = table(
        row(
            paragraph("Prices", pStyle="Heading1") + prices, paragraph("Hours", pStyle="Heading1") + paragraph("9 to 5")
        )
    )
    assert sections("a.docx", word_file(page)) == [("Prices", "Size | Fee\n\nSize: S; Fee: 4"), ("Hours", "9 to 5")]


@pytest.mark.parametrize(
    "link",
    [
        f'<w:hyperlink r:id="form" w:anchor="top">{run("this ")}{run("form", b=1)}</w:hyperlink>',
        field(r'HYPERLINK "https://shop.example/form" \l "top" \o "A tip"', "this ", "form"),
        f'<w:fldSimple w:instr="HYPERLINK https://shop.example/form#top">{run("this form")}</w:fldSimple>',
    ],
)
def test_a_link_keeps_its_address(link):
    inner = f'<w:hyperlink w:anchor="_Toc1">{run(" below")}</w:hyperlink>'
    texts = shown(paragraph("Fill in ", link, inner), links={"form": ("hyperlink", "https://shop.example/form")})
    assert texts == ["Fill in [this form](https://shop.example/form#top) below"]


def test_strict_open_xml():
    numbering = list_definition(0, level(0, "decimal", "%1.")) + list_instance(1, 0)
    parts = unzipped(
        word_file(item("Half is") + paragraph(math("oMath", math("f", num="1", den="2"))), numbering=numbering)
    )
    for kind in ("wordprocessingml", "officeDocument", "drawingml"):
        old, new = f"{OPEN_XML}/{kind}/2006/".encode(), f"http://purl.oclc.org/ooxml/{kind}/".encode()
        parts = {name: content.replace(old, new) for name, content in parts.items()}
    assert b"purl.oclc.org" in parts["word/document.xml"]
    assert paragraphs("a.docx", zipped(parts)) == ["1. Half is", "1/2"]


@pytest.mark.parametrize("target", ["media/gone.png", "NULL", "../NULL", "file:///C:/gone.png"])
def test_a_link_to_a_missing_picture(target):
    body = paragraph("See ", run(drawing('<a:blip r:embed="picture"/>', "A fern")))
    document = read("a.docx", word_file(body, {"picture": ("image", target)}))
    assert (document.text, document.warning) == ("See\n\n[Picture: A fern]", "")


def test_a_missing_or_damaged_part_is_told_and_the_rest_is_read():
    for files in ({}, {"word/notes.xml": "<broken"}):
        body = paragraph("Free", run('<w:footnoteReference w:id="1"/>'))
        document = read("a.docx", word_file(body, {"notes": ("footnotes", "notes.xml")}, files))
        assert document.text == "Free[^1]" and "a part that is missing or damaged" in document.warning


def test_pictures_are_handed_on_once_and_icons_are_not():
    used = [("photo", 3), ("photo", 3), ("icon", 0.2)]
    body = paragraph("Care", pStyle="Heading1")
    body += paragraph(*(run(drawing(f'<a:blip r:embed="{name}"/>', inches=size)) for name, size in used))
    links, files = {name: ("image", f"/{name}.png") for name, _ in used}, {f"{name}.png": name for name, _ in used}
    parts = word.read(RawDocument(word_file(body, links, files), "a.docx")).sections
    assert [(one.location, one.load()) for one in parts if isinstance(one, Picture)] == [("Care", b"photo")]


def test_a_text_box_is_read_once():
    box = f"<w:txbxContent>{paragraph('Closed in May')}</w:txbxContent>"
    copies = f'<mc:Choice Requires="wps">{drawing(box)}</mc:Choice><mc:Fallback><w:pict>{box}</w:pict></mc:Fallback>'
    assert shown(paragraph("Open ", run(f"<mc:AlternateContent>{copies}</mc:AlternateContent>"), "daily")) == [
        "Open daily",
        "Closed in May",
    ]


def test_charts_and_smartart():
    texts = {"top": "", "b": "Ship", "a": "Order", "c": "Pay"}
    points = "".join(
        f'<dgm:pt modelId="{name}" type="{"node" if text else "doc"}"><dgm:t><a:p><a:r><a:t>{text}</a:t></a:r></a:p>'
        "</dgm:t></dgm:pt>"
        for name, text in texts.items()
    )
    lines = [("top", "b", 1), ("top", "a", 0), ("a", "c", 0)]
    points += "".join(f'<dgm:cxn srcId="{a}" destId="{b}" srcOrd="{at}"/>' for a, b, at in lines)
    files = {"word/d.xml": xml("dgm:dataModel", points)}
    files["word/c.xml"] = chart("Returns", ["May", "June"], {"Ivy": [0.15, 0.2], "Oak": [None, 0.05]}, "0%")
    assert shown(
        paragraph(run(drawing('<dgm:relIds r:dm="d"/>')), run(drawing('<c:chart r:id="c"/>'))),
        links={"d": ("diagramData", "d.xml"), "c": ("chart", "c.xml")},
        files=files,
    ) == ["- Order", "  - Pay", "- Ship", "[Chart: Returns]", "May; Ivy: 15%", "June; Ivy: 20%; Oak: 5%"]


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.html", "<p>Two days</p>"), ("a.dat", r"{\rtf1 Two days}"), ("a.docx", word_file(paragraph("Two days")))],
    ids=["html", "rtf", "docx"],
)
def test_a_file_inside_the_text(name, content):
    body = paragraph("Delivery"), '<w:altChunk r:id="chunk"/>', paragraph("Thanks")
    texts = shown(*body, links={"chunk": ("aFChunk", f"/{name}")}, files={name: content})
    assert texts == ["Delivery", "Two days", "Thanks"]


@pytest.mark.parametrize(
    "number", [["Page ", field("PAGE", "2")], ["- ", field("PAGE"), " -"], [field("PAGE", "2"), " | Page"]]
)
def test_headers_and_footers_are_read_once_without_page_numbers(number):
    links = '<w:headerReference w:type="first" r:id="header"/><w:footerReference w:type="default" r:id="footer"/>'
    section = f"<w:sectPr>{links}</w:sectPr>"
    parts = {"header": paragraph("Cover"), "footer": paragraph("Valid to 2030") + paragraph(*number)}
    body = paragraph("Text", properties=section) + section
    assert sections("a.docx", word_file(body, **parts)) == [("", "Text"), ("Page footer", "Valid to 2030")]
    with_cover = body.replace("</w:sectPr>", "<w:titlePg/></w:sectPr>")
    assert ("Page header", "Cover") in sections("a.docx", word_file(with_cover, **parts))


@pytest.mark.parametrize(
    ("content", "told"),
    [
        (run('<w:object><o:OLEObject ProgID="Equation.3"/></w:object>'), "an object from another program"),
        (run('<w:commentReference w:id="0"/>'), "comments, which are left out"),
        (field("REF total"), "fields with no saved text"),
        (run('<w:fldChar w:fldCharType="begin"/>') + run("lost"), "missing or damaged"),
    ],
)
def test_the_owner_is_told_what_was_not_read(content, told):
    assert told in warning(paragraph("Text"), paragraph(content))


def compound_file(stream):
    return b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(504) + stream.encode("utf-16-le") + bytes(99)


ENTITIES = xml("w:document", f"<w:body>{paragraph('&a;')}</w:body>").replace("?>", '?><!DOCTYPE d [<!ENTITY a "b">]>')


@pytest.mark.parametrize(
    ("name", "data", "why"),
    [
        ("a.docx", compound_file("EncryptedPackage"), r"a.docx has a password\. "),
        ("a.docx", compound_file("WordDocument"), "a.docx is in Word's old .doc format"),
        ("a.pptx", compound_file("PowerPoint Document"), "a.pptx is in PowerPoint's old .ppt format"),
        ("a.docx", word_file("<w:sdt>" * 200 + "</w:sdt>" * 200), "more than the limit of 150 deep"),
        ("a.docx", zipped({"word/document.xml": ENTITIES}), "is damaged"),
        (
            "a.docx",
            word_file(table(row("a", "b"), row(cell("x" * 100_000, gridSpan=10**9)))),
            "limit of 20,000,000 characters",
        ),
    ],
    ids=["password", "doc", "ppt", "depth", "entities", "span"],
)
def test_what_cannot_be_read_is_named_with_its_cause(name, data, why):
    with pytest.raises(UnreadableDocument, match=why):
        read(name, data)
