"""The styles of an OpenDocument spreadsheet, with their number styles turned into Excel's format codes."""

import re
from typing import NamedTuple
from xml.etree.ElementTree import Element

from runner.formats.tables.format_codes import ISO_DATE
from runner.formats.tables.styles import Font
from runner.formats.tables.xml_stream import local

NUMBER_STYLES = tuple(f"{kind}-style" for kind in ("number", "percentage", "currency", "date", "time"))
STYLE_ELEMENTS = ("style", *NUMBER_STYLES)
# The short and the long form.
_DATE_PARTS = {
    "day": ("d", "dd"),
    "day-of-week": ("ddd", "dddd"),
    "month": ("m", "mm"),
    "year": ("yy", "yyyy"),
    "hours": ("h", "hh"),
    "minutes": ("m", "mm"),
    "seconds": ("s", "ss"),
    "am-pm": ("AM/PM", "AM/PM"),
}
_MAX_PARENTS, _MAX_DIGITS = 20, 30


def attributes(element: Element) -> dict[str, str]:
    return {local(key): value for key, value in element.items()}


class NumberStyle(NamedTuple):
    code: str
    # Whether the order of day and month is the viewer's.
    follows_viewer: bool = False


class Styles:
    def __init__(self) -> None:
        # By family and name.
        self._styles: dict[tuple[str, str], dict[str, str]] = {}
        self._resolved: dict[tuple[str, str], dict[str, str]] = {}
        self._numbers: dict[str, Element] = {}
        self._codes: dict[str, NumberStyle | None] = {}

    def add(self, element: Element) -> None:
        own = attributes(element)
        if local(element.tag) == "style":
            for part in element:
                own = attributes(part) | own if local(part.tag).endswith("-properties") else own
            self._styles[own.get("family", ""), own.get("name", "")] = own
        else:
            self._numbers[own.get("name", "")] = element

    def properties(self, family: str, name: str) -> dict[str, str]:
        if (family, name) not in self._resolved:
            found: dict[str, str] = {}
            parent = name
            for _ in range(_MAX_PARENTS):
                style = self._styles.get((family, parent), {})
                found, parent = style | found, style.get("parent-style-name", "")
            self._resolved[family, name] = found
        return self._resolved[family, name]

    def font(self, family: str, name: str, around: Font) -> Font:
        found = self.properties(family, name)
        weight, position = found.get("font-weight"), found.get("text-position")
        line = found.get("text-line-through-style") or found.get("text-line-through-type")
        return Font(
            found.get("font-name", around.name),
            weight in ("bold", "600", "700", "800", "900") if weight else around.is_bold,
            line != "none" if line else around.is_struck,
            bool(re.match("super|[1-9]", position)) if position else around.is_raised,
        )

    def number_style(self, cell_style: str) -> NumberStyle | None:
        name = self.properties("table-cell", cell_style).get("data-style-name", "")
        if name not in self._codes:
            self._codes[name] = self._number_style(self._numbers[name]) if name in self._numbers else None
        return self._codes[name]

    def _number_style(self, element: Element) -> NumberStyle:
        own, sections = attributes(element), []
        if local(element.tag) == "date-style" and _follows_viewer(element):
            time = " hh:mm" * (element.find("{*}hours") is not None) + ":ss" * (element.find("{*}seconds") is not None)
            return NumberStyle(ISO_DATE + time, follows_viewer=True)
        for choice in map(attributes, element.iterfind("{*}map")):
            if (other := self._numbers.get(choice.get("apply-style-name", ""))) is not None:
                condition = choice.get("condition", "").removeprefix("value()").replace("!=", "<>")
                sections.append(f"[{condition}]{_code(other)}")
        code = _code(element)
        if own.get("truncate-on-overflow") == "false":
            code = re.sub("^(h+|m+|s+)", r"[\1]", code)
        return NumberStyle(";".join([*sections[:2], code]))


def _follows_viewer(style: Element) -> bool:
    own, month = attributes(style), style.find("{*}month")
    is_automatic = own.get("automatic-order") == "true" or own.get("format-source") == "language"
    is_numeric = month is not None and attributes(month).get("textual") != "true"
    return is_automatic and is_numeric and style.find("{*}day") is not None


def _code(style: Element) -> str:
    pieces = []
    for part in style:
        kind, own = local(part.tag), attributes(part)
        if kind in ("text", "currency-symbol"):
            is_percent = local(style.tag) == "percentage-style"
            pieces += [sign if sign == "%" and is_percent else f"\\{sign}" for sign in part.text or ""]
        elif kind in _DATE_PARTS:
            pieces.append("mm" * (own.get("textual") == "true") + _DATE_PARTS[kind][own.get("style") == "long"])
            pieces.append(_decimals(own))
        elif kind == "fraction":
            below = own.get("denominator-value") or _digits(own, "min-denominator-digits", "?") or "?"
            pieces.append(f"{'# ' * ('min-integer-digits' in own)}?/{below}")
        elif kind == "number" and "decimal-places" not in own and own.get("min-integer-digits", "1") == "1":
            pieces.append("General")
        elif kind in ("number", "scientific-number"):
            pieces += ["#,#" if own.get("grouping") == "true" else "", _digits(own, "min-integer-digits") or "#"]
            pieces += [_decimals(own), "," * (own.get("display-factor", "").count("0") // 3)]
            if kind == "scientific-number":
                pieces.append(f"E+{_digits(own, 'min-exponent-digits') or '0'}")
    return "".join(pieces)


def _digits(own: dict[str, str], name: str, sign: str = "0") -> str:
    return sign * min(int(own.get(name, 0)), _MAX_DIGITS)


def _decimals(own: dict[str, str]) -> str:
    places = _digits(own, "decimal-places")
    fixed = _digits(own, "min-decimal-places") if "min-decimal-places" in own else places
    return f".{fixed.ljust(len(places), '#')}" if places else ""
