"""Files that go with a message."""

import base64
import codecs
import os
import re
from collections.abc import Iterable
from pathlib import Path

from runner.core.errors import InputError
from runner.core.first_release import is_first_release
from runner.core.messages import Attachment, Message, TextFile

MAX_BYTES = 20 * 1024 * 1024


def message_with(text: str, paths: Iterable[str | os.PathLike[str]], *, vision: bool | None = None) -> Message:
    """Images and PDFs are attached, unless the model has no `vision`. Other files are quoted. Raises InputError."""
    files = map(_read, [paths] if isinstance(paths, str | os.PathLike) else paths)
    return message_with_contents(text, files, vision=vision)


def _read(path: str | os.PathLike[str]) -> tuple[str, bytes]:
    try:
        with open(os.path.expanduser(path), "rb") as file:
            return str(path), file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be attached: {error.strerror}.") from None


def message_with_contents(text: str, files: Iterable[tuple[str, bytes]], *, vision: bool | None = None) -> Message:
    attachments, quoted, room = [], [], MAX_BYTES
    for name, data in files:
        path = Path(name)
        _check_room(room := room - len(data), path)
        kind = media_type_of(data)
        if kind and (vision is not False or is_first_release()):
            if kind == "application/pdf" and b"/Encrypt" in data and not is_first_release():
                _refuse_locked(path, data)
            attachments.append(Attachment(path.name, kind, base64.b64encode(data).decode()))
            continue
        content = _text_of(path, data, is_picture=bool(kind))
        # A small file can unpack to a great deal of text.
        _check_room(room := room - max(0, len(content) - len(data)), path)
        quoted.append(TextFile(path.name, content))
    text += "".join(file.quotation for file in quoted)
    return Message("user", text, attachments=tuple(attachments), quoted=tuple(quoted))


def media_type_of(data: bytes) -> str | None:
    """None for a kind of file that models do not take."""
    from runner.formats.signatures import COMMON_IMAGES, sniffed_type

    # By the first bytes, because providers reject a file whose type is misnamed.
    return kind if (kind := sniffed_type(data)) in (*COMMON_IMAGES, "application/pdf") else None


def _check_room(room: int, path: Path) -> None:
    if room < 0:
        raise InputError(f"With {path}, the attachments are larger than the limit of {MAX_BYTES // 2**20} MB.")


def _text_of(path: Path, data: bytes, *, is_picture: bool) -> str:
    from runner.formats.documents.content import UnreadableDocument
    from runner.formats.documents.registry import unknown_format
    from runner.formats.documents.whole_text import reader_needed, whole_text
    from runner.formats.signatures import ZIP

    if data and (loader := reader_needed(path.name, data)):
        try:
            content, warning = whole_text(path.name, data, loader)
        except UnreadableDocument as error:
            cause = "this agent's model cannot look at images or PDFs. " * is_picture
            raise InputError(f"{path} cannot be attached: {cause}{error}") from None
        return f"{content}\n\n(Not all of it could be read. {warning})" if warning else content
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and not is_first_release()
    content = data.decode("utf-16" if is_utf16 else "utf-8-sig", "replace" if is_utf16 else "surrogateescape")
    if not content.strip():
        raise InputError(f"{path} cannot be attached: it is empty.")
    if "\0" in content or data.startswith(ZIP):
        raise InputError(f"{path} cannot be attached. {unknown_format(path.name)}")
    if re.search("[\udc80-\udcff]", content):
        # Guessing the encoding of a short file changes its currency signs and accents without anyone knowing.
        raise InputError(f"{path} cannot be attached: it is not text saved as UTF-8. Save it again in that way.")
    return content.replace("\r\n", "\n")


def _refuse_locked(path: Path, data: bytes) -> None:
    """A provider would fail on it, with a message about something else."""
    from runner.formats.documents.content import RawDocument, UnreadableDocument
    from runner.formats.documents.extraction import parts_of

    try:
        next(parts_of(RawDocument(data, path.name), "pdf"), None)
    except UnreadableDocument as error:
        raise InputError(f"{path} cannot be attached: {error}") from None
