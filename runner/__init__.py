"""Run AI agents that are written in YAML and Markdown. Only what `__all__` lists is public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from runner import catalog
    from runner.api.agent import Agent, Session, load
    from runner.api.model import Model
    from runner.core.events import Event
    from runner.core.results import Result
    from runner.definitions.problems import DefinitionError
    from runner.models.name_resolution import set_default_provider

__all__ = ["Agent", "DefinitionError", "Event", "Model", "Result", "Session", "catalog", "load", "set_default_provider"]

# Imported on use, so that the command line pays only for what it runs.
_HOMES = {
    "DefinitionError": "definitions.problems",
    "Event": "core.events",
    "Model": "api.model",
    "Result": "core.results",
    "set_default_provider": "models.name_resolution",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'runner' has no attribute '{name}'")
    if name == "catalog":
        return import_module("runner.catalog")
    return getattr(import_module(f"runner.{_HOMES.get(name, 'api.agent')}"), name)
