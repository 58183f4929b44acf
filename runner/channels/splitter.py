"""Cut styled text into messages that each fit."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate

from runner.channels.styled_text import Span


def split(spans: list[Span], limit: int, size: Callable[[list[Span]], int]) -> Iterator[list[Span]]:
    """Parts whose `size`, the platform's count and never less than the text's length, is at most `limit`."""
    text, starts = "".join(span.text for span in spans), [0, *accumulate(len(span.text) for span in spans)]

    def between(start: int, end: int) -> list[Span]:
        found = range(bisect_right(starts, start) - 1, bisect_left(starts, end))
        return [spans[n]._replace(text=spans[n].text[max(start - starts[n], 0) : end - starts[n]]) for n in found]

    def outside_block(start: int, end: int) -> int:
        """A code block that fits in one message is not cut."""
        n = bisect_left(starts, end) - 1
        if "block" not in spans[n].styles or end == starts[n + 1] or len(spans[n].text) > limit:
            return end
        if size([spans[n]]) > limit:
            return end
        return starts[n] if starts[n] > start else starts[n + 1]

    start, room = 0, limit
    while start < len(text):
        # Dense markup fills a message with few letters, and is likely to go on.
        room = min(limit, 3 * room)
        while True:
            end = outside_block(start, _break_point(text, start, start + room))
            part = _trimmed(between(start, end))
            if (taken := size(part)) <= limit or room == 1:
                break
            room = max(1, min(room - 1, (end - start) * limit // taken))
        if part:
            yield part
        start = end


def _break_point(text: str, start: int, end: int) -> int:
    """The best place to stop, up to `end`."""
    if end >= len(text):
        return len(text)
    half = (start + end) // 2
    for mark, earliest in (("\n\n", half), ("\n", half), (". ", half), ("。", half), (" ", start), ("\n", start)):
        if (found := text.rfind(mark, earliest, end)) >= 0:
            return found + len(mark)
    # An accent stays with its letter, and the parts of an emoji stay together.
    while end > half + 1 and (
        unicodedata.category(text[end]) in ("Mn", "Mc", "Sk") or "\u200d" in text[end - 1 : end + 1]
    ):
        end -= 1
    return end


def _trimmed(part: list[Span]) -> list[Span]:
    """The part without blank ends, and empty if it is all blank, which every platform rejects."""
    filled = [n for n, span in enumerate(part) if span.text.strip()]
    if part := part[filled[0] : filled[-1] + 1] if filled else []:
        part[0] = part[0]._replace(text=part[0].text.lstrip("\n"))
        part[-1] = part[-1]._replace(text=part[-1].text.rstrip())
    return part
