"""`agentrun studio`."""

import threading
import webbrowser
from contextlib import suppress

import click

from runner.cli.commands.serve import DEFAULT_PORT, StudioLaunch, run_server
from runner.definitions.project import absolute
from runner.scaffold.plan import ScaffoldError, root_for


@click.command()
@click.argument("folder", required=False)
@click.option("--port", type=click.IntRange(0, 65535), help=f"Normally {DEFAULT_PORT}, or the next one that is free.")
@click.option("--no-browser", is_flag=True, help="Only print the link.")
def command(folder: str | None, port: int | None, no_browser: bool) -> None:
    """Open the project in FOLDER in your browser, to make, try and change agents. With no FOLDER, the current one.

    The folder may be empty, and is made if it does not exist. Only this computer can reach the page.
    """
    if folder and absolute(folder).is_file() and absolute(folder).suffix.lower() in (".yaml", ".yml"):
        folder = str(absolute(folder).parent)
    try:
        root = root_for(folder)
        if not root.exists():
            # With agents/ it is a project of its own, even inside another.
            (root / "agents").mkdir(parents=True)
    except ScaffoldError as refusal:
        raise click.UsageError(str(refusal).replace("agentrun new", "agentrun studio")) from None
    except OSError as error:
        raise click.ClickException(f"That folder cannot be made: {error.strerror}.") from None

    def open_link(link: str) -> None:
        if not no_browser:
            # Some browsers are waited for until they close.
            threading.Thread(target=_open_browser, args=(link,), daemon=True).start()

    launch = StudioLaunch(may_move=port is None, open_link=open_link)
    run_server((str(root),), DEFAULT_PORT if port is None else port, edit=True, studio=launch)


def _open_browser(link: str) -> None:
    with suppress(webbrowser.Error, OSError):
        if webbrowser.open(link):
            return
    click.echo("No browser could be opened. Copy the link above into one.", err=True)
