"""What is drawn in a Word file: text boxes, pictures, charts, SmartArt and objects from other programs."""

import re
from collections.abc import Callable, Iterator
from xml.etree.ElementTree import Element

from runner.formats.documents.office.blocks import Block, Paragraph, description_blocks, figure_blocks, link_blocks
from runner.formats.documents.office.context import Caveat
from runner.formats.documents.office.graphics import EMU_PER_INCH, graphic_blocks
from runner.formats.documents.office.package import Part
from runner.formats.documents.office.xml_tree import integer, is_true, value

_Size = tuple[float, float] | None
_POINTS = re.compile(r"(?<![\w-])(?:width|height): *(\d+(?:\.\d+)?)pt")


def drawing_blocks(
    element: Element, part: Part, read_text: Callable[[Element], list[Block]], inches: _Size = None
) -> Iterator[Block]:
    if "visibility:hidden" in (style := element.get("style", "")):
        return
    if len(points := _POINTS.findall(style)) == 2:
        inches = float(points[0]) / 72, float(points[1]) / 72
    if element.tag.startswith("v:"):
        yield from description_blocks(element.get("alt", ""))
    if (extent := element.find("wp:extent")) is not None:
        inches = integer(extent.get("cx")) / EMU_PER_INCH, integer(extent.get("cy")) / EMU_PER_INCH
    if (properties := element.find("wp:docPr")) is not None:
        if is_true(properties.get("hidden")):
            return
        description = description_blocks(properties.get("descr") or properties.get("title", ""))
        yield from link_blocks(description, part.address(value(properties, "a:hlinkClick", "r:id")))
    match element.tag:
        case "w:txbxContent":
            yield from read_text(element)
        case "a:blip" | "v:imagedata":
            name = part.linked(element.get("r:embed") or element.get("r:id")).name
            yield from figure_blocks(part.package.loader(name), inches)
        case "v:textpath" if text := element.get("string", "").strip():
            # WordArt, or a watermark such as DRAFT.
            yield Paragraph(text)
        case "o:OLEObject" | "w:objectEmbed" | "w:control":
            part.package.context.warn(Caveat.OBJECT)
        case "a:graphicData" if (blocks := graphic_blocks(element, part)) is not None:
            yield from blocks
        case _:
            for child in element:
                yield from drawing_blocks(child, part, read_text, inches)
