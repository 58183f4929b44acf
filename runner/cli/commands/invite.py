"""`agentrun invite`."""

import asyncio
import datetime
from pathlib import Path

import click

from runner.cli import exits
from runner.cli.commands.serve import DEFAULT_PORT, public_url
from runner.cli.host import address_file
from runner.cli.project_store import project_here
from runner.core.principal import RIGHTS
from runner.core.text import listing, nearest
from runner.store.invites import Invites


def _rights(context: click.Context, option: click.Parameter, given: str) -> list[str]:
    chosen = {click.Choice(RIGHTS, False).convert(word.strip(), option, context) for word in given.split(",")}
    return [right for right in RIGHTS if right in chosen]


@click.command()
@click.argument("name", required=False)
@click.option("--rights", default="chat", callback=_rights, help="Any of chat,approve,edit,review. [default: chat]")
@click.option("--agents", metavar="A,B", help="Limit the link to these agents. [default: all]")
@click.option("--url", callback=public_url, help="The address of the server. [default: where it was last started]")
@click.option("--revoke", is_flag=True, help="Stop this person's link from working, at once.")
def command(name: str | None, rights: list[str], agents: str | None, url: str | None, revoke: bool) -> None:
    """Make a personal link to the server, in place of any that NAME had. With no NAME, list who has one."""
    root, store = project_here(create=bool(name) and not revoke)
    invites = Invites(store)
    if name is None and not revoke and agents is None:
        for one in (everyone := asyncio.run(invites.all())):
            only = f"  only {','.join(one.agents)}" if one.agents else ""
            print(f"{one.name}  {','.join(one.rights)}  since {datetime.date.fromtimestamp(one.made_at)}{only}")
        if not everyone:
            exits.say("Nobody has a link. Make one with:  agentrun invite NAME")
    elif not name or name != name.strip() or not name.isprintable() or len(name) > 200:
        raise click.UsageError("Give a name, such as  ann  or  ann@example.com")
    elif revoke:
        if not asyncio.run(invites.revoke(name)):
            raise click.ClickException(f"'{name}' has no link. To see who has one, run:  agentrun invite")
        exits.say(f"The link of {name} no longer works.")
    elif not any(root.glob("**/*.y*ml")):
        raise click.ClickException("There is no agent here. Run this in the folder of the project that you serve.")
    else:
        limit = None if agents is None else _agents(root, agents)
        earlier = {one.name: one for one in asyncio.run(invites.all())}
        print(f"{url or _last_address(root)}/?token={asyncio.run(invites.make(name, rights, limit))}")
        scope = f", for {listing(limit)} only" if limit else ""
        exits.say(f"With this link, {name} may {listing(rights)}{scope}. It is shown only now. Send it privately.")
        if name in earlier:
            exits.say(f"The earlier link, with which {name} could {listing(earlier[name].rights)}, no longer works.")
            if not limit and (before := earlier[name].agents):
                exits.say(f"That one was limited to {listing(before)}. This one is not, since --agents was left out.")
        elif alike := [other for other in earlier if other.casefold() == name.casefold()]:
            exits.say(f"'{alike[0]}' has a link too, which still works. Capital letters make it another person.")


def _agents(root: Path, given: str) -> list[str]:
    """The names that they are served under. A file may be given in place of its name."""
    from runner.build.project_files import files_to_check

    known = sorted({file.stem for file in files_to_check(root) if file.suffix.lower() != ".md"})
    words = [word.strip() for word in given.split(",") if word.strip()]
    names = [Path(word).stem if word.lower().endswith((".yaml", ".yml", ".json")) else word for word in words]
    choices = f"This project has {listing(known)}." if known else "This project has none."
    if not names:
        raise click.UsageError(f"--agents takes the names of agents, with commas between them. {choices}")
    for name in (name for name in names if name not in known):
        hint = next((f"Did you mean '{close}'?" for close in nearest(name, known)), choices)
        raise click.UsageError(f"There is no agent called '{name}'. {hint}")
    return sorted(set(names))


def _last_address(root: Path) -> str:
    try:
        return address_file(root).read_text(encoding="utf-8")
    except (OSError, ValueError):
        return f"http://127.0.0.1:{DEFAULT_PORT}"
