"""The first bytes by which a kind of file is known, whatever it is called."""

import re

ZIP = b"PK\x03\x04"
# The container of old Office files, and of new ones that have a password.
COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
PNG = b"\x89PNG\r\n\x1a\n"
# What every browser and every model with vision takes.
COMMON_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")

_SIGNATURES = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/tiff": rb"II\*\x00|MM\x00\*",
    "application/pdf": rb"%PDF-",
    "application/rtf": rb"\{\\rtf",
    "video/webm": rb"\x1a\x45\xdf\xa3",
    # HEIC and AVIF pictures use the same container.
    "video/mp4": rb"....ftyp(?!hei|mif|avi)",
}


def sniffed_type(data: bytes) -> str:
    """The media type that the first 16 bytes prove, or ""."""
    return next((kind for kind, start in _SIGNATURES.items() if re.match(start, data, re.DOTALL)), "")
