"""`agentrun diff`."""

import click

from runner.cli import exits
from runner.definitions.project import absolute, root_above
from runner.diff import output
from runner.diff.comparison import compare


@click.command()
@click.argument("rev", default="HEAD")
@click.option("--markdown", is_flag=True, help="Write it for a pull request.")
@click.option("--json", "as_json", is_flag=True, help="Print the changes as one JSON object.")
def command(rev: str, markdown: bool, as_json: bool) -> None:
    """Say in plain words how the project's agents differ from REV, new powers first.

    REV is a branch, a tag or a commit. With none, it is the last commit. This needs no key, and runs and changes
    nothing.
    """
    if markdown and as_json:
        raise click.UsageError("Choose one of --markdown and --json.")
    report = compare(root_above(absolute(".")), rev)
    if as_json:
        exits.print_json(output.as_json(report))
    else:
        print(output.as_markdown(report) if markdown else output.as_text(report))
