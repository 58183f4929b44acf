"""Reads the charts and SmartArt that Word and PowerPoint keep in parts of their own."""

from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from runner.formats.documents.office.blocks import Block, Paragraph, inline_text
from runner.formats.documents.office.charts import chart_blocks
from runner.formats.documents.office.context import Caveat
from runner.formats.documents.office.drawing_text import text_blocks
from runner.formats.documents.office.lists import MAX_LEVEL
from runner.formats.documents.office.package import Part
from runner.formats.documents.office.xml_tree import integer

EMU_PER_INCH = 914_400


def graphic_blocks(graphic: Element, part: Part) -> list[Block] | None:
    """None if it is neither a chart nor SmartArt."""
    if (chart := graphic.find("c:chart")) is not None:
        return chart_blocks(part.linked(chart.get("r:id")))
    if (links := graphic.find("dgm:relIds")) is not None:
        return list(_diagram_blocks(part.linked(links.get("r:dm"))))
    if graphic.get("uri", "").endswith("/chartex"):
        part.package.context.warn(Caveat.CHART)
        return []
    return None


def _diagram_blocks(part: Part) -> Iterator[Block]:
    """SmartArt as the list with levels that its author typed."""
    points = {one.get("modelId"): one for one in part.root.iter("dgm:pt")}
    below: defaultdict[str | None, list[str | None]] = defaultdict(list)
    links = (link for link in part.root.iter("dgm:cxn") if link.get("type", "parOf") == "parOf")
    for link in sorted(links, key=lambda link: integer(link.get("srcOrd"))):
        # The lines between boxes can have labels too.
        below[link.get("srcId")] += [link.get(end) for end in ("parTransId", "destId", "sibTransId")]
    roots = [name for name, point in points.items() if point.get("type") == "doc"]
    waiting = [(name, 0) for name in reversed([*roots, *points])]
    while waiting:
        name, depth = waiting.pop()
        if (point := points.pop(name, None)) is None:
            continue
        if text := inline_text(text_blocks(point.find("dgm:t"), part)):
            yield Paragraph(f"{'  ' * min(depth, MAX_LEVEL)}- {text}")
        waiting += [(child, depth + bool(text)) for child in reversed(below[name])]
