"""Writes a number in one of the systems that lists, notes and fields count in. They go by Word's names."""

from collections.abc import Callable
from functools import partial

from runner.formats.documents.office.context import Caveat, ReadContext

_MAX_SPELLED = 9999
_LATIN = "abcdefghijklmnopqrstuvwxyz"
_RUSSIAN = "абвгдежзиклмнопрстуфхцчшщыэюя"
_HAN = "〇一二三四五六七八九"
_SMALL = (  # noqa: SIM905
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
    " eighteen nineteen"
).split()
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_ORDINAL_ENDINGS = {
    "one": "first",
    "two": "second",
    "three": "third",
    "ve": "fth",
    "eight": "eighth",
    "nine": "ninth",
    "ty": "tieth",
    "": "th",
}


def _roman(number: int) -> str:
    text = "m" * (number // 1000)
    for digit, (one, five, ten) in zip(f"{number % 1000:03}", map(tuple, ("cdm", "xlc", "ivx")), strict=True):
        text += {"4": one + five, "9": one + ten}.get(digit) or five * (int(digit) // 5) + one * (int(digit) % 5)
    return text


def _repeating(letters: str, number: int) -> str:
    """After z come aa, bb and cc."""
    rounds, at = divmod(number - 1, len(letters))
    return letters[at] * (rounds + 1)


def _alphabetic(letters: str, number: int) -> str:
    """After z come aa, ab and ac."""
    rounds, at = divmod(number - 1, len(letters))
    return (_alphabetic(letters, rounds) if rounds else "") + letters[at]


def _cyclic(letters: str, number: int) -> str:
    return letters[(number - 1) % len(letters)]


def _fixed(signs: str, number: int) -> str:
    return signs[number - 1 : number] or str(number)


def _digits(digits: str, number: int) -> str:
    return "".join(digits[int(digit)] for digit in str(number))


def _han(number: int) -> str:
    if number > 99:
        return _digits(_HAN, number)
    tens, ones = divmod(number, 10)
    return (_HAN[tens] if tens > 1 else "") + ("十" if tens else "") + (_HAN[ones] if ones else "")


def _hebrew(number: int) -> str:
    if number > 99:
        return str(number)
    return {15: "טו", 16: "טז"}.get(number) or (" יכלמנסעפצ"[number // 10] + " אבגדהוזחט"[number % 10]).strip()


def _ordinal(number: int) -> str:
    return f"{number}{'th' if number % 100 in (11, 12, 13) else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def _words(number: int) -> str:
    if number < 20:
        return _SMALL[number]
    if number < 100:
        return _TENS[number // 10 - 2] + (f"-{_SMALL[number % 10]}" if number % 10 else "")
    size, name = (100, "hundred") if number < 1000 else (1000, "thousand")
    return f"{_words(number // size)} {name}" + (f" {_words(number % size)}" if number % size else "")


def _ordinal_words(number: int) -> str:
    words = _words(number)
    return next(words.removesuffix(old) + new for old, new in _ORDINAL_ENDINGS.items() if words.endswith(old))


def _sequence(first: str, length: int) -> str:
    return "".join(chr(ord(first) + step) for step in range(length))


_SYSTEMS: dict[str, Callable[[int], str]] = {
    "lowerRoman": _roman,
    "upperRoman": lambda number: _roman(number).upper(),
    "lowerLetter": partial(_repeating, _LATIN),
    "upperLetter": partial(_repeating, _LATIN.upper()),
    "lowerAlphabetic": partial(_alphabetic, _LATIN),
    "upperAlphabetic": partial(_alphabetic, _LATIN.upper()),
    "russianLower": partial(_repeating, _RUSSIAN),
    "russianUpper": partial(_repeating, _RUSSIAN.upper()),
    "chicago": partial(_repeating, "*†‡§"),
    "ordinal": _ordinal,
    "cardinalText": lambda number: _words(number).capitalize(),
    "ordinalText": lambda number: _ordinal_words(number).capitalize(),
    "numberInDash": "- {} -".format,
    "hex": "{:X}".format,
    "decimalEnclosedCircle": partial(_fixed, _sequence("①", 20)),
    "decimalEnclosedCircleChinese": partial(_fixed, _sequence("①", 10)),
    "decimalEnclosedParen": partial(_fixed, _sequence("⑴", 20)),
    "decimalEnclosedFullstop": partial(_fixed, _sequence("⒈", 20)),
    "decimalFullWidth": partial(_digits, _sequence("０", 10)),
    "hindiNumbers": partial(_digits, _sequence("०", 10)),
    "thaiNumbers": partial(_digits, _sequence("๐", 10)),
    "ideographDigital": partial(_digits, _HAN),
    "ideographTraditional": partial(_fixed, "甲乙丙丁戊己庚辛壬癸"),
    "ideographZodiac": partial(_fixed, "子丑寅卯辰巳午未申酉戌亥"),
    "ganada": partial(_cyclic, "가나다라마바사아자차카타파하"),
    "chosung": partial(_cyclic, "ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ"),
    "aiueoFullWidth": partial(
        _cyclic, "アイウエオカキクケコサシスセソタチツテトナニヌネノハヒフヘホマミムメモヤユヨラリルレロワヲン"
    ),
    "arabicAlpha": partial(_repeating, "أبتثجحخدذرزسشصضطظعغفقكلمنهوي"),
    "arabicAbjad": partial(_repeating, "أبجدهوزحطيكلمنسعفصقرشتثخذضظغ"),
    "hebrew1": _hebrew,
    "hebrew2": partial(_fixed, "אבגדהוזחטיכלמנסעפצקרשת"),
    **dict.fromkeys(("chineseCounting", "chineseCountingThousand", "japaneseCounting", "taiwaneseCounting"), _han),
    "taiwaneseCountingThousand": _han,
}
_WIDTHS = {"decimal": 1, "decimalHalfWidth": 1, "decimalZero": 2, "decimalZero3": 3, "decimalZero4": 4}
# OpenDocument, and Word for its newer systems, name a system by its first few numbers.
_BY_EXAMPLE = {
    "": "none",
    "1": "decimal",
    "01": "decimalZero",
    "001": "decimalZero3",
    "0001": "decimalZero4",
    "a": "lowerAlphabetic",
    "A": "upperAlphabetic",
    "i": "lowerRoman",
    "I": "upperRoman",
    "1st": "ordinal",
    "One": "cardinalText",
    "First": "ordinalText",
    "①": "decimalEnclosedCircle",
    "１": "decimalFullWidth",
    "一": "chineseCounting",
    "甲": "ideographTraditional",
    "子": "ideographZodiac",
    "가": "ganada",
    "ㄱ": "chosung",
    "ア": "aiueoFullWidth",
    "а": "russianLower",
    "А": "russianUpper",
    "*": "chicago",
}


def system_like(example: str) -> str:
    """The system for an example such as "a" or "001, 002, 003, ..."."""
    return _BY_EXAMPLE.get(example.partition(",")[0], example)


def numeral(number: int, system: str, context: ReadContext) -> str:
    if system in ("none", "bullet"):
        return ""
    if system in _WIDTHS:
        return f"{number:0{_WIDTHS[system]}}"
    if system not in _SYSTEMS:
        context.warn(Caveat.NUMBERING)
    return _SYSTEMS[system](number) if system in _SYSTEMS and 0 < number <= _MAX_SPELLED else str(number)
