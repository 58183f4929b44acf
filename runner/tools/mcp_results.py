"""Turns the result of an MCP tool into what the model is given."""

import json
from base64 import b64decode, b64encode
from typing import Any

from mcp import types

from runner.core.messages import Attachment
from runner.engine.tool import ToolError, WithImages
from runner.models.attachments import media_type_of
from runner.tools.strict_json import parse_json

_MAX_IMAGES, _MAX_IMAGE_MB = 8, 20
_NOT_JSON = object()


def output_of(result: types.CallToolResult, tool_name: str, *, as_data: bool = False) -> Any:
    """It blocks while images are decoded. Raises ToolError for a result that reports a failure."""
    reader, structured = _BlockReader(tool_name, shows_images=not result.is_error), result.structured_content
    texts = [block.text for block in result.content if isinstance(block, types.TextContent)]
    if as_data and not result.is_error and (data := _data_in(structured, texts)) is not _NOT_JSON:
        return data
    if _only_wraps(structured, texts):
        structured = None
    # The specification asks servers to repeat structured content as text, for older clients.
    blocks = [block for block in result.content if structured is None or not _repeats(block, structured)]
    lines = [line for block in blocks if (line := reader.read(block)).strip()]
    if structured is not None and not lines and not result.is_error:
        return structured
    text = "\n".join(lines if structured is None else [*lines, json.dumps(structured, ensure_ascii=False)])
    if result.is_error:
        raise ToolError(text or "It failed, and did not say why.")
    return WithImages(text, tuple(reader.images)) if reader.images else text or "It succeeded and returned nothing."


def _data_in(structured: Any, texts: list[str]) -> Any:
    """The value that the server's function returned. A list may come wrapped, or as a block of text for each item."""
    if structured is not None:
        return structured["result"] if isinstance(structured, dict) and list(structured) == ["result"] else structured
    items = [_parsed(text) for text in texts]
    return items if len(items) > 1 and all(isinstance(item, dict) for item in items) else _NOT_JSON


def _parsed(text: str) -> Any:
    try:
        return parse_json(text)
    except ValueError:
        return _NOT_JSON


def _repeats(block: types.ContentBlock, structured: Any) -> bool:
    return isinstance(block, types.TextContent) and _says(block.text, structured)


def _says(text: str, value: Any) -> bool:
    return bool(text == value or _parsed(text) == value)


def _only_wraps(structured: Any, texts: list[str]) -> bool:
    """Whether it is the {"result": ...} in which servers wrap what the text says: one value, or one for each item."""
    if not (isinstance(structured, dict) and list(structured) == ["result"] and texts):
        return False
    value = structured["result"]
    items = value if isinstance(value, list) else []
    return _says("\n".join(texts), value) or (len(items) == len(texts) and all(map(_says, texts, items)))


class _BlockReader:
    """Gives the text for each block of a result, and collects its images."""

    def __init__(self, tool_name: str, *, shows_images: bool) -> None:
        self._tool_name, self._shows_images = tool_name, shows_images
        self.images: list[Attachment] = []

    def read(self, block: types.ContentBlock) -> str:
        match block:
            case types.TextContent():
                return block.text
            case types.ImageContent():
                return self._image(block.data, block.mime_type)
            case types.ResourceLink():
                about = ", ".join(filter(None, (block.title or block.name, block.mime_type, block.description)))
                return f"[Link to {block.uri}: {about}]"
            case types.EmbeddedResource():
                return f"[Resource {block.resource.uri}]\n{self._resource(block.resource)}"
        return _not_shown(block.mime_type)

    def _resource(self, resource: types.TextResourceContents | types.BlobResourceContents) -> str:
        if isinstance(resource, types.TextResourceContents):
            return resource.text
        media_type = resource.mime_type or "a file"
        if media_type.startswith("image/"):
            return self._image(resource.blob, media_type)
        if media_type.startswith("text/") or media_type.partition(";")[0].endswith(("json", "xml", "yaml")):
            try:
                return b64decode(resource.blob).decode("utf-8-sig")
            except ValueError:
                return _not_shown(media_type, "not UTF-8 text")
        return _not_shown(media_type)

    def _image(self, encoded: str, media_type: str) -> str:
        if not self._shows_images:
            # Anthropic takes only text in a failed result.
            return _not_shown(media_type, "an image in an error")
        if len(self.images) == _MAX_IMAGES:
            return _not_shown(media_type, f"past the limit of {_MAX_IMAGES} images in a result")
        if len(encoded) * 3 // 4 > _MAX_IMAGE_MB * 2**20:
            return _not_shown(media_type, f"larger than the limit of {_MAX_IMAGE_MB} MB")
        if not (usable := _usable(encoded)):
            return _not_shown(media_type, "an image that cannot be read")
        media_type, data = usable
        name = f"image {len(self.images) + 1} of {self._tool_name}"
        self.images.append(Attachment(name, media_type, b64encode(data).decode(), is_from_tool=True))
        return f"[{name}: {media_type}]"


def _usable(encoded: str) -> tuple[str, bytes] | None:
    """An image's real media type, and its bytes as providers take them."""
    from runner.formats.documents.content import UnreadableDocument
    from runner.formats.documents.image import MODEL_BYTES, fitted

    try:
        # Some servers send a whole data: address.
        data = b64decode(encoded.rpartition(",")[2])
    except ValueError:
        return None
    try:
        return fitted(data)
    except UnreadableDocument:
        # Pillow refuses flaws that viewers pass over, such as a wrong checksum on a colour profile.
        media_type = media_type_of(data) or ""
        return (media_type, data) if media_type.startswith("image/") and len(data) <= MODEL_BYTES else None


def _not_shown(media_type: str, why: str = "not text") -> str:
    return f"[{media_type}: {why}, so it is not shown]"
