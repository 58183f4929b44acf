"""Styled text as each platform takes it, and as each counts it."""

import html
import json
import re
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple

from runner.channels.styled_text import Span
from runner.core.messages import Json

_ADDRESS = re.compile(
    r"(https?://[A-Za-z0-9](?:(?:[\w.~:/?#@!$&+,;=%-]|\([\w%-]{1,80}\))*(?:[\w/=]|\([\w%-]{1,80}\)))?)"
)
_BREAK, _JOINER = "\u200b", "\u2060"


class Measure(NamedTuple):
    limit: int
    size: Callable[[list[Span]], int]


def units(text: str) -> int:
    """The length in UTF-16 units, where an emoji is two. No platform counts more."""
    return len(text.encode("utf-16-le")) // 2


def for_slack(part: list[Span]) -> Json:
    """Rich text, unlike mrkdwn, is never parsed, so nothing in it can be a mention or unbalanced."""
    sections = []
    for is_block, run in groupby(part, lambda span: "block" in span.styles):
        kind = "rich_text_preformatted" if is_block else "rich_text_section"
        sections.append({"type": kind, "elements": [element for span in run for element in _slack_elements(span)]})
    # This is what a notification shows.
    text = html.escape("".join(span.text for span in part), quote=False)
    return {"text": text, "blocks": [{"type": "rich_text", "elements": sections}]}


def _slack_elements(span: Span) -> Iterator[Json]:
    style = {"style": dict.fromkeys(span.styles, True)} if span.styles and "block" not in span.styles else {}
    for n, piece in enumerate([span.text] if {"code", "block"} & {*span.styles} else _ADDRESS.split(span.text)):
        if piece:
            yield {"type": "link", "url": piece, **style} if n % 2 else {"type": "text", "text": piece, **style}


def _slack_size(part: list[Span]) -> int:
    message = for_slack(part)
    # Blocks of about 13,000 characters in all are refused as msg_blocks_too_long.
    return max(units(message["text"]), units(json.dumps(message["blocks"], ensure_ascii=False)) // 3)


_ENTITIES = {"strike": "strikethrough", "block": "pre"}
# Telegram ignores a message's entities after the first 100.
_MAX_ENTITIES = 100


def for_telegram(part: list[Span]) -> tuple[str, list[Json]]:
    """Text and entities, which need no escaping."""
    pieces, entities, offset = [], [], 0
    for span in part:
        # Telegram finds @names by itself, except in code, and has no setting against it.
        is_code = {"code", "block"} & {*span.styles}
        pieces.append(span.text if is_code else re.sub(r"(?<![A-Za-z0-9])@", f"@{_JOINER}", span.text))
        where: Json = {"offset": offset, "length": units(pieces[-1])} | (
            {"language": span.language} if span.language else {}
        )
        entities += [{"type": _ENTITIES.get(style, style), **where} for style in span.styles]
        offset += where["length"]
    return "".join(pieces), entities


def _telegram_size(part: list[Span]) -> int:
    text, entities = for_telegram(part)
    return max(units(text), len(entities) * (TELEGRAM.limit // _MAX_ENTITIES + 1))


_MARKS = {"bold": "**", "italic": "*", "strike": "~~"}


def for_discord(part: list[Span]) -> str:
    pieces = [""]
    for span in part:
        piece = _discord_span(span)
        # Marks that touch would be read as one.
        touches = span.styles and pieces[-1].endswith(("*", "~", "`"))
        pieces.append(_BREAK + piece if touches else piece)
    return "".join(pieces)


def _discord_span(span: Span) -> str:
    if not (words := span.text.strip()):
        return span.text
    # Nothing can be escaped in code, so backticks are kept from forming a fence.
    code = re.sub("`(?=`)", f"`{_BREAK}", span.text)
    if "block" in span.styles:
        return f"```{span.language}\n{code}\n```"
    if "code" in span.styles:
        return f"`` {code} ``" if "`" in code else f"`{code}`"
    before, _, after = span.text.partition(words)
    pieces = enumerate(_ADDRESS.split(words))
    words = "".join(f"<{piece}>" if n % 2 else re.sub(r"[\\*_~`|<\[#@]", r"\\\g<0>", piece) for n, piece in pieces)
    marks = "".join(_MARKS[style] for style in span.styles)
    return f"{before}{marks}{words}{marks[::-1]}{after}"


# chat.postMessage advises at most 4,000 characters of `text`.
SLACK = Measure(4000, _slack_size)
# sendMessage takes 1-4096 characters, and entities are placed in UTF-16 units.
TELEGRAM = Measure(4096, _telegram_size)
# A message's content is up to 2000 characters, markup included.
DISCORD = Measure(2000, lambda part: units(for_discord(part)))
