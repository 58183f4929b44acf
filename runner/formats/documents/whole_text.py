"""A file as one text, for attachments and `readFile`."""

from runner.core.first_release import is_first_release
from runner.formats.documents.extraction import loader_by_content
from runner.formats.documents.registry import FORMATS, loader_for

# Text recognition takes seconds for each, and somebody is waiting.
_MAX_PICTURES = 30


def reader_needed(name: str, data: bytes) -> str | None:
    """The file's key in FORMATS, unless its own text is what a person sees or no format fits."""
    loader = loader_by_content(data) or loader_for(name)
    return loader if loader and not FORMATS[loader].is_plain_text and not is_first_release() else None


def whole_text(name: str, data: bytes, loader: str) -> tuple[str, str]:
    """Its text, and a warning of what was not read. Raises UnreadableDocument."""
    from runner.formats.documents.pictures import local_picture_reader
    from runner.formats.documents.reader import read_bytes

    document = read_bytes(data, name, loader, reader=local_picture_reader(limit=_MAX_PICTURES))
    return document.text, document.warning
