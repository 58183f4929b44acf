"""Stems: English ones by Porter's algorithm, and others by Snowball's."""

import re

try:
    from Stemmer import Stemmer
except ModuleNotFoundError:
    # Where PyStemmer has no wheel, the same algorithm is installed in pure Python.
    from snowballstemmer import stemmer as Stemmer

# Snowball has the algorithm as first published. Indexes and memories hold stems by Porter's later version, which
# also undoubles any consonant ("trekking") and shortens -bly and -logy. So those endings are rewritten first.
_DOUBLED = re.compile(r"((?=.*(?:[aeiou]|.y).*(?:ed|ing)s?$).*([chjkqvwxy]))\2(?:ed|ing)s?")
_BLY_OR_LOGY = re.compile(r"(.*(?:[aeiou]|.y)[^aeiou].*)(bl|log)(?:ies|[iy](?:ed|ing)?s?)")


def stem(word: str) -> str:
    """The stem of a word in lower-case ASCII letters."""
    if len(word) < 3:
        return word
    if found := _DOUBLED.fullmatch(word):
        word = found[1]
    elif found := _BLY_OR_LOGY.fullmatch(word):
        word = found[1] + ("ble" if found[2] == "bl" else "log")
    return snowball_stem(word, "porter")


def snowball_stem(word: str, algorithm: str) -> str:
    # One stemmer may not be shared between threads, and it costs little to make.
    return str(Stemmer(algorithm).stemWord(word))
