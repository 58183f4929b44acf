"""`validate --fix`: applies the corrections that can mean only one thing."""

import codecs
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from runner.definitions.problems import Fix, Problem
from runner.formats.atomic import write_atomic

# One correction can bring the next to light, such as a wrong value under a misspelt key.
_MAX_ROUNDS = 20


@dataclass(frozen=True)
class Change:
    path: Path
    fix: Fix


def fix_all(find_problems: Callable[[], list[Problem]]) -> tuple[list[Change], list[Problem]]:
    """Corrects a file. Returns what was changed, and the problems that are left."""
    changes: list[Change] = []
    problems = find_problems()
    for _ in range(_MAX_ROUNDS):
        by_file: dict[Path, list[Problem]] = {}
        for problem in problems:
            by_file.setdefault(problem.place.source.path, []).append(problem)
        made = [Change(path, fix) for path, found in by_file.items() for fix in _rewrite(path, _safe_fixes(found))]
        if not made:
            break
        changes += made
        problems = find_problems()
    return changes, problems


def _safe_fixes(problems: list[Problem]) -> list[Fix]:
    """The fixes to apply now. Syntax comes first, because until a file parses all else is a guess."""
    broken = [problem for problem in problems if problem.breaks_syntax]
    fixes = []
    for problem in broken or problems:
        if problem.fix and problem.fix.certain:
            fixes.append(problem.fix)
        elif broken:
            break
    return fixes


def _rewrite(path: Path, fixes: list[Fix]) -> list[Fix]:
    """Replaces lines and keeps every other byte, line endings and byte-order mark included."""
    if not fixes or not os.access(path, os.W_OK):
        return []
    original = path.read_bytes()
    mark = codecs.BOM_UTF8 if original.startswith(codecs.BOM_UTF8) else b""
    lines = original.removeprefix(mark).splitlines(keepends=True)
    applied = []
    for fix in fixes:
        line = lines[fix.line - 1] if fix.line <= len(lines) else b""
        text = line.rstrip(b"\r\n")
        # A line that has just been changed, here or in an editor, waits for the next round.
        if text == fix.before.encode() != fix.after.encode():
            lines[fix.line - 1] = fix.after.encode() + line[len(text) :]
            applied.append(fix)
    if applied:
        write_atomic(path, mark + b"".join(lines))
    return applied
