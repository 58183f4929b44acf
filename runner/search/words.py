"""The words of a text, in the form in which they are matched."""

import unicodedata
from functools import cache, lru_cache

from runner.core.patterns import lazy_pattern
from runner.search.stems import stem

# Thai, Lao, Tibetan, Burmese, Khmer, Kana, Han and Hangul. Korean has spaces, but joins its endings to the word.
_UNSPACED = (
    "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ecd\u0f40-\u0fbc\u1000-\u103f\u1780-\u17d3"
    "\u3005\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U000323af"
)
# In the scripts of India a vowel is a mark, which \w leaves out. The two left out here are full stops.
_VOWEL_SIGNS = "\u0900-\u0963\u0966-\u0dff"
_RUNS = lazy_pattern(f"([{_UNSPACED}]+)|((?:[^\\W_{_UNSPACED}]|[{_VOWEL_SIGNS}])+)")
# What `_RUNS` finds in ASCII, which is far quicker to compile.
_ASCII_WORD = lazy_pattern("[a-zA-Z0-9]+")
# Accents, the optional vowels of Hebrew and Arabic, and characters that cannot be seen.
_IGNORED = lazy_pattern("[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u0670\u00ad\u200c\u200d\u2060]")
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
# Anything longer is data, such as a hash, and its start tells it apart.
_MAX_WORD = 40


def terms(text: str) -> list[str]:
    """Its words in order, without case, accents or English endings. A script with no spaces gives character pairs."""
    if (folded := _folded(text)).isascii():
        return [_stem(word[:_MAX_WORD]) for word in _ASCII_WORD.findall(folded)]
    found: list[str] = []
    for unspaced, word in _RUNS.findall(folded):
        if word:
            found.append(_stem(word[:_MAX_WORD]))
        else:
            found += [unspaced[at : at + 2] for at in range(max(len(unspaced) - 1, 1))]
    return found


@cache
def term_set(word_list: str) -> frozenset[str]:
    """The `terms` of a list of words in the source, made on first use."""
    return frozenset(terms(word_list))


def is_unspaced(term: str) -> bool:
    return not term.isascii() and bool((run := _RUNS.match(term)) and run[1])


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_PLAIN)


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str:
    return stem(word) if word.isascii() and word.isalpha() else word
