"""A table as lines of plain text, for a terminal."""

from collections.abc import Iterator, Sequence


def aligned(rows: Sequence[Sequence[str]], alignments: str = "", gap: int = 2) -> Iterator[str]:
    """`alignments` has < or > for each of the first columns. The rest are aligned left."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, alignments.ljust(len(widths), "<"), widths, strict=True)
        yield (" " * gap).join(f"{cell:{alignment}{width}}" for cell, alignment, width in cells).rstrip()
