"""Which addresses belong to a site, and which of them are the same page."""

import posixpath
import re
from fnmatch import fnmatchcase
from urllib.parse import SplitResult, quote, unquote, urlsplit

import httpx

_TRACKING = re.compile(
    r"(?:utm_\w+|[gfd]b?clid|msclkid|yclid|[gw]braid|mc_[ce]id|_ga|_gl|_hs\w+|mkt_tok|igshid|srsltid|ref|ref_src"
    r"|phpsessid|jsessionid|sessionid|replytocom)(?:=|$)",
    re.IGNORECASE,
)
_INDEX_PAGE = re.compile(r"/(?:index|default)\.(?:html?|php|aspx?)$", re.IGNORECASE)
_PAGE_NAME = re.compile(r"/[^/]*\.(?:html?|php|aspx?|jsp|xml|xml\.gz)$", re.IGNORECASE)
_MAX_LENGTH = 2000


def split_address(url: str) -> SplitResult | None:
    """An http(s) address in its normal form, without a password, a fragment or what only tracks a visitor."""
    try:
        parsed = httpx.URL(url.strip())
        parts = urlsplit(str(parsed))
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or len(url) > _MAX_LENGTH:
            return None
    except (httpx.InvalidURL, ValueError):
        return None
    path = re.sub(r"(?i);jsessionid=[^/]*", "", parts.path) or "/"
    query = "&".join(pair for pair in parts.query.split("&") if pair and not _TRACKING.match(pair))
    return SplitResult(parts.scheme, parsed.netloc.decode().lower(), path, query, "")


def page_key(address: str) -> str:
    """The same for each way of writing one page's address."""
    parts = urlsplit(address)
    path = quote(unquote(_INDEX_PAGE.sub("", parts.path), errors="surrogateescape"), errors="surrogateescape")
    return f"{path.rstrip('/')}?{'&'.join(sorted(parts.query.split('&')))}"


def _bare_host(parts: SplitResult) -> str:
    return parts.netloc.removeprefix("www.")


class Scope:
    """A site's scheme and host, the folder that it stays under, and its `include` patterns."""

    def __init__(self, start: SplitResult, include: tuple[str, ...]) -> None:
        self._start, self._include = start, include
        self.start = start.geturl()
        self.origin = f"{start.scheme}://{start.netloc}"
        self.folder = unquote(_PAGE_NAME.sub("", start.path)).rstrip("/")
        self._patterns = [pattern for written in include for pattern in self._patterns_for(written)]

    def moved_to(self, url: str) -> "Scope | None":
        """The same site at `url`'s origin, if that differs only by https or by www."""
        old, new = self._start, split_address(url)
        if not new or (new.scheme, new.netloc) == (old.scheme, old.netloc):
            return None
        hosts = {(one.hostname or "").removeprefix("www.") for one in (old, new)}
        is_upgrade = (old.scheme, new.scheme) == ("http", "https")
        if len(hosts) == 1 and (is_upgrade or (old.scheme, old.port) == (new.scheme, new.port)):
            return Scope(old._replace(scheme=new.scheme, netloc=new.netloc), self._include)
        return None

    def narrowed_to(self, pattern: str) -> "Scope":
        return Scope(self._start, (pattern,))

    def on_host(self, url: str) -> str | None:
        """The address at this site's own origin. Links and sitemaps often have it with another scheme, or no www."""
        if not (parts := split_address(url)) or _bare_host(parts) != _bare_host(self._start):
            return None
        return parts._replace(scheme=self._start.scheme, netloc=self._start.netloc).geturl()

    def within(self, url: str) -> str | None:
        """As `on_host`, for an address under the site's folder."""
        if not (address := self.on_host(url)):
            return None
        # A server may take %2e%2e for "..".
        path = posixpath.normpath(unquote(urlsplit(address).path).replace("\\", "/"))
        return address if f"{path}/".startswith(f"{self.folder}/") else None

    def includes(self, address: str) -> bool:
        parts = urlsplit(address)
        path = unquote(parts.path).lower()
        forms = (path, path.rstrip("/"), f"{path}?{unquote(parts.query).lower()}")
        return not self._patterns or any(fnmatchcase(form, pattern) for form in forms for pattern in self._patterns)

    def _patterns_for(self, written: str) -> list[str]:
        """Only * is special. A pattern without one is a page or a folder, and it may count from the site's folder."""
        path = unquote(re.sub(r"(?i)^https?://[^/]*", "", written.strip())).removeprefix("./")
        path = path if path.startswith(("/", "*")) else f"/{path}"
        forms = [path, f"{path}*"] if path.endswith("/") else [path] if "*" in path else [path, f"{path}/*"]
        forms += [self.folder + form for form in forms if self.folder]
        return [re.sub(r"[?\[]", r"[\g<0>]", form.lower()) for form in forms]
