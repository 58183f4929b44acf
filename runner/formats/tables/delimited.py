"""CSV, with any of the usual separators."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import BinaryIO

from runner.core.text import listing, squash
from runner.formats.tables.rows import TOP_ROWS, Row, TableError, filled, names_all

_BLOCK = 2**18
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_SEP_LINE = re.compile(r'"?sep=([^\r\n])"?[,;\t ]*(?:\r\n|\r|\n)', re.IGNORECASE)
# How exports keep Excel from dropping leading zeros.
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')
_END = "\uffff"


def csv_stream(name: str, file: BinaryIO, wanted: set[str], warn: Callable[[str], None]) -> Iterator[Row]:
    from charset_normalizer import from_bytes

    file.seek(0)
    # Plain ASCII says nothing about the encoding of what follows it.
    blocks = iter(lambda: file.read(_BLOCK) + file.readline(_BLOCK), b"")
    sample = next((block for block in blocks if not block.isascii()), b"")
    is_utf16 = sample.startswith((b"\xff\xfe", b"\xfe\xff"))
    guess = from_bytes(sample[: _BLOCK // 2] if is_utf16 else sample).best()
    if guess and not guess.encoding.startswith("utf"):
        warn(f"{name} is not saved as UTF-8, so signs such as £ and é are a guess. In Excel, save it as CSV UTF-8.")
    file.seek(0)
    lines = io.TextIOWrapper(file, guess.encoding if guess else "utf-8", newline="")
    try:
        head = (lines.read(200_000) + lines.readline()).lstrip("\ufeff")
        if "\0" in head:
            raise UnicodeError
        separator, head = _separator_of(name, head, wanted)
        rows = _split(name, chain(io.StringIO(head, newline=""), lines, ["\n", _END]), separator)
        for (line, row), following in pairwise(chain(filled(name, rows, math.inf), [(0, [])])):
            if following[0]:
                yield line, row
            elif row != [_END]:
                raise TableError(f'Line {line} of {name} opens a quote (") that is never closed.')
    except UnicodeError:
        raise TableError(f"{name} holds bytes that are not text. Save it as CSV UTF-8 or as .xlsx.") from None


def csv_rows(name: str, data: bytes, wanted: set[str]) -> list[Row]:
    from charset_normalizer import from_bytes

    decoded = from_bytes(data).best()
    if decoded is None or "\0" in (text := str(decoded).lstrip("\ufeff")):
        raise TableError(f"{name} holds bytes that are not text, such as NUL. Save it as CSV UTF-8 or as .xlsx.")
    separator, text = _separator_of(name, text, wanted)
    # A quote that is never closed swallows the rest of the file, and so this last line too.
    *rows, (line, last) = filled(name, _split(name, io.StringIO(f"{text}\n{_END}", newline=""), separator))
    if last != [_END]:
        raise TableError(f'Line {line} of {name} opens a quote (") that is never closed.')
    return rows


def _separator_of(name: str, text: str, wanted: set[str]) -> tuple[str, str]:
    """The separator, and the text without a line that declares it."""
    if declared := _SEP_LINE.match(text):
        return declared[1], "\n" + text[declared.end() :]
    first = next(iter(text[:1000].strip().splitlines()), "")
    if {squash(first)} == wanted and not set(first) & _SEPARATORS.keys():
        # With one column, a comma is a part of the text.
        return "\x1f", text
    return _separator(name, text[:200_000], wanted), text


def _split(name: str, lines: Iterable[str], separator: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            yield line, [kept[1] if (kept := _KEPT_AS_TEXT.fullmatch(cell)) else cell for cell in row]
            line = reader.line_num + 1
    except csv.Error:
        raise TableError(f'Line {line} of {name} has a huge value, or a quote (") that is never closed.') from None


def _separator(name: str, text: str, wanted: set[str]) -> str:
    """The one that shows the expected columns or, failing that, gives the most rows of the same width."""

    def score(separator: str) -> tuple[bool, int, int]:
        try:
            rows = [
                row for _, row in islice(filled(name, _split(name, io.StringIO(text, newline=""), separator)), TOP_ROWS)
            ]
        except TableError:
            rows = []
        widths = Counter(len(row) for row in rows if len(row) > 1)
        times, width = max(((times, width) for width, times in widths.items()), default=(0, 0))
        return any(names_all(row, wanted) for row in rows), times, width

    scores = {separator: score(separator) for separator in _SEPARATORS}
    best = [separator for separator in scores if scores[separator] == max(scores.values())]
    if len(best) > 1 and scores[best[0]][1]:
        kinds = listing([_SEPARATORS[separator] for separator in best], "or")
        raise TableError(f"The columns of {name} could be separated by {kinds}. Add a first line such as  sep=;")
    return best[0]
