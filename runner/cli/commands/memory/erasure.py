"""`agentrun memory forget`."""

import asyncio
import time
from typing import Any

import click

from runner.cli import exits
from runner.cli.commands.memory.lookup import agent_and_store, all_traces, memory_options, open_memory
from runner.cli.project_store import count_memories
from runner.cli.terminal.approval_prompt import is_interactive
from runner.core.events import ignore
from runner.core.text import count, listing
from runner.memory.manager import AgentMemory
from runner.store.approvals import Approvals
from runner.store.drafts import DraftStore
from runner.store.erasure import data_about, forget, is_known
from runner.store.invites import Invites
from runner.store.location import state_folder


@click.command("forget")
@memory_options
@click.option(
    "--only", type=int, multiple=True, metavar="N", help="Delete just this memory, by its number in the list."
)
@click.option("--yes", is_flag=True, help="Do not ask first.")
@click.pass_context
def forget_(
    context: click.Context,
    file: str,
    user: str,
    variables: dict[str, Any],
    seat: str | None,
    only: tuple[int, ...],
    yes: bool,
) -> None:
    """Delete a user's memories, sessions and runs, with every agent of this project. It cannot be undone."""
    if only:
        _forget_some(open_memory(file, variables, seat)[1], user, set(only))
        return
    if seat or context.get_parameter_source("user") is click.core.ParameterSource.DEFAULT:
        raise click.UsageError(
            'Say who with --user ID, and name no seat. For what was said without a user, write --user ""'
        )
    node, store = agent_and_store(file, variables)
    held = asyncio.run(data_about(store, user))
    what = listing([count_memories(held.memories), count(held.sessions, "session"), count(held.runs, "run")])
    if any(held) and is_interactive() and not yes:
        click.confirm(f"Delete {what} of '{user}' for good?", abort=True, err=True)
    if had_link := asyncio.run(Invites(store).revoke(user)):
        exits.say(f"The link of {user} no longer works.")
    has_decided = bool(asyncio.run(Approvals(store).without_decider(user)))
    was_known = asyncio.run(is_known(store, user))
    # Also for nobody: an earlier try may have been cut off before it had cleaned the store's files.
    asyncio.run(forget(store, user))
    DraftStore(state_folder(node.definition.root, node.definition.env), user).delete_all()
    if was_known or has_decided:
        said = [f"Deleted {what}."] * any(held) + [f"The name {user} is no longer on their decisions."] * has_decided
        exits.say(" ".join(said) or f"Deleted what was left of '{user}' in usage and other records.")
    elif not had_link and asyncio.run(is_known(store, None)):
        raise click.ClickException(
            f"Nothing was found about '{user}', so nothing was deleted. Letter case matters in an id, and one from a "
            "channel starts with its name, as in slack:U123. To see who has run what, run  agentrun runs --json"
        )
    elif not had_link:
        exits.say("Nothing was found: this project has stored nothing about anyone.")


def _forget_some(memory: AgentMemory, user: str, numbers: set[int]) -> None:
    traces = all_traces(memory, user)
    if unknown := numbers - {trace.number for trace in traces}:
        raise click.ClickException(f"There is no memory number {min(unknown)}, so nothing was deleted.")
    # The answer to a message, and a summary of it, would say it again.
    turns = {
        trace.origin.partition("/")[0]
        for trace in traces
        if trace.number in numbers and trace.source == "user_statement"
    }
    numbers |= {one.number for one in traces if one.origin.partition("/")[0] in turns or numbers & set(one.made_from)}

    async def delete() -> None:
        await (await memory.open(user, time.time(), ignore)).stored.delete(numbers)

    asyncio.run(delete())
    exits.say(f"Deleted number {listing(map(str, sorted(numbers)))}. Sessions and runs stay as they are.")
