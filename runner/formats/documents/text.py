"""Reads plain text, as one section."""

from runner.formats.documents.content import Content, RawDocument, Section


def read(document: RawDocument) -> Content:
    return Content([Section("", document.text())], document.encoding_warning())
