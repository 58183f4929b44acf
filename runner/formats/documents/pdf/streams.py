"""Unpacks a PDF's compressed streams once on trial, since PDFium has no limit on them and hides their faults."""

import re
import zlib

from runner.formats.documents.content import RawDocument, UnreadableDocument

_MAX_STREAM, _MAX_TOTAL, _STEP = 50 * 2**20, 1000 * 2**20, 2**14
_START = re.compile(rb">>\s*stream\r?\n")
_DEFLATED = re.compile(rb"/Filter\s*\[?\s*/FlateDecode")
_NOT_TEXT = re.compile(rb"/Image\b|/EmbeddedFile\b")


def has_damaged_stream(document: RawDocument) -> bool:
    """Raises UnreadableDocument if they unpack to too much."""
    data, at, total, is_damaged = document.data, 0, 0, False
    while found := _START.search(data, at):
        header = data[max(at, data.rfind(b"obj", at, found.start())) : found.start()]
        at = end if (end := data.find(b"endstream", found.end())) >= 0 else len(data)
        if not _DEFLATED.search(header) or _NOT_TEXT.search(header) or at - found.end() < 8:
            continue
        unpacker, size = zlib.decompressobj(), 0
        try:
            for start in range(found.end(), at, _STEP):
                size += len(unpacker.decompress(data[start : min(at, start + _STEP)]))
                if size > _MAX_STREAM or total + size > _MAX_TOTAL:
                    limit = (_MAX_STREAM if size > _MAX_STREAM else _MAX_TOTAL) // 2**20
                    raise UnreadableDocument(f"{document.source} unpacks to more than the limit of {limit:,} MB.")
        except zlib.error:
            is_damaged = True
        total += size
    return is_damaged
