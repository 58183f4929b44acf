"""Finds the rows that name a table's columns, below any title."""

from collections import Counter
from collections.abc import Sequence

from runner.formats.tables.cell_kinds import (
    could_be_header,
    gives_units,
    is_dated,
    is_stamp,
    kind_of,
    stands_out,
    usual_kind,
)
from runner.formats.tables.column_names import has_common_names, is_common_name, is_plain_name
from runner.formats.tables.pivots import pivot_header
from runner.formats.tables.rows import Row, names_all, span_of

# How many rows under a header are looked at, to see what its columns hold.
SAMPLE = 8
_MAX_DEPTH, _MAX_TITLE_ROWS = 4, 12


def header_in(top: Sequence[Row], wanted: set[str]) -> tuple[range, int]:
    """The indexes of the header's rows, and of its main row. A row with the `wanted` names is taken for that."""
    main = _main_row(_first_table(top))
    named = [at for at, row in enumerate(top) if names_all(row, wanted)]
    for start in range(main + 1):
        if (span := pivot_header(top, start)) and (not named or named[0] in span):
            return span, span[-1]
    if named:
        main = next((at for at in named if at >= main), named[0])
    return header_around(top, main), main


def header_around(rows: Sequence[Row], main: int) -> range:
    first = last = main
    while last - first < _MAX_DEPTH - 1 and last + 1 < len(rows) and _divides(rows, last + 1):
        last += 1
    while last - first < _MAX_DEPTH - 1 and first and not _is_title(rows[first - 1], rows[first]):
        if not _divides(rows, first, is_header=True):
            break
        first -= 1
    return range(first, last + 1)


def sample(rows: Sequence[Row], start: int) -> list[Row]:
    """The rows from `start` to the next gap. Under a header, there may be gaps between all of them."""
    found = list(rows[start : start + SAMPLE])
    is_spaced = len(found) > 1 and found[0].after_gap and found[1].after_gap
    return found[: next((at for at, row in enumerate(found) if at and row.after_gap and not is_spaced), SAMPLE)]


def _first_table(top: Sequence[Row]) -> Sequence[Row]:
    """Up to the gap after the first rows that are clearly a table, so that a wider one below does not count."""
    for at, row in enumerate(top):
        below = sample(top, at + 1)
        is_whole = len(below) > 1 and not below[0].after_gap and len(below[0].filled()) > 1
        is_table = is_whole and not any(cell.endswith(":") for other in below for cell in other.cells)
        if is_table and len(row.filled()) > 1 and could_be_header(row, below) and stands_out(row, below):
            return top[: next((end for end in range(at + 2, len(top)) if top[end].after_gap), len(top))]
    return top


def _main_row(top: Sequence[Row]) -> int:
    widths = [len(row.filled()) for row in top]
    usual = max(Counter(widths).items(), key=lambda item: item[0] * item[1])[0]
    # A title fills fewer cells than the rows of the table do.
    first = next(at for at, width in enumerate(widths) if 2 * width > usual)
    marked = [at for at, row in enumerate(top[: first + _MAX_TITLE_ROWS]) if row.starts_table]
    if marked and not any(row.after_gap for row in top[first + 2 : marked[0] + 1]):
        return marked[0]
    if usual == 1 and max(widths) == 1:
        return int(len(top) > 2 and top[1].after_gap and not top[2].after_gap)
    for at in range(first + 1, min(first + _MAX_TITLE_ROWS, len(top))):
        if widths[at] > 1 and _is_under_title(top[first:at], top[at], sample(top, at + 1), usual):
            return at
    return first


def _is_under_title(above: Sequence[Row], row: Row, below: Sequence[Row], usual: int) -> bool:
    """Whether `row` is the header, although the rows above it are wide enough to be taken for one."""
    columns, first = row.filled().keys(), above[0].filled()
    if not below or not could_be_header(row, below):
        return False
    # A header may well leave its corner empty.
    if first.keys() == columns - {min(columns)} and len(first) > 1 and could_be_header(above[0], below):
        return False
    is_named = has_common_names(row, below) and all(map(is_plain_name, row.filled().values()))
    is_clear = row.after_gap or is_named or stands_out(row, below)
    is_new = not any(other.at(column) == row.at(column) for other in below for column in columns)

    def is_title(other: Row) -> bool:
        cells = other.filled()
        if is_new and len(cells) <= 3 and any(map(is_stamp, cells.values())) and not has_common_names(other, below):
            return True
        if is_named and len(cells) <= 3 and not other.is_bold and not any(map(is_common_name, cells.values())):
            return True
        if len(cells) == 1 or sum(map(bool, other.cells)) < len(columns):
            return is_clear or (is_new and (len(cells) < usual or len(cells) == 1 or is_dated(other)))
        has_date = any(kind_of(cell) == "date" != usual_kind(column, below) for column, cell in cells.items())
        return (is_dated(other) and (is_clear or has_date)) or (row.after_gap and stands_out(row, below))

    return all(map(is_title, above))


def _is_title(row: Row, header: Row) -> bool:
    cells = row.filled()
    return (len(cells) == 1 and min(cells) <= min(header.filled())) or (
        is_dated(row) and not any(span and span.bottom > row.number for span in map(span_of, row.cells))
    )


def _divides(rows: Sequence[Row], at: int, is_header: bool = False) -> bool:
    """Whether this row divides the headings above it, as "Adult" and "Child" divide "Price"."""
    upper, lower, below = rows[at - 1], rows[at], sample(rows, at + 1)
    if lower.after_gap or (upper.starts_table and not any(map(span_of, upper.cells))):
        return False
    if not is_header and gives_units(lower, below):
        return True
    names = {column: cell for column in lower.filled() if (cell := lower.own(column))}
    if any(span and span.top < lower.number for span in map(span_of, lower.cells)):
        return True
    if not below or not (is_header or could_be_header(lower, below)):
        return False
    headings = upper.filled()
    groups = {column for column in headings if upper.continues(column + 1) and {column, column + 1} <= names.keys()}
    # Under a heading that is not divided, a second row of names is empty.
    is_open = any(not lower.at(column) and below[0].at(column) for column in headings)
    has_repeats = len(set(names.values())) < len(names) and len(set(names.values())) > 1
    if groups:
        is_all_divided = len(groups) == len(headings) > 1
        return is_header or is_open or is_all_divided or has_repeats or stands_out(lower, below)
    # A CSV file keeps no merged cells: a heading stands over the first of its columns, or over each of them.
    divided = [
        column
        for column, cell in headings.items()
        if {column, column + 1} <= names.keys() and upper.at(column + 1) in ("", cell)
    ]
    if is_header:
        unnamed = names.keys() - headings.keys() - {column + 1 for column in divided}
        is_regular = len(divided) == len(headings) and not (unnamed and min(headings) <= min(names))
        return bool(divided) and could_be_header(upper, below) and (is_open or has_repeats or is_regular)
    is_filled = all(below[0].at(column + 1) for column in divided)
    starts_empty = not lower.at(min(headings)) and all(row.at(min(headings)) for row in below)
    return bool(divided) and is_filled and (starts_empty or stands_out(lower, below))
