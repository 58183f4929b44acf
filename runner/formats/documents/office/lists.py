"""Counts the items of a list with levels, and writes their labels."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from runner.formats.documents.office.context import ReadContext
from runner.formats.documents.office.numerals import numeral

MAX_LEVEL = 9
_MAX_TEMPLATE = 255
_PLACEHOLDER = re.compile(r"%(10|[1-9])")


class Level(NamedTuple):
    # The label, with %1 for the first level's number, %2 for the second's and so on.
    template: str = ""
    system: str = "decimal"
    start: int = 1
    # It starts again after an item of one of this many levels from the top. None means any level above it.
    restart_after: int | None = None
    # Writes the numbers of all levels in digits: 1.1 under Article I.
    is_legal: bool = False


class ListCounter:
    def __init__(self) -> None:
        self._numbers: dict[int, int] = {}

    def label(self, levels: Mapping[int, Level], depth: int, context: ReadContext, number: int | None = None) -> str:
        """Counts an item, with `depth` from 0. `number` is its number if it does not follow on."""
        level = levels.get(depth, Level())
        for above in range(depth):
            # A level that was skipped counts as having had its first item.
            self._numbers.setdefault(above, levels.get(above, Level()).start)
        self._numbers[depth] = self._numbers.get(depth, level.start - 1) + 1 if number is None else number
        for below in [one for one in self._numbers if one > depth]:
            if (after := levels.get(below, Level()).restart_after) is None or depth < after:
                del self._numbers[below]

        def written(placeholder: re.Match[str]) -> str:
            if (at := int(placeholder[1]) - 1) > depth:
                return ""
            system = levels.get(at, Level()).system
            is_digits = level.is_legal and system not in ("decimalZero", "none")
            return numeral(self._numbers[at], "decimal" if is_digits else system, context)

        return _PLACEHOLDER.sub(written, level.template[:_MAX_TEMPLATE]).strip()
