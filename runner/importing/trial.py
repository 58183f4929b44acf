"""Loads files in a scratch project, since only the loader knows what is valid."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from runner.build.project_files import problems_in
from runner.core.messages import Json
from runner.definitions.problems import Problem
from runner.definitions.yaml.writer import Layout
from runner.scaffold.new_files import create


def as_yaml(settings: Json) -> str:
    """An agent's file in which `${NAME}` is text."""
    entries = ("\n".join(Layout().entry(key, _escaped(value), 0)) for key, value in settings.items())
    return "\n\n".join(entries) + "\n"


def _escaped(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_escaped(item) for item in value]
    return value.replace("${", "$${") if isinstance(value, str) else value


def problems_of(files: Mapping[str, bytes], agent: str) -> list[Problem]:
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


def problems_of_settings(settings: Json, files: Mapping[str, bytes] | None = None) -> list[Problem]:
    agent = as_yaml({"instructions": "Answer.", **settings}).encode()
    return problems_of({**(files or {}), "agents/trial.yaml": agent}, "agents/trial.yaml")
