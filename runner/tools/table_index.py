"""Find a table's rows by values that are typed less carefully than they are stored."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from decimal import Decimal

from runner.formats.tables import Table

# 1,234 is left out: it is a thousand or a little over one, depending on who wrote it.
_NUMBERS = (
    re.compile(r"([-+]?)(\d+)(?:\.(\d+))?"),
    re.compile(r"([-+]?)(\d+),(\d{1,2}|\d{4,})"),
    re.compile(r"([-+]?)(\d{1,3}(?:[, ']\d{3})+)\.(\d+)"),
    re.compile(r"([-+]?)(\d{1,3}(?:[. ']\d{3})+),(\d+)"),
    re.compile(r"([-+]?)(\d{1,3}(?:[ ']\d{3})+|\d{1,3}(?:,\d{3}){2,})()"),
)
# As a spreadsheet writes it. Without the sign, 12E3 is more likely a code.
_EXPONENT = re.compile(r"[-+]?\d(\.\d+)?e[-+]\d\d?")


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removeprefix("#").strip()


def _loose(text: str) -> str:
    text = folded(text)
    if _EXPONENT.fullmatch(text):
        text = f"{Decimal(text):f}"
    for pattern in _NUMBERS:
        if number := pattern.fullmatch(text):
            sign, whole, fraction = number.groups("")
            whole = "".join(filter(str.isdigit, whole)).lstrip("0") or "0"
            return f"{sign.strip('+')}{whole}.{fraction.rstrip('0')}".rstrip(".")
    return text


class Index:
    def __init__(self, table: Table) -> None:
        self.table = table
        # Each is made for a column when it is first searched.
        self._by_value: dict[int, dict[str, list[int]]] = {}
        self._texts: dict[int, list[str]] = {}

    def find(self, values: Mapping[int, str], *, contains: bool) -> list[list[str]]:
        """The rows that match in every one of these columns."""
        rows = self.table.rows
        if not values:
            return rows
        search = self._containing if contains else self._equal
        found = [rows[at] for at in sorted(set.intersection(*(search(*pair) for pair in values.items())))]
        if contains:
            return sorted(found, key=lambda row: any(_loose(row[at]) != _loose(text) for at, text in values.items()))
        # 007 and 7 may be two different orders.
        for tidy in (str.strip, folded):
            if exact := [row for row in found if all(tidy(row[at]) == tidy(text) for at, text in values.items())]:
                return exact
        return found

    def _equal(self, column: int, text: str) -> set[int]:
        if column not in self._by_value:
            by_value = defaultdict(list)
            for at, row in enumerate(self.table.rows):
                by_value[_loose(row[column])].append(at)
            self._by_value[column] = by_value
        return set(self._by_value[column].get(_loose(text), ()))

    def _containing(self, column: int, text: str) -> set[int]:
        if column not in self._texts:
            self._texts[column] = [folded(row[column]) for row in self.table.rows]
        words = folded(text).split()
        found = {at for at, cell in enumerate(self._texts[column]) if all(word in cell for word in words)}
        return found | self._equal(column, text)
