"""Reads a service's response, and turns it into a tool's result."""

import asyncio
import contextlib
from collections.abc import Collection
from typing import Any, NamedTuple

import httpx

from runner.core.secrets import redact
from runner.core.text import shorten
from runner.engine.tool import ToolError
from runner.formats.page_text import page_text
from runner.formats.plain_text import decoded
from runner.net.capped_read import media_type_of, read_capped
from runner.tools.strict_json import parse_json

_MAX_BYTES = 2_000_000


class StatusError(ToolError):
    """The service answered, with a status other than success."""

    def __init__(self, response: httpx.Response, said: str) -> None:
        super().__init__(f"The site answered {_status(response)}. {said}".strip())
        self.code, self.headers = response.status_code, response.headers


class Answer(NamedTuple):
    """A successful response with its body read."""

    response: httpx.Response
    # None for a file that is not text.
    text: str | None
    is_whole: bool

    def data(self) -> Any:
        """Its JSON, whatever media type it claims. Raises ToolError."""
        if not self.is_whole:
            raise ToolError(f"The answer is over {_MAX_BYTES:,} bytes, which is too long to read. Ask for less.")
        try:
            return parse_json(self.text or "")
        except ValueError:
            raise ToolError(f"The site answered {_status(self.response)}, but not with JSON.") from None

    def result(self) -> Any:
        status, kind = _status(self.response), media_type_of(self.response)
        if self.text is None:
            return f"The site answered {status} with a file that is not text ({kind or 'of no stated kind'})."
        if not self.is_whole:
            return f"[Only the first {_MAX_BYTES:,} bytes were read.]\n{self.text}"
        if "json" in kind:
            with contextlib.suppress(ToolError):
                return self.data()
        return self.text or f"The site answered {status}, with no content."


async def read_answer(response: httpx.Response, secrets: Collection[str], links_from: str = "") -> Answer:
    """Raises StatusError."""
    data, kind = await read_capped(response, _MAX_BYTES), media_type_of(response)
    is_whole = len(data) <= _MAX_BYTES
    if not is_whole:
        # The cut may fall within a character.
        data = data[:_MAX_BYTES].rstrip(bytes(range(0x80, 0x100))) or data
    is_media = kind.startswith(("image/", "audio/", "video/", "application/pdf", "application/zip"))

    def read() -> str | None:
        text = None if is_media else decoded(data, response.charset_encoding)
        return page_text(text, links_from) if text and "html" in kind else text

    # Guessing an encoding is slow too.
    text = read() if data.isascii() and "html" not in kind else await asyncio.to_thread(read)
    if not response.is_success:
        # Hidden before it is shortened, or half of a key could be left.
        raise StatusError(response, shorten(redact(text or "", secrets), 500))
    return Answer(response, text, is_whole)


def _status(response: httpx.Response) -> str:
    return f"{response.status_code} {response.reason_phrase}".strip()
