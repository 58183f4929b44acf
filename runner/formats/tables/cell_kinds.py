"""Tells the names of columns from the values under them, by what the cells look like."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from runner.core.patterns import lazy_pattern
from runner.formats.tables.rows import Cell, Row

Kind = Literal["text", "year", "date", "value"]

_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}\.?"
_DATE = lazy_pattern(
    rf"\b(?:\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d\d?(?:st|nd|rd|th|\.)?[ -]{_MONTH}(?:,?[ -]\d{{2,4}})?"
    rf"|{_MONTH}[ -](?:\d\d?(?:st|nd|rd|th)?,? )?\d{{2,4}})(?:[ T]\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?)?\b",
    re.IGNORECASE,
)
_YEAR = lazy_pattern(r"(?:19|20)\d\d")
# An amount with its currency or unit, a code with a number, an address, or true or false.
_VALUE = lazy_pattern(
    r"\W{0,4}(?:[A-Z]{3} ?)?\d[\d\s.,:/'’%()+-]*(?:[^\d\s]{1,3})?"
    r"|[A-Z]{1,4}[-_#]?\d{3,}\w*|\S+@\S+|https?:\S+|TRUE|FALSE"
)
# What people write where a value is missing. Of these, only the second kind is ever the name of a column.
_NO_VALUE = r"[-–—?.]+|n/?a|tb[acd]|poa|asap|nil|null|sold out|out of stock|(price )?on request|#[\w/]+[!?]"
_NEVER_A_NAME = lazy_pattern(_NO_VALUE, re.IGNORECASE)
_STAND_IN = lazy_pattern(
    rf"{_NO_VALUE}|\W*|none|free|unknown|pending|varies|included|cancell?ed|closed|(sub|grand )?total:?", re.IGNORECASE
)
_NUMBER = lazy_pattern(r"(?:^-)?\d+(?:[.,:/ –-]\d+)*")
_STAMP = lazy_pattern(
    r"(last )?(updated|revised|reviewed|printed|issued|as (of|at)|valid (from|until)|version|stand:)\D{0,15}\d", re.I
)
_BRACKETED = r"[(\[][^\d()\[\]]{1,15}[)\]]"
_SYMBOL = r"[%£$€¥]|°[CF]|[kmµ]?g|[kcm]?m[²³]?|m?[lL]|lbs?|oz|pcs|min|hours|days|kWh?|EUR|USD|GBP|CHF"
_UNIT = lazy_pattern(rf"{_BRACKETED}|(?:in )?(?:{_SYMBOL})(?:(?: ?/ ?| per )[^\W\d]{{1,10}}[²³]?)?")
_NO_UNIT = lazy_pattern(rf"-|{_BRACKETED}")
_UNITS_LABEL = lazy_pattern(r"(?:units?|einheit(?:en)?|unités?|unidad(?:es)?|unità|eenheid):?", re.IGNORECASE)


def kind_of(cell: str) -> Kind:
    if isinstance(cell, Cell) and not isinstance(cell.value, str):
        if _is_date_format(cell.number_format.code):
            return "date"
        return "year" if _YEAR.fullmatch(cell) else "value"
    return _kind_of_text(str(cell)) if len(cell) <= 60 else "text"


@lru_cache(maxsize=1024)
def _is_date_format(code: str) -> bool:
    from runner.formats.tables.format_codes import sections_of

    return sections_of(code)[0].is_date


@lru_cache(maxsize=4096)
def _kind_of_text(text: str) -> Kind:
    if _YEAR.fullmatch(text):
        return "year"
    return "date" if _DATE.fullmatch(text) else "value" if _VALUE.fullmatch(text) else "text"


def is_dated(row: Row) -> bool:
    """Whether it reads like a line above a table: "Updated 1 May 2026", or "Shop:" and the shop."""
    cells = list(row.filled().values())
    dates = sum(kind_of(cell) == "date" or bool(_DATE.search(cell[:200])) for cell in cells)
    return dates == 1 or (bool(cells) and cells[0].endswith(":") and not cells[-1].endswith(":"))


def is_stamp(cell: str) -> bool:
    """Whether it says when a sheet was made, as "Updated May 2026" does."""
    return bool(_STAMP.match(cell))


def form_of(cell: str) -> str | None:
    """What is left of a value without its numbers: "£#", "# day". None for mere words."""
    if (kind := kind_of(cell)) == "date":
        return kind
    if kind == "value" and ("@" in cell or cell.startswith("http")):
        return "address"
    form, numbers = _NUMBER.subn("#", cell[:60])
    return form.casefold().removesuffix("s") if numbers else None


def values_in(column: int, rows: Sequence[Row]) -> list[str]:
    return [cell for row in rows if (cell := row.at(column)) and not _STAND_IN.fullmatch(cell)]


def usual_kind(column: int, rows: Sequence[Row]) -> Kind | None:
    kinds = Counter(map(kind_of, values_in(column, rows)))
    return kinds.most_common(1)[0][0] if kinds else None


def gives_units(row: Row, below: Sequence[Row]) -> bool:
    """Whether it has only such things as "kg" and "(net)", with numbers under them."""
    cells = row.filled()
    units = {
        column
        for column, cell in cells.items()
        if _UNIT.fullmatch(cell) and usual_kind(column, below) in ("value", "year", "date")
    }
    others = [cell for column, cell in cells.items() if column not in units and not _NO_UNIT.fullmatch(cell)]
    # With one unit, "Unit, kg" may as well be a line in a list of properties.
    return len(units) > len(others) and all(map(_UNITS_LABEL.fullmatch, others))


def could_be_header(row: Row, below: Sequence[Row]) -> bool:
    """Whether every cell is a name. A series of years or dates counts, if other things stand under it."""
    periods = {}
    for column, cell in row.filled().items():
        if (kind := kind_of(cell)) == "value" or (kind != "text" and usual_kind(column, below) == kind):
            return False
        if _NEVER_A_NAME.fullmatch(cell):
            return False
        if kind != "text":
            periods[column] = cell
    if not periods:
        return True
    years = [int(cell) for cell in periods.values() if kind_of(cell) == "year"]
    is_series = len(periods) > 1 and len(years) in (0, len(periods))
    is_in_step = all(abs(after - before) == 1 for before, after in pairwise(years))
    return is_series and is_in_step and any(usual_kind(column, below) for column in periods)


def stands_out(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row differs from those below it as a header does: it is bold, or has words over their numbers."""
    if row.is_bold and below and not below[0].is_bold:
        return True
    has_capitals = any(cell[:1].isupper() for cell in row.cells)
    return any(
        usual_kind(column, below) not in (None, "text", kind_of(cell))
        and not _STAND_IN.fullmatch(cell)
        # As "ask us" is, beside "Oak".
        and not (has_capitals and cell[:1].islower())
        and all(other.at(column) != cell for other in below)
        for column, cell in row.filled().items()
    )
