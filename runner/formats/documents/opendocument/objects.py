"""Reads the formulas and charts that an OpenDocument file keeps as documents inside it."""

from xml.etree.ElementTree import Element

from runner.formats.documents.office.blocks import Block
from runner.formats.documents.office.charts import data_blocks
from runner.formats.documents.office.context import Caveat
from runner.formats.documents.office.equations import mathml_text
from runner.formats.documents.office.package import Package
from runner.formats.documents.office.xml_tree import all_text, find, outermost


def read_object(element: Element, package: Package) -> str | list[Block]:
    """A formula's text, which belongs in its line, or a chart's blocks."""
    name = f"{element.get('href')}/content.xml"
    root = package.optional_xml(name) if name in package else element
    if (formula := next(root.iter("math:math"), None)) is not None:
        return mathml_text(formula)
    chart = find(root, "office:body/office:chart/chart:chart")
    if chart is None or (table := chart.find("table:table")) is None:
        package.context.warn(Caveat.OBJECT)
        return []
    names, *rows = [[_cell_text(cell) for cell in row] for row in outermost(table, {"table:table-row"})] or [[]]
    titles = [all_text(one).strip() for one in chart.iter() if one.tag in ("chart:title", "chart:subtitle")]
    points = [(row[0], [pair for pair in zip(names[1:], row[1:], strict=False) if pair[1]]) for row in rows if row]
    package.context.count(len(rows) * sum(map(len, names)))
    return data_blocks(titles, points)


def _cell_text(cell: Element) -> str:
    text = " ".join(all_text(one) for one in cell.iter("text:p"))
    return "" if cell.get("value") == "NaN" else text
