"""`agentrun prompt`."""

import datetime
from collections.abc import Iterator, Mapping
from typing import Any

import click

from runner.build.checker import check
from runner.cli.arguments import agent_path, user_option, var_option
from runner.cli.exits import say
from runner.definitions.files import Files
from runner.definitions.loader import Definition
from runner.plugin.overrides import Overrides


def prompts_of(definition: Definition, variables: Mapping[str, Any], user: str) -> str:
    """A lone agent's system prompt, or each of an agency's under a heading."""
    today = datetime.date.today()

    def sections(one: Definition) -> Iterator[str]:
        text, name = one.prompt.render(variables, user, today), "/".join(part or "chair" for part in one.seat)
        if not one.seats:
            yield f"=== Seat: {name} ===\n{text or '(No system prompt is sent.)'}"
        elif text:
            yield f"=== Agency: {name or one.name} ===\n{text}"
        for seat in filter(None, (*one.seats.values(), one.chair)):
            yield from sections(seat)

    return "\n\n".join(sections(definition)) if definition.seats else definition.prompt.render(variables, user, today)


@click.command()
@click.argument("file")
@user_option
@var_option
def command(file: str, user: str, variables: dict[str, Any]) -> None:
    """Show the system prompt exactly as it is sent."""
    checked = check(agent_path(file), Files(), Overrides(variables=variables), to_run=False)
    for problem in checked.warnings:
        say(f"{problem}\n")
    if text := prompts_of(checked.definition, variables, user):
        print(text)
    else:
        say("This agent has no soul, name or instructions, so no system prompt is sent.")
