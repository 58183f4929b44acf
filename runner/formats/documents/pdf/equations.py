"""Writes stacked fractions on one line, and notices the equations that cannot be written so."""

import re
from bisect import bisect, bisect_left
from collections import Counter
from dataclasses import replace
from itertools import pairwise

from runner.formats.documents.layout.text import line_text
from runner.formats.documents.layout.words import lines_of
from runner.formats.documents.office.equations import fraction, spaced
from runner.formats.documents.pdf.geometry import Bounds, Frame, enclosing, overlap
from runner.formats.documents.pdf.glyphs import Glyph
from runner.formats.documents.pdf.words import words_from

_MAX_BARS, _LONGEST_BAR = 400, 350
_TALL_SIGNS = re.compile("[\u239b-\u23b3⌠⌡]")
_TALL_FONT = re.compile(r"cmex|mathextension|^[tp]xex|STIXSize", re.IGNORECASE)
_MATHEMATICAL = re.compile("[=+×÷±√\U0001d400-\U0001d7ff]")


def with_fractions(glyphs: list[Glyph], lines: list[Bounds], frame: Frame) -> tuple[list[Glyph], bool]:
    """Each fraction becomes one glyph, and its bar leaves `lines`. Also gives whether anything stacked is left."""
    bars = sorted((one for one in lines if one[3] - one[1] < 2 < one[2] - one[0] < _LONGEST_BAR), key=_width)
    walls = [one for one in lines if one[3] - one[1] > _width(one)][: 4 * _MAX_BARS]
    level, is_doubtful = sorted(glyphs, key=_baseline), False
    replaced: dict[Glyph, Glyph | None] = {}
    # The shortest first, so that a fraction within another is whole by then.
    for bar in bars[:_MAX_BARS] if frame.turns == 0 else ():
        y = (bar[1] + bar[3]) / 2
        near = level[bisect_left(level, y - 30, key=_baseline) : bisect(level, y + 30, key=_baseline)]
        near = [one for one in near if one.bounds[2] > bar[0] - 25 and one.bounds[0] < bar[2] + 25]
        within = [one for one in near if bar[0] < (one.bounds[0] + one.bounds[2]) / 2 < bar[2]]
        size = max((one.style.size for one in within if abs(_baseline(one) - y) < 1.3 * one.style.size), default=0)
        above = [one for one in within if 0 < _baseline(one) - y < 1.05 * size]
        below = [one for one in within if 0.35 * size < y - _baseline(one) < 1.45 * size]
        beside = [one for one in near if _is_beside(one, bar)]
        is_doubtful |= any(one.text == "√" and abs(one.bounds[2] - bar[0]) < 0.3 * one.style.size for one in near)
        if not (above and below and _fit(bar, above, below, size)):
            continue
        if any(overlap(wall, (bar[0] - 1, y - 1, bar[2] + 1, y + 1)) for wall in walls):
            continue
        above, below = _nearest_line(above, y), _nearest_line(below, y)
        parts = [lines_of(word for word, _ in words_from(_in_order(part), frame)) for part in (above, below)]
        if not beside:
            # With nothing on its line, it may as well be a sum and its total, or an underlined heading.
            is_alone = all(one.text.isdigit() for one in within) and len(within) == len(above) + len(below)
            is_doubtful |= is_alone or any(_MATHEMATICAL.match(one.text) for one in [*above, *below])
            continue
        if any(len(part) != 1 for part in parts) or _has_more([*above, *below], within, near):
            is_doubtful = True
            continue
        first, model = _in_order(above)[0], max(beside, key=lambda one: one.style.size)
        whole = replace(
            first,
            text=spaced(fraction(*(line_text(part[0]) for part in parts))),
            bounds=(bar[0], model.bounds[1], bar[2], model.bounds[3]),
            origin=(bar[0], _baseline(model)),
            style=replace(first.style, size=model.style.size),
            follows_space=True,
            is_raised=False,
        )
        for one in _in_order([one for one in beside if one.bounds[0] > bar[0]])[:1]:
            one.follows_space |= one.text[0].isalnum()
        lines.remove(bar)
        replaced |= dict.fromkeys([*above, *below]) | {first: whole}
        level = sorted([*(one for one in level if one not in replaced), whole], key=_baseline)
    kept = [last for one in glyphs if (last := _final(one, replaced))]
    return kept, is_doubtful or _has_tall_signs(kept)


def _final(glyph: Glyph | None, replaced: dict[Glyph, Glyph | None]) -> Glyph | None:
    while glyph and glyph in replaced:
        glyph = replaced[glyph]
    return glyph


def _width(bounds: Bounds) -> float:
    return bounds[2] - bounds[0]


def _baseline(glyph: Glyph) -> float:
    return glyph.origin[1]


def _in_order(glyphs: list[Glyph]) -> list[Glyph]:
    return sorted(glyphs, key=lambda glyph: glyph.origin[0])


def _nearest_line(glyphs: list[Glyph], y: float) -> list[Glyph]:
    """Leaves out the next line of the paragraph, which may be as close as an exponent is."""
    nearest = min(glyphs, key=lambda glyph: abs(_baseline(glyph) - y))
    size = max(one.style.size for one in glyphs if abs(_baseline(one) - _baseline(nearest)) < 0.7 * one.style.size)
    return [one for one in glyphs if abs(_baseline(one) - _baseline(nearest)) < 0.8 * size]


def _has_more(parts: list[Glyph], within: list[Glyph], near: list[Glyph]) -> bool:
    """Whether something else over or under the bar was drawn with them, as in a fraction of fractions."""
    orders, taken = [one.style.order for one in parts], set(parts)
    # A line of prose that passes over or under it is drawn as one piece, which runs on past the bar.
    passing = Counter(one.style.order for one in near) - Counter(one.style.order for one in within)
    rest = {one.style.order for one in within if one not in taken} - set(passing)
    return any(min(orders) - 2 <= order <= max(orders) + 1 for order in rest)


def _is_beside(glyph: Glyph, bar: Bounds) -> bool:
    """Whether it is next to the bar, on the line whose middle the bar marks."""
    size, gap = glyph.style.size, max(bar[0] - glyph.bounds[2], glyph.bounds[0] - bar[2])
    return -0.15 * size < gap < 0.9 * size and 0.15 * size < (bar[1] + bar[3]) / 2 - _baseline(glyph) < 0.45 * size


def _fit(bar: Bounds, above: list[Glyph], below: list[Glyph], size: float) -> bool:
    """Whether both are centred on the bar, and it is as long as the longer."""
    extents = [enclosing([one.bounds for one in _nearest_line(part, bar[1])]) for part in (above, below)]
    are_centred = all(abs(one[0] + one[2] - bar[0] - bar[2]) < 0.6 * size for one in extents)
    return are_centred and -0.3 * size < _width(bar) - max(map(_width, extents)) < 0.8 * size


def _has_tall_signs(glyphs: list[Glyph]) -> bool:
    """A sum or an integral with limits, or a bracket around several lines."""
    if any(_TALL_FONT.search(name) for name in {glyph.style.font_name for glyph in glyphs}):
        return True
    for glyph, following in pairwise(glyphs):
        if glyph.text in "∑∏∫∬∮" and abs(_baseline(glyph) - _baseline(following)) > 0.1 * following.style.size:
            return True
        if glyph.text in "([{" and glyph.style.size > 1.8 * following.style.size:
            return True
    return bool(_TALL_SIGNS.search("".join(glyph.text for glyph in glyphs)))
