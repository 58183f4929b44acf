"""What the index keeps for a document.

A version is a stamp, which changes when the document does, and on a second line what could not be read.
So a later process can repeat the warning without opening the file. Form feeds may add a note, and a mark
that pictures are still to be read.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from runner.core.passages import Passage
from runner.formats.documents.content import UnreadableDocument
from runner.formats.documents.reader import Document, UnreadScan
from runner.formats.documents.registry import FORMATS
from runner.formats.documents.splitter import VERSION

_PENDING = "\fpending"
# As `read_bytes`: the data, its source, its loader and its charset. It is called on a thread.
ReadBytes = Callable[[bytes, str, str | None, str | None], Document]


class Entry(NamedTuple):
    source: str
    version: str
    passages: list[Passage]


def stamp_for(loader: str | None, marks: str = "") -> str:
    return f"{VERSION}.{_reader_version(loader)} {loader} {marks}"


@cache
def _reader_version(loader: str | None) -> int:
    """What may hold a file of any format changes with every reader."""
    if loader in FORMATS and not FORMATS[loader].holds_files:
        return FORMATS[loader].version
    return sum(one.version for one in FORMATS.values())


def stamp_in(version: str) -> str:
    return version.partition("\n")[0]


def warning_in(version: str) -> str:
    return version.partition("\n")[2].partition("\f")[0]


def note_in(version: str) -> str:
    return version.partition("\f")[2].partition("\f")[0]


def has_pending_pictures(version: str) -> bool:
    return version.endswith(_PENDING)


def entry_for(source: str, stamp: str, read: Callable[[], Document]) -> Entry:
    try:
        document = read()
    except UnreadableDocument as error:
        document = Document([], f"Left out of the search: {error}", has_pending_pictures=isinstance(error, UnreadScan))
    # They quote names from within the file, which may hold anything.
    warning, note = (
        text.translate({0: None, 12: " "}).encode(errors="replace").decode()
        for text in (document.warning, document.note)
    )
    rest = f"\f{note}{_PENDING * document.has_pending_pictures}" if note or document.has_pending_pictures else ""
    return Entry(source, f"{stamp}\n{warning}{rest}", document.passages)
