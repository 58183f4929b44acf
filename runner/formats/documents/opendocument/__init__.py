"""Reads OpenDocument text, a section to a heading, and slides and drawings, a section to a page."""

from xml.etree.ElementTree import Element

from runner.formats.documents.content import Content, RawDocument, UnreadableDocument
from runner.formats.documents.office.blocks import Block, page_content
from runner.formats.documents.office.context import ReadContext
from runner.formats.documents.office.package import Package
from runner.formats.documents.office.slides import slide_content
from runner.formats.documents.office.xml_tree import children, find
from runner.formats.documents.opendocument.body import BodyReader
from runner.formats.documents.opendocument.pages import slides
from runner.formats.documents.opendocument.styles import Styles
from runner.formats.wording import has_password

_MANIFEST = "META-INF/manifest.xml"


def read(document: RawDocument) -> Content:
    package = Package(context := ReadContext(document))
    if _MANIFEST in package and b"encryption-data" in package.read(_MANIFEST):
        raise UnreadableDocument(has_password(document.source))
    content = package.xml("content.xml")
    shared = package.optional_xml("styles.xml") if "styles.xml" in package else Element("")
    # Each of the two parts has styles of its own, whose names may be the same.
    reader, master_reader = (BodyReader(package, Styles(shared, root), root) for root in (content, shared))
    masters = {one.get("name"): one for one in children(shared.find("office:master-styles"), "style:master-page")}
    for kind, noun in (("presentation", "slide"), ("drawing", "page")):
        if (pages := find(content, f"office:body/office:{kind}")) is not None:
            return slide_content(slides(pages, masters, reader, master_reader), context, noun)
    if (text := find(content, "office:body/office:text")) is None:
        raise ValueError("Not text, slides or a drawing.")
    body = reader.blocks(text)

    # A file keeps the page styles that nothing uses.
    names = reader.styles.page_styles(text)
    for name in names:
        if name in masters and (following := masters[name].get("next-style-name")) and following not in names:
            names.append(following)
    used = [masters[name] for name in names if name in masters] or list(masters.values())[:1]

    def margin(kind: str) -> list[Block]:
        parts = (part for master in used for part in master if part.tag.partition(":")[2].startswith(kind))
        return [block for part in parts if part.get("display") != "false" for block in master_reader.blocks(part)]

    context.in_margin = True
    return page_content(body, margin("header"), margin("footer"), context)
