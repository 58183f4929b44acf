"""Reads Markdown, a section to a heading."""

import re
from bisect import bisect_right
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.common.utils import normalizeReference
from markdown_it.token import Token

from runner.formats.documents.content import Content, Outline, RawDocument, Section
from runner.formats.documents.embedded_html import code_spans, without_html
from runner.formats.documents.grid import Cell, table_text
from runner.formats.documents.html import absolute_link
from runner.formats.documents.office.context import ReadContext

_LINK = re.compile(
    r"(?P<code>`[^`\n]*+`|\\\[|^ {0,3}\[[^\[\]]++\]:)"
    r"|\[(?P<label>[^\[\]]{1,500}+)\](?:\((?P<address>[^\s()<]*+)|\[(?P<name>[^\[\]]{0,200}+)\])?",
    re.MULTILINE,
)
_DEFINITION = re.compile(r"^ {0,3}\[[^\[\]]++\]:", re.MULTILINE)
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n((?:#.*\n|\n)*+[\w-]+ ?:.*\n(?:.*\n){0,200}?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)")


def read(document: RawDocument) -> Content:
    sections = markdown_sections(document.text(), context := ReadContext(document))
    return Content(sections, f"{document.encoding_warning()} {context.warning()}".strip())


def markdown_sections(text: str, context: ReadContext | None = None) -> list[Section]:
    context = context or ReadContext(RawDocument(b"", ""))
    text, outline, settings = re.sub(r"\r\n?", "\n", text), Outline(), ""
    if front := _FRONT_MATTER.match(text):
        text, settings = text[front.end() :], front[1]
    text = _with_addresses(without_html(text, context), context.document.source)
    lines, done = text.split("\n"), 0
    # Only headings need their inline marks read, which is most of the parser's time.
    blocks, inline = MarkdownIt().enable("table").disable(["inline", "html_block"]).parse(text), MarkdownIt()
    _number_items(blocks, lines)
    for index, block in enumerate(blocks):
        if not block.map or block.level:
            continue
        start, end = block.map
        if block.type == "heading_open":
            outline.add("\n".join(lines[done:start]))
            parts = inline.parseInline(blocks[index + 1].content.replace("\n", " "))[0].children or []
            outline.heading(int(block.tag[1]), "".join(part.content for part in parts))
            done = end
        elif block.type == "table_open" and (table := _table(blocks, index, lines)):
            outline.add("\n".join(lines[done:start]))
            outline.add(table)
            done = end
    outline.add("\n".join(lines[done:]))
    first, *rest = outline.finish() or [Section("", "")]
    # As a passage of its own, front matter would match a question well and answer nothing.
    return [Section(first.location, f"{settings}\n{first.text}"), *rest]


def _with_addresses(text: str, source: str) -> str:
    """Puts the address in a link that only names it, as [form][1] does, and makes it whole if it is on the web."""
    env: dict[str, Any] = {}
    if _DEFINITION.search(text):
        MarkdownIt().disable("inline").parse(text, env)
    if not (references := env.get("references", {})) and "://" not in source:
        return text
    code, context = code_spans(text), ReadContext(RawDocument(b"", source))

    def rewritten(found: re.Match[str]) -> str:
        if found["code"] or bisect_right(code, found.start()) % 2:
            return found[0]
        if found["address"] is not None:
            return f"[{found['label']}]({absolute_link(found['address'], source)}"
        reference = references.get(normalizeReference(found["name"] or found["label"]))
        if not reference or found["label"].startswith("^") or reference["href"].startswith("data:"):
            return found[0]
        context.count(len(reference["href"]))
        return f"[{found['label']}]({absolute_link(reference['href'], source)})"

    return _LINK.sub(rewritten, text)


def _number_items(blocks: list[Token], lines: list[str]) -> None:
    """A list whose items are all written "1." is shown as 1, 2, 3."""
    open_lists: list[list[Token]] = []
    for block in blocks:
        if block.type == "ordered_list_open":
            open_lists.append([])
        elif block.type == "list_item_open" and block.info:
            open_lists[-1].append(block)
        elif block.type == "ordered_list_close" and (items := open_lists.pop()):
            is_repeated = len({item.info for item in items}) == 1
            for number, item in enumerate(items, int(items[0].info)):
                if is_repeated and item.map:
                    written, at = f"{item.info}{item.markup}", item.map[0]
                    lines[at] = lines[at].replace(written, f"{number}{item.markup}", 1)


def _table(blocks: list[Token], at: int, lines: list[str]) -> str:
    """Empty if a row has more cells than the header, since the parser drops those."""
    rows: list[list[str]] = []
    start, end = blocks[at].map or (0, 0)
    while (block := blocks[at := at + 1]).type != "table_close":
        if block.type == "tr_open":
            rows.append([])
        elif block.type == "inline":
            rows[-1].append(block.content)
    if any(len(re.findall(r"(?<!\\)\|", line.strip().strip("| "))) >= len(rows[0]) for line in lines[start:end]):
        return ""
    return table_text(
        Cell(text, row, column, is_header=not row)
        for row, texts in enumerate(rows)
        for column, text in enumerate(texts)
    )
