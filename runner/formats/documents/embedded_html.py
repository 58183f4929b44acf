"""Rewrites the HTML inside Markdown as the text that a reader of the page would see."""

import html
import re
from bisect import bisect_right
from itertools import accumulate

from markdown_it import MarkdownIt

from runner.formats.documents.html import html_sections

_BREAKS = {"br", "p", "div", "hr", "ul", "ol", "dl", "dt", "dd", "tr", "blockquote", "summary", "caption", "figcaption"}
_BLOCKS = {"details", "table", "section", "article", "aside", "figure", "center", "pre"}
_MARKS = {"del": "~~", "s": "~~", "strike": "~~", "td": " | ", "th": " | "}
_DROPPED = {
    "a", "abbr", "b", "big", "cite", "code", "em", "font", "i", "iframe", "img", "ins", "kbd", "li", "mark", "picture",
    "q", "samp", "small", "source", "span", "strong", "sub", "sup", "tbody", "tfoot", "thead", "tt", "u", "video",
    "wbr",
}  # fmt: skip
_KNOWN = {*_BREAKS, *_BLOCKS, *_MARKS, *_DROPPED}
_OFTEN_UNCLOSED = {"br", "hr", "wbr", "p", "li"}
_SIGN = re.compile(r"<[!/a-zA-Z]|&#?\w+;|data:")
# Each search for an end gives up at the next start, so a file of unclosed tags is still read in one pass.
_PIECE = re.compile(
    r"(?P<literal>\\[<&`]|(?<!`)(?P<ticks>`++)(?:(?!\n\n).){1,1000}?(?<!`)(?P=ticks)(?!`))"
    r"|^[ ]{0,3}<!--(?:(?!-->|\n<!--).)*+-->|<!--(?:(?!-->|<!--|\n\n).)*+-->"
    r"|^[ ]{0,3}<(?P<unseen>script|style|svg)\b(?:(?!</?(?P=unseen)\b).)*+</(?P=unseen)>"
    r"|(?<=\]\()data:[^\s)]*+|(?<=\]: )<?data:\S*+"
    r"|<(?P<whole>table|h[1-6])\b[^<>]*+>(?P<inside>(?:(?!</?(?P=whole)\b).)*+)</(?P=whole)>"
    r"|<(?P<closing>/?)(?P<tag>[a-z]++)(?P<attributes>(?:\s++(?:open|[\w:-]++ ?=[^<>]*+))?)\s*+/?>"
    r"|(?P<entity>&#?\w{1,8};)",
    re.DOTALL | re.IGNORECASE | re.MULTILINE,
)


def without_html(text: str) -> str:
    """The text with its HTML rewritten. Code is left, and so is what only looks like a tag: "type <your name>"."""
    if not _SIGN.search(text):
        return text
    rewriter, code = _Rewriter(text), _code_spans(text)
    pieces, done, at = [], 0, 0
    while found := _PIECE.search(text, at):
        if (index := bisect_right(code, found.start())) % 2:
            at = code[index]
        else:
            pieces += [text[done : found.start()], rewriter.rewritten(found)]
            done = at = found.end()
    return "".join([*pieces, text[done:]])


def _code_spans(text: str) -> list[int]:
    """Where each block of code starts and ends, in turn."""
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    blocks = MarkdownIt().disable("inline").parse(text)
    return [starts[line] for block in blocks if block.type in ("fence", "code_block") for line in block.map or ()]


class _Rewriter:
    def __init__(self, text: str) -> None:
        self._closed = {tag.lower() for tag in re.findall(r"</(\w+)>", text)}
        self._link = ""

    def rewritten(self, found: re.Match[str]) -> str:
        if found["entity"]:
            return html.unescape(found[0])
        if found["tag"]:
            return self._tag(found)
        if not (whole := found["whole"]):
            return found["literal"] or ""
        if whole.lower() == "table":
            rows = "\n\n".join(f"{location}\n{text}".strip() for location, text in html_sections(found[0])[0])
            return f"\n\n{rows}\n\n"
        words = _PIECE.sub(self.rewritten, found["inside"]).split()
        return f"\n\n{'#' * int(whole[1])} {' '.join(words)}\n\n"

    def _tag(self, found: re.Match[str]) -> str:
        tag, closing, text = found["tag"].lower(), found["closing"], found.string
        # "Enter <code> at the till" is a blank to fill in, which nothing closes.
        if tag not in _KNOWN or not (found["attributes"] or tag in self._closed or tag in _OFTEN_UNCLOSED):
            return found[0]
        if tag == "a":
            link, self._link = self._link, _attribute(found, "href")
            return f" ({link})" if closing and link and not link.startswith("#") else ""
        if tag == "img":
            return _attribute(found, "alt")
        if tag == "sup":
            return "^" if not closing and text[found.end() : found.end() + 1].isdigit() else ""
        if tag in _BREAKS or tag in _BLOCKS or tag == "li":
            line = text[max(0, found.start() - 2000) : found.start()].rpartition("\n")[2].lstrip()
            # A new line would end a heading, or a row of a table.
            if line.startswith(("#", "|")):
                return " "
            return "\n- " if tag == "li" and not closing else "\n\n" if tag in _BLOCKS else "\n"
        return _MARKS.get(tag, "")


def _attribute(tag: re.Match[str], name: str) -> str:
    found = re.search(rf"""\s{name}=(["'])(.*?)\1""", tag["attributes"], re.IGNORECASE)
    return html.unescape(found[2]) if found else ""
