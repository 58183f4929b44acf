"""Reads the check boxes, radio buttons and ticks that are drawn as shapes, as on a printed form."""

from runner.formats.documents.layout.words import Box, Word
from runner.formats.documents.pdf.geometry import Bounds, Frame, overlap
from runner.formats.documents.pdf.graphics import Figure

# More than this is a chart, or text that was turned into outlines.
_MAX_FIGURES, _SMALLEST_BOX = 1000, 5.5
_TYPED_MARKS = {"x", "X", "×", "✓", "✔", "✕", "✖", "✗", "✘", "√", "●", "•", "■"}


def with_ticks(words: list[Word], figures: list[Figure], fields: list[Bounds], frame: Frame) -> tuple[list[Word], bool]:
    """Also gives whether a box has a mark in it that was not understood. `fields` give their own values."""
    if not words or not figures or len(figures) > _MAX_FIGURES:
        return words, False
    free = [one for one in figures if not any(overlap(one.bounds, field) for field in fields)]
    drawn = sorted(((frame.box(*one.bounds), one) for one in free), key=lambda pair: -pair[0].area)
    kinds = {figure: _kind(figure, box, frame) for box, figure in drawn}
    found: list[tuple[Box, str, str]] = []
    typed: set[Word] = set()
    used: set[Figure] = set()
    is_doubtful = False
    for box, figure in drawn:
        if figure in used or (kind := kinds[figure]) not in ("square", "circle") or _side(box) < _SMALLEST_BOX:
            continue
        group = [(other, one) for other, one in drawn if _is_within(other, box)]
        used |= {one for _, one in group}
        outlines = [one for other, one in group if kinds[one] == kind and _side(other) > 0.8 * _side(box)]
        marks = [kinds[one] for _, one in group if one not in outlines]
        inside = [word for word in words if box.holds(word)]
        if inside and (len(inside) > 1 or inside[0].text not in _TYPED_MARKS):
            continue
        fills = [one.fill for one in sorted(outlines, key=lambda one: one.order) if one.fill]
        is_solid = fills[-1:] == ["dark"]
        is_framed = any(one.is_stroked for one in outlines)
        if is_solid and kind == "circle" and (marks == ["tick"] or marks == ["slash"] * 2):
            found.append((box, "icon", "✓" if "tick" in marks else "✗"))
        elif "tick" in marks or (is_framed and not is_solid and (inside or marks in (["slash"] * 2, [kind]))):
            found.append((box, kind, "☒"))
            typed.update(inside)
        elif is_framed and not is_solid and not marks:
            found.append((box, kind, "☐"))
        elif is_framed and not is_solid and kind == "square":
            is_doubtful |= _is_labelled(box, words)
    found += [(box, "icon", "✓") for box, one in drawn if kinds[one] == "tick" and one not in used]
    words = [word for word in words if word not in typed]
    ticked = {(kind, round(_side(box) / 3)) for box, kind, text in found if text == "☒"}
    added = []
    for box, kind, text in found:
        is_in_set = any((kind, round(_side(box) / 3) + step) in ticked for step in (-1, 0, 1))
        is_meant = text != "☐" or is_in_set or (kind == "square" and _is_labelled(box, words))
        if is_meant and (label := _nearest(box, words)) and 0.45 < _side(box) / label.size < 2.2:
            label.follows_space |= label.left > box.left
            added.append(Word(text, box.left, box.right, label.baseline, label.size, label.order, follows_space=True))
    return words + added, is_doubtful


def _side(box: Box) -> float:
    return max(box.right - box.left, box.bottom - box.top)


def _is_within(inner: Box, box: Box) -> bool:
    """A tick may stick out of its box."""
    x, y = (inner.left + inner.right) / 2, (inner.top + inner.bottom) / 2
    return box.left < x < box.right and box.top < y < box.bottom and _side(inner) < 1.8 * _side(box)


def _nearest(box: Box, words: list[Word]) -> Word | None:
    """The word on its line that is closest to it."""
    level = (word for word in words if abs(word.middle - (box.top + box.bottom) / 2) < 0.6 * word.size)
    return min(level, key=lambda word: abs(word.left - box.right), default=None)


def _is_labelled(box: Box, words: list[Word]) -> bool:
    label = _nearest(box, words)
    return label is not None and 0 < label.left - box.right < 1.5 * label.size and _side(box) > 0.6 * label.size


def _kind(figure: Figure, box: Box, frame: Frame) -> str:
    width, height = box.right - box.left, box.bottom - box.top
    # From 0 to 1, across and down.
    points = [((x - box.left) / width, (y - box.top) / height) for x, y in (frame.point(*p) for p in figure.points)]
    if len(points) == 2:
        return "slash"
    if 0.85 < width / height < 1.18 and (figure.fill or figure.points[0] == figure.points[-1]):
        corners = {(x > 0.5, y > 0.5) for x, y in points if min(x, 1 - x) + min(y, 1 - y) < 0.2}
        if len(corners) == 4 and all(min(x, 1 - x, y, 1 - y) < 0.12 for x, y in points):
            return "square"
        if len(points) > 8 and all(0.2 < (x - 0.5) ** 2 + (y - 0.5) ** 2 < 0.35 for x, y in points):
            return "circle"
    (_, start), (_, end), (foot, _) = min(points), max(points), max(points, key=lambda point: point[1])
    is_hollow = not any((x < 0.6 and y < 0.22) or (x > 0.7 and y > 0.65) for x, y in points)
    is_tick = 0.3 < start < 0.8 and end < 0.3 and 0.18 < foot < 0.48 and is_hollow and 0.7 < width / height < 1.8
    return "tick" if is_tick else "other"
