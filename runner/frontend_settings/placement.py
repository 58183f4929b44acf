"""Checks that a setting stands where it can take effect: at the top of a file, and on a computer that can run it."""

from collections.abc import Iterator
from importlib.util import find_spec

from runner.core.availability import why_missing
from runner.definitions.loader import Definition
from runner.definitions.problems import Problem, warning


def seat_problems(definition: Definition, key: str, reason: str) -> Iterator[Problem]:
    """A seat that has a file of its own may also be served alone, so only one within its agency's file is refused."""
    if definition.seat and not definition.seat_file:
        yield Problem(definition.written.entries[key].key_place, f"{reason}, so '{key}' goes at the top of the file.")


def queue_warnings(definition: Definition, key: str, plural: str) -> Iterator[Problem]:
    """Not an error, since the file may well be served on another computer."""
    if not find_spec("dbos"):
        message = f"This will not run here: {plural} need a part that {why_missing('dbos')}"
        yield warning(definition.written.entries[key].key_place, message)
