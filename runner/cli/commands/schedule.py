"""`agentrun schedule`."""

import asyncio
import datetime
import os
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import click

from runner.cli import exits
from runner.cli.arguments import agent_path, agent_paths, var_option
from runner.cli.project_store import json_option
from runner.core.errors import EXIT_CODES
from runner.core.events import Emit, Event
from runner.core.messages import Json
from runner.core.secrets import redact_json
from runner.core.text import count, shorten, strip_control_codes
from runner.definitions.files import Files
from runner.definitions.loader import Definition, read_definition
from runner.definitions.problems import DefinitionError, errors_in
from runner.definitions.source import short_path
from runner.frontend_settings import cron
from runner.frontend_settings.schedule import Schedule, schedules_of
from runner.plugin.overrides import Overrides
from runner.runtime.origin_notices import outcome_in_words
from runner.runtime.registry import AgentRegistry, ServedAgent
from runner.store.leases import is_held
from runner.store.location import open_store
from runner.store.runs import Runs

_NEXT_TIMES = 3


@click.group()
def command() -> None:
    """See when agents run by themselves, or run a schedule now."""


@command.command("list")
@click.argument("paths", nargs=-1, metavar="[PATH...]")
@json_option
def list_(paths: tuple[str, ...], as_json: bool) -> int:
    """Show each schedule's next times and how it last went. Without PATH, those of the whole project."""
    now, found, code = datetime.datetime.now(datetime.UTC), list[Json](), 0
    for definition in _definitions(paths):
        if isinstance(definition, DefinitionError):
            exits.say(f"{definition}\n")
            code = EXIT_CODES["invalid"]
        else:
            found += [asyncio.run(_summary(definition, one, now)) for one in schedules_of(definition)]
    if as_json:
        exits.print_json(found)
    elif found:
        print(strip_control_codes("\n\n".join(_in_words(one, now) for one in found)))
    elif not code:
        exits.say('No agent here has a schedule. To add one:\n  schedule: {cron: "0 9 * * *", message: Good morning.}')
    return code


def _definitions(written: Sequence[str]) -> Iterator[Definition | DefinitionError]:
    """The agents that have schedules, or what is wrong with their files."""
    from runner.build.checker import check

    for path in AgentRegistry(agent_paths(written), Overrides()).files():
        try:
            if "schedule" in read_definition(path, Files(), to_run=False, variables={}).written.entries:
                yield check(path, Files(), Overrides(), to_run=False)[0].definition
        except DefinitionError as error:
            yield DefinitionError(errors_in(error.problems))


async def _summary(definition: Definition, schedule: Schedule, now: datetime.datetime) -> Json:
    store = open_store(definition.root, definition.env, create=False)
    run, last = await Runs(store).last_of_schedule(definition.id, schedule.key), None
    if run:
        last = {"runId": run.id, "status": run.shown_status, "startedAt": run.started_at.isoformat(timespec="seconds")}
        if run.result and "error" in run.result and run.status != "running":
            last["error"] = run.result["error"]
    summary = {"agent": definition.id, "number": schedule.number, **schedule.settings, "timezone": schedule.zone}
    if schedule.is_known:
        times = islice(cron.times_after(schedule.cron, schedule.zone, now), _NEXT_TIMES)
        summary |= {"description": cron.in_words(schedule.cron), "next": [due.isoformat() for due in times]}
    summary |= {"last": last, "isServed": await is_held(store, f"schedule {definition.id}")}
    hidden: Json = redact_json(summary, definition.secrets)
    return hidden


def _in_words(summary: Json, now: datetime.datetime) -> str:
    zone, last = summary["timezone"], summary["last"]
    when = f"{summary['description']}, {zone} time" if "description" in summary else "Its time needs a variable set"
    facts = [("Message", shorten(summary["message"], 100))]
    facts += [("Goes to", f"{chat} on {kind}") for kind, chat in summary.get("deliverTo", {}).items()]
    facts += [("" if at else "Next", _time_in_words(due, zone, now)) for at, due in enumerate(summary.get("next", ()))]
    if last:
        started = _time_in_words(last["startedAt"], zone if "next" in summary else "UTC", now)
        has_ended_badly = last["status"] not in ("completed", "running", "interrupted", "aborted")
        facts += [("Last", f"{started}: {outcome_in_words(last) if has_ended_badly else last['status']}")]
        facts += [("", shorten(last["error"]["message"], 200))] if "error" in last else []
        facts += [("", f"agentrun runs show {last['runId']}")]
    else:
        facts += [("Last", "It has not run yet, or its runs have been deleted.")]
    lines = [f"{summary['agent']}, schedule {summary['number']}: {when}  ({summary['cron']})"]
    lines += [f"  {name:9}{text}" for name, text in facts]
    if not summary["isServed"]:
        lines.append("  Nothing is running that would start it. Keep  agentrun serve  or  agentrun worker  running.")
    return "\n".join(lines)


def _time_in_words(written: str, zone: str, now: datetime.datetime) -> str:
    from zoneinfo import ZoneInfo

    moment = datetime.datetime.fromisoformat(written).astimezone(ZoneInfo(zone))
    days = (moment.date() - now.astimezone(moment.tzinfo).date()).days
    day = {-1: "yesterday", 0: "today", 1: "tomorrow"}.get(days)
    day = day or (f"in {count(days, 'day')}" if days > 0 else f"{count(-days, 'day')} ago")
    clock = f"{moment:%H:%M:%S}".removesuffix(":00")
    return f"{moment:%A} {moment.day} {moment:%B %Y} at {clock} ({day})"


@command.command()
@click.argument("file")
@click.argument("which", required=False, metavar="[NUMBER]")
@var_option
@json_option
def run(file: str, which: str | None, variables: dict[str, Any], as_json: bool) -> int:
    """Run a schedule now, as the clock would, and deliver its answer. NUMBER, or a cron line, says which of several."""
    from runner.cli.delivery import deliver_outcome
    from runner.cli.one_shot import answer_once
    from runner.runtime.host import AgentHost
    from runner.workers.scheduler import run_schedule, scheduled_run
    from runner.workers.unattended_runs import UnattendedRuns

    agent = ServedAgent(agent_path(file), Overrides(variables=variables, shows_cost=True))
    for problem in agent.compiled.warnings:
        exits.say(f"{problem}\n")
    definition, unattended = agent.compiled.definition, UnattendedRuns(AgentHost())
    schedule = _chosen(definition, which)
    background = scheduled_run(agent.compiled.store, definition.id, agent, schedule, os.urandom(8).hex())
    conversation = background.conversation(unattended)

    async def work(emit: Emit) -> None:
        # The clock has nobody to ask, so a request for approval waits.
        conversation.prompt_approval = None
        result = await run_schedule(background.watched(conversation, emit), schedule, unattended)
        if conversation.last_result is None:
            conversation.last_result = background.failure(result["error"]["message"])
            emit(Event("final-output", result))

    code = answer_once(conversation, work, as_json=as_json)
    return deliver_outcome(conversation, code)


def _chosen(definition: Definition, which: str | None) -> Schedule:
    schedules, file = schedules_of(definition), short_path(definition.path)
    if not schedules:
        raise click.UsageError(f"{file} has no 'schedule'. To ask it something, run  agentrun {file} \"Hello\"")
    fitting = [one for one in schedules if which in (None, str(one.number), one.cron)]
    if len(fitting) == 1:
        return fitting[0]
    problem = f"has {len(fitting)} schedules" if fitting else f"has no schedule '{which}'"
    choices = (
        f"  {one.number}  {cron.in_words(one.cron)}: {shorten(one.settings['message'], 60)}" for one in schedules
    )
    example = f"Give the number of one, as in  agentrun schedule run {file} 1"
    raise click.UsageError("\n".join([f"{file} {problem}. {example}", *choices]))
