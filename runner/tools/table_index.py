"""Find a table's rows by values that are typed less carefully than they are stored."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping

from runner.core.patterns import lazy_pattern
from runner.formats.tables import Table
from runner.formats.tables.plain_values import plain_value
from runner.formats.tables.rows import Cell

# 1,234 is left out: it is a thousand or a little over one, depending on who wrote it.
_NUMBERS = (
    re.compile(r"([-+]?)(\d+)(?:\.(\d+))?"),
    re.compile(r"([-+]?)(\d+),(\d{1,2}|\d{4,})"),
    re.compile(r"([-+]?)(\d{1,3}(?:[, ']\d{3})+)\.(\d+)"),
    re.compile(r"([-+]?)(\d{1,3}(?:[. ']\d{3})+),(\d+)"),
    re.compile(r"([-+]?)(\d{1,3}(?:[ ']\d{3})+|\d{1,3}(?:,\d{3}){2,})()"),
)
# As a spreadsheet writes it. Without the sign, 12E3 is more likely a code.
_EXPONENT = lazy_pattern(r"[-+]?\d(\.\d+)?e[-+]\d\d?")

_SHOWN_NUMBER = lazy_pattern(r"\d+(?:,\d{3})*(?:\.\d+)?")
_THOUSANDS = lazy_pattern(r"-?[1-9]\d{0,2},\d{3}")
_MOMENT = lazy_pattern(r"^\d{4}-\d\d-\d\d\b|\d:\d\d")
_DAY_AND_TIME = lazy_pattern(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")
ADDRESS = re.compile(r"[^@\s]+@[^@\s]+")


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removeprefix("#").strip()


def _identity(text: str) -> str:
    """What must be equal for a fixed value to match. An address may differ in letter case and outer spaces."""
    if not ADDRESS.fullmatch(text.strip()):
        return text
    # Not the Kelvin sign, say, whose lower case is a plain k.
    return "".join(letter.lower() if letter.lower().upper() == letter else letter for letter in text.strip())


def _loose(text: str) -> str:
    text = folded(text)
    if _EXPONENT.fullmatch(text):
        from decimal import Decimal

        text = f"{Decimal(text):f}"
    for pattern in _NUMBERS:
        if number := pattern.fullmatch(text):
            sign, whole, fraction = number.groups("")
            whole = "".join(filter(str.isdigit, whole)).lstrip("0") or "0"
            return f"{sign.strip('+')}{whole}.{fraction.rstrip('0')}".rstrip(".")
    return text


def _forms(cell: str | None) -> tuple[str, ...]:
    """What the cell shows and, if it is formatted, the plain value: 1234.50 for £1,234.50, or 2026-05-01 for 1 May."""
    return (cell, plain_value(cell)) if isinstance(cell, Cell) else (cell or "",)


def _loose_forms(cell: str | None) -> set[str]:
    forms = list(_forms(cell))
    if isinstance(cell, Cell) and not isinstance(cell.value, str) and not _MOMENT.search(forms[1]):
        from runner.formats.tables.number_format import general

        forms.append(general(cell.value))
        # The number as it is rounded, without its unit.
        if len(numbers := _SHOWN_NUMBER.findall(cell)) == 1:
            forms.append("-" * (cell.value < 0) + numbers[0].replace(",", ""))
    elif isinstance(cell, Cell) and ":" not in cell and _DAY_AND_TIME.fullmatch(forms[1]):
        forms.append(forms[1][:10])
    elif not isinstance(cell, Cell) and _THOUSANDS.fullmatch(forms[0]):
        forms.append(forms[0].replace(",", ""))
    return set(map(_loose, forms))


class Index:
    def __init__(self, table: Table) -> None:
        self.table = table
        # Each is made for a column when it is first searched.
        self._by_value: dict[int, dict[str, list[int]]] = {}
        self._texts: dict[int, list[str]] = {}
        self._by_identity: dict[int, dict[str, list[int]]] = {}

    def find(self, values: Mapping[int, str], fixed: Mapping[int, str], *, contains: bool) -> list[list[str | None]]:
        """The rows that match in every one of these columns, and are the very same in the `fixed` ones."""
        rows = self.table.rows
        if not (values or fixed):
            return [row for at, row in enumerate(rows) if at not in self.table.notes]
        search = self._containing if contains else self._equal
        matches = [*(self._identical(*pair) for pair in fixed.items()), *(search(*pair) for pair in values.items())]
        found = [rows[at] for at in sorted(set.intersection(*matches))]
        if contains:
            return sorted(
                found, key=lambda row: any(_loose(text) not in _loose_forms(row[at]) for at, text in values.items())
            )
        # 007 and 7 may be two different orders.
        for tidy in (str.strip, folded):
            asked = [(at, tidy(text)) for at, text in values.items()]
            if exact := [row for row in found if all(text in map(tidy, _forms(row[at])) for at, text in asked)]:
                return exact
        return found

    def _identical(self, column: int, text: str) -> set[int]:
        if column not in self._by_identity:
            by_identity = defaultdict(list)
            for at, row in enumerate(self.table.rows):
                for form in filter(None, _forms(row[column])):
                    by_identity[_identity(form)].append(at)
            self._by_identity[column] = by_identity
        return set(self._by_identity[column].get(_identity(text), ()))

    def _equal(self, column: int, text: str) -> set[int]:
        if column not in self._by_value:
            by_value = defaultdict(list)
            for at, row in enumerate(self.table.rows):
                for form in _loose_forms(row[column]):
                    by_value[form].append(at)
            self._by_value[column] = by_value
        return set(self._by_value[column].get(_loose(text), ()))

    def _containing(self, column: int, text: str) -> set[int]:
        if column not in self._texts:
            self._texts[column] = [folded(" ".join(_forms(row[column]))) for row in self.table.rows]
        words = folded(text).split()
        found = {at for at, cell in enumerate(self._texts[column]) if all(word in cell for word in words)}
        return found | self._equal(column, text)
