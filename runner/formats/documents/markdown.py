"""Reads Markdown, a section to a heading."""

import re

from markdown_it import MarkdownIt
from markdown_it.token import Token

from runner.core.text import shorten
from runner.formats.documents.content import Content, Outline, RawDocument, Section, labelled_cells
from runner.formats.documents.embedded_html import without_html
from runner.formats.documents.html import MAX_LABEL
from runner.formats.documents.splitter import TARGET_LENGTH

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n((?:#.*\n|\n)*+[\w-]+ ?:.*\n(?:.*\n){0,200}?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)")


def read(document: RawDocument) -> Content:
    return Content(markdown_sections(document.text()), document.encoding_warning())


def markdown_sections(text: str) -> list[Section]:
    text, outline, settings = re.sub(r"\r\n?", "\n", text), Outline(), ""
    if front := _FRONT_MATTER.match(text):
        text, settings = text[front.end() :], front[1]
    text = without_html(text)
    lines, done = text.split("\n"), 0
    # Only headings need their inline marks read, which is most of the parser's time.
    blocks, inline = MarkdownIt().enable("table").disable(["inline", "html_block"]).parse(text), MarkdownIt()
    for index, block in enumerate(blocks):
        if not block.map or block.level:
            continue
        start, end = block.map
        if block.type == "heading_open":
            outline.add("\n".join(lines[done:start]))
            parts = inline.parseInline(blocks[index + 1].content.replace("\n", " "))[0].children or []
            outline.heading(int(block.tag[1]), "".join(part.content for part in parts))
            done = end
        elif block.type == "table_open" and sum(map(len, lines[start:end])) > TARGET_LENGTH // 2:
            # It may be cut into passages, and only the first would have the header.
            outline.add("\n".join(lines[done:start]))
            outline.add(_labelled_rows(blocks, index))
            done = end
    outline.add("\n".join(lines[done:]))
    first, *rest = outline.finish() or [Section("", "")]
    # As a passage of its own, front matter would match a question well and answer nothing.
    return [Section(first.location, f"{settings}\n{first.text}"), *rest]


def _labelled_rows(blocks: list[Token], at: int) -> str:
    rows: list[list[str]] = []
    while (block := blocks[at := at + 1]).type != "table_close":
        if block.type == "tr_open":
            rows.append([])
        elif block.type == "inline":
            rows[-1].append(block.content)
    header = [shorten(cell, MAX_LABEL) for cell in rows[0]]
    return "\n\n".join([" | ".join(rows[0]), *("; ".join(labelled_cells(header, row)) for row in rows[1:])])
