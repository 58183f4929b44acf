"""Phrases that the readers' warnings share."""

from collections.abc import Iterable, Sequence

from runner.core.text import listing


def some(names: Sequence[str], most: int = 5) -> str:
    """The first few, and how many more there are."""
    more = [f"{len(names) - most:,} more"] if len(names) > most else []
    return listing([*names[:most], *more])


def numbered(noun: str, numbers: Iterable[int], most: int = 5) -> str:
    """As in "rows 2 and 5 to 9"."""
    given = sorted(unique := set(numbers))
    runs = zip((n for n in given if n - 1 not in unique), (n for n in given if n + 1 not in unique), strict=True)
    named = [str(first) if first == last else f"{first} to {last}" for first, last in runs]
    return f"{noun}{'s' * (len(given) > 1)} {some(named, most)}"


def guessed_encoding(source: str) -> str:
    return f"{source} is not saved as UTF-8, so signs such as £ and é are a guess and may be wrong."


def has_password(source: str) -> str:
    return f"{source} has a password. Open it and save a copy without one."
