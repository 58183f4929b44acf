"""What a crawl needs to know of a downloaded page: its links, its wishes, and whether it is a stand-in."""

import hashlib
import re
from dataclasses import dataclass

from runner.formats.documents.content import RawDocument, UnreadableDocument
from runner.formats.documents.html import HtmlPage
from runner.formats.documents.html_tree import Element
from runner.formats.documents.registry import FORMATS
from runner.knowledge.web.download import USER_AGENT, Download

MAINTENANCE = "it showed a maintenance page"
_MAINTENANCE = re.compile(
    r"(?:down|closed|offline|unavailable) (?:for|due to) (?:\w+ )?maintenance|maintenance (?:mode|in progress)"
    r"|(?:under|undergoing|performing|doing) (?:\w+ ){0,2}maintenance|be (?:right back|back (?:soon|shortly))"
    r"|(?:site|service|server) (?:is )?(?:temporarily |currently )?unavailable|wartungsarbeiten|en maintenance"
    r"|en mantenimiento|checking your browser|verify(?:ing)? you are (?:a )?human|error establishing a database",
    re.IGNORECASE,
)
_MAINTENANCE_TITLE = re.compile(
    r"(?:(?:site|scheduled) )?maintenance|temporarily unavailable|just a moment\W*", re.IGNORECASE
)
_NOT_FOUND = re.compile(r"(?:(?:error )?404\W*)?(?:(?:page|article) )?(?:not found|404)\W*(?:[-|–·].*)?", re.IGNORECASE)
_WAITING = re.compile(
    r"(?:enable|requires?|needs?|turn on) javascript|javascript is|^loading\b|\bloading\W*$", re.IGNORECASE
)
_APP_ROOTS = {"root", "app", "__next", "__nuxt"}
_SHORT = 400


@dataclass
class WebPage:
    html: HtmlPage
    # In bytes.
    size: int
    links: list[str]
    # Where it says that its text really is: by a <meta> refresh, or as its canonical address.
    forwards_to: str
    canonical: str
    directives: set[str]
    digest: str
    needs_javascript: bool
    needs_login: bool
    is_maintenance: bool
    is_not_found: bool


def directives_in(values: list[str]) -> set[str]:
    """The words of robots tags or headers, such as noindex, without those meant for another crawler."""
    words: set[str] = set()
    for value in values:
        agent = re.match(r"\s*([\w-]+)\s*:", value := value.lower())
        if not agent or agent[1] == USER_AGENT or agent[1].startswith(("max-", "unavailable")):
            words.update(re.findall(r"(?<![\w-])(?:noindex|nofollow|none)\b", re.sub(r"preview: *none", "", value)))
    return words | {"noindex", "nofollow"} if "none" in words else words


def inspect_page(download: Download) -> WebPage:
    """Raises UnreadableDocument."""
    if len(download.data) > FORMATS["html"].max_bytes:
        raise UnreadableDocument(f"{download.address} is too large.")
    html = HtmlPage.of(RawDocument(download.data, download.address, download.charset))
    elements = list(html.root.find_all())
    tags = [
        one.get("content")
        for one in elements
        if one.tag == "meta" and one.get("name").lower() in ("robots", USER_AGENT)
    ]
    links = [html.absolute(link) for link in dict.fromkeys(filter(None, map(_link_of, elements)))]
    canonical = next((one.get("href") for one in elements if one.tag == "link" and _has_rel(one, "canonical")), "")
    has_script = any(one.tag == "script" for one in elements)
    is_app = any((one.get("id") in _APP_ROOTS or one.tag == "app-root") and not one.text() for one in elements)
    html.tidy()
    # Only now, since one in <noscript> is not for a browser.
    forwards_to = next(filter(None, map(_refresh_target, html.root.find_all("meta"))), "")
    text = html.root.text()
    is_short = len(text) < _SHORT
    titles = [html.title, *(one.text() for one in html.root.find_all("h1"))] if is_short else []
    fields = [one.get("type").lower() for one in html.root.find_all("input")] if is_short else []
    return WebPage(
        html=html,
        size=len(download.data),
        links=links,
        forwards_to=forwards_to and html.absolute(forwards_to),
        canonical=canonical and html.absolute(canonical),
        directives=directives_in([*tags, *download.robots]),
        digest=hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16] if text else "",
        needs_javascript=has_script and len(text) < 120 and (not text or is_app or _is_waiting(html.root, text)),
        needs_login="password" in fields and sum(len(one.text()) for one in html.root.find_all("form")) > len(text) / 4,
        is_maintenance=is_short and bool(_MAINTENANCE.search(text) or any(map(_MAINTENANCE_TITLE.fullmatch, titles))),
        is_not_found=any(map(_NOT_FOUND.fullmatch, titles)),
    )


def _is_waiting(root: Element, text: str) -> bool:
    return bool(_WAITING.search(text)) and not root.find("article")


def _has_rel(element: Element, word: str) -> bool:
    return word in element.get("rel").lower().split()


def _link_of(element: Element) -> str:
    if element.tag in ("a", "area"):
        return "" if _has_rel(element, "nofollow") else element.get("href").partition("#")[0]
    return element.get("src") if element.tag in ("frame", "iframe") else ""


def _refresh_target(element: Element) -> str:
    if element.tag != "meta" or element.get("http-equiv").lower() != "refresh":
        return ""
    found = re.match(r"""\s*[0-5]\s*[;,]\s*(?:url\s*=\s*)?['"]?([^'"]+)""", element.get("content"), re.IGNORECASE)
    return found[1] if found else ""
