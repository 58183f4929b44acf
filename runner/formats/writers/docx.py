"""A Word document from Markdown. A picture becomes its description, and nothing is fetched."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.sax.saxutils import escape

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

from runner.formats.markdown_parser import thread_safe
from runner.formats.writers.content import UnwritableContent, xml_text
from runner.formats.writers.docx_package import INDENT, LIST_LEVELS, TEXT_WIDTH, border, package

_MAX_COLUMNS, _MAX_LISTS, _MAX_NESTING = 63, 2000, 60
# The parser takes seconds for each megabyte.
_MAX_CHARACTERS = 500_000
_PARSER = thread_safe(
    MarkdownIt("commonmark", {"html": False, "maxNesting": _MAX_NESTING}).enable(["table", "strikethrough"])
)
# In the order that Word demands.
_MARKS = {"strong": "<w:b/>", "em": "<w:i/>", "s": "<w:strike/>"}
# Any other kind of link could open a file or a program on the reader's computer.
_SAFE_LINK = re.compile(r"(https?://|mailto:|tel:)", re.IGNORECASE)
# Models put it around a whole file.
_FENCED = re.compile(r"\s*(`{3,})(?i:markdown|md)[ \t]*\r?\n(.*\n)\1\s*", re.DOTALL)
_CELL_BREAK = re.compile(r"<br ?/?>")


class _Place(NamedTuple):
    """How many lists and quotations a block is in."""

    lists: int = 0
    quotes: int = 0


def document(content: str) -> bytes:
    if len(content) > _MAX_CHARACTERS:
        raise UnwritableContent(f"That is too much for a Word file: the limit is {_MAX_CHARACTERS:,} characters.")
    if not (text := xml_text(_unfenced(content.removeprefix("\ufeff")))).strip():
        raise UnwritableContent("'content' is empty. Give the document as Markdown.")
    tokens, body = _PARSER.parse(text), _Body()
    # The parser drops what lies deeper, without a word.
    if any(one.level >= _MAX_NESTING - 1 for token in tokens for one in (token, *(token.children or ()))):
        raise UnwritableContent("Lists, quotations or emphasis are nested too deeply.")
    xml = "".join(part for node in Node(tokens).children for part in body.block(node, _Place()))
    return package(xml, body.lists, list(body.links))


def _unfenced(text: str) -> str:
    return found[2] if (found := _FENCED.fullmatch(text)) else text


class _Body:
    def __init__(self) -> None:
        self.lists: list[int | None] = []
        self.links: dict[str, int] = {}

    def block(self, node: Node, place: _Place) -> Iterator[str]:
        depth = place.lists + place.quotes
        indent = f'<w:ind w:left="{INDENT * depth}"/>' * bool(depth)
        match node.type:
            case "heading":
                yield _paragraph(f"Heading{node.tag[1]}", indent, self._inline(node))
            case "paragraph":
                style = "Quote" if place.quotes else "ListContinue" if place.lists else "Normal"
                yield _paragraph(style, indent, self._inline(node))
            case "fence" | "code_block":
                yield _paragraph("Code", indent, _run(node.content.removesuffix("\n")))
            case "hr":
                yield _paragraph("Normal", f"<w:pBdr>{border('bottom')}</w:pBdr>", "")
            case "blockquote":
                for child in node.children:
                    yield from self.block(child, place._replace(quotes=place.quotes + 1))
            case "table":
                yield from self._table(node)
            case _:
                yield from self._list(node, place)

    def _list(self, node: Node, place: _Place) -> Iterator[str]:
        is_numbered = node.type == "ordered_list"
        self.lists.append(int(node.attrs.get("start", 1)) if is_numbered else None)
        if len(self.lists) > _MAX_LISTS:
            raise UnwritableContent(f"That is too much for a Word file: the limit is {_MAX_LISTS:,} lists.")
        level = min(place.lists + place.quotes, LIST_LEVELS - 1)
        number = f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{len(self.lists)}"/></w:numPr>'
        for item in node.children:
            blocks = list(item.children)
            text = self._inline(blocks.pop(0)) if blocks and blocks[0].type in ("paragraph", "heading") else ""
            yield _paragraph("ListNumber" if is_numbered else "ListBullet", number, text)
            for child in blocks:
                yield from self.block(child, place._replace(lists=place.lists + 1))

    def _table(self, node: Node) -> Iterator[str]:
        rows = [row.children for part in node.children for row in part.children]
        if len(rows[0]) > _MAX_COLUMNS:
            raise UnwritableContent(f"A table in Word has at most {_MAX_COLUMNS} columns. Use .xlsx for a wider one.")
        lengths = [max(len(cell.children[0].content) for cell in column) for column in zip(*rows, strict=True)]
        shares = [min(length, 40) + 6 for length in lengths]
        widths = [TEXT_WIDTH * share // sum(shares) for share in shares]
        yield '<w:tbl><w:tblPr><w:tblStyle w:val="TableGrid"/><w:tblW w:w="5000" w:type="pct"/></w:tblPr><w:tblGrid>'
        yield "".join(f'<w:gridCol w:w="{width}"/>' for width in widths) + "</w:tblGrid>"
        for at, row in enumerate(rows):
            yield "<w:tr>" + "<w:trPr><w:tblHeader/></w:trPr>" * (not at)
            for cell, width in zip(row, widths, strict=True):
                side = str(cell.attrs.get("style", "")).removeprefix("text-align:")
                text = self._inline(cell, () if at else ("strong",))
                yield f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/></w:tcPr>'
                yield _paragraph("TableText", f'<w:jc w:val="{side}"/>' * bool(side), text) + "</w:tc>"
            yield "</w:tr>"
        # Word joins two tables that have nothing between them.
        yield '</w:tbl><w:p><w:pPr><w:spacing w:after="0"/></w:pPr></w:p>'

    def _inline(self, node: Node, marks: tuple[str, ...] = (), style: str = "") -> str:
        match node.type:
            case "text" | "text_special":
                return _run(_CELL_BREAK.sub("\n", xml_text(node.content)), marks, style)
            case "code_inline":
                return _run(node.content, marks, style or "InlineCode")
            # Models end the lines of an address or a signature with a plain line break.
            case "softbreak" | "hardbreak":
                return _run("\n")
            case "link" if not style and _SAFE_LINK.match(url := str(node.attrs["href"])):
                text = "".join(self._inline(child, marks, "Hyperlink") for child in node.children)
                return f'<w:hyperlink r:id="link{self.links.setdefault(url, len(self.links))}">{text}</w:hyperlink>'
        return "".join(self._inline(child, (*marks, node.type), style) for child in node.children)


def _paragraph(style: str, properties: str, runs: str) -> str:
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/>{properties}</w:pPr>{runs}</w:p>'


def _run(text: str, marks: tuple[str, ...] = (), style: str = "") -> str:
    properties = f'<w:rStyle w:val="{style}"/>' * bool(style) + "".join(_MARKS[one] for one in _MARKS if one in marks)
    pieces = (
        {"\n": "<w:br/>", "\t": "<w:tab/>"}.get(piece) or f'<w:t xml:space="preserve">{escape(piece)}</w:t>'
        for piece in re.split(r"([\n\t])", text)
        if piece
    )
    return f"<w:r><w:rPr>{properties}</w:rPr>{''.join(pieces)}</w:r>" if text else ""
