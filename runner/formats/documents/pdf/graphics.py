"""Lists what a page draws: its lines, shaded areas and images, and when each piece of text is drawn."""

from ctypes import addressof, c_float, c_int, c_uint
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium
from pypdfium2 import PdfMatrix

from runner.formats.documents.pdf.geometry import Bounds

_THIN, _STRAIGHT, _MAX_SEGMENTS, _MAX_DEPTH = 3.1, 0.6, 5000, 20
_SMALLEST_FIGURE, _LARGEST_FIGURE = 2.5, 24
_Point = tuple[float, float]


class Image(NamedTuple):
    bounds: Bounds
    order: int
    # Its size in pixels and in bytes, which tells it from others.
    identity: tuple[int, int, int]


@dataclass(frozen=True, eq=False)
class Figure:
    """A shape of about the size of a letter."""

    bounds: Bounds
    points: list[_Point]
    is_stroked: bool
    # "light", "dark", or "" for none.
    fill: str
    order: int


@dataclass
class Graphics:
    # By the address of the text object.
    text_order: dict[int, int] = field(default_factory=dict)
    text_objects: dict[int, Any] = field(default_factory=dict)
    # By the order of a text object, the number that the page's tags know it by.
    content_ids: dict[int, int] = field(default_factory=dict)
    # Straight lines along either axis, as thin bounds.
    lines: list[Bounds] = field(default_factory=list)
    # Each filled rectangle, with when it was drawn and whether it is white.
    fills: list[tuple[Bounds, int, bool]] = field(default_factory=list)
    # Each area of any shape that is painted over, with when it was drawn.
    opaque: list[tuple[Bounds, int]] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    # How many pieces of filled curves there are. Text that was turned into outlines has very many.
    curves: int = 0
    count: int = 0


def graphics_of(page: Any) -> Graphics:
    graphics = Graphics()
    for index in range(pdfium.FPDFPage_CountObjects(page)):
        _add(graphics, pdfium.FPDFPage_GetObject(page, index), PdfMatrix(), 0)
    return graphics


def colour_of(getter: Any, drawn: Any) -> tuple[int, ...]:
    """Red, green, blue and opacity."""
    parts = [c_uint(0), c_uint(0), c_uint(0), c_uint(255)]
    getter(drawn, *parts)
    return tuple(part.value for part in parts)


def _add(graphics: Graphics, drawn: Any, outer: PdfMatrix, depth: int) -> None:
    graphics.count += 1
    kind = pdfium.FPDFPageObj_GetType(drawn)
    if kind == pdfium.FPDF_PAGEOBJ_TEXT:
        graphics.text_order[addressof(drawn.contents)] = graphics.count
        graphics.text_objects[graphics.count] = drawn
        if not depth and (number := pdfium.FPDFPageObj_GetMarkedContentID(drawn)) >= 0:
            graphics.content_ids[graphics.count] = number
        return
    pdfium.FPDFPageObj_GetMatrix(drawn, own := pdfium.FS_MATRIX(1, 0, 0, 1, 0, 0))
    matrix = PdfMatrix.from_raw(own).multiply(outer)
    if kind == pdfium.FPDF_PAGEOBJ_PATH:
        _add_path(graphics, drawn, matrix)
    elif kind == pdfium.FPDF_PAGEOBJ_IMAGE:
        pdfium.FPDFImageObj_GetImagePixelSize(drawn, width := c_uint(), height := c_uint())
        left, bottom, right, top = bounds = matrix.on_rect(0, 0, 1, 1)
        if min(right - left, top - bottom) < _THIN and min(width.value, height.value) < 9:
            # Printer drivers draw dotted lines and thin rules as tiny images.
            graphics.lines.append(bounds)
        else:
            identity = width.value, height.value, pdfium.FPDFImageObj_GetImageDataRaw(drawn, None, 0)
            graphics.images.append(Image(bounds, graphics.count, identity))
    elif kind == pdfium.FPDF_PAGEOBJ_FORM and depth < _MAX_DEPTH:
        for index in range(pdfium.FPDFFormObj_CountObjects(drawn)):
            _add(graphics, pdfium.FPDFFormObj_GetObject(drawn, index), matrix, depth + 1)


def _add_path(graphics: Graphics, path: Any, matrix: PdfMatrix) -> None:
    pdfium.FPDFPath_GetDrawMode(path, is_filled := c_int(), is_stroked := c_int())
    fill = colour_of(pdfium.FPDFPageObj_GetFillColor, path) if is_filled else (0, 0, 0, 0)
    has_stroke = bool(is_stroked) and colour_of(pdfium.FPDFPageObj_GetStrokeColor, path)[3] > 0
    if (count := pdfium.FPDFPath_CountSegments(path)) > _MAX_SEGMENTS:
        graphics.curves += count * bool(fill[3])
        return
    for outline in _outlines(path, count, matrix):
        curves = sum(is_curve for _, is_curve in outline)
        xs, ys = [x for (x, _), _ in outline], [y for (_, y), _ in outline]
        bounds = min(xs), min(ys), max(xs), max(ys)
        shorter, longer = sorted((bounds[2] - bounds[0], bounds[3] - bounds[1]))
        if shorter > _SMALLEST_FIGURE and longer < _LARGEST_FIGURE and (has_stroke or fill[3]):
            shade = "" if not fill[3] else "light" if min(fill[:3]) > 215 or fill[3] < 40 else "dark"
            graphics.figures.append(Figure(bounds, [point for point, _ in outline], has_stroke, shade, graphics.count))
        if fill[3] == 255 and shorter > _THIN:
            graphics.opaque.append((bounds, graphics.count))
        if has_stroke:
            for ((x1, y1), _), ((x2, y2), is_curve) in pairwise(outline):
                if not is_curve and min(abs(x1 - x2), abs(y1 - y2)) < _STRAIGHT:
                    graphics.lines.append((min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)))
        if not fill[3]:
            continue
        graphics.curves += curves
        if shorter < _THIN and not curves:
            graphics.lines.append(bounds)
        elif 3 < len(outline) < 7 and not curves:
            graphics.fills.append((bounds, graphics.count, min(fill[:3]) > 250))


def _outlines(path: Any, count: int, matrix: PdfMatrix) -> list[list[tuple[_Point, bool]]]:
    """The points of each unbroken part of a path, and whether a curve leads to them."""
    outlines: list[list[tuple[_Point, bool]]] = []
    x, y = c_float(), c_float()
    for index in range(count):
        segment = pdfium.FPDFPath_GetPathSegment(path, index)
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        kind = pdfium.FPDFPathSegment_GetType(segment)
        if kind == pdfium.FPDF_SEGMENT_MOVETO or not outlines:
            outlines.append([])
        outlines[-1].append((matrix.on_point(x.value, y.value), kind == pdfium.FPDF_SEGMENT_BEZIERTO))
    return [outline for outline in outlines if len(outline) > 1]
