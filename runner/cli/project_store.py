"""What the commands that work on a project's stored runs share."""

import asyncio
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import click

from runner.definitions.environment import Environment
from runner.definitions.files import Files
from runner.definitions.project import absolute, root_above
from runner.store.database import Database
from runner.store.location import open_store

T = TypeVar("T")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def project_here(*, create: bool = False) -> tuple[Path, Database]:
    root = root_above(absolute("."))
    return root, open_store(root, Environment(root, Files(), [], must_be_set=False).values, create=create)


@contextmanager
def refusals() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise click.ClickException(str(error)) from None


def now(work: Coroutine[Any, Any, T]) -> T:
    with refusals():
        return asyncio.run(work)
