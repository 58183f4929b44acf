"""`agentrun restore`."""

import asyncio
import os
from pathlib import Path

import click

from runner.cli import exits
from runner.cli.commands.backup import dated_name, in_words
from runner.cli.terminal.approval_prompt import is_interactive
from runner.core.text import listing
from runner.definitions.environment import environment_of
from runner.definitions.project import absolute, root_above
from runner.definitions.source import short_path
from runner.store.backup import contents_of, is_empty, restore, revived_links
from runner.store.backup_file import open_backup
from runner.store.location import open_store, state_folder
from runner.store.sqlite import make_private_folder


@click.command()
@click.argument("written", metavar="PATH")
@click.option("--yes", is_flag=True, help="Do not ask before replacing what is stored.")
def command(written: str, yes: bool) -> int:
    """Put the backup at PATH in place of all that this project has stored. The server can go on running."""
    path, root = Path(os.path.expanduser(written)), root_above(absolute("."))
    if not path.is_file():
        why = "is a folder. Name the backup in it" if path.is_dir() else "does not exist"
        raise click.ClickException(f"{path} {why}.")
    if not any(root.glob("**/*.y*ml")):
        raise click.ClickException("There is no agent here. Run this in the folder of the project to restore.")
    env = environment_of(root).values
    store, folder = open_store(root, env), state_folder(root, env)
    make_private_folder(folder)
    with open_backup(path, folder) as backup:
        held = in_words(asyncio.run(contents_of(backup.store)))
        when = f", from {backup.made_at.astimezone():%Y-%m-%d %H:%M}," if backup.made_at else ""
        exits.say(f"The backup{when} has {held}.")
        old_copy = None if asyncio.run(is_empty(store)) else _unused_name(folder)
        if old_copy:
            exits.say(f"It replaces all that is stored now: {in_words(asyncio.run(contents_of(store)))}.")
            exits.say("What was approved, spent or erased since the backup is undone, so a tool could run again.")
            if revived := asyncio.run(revived_links(store, backup.store)):
                exits.say(f"Links that do not work now will work again, for {listing(revived)}.")
            if not yes and not is_interactive():
                raise click.ClickException("Nothing was changed. To go ahead, add --yes.")
            if not yes and not click.confirm("Restore it?", err=True):
                exits.say("Nothing was changed.")
                return 1
        asyncio.run(restore(store, backup.store, old_copy))
    asyncio.run(store.scrub(quickly=True))
    print(f"Restored {held}.")
    if old_copy:
        print(f"To undo this, run:  agentrun restore {short_path(old_copy)}")
        exits.say("Delete that file once you are satisfied: nothing else erases the words in it.")
    return 0


def _unused_name(folder: Path) -> Path:
    return folder / dated_name(f"before-restore-{os.urandom(2).hex()}")
