"""Reads the pages of an OpenDocument presentation or drawing."""

import cmath
import re
from collections.abc import Iterable, Iterator
from functools import partial
from xml.etree.ElementTree import Element

from runner.formats.documents.office.blocks import Block, Paragraph
from runner.formats.documents.office.context import Caveat
from runner.formats.documents.office.reading_order import Box, Shape, in_reading_order
from runner.formats.documents.office.slides import ShapeFilter, Slide, on_slide
from runner.formats.documents.office.xml_tree import all_text
from runner.formats.documents.opendocument.body import BodyReader
from runner.formats.documents.opendocument.styles import inches

_MARGINS = ("header", "footer", "date-time")
_ROTATION = re.compile(r"rotate ?\((-?\d{1,3}(?:\.\d+)?)\)")
_TRANSLATION = re.compile(r"translate ?\((\S+) (\S+)\)")


def slides(
    pages: Element, masters: dict[str | None, Element], reader: BodyReader, master_reader: BodyReader
) -> Iterator[Slide]:
    context, unread_masters = reader.context, dict(masters)
    context.in_margin = True
    declared = {(one.tag, one.get("name")): all_text(one) for one in pages if one.tag.endswith("-decl")}
    for number, page in enumerate(pages.findall("draw:page"), 1):
        settings = reader.styles.settings("drawing-page", page.get("style-name"))
        if settings.get("visibility") == "hidden":
            context.hidden_slides.append(number)
            continue
        size = reader.styles.page_sizes.get(page.get("master-page-name"), (0, 0))
        repeated = _read((one for one in page if one.get("class") in _MARGINS), reader)
        for kind in _MARGINS:
            text = declared.get((f"presentation:{kind}-decl", page.get(f"use-{kind}-name")))
            if text and settings.get(f"display-{kind}") != "false":
                repeated.append(Paragraph(text))
        if settings.get("background-objects-visible") != "false":
            master = unread_masters.pop(page.get("master-page-name"), Element(""))
            drawn = (one for one in master if not one.get("class"))
            repeated += _read(drawn, master_reader, partial(on_slide, size=size))
        if page.find("annotation") is not None or page.find("office:annotation") is not None:
            context.warn(Caveat.COMMENT)
        spoken = (one for notes in page.findall("presentation:notes") for one in notes)
        body = (one for one in page if one.get("class") not in ("title", "page-number", *_MARGINS))
        yield Slide(
            number,
            _read((one for one in page if one.get("class") == "title"), reader),
            _read(body, reader, partial(on_slide, size=size, context=context)),
            _read((one for one in spoken if one.get("class") in (None, "notes")), reader),
            repeated,
        )


def _read(elements: Iterable[Element], reader: BodyReader, keep: ShapeFilter = list) -> list[Block]:
    hidden = reader.styles.hidden_layers
    shapes = (one for one in elements if one.tag.startswith("draw:") and one.get("layer") not in hidden)
    blocks = ((one, _read(one, reader, keep) if one.tag == "draw:g" else reader.shape_blocks(one)) for one in shapes)
    return in_reading_order(keep(Shape(_box(one), held) for one, held in blocks))


def _box(shape: Element) -> Box:
    if shape.tag in ("draw:g", "draw:a") and (boxes := [_box(one) for one in shape if one.tag.startswith("draw:")]):
        left, top = min(box.left for box in boxes), min(box.top for box in boxes)
        right, bottom = max(box.left + box.width for box in boxes), max(box.top + box.height for box in boxes)
        return Box(left, top, right - left, bottom - top)
    # A shape that is turned has its place in its transform.
    moved = _TRANSLATION.search(shape.get("transform", ""))
    x, y = moved.groups() if moved else (shape.get("x") or shape.get("x1"), shape.get("y") or shape.get("y1"))
    width, height = inches(shape.get("width")), inches(shape.get("height"))
    if "x2" in shape.attrib:
        width, height = inches(shape.get("x2")) - inches(x), inches(shape.get("y2")) - inches(y)
    # It turns about its first corner, which may be off the slide while the rest is on it.
    turned = _ROTATION.search(shape.get("transform", ""))
    turn = cmath.rect(1, -float(turned[1])) if turned else 1
    corners = [complex(inches(x), inches(y)) + complex(dx, dy) * turn for dx in (0, width) for dy in (0, height)]
    xs, ys = [one.real for one in corners], [one.imag for one in corners]
    return Box(min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys))
