"""The strategies in which every seat answers on its own, and the answers are combined."""

import asyncio
from dataclasses import replace
from typing import Any

from runner.agencies.model_pool import vendor_of
from runner.agencies.strategies import combine
from runner.agencies.team import Team, TeamFailed, labelled
from runner.core.events import Event, notice, owner_notice
from runner.core.model import Failure
from runner.core.results import Result
from runner.definitions.options import Panel
from runner.engine.halt import gather_or_halt

_COUNTED = {"minAgents": "seats", "minProviders": "providers", "minVendors": "vendors"}


async def parallel(team: Team) -> Result:
    return await combine(team, await _poll(team, {}, default_minimum=0))


async def panel(team: Team) -> Result:
    options = team.spec.options
    settings = options.get("panel", {})
    outputs = await _poll(team, settings, default_minimum=min(2, len(team.names)))
    if options.get("chair") is False:
        return team.answer_with(labelled(outputs))
    deadline_ms = settings.get("chairDeadlineMs", settings.get("seatDeadlineMs"))
    try:
        async with asyncio.timeout(deadline_ms and deadline_ms / 1000):
            result = await combine(team, outputs)
    except TimeoutError:
        failure = Failure("chairDeadlineMs", "The chair did not finish in time, so these are the seats' own answers.")
        team.answering = None
        result = replace(team.run.result("stopped", "aborted", failure), text=labelled(outputs))
    team.report["chair"] = {"status": result.status, "model": result.model}
    return result


async def _poll(team: Team, settings: Panel, *, default_minimum: int) -> list[tuple[str, str]]:
    """Runs every seat and returns the usable answers. Raises TeamFailed when there is no quorum."""
    slots = asyncio.Semaphore(settings.get("concurrency", len(team.names)))
    deadline_ms = settings.get("seatDeadlineMs")

    async def poll(name: str) -> tuple[str, Result | None]:
        if name not in team.seated:
            return "unseated", None
        try:
            async with slots, asyncio.timeout(deadline_ms and deadline_ms / 1000):
                result = await team.try_seat(name, team.task)
        except TimeoutError:
            return "timeout", None
        if result.status == "toolCalls":
            raise TeamFailed(result)
        if result.status == "completed":
            return "ok" if len(result.text.strip()) >= settings.get("minChars", 1) else "empty", result
        is_empty = result.error is not None and result.error.kind == "emptyReply"
        return "empty" if is_empty else "rejected" if result.status in ("blocked", "refused") else "error", result

    polled = dict(zip(team.names, await gather_or_halt([poll(name) for name in team.names]), strict=True))
    team.report["seats"] = [{"agent": name, "status": status} for name, (status, _) in polled.items()]
    for name, (status, result) in polled.items():
        if status != "ok":
            reason = result.error.message if result and result.error else f"Its status is {status}."
            team.run.emit(Event("error", {"agent": name, "kind": status, "message": reason}))
            team.run.emit(owner_notice(f"{name} is left out. {reason}"))
    answered = {name: result for name, (status, result) in polled.items() if status == "ok" and result}
    _check_quorum(team, answered, default_minimum)
    return [(name, result.text) for name, result in answered.items()]


def _check_quorum(team: Team, answered: dict[str, Result], default_minimum: int) -> None:
    wanted: dict[str, Any] = {"minAgents": default_minimum, **team.spec.options.get("quorum", {})}
    # After a failover, it is the model that answered that counts.
    vendors = {
        team.seated[name].vendor if one.model == team.seated[name].model else vendor_of(one.model)
        for name, one in answered.items()
    }
    got = {
        "minAgents": len(answered),
        "minProviders": len({one.model.partition(":")[0] for one in answered.values()}),
        "minVendors": len(vendors),
    }
    short = [
        f"{got[name]} of the {wanted[name]} {what} needed"
        for name, what in _COUNTED.items()
        if got[name] < wanted.get(name, 0)
    ]
    team.report["quorum"] = {"met": bool(answered) and not short} | {_COUNTED[name]: got[name] for name in got}
    message = f"Only {' and '.join(short)} answered." if answered else "No seat gave an answer."
    if not answered or (short and wanted.get("onShortfall", "error") == "error"):
        raise TeamFailed(team.run.result("failed", "error", Failure("quorum", message)))
    if short:
        team.run.emit(notice(f"{message} Going on with what there is."))
