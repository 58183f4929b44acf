"""What a row is, whichever kind of file it comes from."""

from collections.abc import Iterable, Iterator

from runner.core.errors import InputError
from runner.core.text import squash

MAX_CELLS = 5_000_000
TOP_ROWS = 50

# A row's number in the file, and its cells.
Row = tuple[int, list[str]]


class TableError(InputError):
    """The message is a whole sentence or two, and names the file."""


def filled(name: str, rows: Iterable[Row], max_cells: float = MAX_CELLS) -> Iterator[Row]:
    cells = 0
    for number, row in rows:
        if (cells := cells + len(row) + 1) > max_cells:
            raise TableError(f"{name} has more than the limit of {MAX_CELLS:,} cells.")
        if any(row := [cell.strip() for cell in row]):
            yield number, row


def names_all(row: list[str], wanted: set[str]) -> bool:
    return bool(wanted) and wanted <= set(map(squash, row))
