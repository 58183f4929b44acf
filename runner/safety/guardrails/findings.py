"""Finds matches in a text despite look-alike and invisible characters, and redacts them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from runner.core.text import listing

_PLAIN = str.maketrans("‐‑‒–−‘’ʼ", "-----'''")
# Invisible, though not of the category Cf.
_INVISIBLE = frozenset(map(chr, (0x34F, 0x115F, 0x1160, 0x3164, 0xFFA0, *range(0xFE00, 0xFE10))))
# Sorting a longer pile of accents takes quadratic time, and no language needs one.
_LONGEST_CLUSTER = 30


class Finding(NamedTuple):
    start: int
    end: int
    # In general words, such as "an email address". Never the text itself.
    what: str
    mask: str = "[REDACTED]"


@dataclass(frozen=True)
class Folded:
    text: str
    # For each character, the span of the original that it came from. None when nothing moved.
    origins: Sequence[tuple[int, int]] | None = None

    def in_original(self, findings: Iterable[Finding]) -> list[Finding]:
        if (origins := self.origins) is None:
            return list(findings)
        return [one._replace(start=origins[one.start][0], end=origins[one.end - 1][1]) for one in findings]

    def search(self, patterns: Mapping[str, re.Pattern[str]]) -> list[Finding]:
        """`patterns` are keyed by what they find."""
        return self.in_original(
            Finding(*match.span(), what) for what, pattern in patterns.items() for match in pattern.finditer(self.text)
        )


def fold(text: str, *, keep_case: bool = False) -> Folded:
    """The text in NFKC, without invisible characters."""
    if text.isascii():
        return Folded(text if keep_case else text.lower())
    pieces: list[str] = []
    origins: list[tuple[int, int]] = []
    for cluster, span in _clusters(text):
        piece = unicodedata.normalize("NFKC", cluster).translate(_PLAIN)
        pieces.append(piece if keep_case else piece.casefold())
        origins += [span] * len(pieces[-1])
    return Folded("".join(pieces), origins)


def _clusters(text: str) -> Iterator[tuple[str, tuple[int, int]]]:
    """Each visible character, with those after it that may combine with it."""
    cluster, start, end = "", 0, 0
    for at, character in enumerate(text):
        category = unicodedata.category(character)
        if category == "Cf" or character in _INVISIBLE:
            continue
        joins = category[0] == "M" or "\u1161" <= character <= "\u11ff" or character in "\uff9e\uff9f"
        if not joins or len(cluster) >= _LONGEST_CLUSTER:
            yield cluster, (start, end)
            cluster, start = "", at
        cluster, end = cluster + character, at + 1
    yield cluster, (start, end)


def redacted(text: str, findings: Iterable[Finding]) -> str:
    pieces, done = [], 0
    for finding in sorted(findings, key=lambda one: (one.start, -one.end)):
        if finding.start >= done:
            pieces += [text[done : finding.start], finding.mask]
        done = max(done, finding.end)
    return "".join([*pieces, text[done:]])


def reason_for(findings: Iterable[Finding]) -> str:
    return f"It contains {listing(dict.fromkeys(finding.what for finding in findings))}."
