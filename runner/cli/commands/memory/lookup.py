"""Finds the agent and the memory that a `memory` command is about."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

import click

from runner.build.checker import check
from runner.cli.arguments import agent_path, user_option, var_option
from runner.core.events import ignore
from runner.definitions.files import Files
from runner.definitions.problems import DefinitionError, errors_in
from runner.memory.builder import memory_of
from runner.memory.checks import memory_problems
from runner.memory.manager import AgentMemory
from runner.memory.settings import cognition_of, has_input_guardrails
from runner.memory.traces import Trace
from runner.plugin.feature import CheckContext
from runner.plugin.node import Node
from runner.plugin.overrides import Overrides
from runner.store.database import Database
from runner.store.location import open_store


def memory_options(function: Callable[..., Any]) -> Callable[..., Any]:
    seat = click.option("--seat", metavar="NAME", help="In an agency: a seat that has a memory of its own.")
    return click.argument("file")(user_option(var_option(seat(function))))


def agent_and_store(file: str, variables: dict[str, Any], *, create: bool = False) -> tuple[Node, Database]:
    """The chat model's key is not needed."""
    node = check(agent_path(file), Files(), Overrides(variables=variables), to_run=False).root
    return node, open_store(node.definition.root, node.definition.env, create=create)


def open_memory(
    file: str, variables: dict[str, Any], seat: str | None, *, embeds: bool = False, create: bool = False
) -> tuple[Node, AgentMemory]:
    root, store = agent_and_store(file, variables, create=create)
    if seat is not None and seat not in root.seats:
        raise click.UsageError(f"{file} has no seat called '{seat}'.")
    node = root if seat is None else root.seats[seat]
    if (
        seat is not None
        and (team := cognition_of(root.definition).memory)
        and team["shared"]
        and not has_input_guardrails(node.definition)
    ):
        raise click.ClickException("The seats of this agency share one memory. Leave out --seat.")
    if node.models is None:
        check(root.definition.path, Files(), Overrides(variables=variables), to_run=True)
    if embeds and (problems := errors_in(memory_problems(CheckContext(node, [], Overrides(), to_run=True)))):
        raise DefinitionError(problems)
    if (memory := memory_of(node, store, embeds=embeds)) is None:
        raise click.ClickException(f"{seat or file} has no memory of its own. Add  memory: true")
    return node, memory


def all_traces(memory: AgentMemory, user: str) -> list[Trace]:
    """Oldest first."""

    async def read() -> list[Trace]:
        manager = await memory.find(user, time.time(), ignore)
        return [trace async for trace in manager.everything()] if manager else []

    return sorted(asyncio.run(read()), key=lambda trace: trace.at)
