"""`agentrun import`."""

from itertools import groupby
from pathlib import Path

import click

from runner.cli.exits import print_json, say
from runner.cli.quoting import as_typed
from runner.core.errors import InputError
from runner.core.text import count
from runner.definitions.source import short_path
from runner.importing.plan import ImportPlan, plan_import
from runner.scaffold.plan import root_for

_MAX_LISTED = 3


@click.command()
@click.argument("source")
@click.option("--name", default="", metavar="NAME", help="What to call its files. Normally the source's own name.")
@click.option("--model", default="", metavar="ID", help="Use this model, as provider:name, in place of the source's.")
@click.option("--path", default="", metavar="PATH", help="Which file or folder within SOURCE, if it holds several.")
@click.option("--ref", default="", metavar="REF", help="The branch, tag or commit of a git address.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def command(source: str, name: str, model: str, path: str, ref: str, as_json: bool) -> None:
    """Turn SOURCE into an agent and a soul, in the project that you are in.

    SOURCE is a character card (JSON, PNG or CHARX), CrewAI's agents.yaml with tasks.yaml, a Markdown sub-agent, an
    OpenClaw workspace, a docker-agent file or a soul; or a folder or git address that holds one.

    It runs nothing from the source, grants no tools, overwrites nothing, and lists what it could not carry over.
    Importing a git address again shows what has changed there.
    """
    try:
        plan = plan_import(source, root_for(None), name=name, model=model, path=path, ref=ref)
    except InputError as refusal:
        raise InputError(f"{refusal}\nNothing was written.") from None
    plan.write()
    if as_json:
        print_json(plan.to_json())
    elif plan.earlier_commit:
        _print_changes(plan)
    else:
        _print_import(plan)


def _print_import(plan: ImportPlan) -> None:
    origin = f" from commit {plan.commit[:12]} of {plan.url}" if plan.commit else ""
    print(f"Imported {plan.kind}{origin}")
    for folder, group in groupby((plan.root / path for path in plan.files), lambda path: path.parent):
        paths = [short_path(path) for path in group]
        for line in paths if len(paths) <= _MAX_LISTED else [f"{short_path(folder)}/ ({count(len(paths), 'file')})"]:
            print(f"  {line}")
    reasons: dict[str, list[str]] = {}
    for what, why in plan.left_out:
        reasons.setdefault(why, []).append(what)
    print("\nNot carried over:" if reasons else "\nEverything was carried over.")
    for why, things in reasons.items():
        print("".join(f"  - {what}\n" for what in things) + f"      {why}")
    _print_notes(plan)
    for warning in plan.warnings:
        say(f"\n{warning}")
    print("\nRead the new files, since the model will follow what they say. To talk to the agent, type:")
    print(f"  agentrun {as_typed(Path(short_path(plan.root / plan.agent)))}")


def _print_notes(plan: ImportPlan) -> None:
    print(
        "".join(["\nGood to know:\n" * bool(plan.notes), *(f"  - {note}\n" for note in plan.notes)]), end="", flush=True
    )


def _print_changes(plan: ImportPlan) -> None:
    print(f"{short_path(plan.root / plan.agent)} was imported from commit {plan.earlier_commit[:12]} of {plan.url}")
    if not plan.changes:
        newer = f" The source is now at commit {plan.commit[:12]}." * (plan.commit != plan.earlier_commit)
        print(f"Nothing in it has changed since.{newer} Nothing was written.")
        return
    print(f"At commit {plan.commit[:12]}, this has changed:")
    for change in plan.changes:
        edited = ", and you have edited your copy" * change.edited
        print(f"\n{short_path(plan.root / change.path)}: {change.change}{edited}\n{change.diff}".rstrip())
    _print_notes(plan)
    print("\nNothing was written. Copy over what you want, or import this version beside yours with --name.")
