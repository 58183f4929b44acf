"""Text and tables as the first release read them, faults included, to replay a recording that it made.

Such a recording holds what a `table` or `readFile` gave, but nothing of the file. Reading the file in the same way is
the only means of telling an upgrade from an edit.
"""

import io
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from runner.core.text import squash
from runner.formats.tables import Table
from runner.formats.tables.columns import Column
from runner.formats.tables.plain_values import plain_text
from runner.formats.tables.rows import TOP_ROWS
from runner.formats.tables.workbooks import chosen_sheet, open_sheets


def decoded(data: bytes) -> str | None:
    from charset_normalizer import from_bytes

    best = from_bytes(data).best()
    return None if best is None else str(best).lstrip("\ufeff")


def read_table(path: Path, sheet: str | None, expected: Collection[str]) -> Table:
    data, wanted = path.read_bytes(), set(map(squash, expected))
    data = data if data.startswith((b"PK", b"\xd0\xcf")) else (decoded(data) or "").encode("utf-8-sig")
    with open_sheets(path.name, io.BytesIO(data), wanted) as sheets:
        grid = chosen_sheet(path.name, sheets, sheet, wanted, "sheet:").read()
        rows = [cells for row in grid.rows() if any(cells := [plain_text(cell).strip() for cell in row.cells])]
    width = max(map(len, rows))
    first, *body = (row + [""] * (width - len(row)) for row in rows[_header_at(rows, wanted) :])
    body = [row for row in body if row != first]
    kept = [at for at in range(width) if first[at] or any(row[at] for row in body)]
    names = (" ".join(first[at].split()) or f"Column {at + 1}" for at in kept)
    return Table([Column(name, (name,), (name,)) for name in names], [[row[at] for at in kept] for row in body], set())


def _header_at(rows: list[list[str]], wanted: set[str]) -> int:
    widths = [sum(map(bool, row)) for row in rows[:TOP_ROWS]]
    usual = max(Counter(widths).items(), key=lambda item: item[0] * item[1])[0]
    wide = [at for at, width in enumerate(widths) if 2 * width > usual]
    named = [at for at in range(len(widths)) if wanted and wanted <= set(map(squash, rows[at]))]
    return next(iter([at for at in named if at in wide] or named or wide))
