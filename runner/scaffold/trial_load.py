"""Loads files in a scratch project, since only the loader knows what is valid."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from runner.build.project_files import problems_in
from runner.definitions.problems import Problem
from runner.scaffold.new_files import create


def problems_of(files: Mapping[str, str | bytes], agent: str) -> list[Problem]:
    """The agent's problems, with paths that start from the project's root."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve()
        create({root / path: content for path, content in files.items()})
        return [_relative(problem, root) for problem in problems_in(root / agent, {})]


def _relative(problem: Problem, root: Path) -> Problem:
    source, prefix = problem.place.source, f"{root.as_posix()}/"
    place = replace(problem.place, source=replace(source, path=Path(source.path.as_posix().removeprefix(prefix))))
    message, hint = problem.message.replace(prefix, ""), problem.hint.replace(prefix, "")
    return replace(problem, place=place, message=message, hint=hint, fix=None)
