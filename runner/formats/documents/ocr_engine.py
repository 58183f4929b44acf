"""Finds the words and the ruled lines in a picture, with RapidOCR. Importing this needs the `ocr` extra."""

import math
import threading
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import cv2
import numpy
from PIL import Image

from runner.formats.documents.content import UnreadableDocument
from runner.formats.documents.image import upright
from runner.formats.documents.layout.page import Page
from runner.formats.documents.layout.words import Rule, Word
from runner.formats.onnx_runtime import disable_telemetry

_LONGEST_SIDE = 2000
_ILLEGIBLE = "[illegible]"
_UNREAD = (
    "Text recognition found writing that it cannot read. It reads clear print in Latin letters, Chinese and Japanese."
    " For documents in other scripts or in handwriting, write `rag: {readImages: true}`, so that the model reads them."
)
# The engine's confidence in a line that is kept, and in a page that is the right way up.
_CONFIDENT, _CLEAR = 0.85, 0.85
# The size of a font, as a share of the height of the box around its line.
_FONT_SIZE = 0.72
# Given by name, so that the library never looks for them on the internet.
_MODELS = {"Det": "PP-OCRv6_det_small", "Rec": "PP-OCRv6_rec_small", "Cls": "ch_ppocr_mobile_v2.0_cls_mobile"}
_lock = threading.Lock()
# Four corners, clockwise from the top left.
_Quad = list[tuple[float, float]]


class _Found(NamedTuple):
    """A line, or a word of one."""

    text: str
    confidence: float
    quad: _Quad
    parts: tuple["_Found", ...] = ()

    @property
    def width(self) -> float:
        return math.dist(self.quad[0], self.quad[1])

    @property
    def height(self) -> float:
        return math.dist(self.quad[0], self.quad[3])

    @property
    def is_legible(self) -> bool:
        # The engine passes over letters of a script that it does not know, and is sure of the few signs between them.
        return self.confidence >= _CONFIDENT and len(self.text.replace(" ", "")) > 0.75 * self.width / self.height - 1


def scanned_page(data: bytes) -> Page:
    image, lines = _right_way_up(upright(data, _LONGEST_SIDE))
    if _legible_share(lines) < 0.6:
        # The texture of a photograph may pass for a short line.
        if any(line.width > 4 * line.height for line in lines):
            raise UnreadableDocument(_UNREAD)
        return Page(image.height)
    kept = sorted((line for line in lines if line.is_legible), key=lambda line: line.width)
    widest = (line.quad for line in kept[len(kept) * 2 // 3 :])
    skew = median(math.atan2(b[1] - a[1], b[0] - a[0]) for a, b, *_ in widest)
    usual = _FONT_SIZE * median(line.height for line in kept)
    level = image.rotate(math.degrees(skew), Image.Resampling.BILINEAR, fillcolor="white").convert("L")
    grey = numpy.asarray(level)
    ink = _darker(grey, 25)
    words = [word for line in lines for word in _fitted(_words(line, skew, usual, image), ink)]
    return Page(image.height, words, _rules(grey, 2.5, usual), _rules(numpy.ascontiguousarray(grey.T), 1.3, usual))


def _right_way_up(image: Image.Image) -> tuple[Image.Image, list[_Found]]:
    lines = _recognized(image)
    if sum(line.height for line in lines) > 1.2 * sum(line.width for line in lines) + 20:
        lines = _recognized(image := image.transpose(Image.Transpose.ROTATE_90))
    if lines and _legible_share(lines) < _CLEAR:
        others = _recognized(turned := image.transpose(Image.Transpose.ROTATE_180))
        if _legible_share(others) > _legible_share(lines):
            return turned, others
    return image, lines


def _legible_share(lines: list[_Found]) -> float:
    legible = sum(line.confidence * line.width for line in lines if line.is_legible)
    return legible / (sum(line.width for line in lines) or 1)


def _recognized(image: Image.Image) -> list[_Found]:
    # The engine scales the shorter side up, which would make a thin strip enormous.
    width, height = (max(side, max(image.size) // 3, 64) for side in image.size)
    padded = Image.new("RGB", (width, height), "white")
    padded.paste(image)
    with _lock:
        result = _engine()(padded, return_word_box=True)
    if not getattr(result, "txts", None):
        return []
    words = result.word_results if len(result.word_results) == len(result.txts) else [()] * len(result.txts)
    found = zip(result.txts, result.scores, result.boxes.tolist(), words, strict=True)
    return [_Found(text, score, quad, tuple(_Found(*part) for part in parts)) for text, score, quad, parts in found]


@cache
def _engine() -> Any:
    disable_telemetry()
    import rapidocr

    folder = Path(rapidocr.__file__).parent / "models"
    models = {f"{step}.model_path": str(folder / f"{name}.onnx") for step, name in _MODELS.items()}
    # Turning single lines round would hide that the whole page is upside down.
    settings = {"Global.log_level": "critical", "Global.text_score": 0.0, "Global.use_cls": False}
    return rapidocr.RapidOCR(params=models | settings | {"Rec.rec_batch_num": 1})


def _words(line: _Found, skew: float, usual: float, image: Image.Image) -> list[Word]:
    def straightened(quad: _Quad) -> tuple[float, float, float]:
        """Its left, right and middle, once the picture is turned about its centre."""
        sine, cosine, across, down = math.sin(skew), math.cos(skew), image.width / 2, image.height / 2
        xs = sorted(across + (x - across) * cosine + (y - down) * sine for x, y in quad)
        ys = [down - (x - across) * sine + (y - down) * cosine for x, y in quad]
        return (xs[0] + xs[1]) / 2, (xs[2] + xs[3]) / 2, sum(ys) / 4

    # Boxes vary with the letters in them, so only a clear difference is another size.
    size = usual if 0.6 < (own := _FONT_SIZE * line.height) / usual < 1.45 else own
    left, right, middle = straightened(line.quad)
    whole = Word(line.text.strip(), left, right, middle + 0.3 * size, size)
    whole.follows_space = whole.follows_jump = True
    if not line.is_legible:
        whole.text = _ILLEGIBLE
        return [whole] if line.width > 0.8 * line.height else []
    # The engine may give a word in several parts.
    texts, letters = line.text.split(), [part for part in line.parts for _ in part.text.replace(" ", "")]
    ends = list(accumulate(map(len, texts)))
    if len(texts) < 2 or ends[-1] != len(letters):
        return [whole]
    words: list[Word] = []
    for text, (start, end) in zip(texts, pairwise([0, *ends]), strict=True):
        edges = straightened(letters[start].quad)[0], straightened(letters[end - 1].quad)[1]
        words.append(Word(text, *edges, whole.baseline, size, follows_space=True))
    words[0].left, words[0].follows_jump, words[-1].right = left, True, right
    return words


def _fitted(words: list[Word], ink: Any) -> list[Word]:
    """The engine's boxes are rough, so the edges of a line's words are moved to the blanks between them."""
    for before, word in pairwise(words):
        low, high = sorted((before.right, word.left))
        start, end = _widest_blank(ink, low - 0.5 * word.size, high + 0.5 * word.size, word)
        before.right, word.left = max(before.left + 1, start), min(word.right - 1, end)
    for word in words[:1]:
        word.left = _widest_blank(ink, word.left, min(word.centre, word.left + 0.7 * word.size), word)[1]
    for word in words[-1:]:
        word.right = _widest_blank(ink, max(word.centre, word.right - 0.7 * word.size), word.right, word)[0]
    return words


def _widest_blank(ink: Any, low: float, high: float, word: Word) -> tuple[int, int]:
    top, left = max(0, round(word.middle - 0.3 * word.size)), max(0, round(low))
    has_ink = ink[top : max(0, round(word.middle + 0.35 * word.size)), left : max(0, round(high))].any(axis=0)
    inked = [-1, *numpy.flatnonzero(has_ink).tolist(), len(has_ink)]
    before, after = max(pairwise(inked), key=lambda pair: pair[1] - pair[0])
    return left + before + 1, left + after


def _darker(grey: Any, shades: int) -> Any:
    """The pixels that are so much darker than those around them."""
    return cv2.adaptiveThreshold(grey, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, 25, shades)


def _rules(grey: Any, length: float, size: float) -> list[Rule]:
    """The thin horizontal lines that are longer than `length` times the size of the text."""
    # A hairline fades in places, which would merge the cells on either side. Blurring along it brings it out.
    faint = _strokes(_darker(cv2.blur(grey, (7, 1)), 6), 3 * length * size, size)
    return _strokes(_darker(grey, 25), length * size, size) + faint


def _strokes(ink: Any, length: float, size: float) -> list[Rule]:
    # Thickened, since a line is never quite level.
    thick = cv2.dilate(ink, numpy.ones((2, 1), numpy.uint8))
    long = cv2.morphologyEx(thick, cv2.MORPH_OPEN, numpy.ones((1, max(3, round(length))), numpy.uint8))
    boxes = cv2.connectedComponentsWithStats(long)[2][1:].tolist()
    return [Rule(y + height / 2, x, x + width) for x, y, width, height, area in boxes if area < 0.3 * size * width]
