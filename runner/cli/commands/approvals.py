"""`agentrun approvals`."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

import click

from runner.cli import exits
from runner.cli.delivery import deliver_outcome
from runner.cli.one_shot import answer_once
from runner.cli.project_store import json_option, project_here
from runner.cli.terminal.approval_prompt import typed_value
from runner.core.descriptions import describe_approval, describe_asker, describe_decision
from runner.core.errors import EXIT_CODES, InputError
from runner.core.principal import LOCAL_OWNER
from runner.core.text import strip_control_codes
from runner.definitions.problems import DefinitionError
from runner.runtime import run_lookup
from runner.runtime.host import AgentHost
from runner.store.approvals import Approvals
from runner.store.database import Database

_VIA = "command line"


def _decision_options(function: Callable[..., int]) -> Callable[..., int]:
    reason = click.option("--reason", default="", help="Why. The model is told the reason for a rejection.")
    by = click.option("--by", default="", metavar="NAME", help="Who decides. hitl.approvers and selfApproval need it.")
    shown = click.option(
        "--fingerprint", metavar="TEXT", help="Decide only if the request has this one. See list --json."
    )
    return reason(by(shown(json_option(function))))


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """See and decide what this project's runs are waiting for. Deciding carries the run on."""
    if context.invoked_subcommand is None:
        context.invoke(list_waiting, as_json=as_json)


@command.command("list")
@json_option
def list_waiting(as_json: bool) -> None:
    """Show what is waiting."""
    waiting = [approval.to_json() for approval in asyncio.run(Approvals(project_here()[1]).pending())]
    if as_json:
        exits.print_json(waiting)
        return
    for request in waiting:
        heading = f"{request['id']}  asked {request['askedAt'][:16].replace('T', ' ')}"
        print(strip_control_codes(f"{heading}\n{describe_approval(request)}\n{describe_asker(request)}\n"))
    exits.say("Decide with: agentrun approvals approve ID, or reject ID" if waiting else "Nothing is waiting.")


@command.command()
@click.argument("approval_id", metavar="ID")
@click.option("--set", "changes", multiple=True, metavar="NAME=VALUE", help="Change an argument first. Repeatable.")
@click.option(
    "--answer", metavar="TEXT", help="Give this answer in place of the agent's, or add this to a seat's task."
)
@_decision_options
def approve(approval_id: str, changes: tuple[str, ...], answer: str | None, **options: Any) -> int:
    """Approve a request, and print the run's result."""
    if not all("=" in change for change in changes):
        raise click.UsageError("--set takes NAME=VALUE, such as --set amount=40.")
    return _decide(approval_id, True, dict(change.split("=", 1) for change in changes), answer, **options)


@command.command()
@click.argument("approval_id", metavar="ID")
@_decision_options
def reject(approval_id: str, **options: Any) -> int:
    """Reject a request, and print the run's result."""
    return _decide(approval_id, False, {}, None, **options)


def _decide(
    approval_id: str,
    approved: bool,
    typed: dict[str, str],
    answer: str | None,
    *,
    reason: str,
    by: str,
    fingerprint: str | None,
    as_json: bool,
) -> int:
    root, store = project_here()
    approval = asyncio.run(run_lookup.find_undecided(store, approval_id))
    request, host, decider = approval.request, AgentHost(), LOCAL_OWNER.named(by.strip())
    record = asyncio.run(run_lookup.find_run(store, request["runId"]))
    changes = {name: typed_value(text, name, request) for name, text in typed.items()}
    decided = run_lookup.decision_on(request, approved, reason, changes, answer, fingerprint)
    try:
        agent = run_lookup.agent_of(record, root, shows_cost=as_json)
    except (InputError, DefinitionError):
        if approved:
            raise
        asyncio.run(host.reject_and_end(decider, _VIA, store, approval, decided))
        words = f"Rejected. {record.agent} cannot be loaded here, so the run has ended without an answer."
        return _without_answer(store, record.id, words, "blocked", as_json)
    conversation = host.conversation(agent, record.principal, record.session)
    work = partial(host.decide, decider, conversation, approval, decided, via=_VIA)
    try:
        code = answer_once(conversation, work, as_json=as_json)
    except run_lookup.RunTaken:
        words = f"Your decision counts. Another process has the run, and acts on it:  agentrun runs show {record.id}"
        return _without_answer(store, record.id, words, "waiting", as_json)
    if "origin" in record.input:
        code = deliver_outcome(conversation, code)
    if (stands := asyncio.run(Approvals(store).find(approval_id))) and stands.outcome:
        exits.say(strip_control_codes(f"{request['action']}: {describe_decision(stands.to_json())}"))
    return code


def _without_answer(store: Database, run_id: str, words: str, status: str, as_json: bool) -> int:
    exits.say(words)
    if as_json:
        result = asyncio.run(run_lookup.find_run(store, run_id)).result or {"runId": run_id}
        exits.print_json(result | {"status": status})
    return EXIT_CODES[status]
