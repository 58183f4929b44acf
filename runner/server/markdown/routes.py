"""The page sends the texts that it is to show, and gets their blocks."""

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from runner.server.endpoints import field, invalid, parse_body, read_body, refuse_unknown_fields
from runner.server.markdown.tree import blocks_of

# As in page/markdown-source.js.
_MAX_TEXTS = 50


async def markdown_response(request: Request, max_bytes: int) -> Response:
    body = await parse_body(await read_body(request, max_bytes))
    refuse_unknown_fields(body, "texts")
    texts = field(body, "texts", list)
    if len(texts) > _MAX_TEXTS or not all(isinstance(text, str) for text in texts):
        raise invalid(f"'texts' must be a list of at most {_MAX_TEXTS} texts.")
    return JSONResponse([await blocks_of(text) for text in texts])
