import pytest

from tests.support.office import convert
from tests.support.open_xml import OPEN_XML, chart, paragraphs, read, relationships, sections, xml, zipped

INCH = 914_400
_TYPE = "application/vnd.openxmlformats-officedocument.presentationml"


def text(content, properties="", depth=0, formatting="", link=""):
    run = f"<a:r><a:rPr {formatting}>{link}</a:rPr><a:t>{content}</a:t></a:r>"
    return f'<a:p><a:pPr lvl="{depth}">{properties}</a:pPr>{run}</a:p>'


def frame(box, tag="a:xfrm"):
    x, y, width, height = (int(side * INCH) for side in box)
    return f'<{tag}><a:off x="{x}" y="{y}"/><a:ext cx="{width}" cy="{height}"/></{tag}>'


def shape(content, box=None, placeholder=None, attributes="", list_style=""):
    role = "" if placeholder is None else f"<p:ph {placeholder}/>"
    names = f'<p:nvSpPr><p:cNvPr id="2" name="" {attributes}/><p:cNvSpPr/><p:nvPr>{role}</p:nvPr></p:nvSpPr>'
    inside = f"<a:bodyPr/><a:lstStyle>{list_style}</a:lstStyle>{content if content.startswith('<') else text(content)}"
    return f"<p:sp>{names}<p:spPr>{frame(box) if box else ''}</p:spPr><p:txBody>{inside}</p:txBody></p:sp>"


def graphic(kind, inside):
    names = '<p:nvGraphicFramePr><p:cNvPr id="3" name=""/><p:cNvGraphicFramePr/><p:nvPr/></p:nvGraphicFramePr>'
    data = f'<a:graphic><a:graphicData uri="{OPEN_XML}/drawingml/2006/{kind}">{inside}</a:graphicData></a:graphic>'
    return f"<p:graphicFrame>{names}{frame((1, 2, 6, 3), 'p:xfrm')}{data}</p:graphicFrame>"


def page(root, shapes, attributes="", more=""):
    return xml(root, f"<p:cSld><p:spTree>{shapes}</p:spTree></p:cSld>{more}", attributes)


def presentation(*slides, hidden=(), notes="", layout="", files=None):
    """The slides' files are numbered backwards, as after they were dragged into another order."""
    names = [f"slides/slide{len(slides) - at}.xml" for at in range(len(slides))]
    order = "".join(f'<p:sldId id="{256 + at}" r:id="s{at}"/>' for at in range(len(slides)))
    masters = '<p:sldMasterIdLst><p:sldMasterId id="2147483648" r:id="master"/></p:sldMasterIdLst>'
    bullets = '<p:txStyles><p:bodyStyle><a:lvl1pPr><a:buChar char="•"/></a:lvl1pPr></p:bodyStyle></p:txStyles>'
    layouts = '<p:sldLayoutIdLst><p:sldLayoutId id="2147483649" r:id="layout"/></p:sldLayoutIdLst>'
    to_master, to_layout = (
        {"master": ("slideMaster", "/ppt/master.xml")},
        {"layout": ("slideLayout", "/ppt/layout.xml")},
    )
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{OPEN_XML}/package/2006/content-types"><Override'
        f' PartName="/ppt/presentation.xml" ContentType="{_TYPE}.presentation.main+xml"/></Types>',
        **relationships("", {"main": ("officeDocument", "ppt/presentation.xml")}),
        "ppt/presentation.xml": xml(
            "p:presentation", f'{masters}<p:sldIdLst>{order}</p:sldIdLst><p:sldSz cx="{10 * INCH}" cy="{8 * INCH}"/>'
        ),
        **relationships("ppt/presentation.xml", {f"s{at}": ("slide", one) for at, one in enumerate(names)} | to_master),
        "ppt/layout.xml": page("p:sldLayout", layout),
        **relationships("ppt/layout.xml", to_master),
        "ppt/master.xml": page("p:sldMaster", "", more=layouts + bullets),
        **relationships("ppt/master.xml", to_layout),
        "ppt/notes.xml": page("p:notes", notes),
    }
    for at, (name, shapes) in enumerate(zip(names, slides, strict=True)):
        parts[f"ppt/{name}"] = page("p:sld", shapes, 'show="0"' if at + 1 in hidden else "")
        links = {"form": ("hyperlink", "https://shop.example/form"), "chart": ("chart", "../chart.xml")} | to_layout
        parts |= relationships(f"ppt/{name}", links | ({} if at else {"notes": ("notesSlide", "../notes.xml")}))
    return zipped(parts | (files or {}))


def deck():
    numbered = '<a:buAutoNum type="arabicPeriod" startAt="3"/>'
    steps = text("Pack", numbered) + text("Tape", '<a:buAutoNum type="alphaLcParenR"/>', 1) + text("Send", numbered)
    rows = [
        [("Zone", ""), ("Size", ""), ("Fee", "")],
        [("North", 'rowSpan="2"'), ("S", ""), ("4", "")],
        [("", 'vMerge="1"'), ("Free", 'gridSpan="2"'), ("", 'hMerge="1"')],
    ]
    cells = ("".join(f"<a:tc {span}><a:txBody>{text(one)}</a:txBody></a:tc>" for one, span in row) for row in rows)
    grid = f'<a:gridCol w="{2 * INCH}"/>' * 3
    table = f"<a:tbl><a:tblGrid>{grid}</a:tblGrid>" + "".join(f'<a:tr h="{INCH}">{row}</a:tr>' for row in cells)
    form = text("this form", link='<a:hlinkClick r:id="form"/>') + text("$20", formatting='strike="sngStrike"')
    return presentation(
        shape(form, (1, 6, 8, 1)) + shape(steps, (1, 2, 8, 3)) + shape("Returns", (1, 0, 8, 1), 'type="title"'),
        shape("Our margin is 60%", (1, 1, 8, 1)),
        graphic("table", f"{table}</a:tbl>"),
        graphic("chart", '<c:chart r:id="chart"/>'),
        files={"ppt/chart.xml": chart("Returns", ["May", "June"], {"Ivy": [15, 20]})},
        hidden=[2],
        notes=shape("Mention the box.", (1, 5, 5, 3), 'type="body" idx="1"') + shape("1", None, 'type="sldNum"'),
    )


def assert_is_the_deck(name, data):
    assert sections(name, data) == [
        (
            "slide 1: Returns",
            "Returns\n\n3. Pack\n\n  a) Tape\n\n4. Send\n\n[this form](https://shop.example/form)\n\n~~$20~~",
        ),
        ("slide 1: Returns > Speaker notes", "Mention the box."),
        ("slide 3", "Zone | Size | Fee\n\nZone: North; Size: S; Fee: 4\n\nZone: North; Size: Free; Fee: Free"),
        ("slide 4", "[Chart: Returns]\n\nMay; Ivy: 15\n\nJune; Ivy: 20"),
    ]
    assert read(name, data).warning == f"{name} has hidden slides, which are left out: 2."


def test_slides_in_shown_order_with_lists_links_tables_and_notes():
    assert_is_the_deck("a.pptx", deck())


@pytest.mark.slow
def test_slides_read_alike_when_libreoffice_saves_them(tmp_path):
    (source := tmp_path / "a.pptx").write_bytes(deck())
    [saved] = convert([source], "odp", tmp_path / "saved")
    assert_is_the_deck(saved.name, saved.read_bytes())


def test_columns_are_read_one_after_the_other():
    boxes = {"$9": (5.5, 3, 4, 3), "Basic": (0.5, 2, 4, 1), "Pro": (5.5, 2, 4, 1), "$4": (0.5, 3, 4, 3)}
    slide = "".join(shape(*one) for one in boxes.items()) + shape("Per month", (0.5, 7, 9, 0.5))
    assert paragraphs("a.pptx", presentation(slide)) == ["Basic", "$4", "Pro", "$9", "Per month"]


def test_labels_stay_with_the_values_beside_them():
    pairs = [("Mon", "9"), ("Tue", "10"), ("Wed", "11")]
    slide = "".join(
        shape(one, (1 + 5 * x, 1 + y, 2, 0.8)) for y, pair in enumerate(pairs) for x, one in enumerate(pair)
    )
    assert paragraphs("a.pptx", presentation(slide)) == ["Mon", "9", "Tue", "10", "Wed", "11"]


def test_placeholders_take_their_place_and_bullets_from_the_layout():
    plain = "<a:lvl1pPr><a:buNone/></a:lvl1pPr>"
    layout = shape("Click", (1, 1, 8, 1), 'idx="2"', list_style=plain) + shape("Click", (1, 3, 8, 3), 'idx="1"')
    slide = shape("Point", None, 'idx="1"') + shape("Lead", None, 'idx="2"') + shape("Ferns", None, 'type="ftr"')
    found = sections("a.pptx", presentation(slide, slide, layout=layout + shape("Prices are net", (1, 7, 8, 1))))
    assert found[1:] == [("slide 2", "Lead\n\n- Point"), ("Slide background", "Ferns\n\nPrices are net")]


def test_a_value_is_read_as_its_label_on_the_chart_shows_it():
    labels = '<c:dLbls><c:numFmt formatCode="0%" sourceLinked="0"/><c:showVal val="1"/></c:dLbls></c:barChart>'
    files = {"ppt/chart.xml": chart("Returns", ["May"], {"Ivy": [0.15]}).replace("</c:barChart>", labels)}
    data = presentation(graphic("chart", '<c:chart r:id="chart"/>'), files=files)
    assert paragraphs("a.pptx", data)[1] == "May; Ivy: 15%"


def test_groups_charts_and_shapes_that_are_not_shown():
    names = f'<p:nvGrpSpPr><p:cNvPr id="4" name=""/></p:nvGrpSpPr><p:grpSpPr>{frame((1, 6, 8, 1))}</p:grpSpPr>'
    slide = f"<p:grpSp>{names}{shape('then', (3, 0, 1, 1))}{shape('first', (0, 0, 1, 1))}</p:grpSp>"
    slide += shape("Hidden", (1, 1, 1, 1), attributes='hidden="1"') + shape("To do", (11, 1, 1, 1))
    slide += graphic("chart", '<c:chart r:id="chart"/>')
    data = presentation(slide, files={"ppt/chart.xml": chart("Sales", ["May"], {"Ivy": ["4.4000000000000004"]})})
    assert paragraphs("a.pptx", data) == ["[Chart: Sales]", "May; Ivy: 4.4", "first", "then"]
    assert "text beside a slide" in read("a.pptx", data).warning


def test_a_member_of_a_group_that_is_beside_the_slide_is_left_out():
    # The group is drawn at twice the size of its own coordinates.
    own = f'<a:chOff x="{20 * INCH}" y="0"/><a:chExt cx="{7 * INCH}" cy="{INCH}"/></a:xfrm>'
    place = frame((1, 1, 14, 2)).replace("</a:xfrm>", own)
    names = f'<p:nvGrpSpPr><p:cNvPr id="4" name=""/></p:nvGrpSpPr><p:grpSpPr>{place}</p:grpSpPr>'
    data = presentation(f"<p:grpSp>{names}{shape('Shown', (20, 0, 1, 1))}{shape('Draft', (26, 0, 1, 1))}</p:grpSp>")
    assert paragraphs("a.pptx", data) == ["Shown"] and "text beside a slide" in read("a.pptx", data).warning
