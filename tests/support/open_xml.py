"""Writes Word and PowerPoint files from pieces of their XML."""

import io
import posixpath
import zipfile

from runner.formats.documents.reader import read_bytes
from runner.formats.documents.registry import loader_for

OPEN_XML = "http://schemas.openxmlformats.org"
RELATIONSHIPS = f"{OPEN_XML}/officeDocument/2006/relationships"
_NAMESPACES = {
    "w": f"{OPEN_XML}/wordprocessingml/2006/main",
    "p": f"{OPEN_XML}/presentationml/2006/main",
    "m": f"{OPEN_XML}/officeDocument/2006/math",
    "a": f"{OPEN_XML}/drawingml/2006/main",
    "c": f"{OPEN_XML}/drawingml/2006/chart",
    "dgm": f"{OPEN_XML}/drawingml/2006/diagram",
    "wp": f"{OPEN_XML}/drawingml/2006/wordprocessingDrawing",
    "mc": f"{OPEN_XML}/markup-compatibility/2006",
    "r": RELATIONSHIPS,
    "v": "urn:schemas-microsoft-com:vml",
    "o": "urn:schemas-microsoft-com:office:office",
    "wps": "http://schemas.microsoft.com/office/word/2010/wordprocessingShape",
}
_WORD_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml"


def read(name, data):
    return read_bytes(data, name, loader_for(name))


def sections(name, data):
    return [(section.location, section.text) for section in read(name, data).sections if section.text]


def paragraphs(name, data):
    return [paragraph for _, text in sections(name, data) for paragraph in text.split("\n\n")]


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in parts.items():
            packed.writestr(name, content)
    return file.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as packed:
        return {name: packed.read(name) for name in packed.namelist()}


def xml(root, inside, attributes=""):
    declared = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in _NAMESPACES.items())
    return f'<?xml version="1.0" encoding="UTF-8"?><{root} {declared} {attributes}>{inside}</{root}>'


def relationships(part, links):
    """The part that holds another's links. Each is an id with a kind and a target."""
    rows = "".join(
        f'<Relationship Id="{name}" Type="{RELATIONSHIPS}/{kind}" Target="{target}"'
        + (' TargetMode="External"/>' if ":" in target else "/>")
        for name, (kind, target) in links.items()
    )
    folder, file = posixpath.split(part)
    content = f'<Relationships xmlns="{OPEN_XML}/package/2006/relationships">{rows}</Relationships>'
    return {posixpath.join(folder, "_rels", f"{file}.rels"): content}


def word_file(body, links=None, files=None, **parts):
    """`parts` gives the inside of styles, numbering, header and so on. A header's link has the id "header"."""
    roots = {"header": "w:hdr", "footer": "w:ftr"}
    types = {"document": "document.main"} | {kind: kind for kind in parts}
    overrides = "".join(
        f'<Override PartName="/word/{name}.xml" ContentType="{_WORD_TYPE}.{kind}+xml"/>' for name, kind in types.items()
    )
    return zipped(
        {
            "[Content_Types].xml": f'<Types xmlns="{OPEN_XML}/package/2006/content-types"><Default Extension="rels"'
            f' ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{overrides}</Types>',
            **relationships("", {"main": ("officeDocument", "word/document.xml")}),
            "word/document.xml": xml("w:document", f"<w:body>{body}</w:body>"),
            **relationships("word/document.xml", {kind: (kind, f"{kind}.xml") for kind in parts} | (links or {})),
            **{f"word/{kind}.xml": xml(roots.get(kind, f"w:{kind}"), inside) for kind, inside in parts.items()},
            **(files or {}),
        }
    )


def tags(**values):
    """tags(strike=1) is <w:strike w:val="1"/>."""
    return "".join(f'<w:{name} w:val="{value}"/>' for name, value in values.items())


def font(name):
    return f'<w:rFonts w:ascii="{name}" w:hAnsi="{name}"/>'


def run(content, properties="", **values):
    inside = content if content.startswith("<") else f'<w:t xml:space="preserve">{content}</w:t>'
    return f"<w:r><w:rPr>{properties}{tags(**values)}</w:rPr>{inside}</w:r>"


def paragraph(*contents, properties="", **values):
    inside = "".join(one if one.startswith("<") else run(one) for one in contents)
    return f"<w:p><w:pPr>{tags(**values)}{properties}</w:pPr>{inside}</w:p>"


def in_list(list_id, depth=0):
    return f"<w:numPr>{tags(ilvl=depth, numId=list_id)}</w:numPr>"


def item(text, list_id=1, depth=0):
    return paragraph(text, properties=in_list(list_id, depth))


def level(depth, system, template, start=1, more=""):
    return f'<w:lvl w:ilvl="{depth}">{tags(start=start, numFmt=system, lvlText=template)}{more}</w:lvl>'


def list_definition(number, *levels):
    return f'<w:abstractNum w:abstractNumId="{number}">{"".join(levels)}</w:abstractNum>'


def list_instance(number, definition, start=None):
    restart = "" if start is None else f'<w:lvlOverride w:ilvl="0">{tags(startOverride=start)}</w:lvlOverride>'
    return f'<w:num w:numId="{number}">{tags(abstractNumId=definition)}{restart}</w:num>'


def style(name, inside="", kind="paragraph", **values):
    start = f'<w:style w:type="{kind}" w:styleId="{name.title().replace(" ", "")}">'
    return f"{start}{tags(name=name, **values)}{inside}</w:style>"


def field(code, *result, form=""):
    saved = run('<w:fldChar w:fldCharType="separate"/>') if result else ""
    saved += "".join(one if one.startswith("<") else run(one) for one in result)
    return (
        run(f'<w:fldChar w:fldCharType="begin">{form and f"<w:ffData>{form}</w:ffData>"}</w:fldChar>')
        + run(f'<w:instrText xml:space="preserve"> {code} </w:instrText>')
        + saved
        + run('<w:fldChar w:fldCharType="end"/>')
    )


def cell(content, **values):
    inside = content if content.startswith("<") else paragraph(content)
    return f"<w:tc><w:tcPr>{tags(**values)}</w:tcPr>{inside}</w:tc>"


def row(*cells, **values):
    inside = "".join(one if one.startswith("<w:tc>") else cell(one) for one in cells)
    return f"<w:tr><w:trPr>{tags(**values)}</w:trPr>{inside}</w:tr>"


def table(*rows, widths=()):
    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    size = f'<w:tblW w:w="{sum(widths)}" w:type="dxa"/><w:tblLayout w:type="fixed"/>'
    return f"<w:tbl><w:tblPr>{size}</w:tblPr><w:tblGrid>{grid}</w:tblGrid>{''.join(rows)}</w:tbl>"


def math(name, *contents, **parts):
    """math("f", num="1", den="2") is a half."""

    def inside(one):
        return one if one.startswith("<") or not one else f"<m:r><m:t>{one}</m:t></m:r>"

    named = "".join(f"<m:{part}>{inside(one)}</m:{part}>" for part, one in parts.items())
    return f"<m:{name}>{''.join(map(inside, contents))}{named}</m:{name}>"


def chart(title, categories, series, code="General"):
    def points(values):
        count = f'<c:ptCount val="{len(values)}"/>'
        return count + "".join(
            f'<c:pt idx="{at}"><c:v>{one}</c:v></c:pt>' for at, one in enumerate(values) if one is not None
        )

    plotted = "".join(
        f"<c:ser><c:tx><c:strRef><c:f>A1</c:f><c:strCache>{points([name])}</c:strCache></c:strRef></c:tx>"
        f"<c:cat><c:strRef><c:f>A2</c:f><c:strCache>{points(categories)}</c:strCache></c:strRef></c:cat>"
        f"<c:val><c:numRef><c:f>B2</c:f><c:numCache><c:formatCode>{code}</c:formatCode>{points(values)}"
        "</c:numCache></c:numRef></c:val></c:ser>"
        for name, values in series.items()
    )
    heading = f"<c:title><c:tx><c:rich><a:p><a:r><a:t>{title}</a:t></a:r></a:p></c:rich></c:tx></c:title>"
    return xml(
        "c:chartSpace", f"<c:chart>{heading}<c:plotArea><c:barChart>{plotted}</c:barChart></c:plotArea></c:chart>"
    )
