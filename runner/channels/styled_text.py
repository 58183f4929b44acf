"""Markdown as runs of styled text, which can be cut anywhere without breaking any markup."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from runner.formats.markdown_parser import thread_safe

_DEEPEST = 20
_PARSER = MarkdownIt("commonmark", {"html": False, "maxNesting": _DEEPEST}).enable(["table", "strikethrough"])
# A definition that nothing refers to would vanish.
thread_safe(_PARSER.disable("reference"))
_STYLES = {"strong": "bold", "em": "italic", "s": "strike"}
_UNSENDABLE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff]")
_LANGUAGE = re.compile(r"[\w+-]{0,20}", re.ASCII)


class Span(NamedTuple):
    text: str
    # Any of bold, italic and strike; or code alone, or block alone.
    styles: tuple[str, ...] = ()
    language: str = ""


def literal(text: str, *styles: str) -> list[Span]:
    return [Span(_UNSENDABLE.sub("\ufffd", text.replace("\r\n", "\n")), styles)]


def spans_of(markdown: str) -> list[Span]:
    (whole,) = literal(markdown)
    tokens = _PARSER.parse(whole.text)
    # The parser drops what lies deeper.
    if any(token.level >= _DEEPEST - 1 for token in tokens):
        return [whole]
    runs = groupby((span for span in _blocks(tokens, whole.text.split("\n")) if span.text), lambda span: span[1:])
    spans = [Span("".join(span.text for span in run), *look) for look, run in runs]
    return spans if any(span.text.strip() for span in spans) else [whole]


def _blocks(tokens: list[Token], lines: list[str]) -> Iterator[Span]:
    gap = marker = ""
    lists = quotes = 0
    for before, token in zip([None, *tokens], tokens, strict=False):
        lists += token.nesting * (token.tag in ("ul", "ol"))
        quotes += token.nesting * (token.tag == "blockquote")
        if token.type == "list_item_open":
            marker += ("" if marker else "    " * (lists - 1)) + (f"{token.info}. " if token.info else "• ")
        elif token.tag in ("ul", "ol") and not lists and gap:
            gap = "\n\n"
        margin, content = "> " * quotes, []
        if token.type == "inline" and before and before.tag not in ("th", "td"):
            content = list(_inline(token, ["bold"] * before.tag.startswith("h"), margin))
        elif token.type in ("fence", "code_block"):
            language = token.info.strip()
            if not _LANGUAGE.fullmatch(language):
                content, language = [Span(f"{language}\n")], ""
            content.append(Span(token.content.strip("\n"), ("block",), language))
        elif token.type == "table_open" and token.map:
            # No platform has tables in its markup, and letters of one width keep the columns.
            content = [Span("\n".join(lines[slice(*token.map)]), ("block",))]
        elif token.type == "hr":
            content = [Span("———")]
        # An answer such as "42." is a list with one empty item.
        if content or (marker and token.type == "list_item_close"):
            yield from (Span(gap + margin + marker), *content)
            gap, marker = "\n" if lists else "\n\n", ""


def _inline(parent: Token, styles: list[str], margin: str) -> Iterator[Span]:
    address, children = "", parent.children or []
    for index, token in enumerate(children):
        look = tuple(style for style in _STYLES.values() if style in styles)
        if token.tag in _STYLES:
            styles.append(_STYLES[token.tag]) if token.nesting > 0 else styles.pop()
        elif token.type == "link_open":
            address = _address(token, "href", children[index + 1].content)
        elif token.type == "link_close":
            yield Span(address)
        elif token.type == "image":
            yield from (*literal(token.content, *look), Span(_address(token, "src", "")))
        elif token.tag == "br":
            yield Span(f"\n{margin}")
        else:
            yield from literal(token.content, *(["code"] if token.type == "code_inline" else look))


def _address(link: Token, attribute: str, label: str) -> str:
    """A link's address, to show in the open: behind a label it could mislead, or be a mention (tg://user)."""
    address, title = str(link.attrs[attribute]), str(link.attrs.get("title", ""))
    shown = " ".join(filter(None, [address if label not in (address, address.removeprefix("mailto:")) else "", title]))
    return literal(f" ({shown})")[0].text if shown else ""
