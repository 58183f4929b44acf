"""Rewrites the HTML inside Markdown as the text that a reader of the page would see."""

import html
import re
from bisect import bisect_right
from collections import defaultdict
from itertools import accumulate

from markdown_it import MarkdownIt

from runner.formats.documents.html import absolute_link, html_sections
from runner.formats.documents.office.context import ReadContext
from runner.formats.documents.office.runs import LOWERED, RAISED, Run, runs_text
from runner.formats.links import link_text

_BREAKS = {"br", "p", "div", "hr", "ul", "ol", "dl", "dt", "dd", "tr", "blockquote", "summary", "caption", "figcaption"}
_BLOCKS = {"details", "table", "section", "article", "aside", "figure", "center", "pre"}
_MARKS = {"del": "~~", "s": "~~", "strike": "~~", "td": " | ", "th": " | "}
_DROPPED = {
    "a", "abbr", "b", "big", "cite", "code", "em", "font", "i", "iframe", "img", "ins", "kbd", "li", "mark", "picture",
    "q", "samp", "small", "source", "span", "strong", "sub", "sup", "tbody", "tfoot", "thead", "tt", "u", "video",
    "wbr", "input", "label", "form", "button",
}  # fmt: skip
_KNOWN = {*_BREAKS, *_BLOCKS, *_MARKS, *_DROPPED}
_OFTEN_UNCLOSED = {"br", "hr", "wbr", "p", "li"}
# The reader of web pages is given these whole, and any element that may be hidden or struck out.
_DELEGATED = {"iframe": "", "table": "\n\n", "ol": "\n\n", "math": "", "select": "", "textarea": ""}
_STYLE = re.compile(r"display: *none|visibility: *hidden|line-through", re.IGNORECASE)
_TAG = re.compile(r"<(/?)([a-z]++)\b[^<>]*+>", re.IGNORECASE)
_SIGN = re.compile(r"<[!/a-zA-Z]|&#?\w+;|data:")
# Each search for an end gives up at the next start, so a file of unclosed tags is still read in one pass.
_PIECE = re.compile(
    r"(?P<literal>\\[<&`]|(?<!`)(?P<ticks>`++)(?:(?!\n\n).){1,1000}?(?<!`)(?P=ticks)(?!`))"
    r"|^[ ]{0,3}<!--(?:(?!-->|\n<!--).)*+-->|<!--(?:(?!-->|<!--|\n\n).)*+-->"
    r"|^[ ]{0,3}<(?P<unseen>script|style|svg)\b(?:(?!</?(?P=unseen)\b).)*+</(?P=unseen)>"
    r"|(?<=\]\()data:[^\s)]*+|(?<=\]: )<?data:\S*+"
    r"|<(?P<whole>h[1-6]|su[bp]|a(?=\s))\b[^<>]*+>(?P<inside>(?:(?!</?(?P=whole)\b).)*+)</(?P=whole)>"
    r"|<(?P<closing>/?)(?P<tag>[a-z]++)"
    r"(?P<attributes>(?:\s++(?:(?:open|hidden|reversed|checked|disabled)\b[^<>]*+|[\w:-]++ ?=[^<>]*+))?)\s*+/?>"
    r"|(?P<entity>&#?\w{1,8};)",
    re.DOTALL | re.IGNORECASE | re.MULTILINE,
)


def without_html(text: str, context: ReadContext) -> str:
    """The text with its HTML rewritten. Code is left, and so is what only looks like a tag: "type <your name>"."""
    if not _SIGN.search(text):
        return text
    rewriter, code, ends = _Rewriter(text, context), code_spans(text), _element_ends(text)
    pieces, done, at = [], 0, 0
    while found := _PIECE.search(text, at):
        if (index := bisect_right(code, start := found.start())) % 2:
            at = code[index]
            continue
        tag, end = (found["tag"] or "").lower(), ends.get(start)
        if end and (tag in _DELEGATED or (tag and _is_styled(found["attributes"]))):
            edge = _DELEGATED.get(tag, "\n\n" if tag in _BLOCKS | _BREAKS else "")
            pieces += [text[done:start], edge, _shown(text[start:end], context), edge]
            done = at = end
        else:
            pieces += [text[done:start], rewriter.rewritten(found)]
            done = at = found.end()
    return "".join([*pieces, text[done:]])


def code_spans(text: str) -> list[int]:
    """Where each block of code starts and ends, in turn."""
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    blocks = MarkdownIt().disable("inline").parse(text)
    return [starts[line] for block in blocks if block.type in ("fence", "code_block") for line in block.map or ()]


def _element_ends(text: str) -> dict[int, int]:
    """Where each element that is closed ends, by where it starts."""
    ends, unclosed = {}, defaultdict[str, list[int]](list)
    for found in _TAG.finditer(text):
        starts = unclosed[found[2].lower()]
        if not found[1]:
            starts.append(found.start())
        elif starts:
            ends[starts.pop()] = found.end()
    return ends


def _is_styled(attributes: str) -> bool:
    return bool(_STYLE.search(attributes)) or "hidden" in re.sub(r"\"[^\"]*\"|'[^']*'", "", attributes).split()


def _shown(element: str, context: ReadContext) -> str:
    sections = html_sections(element, context.document.source, context)[0]
    return "\n\n".join(f"{location}\n{text}".strip() for location, text in sections)


class _Rewriter:
    def __init__(self, text: str, context: ReadContext) -> None:
        self._closed = {tag.lower() for tag in re.findall(r"</(\w+)>", text)}
        self._context, self._source = context, context.document.source

    def rewritten(self, found: re.Match[str]) -> str:
        if found["entity"]:
            return html.unescape(found[0])
        if found["tag"]:
            return self._tag(found)
        if not (whole := found["whole"]):
            return found["literal"] or ""
        inside = " ".join(_PIECE.sub(self.rewritten, found["inside"]).split())
        if (whole := whole.lower()) == "a":
            link = absolute_link(_attribute(found[0].partition(">")[0], "href"), self._source)
            return (
                link_text(inside, link)
                if "\n\n" not in found["inside"]
                else _PIECE.sub(self.rewritten, found["inside"])
            )
        if whole in ("sub", "sup"):
            before = found.string[max(0, found.start() - 1) : found.start()]
            # In small print, <sub> only makes the letters small.
            script = "" if " " in inside else RAISED if whole == "sup" else LOWERED
            return runs_text([Run(before), Run(inside, script=script)]).removeprefix(before)
        return f"\n\n{'#' * int(whole[1])} {inside}\n\n"

    def _tag(self, found: re.Match[str]) -> str:
        tag, closing, text = found["tag"].lower(), found["closing"], found.string
        # "Enter <code> at the till" is a blank to fill in, which nothing closes.
        if tag not in _KNOWN or not (found["attributes"] or tag in self._closed or tag in _OFTEN_UNCLOSED):
            return found[0]
        if tag in ("img", "input", "iframe"):
            return _shown(found[0], self._context)
        if tag in _BREAKS or tag in _BLOCKS or tag == "li":
            line = text[max(0, found.start() - 2000) : found.start()].rpartition("\n")[2].lstrip()
            # A new line would end a heading, or a row of a table.
            if line.startswith(("#", "|")):
                return " "
            return "\n- " if tag == "li" and not closing else "\n\n" if tag in _BLOCKS else "\n"
        return _MARKS.get(tag, "")


def _attribute(tag: str, name: str) -> str:
    found = re.search(rf"""\s{name}\s*=\s*(?:(["'])(.*?)\1|(\S+))""", tag, re.IGNORECASE)
    return html.unescape(found[2] or found[3] or "") if found else ""
