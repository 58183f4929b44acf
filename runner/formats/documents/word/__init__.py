"""Reads a Word file, a section to a heading."""

from runner.formats.documents.content import Content, RawDocument
from runner.formats.documents.office.blocks import Block, page_content
from runner.formats.documents.office.context import ReadContext
from runner.formats.documents.office.package import Package
from runner.formats.documents.office.xml_tree import is_on
from runner.formats.documents.word.body import BodyReader


def read(document: RawDocument) -> Content:
    package = Package(context := ReadContext(document))
    main = package.main_part("word/document.xml")
    if (body := package.xml(main.name).find("w:body")) is None:
        raise ValueError("Not a Word document.")
    settings = main.related_root("settings")
    reader = BodyReader(main, settings, body)
    blocks = reader.blocks(body, main)

    # A file keeps the headers of first and even pages when they are turned off.
    sections = list(body.iter("w:sectPr"))
    shown = {
        "default": True,
        "first": any(is_on(section.find("w:titlePg")) for section in sections),
        "even": is_on(settings.find("w:evenAndOddHeaders")),
    }

    def margin(tag: str) -> list[Block]:
        links = (link for section in sections for link in section.findall(tag))
        used = dict.fromkeys(link.get("r:id") for link in links if shown.get(link.get("type", "default"), True))
        return [block for part in map(main.linked, used) for block in reader.blocks(part.root, part)]

    context.in_margin = True
    return page_content(blocks, margin("w:headerReference"), margin("w:footerReference"), context)
