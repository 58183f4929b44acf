"""Turns one page of a PDF into words and rules for the layout, and finds what on it is not text."""

import math
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from pypdfium2 import PdfiumError

from runner.formats.documents.content import RawDocument, UnreadableDocument
from runner.formats.documents.layout.page import Page
from runner.formats.documents.layout.seams import parted
from runner.formats.documents.layout.text import line_text
from runner.formats.documents.layout.words import Box, Rule, Word, lines_of
from runner.formats.documents.pdf.annotations import Annotations, annotations_of
from runner.formats.documents.pdf.covered import uncovered
from runner.formats.documents.pdf.entries import with_entries
from runner.formats.documents.pdf.equations import with_fractions
from runner.formats.documents.pdf.geometry import Frame
from runner.formats.documents.pdf.glyphs import Glyph, glyphs_of
from runner.formats.documents.pdf.graphics import Graphics, graphics_of
from runner.formats.documents.pdf.marks import mark_letters
from runner.formats.documents.pdf.symbols import UNKNOWN
from runner.formats.documents.pdf.tags import tagged_tables
from runner.formats.documents.pdf.ticks import with_ticks
from runner.formats.documents.pdf.visibility import visible
from runner.formats.documents.pdf.words import words_from

_MAX_CHARACTERS = 500_000
# A scan may have this much real text on it, such as a stamp, a page number or the name of the scanning app.
_STAMP = 250
_SMALLEST_ILLUSTRATION, _FEWEST_PIXELS = 110 * 70, 150


class Illustration(NamedTuple):
    box: Box
    identity: tuple[int, int, int]


@dataclass
class Findings:
    characters: int = 0
    is_damaged: bool = False
    is_scan: bool = False
    # It shows a few plain shapes and nothing else.
    is_bare: bool = False
    has_unknown_letters: bool = False
    has_equations: bool = False
    has_unknown_marks: bool = False
    illustrations: list[Illustration] = field(default_factory=list)


def read_page(pdf: Any, index: int, document: RawDocument) -> tuple[Page, Findings]:
    def glyphs() -> list[Glyph]:
        with closing(page.get_textpage()) as text_page:
            if text_page.count_chars() > _MAX_CHARACTERS:
                raise UnreadableDocument(
                    f"{document.source} has more than the limit of {_MAX_CHARACTERS:,} characters on page {index + 1}."
                )
            return glyphs_of(text_page.raw, graphics)

    try:
        with closing(pdf[index]) as page:
            graphics, annotations = graphics_of(page.raw), annotations_of(pdf, page.raw)
            return _read(page, uncovered(page, glyphs, graphics, annotations.covers), graphics, annotations)
    except PdfiumError:  # One bad page should not cost the others.
        return Page(1), Findings(is_damaged=True)


def _read(source: Any, glyphs: list[Glyph], graphics: Graphics, annotations: Annotations) -> tuple[Page, Findings]:
    shown = Frame(source.get_rotation() // 90, *source.get_bbox())
    glyphs = [glyph for glyph in glyphs if _is_on_page(glyph, shown)]
    _turn_vertical_writing(glyphs)
    directions = Counter(glyph.style.turns for glyph in glyphs if glyph.style.turns is not None)
    frame = shown._replace(turns=directions.most_common(1)[0][0]) if directions else shown
    upright = [glyph for glyph in glyphs if glyph.style.turns == frame.turns]
    upright, has_equations = with_fractions(upright, graphics.lines, frame)
    page = _with_rules(Page(frame.whole.bottom), graphics, frame)
    words = words_from(upright, frame, partial(mark_letters, rules=page.across, annotations=annotations, frame=frame))
    page.words = parted(visible(words, source, frame, graphics))
    page.turned = _turned([glyph for glyph in glyphs if glyph.style.turns != frame.turns], frame)
    findings = _findings(page, graphics, shown, any(glyph.style.is_unpainted for glyph in glyphs))
    if findings.has_unknown_letters:
        page.words, page.turned = _legible(page.words, findings.is_scan), _legible(page.turned, findings.is_scan)
    findings.has_equations = has_equations
    if not findings.is_scan:
        fields = [entry.bounds for entry in annotations.entries]
        page.words, findings.has_unknown_marks = with_ticks(page.words, graphics.figures, fields, frame)
    if annotations.entries:
        page.words = with_entries(page.words, annotations.entries, frame)
    page.declared = tagged_tables(source.raw, page.words, graphics.content_ids)
    findings.characters = len(glyphs) + sum(len(entry.text) for entry in annotations.entries)
    return page, findings


def _is_on_page(glyph: Glyph, frame: Frame) -> bool:
    left, bottom, right, top = glyph.bounds
    return right >= frame.left and left <= frame.right and top >= frame.bottom and bottom <= frame.top


def _turn_vertical_writing(glyphs: list[Glyph]) -> None:
    """Chinese or Japanese that runs down the page reads like text that is turned clockwise."""
    wide = [glyph for glyph in glyphs if glyph.text >= "\u3000" and glyph.style.turns == 0]
    steps = ((b.origin[0] - a.origin[0], a.origin[1] - b.origin[1], a.style.size) for a, b in pairwise(wide))
    stacked = sum(abs(across) < 0.3 * size and 0.8 * size < down < 1.15 * size for across, down, size in steps)
    if stacked > 0.6 * len(wide):
        for glyph in wide:
            glyph.style.turns, size = 3, glyph.style.size
            middle = glyph.origin[1] + 0.38 * size
            glyph.bounds = glyph.bounds[0], middle - size / 2, glyph.bounds[2], middle + size / 2


def _with_rules(page: Page, graphics: Graphics, frame: Frame) -> Page:
    for left, top, right, bottom in (frame.box(*bounds) for bounds in graphics.lines):
        if right - left > bottom - top:
            page.across.append(Rule((top + bottom) / 2, left, right))
        else:
            page.down.append(Rule((left + right) / 2, top, bottom))
    for left, top, right, bottom in (frame.box(*bounds) for bounds, _, is_white in graphics.fills if not is_white):
        page.shading += [Rule(top, left, right), Rule(bottom, left, right)]
    return page


def _turned(glyphs: list[Glyph], frame: Frame) -> list[Word]:
    """A word for each line, placed at the line's middle."""
    turned = []
    for turns, group in groupby(glyphs, lambda glyph: glyph.style.turns):
        if not (run := [glyph for glyph in group if not glyph.style.is_unpainted]):
            continue
        if turns is None:
            texts = [(_spelled(line), line[len(line) // 2]) for line in _slanted_lines(run)]
        else:
            words = dict(words_from(run, frame._replace(turns=turns)))
            spans = [span for line in lines_of(words) for span in line.cut_at_gaps(1)]
            texts = [(line_text(span), words[span.words[0]]) for span in spans]
        for text, glyph in texts:
            left, top, right, bottom = frame.box(*glyph.bounds)
            size = glyph.style.size
            baseline = (top + bottom) / 2 + 0.3 * size
            turned.append(Word(text, left, right, baseline, size, follows_space=True, is_bold=glyph.style.is_bold))
    return turned


def _spelled(glyphs: list[Glyph]) -> str:
    return "".join(" " * glyph.follows_space + glyph.text for glyph in glyphs).strip()


def _slanted_lines(glyphs: list[Glyph]) -> list[list[Glyph]]:
    lines = [glyphs[:1]]
    for before, glyph in pairwise(glyphs):
        if math.dist(before.origin, glyph.origin) > 2 * glyph.style.size:
            lines.append([])
        lines[-1].append(glyph)
    return lines


def _findings(page: Page, graphics: Graphics, shown: Frame, has_text_layer: bool) -> Findings:
    for line in lines_of(page.words) if any(word.text == UNKNOWN for word in page.words) else ():
        if line.words[0].text == UNKNOWN and len(line.words) > 1 and line.gaps()[0] > 0.3 * line.size:
            line.words[0].text = "•"
    text = "".join(word.text for word in [*page.words, *page.turned])
    unknown = text.count(UNKNOWN)
    images = [(shown.clipped(*image.bounds), image.identity) for image in graphics.images]
    covered = sum(box.area for box, _ in images) / (shown.whole.area or 1)
    is_outlined = graphics.curves > 3000 + 20 * len(text)
    is_pictured = covered > 0.5 and len(text) < (10 if has_text_layer else _STAMP)
    is_drawing = not text and (graphics.curves > 30 or graphics.count - len(graphics.text_order) > 100)
    has_no_text = is_drawing or (covered > 0.1 and len(text) < 12 and not has_text_layer) or (not text and covered > 0)
    is_scan = is_outlined or is_pictured or has_no_text or unknown > min(40, 0.3 * len(text))
    is_bare = not text and not is_scan and any(not is_white for _, _, is_white in graphics.fills)
    illustrations = [
        Illustration(box, identity)
        for box, identity in images
        if box.area > _SMALLEST_ILLUSTRATION
        and max(identity[:2]) > _FEWEST_PIXELS
        and min(box.right - box.left, box.bottom - box.top) > 30
        # What is behind much text is a background, or a scan whose text has been recognized.
        and not (box.area > 0.5 * shown.whole.area and (has_text_layer or _has_text_on(box, page, shown)))
    ]
    return Findings(is_scan=is_scan, is_bare=is_bare, has_unknown_letters=unknown > 0, illustrations=illustrations)


def _has_text_on(box: Box, page: Page, shown: Frame) -> bool:
    return box.area > 0.9 * shown.whole.area or sum(len(word.text) for word in page.words if box.holds(word)) > _STAMP


def _legible(words: list[Word], is_scan: bool) -> list[Word]:
    """On a page that is read as a scan, a line that is mostly unknown letters is left out."""
    kept = []
    for line in lines_of(words):
        if not is_scan or 2 * line.text.count(UNKNOWN) < len(line.text.replace(" ", "")):
            kept += line.words
    return kept
