"""Shows a value as Excel does under a number format, with a point for decimals and commas for thousands."""

import math
import operator
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from typing import NamedTuple

from runner.formats.tables.date_format import format_date
from runner.formats.tables.format_codes import DIGITS, Condition, Section, Token, sections_of
from runner.formats.tables.rows import NumberFormat

# Enough for the largest float with all the decimals that a code can ask for.
_ROUNDING = Context(prec=5000, rounding=ROUND_HALF_UP)
_POSITIVE, _NOT_NEGATIVE, _NEGATIVE = (Condition(compare, 0) for compare in (operator.gt, operator.ge, operator.lt))
_Tokens = Sequence[Token]


def format_number(value: float, number_format: NumberFormat) -> str:
    section, is_signed = _section_for(number_format.code, value)
    if section is None or not math.isfinite(value):
        return general(value)
    if section.is_date:
        text = format_date(value if is_signed else abs(value), section, number_format.is_1904) or general(value)
    else:
        text = _pattern(section).show(abs(value))
        if value < 0 and is_signed and text.strip():
            is_zero = any(map(section.has, DIGITS)) and text == _pattern(section).show(0)
            text = text if is_zero else f"-{text.lstrip()}"
    return " ".join(text.split())


def format_text(value: str, number_format: NumberFormat) -> str:
    *others, last = sections_of(number_format.code)
    if len(others) < 3 and not last.has("@"):
        return value
    return "".join(value if token.code in ("@", "general") else token.text for token in last.tokens)


def general(value: float) -> str:
    """With all of Excel's 15 digits. How many of them it shows depends on the width of the column."""
    if isinstance(value, int) or not value:
        return str(int(value))
    return f"{_decimal(value):f}" if 1e-10 <= abs(value) < 1e15 else f"{value:.15G}"


def _decimal(value: float) -> Decimal:
    # Beyond 15 digits is the noise of binary fractions, by which 2.675 would round down.
    return Decimal(value if isinstance(value, int) else f"{value:.15g}")


def _rounded(value: Decimal, places: int = 0) -> Decimal:
    return value.quantize(Decimal(1).scaleb(-places), context=_ROUNDING)


def _section_for(code: str, value: float) -> tuple[Section | None, bool]:
    """The section that shows this number, and whether a minus sign has to be added to it."""
    for section, condition, is_signed in _choices(code):
        if condition is None or condition.compare(value, condition.limit):
            return section, is_signed
    return None, True


@lru_cache(maxsize=1024)
def _choices(code: str) -> list[tuple[Section, Condition | None, bool]]:
    sections = [section for section in sections_of(code)[:3] if not section.has("@")]
    usual = {2: [_NOT_NEGATIVE, None], 3: [_POSITIVE, _NEGATIVE, None]}.get(len(sections), [None])
    conditions = [section.condition or default for section, default in zip(sections, usual, strict=False)]
    choices = []
    for at, (section, condition) in enumerate(zip(sections, conditions, strict=True)):
        if condition:
            compare, limit = condition
            for_negatives = compare in (operator.lt, operator.le, operator.eq) and limit <= 0
        else:
            for_negatives = at == 1 and conditions[0] in (_POSITIVE, _NOT_NEGATIVE)
        choices.append((section, condition, not for_negatives))
    return choices


class _Pattern(NamedTuple):
    """A section for numbers, taken apart."""

    whole: _Tokens
    # From the decimal point on, or what follows a fraction.
    decimals: _Tokens
    exponent: _Tokens
    numerator: _Tokens
    denominator: _Tokens
    # The power of ten by which % and trailing commas scale the number.
    scale: int
    is_grouped: bool
    # How many places for digits there are in `whole` and in `decimals`.
    before: int
    after: int

    def show(self, value: float) -> str:
        number = _decimal(value).scaleb(self.scale, _ROUNDING)
        if self.denominator:
            return self._fraction(number)
        if not (self.before or self.after):
            shown = general(float(number) if self.scale else value)
            return "".join(shown if one.code == "general" else one.text for one in (*self.whole, *self.decimals))
        if not self.exponent:
            return self._fixed(number)
        step = max(self.before, 1)
        power = (number.adjusted() // step * step + (not self.before)) if number else 0
        if _rounded(number.scaleb(-power), self.after) >= 10**self.before:
            power += step
        letter, sign = self.exponent[0].text[0], self.exponent[0].text[1]
        sign = "-" if power < 0 else sign.strip("-")
        return f"{self._fixed(number.scaleb(-power))}{letter}{sign}{_integer(self.exponent[1:], str(abs(power)))}"

    def _fixed(self, number: Decimal) -> str:
        whole, _, digits = f"{_rounded(number, self.after):f}".partition(".")
        left, pieces = list(digits.rstrip("0"))[::-1], []
        for token in self.decimals[1:]:
            pieces.append((left.pop() if left else token.code.strip("#?")) if token.code in DIGITS else token.text)
        point = "." if digits.strip("0") or any(token.code == "0" for token in self.decimals) else ""
        return _integer(self.whole, whole.lstrip("0"), self.is_grouped) + point + "".join(pieces)

    def _fraction(self, number: Decimal) -> str:
        has_whole = bool(self.before)
        whole, part = divmod(number, 1) if has_whole and number < 10**20 else (0, number)
        written = "".join(token.text for token in self.denominator).strip()
        if written.isdecimal() and int(written):
            below = int(written)
            above = int(_rounded(part * below))
        else:
            from fractions import Fraction

            above, below = Fraction(part).limit_denominator(10 ** len(written) - 1).as_integer_ratio()
        if has_whole and above == below:
            whole, above = whole + 1, 0
        ending = "".join(token.text for token in self.decimals)
        if has_whole and not above:
            return _integer(self.whole, str(whole), self.is_grouped).rstrip(" -") + ending
        start = _integer(self.whole, str(whole or ""), self.is_grouped)
        return f"{start}{_integer(self.numerator, str(above))}/{below}{ending}"


@lru_cache(maxsize=1024)
def _pattern(section: Section) -> _Pattern:
    tokens: list[Token] = []
    scale, is_grouped = 2 * sum(token.code == "%" for token in section.tokens), False
    for at, token in enumerate(section.tokens):
        if token.code != "," or not tokens or tokens[-1].code not in (*DIGITS, ".", "general"):
            tokens.append(token)
        elif next((one.code for one in section.tokens[at:] if one.code != ","), "") in DIGITS:
            is_grouped = True
        else:
            scale -= 3
    codes = [token.code for token in tokens]
    slash = codes.index("/") if "/" in codes else 0
    start, end = slash, slash + 1
    while start and codes[start - 1] in DIGITS:
        start -= 1
    while end < len(codes) and (codes[end] in DIGITS or codes[end].isdecimal()):
        end += 1
    if start < slash < end - 1 and codes.count("/") == 1:
        whole, fraction = tokens[:start], (tokens[start:slash], tokens[slash + 1 : end])
        return _Pattern(whole, tokens[end:], (), *fraction, scale, is_grouped, _count(whole), 0)
    power = next((at for at, code in enumerate(codes) if code in ("e+", "e-")), len(codes))
    point = codes.index(".") if "." in codes[:power] else power
    whole, decimals = tokens[:point], tokens[point:power]
    return _Pattern(whole, decimals, tokens[power:], (), (), scale, is_grouped, _count(whole), _count(decimals))


def _count(tokens: _Tokens) -> int:
    return sum(token.code in DIGITS for token in tokens)


def _integer(tokens: _Tokens, digits: str, is_grouped: bool = False) -> str:
    """Fills the places from the right. The first place takes all the digits that are left over."""
    places, pieces, written = _count(tokens), [], 0
    if not places:
        return "".join(token.text for token in tokens) + digits
    for token in reversed(tokens):
        if token.code not in DIGITS:
            pieces.append(token.text)
            continue
        places -= 1
        taken, digits = (digits[-1:], digits[:-1]) if places else (digits, "")
        for digit in reversed(taken or token.code.strip("#?")):
            pieces.append(f"{digit}," if is_grouped and written and written % 3 == 0 else digit)
            written += 1
    return "".join(reversed(pieces))
