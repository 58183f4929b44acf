"""Reads rows in the forms that models write them: JSON, Markdown tables, and CSV with any usual delimiter."""

import csv
import io
import json
import re
from collections.abc import Iterator
from itertools import groupby, islice, zip_longest
from typing import Any, NamedTuple

from runner.formats.writers.content import UnwritableContent, cell_text

_MAX_CELLS = 200_000
_SAMPLED_ROWS = 20
_HOW = "Give CSV, a Markdown table, or a JSON list of rows."
_HEADER_KEYS, _ROW_KEYS = ("headers", "header", "columns"), ("rows", "data")
_STARTS_AS_JSON = re.compile(r"""\s*(\[\s*[\[{]|\{\s*["'])""")
_OPENING_FENCE = re.compile(r"\A\s*`{3,}[\w-]*[ \t]*\r?\n")
_CLOSING_FENCE = re.compile(r"(?<=\n)`{3,}+\s*+\Z")
_RULE_CELL = re.compile(r":?-+:?")
_MARKED_CELL = re.compile(r"(\*\*|`)([^*`]+)\1")


class Sheet(NamedTuple):
    name: str
    # The first is the header. A cell is text, or any JSON value.
    rows: list[list[Any]]


def sheets_in(content: str) -> list[Sheet]:
    """Raises UnwritableContent."""
    text = bare(content)
    sheets = structured_sheets(text) or [Sheet("", delimited_rows(text.strip("\r\n"), delimiter_of(text)))]
    if not any(cell not in ("", None) for sheet in sheets for row in sheet.rows for cell in row):
        raise UnwritableContent(f"There are no rows in 'content'. {_HOW}")
    _check_size(sum(len(row) or 1 for sheet in sheets for row in sheet.rows))
    return sheets


def bare(content: str) -> str:
    """Without a code fence, of which a model may write only one half."""
    return _CLOSING_FENCE.sub("", _OPENING_FENCE.sub("", content.removeprefix("\ufeff")))


def structured_sheets(text: str) -> list[Sheet]:
    """Those in JSON or Markdown. There are none in delimited text."""
    try:
        value = _json_in(text)
    except (ValueError, RecursionError):
        if _STARTS_AS_JSON.match(text):
            raise UnwritableContent(f"'content' begins as JSON, but is not valid JSON. {_HOW}") from None
        return list(_markdown_sheets(text))
    return _json_sheets(value, "") if isinstance(value, list | dict) else []


def delimiter_of(text: str, usual: str = ",") -> str:
    """The one that splits the first rows most evenly."""

    def fit(delimiter: str) -> tuple[int, bool]:
        widths = [len(row) for row in islice(filter(None, _reader(text, delimiter)), _SAMPLED_ROWS)]
        evenly = max((widths.count(width) for width in widths if width > 1), default=0)
        # A single column may have a delimiter in some of its cells.
        return evenly if 2 * evenly > len(widths) else 0, delimiter == usual

    return max("\t;,", key=fit)


def delimited_rows(text: str, delimiter: str) -> list[list[str]]:
    rows = list(_reader(text, delimiter))
    # An open quote takes in whatever follows it, so a row that is added at the end does not come out as one.
    if list(_reader(f"{text}\nend", delimiter))[-1] != ["end"]:
        raise UnwritableContent("A quotation mark in 'content' is never closed. Within quotes, write it twice.")
    return rows


def _reader(text: str, delimiter: str) -> Iterator[list[str]]:
    try:
        yield from csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    except csv.Error:
        raise UnwritableContent(f"A cell is too long, or its quotation mark is never closed. {_HOW}") from None


def _check_size(cells: int) -> None:
    if cells > _MAX_CELLS:
        raise UnwritableContent(f"That is too much to write: the limit is {_MAX_CELLS:,} cells.")


def _json_in(text: str) -> Any:
    try:
        return json.loads(text, strict=False, parse_constant=str)
    except ValueError:
        if not text.lstrip().startswith(("[", "{")):
            raise
        return [json.loads(line, strict=False, parse_constant=str) for line in text.split("\n") if line.strip()]


def _json_sheets(value: list[Any] | dict[str, Any], name: str) -> list[Sheet]:
    if isinstance(value, list):
        if value and all(_is_sheet(one) for one in value):
            return [sheet for one in value for sheet in _json_sheets(one, "")]
        return [Sheet(name, _json_rows(value))]
    if _is_sheet(value):
        header = [value[key] for key in _HEADER_KEYS if isinstance(value.get(key), list)][:1]
        rows = next(value[key] for key in _ROW_KEYS if isinstance(value.get(key), list))
        return [Sheet(cell_text(value.get("name", name)), _json_rows([*header, *rows]))]
    parts = list(value.values())
    if parts and all(_is_table(part) or _is_sheet(part) or part == [] for part in parts):
        return [sheet for key, part in value.items() for sheet in _json_sheets(part, key)]
    if parts and all(isinstance(part, list) for part in parts):
        _check_size(len(parts) * max(map(len, parts)))
        return [Sheet(name, [list(value), *map(list, zip_longest(*parts))])]
    return [Sheet(name, _json_rows([value]))]


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, list | dict) for row in value)


def _is_sheet(value: Any) -> bool:
    is_described = isinstance(value, dict) and value.keys() <= {"name", *_HEADER_KEYS, *_ROW_KEYS}
    return is_described and any(_is_table(value.get(key)) or value.get(key) == [] for key in _ROW_KEYS)


def _json_rows(items: list[Any]) -> list[list[Any]]:
    keys = dict.fromkeys(key for item in items if isinstance(item, dict) for key in item)
    if not keys:
        return [item if isinstance(item, list) else [item] for item in items]
    if isinstance(items[0], list):
        keys, items = dict.fromkeys(map(cell_text, items[0])) | keys, items[1:]
    _check_size(len(keys) * len(items))
    rows = (list(map(item.get, keys)) if isinstance(item, dict) else item for item in items)
    return _json_rows([list(keys), *rows])


def _markdown_sheets(text: str) -> Iterator[Sheet]:
    """Each table, named by the heading above it. A Markdown parser would drop cells beyond the header's."""
    name, lines = "", [line.strip() for line in text.split("\n")]
    is_all_table = all(line.startswith("|") for line in lines if line)
    for has_bars, group in groupby(lines, lambda line: "|" in line):
        block = list(group)
        if not has_bars:
            name = next((line.strip("# ") for line in reversed(block) if line.startswith("#")), name)
            continue
        rows = [_markdown_cells(line) for line in block]
        has_rule = len(rows) > 1 and all(map(_RULE_CELL.fullmatch, rows[1]))
        if has_rule or is_all_table:
            yield Sheet(name, [rows[0], *rows[1 + has_rule :]])
            name = ""


def _markdown_cells(line: str) -> list[str]:
    cells = re.split(r"(?<!\\)\|", re.sub(r"^\||(?<!\\)\|$", "", line))
    texts = (re.sub(r"<br ?/?>", "\n", cell.strip().replace("\\|", "|")) for cell in cells)
    return [marked[2] if (marked := _MARKED_CELL.fullmatch(text)) else text for text in texts]
