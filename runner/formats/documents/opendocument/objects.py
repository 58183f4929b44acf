"""Reads the formulas and charts that an OpenDocument file keeps as documents inside it."""

import io
import re
from xml.etree.ElementTree import Element

from runner.formats.documents.office.blocks import Block
from runner.formats.documents.office.charts import data_blocks, shown_value
from runner.formats.documents.office.context import Caveat
from runner.formats.documents.office.equations import mathml_text
from runner.formats.documents.office.package import Package
from runner.formats.documents.office.xml_tree import all_text, find, outermost
from runner.formats.tables.ods_styles import STYLE_ELEMENTS
from runner.formats.tables.ods_styles import Styles as SheetStyles
from runner.formats.tables.xml_stream import elements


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
    codes = _format_codes(chart, package.read(name))
    rows = [[shown_value(text, codes.get(at), False) for at, text in enumerate(row)] for row in rows if row]
    coordinates = _coordinates(chart)
    names = [coordinates.get(at, one) for at, one in enumerate(names)]
    points = [(row[0], [pair for pair in zip(names[1:], row[1:], strict=False) if pair[1]]) for row in rows]
    package.context.count(len(rows) * sum(map(len, names)))
    return data_blocks(titles, points)


def _column(address: str) -> int:
    """-1 unless the cells are down one column of the chart's table."""
    found = re.fullmatch(r"[^.]*\.\$([A-Z])\$\d+(?::\.\$\1\$\d+)?", address)
    return ord(found[1]) - ord("A") if found else -1


def _coordinates(chart: Element) -> dict[int, str]:
    """Names for the columns that place a scatter or bubble chart's points."""
    return {
        _column(domain.get("cell-range-address", "")): name
        for series in chart.iter("chart:series")
        for domain, name in zip(reversed(series.findall("chart:domain")), "xy", strict=False)
    }


def _format_codes(chart: Element, data: bytes) -> dict[int, str]:
    """By column. Dates and percentages are saved as bare numbers, and a style says how they are shown."""
    styles = SheetStyles()
    for _, element in elements(io.BytesIO(data), *STYLE_ELEMENTS):
        # It looks up number formats for cells alone.
        element.set("family", "table-cell")
        styles.add(element)

    def code(*owners: Element | None) -> str:
        found = (styles.number_style(owner.get("style-name", "")) for owner in owners if owner is not None)
        return next((style.code for style in found if style and style.code.lower() != "general"), "General")

    axes = {axis.get("name"): axis for axis in chart.iter("chart:axis")}
    codes = {
        _column(one.get("values-cell-range-address", "")): code(one, axes.get(one.get("attached-axis", "primary-y")))
        for one in chart.iter("chart:series")
    }
    # An axis of names may have a date format too, which is not used.
    dates = [axis for axis in axes.values() if axis.get("axis-type") == "date"]
    return codes | {0: code(*dates)} if dates else codes


def _cell_text(cell: Element) -> str:
    text = " ".join(all_text(one) for one in cell.iter("text:p"))
    return "" if cell.get("value") == "NaN" else text
