"""Lists the characters on a page, with their places and styles, and finds those whose font does not name them."""

import math
import re
import unicodedata
from collections import defaultdict
from ctypes import addressof, c_double, c_ulong, create_string_buffer
from dataclasses import dataclass
from typing import Any

import pypdfium2.raw as pdfium
from pypdfium2 import PdfMatrix

from runner.formats.documents.pdf.geometry import Bounds
from runner.formats.documents.pdf.graphics import Graphics, colour_of
from runner.formats.documents.pdf.symbols import UNKNOWN, Shape, shown, symbol_family

_SUBSET_PREFIX = re.compile(r"^[A-Z]{6}\+")
_BOLD = re.compile(r"bold|black|heavy|demi|-medi$|^(?:cm|sf)bx|^cmb\d", re.IGNORECASE)
_MEANINGLESS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd-\uffff\U000f0000-\U0010ffff]")
# Ligatures, Arabic letters in their joined shapes, and radicals that stand for the Chinese character they look like.
_SHAPED = re.compile("[\u2e80-\u2fdf\ufb00-\ufdff\ufe70-\ufefc]")
_INVISIBLE = "\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\u2066\u2067\u2068\u2069\ufeff"
_HYPHEN_AT_LINE_END = 2
_TEX_LIGATURES = {"\x0b": "ff", "\x0c": "fi", "\r": "fl", "\x0e": "ffi", "\x0f": "ffl"}


@dataclass(slots=True, eq=False)
class Style:
    """What the characters of one text object share."""

    font: int
    font_name: str
    size: float
    # How far the text is turned, counterclockwise, in quarter turns. None if it slants, as a watermark does.
    turns: int | None
    order: int
    is_bold: bool
    is_unpainted: bool
    # It is white, or on a layer that may be switched off.
    may_be_hidden: bool
    content_id: int | None = None
    symbol_family: str = ""


@dataclass(slots=True, eq=False)
class Glyph:
    text: str
    bounds: Bounds
    origin: tuple[float, float]
    style: Style
    # A space was typed before it, or PDFium supposes one.
    follows_space: bool
    follows_gap: bool
    is_unmapped: bool
    # The font has drawn it small and high, in its ordinary place.
    is_raised: bool = False


def glyphs_of(text_page: Any, graphics: Graphics) -> list[Glyph]:
    order = graphics.text_order
    glyphs: list[Glyph] = []
    styles: dict[int, Style] = {}
    fonts: dict[int, tuple[str, bool]] = {}
    transforms: dict[int, PdfMatrix] = {}
    box, x, y = pdfium.FS_RECTF(), c_double(), c_double()
    ink = [c_double() for _ in ("left", "right", "bottom", "top")]
    follows_space = follows_gap = False
    for index in range(pdfium.FPDFText_CountChars(text_page)):
        code = pdfium.FPDFText_GetUnicode(text_page, index)
        text = chr(code) if code < 0x110000 else UNKNOWN
        is_unmapped = pdfium.FPDFText_HasUnicodeMapError(text_page, index) == 1
        if code == _HYPHEN_AT_LINE_END and pdfium.FPDFText_IsHyphen(text_page, index) == 1:
            text = "-"
        elif text.isspace() and (code == 32 or not is_unmapped):
            follows_gap = True
            follows_space = follows_space or pdfium.FPDFText_IsGenerated(text_page, index) != 1
            continue
        elif 0xDC00 <= code <= 0xDFFF and glyphs:
            glyphs[-1].text = (glyphs[-1].text + text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            continue
        if text in _INVISIBLE or not (drawn := pdfium.FPDFText_GetTextObject(text_page, index)):
            continue
        pdfium.FPDFText_GetLooseCharBox(text_page, index, box)
        pdfium.FPDFText_GetCharOrigin(text_page, index, x, y)
        if not (style := styles.get(address := addressof(drawn.contents))):
            style = styles[address] = _style(text_page, index, drawn, order.get(address, 0), fonts)
            style.content_id = graphics.content_ids.get(style.order)
            style.symbol_family = symbol_family(style.font_name)
            if to_page := _missing_transform(text_page, index, drawn, (x.value, y.value)):
                transforms[address] = to_page
        if style.symbol_family:
            text = shown(text, style.symbol_family, shape_of(text_page, index, x.value, y.value), is_unmapped)
        bounds = box.left, box.bottom, box.right, box.top
        if to_page := transforms.get(address):
            bounds, (x.value, y.value) = to_page.on_rect(*bounds), to_page.on_point(x.value, y.value)
        if math.isfinite(sum(bounds) + x.value + y.value + style.size):
            glyphs.append(Glyph(text, bounds, (x.value, y.value), style, follows_space, follows_gap, is_unmapped))
            if "0" <= text <= "9" and style.turns == 0 and pdfium.FPDFText_GetCharBox(text_page, index, *ink):
                glyphs[-1].is_raised = 0.25 * style.size < ink[2].value - y.value < 0.6 * style.size
        follows_space = follows_gap = False
    # PDFium passes over an object that holds only a space, and browsers draw most spaces so.
    blank = set(order.values()) - {style.order for style in styles.values()}
    by_font = defaultdict(list)
    for glyph in glyphs:
        glyph.follows_space |= glyph.follows_gap and glyph.style.order - 1 in blank
        by_font[glyph.style.font].append(glyph)
    for group in by_font.values():
        _correct_size(group)
        if not group[0].style.symbol_family:
            _correct_text(group)
    return glyphs


def _style(text_page: Any, index: int, drawn: Any, order: int, fonts: dict[int, tuple[str, bool]]) -> Style:
    font = pdfium.FPDFTextObj_GetFont(drawn)
    if (key := addressof(font.contents)) not in fonts:
        pdfium.FPDFFont_GetBaseFontName(font, buffer := create_string_buffer(256), 256)
        name = _SUBSET_PREFIX.sub("", buffer.value.decode("latin-1"))
        fonts[key] = name, bool(_BOLD.search(name))
    pdfium.FPDFText_GetMatrix(text_page, index, matrix := pdfium.FS_MATRIX())
    stated = pdfium.FPDFText_GetFontSize(text_page, index)
    size = abs(stated * (matrix.a * matrix.d - matrix.b * matrix.c)) / (math.hypot(matrix.a, matrix.b) or 1)
    angle = math.atan2(matrix.b * stated, matrix.a * stated) / (math.pi / 2)
    turns = round(angle) % 4 if math.isfinite(angle) and abs(angle - round(angle)) < 0.1 else None
    mode = pdfium.FPDFTextObj_GetTextRenderMode(drawn)
    *colour, opacity = colour_of(pdfium.FPDFPageObj_GetFillColor, drawn)
    is_unpainted = mode == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE or not opacity
    is_bold = fonts[key][1] or mode == pdfium.FPDF_TEXTRENDERMODE_FILL_STROKE
    may_be_hidden = min(colour) > 245 or _is_on_layer(drawn)
    return Style(key, fonts[key][0], max(size, 0.1), turns, order, is_bold, is_unpainted, may_be_hidden)


def _missing_transform(text_page: Any, index: int, drawn: Any, origin: tuple[float, float]) -> PdfMatrix | None:
    """PDFium places replacement text (ActualText), such as a browser's small capitals, as if no group held it."""
    if not pdfium.FPDFPageObj_CountMarks(drawn):
        return None
    pdfium.FPDFPageObj_GetMatrix(drawn, own := pdfium.FS_MATRIX())
    pdfium.FPDFText_GetMatrix(text_page, index, whole := pdfium.FS_MATRIX())
    is_misplaced = math.dist(origin, (own.e, own.f)) < 0.01 < math.dist(origin, (whole.e, whole.f))
    if not is_misplaced or not (scale := own.a * own.d - own.b * own.c):
        return None
    undone = PdfMatrix(own.d / scale, -own.b / scale, -own.c / scale, own.a / scale)
    return PdfMatrix().translate(-own.e, -own.f).multiply(undone).multiply(PdfMatrix.from_raw(whole))


def shape_of(text_page: Any, index: int, x: float, y: float) -> Shape | None:
    """As the font has it, before the page scales, slants or turns it."""
    pdfium.FPDFText_GetCharBox(text_page, index, *(edges := [c_double() for _ in range(4)]))
    pdfium.FPDFText_GetMatrix(text_page, index, matrix := pdfium.FS_MATRIX())
    left, right, bottom, top = (edge.value for edge in edges)
    unit = pdfium.FPDFText_GetFontSize(text_page, index) / 100
    a, b, c, d = (unit * value for value in (matrix.a, matrix.b, matrix.c, matrix.d))
    if not (spread := abs(a * d) - abs(b * c)):
        return None
    width, height = right - left, top - bottom
    middle = (a * ((top + bottom) / 2 - y) - b * ((left + right) / 2 - x)) / (a * d - b * c)
    font = pdfium.FPDFTextObj_GetFont(pdfium.FPDFText_GetTextObject(text_page, index))
    path = pdfium.FPDFFont_GetGlyphPath(font, pdfium.FPDFText_GetUnicode(text_page, index), 1)
    segments = pdfium.FPDFGlyphPath_CountGlyphSegments(path) if path else 0
    return (abs(d) * width - abs(c) * height) / spread, (abs(a) * height - abs(b) * width) / spread, middle, segments


def _is_on_layer(drawn: Any) -> bool:
    for index in range(pdfium.FPDFPageObj_CountMarks(drawn)):
        name = (pdfium.FPDF_WCHAR * 4)()
        pdfium.FPDFPageObjMark_GetName(pdfium.FPDFPageObj_GetMark(drawn, index), name, 8, c_ulong())
        if name[:3] == [ord("O"), ord("C"), 0]:
            return True
    return False


def _correct_size(glyphs: list[Glyph]) -> None:
    """A font that is drawn in the file itself (Type 3) has a scale of its own, so its stated size says little."""
    sample = glyphs[:: 1 + len(glyphs) // 40]
    extents = sorted(max(g.bounds[2] - g.bounds[0], g.bounds[3] - g.bounds[1]) / g.style.size for g in sample)
    if not 0.2 < (ratio := extents[len(extents) * 4 // 5]) < 4 and ratio > 0 and not glyphs[0].style.font_name:
        for style in {glyph.style for glyph in glyphs}:
            style.size *= ratio / 0.72


def _correct_text(glyphs: list[Glyph]) -> None:
    """`glyphs` have one font."""
    text = "".join(glyph.text for glyph in glyphs)
    unmapped = "".join(glyph.text for glyph in glyphs if glyph.is_unmapped)
    if not unmapped and not _MEANINGLESS.search(text) and not _SHAPED.search(text):
        return
    are_codes_letters = _is_latin_text(unmapped)
    # A map that gives control codes for many of its letters is not to be trusted for the others.
    is_false = not unmapped and sum(one < " " for one in text) > 2 + 0.08 * len(text)
    is_false = is_false or (2 * len(unmapped) > len(text) and not are_codes_letters)
    for glyph in glyphs:
        if glyph.is_unmapped and are_codes_letters:
            glyph.text = _TEX_LIGATURES.get(glyph.text, glyph.text if " " < glyph.text <= "z" else UNKNOWN)
        elif is_false or glyph.is_unmapped or _MEANINGLESS.match(glyph.text):
            glyph.text = "•" if glyph.text in "\uf0b7\uf0a7" else UNKNOWN
        elif _SHAPED.match(glyph.text):
            glyph.text = unicodedata.normalize("NFKC", glyph.text)


def _is_latin_text(codes: str) -> bool:
    """Whether a font without a map merely uses ASCII. Otherwise its codes are shifted, or count up from the start."""
    small = re.findall("[a-z]", codes)
    vowels, rare = sum(one in "aeiou" for one in small), sum(one in "jqxz" for one in small)
    return len(small) > max(15, 0.7 * len(codes)) and 0.3 < vowels / len(small) < 0.52 and rare < 0.04 * len(small)
