"""`agentrun approvals`."""

import asyncio
from functools import partial

import click

from runner.cli import exits
from runner.cli.one_shot import answer_once
from runner.cli.project_store import json_option, project_here
from runner.cli.terminal.approval_prompt import typed_value
from runner.core.principal import LOCAL_OWNER
from runner.core.text import describe_approval, strip_control_codes
from runner.runtime import run_lookup
from runner.runtime.host import AgentHost
from runner.store.approvals import Approvals

_reason_option = click.option("--reason", default="", help="Why. The model is told the reason for a rejection.")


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
        print(
            strip_control_codes(
                f"{request['id']}  asked {request['askedAt'][:16].replace('T', ' ')}\n{describe_approval(request)}\n"
            )
        )
    exits.say("Decide with: agentrun approvals approve ID, or reject ID" if waiting else "Nothing is waiting.")


@command.command()
@click.argument("approval_id", metavar="ID")
@click.option("--set", "changes", multiple=True, metavar="NAME=VALUE", help="Change an argument first. Repeatable.")
@click.option(
    "--answer", metavar="TEXT", help="Give this answer in place of the agent's, or add this to a seat's task."
)
@_reason_option
@json_option
def approve(approval_id: str, changes: tuple[str, ...], answer: str | None, reason: str, as_json: bool) -> int:
    """Approve a request, and print the run's result."""
    if not all("=" in change for change in changes):
        raise click.UsageError("--set takes NAME=VALUE, such as --set amount=40.")
    return _decide(approval_id, True, reason, dict(change.split("=", 1) for change in changes), answer, as_json)


@command.command()
@click.argument("approval_id", metavar="ID")
@_reason_option
@json_option
def reject(approval_id: str, reason: str, as_json: bool) -> int:
    """Reject a request, and print the run's result."""
    return _decide(approval_id, False, reason, {}, None, as_json)


def _decide(
    approval_id: str, approved: bool, reason: str, typed: dict[str, str], answer: str | None, as_json: bool
) -> int:
    root, store = project_here()
    approval = asyncio.run(run_lookup.find_undecided(store, approval_id))
    request = approval.request
    record = asyncio.run(run_lookup.find_run(store, request["runId"]))
    changes = {name: typed_value(text, name, request) for name, text in typed.items()}
    decided = run_lookup.decision_on(request, approved, reason, changes, answer)
    host, agent = AgentHost(), run_lookup.agent_of(record, root, shows_cost=as_json)
    conversation = host.conversation(agent, record.principal, record.session)
    return answer_once(
        conversation, partial(host.decide, LOCAL_OWNER, conversation, approval, decided), as_json=as_json
    )
