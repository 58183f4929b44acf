"""Reads a saved email with its attachments, or a web page that was saved as one file."""

import re
from collections.abc import Iterator
from email import message_from_bytes, policy
from email.message import EmailMessage
from typing import Any

from runner.core.text import shorten
from runner.formats.documents.content import Content, Part, Picture, RawDocument, Section, UnreadableDocument
from runner.formats.documents.extraction import enclosed_parts, parts_of, under

_SHOWN_HEADERS = ("From", "To", "Cc", "Date", "Subject")
_BODIES = {"text/html": "html", "text/plain": "text"}
# Mail programs do not list these as attachments.
_UNLISTED = re.compile(r"text/css|font/|multipart/|application/(?:x-)?(?:pkcs7|pgp)-signature|.*(?:javascript|font)")
_SMALLEST_PICTURE = 5000


def read(document: RawDocument) -> Content:
    # Outlook's byte-order mark would hide the first header.
    message = message_from_bytes(document.data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=policy.default)
    if not any(name in message for name in (*_SHOWN_HEADERS, "Content-Type")):
        raise UnreadableDocument(f"{document.source} is not an email. In your mail program, save it again as .eml.")
    return Content(_message(document, message))


def _message(document: RawDocument, message: EmailMessage) -> Iterator[Part]:
    subject = shorten(" ".join(str(message.get("Subject", "")).split()), 150)
    headers = "\n".join(f"{name}: {message[name]}" for name in _SHOWN_HEADERS if message.get(name))
    # A saved page has headers too, which no browser shows.
    if "Snapshot-Content-Location" in message or not message.get("From"):
        subject = subject if message.get("To") else ""
        headers = headers if message.get("To") else ""
    for part in under(subject, _body(document, message)):
        if headers and isinstance(part, Section):
            part, headers = part._replace(text=f"{headers}\n\n{part.text}"), ""
        yield part
    if headers:
        yield Section(subject, headers)


def _body(document: RawDocument, part: Any) -> Iterator[Part]:
    kind, name = part.get_content_type(), part.get_filename()
    if kind in ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime"):
        raise UnreadableDocument(f"{document.source} is encrypted. Open it, and save its text as another file.")
    if kind == "message/rfc822":
        yield from _message(document, part.get_payload(0))
    elif part.is_multipart():
        inner = part.get_payload()
        if kind == "multipart/alternative":
            # The last that can be shown is the one that a mail program shows.
            inner = [one for one in inner if one.is_multipart() or one.get_content_type() in _BODIES][-1:]
        for one in inner:
            yield from _body(document, one)
    elif kind in _BODIES and not name:
        body = document._replace(data=_unwrapped(part), charset=part.get_content_charset())
        yield from parts_of(body, _BODIES[kind])
    elif kind.startswith("image/") and not part.is_attachment():
        if len(data := part.get_payload(decode=True)) >= _SMALLEST_PICTURE:
            yield Picture("", lambda: data)
    elif not _UNLISTED.match(kind) and (name or "Content-Location" not in part):
        yield from enclosed_parts(document, name or "an attachment", part.get_payload(decode=True), kind)


def _unwrapped(part: Any) -> bytes:
    """In `format=flowed`, a line that ends in a space goes on in the next."""
    data: bytes = part.get_payload(decode=True)
    if str(part.get_param("format", "")).lower() != "flowed":
        return data
    return re.sub(
        rb"(?<!\n--) \r?\n(?!\r?\n)", b"" if str(part.get_param("delsp", "")).lower() == "yes" else b" ", data
    )
