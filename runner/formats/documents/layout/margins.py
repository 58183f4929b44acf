"""Finds the headers, footers and numbers that run through the pages of a document."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import TypeVar

from runner.formats.documents.layout.words import Line, usual_size, words_of

_MARGIN, _MAX_LINES = 0.13, 3
# Left and right pages may differ.
_NEARBY = 2
_PAGE_NUMBER = re.compile(
    r"[-–— ]*(?:(?:page|seite|p[aá]gina|p\.) ?)?(?:\d{1,4}|[ivx]{1,5})(?: ?(?:/|of|von|de|sur|di) ?\d{1,4})?[-–— ]*",
    re.IGNORECASE,
)
_Page = TypeVar("_Page")


class Margins:
    """Compares each page's outermost lines with those of the pages near it."""

    def __init__(self) -> None:
        self._outer: deque[list[Line]] = deque()
        self._current = -1
        self._given: set[str] = set()

    def looking_ahead(self, pages: Iterable[tuple[_Page, list[Line], float]]) -> Iterator[tuple[_Page, list[Line]]]:
        """Takes pages with their lines and heights. Call `divide` for each that it yields, before taking the next."""
        waiting: deque[tuple[_Page, list[Line]]] = deque()
        for page, lines, height in pages:
            waiting.append((page, lines))
            self._outer.append(_outer_lines(lines, height))
            if len(waiting) > _NEARBY:
                yield waiting.popleft()
        yield from waiting

    def divide(self, lines: list[Line]) -> tuple[list[Line], list[Line], list[Line]]:
        """What is new in the header, the body, and what is new in the footer."""
        if self._current == _NEARBY:
            self._outer.popleft()
        else:
            self._current += 1
        own = self._outer[self._current]
        others = [line for page in self._outer if page is not own for line in page]
        running = [line for line in own if any(_are_alike(line, other) for other in others)]
        if not (body := [line for line in lines if line not in running]):
            return [], lines, []
        above: list[Line] = []
        below: list[Line] = []
        for line in sorted(running, key=lambda line: line.baseline):
            spans = [span for span in line.cut_at_gaps(1.5) if not _PAGE_NUMBER.fullmatch(span.text)]
            # A large one is a title, which says what its page is about.
            is_title = line.size > 1.15 * usual_size(body)
            if new := [span for span in spans if is_title or span.text not in self._given]:
                self._given.update(span.text for span in new)
                (above if line.baseline < body[0].baseline else below).append(Line(words_of(new)))
        return above, body, below


def _outer_lines(lines: list[Line], height: float) -> list[Line]:
    """The lines at the top and foot of a page that stand apart from the rest."""
    outer: list[Line] = []
    for edge, inward in ((0, lines), (height, lines[::-1])):
        apart = 0
        for count, (line, inner) in enumerate(pairwise(inward[: _MAX_LINES + 1]), 1):
            if abs(line.baseline - edge) > _MARGIN * height:
                break
            spans = line.cut_at_gaps(1)
            # The rows of a table are alike too, and its header is repeated.
            is_row = len(spans) > 1 and len(inner.cut_at_gaps(1)) >= len(spans) and line.size > 0.9 * inner.size
            if abs(inner.baseline - line.baseline) > (3.5 if is_row else 1.8) * line.size:
                apart = count
                break
        outer += inward[:apart]
    return list(dict.fromkeys(outer))


def _are_alike(line: Line, other: Line) -> bool:
    if abs(line.baseline - other.baseline) > 0.3 * line.size:
        return False
    ours, theirs = ({re.sub(r"\d+|^[ivx]+$", "0", span.text) for span in one.cut_at_gaps(1.5)} for one in (line, other))
    return ours == theirs or (bool(ours & theirs) and len(ours) < 4)
