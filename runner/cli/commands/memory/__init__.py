"""`agentrun memory`."""

import click

from runner.cli.commands.memory.erasure import forget_
from runner.cli.commands.memory.import_export import export, import_
from runner.cli.commands.memory.inspection import list_, search


@click.group(commands=[list_, search, import_, export, forget_])
def command() -> None:
    """See, move and delete what an agent remembers of a user."""
