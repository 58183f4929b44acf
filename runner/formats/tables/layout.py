"""Tells a sheet's titles, headers, records and notes apart, reading only a few rows ahead."""

import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from runner.formats.tables.cell_kinds import (
    could_be_header,
    form_of,
    is_dated,
    kind_of,
    stands_out,
    usual_kind,
    values_in,
)
from runner.formats.tables.column_names import (
    has_common_names,
    is_common_name,
    is_label_list,
    is_plain_name,
    verdict_on,
)
from runner.formats.tables.columns import Header
from runner.formats.tables.headers import SAMPLE, header_around, header_in, sample
from runner.formats.tables.pivots import is_pivot_header, pivot_header, without_level_names
from runner.formats.tables.rows import TOP_ROWS, Row

_MAX_CAPTION_ROWS = 3
_NOTE = re.compile(r"[*†©]|(notes?|source|nb|exported|generated|printed|last updated)\b", re.IGNORECASE)


class Line(NamedTuple):
    # A header is one line, however many rows it has.
    kind: Literal["title", "header", "record", "note"]
    row: Row
    # That of the table which it belongs to, or stands above.
    header: Header


def lines_of(rows: Iterable[Row], wanted: set[str], hidden_columns: Collection[int] = ()) -> Iterator[Line]:
    """Every row, in order, but for repeats of the header. `wanted` has the squashed names of expected columns."""
    rows = iter(rows)
    if not (ahead := deque(islice(rows, TOP_ROWS))):
        return
    found: tuple[range, int] | None = header_in(list(ahead), wanted)
    records: deque[Row] = deque(maxlen=SAMPLE)
    header, is_after_note = Header([ahead[0]], ahead[0]), False
    while ahead:
        if found:
            span, main = found
            header = _header(list(ahead), span, main, hidden_columns)
            yield from (Line("title", ahead.popleft(), header) for _ in range(span.start))
            yield Line("header", header.main, header)
            for _ in span:
                ahead.popleft()
            records.clear()
        else:
            row = ahead.popleft()
            if is_after_note := _is_note(row, ahead, header, is_after_note):
                yield Line("note", row, header)
            elif all(row.cells != other.cells for other in header.rows):
                records.append(row)
                yield Line("record", row, header)
        ahead.extend(islice(rows, max(0, 2 * SAMPLE - len(ahead))))
        found = _next_header(ahead, header, records) if ahead else None


def _header(rows: list[Row], span: range, main: int, hidden_columns: Collection[int]) -> Header:
    own = rows[span.start : span.stop]
    if main == span[-1] and is_pivot_header(own):
        own = without_level_names(own)
    return Header(own, rows[main], hidden_columns, verdict_on(own, sample(rows, span.stop)))


def _is_lone(row: Row) -> bool:
    cells = filter(None, row.cells)
    first = next(cells, None)
    return next(cells, first) is first and len(row.filled()) == 1


def _has_only_names(row: Row) -> bool:
    return all(map(is_plain_name, filter(None, row.cells)))


def _is_note(row: Row, ahead: Iterable[Row], header: Header, is_after_note: bool) -> bool:
    """Whether it is a remark or a subheading, as opposed to a record that has only one of its values."""
    if header.width < 2 or not _is_lone(row):
        return False
    ((column, text),) = row.filled().items()
    if row.continues(column + 1) and header.column(column + 1).is_named:
        return True
    if _NOTE.match(text) or (row.is_bold and kind_of(text) == "text"):
        return True
    is_at_end = all(map(_is_lone, sample([row, *islice(ahead, SAMPLE)], 0)))
    return is_at_end and (row.after_gap or is_after_note) and len(text.split()) > 2


def is_clearly_note(row: Row) -> bool:
    ((column, text),) = row.filled().items()
    return row.continues(column + 1) or bool(_NOTE.match(text))


def _next_header(ahead: deque[Row], header: Header, records: Sequence[Row]) -> tuple[range, int] | None:
    """As `header_in`, if another table starts here."""
    first = ahead[0]
    is_break = first.after_gap or first.starts_table or _is_lone(first) or _has_only_names(first)
    if not is_break and not (first.is_bold and records and not records[-1].is_bold):
        return None
    rows = list(islice(ahead, 2 * SAMPLE))
    for at, row in enumerate(rows[: _MAX_CAPTION_ROWS + 1]):
        # What a gap parts from the caption may as well be a note on the table above.
        if at and row.after_gap and _is_lone(row):
            break
        if first.after_gap and not row.at(0) and (span := pivot_header(rows, at)):
            return span, span[-1]
        if first.after_gap and header.verdict == "names" and _starts_label_list(rows, at, records):
            return range(at, at + 1), at
        if row.starts_table or (not _is_lone(row) and _is_new_header(rows, at, header, records)):
            return header_around(rows, at), at
        if not (_is_lone(row) or (at and is_dated(row) and len(row.filled()) == 2)):
            break
    return None


def _starts_label_list(rows: list[Row], at: int, records: Sequence[Row]) -> bool:
    """Whether such lines as "Phone, 0113 496 0000" follow a table, and do not fit its columns."""
    block = sample(rows, at)
    if not records or len(cells := block[0].filled()) != 2 or not is_label_list(block) or is_label_list(records):
        return False
    if set(values_in(min(cells), block)) & set(values_in(min(cells), records)):
        return False
    known = {form_of(cell) for cell in values_in(max(cells), records)}
    return not known >= {form_of(cell) for cell in values_in(max(cells), block)}


def _breaks_numbers(column: int, records: Sequence[Row], row: Row, below: Sequence[Row]) -> bool:
    """Whether a word stands in a column that had only numbers, and the values under it are of another form."""
    before, after = ({form_of(cell) for cell in values_in(column, part)} for part in (records, below))
    is_word = any(form_of(cell) is None and not cell[0].islower() for cell in values_in(column, [row]))
    is_word &= len(row.at(column).split()) <= 3 and not row.at(column).endswith("?")
    is_once = all(other.at(column) != row.at(column) for other in below)
    is_shown = bool(after) and (None not in after or len(below) > 1)
    return is_word and is_once and is_shown and bool(before) and None not in before and not before & after


def _is_new_header(rows: list[Row], at: int, header: Header, records: Sequence[Row]) -> bool:
    row, below = rows[at], sample(rows, header_around(rows, at).stop)
    if row.cells == header.rows[0].cells:
        return bool(at)
    if not records or not below or not could_be_header(row, below):
        return False
    cells = row.filled()
    if any(other.at(column) == cell for other in records for column, cell in cells.items()):
        return False
    headings = {part.casefold() for column in header.columns for part in column.parts}
    shared = sum(cell.casefold() in headings for cell in cells.values())
    # A record with only one of its values looks like a caption.
    if not any(one.after_gap for one in rows[: at + 1]):
        return (bool(shared) or _has_only_names(row)) and stands_out(row, below)
    before, after = ({column for one in part for column in one.filled()} for part in ([header.main, *records], below))
    # A header names the columns under it, if not always its corner.
    if not shared and any(column > min(after) and not row.at(column) for column in after & before):
        return False
    are_names_usual = 2 * sum(any(map(is_common_name, record.cells)) for record in records) > len(records)
    if shared or stands_out(row, below) or (has_common_names(row, below) and not are_names_usual):
        return True
    if len(records) > 1 and any(_breaks_numbers(column, records, row, below) for column in cells):
        return True
    # With only words in both tables, it takes other columns than before, or a caption and words where numbers were.
    if (cells.keys() - before) & after:
        return True
    is_narrower = any(all(one.at(column) for one in records) for column in before - after - cells.keys())
    is_unlike = any(
        usual_kind(column, records) not in (None, "text") and usual_kind(column, below) == "text" for column in cells
    )
    return bool(at) and len(below) > 1 and (is_narrower or is_unlike)
