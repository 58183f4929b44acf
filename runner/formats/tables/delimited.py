"""CSV, with any of the usual separators."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice, pairwise
from typing import BinaryIO

from runner.core.patterns import lazy_pattern
from runner.core.text import listing, shorten, squash
from runner.formats.tables.rows import TOP_ROWS, Row, TableError, names_all
from runner.formats.tables.sheets import Grid
from runner.formats.wording import guessed_encoding

_BLOCK = 2**18
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_SEP_LINE = re.compile(r'"?sep=([^\r\n])"?[,;\t ]*(?:\r\n|\r|\n)', re.IGNORECASE)
# How exports keep Excel from dropping leading zeros.
_KEPT_AS_TEXT = lazy_pattern(r'="([^"]*)"')
# What comes along when a table is copied out of a chat.
_FENCE = lazy_pattern(r"`{3,}[\w-]*")
_END = "\uffff"
_WESTERN = "Windows-1252"
_SAVE_AGAIN = "In Excel, save it as CSV UTF-8 or as .xlsx."


def csv_grid(name: str, file: BinaryIO, wanted: set[str]) -> Grid:
    file.seek(0)
    # Plain ASCII says nothing about the encoding of what follows it.
    blocks = iter(lambda: file.read(_BLOCK) + file.readline(_BLOCK), b"")
    sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    encoding, warning = _encoding(name, sample), ""
    if not codecs.lookup(encoding).name.startswith("utf"):
        warning = f"{guessed_encoding(name)} {_SAVE_AGAIN}"
    return Grid(partial(_rows, name, file, encoding, wanted), warning=warning, is_delimited=True)


def _encoding(name: str, sample: bytes) -> str:
    # Guessing takes longer than all the rest of a start.
    with suppress(UnicodeError):
        if "\0" not in sample.decode():
            return "utf-8"
    from runner.formats.plain_text import likely_encodings

    if not (encodings := likely_encodings(sample)):
        raise _not_text(name)
    if _WESTERN in encodings:
        # The library cannot tell Peña from Peńa by a few words, and most such files are Western.
        for word in dict.fromkeys(re.findall(rb"[\w.]{0,20}[\x80-\xff][\w\x80-\xff]{0,20}", sample)):
            western, other = (shorten(word.decode(one, "replace"), 40) for one in (_WESTERN, encodings[0]))
            if western != other:
                message = f"{name} is not saved as UTF-8, so it could say '{western}' or '{other}'."
                raise TableError(f"{message} {_SAVE_AGAIN}")
    return encodings[0]


def _not_text(name: str) -> TableError:
    return TableError(f"{name} holds bytes that are not text, such as NUL. Save it as CSV UTF-8 or as .xlsx.")


def _rows(name: str, file: BinaryIO, encoding: str, wanted: set[str]) -> Iterator[Row]:
    file.seek(0)
    lines = io.TextIOWrapper(file, encoding, newline="")
    try:
        head = (lines.read(200_000) + lines.readline()).lstrip("\ufeff")
        if "\0" in head:
            raise _not_text(name)
        separator, head = _separator_of(name, head, wanted)
        # A quote that is never closed swallows the rest of the file, and so this last line too.
        rows = _split(name, chain(io.StringIO(head, newline=""), iter(lines.readline, ""), ["\n", _END]), separator)
        for row, following in pairwise(chain(rows, [None])):
            if row and following:
                yield row
            elif row and row.cells != [_END]:
                raise TableError(f'Line {row.number} of {name} opens a quote (") that is never closed.')
    except UnicodeError:
        raise TableError(f"{name} is saved partly in one alphabet and partly in another. {_SAVE_AGAIN}") from None
    finally:
        if not file.closed:
            lines.detach()


def _separator_of(name: str, text: str, wanted: set[str]) -> tuple[str, str]:
    """The separator, and the text without a line that declares it."""
    if declared := _SEP_LINE.match(text):
        return declared[1], "\n" + text[declared.end() :]
    first = next((line for line in text[:1000].strip().splitlines() if not line.startswith("```")), "")
    if {squash(first)} == wanted and not set(first) & _SEPARATORS.keys():
        # With one column, a comma is a part of the text.
        return "\x1f", text
    return _separator(name, text[:200_000], wanted), text


def _split(name: str, lines: Iterable[str], separator: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line, after_gap = 1, False
    try:
        for row in reader:
            cells = [(kept[1] if (kept := _KEPT_AS_TEXT.fullmatch(cell)) else cell).strip() for cell in row]
            is_fence = bool(cells) and cells[0].startswith("```") and _FENCE.fullmatch(cells[0]) and not any(cells[1:])
            if is_filled := any(cells) and not is_fence:
                yield Row(line, cells, after_gap=after_gap)
            line, after_gap = reader.line_num + 1, not is_filled
    except csv.Error:
        raise TableError(f'Line {line} of {name} has a huge value, or a quote (") that is never closed.') from None


def _separator(name: str, text: str, wanted: set[str]) -> str:
    """The one that shows the expected columns or, failing that, gives the most rows of the same width."""

    def score(separator: str) -> tuple[bool, int, int]:
        try:
            rows = list(islice(_split(name, io.StringIO(text, newline=""), separator), TOP_ROWS))
        except TableError:
            rows = []
        widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
        times, width = max(((times, width) for width, times in widths.items()), default=(0, 0))
        return any(names_all(row, wanted) for row in rows), times, width

    scores = {separator: score(separator) for separator in _SEPARATORS}
    best = [separator for separator in scores if scores[separator] == max(scores.values())]
    if len(best) > 1 and scores[best[0]][1]:
        kinds = listing([_SEPARATORS[separator] for separator in best], "or")
        raise TableError(f"The columns of {name} could be separated by {kinds}. Add a first line such as  sep=;")
    return best[0]
