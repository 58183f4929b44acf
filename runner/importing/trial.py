"""Writes settings as an agent's file, and asks the loader what is wrong with them."""

from collections.abc import Mapping
from typing import Any

from runner.core.messages import Json
from runner.definitions.problems import Problem
from runner.definitions.yaml.writer import Layout
from runner.scaffold.trial_load import problems_of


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


def problems_of_settings(settings: Json, files: Mapping[str, bytes] | None = None) -> list[Problem]:
    agent = as_yaml({"instructions": "Answer.", **settings}).encode()
    return problems_of({**(files or {}), "agents/trial.yaml": agent}, "agents/trial.yaml")
