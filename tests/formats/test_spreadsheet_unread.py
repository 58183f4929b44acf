"""The owner is told of what a workbook has beside its cells, and of a password."""

from pathlib import Path

import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment
from openpyxl.formatting.rule import Rule
from openpyxl.styles import Font
from openpyxl.styles.differential import DifferentialStyle
from openpyxl.styles.numbers import NumberFormat

from runner.formats.documents.content import UnreadableDocument
from runner.formats.tables import TableError, read_table
from runner.formats.tables.records import each_record
from tests.support.office import convert
from tests.support.workbooks import document, texts, workbook


def prices(*parts):
    book = workbook(["Plant", "Price"], ["Ivy", 4])
    sheet, chart = book.active, BarChart()
    chart.add_data(Reference(sheet, 2, 2, 2, 2))
    if "comment" in parts:
        sheet["B2"].comment = Comment("Until May", "Ann")
    if "chart" in parts:
        sheet.add_chart(chart)
    if "chart sheet" in parts:
        book.create_chartsheet().add_chart(chart)
    for part, style in {"colour": {"font": Font(color="FF0000")}, "unit": {"numFmt": NumberFormat(200, "$0")}}.items():
        if part in parts:
            rule = Rule("cellIs", operator="greaterThan", formula=["3"], dxf=DifferentialStyle(**style))
            sheet.conditional_formatting.add("B2", rule)
    return book


@pytest.mark.parametrize(
    ("part", "said", "concerns_rows"),
    [
        ("comment", "has comments, which are not read", True),
        ("chart", "has charts, which are not read", False),
        ("chart sheet", "has charts, which are not read", False),
        ("colour", "has conditional formats, which are not read", True),
        ("unit", "a currency or a unit may differ", True),
    ],
)
def test_what_is_not_read_is_named(tmp_path, part, said, concerns_rows):
    prices(part).save(path := tmp_path / "a.xlsx")
    assert said in document(path.read_bytes()).warning and texts(path.read_bytes()) == ["Plant: Ivy; Price: 4"]
    table, in_batch = read_table(path), []
    assert [line.row.cells for line in each_record(path, None, ["Plant"], in_batch.append)] == table.rows
    assert (said in table.warning) == (said in "".join(in_batch)) == concerns_rows


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["xls", "ods"])
def test_in_the_other_kinds_of_file(tmp_path, kind):
    prices().save(tmp_path / "plain.xlsx")
    prices("comment", "chart", "colour").save(tmp_path / "full.xlsx")
    plain, full = convert([tmp_path / "plain.xlsx", tmp_path / "full.xlsx"], kind, tmp_path / kind)
    assert not document(plain.read_bytes(), plain.name).warning
    assert "has charts, comments and conditional formats, which" in document(full.read_bytes(), full.name).warning


# Encrypted with the password "pw": the .xls file by LibreOffice, the .xlsx file by msoffcrypto-tool.
@pytest.mark.parametrize("name", ["locked.xls", "locked.xlsx"])
def test_an_encrypted_workbook_is_named_as_locked(name):
    path = Path(__file__).with_name("workbooks") / name
    with pytest.raises(UnreadableDocument, match=f"^{name} has a password"):
        document(path.read_bytes(), name)
    for read in (read_table, lambda path: list(each_record(path, None, [], print))):
        with pytest.raises(TableError, match=f"^{name} has a password"):
            read(path)
