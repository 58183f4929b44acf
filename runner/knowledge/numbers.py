"""Finds numbers as people write them, so that 1,500 equals 1.500 and "fourteen" equals 14."""

import re
import unicodedata
from typing import NamedTuple

from runner.core.patterns import lazy_pattern

# "One" is left out of the lists in which it is also the article.
_COUNTING = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
    " eighteen nineteen",
    "null eins zwei drei vier fünf sechs sieben acht neun zehn elf zwölf dreizehn vierzehn fünfzehn sechzehn siebzehn"
    " achtzehn neunzehn",
    "zéro - deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze seize",
    "cero - dos tres cuatro cinco seis siete ocho nueve diez - doce trece catorce quince",
)
_TENS = (
    "twenty thirty forty fifty sixty seventy eighty ninety",
    "zwanzig dreißig vierzig fünfzig sechzig siebzig achtzig neunzig",
    "vingt trente quarante cinquante soixante",
    "veinte treinta cuarenta cincuenta sesenta setenta ochenta noventa",
)
_WORDS = {word: value for row in _COUNTING for value, word in enumerate(row.split()) if word != "-"}
_WORDS |= {word: value * 10 for row in _TENS for value, word in enumerate(row.split(), 2)} | {"twice": 2, "dozen": 12}
_SCALES = {
    word: 10**power
    for power, words in {
        2: "hundred hundert",
        3: "thousand tausend mille mil k 千",
        4: "万",
        6: "million millions millionen mio millón millones 百万",
        7: "千万",
        8: "亿",
        9: "billion bn milliarde milliarden mrd milliard milliards",
    }.items()
    for word in words.split()
}
_HAN_DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {"两": 2, "〇": 0}
_HAN_SCALES = {"十": 10, "百": 100, "千": 1000}
_NUMBER = lazy_pattern(
    r"(?:(?P<clock>\d{1,2}:\d\d)(?!\d)"
    r"|(?P<digits>\d{1,3}(?:[ '’\u00a0\u202f]\d{3}){1,5}(?!\d)(?:[.,]\d{1,9})?|\d{1,30}(?:[.,]\d{1,9}){0,6})"
    r"(?P<part>[¼½¾])?"
    rf"|\b(?P<word>{'|'.join(_WORDS)})(?:[- ](?P<ones>{'|'.join(_COUNTING[0].split()[1:10])}))?\b"
    r"|(?P<han>[一二两三四五六七八九十][零〇一二两三四五六七八九十百千]{0,12}))"
    rf"(?:\s?(?P<scale>{'|'.join(sorted(_SCALES, key=len, reverse=True))})(?![a-zà-ÿ]))?"
    r"(?:\s?(?P<half>[ap])\.?m\b)?",
    re.IGNORECASE,
)
_NEXT = lazy_pattern(r"[\s-]*([\u3400-\u9fff]|[^\W\d]{1,3}|)")
_PREVIOUS = lazy_pattern(r"([€$£]|[\u3400-\u9fff]|[a-zà-ÿ]+|)\s?$")
_MEASURES = {
    "minute": r"minut(?:en?|[eo]s?)\b|mins?\b|分钟",
    "hour": r"(?:hours?|stunden?|heures?|horas?)\b|小时",
    "day": r"(?:days?|(?:werk)?tag(?:en?)?|jours?|días?)\b|天|工作日",
    "week": r"(?:weeks?|wochen?|semaines?|semanas?)\b|周|星期",
    "month": r"(?:months?|monat(?:en?)?|mois|mes(?:es)?)\b|月",
    "year": r"(?:years?|jahr(?:en?)?|ans|años?)\b|年",
    "percent": r"%|percent\b|prozent\b",
    "dollar": r"\$|dollars?\b|usd\b|美元",
    "euro": r"€|euros?\b|eur\b|欧元",
    "pound": r"£|gbp\b|英镑",
}
_MEASURE = lazy_pattern(
    r"[\s-]*(?:business |working |calendar |个)?(?:"
    + "|".join(f"(?P<{name}>{pattern})" for name, pattern in _MEASURES.items())
    + ")"
)
# "Within a year" is a period of one year, and "twice a year" is not.
_A_PERIOD = lazy_pattern(
    r"\b(within|ha(?:ve|s)|for|takes?|lasts?|after|up to|about|in|is) an? (?=(?:minute|hour|day|week|month|year)\b)"
)
# A period may be given in the next smaller unit.
_FACTORS = {("year", "month"): 12, ("week", "day"): 7, ("day", "hour"): 24, ("hour", "minute"): 60}
_MINUTES = {"minute": 1, "hour": 60, "day": 1440, "week": 7 * 1440, "month": 30 * 1440, "year": 365 * 1440}


class Number(NamedTuple):
    # More than one where the writing allows it: 1.500 is read differently in London and in Berlin.
    values: frozenset[float]
    before: str
    # A period or a currency by its English name, or else the start of the next word.
    unit: str
    # "One" is as often a pronoun as a count.
    doubtful: bool

    def equals(self, other: "Number") -> bool:
        if self.unit != other.unit and self.unit in _MEASURES and other.unit in _MEASURES:
            return self._converts_to(other) or other._converts_to(self)
        return bool(self.values & other.values)

    def ratio_to(self, other: "Number") -> float | None:
        """How many times the other it is. None unless they measure the same thing."""
        if self.unit in _MINUTES and other.unit in _MINUTES:
            ours, theirs = max(self.values) * _MINUTES[self.unit], max(other.values) * _MINUTES[other.unit]
        elif self.unit and self.unit == other.unit:
            ours, theirs = max(self.values), max(other.values)
        else:
            return None
        return ours / theirs if theirs else float("inf")

    def _converts_to(self, other: "Number") -> bool:
        factor = _FACTORS.get((self.unit, other.unit))
        return factor is not None and any(value * factor in other.values for value in self.values)


def numbers_in(text: str) -> list[Number]:
    found = []
    text = _A_PERIOD.sub(r"\1 1 ", text.lower())
    for match in _NUMBER.finditer(text):
        previous = _PREVIOUS.search(text[max(0, match.start() - 20) : match.start()])
        following = _NEXT.match(text, match.end())
        before, unit = previous[1] if previous else "", following[1] if following else ""
        measure = _MEASURE.match(before) if before in ("€", "$", "£") else _MEASURE.match(text, match.end())
        found.append(Number(_values(match), before, (measure and measure.lastgroup) or unit, _is_doubtful(match)))
    return found


def figures_in(text: str) -> set[float]:
    """The largest value of each of its `numbers_in` that is not doubtful. Leaving out the units is much quicker."""
    matches = _NUMBER.finditer(_A_PERIOD.sub(r"\1 1 ", text.lower()))
    return {max(_values(match)) for match in matches if not _is_doubtful(match)}


def without_numbers(text: str) -> str:
    return _NUMBER.sub(" ", text)


def _values(match: re.Match[str]) -> frozenset[float]:
    values = {round(value * _SCALES.get(match["scale"], 1), 9) for value in _readings(match)}
    return frozenset(values | {value + 12 for value in values if value < 12 and match["half"] == "p"})


def _is_doubtful(match: re.Match[str]) -> bool:
    return match[0] in ("one", "一", "sept", "seize", "null") or (
        match[0] == "十" and match.string.startswith("分", match.end())
    )


def _readings(match: re.Match[str]) -> set[float]:
    if match["clock"]:
        hours, minutes = match["clock"].split(":")
        return {int(hours) + int(minutes) / 100}
    if match["word"]:
        return {_WORDS.get(match["word"], 0) + _WORDS.get(match["ones"], 0)}
    if match["han"]:
        return {_han(match["han"])}
    groups = re.split(r"[.,]", re.sub(r"[^\d.,]", "", match["digits"]))
    if len(groups) == 1:
        return {int(groups[0]) + (unicodedata.numeric(match["part"]) if match["part"] else 0)}
    decimal = float(f"{''.join(groups[:-1])}.{groups[-1]}")
    if len(groups[-1]) != 3 or groups[0] == "0":
        return {decimal}
    # 1,000 is never a way to write 1.
    return {float("".join(groups))} | (set() if groups[-1].endswith("00") else {decimal})


def _han(text: str) -> int:
    total = pending = 0
    for character in text:
        if character in _HAN_SCALES:
            total, pending = total + (pending or 1) * _HAN_SCALES[character], 0
        else:
            pending = pending * 10 + _HAN_DIGITS[character]
    return total + pending
