"""What the commands that work on a project's stored runs share."""

from pathlib import Path

import click

from runner.definitions.environment import environment_of
from runner.definitions.project import absolute, root_above
from runner.store.database import Database
from runner.store.location import open_store


def _here_or_in_group(context: click.Context, option: click.Parameter, is_given: bool) -> bool:
    """`runs --json show ID` means the same as `runs show ID --json`."""
    return is_given or bool(context.parent and context.parent.params.get("as_json"))


json_option = click.option("--json", "as_json", is_flag=True, callback=_here_or_in_group, help="Print JSON.")


def project_here(folder: Path | None = None, *, create: bool = False) -> tuple[Path, Database]:
    root = root_above(folder or absolute("."))
    return root, open_store(root, environment_of(root).values, create=create)


def count_memories(number: int) -> str:
    return f"{number:,} {'memory' if number == 1 else 'memories'}"
