"""What the index keeps for a document.

A version is a stamp, which changes when the document does, and on a second line what could not be read.
So a later process can repeat the warning without opening the file.
"""

from collections.abc import Callable
from typing import NamedTuple

from runner.core.passages import Passage
from runner.formats.documents.content import UnreadableDocument
from runner.formats.documents.reader import Document
from runner.formats.documents.splitter import VERSION


class Entry(NamedTuple):
    source: str
    version: str
    passages: list[Passage]


def stamp_for(loader: str | None, marks: str = "") -> str:
    return f"{VERSION} {loader} {marks}"


def stamp_in(version: str) -> str:
    return version.partition("\n")[0]


def warning_in(version: str) -> str:
    return version.partition("\n")[2]


def entry_for(source: str, stamp: str, read: Callable[[], Document]) -> Entry:
    try:
        passages, warning = read()
    except UnreadableDocument as error:
        passages, warning = [], f"Left out of the search: {error}"
    return Entry(source, f"{stamp}\n{warning}", passages)
