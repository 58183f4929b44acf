"""The addresses that a crawl has yet to visit, in an order that no endless series of pages can take over."""

import heapq
import re
from collections import Counter
from urllib.parse import urlsplit

from runner.knowledge.web.scope import page_key

_DATED = re.compile(
    r"(?<!\d)(?:19|2\d)\d\d[-/](?:0?[1-9]|1[0-2])(?!\d)|[?&](?:date|day|week|month|year)=|[ck]alend[ae]r", re.IGNORECASE
)
_ROUND, _MAX_DATED = 20, 50


class Frontier:
    def __init__(self) -> None:
        self._heap: list[tuple[int, bool, int, str]] = []
        self._seen: set[str] = set()
        self._shapes: Counter[str] = Counter()
        # An address of each calendar that was not followed to its end.
        self.calendars: dict[str, str] = {}

    def __len__(self) -> int:
        return len(self._heap)

    def has_seen(self, address: str) -> bool:
        return page_key(address) in self._seen

    def add(self, address: str, *, is_included: bool = True, is_listed: bool = False) -> None:
        """A listed address, as from a sitemap, keeps its place. Links that differ only in numbers take turns."""
        if (key := page_key(address)) in self._seen:
            return
        turn = -1
        if not is_listed:
            parts = urlsplit(address)
            # A relative link on a page that answers for any path goes ever deeper.
            if max(Counter(filter(None, parts.path.split("/"))).values(), default=0) > 3:
                return
            shape = re.sub(r"\d+", "0", parts.path) + re.sub(r"=[^&]*", "", f"?{parts.query}")
            if self._shapes[shape] >= _MAX_DATED and _DATED.search(f"{parts.path}?{parts.query}"):
                if is_included:
                    self.calendars.setdefault(shape, address)
                return
            turn = self._shapes[shape] // _ROUND
            self._shapes[shape] += 1
        self._seen.add(key)
        heapq.heappush(self._heap, (turn, not is_included, len(self._seen), address))

    def add_again(self, address: str) -> None:
        heapq.heappush(self._heap, (-2, False, 0, address))

    def pop(self) -> str:
        return heapq.heappop(self._heap)[-1]

    def waiting(self) -> list[str]:
        return [entry[-1] for entry in self._heap]
