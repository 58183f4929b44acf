"""`agentrun graph`."""

from typing import Any

import click

from runner.build.checker import check
from runner.cli.arguments import agent_path, var_option
from runner.cli.exits import say
from runner.cli.mermaid import flowchart
from runner.definitions.files import Files
from runner.plugin.overrides import Overrides


@click.command()
@click.argument("file")
@var_option
def command(file: str, variables: dict[str, Any]) -> None:
    """Draw a team, or an agent and its tools, as a Mermaid flowchart."""
    checked = check(agent_path(file), Files(), Overrides(variables=variables), to_run=False)
    for problem in checked.warnings:
        say(f"{problem}\n")
    print(flowchart(checked.root))
