"""The author's own regular expressions, which must not be able to hang a run."""

import importlib
import json
import math
import re
import string
import subprocess
import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from runner.safety.guardrails.findings import Finding, Folded, fold
from runner.safety.judge import NoVerdict

# The standard library has no public view of a pattern's structure.
_parser: Any = importlib.import_module("re._parser")
_compiler: Any = importlib.import_module("re._compiler")

_REPEATS = ("MAX_REPEAT", "MIN_REPEAT")
_ONE_CHARACTER = ("LITERAL", "NOT_LITERAL", "ANY", "IN")
_SURELY_QUICK_STEPS = 10**8
_SECONDS_ALLOWED = 5
_SEARCH = (
    "import json, re, sys; pattern, text = json.load(sys.stdin); "
    "print(json.dumps([match.span() for match in re.finditer(pattern, text)]))"
)


def pattern_problem(pattern: str) -> tuple[str, str] | None:
    """What is wrong with it, and a hint."""
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
            tree = _parser.parse(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        return f"This pattern cannot be read: {error}.", "To look for the text just as it is written, use 'words'."
    if tree.getwidth()[0] == 0:
        return "This pattern can match where there is no text at all.", "Use + (one or more) in place of * or ?."
    if any(_is_ambiguous(body, pattern) for _, most, body in _repeats(tree) if most > 10):
        hint = "A repeated group must not repeat the same characters inside itself: write [a-z]+ and not ([a-z]+)+."
        return "This pattern could take hours on some texts.", hint
    return None


def _nodes(tree: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(tree, _parser.SubPattern):
        for kind, detail in tree:
            yield kind.name, detail
            yield from _nodes(detail)
    elif isinstance(tree, tuple | list):
        for part in tree:
            yield from _nodes(part)


def _repeats(tree: Any) -> list[tuple[int, int, Any]]:
    return [detail for kind, detail in _nodes(tree) if kind in _REPEATS]


def _is_ambiguous(body: Any, pattern: str) -> bool:
    """Whether one text can be divided in many ways between the rounds of a repeated `body`."""
    alphabet = set(string.printable + pattern)

    def characters(tree: Any) -> set[str]:
        singles = [(getattr(_parser, kind), detail) for kind, detail in _nodes(tree) if kind in _ONE_CHARACTER]
        tests = [_compiler.compile(_parser.SubPattern(body.state, [single])) for single in singles]
        return {character for character in alphabet if any(test.match(character) for test in tests)}

    while len(body) == 1 and body[0][0].name == "SUBPATTERN":
        body = body[0][1][-1]
    parts = [body[at : at + 1] for at in range(len(body))]
    required = [characters(part) for part in parts if part.getwidth()[0]]
    stretchy = [characters(inner) for least, most, inner in _repeats(body) if most - least > 1]
    # A character that the inner repeat cannot take, such as the dot in (\w+\.)+, shows where each round ends.
    if any(all(inner & part for part in required) for inner in stretchy):
        return True
    for choices in (detail[1] for kind, detail in _nodes(body) if kind == "BRANCH"):
        spelt = [characters(choice) for choice in choices]
        # The parser takes out what choices start with, so (a|aa) arrives as a(|a).
        if not all(spelt) and all(part >= set().union(*spelt) for part in required):
            return True
    return False


class Patterns:
    def __init__(self, patterns: Sequence[str]) -> None:
        self._trees = {pattern: _parser.parse(pattern) for pattern in patterns}

    def __call__(self, text: str) -> list[Finding]:
        # Also as written, for a pattern that is about the very characters which folding replaces.
        forms = {form.text: form for form in (fold(text, keep_case=True), Folded(text))}
        return [
            finding
            for form in forms.values()
            for pattern in self._trees
            for finding in form.in_original(
                Finding(start, end, "text that matches a listed pattern")
                for start, end in self._spans(pattern, form.text)
            )
        ]

    def _spans(self, pattern: str, text: str) -> list[tuple[int, int]]:
        if len(text) * self._max_ways(pattern, len(text)) <= _SURELY_QUICK_STEPS:
            return [match.span() for match in re.finditer(pattern, text)]
        # Even a+b is quadratic, and a search can be stopped only by ending the process that it runs in.
        try:
            command, job = [sys.executable, "-I", "-S", "-c", _SEARCH], json.dumps([pattern, text]).encode()
            done = subprocess.run(command, input=job, capture_output=True, timeout=_SECONDS_ALLOWED, check=True)
        except subprocess.TimeoutExpired:
            raise NoVerdict("A pattern took too long on this text.") from None
        except (OSError, subprocess.CalledProcessError):
            raise NoVerdict("The search for a pattern failed.") from None
        return [(start, end) for start, end in json.loads(done.stdout)]

    def _max_ways(self, pattern: str, length: int) -> float:
        """A bound on the ways to try the pattern at one place."""
        ways = 1
        for kind, detail in _nodes(self._trees[pattern]):
            if kind == "BRANCH":
                ways *= len(detail[1])
            elif kind.endswith("_REPEAT"):
                least, most, body = detail
                if most > 1 and any(inner == "BRANCH" or inner in _REPEATS for inner, _ in _nodes(body)):
                    return math.inf if length else 1
                ways *= min(most - least, length) + 1
        return ways
