"""Leaves out text that a person cannot see: white on white, under a black bar, or on a layer that is off."""

import math
from contextlib import closing
from typing import Any

from runner.formats.documents.layout.words import Word
from runner.formats.documents.pdf.geometry import Bounds, Frame
from runner.formats.documents.pdf.glyphs import Glyph
from runner.formats.documents.pdf.graphics import Graphics

_LONGEST_SIDE, _LEAST_CONTRAST, _MAX_COVERS = 1200, 12, 200


def visible(words: list[tuple[Word, Glyph]], page: Any, frame: Frame, graphics: Graphics) -> list[Word]:
    """A word that may be hidden is looked for on a picture of the page."""
    first = min((word.order for word, _ in words), default=0)
    covers: list[tuple[Bounds, int]] = [(bounds, order) for bounds, order, _ in graphics.fills]
    covers += [(image.bounds, image.order) for image in graphics.images]
    boxes = [(frame.box(*bounds), order) for bounds, order in covers if order > first]
    last = max((order for _, order in boxes), default=0)
    boxes = sorted(boxes, key=lambda cover: -cover[0].area)[:_MAX_COVERS]
    doubtful = [
        word
        for word, glyph in words
        if glyph.style.may_be_hidden
        or glyph.style.is_unpainted
        or (word.order < last and any(order > word.order and box.holds(word) for box, order in boxes))
    ]
    hidden = _blank(doubtful, page, frame) if doubtful else set()
    return [word for word, _ in words if word not in hidden]


def _blank(words: list[Word], page: Any, frame: Frame) -> set[Word]:
    scale = _LONGEST_SIDE / max(page.get_size())
    rotation = (90 * frame.turns - page.get_rotation()) % 360
    with closing(page.render(scale, rotation, grayscale=True, draw_annots=False, may_draw_forms=False)) as bitmap:
        image = bitmap.to_pil().convert("L")
    blank = set()
    for word in words:
        inset = min(0.15 * word.size, (word.right - word.left) / 4)
        left, right = math.floor((word.left + inset) * scale), math.ceil((word.right - inset) * scale)
        top, bottom = math.floor((word.baseline - 0.6 * word.size) * scale), math.ceil(word.baseline * scale)
        area = max(0, left), max(0, top), min(image.width, right), min(image.height, bottom)
        if area[0] < area[2] and area[1] < area[3]:
            darkest, lightest = image.crop(area).getextrema()
            if lightest - darkest < _LEAST_CONTRAST:
                blank.add(word)
    return blank
