"""Finds the files that a command runs as code, also within the line that it gives a shell."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from string import Template

from runner.tools.command_checks import TAKES_A_VALUE, WRAPPERS_OWN, is_shell, runs_a_script

_LINE_FOLLOWS = re.compile(r"-[a-z]*c|/c|-command", re.IGNORECASE)
_SUBSTITUTION = re.compile(r"\$\(([^)]*)\)|`([^`]*)`")
_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.DOTALL)
# The shell's own words that a command follows.
_KEYWORDS = {".", "source", "exec", "if", "then", "elif", "else", "while", "until", "do", "{", "!"}


def scripts_of(command: Sequence[str], folder: str = "") -> Iterator[str]:
    """Paths as they are written. Some may be no files, such as that of a program on the PATH."""
    program = ""
    for previous, word in pairwise(["", *command]):
        if is_shell(program) and _LINE_FOLLOWS.fullmatch(previous):
            yield from _scripts_in_line(word, folder)
            return
        if previous in TAKES_A_VALUE or WRAPPERS_OWN.fullmatch(word) or word in _KEYWORDS or word.lower() == "/c":
            continue
        yield os.path.join(folder, word.replace(".", "/") + ".py" if previous == "-m" else word)
        if not runs_a_script(program := word):
            return


def _scripts_in_line(line: str, folder: str) -> Iterator[str]:
    for found in _SUBSTITUTION.finditer(line):
        yield from _scripts_in_line(found[1] or found[2] or "", folder)
    variables = {"PWD": "."}
    for written in _commands_in(line):
        command = [Template(word).safe_substitute(variables) for word in written]
        variables |= {one[1]: one[2] for one in map(_ASSIGNMENT.fullmatch, command) if one}
        if command[:1] == ["cd"]:
            folder = os.path.join(folder, command[-1])
        else:
            yield from scripts_of(command, folder)


def _commands_in(line: str) -> list[list[str]]:
    """The words of each, without the files that its output goes to."""
    lexer = shlex.shlex(line.replace("\\\n", " ").replace("\n", ";"), posix=True, punctuation_chars=True)
    # A backslash may part the folders of a Windows path, and a comment no longer ends at its line.
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
    commands: list[list[str]] = [[]]
    # At a quote that is never closed.
    with suppress(ValueError):
        for word in lexer:
            if word.strip(lexer.punctuation_chars):
                commands[-1].append(word)
            elif ">" in word:
                next(lexer, None)
            elif word != "<":
                commands.append([])
    return commands
