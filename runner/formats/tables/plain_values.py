"""A cell without its dress: a number without separators or a unit, and a date in ISO 8601.

Lookups match this as well as what a cell shows, and templates compare and calculate with it. Batches that were begun
before cells were read as shown know their rows by it, so it must not change.
"""

import datetime
import re

from runner.formats.tables.rows import Cell, NumberFormat


def plain_text(cell: str) -> str:
    if not isinstance(cell, Cell):
        return cell
    if isinstance(value := cell.value, str):
        return value
    code = cell.number_format.code
    if moment := _moment(value, cell.number_format):
        return moment
    if code.endswith("%"):
        return f"{value * 100:.13g}%"
    pattern = re.sub(r'["\\]', "", code.split(";")[0])
    if re.fullmatch(r"[A-Za-z-]*0[0 -]*", pattern) and value >= 0 and value % 1 == 0:
        digits = str(int(value)).zfill(pattern.count("0"))
        spare = len(digits) - pattern.count("0") + 1
        pieces = iter([digits[:spare], *digits[spare:]])
        return "".join(next(pieces) if mark == "0" else mark for mark in pattern)
    plain = str(value) if isinstance(value, int) else f"{value:.15g}"
    if (places := re.search(r"0\.(0+)", pattern)) and float(padded := f"{value:.{len(places[1])}f}") == float(plain):
        return padded
    return plain


def plain_value(cell: str) -> str:
    """As `plain_text`, but a % that is only written after a number does not multiply it."""
    if isinstance(cell, Cell) and cell.number_format.code.endswith("\\%"):
        cell = Cell(cell, cell.value, NumberFormat(cell.number_format.code[:-2]))
    return plain_text(cell)


def _moment(serial: float, number_format: NumberFormat) -> str:
    if not re.search("[dmhys]", code := number_format.code, re.IGNORECASE):
        return ""
    from openpyxl.styles.numbers import is_date_format, is_timedelta_format
    from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

    if not is_date_format(code):
        return ""
    try:
        moment = from_excel(serial, MAC_EPOCH if number_format.is_1904 else WINDOWS_EPOCH, is_timedelta_format(code))
    except (OverflowError, ValueError):
        return "#VALUE!"
    if not isinstance(moment, datetime.datetime):
        return str(moment)
    return moment.date().isoformat() if moment.time() == datetime.time() else moment.isoformat(" ", "seconds")
