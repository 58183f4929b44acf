"""The words and rules on a page, and the lines that words form."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import NamedTuple

UNORDERED = -1
_SAME_LINE = 0.4


class Seam(NamedTuple):
    """A place within a word at which one piece of drawn text ends and another starts."""

    at: int
    end: float
    start: float
    order: int


@dataclass(slots=True, eq=False)
class Word:
    """A word, or the part of one that has one style. Each right-to-left letter is one by itself."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    # When it was drawn. Programs draw prose column by column, and tables cell by cell.
    order: int = UNORDERED
    follows_space: bool = False
    # It stands apart from the word before it although no space was typed, as the start of a cell does.
    follows_jump: bool = False
    is_bold: bool = False
    is_raised: bool = False
    is_struck: bool = False
    # It was filled into a form.
    is_entry: bool = False
    # Its page reads from the right and has been flipped, so that the first column is the leftmost.
    is_mirrored: bool = False
    link: str = ""
    seams: tuple[Seam, ...] = ()

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2

    @property
    def middle(self) -> float:
        return self.baseline - 0.3 * self.size


class Rule(NamedTuple):
    """A horizontal line at y = `at`, or a vertical one at x = `at`."""

    at: float
    start: float
    end: float


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def area(self) -> float:
        return max(0, self.right - self.left) * max(0, self.bottom - self.top)

    def holds(self, word: Word) -> bool:
        return self.left <= word.centre <= self.right and self.top <= word.middle <= self.bottom


class Line:
    """Words side by side, from the left. It may be a whole line or a stretch of one."""

    __slots__ = ("baseline", "left", "right", "size", "words")

    def __init__(self, words: list[Word]) -> None:
        self.words = words
        self.left, self.right = words[0].left, max(word.right for word in words)
        longest = max(words, key=lambda word: len(word.text))
        self.baseline, self.size = longest.baseline, longest.size

    @property
    def text(self) -> str:
        """For judging what it is. `text.line_text` gives it as it reads."""
        return self.words[0].text + "".join(" " * is_spaced(a, b) + b.text for a, b in pairwise(self.words))

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2

    @property
    def orders(self) -> list[int]:
        return [word.order for word in self.words if word.order != UNORDERED]

    @property
    def is_bold(self) -> bool:
        return all(word.is_bold for word in self.words if any(map(str.isalnum, word.text)))

    def gaps(self) -> list[float]:
        """The room before each word but the first."""
        gaps, reach = [], self.words[0].right
        for word in self.words[1:]:
            gaps.append(word.left - reach)
            reach = max(reach, word.right)
        return gaps

    def cut(self, before: Iterable[int]) -> list["Line"]:
        edges = [0, *before, len(self.words)]
        return [self] if len(edges) == 2 else [Line(self.words[a:b]) for a, b in pairwise(edges)]

    def cut_at_gaps(self, wider_than: float) -> list["Line"]:
        return self.cut(at for at, gap in enumerate(self.gaps(), 1) if gap > wider_than * self.size)


def is_spaced(before: Word, word: Word) -> bool:
    return word.follows_space or word.left - before.right > 0.2 * min(before.size, word.size)


def lines_of(words: Iterable[Word]) -> list[Line]:
    groups: list[list[Word]] = []
    for word in sorted(words, key=lambda word: word.baseline):
        if groups and word.baseline - groups[-1][0].baseline <= _SAME_LINE * min(word.size, groups[-1][0].size):
            groups[-1].append(word)
        else:
            groups.append([word])
    return [Line(sorted(group, key=lambda word: word.left)) for group in groups]


def words_of(lines: Iterable[Line]) -> list[Word]:
    return [word for line in lines for word in line.words]


def usual_size(lines: Iterable[Line]) -> float:
    return median(word.size for word in words_of(lines))


def would_not_fit(line: Line, following: Line, width: float) -> bool:
    """Whether `line` may have ended only because the next word had no room in `width`."""
    first = following.words[0]
    right = next((a.right for a, b in pairwise(following.words) if is_spaced(a, b)), following.right)
    return (line.right - line.left) + (right - first.left) + 0.8 * line.size > width
