"""All the text of a web page, menus included, for a tool's result. Documents are read by `documents.html`."""

import contextlib
import re
from html.parser import HTMLParser
from urllib.parse import urljoin

_UNSEEN = {"script", "style", "template", "svg", "noscript", "iframe"}
_BLOCK = re.compile(
    r"p|div|br|hr|h[1-6]|li|[uod]l|d[td]|tr|table|title|pre|blockquote|section|article|header|footer|nav"
)


def page_text(html: str, address: str = "") -> str:
    """A page's visible text. Given the page's `address`, each link is followed by where it leads."""
    reader = _PageReader(address)
    # At a malformed declaration, what came before is kept.
    with contextlib.suppress(AssertionError):
        # A tag that never ends hides the rest, as in a browser. close() would take quadratic time over it.
        reader.feed(html + "\n")
    return "\n".join(filter(None, (line.strip() for line in "".join(reader.pieces).split("\n"))))


class _PageReader(HTMLParser):
    def __init__(self, address: str) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._address, self._link, self._unseen, self._keeps_lines = address, "", 0, False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._unseen += tag in _UNSEEN
        self._keeps_lines |= tag == "pre"
        if _BLOCK.fullmatch(tag):
            self.pieces.append("\n- " if tag == "li" else "\n")
        elif tag in ("td", "th"):
            self.pieces.append(" | ")
        elif tag == "a" and self._address and not (href := dict(attrs).get("href") or "#").startswith("#"):
            with contextlib.suppress(ValueError):
                self._link = urljoin(self._address, href)

    def handle_endtag(self, tag: str) -> None:
        self._unseen = max(0, self._unseen - (tag in _UNSEEN))
        self._keeps_lines &= tag != "pre"
        if _BLOCK.fullmatch(tag):
            self.pieces.append("\n")
        elif tag == "a":
            if self._link.startswith(("http://", "https://")) and not self._unseen:
                self.pieces.append(f" ({self._link})")
            self._link = ""

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self.pieces.append(data if self._keeps_lines else re.sub(r"\s+", " ", data))
