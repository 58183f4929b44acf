"""`agentrun runs`."""

import asyncio
import datetime
import json

import click

from runner.audit.verification import verify_store
from runner.cli import exits
from runner.cli.project_store import json_option, project_here
from runner.cli.run_report import spend_in_words, steps_in_words, version_in_words
from runner.core.descriptions import describe_decision
from runner.core.messages import Json
from runner.core.origin import describe_origin, origin_fields
from runner.core.text import count, shorten, strip_control_codes
from runner.runtime.run_lookup import find_run
from runner.runtime.spend_report import is_paid_call, priced_steps, spend_in
from runner.store.approvals import Approvals
from runner.store.batches import prune_batches
from runner.store.conversations import prune_conversations
from runner.store.runs import RunRecord, Runs
from runner.store.trail import Trail


def _summary(run: RunRecord) -> Json:
    who = {"agent": run.agent, "user": run.user, "session": run.session}
    return {
        "runId": run.id,
        "status": run.shown_status,
        "startedAt": run.started_at.isoformat(timespec="seconds"),
        **who,
        "message": run.input["message"],
        **origin_fields(run.input.get("origin")),
    }


@click.group(invoke_without_command=True)
@click.option(
    "--last", default=20, type=click.IntRange(min=0), show_default=True, help="How many finished runs to list."
)
@json_option
@click.pass_context
def command(context: click.Context, last: int, as_json: bool) -> None:
    """List this project's newest runs, and all that are unfinished."""
    if context.invoked_subcommand:
        return
    runs = [_summary(run) for run in asyncio.run(Runs(project_here()[1]).newest(last))]
    if as_json:
        exits.print_json(runs)
    elif not runs:
        exits.say("This project has no runs yet.")
    for run in () if as_json else runs:
        when = run["startedAt"][:16].replace("T", " ")
        origin = f"{describe_origin(run['origin'])}  " if "origin" in run else ""
        print(
            strip_control_codes(
                f"{run['runId']}  {when}  {run['status']:11}  {run['agent']}  {origin}{shorten(run['message'], 40)}"
            )
        )


@command.command()
@click.argument("run_id", metavar="ID")
@json_option
def show(run_id: str, as_json: bool) -> None:
    """Explain one run, step by step."""
    store = project_here()[1]
    run = asyncio.run(find_run(store, run_id))
    steps = asyncio.run(priced_steps(store, run.id))
    approvals: list[Json] = [
        one.to_json() | {"decision": one.decision} for one in asyncio.run(Approvals(store).of_run(run.id))
    ]
    shown: Json = (run.result or {"definition": run.definition}) | _summary(run) | {"approvals": approvals}
    if as_json:
        exits.print_json(shown | {"steps": steps, "spent": spend_in(steps).to_json()})
        return
    facts = {name.capitalize(): shown.get(name) for name in ("status", "agent", "user", "session", "model")}
    facts |= {"Started": shown["startedAt"][:19].replace("T", " "), "Version": version_in_words(run.definition)}
    facts["From"] = "origin" in shown and f"the {describe_origin(shown['origin'])}"
    facts["Message"] = shorten(shown["message"], 200)
    calls = list(filter(is_paid_call, steps))
    after = {
        "Spent": calls and f"{count(len(calls), 'model call')}, {spend_in_words(spend_in(calls))}",
        "Waiting": ", ".join(f"{one['id']} for {one['action']}" for one in approvals if one["decision"] is None),
        "Problem": shown.get("error", {}).get("message"),
    }
    parts = [_labelled(facts), steps_in_words(steps) if steps else [], _skipped(shown.get("path", []))]
    parts += [*map(_decision, approvals), _labelled(after), [shown.get("text", "")]]
    print(strip_control_codes("\n\n".join(filter(None, map("\n".join, parts)))))


def _skipped(path: list[Json]) -> list[str]:
    return [f"{one['agent']} was skipped. {one.get('reason', '')}" for one in path if one["status"] == "skipped"]


def _decision(approval: Json) -> list[str]:
    if not (decided := approval["decision"]):
        return []
    changes = decided.get("modifications", {})
    facts = {
        "Request": f"{approval['id']} for {approval['action']}",
        "Decision": describe_decision(approval),
        "When": approval["decidedAt"][:19].replace("T", " "),
        "From": approval.get("decidedVia"),
        "Reason": shorten(decided.get("reason", ""), 500),
        "Edit": changes and json.dumps(changes.get("toolArgs", changes), ensure_ascii=False),
    }
    return _labelled(facts)


def _labelled(facts: Json) -> list[str]:
    return [f"{name:10}{value}" for name, value in facts.items() if value]


@command.command()
@click.option("--days", default=30, type=click.IntRange(0, 36500), show_default=True, help="Keep this many days' runs.")
@click.option("--conversations", is_flag=True, help="Also delete conversations that have not been used for that long.")
def prune(days: int, conversations: bool) -> int:
    """Delete old finished runs, with their approvals, and old audit events.

    Conversations, memories, usage and unfinished runs stay.
    """
    store, before = project_here()[1], datetime.datetime.now().astimezone() - datetime.timedelta(days)
    trail = Trail(store)
    # Pruning must not be a way to get rid of the evidence.
    if is_damaged := bool(asyncio.run(verify_store(trail)).problems):
        exits.say("The audit trail has been changed, so all of it is kept. To see how, run  agentrun audit verify")
    else:
        asyncio.run(trail.prune(int(before.timestamp() * 1000)))
    print(f"Deleted {count(asyncio.run(Runs(store).prune(before, keep_audited=is_damaged)), 'run')}.")
    if conversations:
        print(f"Deleted {count(asyncio.run(prune_conversations(store, before.isoformat())), 'conversation')}.")
    else:
        exits.say(
            "Conversations stay, with all that was said in them. To delete those that have not been used for "
            f"{count(days, 'day')} too, run  agentrun runs prune --days {days} --conversations"
        )
    asyncio.run(prune_batches(store, before.timestamp()))
    asyncio.run(store.scrub())
    return int(is_damaged)
