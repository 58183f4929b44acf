"""Tells whether documents are in English, which decides the models that search them."""

import re
from collections.abc import Iterable

_WORD = re.compile(r"[^\W\d_]+")
_ENGLISH = """
    the and of to is are was were for that with you your our it this from by be or not have has can will at if
"""
# Common in German, Dutch, French, Spanish, Portuguese, Italian, the Nordic and Slavic languages, Finnish, Turkish,
# Indonesian, Tagalog and Swahili.
_OTHER = """
    der das und ist sie wir nicht mit ein eine den im zu von bei auf het een van en voor zijn niet le la les des du et
    est vous pour dans une el los las que por para una es se de em uma da il di che della sono och att og det er av
    til som na nie jest je od ja ei ovat tai ve bir bu ile yang dan untuk dengan ang ng mga kwa ya
"""
_COMMON_WORDS = frozenset(_ENGLISH.split()), frozenset(_OTHER.split())
_MIN_ACCENTED_SHARE, _MAX_ENGLISH_SHARE = 0.1, 0.05
# Less than this is taken for quotations and names, and is not worth the larger models.
_MIN_FOREIGN_SHARE = 0.15


def is_english(texts: Iterable[str]) -> bool:
    """Text that shows no language, such as a table of codes, counts as English."""
    foreign = [_is_foreign(text) for text in texts]
    return sum(foreign) <= _MIN_FOREIGN_SHARE * len(foreign)


def _is_foreign(text: str) -> bool:
    words = _WORD.findall(text.lower())
    letters = "".join(words)
    if sum(letter > "\u036f" for letter in letters) * 4 > len(letters):
        return True
    english, other = (sum(word in common for word in words) for common in _COMMON_WORDS)
    accented = sum(not word.isascii() for word in words)
    if english > _MAX_ENGLISH_SHARE * len(words):
        return other + accented > 2 * english
    return other + accented >= max(2, _MIN_ACCENTED_SHARE * len(words))
