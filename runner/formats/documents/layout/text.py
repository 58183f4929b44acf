"""Writes lines as paragraphs, with their links, struck-out words and raised digits."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from statistics import median_low

from runner.formats.documents.layout.bidi import facing_inward, is_right_to_left, reading_order
from runner.formats.documents.layout.hyphens import LINE_END_HYPHEN
from runner.formats.documents.layout.words import Line, Word, lines_of, would_not_fit
from runner.formats.links import link_text

LIST_MARKER = re.compile(r"[•◦▪▫■□●○‣⁃∙·➢➤►✓✔*–—o-]|\(?(?:\d{1,3}(?:\.\d{1,2})*|[a-zA-Z]|[ivx]{2,4})[.)]")
CURRENCY_SIGN = re.compile(r"[-−(]?[A-Z]{0,2}[$£¥\u20a0-\u20bf]")
# What an accounting format sets at the right of a cell. A dash stands for zero.
FIGURE = re.compile(r"[(−-]*\d.*|[-–—]+")
# Scripts that are written without spaces.
_UNSPACED = re.compile(r"[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
_UNRAISED = re.compile(r"st|nd|rd|th|er?|re|ème|[ºª°®™©*†‡]+|TM")
_BREAKS = re.compile(rf"[\s{LINE_END_HYPHEN}-]")
_BROKEN_ADDRESS = re.compile(r"(?:https?:|www\.)\S*(?<=[/.:_=?&]) (?!https?:|www\.)[a-z\d/]\S*[/.]\w")
_CONJUNCTIONS = {"and", "or", "und", "oder", "bzw.", "sowie", "och", "og"}
# Some text with the word whose style it has. A space has none.
_Piece = tuple[str, Word | None]


def cell_text(words: Iterable[Word]) -> str:
    lines = lines_of(words)
    return _joined(lines, [True] * len(lines))


def line_text(line: Line) -> str:
    return _joined([line], [])


def prose_text(lines: list[Line]) -> str:
    pitches = [b.baseline - a.baseline for a, b in pairwise(lines)]
    close = [pitch / line.size for pitch, line in zip(pitches, lines, strict=False) if pitch < 2.5 * line.size]
    # Where every line is far from the next, it is more likely that each is a paragraph.
    usual = median_low(sorted(close)[: len(close) // 2 + 1]) if close else 1.2
    paragraphs = [[lines[0]]]
    for pitch, (above, line) in zip(pitches, pairwise(lines), strict=True):
        is_double_spaced = above.words[-1].text[-1:].isalpha() and line.words[0].text[:1].islower()
        widest = 1.25 * usual if is_double_spaced else min(1.9, 1.25 * usual)
        if pitch > widest * line.size or not 0.87 < line.size / above.size < 1.15:
            paragraphs.append([])
        paragraphs[-1].append(line)
    right = max(line.right for line in lines)
    return "\n\n".join(_paragraph_text(paragraph, right) for paragraph in paragraphs)


def _paragraph_text(lines: list[Line], margin: float) -> str:
    own = max(line.right for line in lines)
    return _joined(lines, [_wraps(a, b, own if b.words[0].text[:1].islower() else margin) for a, b in pairwise(lines)])


def _wraps(line: Line, following: Line, margin: float) -> bool:
    first = following.words[0].text
    if LIST_MARKER.fullmatch(first) and first not in "o–—":
        return False
    if first[:1].isalnum() and not first[0].isupper() and re.search(r"\w[-\xad‐]$", line.text):
        return True
    return line.right - line.left > 9 * line.size and would_not_fit(line, following, margin - line.left)


def _joined(lines: list[Line], wraps: list[bool]) -> str:
    pieces: list[_Piece] = []
    for at, line in enumerate(lines):
        new = _pieces(line)
        if pieces:
            _break_line(pieces, new[0][0], wraps[at - 1])
        pieces += new
    return "".join(_linked(pieces))


def _break_line(pieces: list[_Piece], following: str, wraps: bool) -> None:
    last, word = pieces[-1]
    before = (pieces[-2][0] if len(pieces) > 1 else " ")[-1:] + last
    if last.endswith("\xad"):
        is_break = following[:1].islower()
        pieces[-1] = last[:-1] + (LINE_END_HYPHEN if is_break else "-"), word
    elif not wraps:
        pieces.append(("\n", None))
    elif last.endswith(("-", "‐")) and before[-2:-1].isalnum() and following not in _CONJUNCTIONS:
        if before[-2].isalpha() and following[:1].islower() and not re.search(r"[/@]", last):
            pieces[-1] = last[:-1] + LINE_END_HYPHEN, word
    elif not _are_unspaced(last, following) and not _BROKEN_ADDRESS.search(f"{last[-200:]} {following[:200]}"):
        pieces.append((" ", None))


def _are_unspaced(before: str, after: str) -> bool:
    return bool(_UNSPACED.match(before[-1:]) and _UNSPACED.match(after))


def _separator(before: Word, word: Word) -> str:
    gap = (before.left - word.right if word.is_mirrored else word.left - before.right) / min(before.size, word.size)
    if gap > 2.5 and not before.text.endswith(":"):
        return " " if CURRENCY_SIGN.fullmatch(before.text) and FIGURE.fullmatch(word.text) else " | "
    return " " * (word.follows_space or gap > (0.5 if _are_unspaced(before.text, word.text) else 0.2))


def _pieces(line: Line) -> list[_Piece]:
    is_mirrored = line.words[0].is_mirrored
    has_right_to_left = any(is_right_to_left(word.text) for word in line.words)
    words = sorted(line.words, key=lambda word: -word.right) if is_mirrored else line.words
    pieces: list[_Piece] = [(words[0].text, words[0])]
    for before, word in pairwise(words):
        if separator := _separator(before, word):
            is_list_item = len(pieces) == 1 and LIST_MARKER.fullmatch(before.text)
            pieces.append((" " if is_list_item else separator, None))
        pieces.append((word.text, word))
    if not has_right_to_left:
        return [(text.replace("\xad", "-", text[:-1].count("\xad")), word) for text, word in pieces]
    glyphs = [(one, word) for text, word in pieces for one in ([text] if is_right_to_left(text) else text)]
    glyphs = [glyphs[at] for at in reading_order([text for text, _ in glyphs], is_mirrored)]
    texts = [" ", *(text for text, _ in glyphs), " "]
    return [(facing_inward(*texts[at : at + 3]), word) for at, (_, word) in enumerate(glyphs)]


def _runs(pieces: list[_Piece], style: str) -> Iterator[tuple[object, list[_Piece]]]:
    """Groups pieces by an attribute of their words. A space has it if both its neighbours do."""
    values = [getattr(word, style) if word else None for _, word in pieces]
    for at in range(1, len(pieces) - 1):
        if values[at] is None and values[at - 1] == values[at + 1]:
            values[at] = values[at - 1]
    for value, run in groupby(zip(values, pieces, strict=True), key=lambda pair: pair[0] or None):
        yield value, [piece for _, piece in run]


def _linked(pieces: list[_Piece]) -> Iterator[str]:
    for address, run in _runs(pieces, "link"):
        parts = ((is_struck, "".join(_raised(part))) for is_struck, part in _runs(run, "is_struck"))
        text = "".join(f"~~{part}~~" if is_struck else part for is_struck, part in parts)
        # An address that is written out may have been broken over lines.
        is_written_out = address and _BREAKS.sub("", text) == _BREAKS.sub("", str(address))
        yield str(address) if is_written_out else link_text(text, str(address or ""))


def _raised(pieces: list[_Piece]) -> Iterator[str]:
    for is_raised, run in _runs(pieces, "is_raised"):
        text = "".join(text for text, _ in run)
        yield f"^{text}" if is_raised and not _UNRAISED.fullmatch(text) else text
