"""Finds the characters that something drawn later hides, such as a white patch or a black bar."""

import math
from collections.abc import Callable
from contextlib import closing
from itertools import groupby
from typing import Any

import pypdfium2.raw as pdfium

from runner.formats.documents.pdf.geometry import Bounds, Frame, enclosing, overlap
from runner.formats.documents.pdf.glyphs import Glyph
from runner.formats.documents.pdf.graphics import Graphics

_LONGEST_SIDE, _LEAST_CHANGE, _MAX_COVERS, _FAR = 1600, 6, 300, 4096
_Cover = tuple[Bounds, float]


def uncovered(page: Any, read: Callable[[], list[Glyph]], graphics: Graphics, notes: list[Bounds]) -> list[Glyph]:
    """The glyphs that `read` gives, less the hidden ones. `notes` are the annotations that may hide some."""
    glyphs = read()
    suspects = _suspects(glyphs, graphics, notes, math.prod(page.get_size()))
    if not suspects or not (hidden := _without_effect(page, suspects, graphics)):
        return glyphs
    # PDFium drops a character that lies on its like, as the 4 of a 45 typed over a 40. So it reads again without them.
    orders, gone = {glyph.style.order for glyph in hidden}, set(hidden)
    _move(graphics, orders, _FAR)
    others = [glyph for glyph in read() if glyph.style.order not in orders]
    _move(graphics, orders, -_FAR)
    rest = [glyph for glyph in glyphs if glyph.style.order in orders and glyph not in gone]
    return sorted([*others, *rest], key=lambda glyph: glyph.style.order) if rest else others


def _move(graphics: Graphics, orders: set[int], distance: int) -> None:
    for order in orders:
        pdfium.FPDFPageObj_Transform(graphics.text_objects[order], 1, 0, 0, 1, 0, distance)


def _area(bounds: Bounds) -> float:
    return (bounds[2] - bounds[0]) * (bounds[3] - bounds[1])


def _is_under(glyph: Glyph, covers: list[_Cover]) -> bool:
    x, y = (glyph.bounds[0] + glyph.bounds[2]) / 2, (glyph.bounds[1] + glyph.bounds[3]) / 2
    return any(order > glyph.style.order and overlap(bounds, (x, y, x, y)) for bounds, order in covers)


def _suspects(glyphs: list[Glyph], graphics: Graphics, notes: list[Bounds], page_area: float) -> list[Glyph]:
    def largest(covers: list[_Cover]) -> list[_Cover]:
        first = min((glyph.style.order for glyph in glyphs), default=0)
        return sorted((one for one in covers if one[1] > first), key=lambda one: -_area(one[0]))[:_MAX_COVERS]

    images = largest([(image.bounds, image.order) for image in graphics.images])
    # A scan's recognized text may lie under its picture. A small picture with text on top is a patch.
    patches = [
        (bounds, order)
        for bounds, order in images
        if _area(bounds) < 0.05 * page_area
        and any(glyph.style.order > order and overlap(bounds, glyph.bounds) for glyph in glyphs)
    ]
    scans = [image for image in images if image not in patches]
    covers = largest([*graphics.opaque, *patches, *((bounds, math.inf) for bounds in notes)])
    white: list[_Cover] = largest([(bounds, order) for bounds, order, is_white in graphics.fills if is_white])
    suspects = []
    for order, group in groupby(glyphs, lambda glyph: glyph.style.order) if covers else ():
        run = list(group)
        whole = enclosing([glyph.bounds for glyph in run])
        # Unpainted text changes nothing in any case, so only a white patch counts against it.
        possible = white if run[0].style.is_unpainted else covers
        if order and (near := [one for one in possible if one[1] > order and overlap(one[0], whole)]):
            suspects += [glyph for glyph in run if _is_under(glyph, near) and not _is_under(glyph, scans)]
    return suspects


def _without_effect(page: Any, suspects: list[Glyph], graphics: Graphics) -> list[Glyph]:
    """Draws the page with and without them, which allows for clipping, holes and transparency."""
    from PIL import ImageChops

    scale, frame = _LONGEST_SIDE / max(page.get_size()), Frame(0, *page.get_bbox())

    def picture(are_drawn: bool) -> Any:
        for order in {glyph.style.order for glyph in suspects}:
            pdfium.FPDFPageObj_SetIsActive(graphics.text_objects[order], are_drawn)
        with closing(page.render(scale, -page.get_rotation() % 360, grayscale=True, may_draw_forms=False)) as bitmap:
            return bitmap.to_pil().convert("L")

    change = ImageChops.difference(picture(False), picture(True))
    hidden = []
    for glyph in suspects:
        left, top, right, bottom = (scale * edge for edge in frame.clipped(*glyph.bounds))
        across, down = 0.25 * (right - left), 0.12 * (bottom - top)
        area = math.floor(left + across), math.floor(top + down), math.ceil(right - across), math.ceil(bottom - down)
        if area[0] < area[2] and area[1] < area[3] and not any(change.crop(area).histogram()[_LEAST_CHANGE:]):
            hidden.append(glyph)
    return hidden
