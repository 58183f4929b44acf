"""Reads a document of any format into passages."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from runner.core.passages import Passage
from runner.formats.documents.content import Budget, Omission, Picture, RawDocument, Section, UnreadableDocument
from runner.formats.documents.extraction import parts_of
from runner.formats.documents.pictures import DocumentPictures, PictureReader, local_picture_reader
from runner.formats.documents.registry import MAX_DOCUMENT_BYTES
from runner.formats.documents.splitter import split, tidy

_MAX_OMISSIONS = 20


class Document(NamedTuple):
    passages: list[Passage]
    # Says what part of it gave no text, if any did.
    warning: str = ""
    # The same for illustrations, which are mentioned only to an owner who asks.
    note: str = ""
    has_pending_pictures: bool = False
    sections: Sequence[Section] = ()

    @property
    def text(self) -> str:
        """All of it, with each section under its location."""
        texts = ((tidy(location), tidy(text)) for location, text in self.sections)
        return "\n\n".join(f"[{location}]\n{text}" if location else text for location, text in texts if text)


class UnreadScan(UnreadableDocument):
    """It is all pictures, which another try or another reader may read."""


def file_bytes(path: str) -> bytes:
    """A file's bytes, up to one past the largest limit. Raises OSError."""
    with open(path, "rb") as file:
        return file.read(min(os.fstat(file.fileno()).st_size, MAX_DOCUMENT_BYTES) + 1)


def read_bytes(
    data: bytes, source: str, loader: str | None, charset: str | None = None, *, reader: PictureReader | None = None
) -> Document:
    """Reads `data` in the format that `loader` names, and its pictures with `reader`. Raises UnreadableDocument."""
    document = RawDocument(data, source, charset, budget=Budget())
    pictures = DocumentPictures(source, reader or local_picture_reader())
    sections, omissions, characters = [], list[str](), 0
    for part in parts_of(document, loader):
        if isinstance(part, Omission):
            omissions.append(part.message)
            continue
        section = Section(part.location, pictures.text_of(part)) if isinstance(part, Picture) else part
        document.check_length(characters := characters + len(section.text))
        sections.append(section)
    if (more := len(omissions) - _MAX_OMISSIONS) > 1:
        omissions[_MAX_OMISSIONS:] = [f"{more:,} more parts of {source} were not read in full."]
    warning = " ".join([*omissions, pictures.warning()]).strip()
    if not (passages := split(source, sections)):
        lead = "" if pictures.warning() or pictures.note() else f"{source} has no text in it."
        message = " ".join(filter(None, [lead, warning, "" if pictures.warning() else pictures.note()]))
        raise (UnreadScan if pictures.are_pending else UnreadableDocument)(message)
    return Document(passages, warning, pictures.note(), pictures.are_pending, sections)
