"""Decides whether a table's first row names its columns, where the file does not say so."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from runner.formats.documents.grid_cell import Cell

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_CURRENCY = r"(?:[a-z]{0,2}[$£€¥₹₩₽₺₪]|usd|eur|gbp|chf|kr\.?|zł)"
_KINDS = {
    "year": r"(?:19|20)\d\d(?:[-–/]\d\d(?:\d\d)?)?",
    "date": rf"\d{{4}}-\d\d-\d\d|\d\d?([./-])\d\d?\1\d{{2,4}}|\d\d?\w{{0,2}}\.? {_MONTH}(?: \d+)?|{_MONTH} \d[\w, ]*",
    "price": rf"(?:from |[-−+])?(?:{_CURRENCY} ?\d.*|\d[\d., ]*{_CURRENCY}(?!\w).*)",
    "address": r"\S+@\S+|(?:https?://|www\.)\S+",
    "mark": r"yes|no|[✓✔✗✘☒☐✅❌]\ufe0f?",
}
_FIGURE = re.compile(r"[-−+<>≤≥~(]? ?\d")
# What stands in the corner when the figures beside it name the columns.
_AXIS = re.compile(r"\b(?:sizes?|years?|größe|taille|talla|taglia|maat|jahr|année|año)\b")
_COLONS = (":", "：")
_MAX_VALUE, _SAMPLE_ROWS = 40, 50


class _Column(NamedTuple):
    number: int
    top: Cell
    below: list[Cell]
    # What `_kind` says of those.
    kind: str
    kinds_below: list[str]


def names_columns(rows: Sequence[Mapping[int, Cell]], depth: int) -> bool:
    """`depth` is how many rows the header would have. In doubt it has none: plain rows state nothing false."""
    columns = []
    for number, top in sorted(rows[0].items()):
        below = [row[number] for row in rows[depth : depth + _SAMPLE_ROWS] if number in row and row[number].text]
        if top.text:
            columns.append(_Column(number, top, below, _kind(top.text), [_kind(cell.text) for cell in below]))
    corner = columns.pop(0) if columns[0].number == 0 else None
    if not corner or not columns:
        return True
    # A colon may have a column to itself, between the label and its value.
    if any(column.top.text in _COLONS for column in columns):
        return False
    if len(columns) == 1 and depth == 1:
        return _heads_two_columns(corner, columns[0])
    is_paired = len(columns) % 2 == 1 and len({column.top for column in columns}) == len(columns) > 1
    if is_paired and _has_label_pairs([corner, *columns]):
        return False
    if _is_set_off(columns):
        return True
    has_row_labels = _is_label(corner.top) and not any(_is_label(column.top) for column in columns)
    if depth > 1:
        return not has_row_labels
    if is_paired and _may_be_labels([corner, *columns][::2]):
        return any(_names_values(column, 3) for column in columns)
    if any(_names_values(column, 2) for column in columns) and not corner.top.text.endswith(_COLONS):
        return True
    if values := [column for column in columns if column.kind]:
        return _is_series(values, corner.top.text)
    return not has_row_labels


def _kind(text: str) -> str:
    """The same for values that are alike, such as "2 kg" and "3.5 kg". Empty for words."""
    if len(text) > _MAX_VALUE:
        return ""
    text = text.lower()
    if named := next((kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, text)), ""):
        # "No" also heads a column of numbers.
        return "" if text == "no" else named
    return "#" + re.sub(r"[\d\s.,+−-]", "", text) if _FIGURE.match(text) else ""


def _is_label(cell: Cell) -> bool:
    return cell.is_bold or cell.is_header or cell.text.endswith(_COLONS)


def _look(cell: Cell) -> tuple[bool, str]:
    return cell.is_bold or cell.is_header, cell.fill


def _is_set_off(columns: list[_Column]) -> bool:
    # Two rows are compared, since every other row of a striped table is shaded.
    return all(any(_look(column.top)) for column in columns) and any(
        _look(column.top) not in map(_look, column.below[:2])
        for column in columns
        if column.below and (len(column.below) > 1 or column.top.is_bold or not column.below[0].fill)
    )


def _has_label_pairs(columns: list[_Column]) -> bool:
    """Label, value, label, value. Slides give any table's first row the look of a header, so this comes first."""
    labels, values = columns[::2], columns[1::2]
    if any(column.kind for column in labels):
        return False
    for is_label in (_is_label, lambda cell: cell.text.endswith(_COLONS)):
        if all(is_label(column.top) for column in labels) and not any(is_label(column.top) for column in values):
            return True
    if {column.top.fill for column in labels}.isdisjoint(column.top.fill for column in values):
        return True
    # "KX-200" is a value, but "Q1" above figures is a heading.
    codes = (column for column in values if re.search(r"\d", column.top.text) and not _names_values(column, 2))
    return (any(column.kind for column in values) or any(codes)) and _may_be_labels(labels)


def _may_be_labels(columns: list[_Column]) -> bool:
    """Labels are words, and none comes twice in its column."""
    return not any(
        column.kind or any(column.kinds_below) or len({cell.text for cell in column.below}) < len(set(column.below))
        for column in columns
    )


def _names_values(column: _Column, fewest: int) -> bool:
    """Whether a word stands above values that are all alike. Beside labels, each value is of another kind."""
    kinds = column.kinds_below
    return not column.kind and len(kinds) >= fewest and all(kinds) and len(set(kinds)) == 1


def _heads_two_columns(left: _Column, right: _Column) -> bool:
    """Two columns are as often labels and values, so both the look and the values must speak for a header."""
    if not _is_set_off([right]) or right.kind or left.top.text.endswith(_COLONS):
        return False
    return _names_values(right, 1 if right.top.is_bold else 2)


def _is_series(columns: list[_Column], corner: str) -> bool:
    """Whether these values name their columns, as years, dates and sizes do."""
    texts, kinds = [column.top.text for column in columns], {column.kind for column in columns}
    if len(set(texts)) < 2 or kinds & {"address", "mark"}:
        return False
    below = Counter(kind for column in columns for kind in column.kinds_below)
    if kinds <= {"year", "date"}:
        return 2 * sum(below[kind] for kind in kinds) < max(1, below.total())
    if any(right.number - left.number > 1 for left, right in pairwise(columns)):
        return False
    usual = below.keys() - {""}
    if _AXIS.search(corner.lower()) and len(usual) < 2:
        return True
    # In a specification, each row has a unit of its own. Under sizes, all have the same.
    has_rows = usual == {"price"} or max(len(column.below) for column in columns) > 1
    return has_rows and len(usual) == 1 and usual.isdisjoint(kinds) and 2 * below[""] < below.total()
