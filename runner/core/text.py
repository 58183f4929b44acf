"""Small helpers for messages that people read."""

import re
import sys
import time
from collections.abc import Iterable

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def listing(words: Iterable[str], joiner: str = "and") -> str:
    *most, last = words
    return f"{', '.join(most)} {joiner} {last}" if most else last


def count(number: float, noun: str) -> str:
    return f"{number:,.12g} {noun}" + ("" if number == 1 else "s")


def utc_day(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(moment))


def shorten(text: str, length: int) -> str:
    """One line of at most `length` characters."""
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length and len(text) <= length * 4 else line[: length - 3] + "..."


def shell_word(path: str) -> str:
    """A path as it must be typed in a command."""
    path = re.sub(r"^(?=-)", "./", path)
    if re.fullmatch(r"[\w./:-]+", path):
        return path
    import shlex

    # The command prompt of Windows knows only double quotes.
    return f'"{path}"' if sys.platform == "win32" else shlex.quote(path)


def strip_control_codes(text: str) -> str:
    """Removes control characters, so that a model's text cannot drive the terminal."""
    return _CONTROL_CHARACTERS.sub("", text)


def escape_formula(cell: str) -> str:
    """Prefixes a CSV cell with ' if a spreadsheet would run it as a formula."""
    is_risky = cell.lstrip().startswith(tuple("=+-@＝＋－＠")) or cell.startswith(("\t", "\r"))
    return f"'{cell}" if is_risky and not re.fullmatch(r"[-+]\d+([.,]\d+)?", cell) else cell


def squash(word: str) -> str:
    """A name without its letter case and separators, so that max_steps equals maxSteps."""
    return "".join(filter(str.isalnum, word)).lower()


def nearest(word: str, known: Iterable[str], cutoff: float = 0.72) -> list[str]:
    """The known names that `word` may be a typo for, best first. There are several only when it is a close call."""
    from difflib import SequenceMatcher

    names, wanted = list(known), squash(word[:200])
    if same := [name for name in names if squash(name) == wanted]:
        return same

    def likeness(name: str, to: str) -> float:
        # Two swapped letters count heavily against a short word, though it is the commonest typo.
        swapped = sorted(name) == sorted(to) and sum(a != b for a, b in zip(name, to, strict=True)) == 2
        return max(SequenceMatcher(None, to, name).ratio(), 0.9 * swapped)

    # Names that share few letters cannot be close, and comparing is slow.
    letters = set(wanted)
    names = [name for name in names if 2 * len(letters & set(name.lower())) >= len(letters)][:500]
    scored = [(likeness(squash(name), wanted), name) for name in names]
    best = max((score for score, _ in scored), default=0)
    close = [(score, likeness(name, word[:200]), name) for score, name in scored if score >= max(cutoff, best - 0.08)]
    return [name for *_, name in sorted(close, reverse=True)[:3]]
