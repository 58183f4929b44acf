"""Reads a PowerPoint file, a section to a slide and one to its speaker notes."""

from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from itertools import islice
from xml.etree.ElementTree import Element

from runner.formats.documents.content import Content, RawDocument
from runner.formats.documents.office.blocks import Block, description_blocks, figure_blocks, link_blocks
from runner.formats.documents.office.context import Caveat, ReadContext
from runner.formats.documents.office.drawing_text import text_blocks
from runner.formats.documents.office.graphics import EMU_PER_INCH, graphic_blocks
from runner.formats.documents.office.package import Package, Part
from runner.formats.documents.office.reading_order import Box, Shape, in_reading_order
from runner.formats.documents.office.slides import ShapeFilter, Slide, on_slide, slide_content
from runner.formats.documents.office.tables import HEADER_FILL, TableCell, table_blocks
from runner.formats.documents.office.xml_tree import children, find, integer, is_true, value

_SHAPES = {"p:sp", "p:pic", "p:graphicFrame", "p:grpSp", "p:cxnSp"}
_TITLES, _MARGINS = ("title", "ctrTitle"), ("ftr", "hdr", "dt", "sldNum")


def read(document: RawDocument) -> Content:
    package = Package(context := ReadContext(document))
    main = package.main_part("ppt/presentation.xml")
    if (root := package.xml(main.name)).tag != "p:presentation":
        raise ValueError("Not a presentation.")
    return slide_content(_Presentation(main, root).slides(), context)


class _Template(Part):
    """A layout or a master."""

    @cached_property
    def placeholders(self) -> dict[str, dict[str | None, Element]]:
        """By role, then by index."""
        found: dict[str, dict[str | None, Element]] = {}
        for shape in _shapes(self):
            found.setdefault(_role(shape), {}).setdefault(value(shape[0], "p:nvPr/p:ph", "idx"), shape)
        return found


class _Presentation:
    def __init__(self, main: Part, root: Element) -> None:
        self._main, self._root, self._context = main, root, main.package.context
        self._size = [integer(value(root, "p:sldSz", side)) for side in ("cx", "cy")]
        self._templates: dict[str, _Template] = {}
        self._drawn: set[str] = set()

    def slides(self) -> Iterator[Slide]:
        first = integer(self._root.get("firstSlideNum"), 1)
        for number, entry in enumerate(children(self._root.find("p:sldIdLst"), "p:sldId"), first):
            part = self._main.linked(entry.get("r:id"))
            if is_true(part.root.get("show", "1")):
                yield self._slide(number, part)
            else:
                self._context.hidden_slides.append(number)

    def _slide(self, number: int, part: Part) -> Slide:
        slide, templates, placed = Slide(number, [], [], [], []), self._templates_of(part), []
        keep = partial(on_slide, size=self._size, context=self._context)
        for element in _shapes(part):
            shape, kind = _shape(element, part, templates, keep), _placeholder_type(element)
            if kind in _TITLES:
                slide.title.extend(shape.blocks)
            elif kind in _MARGINS:
                slide.repeated.extend(shape.blocks if kind != "sldNum" else [])
            else:
                placed.append(shape)
        slide.body.extend(in_reading_order(keep(placed)))
        for above, template in zip([part, *templates], templates, strict=False):
            if not is_true(above.root.get("showMasterSp", "1")):
                break
            if template.name not in self._drawn:
                self._drawn.add(template.name)
                drawn = (_shape(one, template, []) for one in _shapes(template) if _placeholder(one) is None)
                slide.repeated.extend(in_reading_order(on_slide(drawn, self._size)))
        if notes := part.related("notesSlide"):
            spoken = (one for one in _shapes(notes) if _placeholder_type(one) not in (*_MARGINS, "sldImg"))
            slide.notes.extend(block for one in spoken for block in _shape(one, notes, []).blocks)
        if part.targets("comments"):
            self._context.warn(Caveat.COMMENT)
        return slide

    def _templates_of(self, part: Part) -> list[_Template]:
        """A slide's layout and its master."""
        templates: list[_Template] = []
        for kind in ("slideLayout", "slideMaster"):
            if found := part.related(kind):
                templates.append(part := self._templates.setdefault(found.name, _Template(found.package, found.name)))
        return templates


def _shapes(part: Part) -> list[Element]:
    tree = find(part.root, "p:cSld/p:spTree")
    return [] if tree is None else [one for one in tree if one.tag in _SHAPES and len(one)]


def _placeholder(shape: Element) -> Element | None:
    # A shape's first child has its name and role, whatever kind it is.
    return find(shape[0], "p:nvPr/p:ph")


def _placeholder_type(shape: Element) -> str:
    return "" if (placeholder := _placeholder(shape)) is None else placeholder.get("type", "body")


def _role(shape: Element) -> str:
    """The kind of placeholder on a master that a shape goes by."""
    kind = _placeholder_type(shape)
    return "title" if kind in _TITLES else kind if kind in ("", *_MARGINS) else "body"


def _ancestors(shape: Element, templates: list[_Template]) -> list[Element]:
    """The placeholders on the layout and the master from which a shape takes its place and its bullets."""
    if (placeholder := _placeholder(shape)) is None:
        return []
    found = []
    for template in templates:
        alike = template.placeholders.get(_role(shape), {})
        found += [alike[index]] if (index := placeholder.get("idx")) in alike else list(islice(alike.values(), 1))
    return found


def _box(shapes: list[Element]) -> Box:
    for shape in shapes:
        for path in ("p:spPr/a:xfrm", "p:grpSpPr/a:xfrm", "p:xfrm"):
            if (frame := find(shape, path)) is not None:
                sides = (("a:off", "x"), ("a:off", "y"), ("a:ext", "cx"), ("a:ext", "cy"))
                return Box(*(integer(value(frame, tag, name)) for tag, name in sides))
    return Box(0, 0, 0, 0)


def _shape(element: Element, part: Part, templates: list[_Template], keep: ShapeFilter = list) -> Shape:
    ancestors, properties = _ancestors(element, templates), find(element[0], "p:cNvPr")
    box = _box([element, *ancestors])
    if properties is not None and is_true(properties.get("hidden")):
        return Shape(box, [])
    blocks = description_blocks("" if properties is None else properties.get("descr") or properties.get("title", ""))
    if element.tag == "p:grpSp":
        keep = partial(_kept_in_group, element, keep)
        members = (_shape(one, part, templates, keep) for one in element if one.tag in _SHAPES and len(one))
        blocks += in_reading_order(keep(members))
    elif (graphic := find(element, "a:graphic/a:graphicData")) is not None:
        blocks += _graphic(graphic, part)
    else:
        inherited = [find(one, "p:txBody/a:lstStyle") for one in ancestors]
        inherited += [find(one.root, f"p:txStyles/p:{_role(element)}Style") for one in templates]
        text = text_blocks(element.find("p:txBody"), part, inherited)
        blocks = text or blocks
        for path in ("p:blipFill/a:blip", "p:spPr/a:blipFill/a:blip"):
            if link := value(element, path, "r:embed"):
                inches = (box.width / EMU_PER_INCH, box.height / EMU_PER_INCH) if box.width else None
                blocks += figure_blocks(part.package.loader(part.linked(link).name), inches)
    return Shape(box, link_blocks(blocks, part.address(value(properties, "a:hlinkClick", "r:id"))))


def _kept_in_group(group: Element, keep: ShapeFilter, members: Iterable[Shape]) -> list[Shape]:
    """A group has coordinates of its own, and `keep` takes those around it."""
    frame, outer = find(group, "p:grpSpPr/a:xfrm"), _box([group])
    sides = (("a:chOff", "x"), ("a:chOff", "y"), ("a:chExt", "cx"), ("a:chExt", "cy"))
    inner = Box(*(integer(value(frame, tag, name)) for tag, name in sides))
    # The members of a turned or mirrored group are not where they say.
    if frame is None or not (inner.width and inner.height) or set(frame.attrib.values()) - {"0", "false"}:
        return list(members)
    across, down = outer.width / inner.width, outer.height / inner.height

    def placed(box: Box) -> Box:
        left, top = outer.left + (box.left - inner.left) * across, outer.top + (box.top - inner.top) * down
        return Box(left, top, box.width * across, box.height * down)

    return [one for one in members if keep([Shape(placed(one.box), one.blocks)])]


def _fill(cell: Element) -> str:
    fill = find(cell, "a:tcPr/a:solidFill")
    colour = "" if fill is None else "".join(one.get("val", "") for one in fill.iter()).lower()
    return "" if colour in ("ffffff", "bg1") else colour


def _graphic(graphic: Element, part: Part) -> list[Block]:
    if (table := graphic.find("a:tbl")) is not None:
        has_header_style = is_true(value(table, "a:tblPr", "firstRow"))
        cells = [
            TableCell(
                text_blocks(cell.find("a:txBody"), part),
                row,
                column,
                max(1, integer(cell.get("rowSpan"))),
                max(1, integer(cell.get("gridSpan"))),
                fill=HEADER_FILL if has_header_style and not row else _fill(cell),
            )
            for row, line in enumerate(table.findall("a:tr"))
            for column, cell in enumerate(line.findall("a:tc"))
            if not is_true(cell.get("hMerge")) and not is_true(cell.get("vMerge"))
        ]
        return table_blocks(cells, part.package.context)
    if (blocks := graphic_blocks(graphic, part)) is None:
        part.package.context.warn(Caveat.OBJECT)
    return blocks or []
