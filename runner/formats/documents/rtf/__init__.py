"""Reads an RTF file, a section to a heading."""

from runner.formats.documents.content import Content, RawDocument
from runner.formats.documents.office.blocks import page_content
from runner.formats.documents.office.context import ReadContext
from runner.formats.documents.office.package import check_compound_file
from runner.formats.documents.rtf.body import BodyReader
from runner.formats.documents.rtf.syntax import parse


def read(document: RawDocument) -> Content:
    check_compound_file(document.data, document.source)
    root = parse(document.data, context := ReadContext(document))
    reader = BodyReader(root, context)
    body = reader.blocks(root)
    context.in_margin = True
    return page_content(body, reader.margin("header"), reader.margin("footer"), context)
