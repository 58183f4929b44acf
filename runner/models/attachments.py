"""Files that go with a message."""

import base64
import os
import re
from collections.abc import Iterable
from pathlib import Path

from runner.core.errors import InputError
from runner.core.messages import Attachment, Message, TextFile

MAX_BYTES = 20 * 1024 * 1024
# By their first bytes, because providers reject a file whose type is misnamed.
_SIGNATURES = {
    rb"\x89PNG": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8": "image/gif",
    rb"RIFF....WEBP": "image/webp",
    rb"%PDF-": "application/pdf",
}


def message_with(text: str, paths: Iterable[str | os.PathLike[str]]) -> Message:
    """Images and PDFs are attached, and text files are quoted. Raises InputError."""
    return message_with_contents(text, map(_read, [paths] if isinstance(paths, str | os.PathLike) else paths))


def _read(path: str | os.PathLike[str]) -> tuple[str, bytes]:
    try:
        with Path(path).expanduser().open("rb") as file:
            return str(path), file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be attached: {error.strerror}.") from None


def message_with_contents(text: str, files: Iterable[tuple[str, bytes]]) -> Message:
    attachments, quoted, room = [], [], MAX_BYTES
    for name, data in files:
        path = Path(name)
        if (room := room - len(data)) < 0:
            raise InputError(f"With {path}, the attachments are larger than the limit of {MAX_BYTES // 2**20} MB.")
        if kind := next((kind for start, kind in _SIGNATURES.items() if re.match(start, data, re.DOTALL)), None):
            attachments.append(Attachment(path.name, kind, base64.b64encode(data).decode()))
            continue
        try:
            content = data.decode("utf-8-sig").replace("\r\n", "\n")
        except UnicodeDecodeError:
            # Guessing the encoding of a short file changes its currency signs and accents without anyone knowing.
            content = ""
        if not content.strip() or "\0" in content or data.startswith(b"PK\x03\x04"):
            kinds = "text saved as UTF-8, a PDF, or a PNG, JPEG, GIF or WebP image"
            raise InputError(f"{path} cannot be attached: it is empty, or not {kinds}.")
        quoted.append(TextFile(path.name, content))
    text += "".join(file.quotation for file in quoted)
    return Message("user", text, attachments=tuple(attachments), quoted=tuple(quoted))
