"""The shapes of values, and whether two are the same thing written in two ways."""

import re
import unicodedata

from runner.search.words import terms

EMAIL = re.compile(r"(?<![\w.+'-])[\w.+'-]{1,64}@[\w-]+(?:\.[\w-]+)+", re.ASCII)
PHONE = re.compile(r"(?<![A-Za-z\d-])(?!\d{4}-\d\d-\d\d\b|\d\d\.\d\d\.\d{4}\b)\+?\(?\d(?:[ ().-]{0,2}\d){5,14}(?!\d)")
_NO_PART_OF_A_NAME = frozenset(terms("a an the of on now de la le inc ltd llc plc gmbh ag co corp company"))
# Enough to be one number with and without the code of its country.
_DIGITS_COMPARED = 9
_SHORTEST_STEM = 4


def has_contact(text: str) -> bool:
    return bool(("@" in text and EMAIL.search(text)) or PHONE.search(text))


def digits_of(number: str) -> str:
    return "".join(str(unicodedata.digit(one)) for one in number if one.isdecimal()).lstrip("0")[-_DIGITS_COMPARED:]


def is_same_number(one: str, other: str) -> bool:
    shorter, longer = sorted(map(digits_of, (one, other)), key=len)
    return longer.endswith(shorter)


def _words(value: str) -> set[str]:
    return set(terms(re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", value))) - _NO_PART_OF_A_NAME


def _is_form_of(word: str, other: str) -> bool:
    """Allows for endings, as in Москве and Москву, and for Ann and Anne."""
    if not (word + other).isalpha():
        return word == other
    shorter, longer = sorted((word, other), key=len)
    stem = shorter[: max(_SHORTEST_STEM, len(shorter) - 1)]
    return word == other or (len(shorter) > 2 and len(longer) - len(shorter) <= 2 and longer.startswith(stem))


def is_part_of(part: str, whole: str) -> bool:
    return all(any(_is_form_of(word, other) for other in _words(whole)) for word in _words(part))


def are_different(one: str, other: str) -> bool:
    """Each says something that the other does not. Two scripts may spell one name, so those are never different."""
    scripts = [{unicodedata.name(c, "?").split()[0] for c in value if c.isalpha()} for value in (one, other)]
    if all(scripts) and scripts[0].isdisjoint(scripts[1]):
        return False
    return not is_part_of(one, other) and not is_part_of(other, one)
