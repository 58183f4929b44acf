"""Arguments that several commands share."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from runner.cli.exits import say
from runner.core.bundled import bundled_root
from runner.core.text import listing, nearest


def _variables(context: click.Context, parameter: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    from runner.definitions.yaml.scalars import untyped

    variables = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals or not name.strip():
            raise click.UsageError(f"--var takes NAME=VALUE, such as --var shop=Fernleaf, but it got '{pair}'.")
        variables[name.strip()] = untyped(value)
    return variables


var_option = click.option(
    "--var", "variables", multiple=True, metavar="NAME=VALUE", callback=_variables, help="Set a variable. Repeatable."
)
user_option = click.option(
    "--user", default="", metavar="ID", help="Who is talking. Each has their own sessions and memories."
)


def queries_in(words: tuple[str, ...]) -> Iterable[str]:
    """The query on the command line or, for -, each line of standard input."""
    if words != ("-",):
        return [" ".join(words)]
    return (line.decode("utf-8-sig", "replace").strip() for line in sys.stdin.buffer)


def agent_path(written: str) -> Path:
    from runner.definitions.project import absolute

    path = absolute(written)
    if os.path.isdir(path):
        inside = sorted(os.path.join(written, name) for name in os.listdir(path) if name.endswith((".yaml", ".yml")))
        choices = f" Name one of its files: {listing(inside[:10], 'or')}." if inside else ""
        raise click.UsageError(f"{written} is a folder, not an agent's file.{choices}")
    if os.path.exists(path):
        return path
    example = bundled_root() / written
    if Path(written).parent == Path("agents") and not os.path.isdir("agents") and os.path.isfile(example):
        say(f"There is no {written} here, so this is the example of that name that comes with agentrun.")
        return example
    raise missing(written)


def agent_paths(written: Iterable[str]) -> list[Path]:
    """Agents' files and folders. With none, the whole project that the current folder is in."""
    from runner.definitions.project import absolute, root_above

    paths = [absolute(one) if absolute(one).is_dir() else agent_path(one) for one in written]
    return paths or [root_above(absolute("."))]


def output_path(written: str, option: str, *endings: str) -> Path:
    """A file to write, checked before any money is spent on what goes in it. Its folder is made."""
    from runner.definitions.project import absolute

    path = absolute(written)
    if path.suffix.lower() not in endings or path.is_dir():
        raise click.UsageError(f"{option} needs the name of a file that ends in {listing(endings, 'or')}")
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise click.ClickException(f"Nothing can be written in the folder of {written}.")
    return path


def missing(written: str) -> click.UsageError:
    path = Path(written)
    folders = [folder for folder in (path.parent, Path("agents")) if os.path.isdir(folder)]
    nearby = {name: (folder / name).as_posix() for folder in reversed(folders) for name in os.listdir(folder)}
    close = nearest(path.name, nearby, cutoff=0.8) or nearest(f"{path.name}.yaml", nearby, cutoff=0.8)
    return click.UsageError(f"There is no file {written}." + (f" Did you mean {nearby[close[0]]}?" if close else ""))
