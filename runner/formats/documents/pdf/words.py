"""Joins the characters of a page into words."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import pairwise
from statistics import median_low

from runner.formats.documents.layout.bidi import is_right_to_left
from runner.formats.documents.layout.words import Seam, Word
from runner.formats.documents.pdf.geometry import Frame
from runner.formats.documents.pdf.glyphs import Glyph

# TeX draws an accent and its letter as two characters.
_COMBINING = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328"
_ACCENTS = dict(zip("`´ˆ˜¯˘˙¨˚˝ˇ¸˛", _COMBINING, strict=True))
_LAM, _ALEFS = "ل", "اأإآ"
_LEADER = re.compile("[.·․]{5,}|…{3,}")
_MAX_SEAMS = 16
_Letter = tuple[Word, Glyph]


def words_from(glyphs: list[Glyph], frame: Frame, mark: Callable[[list[Word]], None] | None = None) -> list[_Letter]:
    """Each word with its first character. `mark` may set links and strikes on single letters before they are joined."""
    letters = _composed(_without_leaders([(_letter(glyph, frame), glyph) for glyph in glyphs]))
    if mark:
        mark([letter for letter, _ in letters])
    words = [word for run in _runs(letters) for word in _words(run)]
    # TeX, for one, only leaves room between words.
    bare = sum(
        0.15 < (b.left - a.right) / b.size < 0.6 and (a.order == b.order or b.text.islower())
        for (a, _), (b, glyph) in pairwise(words)
        if not glyph.follows_space
    )
    uses_spaces = sum(glyph.follows_space for glyph in glyphs) >= bare
    _align_scripts([word for word, _ in words])
    has_right_to_left = any(is_right_to_left(word.text) for word, _ in words)
    for (before, _), (word, glyph) in pairwise(words):
        gap = (word.left - before.right) / word.size
        word.follows_space |= glyph.follows_gap and gap > 0.08 and word.text < "\u3000"
        if not has_right_to_left:
            is_new_line = abs(word.baseline - before.baseline) > 0.4 * word.size
            word.follows_jump = is_new_line or (uses_spaces and not glyph.follows_space and gap > 0.09)
        elif gap < -0.3 or is_right_to_left(before.text) or is_right_to_left(word.text) or not word.text[0].isalnum():
            # PDFium reorders such lines by rules of its own, so only their gaps can be trusted.
            word.follows_space = False
    return words


def _letter(glyph: Glyph, frame: Frame) -> Word:
    style = glyph.style
    if frame.turns == 0:
        left, right, baseline = glyph.bounds[0] - frame.left, glyph.bounds[2] - frame.left, frame.top - glyph.origin[1]
    else:
        (left, _, right, _), (_, baseline) = frame.box(*glyph.bounds), frame.point(*glyph.origin)
    return Word(
        glyph.text, left, right, baseline, style.size, style.order, is_bold=style.is_bold, is_raised=glyph.is_raised
    )


def _without_leaders(letters: list[_Letter]) -> list[_Letter]:
    """Takes out the dots that lead the eye from one column to the next, which leaves a gap."""
    for run in reversed(list(_LEADER.finditer("".join(letter.text[0] for letter, _ in letters)))):
        del letters[run.start() : run.end()]
    return letters


def _composed(letters: list[_Letter]) -> list[_Letter]:
    """Makes one of an accent and its letter, and of the letters of a right-to-left ligature."""
    kept: list[_Letter] = letters[:1]
    for letter, glyph in letters[1:]:
        before = kept[-1][0]
        if letter.text < "¨" and before.text < "¨" and before.text != "`":
            kept.append((letter, glyph))
            continue
        is_near = abs(letter.baseline - before.baseline) < 0.5 * letter.size
        is_over = is_near and (letter.left < before.centre < letter.right or before.left < letter.centre < before.right)
        if is_over and before.text in _ACCENTS and letter.text.isalpha():
            letter.text = unicodedata.normalize("NFC", letter.text.replace("ı", "i") + _ACCENTS[before.text])
            kept[-1] = letter, kept[-1][1]
        elif is_over and letter.text in _ACCENTS and before.text.isalpha():
            before.text = unicodedata.normalize("NFC", before.text + _ACCENTS[letter.text])
        elif is_near and _is_mark(letter.text) and abs(letter.centre - before.centre) < letter.size:
            before.text += letter.text
        elif is_over and _is_mark(before.text) and is_right_to_left(letter.text):
            letter.text += before.text
            kept[-1] = letter, glyph
        elif is_over and is_right_to_left(letter.text) and glyph.bounds == kept[-1][1].bounds:
            # PDFium has turned the ligature round with the rest of the line.
            is_in_order = before.text == _LAM and letter.text in _ALEFS
            before.text = before.text + letter.text if is_in_order else letter.text + before.text
        else:
            kept.append((letter, glyph))
    return kept


def _is_mark(text: str) -> bool:
    return unicodedata.category(text[0]) == "Mn"


def _runs(letters: list[_Letter]) -> Iterator[list[_Letter]]:
    """Letters that follow one another closely, in one style, with no space typed between them."""
    start = 0
    for at, ((before, earlier), (letter, glyph)) in enumerate(pairwise(letters), 1):
        size = letter.size
        if (
            glyph.follows_space
            or letter.left - before.right > 0.45 * size
            or letter.right < before.left
            or abs(letter.baseline - before.baseline) > 0.15 * size
            or abs(size - before.size) > 0.1 * size
            or letter.is_raised != before.is_raised
            or letter.link != before.link
            or letter.is_struck != before.is_struck
            or glyph.style.may_be_hidden != earlier.style.may_be_hidden
            or glyph.style.content_id != earlier.style.content_id
            or is_right_to_left(letter.text)
            or is_right_to_left(before.text)
        ):
            yield letters[start:at]
            start = at
    if letters:
        yield letters[start:]


def _words(run: list[_Letter]) -> Iterator[_Letter]:
    gaps = [(letter.left - before.right) / letter.size for (before, _), (letter, _) in pairwise(run)]
    # The letters of a title may be spaced out.
    is_spread = len(gaps) > 1 and gaps[0] > 0.05 and all(letter.text.isalpha() for letter, _ in run[:3])
    spacing = max(0, median_low(gaps)) if is_spread else 0
    word, first = run[0]
    word.follows_space = first.follows_space
    for gap, ((before, _), (letter, glyph)) in zip(gaps, pairwise(run), strict=True):
        widest = spacing + (0.17 if letter.order == before.order else 0.09)
        if gap > widest or (glyph.follows_gap and spacing < 0.05):
            yield word, first
            word, first = letter, glyph
            word.follows_space = (gap > spacing + 0.13 or glyph.follows_gap) and not "\u3000" <= word.text <= "\u9fff"
        else:
            if letter.order != before.order and len(word.seams) < _MAX_SEAMS:
                word.seams += (Seam(len(word.text), word.right, letter.left, letter.order),)
            word.text += letter.text
            word.right = max(word.right, letter.right)
    yield word, first


def _align_scripts(words: list[Word]) -> None:
    """Puts what is raised or lowered on the line of the word beside it."""
    for before, word in pairwise(words):
        if not -0.3 * before.size < word.left - before.right < 0.5 * max(before.size, word.size):
            continue
        word.follows_space |= before.is_raised and not word.is_raised and word.text[0].isdigit()
        rise = before.baseline - word.baseline
        is_smaller = word.size < 0.9 * before.size
        if 0.1 * before.size < abs(rise) < 0.65 * before.size and word.size < 1.1 * before.size:
            touches = word.left - before.right < 0.08 * before.size and len(word.text) < 4
            if (is_smaller and len(word.text) < 12) or (touches and 0.25 < abs(rise) / before.size < 0.52):
                word.is_raised, word.baseline, word.size = rise > 0.2 * before.size, before.baseline, before.size
        elif before.size < 0.9 * word.size and 0.2 * word.size < -rise < 0.65 * word.size and len(before.text) < 4:
            # The number at the start of a footnote, or the sign before a large price.
            before.is_raised, before.baseline, before.size = before.text.isdigit(), word.baseline, word.size
            word.follows_space = word.follows_space or before.is_raised
