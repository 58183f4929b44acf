"""Tells a frame that holds part of a page's text from one for a video, a map or a tracker."""

import re

from runner.formats.documents.html_tree import Element

FRAMES = ("iframe", "frame", "embed", "object")
_NO_TEXT = re.compile(
    r"youtube(?:-nocookie)?\.com|vimeo\.com|wistia\.|loom\.com|spotify\.com|soundcloud\.com|google\.[a-z.]{2,6}/maps"
    r"|maps\.google\.|openstreetmap\.org|googletagmanager\.com|doubleclick\.net|googlesyndication\.com|captcha"
    r"|facebook\.com/plugins|platform\.twitter\.com|^(?:about|javascript):",
    re.IGNORECASE,
)
_DOCUMENT = re.compile(r"\.(?:pdf|html?)(?:$|[?#])", re.IGNORECASE)
_MAX_TRACKER = 2


def holds_text(frame: Element) -> bool:
    if any((size := frame.number(side)) is not None and size <= _MAX_TRACKER for side in ("width", "height")):
        return False
    # Pages that load a frame late keep its address aside.
    address = (frame.get("data-src") or frame.get("src") or frame.get("data")).strip()
    if frame.tag in ("embed", "object"):
        return bool(_DOCUMENT.search(address))
    return bool(frame.get("srcdoc").strip() or (address and not _NO_TEXT.search(address)))
