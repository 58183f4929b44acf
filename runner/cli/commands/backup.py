"""`agentrun backup`."""

import asyncio
import datetime
import os
from pathlib import Path

import click

from runner.cli import exits
from runner.cli.project_store import count_memories, project_here
from runner.core.errors import AgentrunError
from runner.core.text import count, listing
from runner.store.backup import Contents, back_up, contents_of, is_empty
from runner.store.backup_file import looks_like_backup


def in_words(held: Contents) -> str:
    memories = count_memories(held.memories)
    return listing(
        [count(held.conversations, "conversation"), count(held.runs, "run"), memories, count(held.invites, "link")]
    )


def dated_name(start: str) -> str:
    return f"{start}-{datetime.datetime.now():%Y-%m-%d-%H%M%S}.backup"


@click.command()
@click.argument("written", metavar="PATH")
def command(written: str) -> None:
    """Save all that this project has stored in the file PATH, or in a dated file in that folder.

    The server can go on running. Your agents' files and .env are not in it.
    """
    root, store = project_here()
    path = Path(os.path.expanduser(written))
    if path.is_dir() or written.endswith(("/", os.sep)):
        path /= dated_name("agentrun")
    if not path.parent.is_dir():
        raise click.ClickException(f"There is no folder called {path.parent}. Make it first.")
    if path.exists() and not (path.is_file() and (not path.stat().st_size or looks_like_backup(path))):
        raise click.ClickException(f"{path} exists and is not a backup, so it was left alone. Choose another name.")
    if asyncio.run(is_empty(store)):
        # From the wrong folder, an empty backup would take the place of a good one.
        raise click.ClickException(
            f"Nothing is stored for {root}, so no backup was made. Is that your project's folder?"
        )
    is_replacing = path.exists() and path.stat().st_size > 0
    try:
        asyncio.run(back_up(store, path.resolve()))
    except OSError as error:
        raise AgentrunError(f"{path} could not be written: {error.strerror}.") from None
    print(f"Saved {in_words(asyncio.run(contents_of(store)))} in {path} ({path.stat().st_size / 1e6:,.2f} MB).")
    if is_replacing:
        exits.say("It took the place of the earlier backup of that name. To keep each one, name a folder instead.")
    elif not path.suffix:
        exits.say(f"{path} is a file, which the next backup there replaces. To keep each one, name a folder instead.")
    exits.say("It holds what people said, and is not encrypted. Keep it somewhere private, and out of git.")
