"""Reads a web page, a section to a heading, without its menus and scripts."""

import re
from collections import Counter
from dataclasses import dataclass, field

from runner.core.text import shorten
from runner.formats.documents.content import Content, Outline, RawDocument, Section, labelled_cells
from runner.formats.plain_text import PageReader

_CHARSET = re.compile(rb"""<meta\b[^<>]*charset *= *["']?([\w-]+)""", re.IGNORECASE)
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BOILERPLATE_TAGS = {"nav", "footer", "script", "style", "template", "svg", "noscript", "iframe"}
_BOILERPLATE_ROLES = {"navigation", "contentinfo", "search"}
# Without a break, the question of a fold-out FAQ would run into the first word of its answer.
_OWN_LINE = {"summary", "details", "caption", "figcaption", "legend", "button", "option", "address", "aside", "main"}
_STRUCK_OUT = {"del", "s", "strike"}
MAX_LABEL = 60
_VOID_TAGS = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}


def read(document: RawDocument) -> Content:
    if not document.charset and not document.is_in_charset() and (declared := _CHARSET.search(document.data[:4096])):
        # As in a browser, a page that says Latin-1 may have the euro sign and curly quotes of Windows.
        is_latin = declared[1].lower() in (b"iso-8859-1", b"latin1")
        document = document._replace(charset="cp1252" if is_latin else declared[1].decode())
    sections, is_whole = html_sections(document.text())
    broken = "" if is_whole else f"{document.source} has broken HTML, and only the text before that is searched."
    return Content(sections, f"{broken} {document.encoding_warning()}".strip())


def html_sections(html: str) -> tuple[list[Section], bool]:
    """The page's sections, and whether it was read to its end."""
    page = _Page()
    is_whole = page.read(html)
    # The last row ends here if its table was never closed.
    page.handle_endtag("table")
    page.outline.add(page.take())
    return page.outline.finish(), is_whole


@dataclass
class _Table:
    # The names of the columns, once a first row of only <th> has ended.
    header: list[str] = field(default_factory=list)
    rows: int = 0
    cells: list[str] = field(default_factory=list)
    # Where the text of each cell of this row starts.
    starts: list[int] = field(default_factory=list)
    # After a merged cell, counting cells no longer tells the column.
    is_regular: bool = True


class _Page(PageReader):
    def __init__(self) -> None:
        super().__init__("")
        self.outline = Outline()
        # Tags that are open, so that a menu which is never closed ends with what holds it.
        self._open: list[str] = []
        self._times_open: Counter[str] = Counter()
        self._left_out_at: int | None = None
        self._level = 0
        self._tables: list[_Table] = []
        self._is_raised = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag not in _VOID_TAGS:
            if self._left_out_at is None and _is_boilerplate(tag, dict(attrs)):
                self._left_out_at = len(self._open)
            self._open.append(tag)
            self._times_open[tag] += 1
        if self._left_out_at is not None:
            return
        if tag in _HEADINGS or tag == "title" or (self._level and tag in ("p", "ul", "ol", "table")):
            self._flush()
            self._level = _HEADINGS.get(tag, 0)
        self._is_raised = tag == "sup"
        if tag == "table":
            if self._tables:
                # A row that holds a table lays out the page.
                self._tables[-1].cells, self._tables[-1].starts = [], []
            self._tables.append(_Table())
        elif self._tables and tag == "tr":
            self._end_row()
        elif self._tables and tag in ("td", "th"):
            table = self._tables[-1]
            table.is_regular &= all(value == "1" for name, value in attrs if name in ("colspan", "rowspan"))
            table.cells.append(tag)
            table.starts.append(len(self.pieces))
        elif tag in _STRUCK_OUT:
            self.pieces.append("~~")
        super().handle_starttag("div" if tag in _OWN_LINE else tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        if self._left_out_at is None:
            if self._tables and tag in ("tr", "table"):
                self._end_row()
                if tag == "table":
                    self._tables.pop()
            elif tag in _STRUCK_OUT:
                self.pieces.append("~~")
            super().handle_endtag("div" if tag in _OWN_LINE else tag)
            if tag in _HEADINGS:
                self._flush()
            elif tag == "title":
                self.outline.title = self.take()
        while self._times_open[tag]:
            self._times_open[closed := self._open.pop()] -= 1
            if closed == tag:
                break
        if self._left_out_at is not None and len(self._open) <= self._left_out_at:
            self._left_out_at = None

    def handle_data(self, data: str) -> None:
        if self._left_out_at is None:
            # Ten cubed is not 103, nor is $5 with a footnote $51.
            super().handle_data(f"^{data}" if self._is_raised and data[:1].isdigit() else data)
        self._is_raised = False

    def take(self) -> str:
        # A table with headings in it lays out the page, and its rows are left as they are.
        for table in self._tables[-1:]:
            table.cells, table.starts = [], []
        return super().take()

    def _end_row(self) -> None:
        """Puts the row on one line, whatever paragraphs its cells hold."""
        table = self._tables[-1]
        kinds, starts, table.cells, table.starts = table.cells, table.starts, [], []
        if len(starts) < 2:
            return
        spans = zip(starts, [*starts[1:], len(self.pieces)], strict=True)
        row = [" ".join("".join(self.pieces[start + 1 : end]).split()) for start, end in spans]
        if table.header and table.is_regular and len(row) == len(table.header):
            line = "; ".join(labelled_cells(table.header, row))
        else:
            line = " | ".join(row)
        if not table.rows and set(kinds) == {"th"}:
            table.header = [shorten(cell, MAX_LABEL) for cell in row]
        table.rows += 1
        self.pieces[starts[0] :] = [f"| {line}"]

    def _flush(self) -> None:
        if self._level:
            # Site generators end a heading with a link to itself.
            self.outline.heading(self._level, self.take().removesuffix("¶"))
        else:
            self.outline.add(self.take())
        self._level = 0


def _is_boilerplate(tag: str, attributes: dict[str, str | None]) -> bool:
    return tag in _BOILERPLATE_TAGS or attributes.get("role") in _BOILERPLATE_ROLES
