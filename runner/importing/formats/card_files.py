"""Takes a character card and its picture out of a JSON, PNG or CHARX file."""

import base64
import io
import json
import struct
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from runner.formats.signatures import PNG, ZIP
from runner.importing.sources import Entry, SourceError

MAX_BYTES = 50 * 2**20
MAX_JSON_BYTES = 10 * 2**20
MAX_PICTURE_BYTES = 20 * 2**20
_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
# The rest hold the card itself, or notes about how and where the picture was made.
_PICTURE_CHUNKS = b"IHDR PLTE IDAT IEND tRNS gAMA cHRM sRGB iCCP acTL fcTL fdAT"
_PICTURE_ENDINGS = ("png", "jpg", "jpeg", "gif", "webp")


class CardFile(NamedTuple):
    card: Any
    picture: bytes = b""
    ending: str = "png"
    # Of the asset that `picture` is.
    uri: str = "ccdefault:"


def read_card(entry: Entry) -> CardFile:
    data = entry.read(MAX_BYTES)
    if data.startswith(PNG):
        return _from_png(entry, data)
    if data.startswith(ZIP):
        return _from_charx(entry, data)
    if entry.suffix in (".png", ".apng", ".charx"):
        message = f"{entry} is damaged, or is not really a {entry.suffix[1:].upper()} file."
        raise SourceError(message, "Download or export the card again.")
    return CardFile(_json(data, str(entry)))


def _json(data: bytes, where: str) -> Any:
    if len(data) > MAX_JSON_BYTES:
        raise SourceError(f"{where} has more than the limit of {MAX_JSON_BYTES // 2**20} MB of text.")
    try:
        return json.loads(data, strict=False)
    except json.JSONDecodeError as error:
        message = f"{where} is damaged: it cannot be read as JSON at line {error.lineno}, column {error.colno}."
        raise SourceError(message) from None
    except UnicodeDecodeError:
        raise SourceError(f"{where} is damaged, or is not saved as UTF-8.") from None
    except (ValueError, RecursionError):
        raise SourceError(f"{where} is damaged: it cannot be read as JSON.") from None


def _chunks(entry: Entry, data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each chunk's type, and the whole chunk. Pillow would decode the picture to reach a card that follows it."""
    at, kind = len(PNG), b""
    while kind != b"IEND":
        end = at + 12 + int.from_bytes(data[at : at + 4])
        chunk = data[at:end]
        if end > len(data) or struct.pack(">I", zlib.crc32(chunk[4:-4])) != chunk[-4:]:
            raise SourceError(f"{entry} is a damaged or incomplete PNG file.", "Download or export the card again.")
        at, kind = end, chunk[4:8]
        yield kind, chunk


def _from_png(entry: Entry, data: bytes) -> CardFile:
    chunks = list(_chunks(entry, data))
    texts = {}
    for kind, chunk in chunks:
        if kind in _TEXT_CHUNKS:
            keyword, _, content = chunk[8:-4].partition(b"\0")
            texts[keyword.lower()] = kind, content
    if not (found := texts.get(b"ccv3") or texts.get(b"chara")):
        hint = "Chat apps and picture editors strip it out, so get the original file, or the card as JSON."
        raise SourceError(f"{entry} is only a picture: it has no character card in it.", hint)
    try:
        text = base64.b64decode(b"".join(_text_of(*found).split()).rstrip(b"=") + b"==")
    except (ValueError, IndexError, zlib.error):
        raise SourceError(f"The card in {entry} is damaged.", "Download or export it again.") from None
    picture = PNG + b"".join(chunk for kind, chunk in chunks if kind in _PICTURE_CHUNKS.split())
    return CardFile(_json(text, f"The card in {entry}"), picture)


def _text_of(kind: bytes, content: bytes) -> bytes:
    if kind == b"tEXt":
        return content
    packed = content[1:] if kind == b"zTXt" else content[2:].split(b"\0", 2)[2]
    return zlib.decompressobj().decompress(packed, 2 * MAX_JSON_BYTES) if kind == b"zTXt" or content[0] else packed


def _from_charx(entry: Entry, data: bytes) -> CardFile:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if "card.json" not in archive.namelist():
                hint = "If it holds an agent, unpack it and import the folder."
                raise SourceError(f"{entry} is not a character card: it has no card.json in it.", hint)
            card = _json(_member(archive, "card.json", MAX_JSON_BYTES), f"The card in {entry}")
            uri = _main_icon(card)
            name, ending = uri.removeprefix("embeded://"), uri.rpartition(".")[2].lower()
            if name in archive.namelist() and ending in _PICTURE_ENDINGS:
                return CardFile(card, _member(archive, name, MAX_PICTURE_BYTES), ending, uri)
            return CardFile(card)
    except SourceError:
        raise
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError, OSError):
        raise SourceError(f"{entry} is damaged, or has a password.", "Download or export it again.") from None


def _member(archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    # The other methods are unpacked whole, however little is asked for.
    if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile
    with archive.open(name) as file:
        return file.read(limit + 1)


def _main_icon(card: Any) -> str:
    try:
        icons = [asset for asset in card["data"]["assets"] if asset["type"] == "icon"]
        return str(min(icons, key=lambda icon: icon.get("name") != "main")["uri"])
    except (LookupError, TypeError, ValueError):
        return ""
