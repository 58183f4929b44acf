"""`agentrun migrate`."""

import asyncio

import click

from runner.core.text import count
from runner.definitions.environment import environment_of
from runner.definitions.project import absolute, root_above
from runner.definitions.source import short_path
from runner.store.location import open_store, state_folder
from runner.store.postgres import PostgresDatabase
from runner.store.sqlite import SqliteDatabase
from runner.store.transfer import move


@click.command()
def command() -> None:
    """Copy this project's store into the empty PostgreSQL database that AGENTRUN_DATABASE_URL names."""
    root = root_above(absolute("."))
    env = environment_of(root).values
    folder, target = state_folder(root, env), open_store(root, env)
    if not isinstance(target, PostgresDatabase):
        raise click.ClickException("First add a line to .env, such as  AGENTRUN_DATABASE_URL=postgresql://HOST/NAME")
    if not (folder / "store.sqlite").is_file():
        raise click.ClickException(f"There is no store in {short_path(folder)}, so there is nothing to move.")
    moved = asyncio.run(move(SqliteDatabase(folder), target))
    print(f"Moved {count(moved['runs'], 'run')}, with the sessions, approvals, memories, links and audit trail.")
    advice = "Delete it once you are satisfied: forgetting a user does not reach it."
    print(f"{short_path(folder)} is no longer used. {advice}")
