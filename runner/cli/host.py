"""What the commands that keep agents running share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from runner.cli.arguments import agent_paths
from runner.definitions.environment import Environment, environment_of
from runner.definitions.project import root_above
from runner.definitions.source import short_path
from runner.plugin.overrides import Overrides
from runner.runtime.project_host import ProjectHost
from runner.runtime.registry import AgentRegistry
from runner.store.location import open_store, state_folder


def address_file(root: Path) -> Path:
    """Where `serve` leaves its address for `invite`."""
    return state_folder(root, environment_of(root).values) / "server-address"


def open_host(
    written: Sequence[str],
    variables: dict[str, Any],
    max_runs: int,
    only_with: Sequence[str] = (),
    *,
    for_studio: bool = False,
) -> tuple[ProjectHost, Environment]:
    """The studio needs no working agent."""
    paths = agent_paths(written)
    roots = sorted({root_above(path if path.is_dir() else path.parent) for path in paths})
    if len(roots) > 1:
        raise click.UsageError(
            f"{short_path(roots[0])} and {short_path(roots[1])} are different projects. Serve each on its own."
        )
    environment = environment_of(roots[0])
    overrides = Overrides(
        variables=variables, is_served=not only_with, is_long_running=True, needs_chosen_model=for_studio
    )
    registry = AgentRegistry(paths, overrides, only_with)
    registry.scan()
    # One that waits for an MCP server is loaded once that answers.
    waiting = {path for path, (files, _) in registry.broken.items() if files.awaited}
    is_named_broken = (registry.broken.keys() - waiting) & set(paths)
    if not (only_with or for_studio) and (is_named_broken or not (registry.agents or waiting)):
        none_here = "There is no agent (.yaml) to serve. Go to your project's folder, or make one with  agentrun new"
        raise click.ClickException("Nothing was started." if registry.broken else none_here)
    return ProjectHost(roots[0], registry, open_store(roots[0], environment.values), max_runs), environment
