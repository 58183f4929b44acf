"""Reads a whole file that a program put inside a Word file (altChunk), which Word shows as part of the text."""

from collections.abc import Iterator

from runner.formats.documents.content import Picture, Section, UnreadableDocument
from runner.formats.documents.extraction import parts_of
from runner.formats.documents.office.blocks import Block, Figure, Paragraph
from runner.formats.documents.office.context import Caveat
from runner.formats.documents.office.package import Part
from runner.formats.documents.registry import loader_for

_MAX_DEPTH = 3
# Under any heading of the document around it.
_LEVEL = 10


def chunk_blocks(chunk: Part) -> Iterator[Block]:
    context = chunk.package.context
    if chunk.name not in chunk.package or context.document.depth >= _MAX_DEPTH:
        context.warn(Caveat.PART)
        return
    data = chunk.package.read(chunk.name)
    # Programs give these parts any name, such as afchunk.dat. As a Word file, it is known by its first bytes.
    loader = loader_for(chunk.name) or ("html" if data.lstrip().startswith(b"<") else "docx")
    try:
        parts = list(parts_of(context.document._replace(data=data, depth=context.document.depth + 1), loader))
    except UnreadableDocument:
        context.warn(Caveat.PART)
        return
    for part in parts:
        if isinstance(part, Section):
            context.count(len(part.text))
            yield from [Paragraph(part.location, _LEVEL)] * bool(part.location)
            yield Paragraph(part.text)
        elif isinstance(part, Picture):
            yield Figure(part.load)
        else:
            context.warnings.append(part.message)
