"""The path that the server stands under behind a proxy, such as /agents."""

import html
from collections.abc import Callable
from urllib.parse import quote, unquote, urlsplit


class BasePath:
    def __init__(self, url: str) -> None:
        self._prefix = unquote(urlsplit(url).path).rstrip("/")

    def removed_from(self, path: str, is_route: Callable[[str], bool]) -> str:
        """A proxy may or may not have removed it. It can be /api or /chat too, so what is left must be a route."""
        if not self._prefix:
            return path
        # A proxy that puts / in place of /agents turns /agents/api into //api.
        path = "/" + path.lstrip("/")
        if f"{path}/".startswith(f"{self._prefix}/") and is_route(rest := path.removeprefix(self._prefix) or "/"):
            return rest
        return path

    def added_to(self, page: str) -> str:
        """Without the final slash in a page's address, a browser would look for its files one folder too high."""
        return page.replace('="page/', f'="{html.escape(quote(self._prefix))}/page/') if self._prefix else page
