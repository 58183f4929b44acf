"""Recognizes the text in a picture, on this computer. It needs the `ocr` extra."""

import os
import threading
from functools import cache
from importlib.util import find_spec
from typing import Any

from runner.core.availability import why_missing

_LONGEST_SIDE = 2400
_lock = threading.Lock()


def is_installed() -> bool:
    return all(map(find_spec, ("rapidocr", "onnxruntime")))


def how_to_get() -> str:
    """A sentence or two. It may end in a command, so put it last in a message."""
    return f"Text recognition (OCR) needs a part of agentrun that {why_missing('rapidocr', 'ocr')}"


def recognize(data: bytes) -> str:
    """The text of a picture in reading order, or "" if it has none. Raises UnreadableDocument."""
    from runner.formats.documents.image import upright

    image = upright(data, _LONGEST_SIDE)
    with _lock:
        return "\n".join(getattr(_engine()(image), "txts", None) or ())


@cache
def _engine() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime
    import rapidocr

    onnxruntime.disable_telemetry_events()
    return rapidocr.RapidOCR(params={"Global.log_level": "critical", "Global.text_score": 0.8})
