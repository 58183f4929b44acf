"""`agentrun prompt`."""

from typing import Any

import click

from runner.build.checker import check
from runner.cli.arguments import agent_path, user_option, var_option
from runner.cli.exits import say
from runner.cli.prompt_text import prompts_of
from runner.definitions.files import Files
from runner.plugin.overrides import Overrides


@click.command()
@click.argument("file")
@user_option
@var_option
def command(file: str, user: str, variables: dict[str, Any]) -> None:
    """Show the system prompt exactly as it is sent."""
    checked = check(agent_path(file), Files(), Overrides(variables=variables), to_run=False, with_notes=True)
    for problem in checked.warnings:
        say(f"{problem}\n")
    if text := prompts_of(checked.definition, variables, user):
        print(text)
    else:
        say("This agent has no soul, name or instructions, so no system prompt is sent.")
