"""From bytes and HTML to text that a model can read."""

import contextlib
import re
from html.parser import HTMLParser
from urllib.parse import urljoin

_UNSEEN = {"script", "style", "template", "svg", "noscript", "iframe"}
_BLOCK = re.compile(
    r"p|div|br|hr|h[1-6]|li|[uod]l|d[td]|tr|table|title|pre|blockquote|section|article|header|footer|nav"
)


def decoded(data: bytes, charset: str | None = None) -> str | None:
    """The bytes as text, in a guessed encoding if `charset` or UTF-8 does not fit. None if they are not text."""
    with contextlib.suppress(UnicodeError, LookupError):
        if "\0" not in (text := data.decode(charset or "utf-8")):
            return text.removeprefix("\ufeff")
    best = next(iter(likely_encodings(data)), None)
    return None if best is None or "\0" in (text := data.decode(best, "replace")) else text.removeprefix("\ufeff")


def likely_encodings(data: bytes) -> list[str]:
    """The encoding that fits the bytes best, then any that fit at least half as well. Empty if they are not text."""
    from chardet import EncodingEra, detect_all

    # Those of old Macs, DOS and mainframes would win too often on short texts.
    guesses = detect_all(
        data, ignore_threshold=True, encoding_era=EncodingEra.MODERN_WEB, prefer_superset=True, max_bytes=len(data) + 1
    )
    return [one["encoding"] for one in guesses if one["encoding"] and 2 * one["confidence"] >= guesses[0]["confidence"]]


def page_text(html: str, address: str = "") -> str:
    """A page's visible text. Given the page's `address`, each link is followed by where it leads."""
    reader = PageReader(address)
    reader.read(html)
    return reader.take()


class PageReader(HTMLParser):
    def __init__(self, address: str) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._address, self._link, self._unseen, self._keeps_lines = address, "", 0, False

    def read(self, html: str) -> bool:
        """Parses a page. False if it stopped early, as at a malformed declaration. What came before is kept."""
        try:
            # A tag that never ends hides the rest, as in a browser. close() would take quadratic time over it.
            self.feed(html + "\n")
        except AssertionError:
            return False
        return not self.rawdata.strip()

    def take(self) -> str:
        """The text since this was last called."""
        text, self.pieces = "".join(self.pieces), []
        return "\n".join(filter(None, (line.strip() for line in text.split("\n"))))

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
