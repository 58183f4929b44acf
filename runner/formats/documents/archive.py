"""Reads the documents in a zip file, such as an export from Notion or Confluence."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress

from runner.formats.documents.content import Content, Omission, Part, RawDocument, UnreadableDocument
from runner.formats.documents.extraction import enclosed_parts
from runner.formats.documents.registry import loader_for
from runner.formats.wording import some

_MAX_FILES = 10_000
_IS_ENCRYPTED, _NAME_IS_UTF8 = 0x1, 0x800
# Hidden files, what systems leave in folders, and what an exported site is drawn with.
_CLUTTER = re.compile(
    r"(?:^|/)(?:\.[^./]|~\$|__macosx/|thumbs\.db$|desktop\.ini$|images/(?:icons|emoticons)/)|\.(?:css|js|woff2?|ttf)$",
    re.IGNORECASE,
)
# Notion puts an id after the name of each page and folder.
_NOTION_ID = re.compile(r" [0-9a-f]{32}(?=[./_]|$)")


def read(document: RawDocument) -> Content:
    document.check_archive()
    archive = zipfile.ZipFile(io.BytesIO(document.data))
    files = [(_name(one), one) for one in archive.infolist()]
    files = [(name, one) for name, one in files if not name.endswith("/") and not _CLUTTER.search(name)]
    if len(files) > _MAX_FILES:
        raise UnreadableDocument(f"{document.source} holds more than the limit of {_MAX_FILES:,} files. Unpack it.")
    if files and all(one.flag_bits & _IS_ENCRYPTED for _, one in files):
        raise UnreadableDocument(f"{document.source} has a password. Unpack it, or zip its files again without one.")
    return Content(_parts(document, archive, sorted(files, key=lambda file: file[0])))


def _name(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & _NAME_IS_UTF8:
        # macOS writes UTF-8 without saying so.
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return _NOTION_ID.sub("", name.replace("\\", "/"))


def _parts(document: RawDocument, archive: zipfile.ZipFile, files: list[tuple[str, zipfile.ZipInfo]]) -> Iterator[Part]:
    source = document.source
    if others := [name for name, _ in files if not loader_for(name)]:
        yield Omission(f"{source} holds files of a kind that cannot be read: {some(others)}.")
    for name, member in files:
        if not loader_for(name):
            continue
        try:
            data = archive.read(member)
        except NotImplementedError:
            yield Omission(f"{name} in {source} is packed in a way that cannot be read. Unpack the zip file.")
        except Exception:  # A damaged file raises nearly anything.
            why = "has a password" if member.flag_bits & _IS_ENCRYPTED else "is damaged"
            yield Omission(f"{name} in {source} {why}.")
        else:
            yield from enclosed_parts(document, name, data)
