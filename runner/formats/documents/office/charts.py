"""Reads an Open XML chart as its titles and the values that it plots."""

from xml.etree.ElementTree import Element

from runner.formats.documents.office.blocks import Block, Paragraph, Table, inline_text
from runner.formats.documents.office.context import Caveat
from runner.formats.documents.office.drawing_text import text_blocks
from runner.formats.documents.office.package import Part
from runner.formats.documents.office.xml_tree import find, integer, is_on, is_true, value
from runner.formats.tables.number_format import format_number
from runner.formats.tables.rows import NumberFormat


def chart_blocks(part: Part) -> list[Block]:
    context, is_1904 = part.package.context, is_on(part.root.find("c:date1904"))
    titles = [
        inline_text(text_blocks(find(title, "c:tx/c:rich"), part)) or " ".join(_points(title, is_1904).values())
        for title in part.root.iter("c:title")
    ]
    rows: dict[tuple[int, str], list[tuple[str, str]]] = {}
    for plot, series in ((parent, one) for parent in part.root.iter() for one in parent.findall("c:ser")):
        code = _label_code(series) or _label_code(plot)
        name = " ".join(one.text or "" for text in series.findall("c:tx") for one in text.iter("c:v"))
        labels = _points(series.find("c:cat"), is_1904) or _points(series.find("c:xVal"), is_1904)
        values = _points(series.find("c:val"), is_1904, code) or _points(series.find("c:yVal"), is_1904, code)
        sizes = _points(series.find("c:bubbleSize"), is_1904)
        for at, text in values.items():
            shown = f"{text} (size {sizes[at]})" if at in sizes else text
            context.count(len(name) + len(shown))
            rows.setdefault((at, labels.get(at, "")), []).append((name, shown))
    if not rows:
        context.warn(Caveat.CHART)
    return data_blocks(titles, [(label, values) for (_, label), values in sorted(rows.items())])


def data_blocks(titles: list[str], rows: list[tuple[str, list[tuple[str, str]]]]) -> list[Block]:
    """A row is a category, with the name and the value of each series."""
    lines = [
        "; ".join(filter(None, [label, *(f"{name}: {text}" if name else text for name, text in values)]))
        for label, values in rows
    ]
    title = "; ".join(filter(None, titles))
    return [Paragraph(f"[Chart: {title}]" if title else "[Chart]"), *([Table("\n\n".join(lines))] if lines else [])]


def _label_code(owner: Element) -> str | None:
    """The format of the values that are written on the chart, if it is not that of its sheet."""
    labels = owner.find("c:dLbls")
    is_value = is_on(find(labels, "c:showVal")) and not is_on(find(labels, "c:showPercent"))
    is_own = is_value and not is_true(value(labels, "c:numFmt", "sourceLinked"))
    return value(labels, "c:numFmt", "formatCode") if is_own else None


def _points(source: Element | None, is_1904: bool, code: str | None = None) -> dict[int, str]:
    """The values that were saved from the chart's sheet, by their places."""
    if source is None:
        return {}
    code = code or next((one.text or "" for one in source.iter("c:formatCode")), None)
    if code is None and (find(source, "c:numRef") is not None or find(source, "c:numLit") is not None):
        code = "General"
    levels = [
        {
            integer(point.get("idx")): shown_value(point.findtext("c:v") or "", point.get("formatCode", code), is_1904)
            for point in level.iter("c:pt")
        }
        for level in list(source.iter("c:lvl"))[:9] or [source]
    ]
    # A group of categories, such as a year over its quarters, is saved at its first place alone.
    points, groups = {}, [""] * len(levels)
    for at in sorted(levels[0]):
        groups = [level.get(at, group) for level, group in zip(levels, groups, strict=True)]
        points[at] = " ".join(filter(None, reversed(groups)))
    return points


def shown_value(text: str, code: str | None, is_1904: bool) -> str:
    """`code` is None for a text."""
    try:
        return text if code is None else format_number(float(text), NumberFormat(code or "General", is_1904))
    except ValueError:
        return text
