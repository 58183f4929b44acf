"""The zip file that holds an Office or OpenDocument file's parts, and the links between Open XML parts."""

import io
import posixpath
import zipfile
import zlib
from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element
from xml.parsers.expat import ExpatError

from runner.formats.documents.content import UnreadableDocument
from runner.formats.documents.office.context import Caveat, ReadContext
from runner.formats.documents.office.xml_tree import parse
from runner.formats.signatures import COMPOUND_FILE
from runner.formats.wording import has_password

# A part counts each time that it is read.
_MAX_READ_BYTES = 100 * 2**20
# Streams that say what such a file is.
_OLD_FORMATS = {"WordDocument": ("Word", ".doc", ".docx"), "PowerPoint Document": ("PowerPoint", ".ppt", ".pptx")}


def check_compound_file(data: bytes, source: str) -> None:
    """Tells an old file from a locked one. Office keeps both in the same kind of container."""
    if not data.startswith(COMPOUND_FILE):
        return
    if "EncryptedPackage\0".encode("utf-16-le") in data:
        raise UnreadableDocument(has_password(source))
    for stream, (program, old, new) in _OLD_FORMATS.items():
        if f"{stream}\0".encode("utf-16-le") in data:
            raise UnreadableDocument(f"{source} is in {program}'s old {old} format. Open it and save it as {new}.")


class Package:
    def __init__(self, context: ReadContext) -> None:
        check_compound_file(data := context.document.data, context.document.source)
        context.document.check_archive()
        self.context = context
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        self._entries = {_key(entry.filename): entry for entry in self._zip.infolist()}
        self._read_bytes = 0
        self._pictures: set[str] = set()

    def __contains__(self, name: str) -> bool:
        return _key(name) in self._entries

    def read(self, name: str) -> bytes:
        entry = self._entries[_key(name)]
        self._read_bytes += entry.file_size
        if self._read_bytes > _MAX_READ_BYTES:
            raise UnreadableDocument(
                f"{self.context.document.source} unpacks to more than the limit of {_MAX_READ_BYTES // 2**20} MB."
            )
        return self._zip.read(entry)

    def xml(self, name: str) -> Element:
        return parse(self.read(name), self.context)

    def optional_xml(self, name: str) -> Element:
        """Empty if the part is missing or damaged, and then the owner is told."""
        try:
            return self.xml(name)
        except (KeyError, ExpatError, zipfile.BadZipFile, zlib.error):
            self.context.warn(Caveat.PART)
            return Element("")

    def loader(self, name: str) -> Callable[[], bytes] | None:
        """What gives a picture's bytes later. None if it is not in the file, or was asked for before."""
        if name not in self or (key := _key(name)) in self._pictures:
            return None
        self._pictures.add(key)
        return partial(self._zip.read, self._entries[key])

    def main_part(self, usual_name: str) -> "Part":
        return Part(self, next(iter(Part(self, "").targets("officeDocument")), usual_name))


def _key(name: str) -> str:
    # Office ignores case, and some zip programs on Windows write backslashes.
    return posixpath.normpath(unquote(name).replace("\\", "/")).lstrip("/").lower()


class _Relationship(NamedTuple):
    kind: str
    target: str
    is_external: bool


class Part:
    def __init__(self, package: Package, name: str) -> None:
        self.package, self.name = package, name

    @cached_property
    def root(self) -> Element:
        return self.package.optional_xml(self.name)

    @cached_property
    def _relationships(self) -> dict[str, _Relationship]:
        folder, file = posixpath.split(self.name)
        if (name := posixpath.join(folder, "_rels", f"{file}.rels")) not in self.package:
            return {}
        found = {}
        for link in self.package.optional_xml(name):
            target, is_external = link.get("Target", ""), link.get("TargetMode") == "External"
            target = target if is_external else posixpath.join(folder, target.replace("\\", "/"))
            found[link.get("Id", "")] = _Relationship(link.get("Type", "").rpartition("/")[2], target, is_external)
        return found

    def targets(self, kind: str) -> list[str]:
        return [link.target for link in self._relationships.values() if link.kind == kind and not link.is_external]

    def related(self, kind: str) -> "Part | None":
        """The first part of a kind, such as "styles"."""
        return next((Part(self.package, name) for name in self.targets(kind) if name in self.package), None)

    def related_root(self, kind: str) -> Element:
        return part.root if (part := self.related(kind)) else Element("")

    def linked(self, link_id: str | None) -> "Part":
        """Its root is empty if there is no such part."""
        link = self._relationships.get(link_id or "")
        return Part(self.package, link.target if link and not link.is_external else "")

    def address(self, link_id: str | None) -> str:
        link = self._relationships.get(link_id or "")
        return link.target if link and link.is_external else ""
