"""A seat's turn in a graph or a sequence: whether it runs, how often, and what comes of it."""

from bisect import insort
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Literal, NamedTuple, NoReturn

from runner.agencies.attempt import attempt, may_go_on, reason_of, value_of
from runner.agencies.for_each import answer_text, run_items, work_text
from runner.agencies.scopes import values_of
from runner.agencies.team import Seat, Team, TeamFailed, Work, with_work
from runner.core.events import Event, owner_notice
from runner.core.model import Failure
from runner.core.results import Result, SeatOutcome
from runner.core.text import count
from runner.definitions.expressions import EvaluationError
from runner.definitions.missing_values import SKIPPED, Failed
from runner.engine.delegation import SKIPPED as DECLINED
from runner.engine.halt import Halt

_DECLINED_NOTE = "(A person chose to skip this step.)"


class Outcome(NamedTuple):
    # `declined` is by a person. `failed` is a failure that the run goes on from.
    kind: Literal["completed", "skipped", "declined", "failed"]
    # What later seats are told.
    work: str = ""
    result: Result | None = None
    # Its text has gone out as the team's answer.
    is_streamed: bool = False


async def take_turn(team: Team, seat: Seat, work: Work, *, answers: bool) -> Outcome:
    """With `answers`, it is known to be the one seat that the team's answer comes from."""
    try:
        if (rules := seat.rules) and rules.when and not rules.filters_items and not _holds(team, seat):
            return skip(team, seat, f"Its condition does not hold: {rules.when.text}")
        return await (_for_each(team, seat, work) if rules and rules.for_each else _once(team, seat, work, answers))
    except TeamFailed as failure:
        _report(team, {"agent": seat.name, "status": failure.result.status, "reason": reason_of(failure.result)})
        raise
    except BaseException as error:
        _report(team, {"agent": seat.name, "status": error.status if isinstance(error, Halt) else "aborted"})
        raise


def skip(team: Team, seat: Seat, reason: str) -> Outcome:
    team.skipped.add(seat.name)
    _leave_out(team, seat, reason)
    return Outcome("skipped")


def will_be_skipped(team: Team, seat: Seat, has_finished: Callable[[str], bool]) -> bool:
    """Whether its condition is known not to hold, from the seats that `has_finished` accepts."""
    if not (rules := seat.rules) or not rules.when or rules.filters_items:
        return False
    try:
        return all(has_finished(name) for name in rules.when.names if name in team.places) and not _holds(team, seat)
    except TeamFailed:
        # It is reported when its turn comes, if it does.
        return False


def refuse_long_lists(team: Team) -> None:
    """Fails before any seat has run if a list that comes from no seat, such as an event's, is past its limit."""
    for seat in team.spec.seats:
        if not (seat.rules and seat.rules.for_each) or any(name in team.places for name in seat.rules.for_each.names):
            continue
        try:
            items = seat.rules.for_each.items(_values(team, seat))
        except EvaluationError:
            # Its condition may be there to cover this case.
            continue
        if (message := seat.rules.too_many(items or ())) and not will_be_skipped(team, seat, lambda name: False):
            _report(team, {"agent": seat.name, "status": "failed", "reason": message})
            _fail(team, seat, "maxItems", message)


async def _once(team: Team, seat: Seat, work: Work, answers: bool) -> Outcome:
    # What may yet fail and be passed over must not have gone out as the answer.
    streams = answers and not (seat.rules and seat.rules.continues_on_error)
    child = team.running[seat.name] = team.child_run(seat.name, answers=streams, structured=answers)
    result, told = await attempt(team, seat, child, with_work(team.task, work))
    del team.running[seat.name]
    if result.status == "completed":
        team.finished.append((seat.name, result.text))
        team.outputs[seat.name] = value_of(result)
        _report(team, {"agent": seat.name, "status": "completed"})
        return Outcome("completed", result.text, result, streams)
    if result.error and result.error.kind == DECLINED:
        team.answering = None
        _leave_out(team, seat, "A person chose to skip it.")
        return Outcome("declined", _DECLINED_NOTE)
    if not may_go_on(seat, result):
        raise TeamFailed.at(seat.name, result)
    reason = reason_of(result)
    team.outputs[seat.name] = Failed(error=told)
    _report(team, {"agent": seat.name, "status": "failed", "reason": reason})
    team.run.emit(owner_notice(f"{seat.name} failed, and the rest goes on. {reason}"))
    return Outcome("failed", f"(This step failed, so its work is missing: {told})", result)


async def _for_each(team: Team, seat: Seat, work: Work) -> Outcome:
    rules = seat.rules
    assert rules and rules.for_each
    values = _values(team, seat)
    try:
        items = rules.for_each.items(values)
    except EvaluationError as error:
        _fail(team, seat, "forEach", f"Its list ({rules.for_each.text}) cannot be worked out: {error}")
    if items is None:
        return skip(team, seat, f"Its list ({rules.for_each.text}) is from a seat that was skipped or failed.")
    if message := rules.too_many(items):
        _fail(team, seat, "maxItems", message)
    chosen = list(enumerate(items, 1))
    if rules.filters_items:
        chosen = [(at, item) for at, item in chosen if _holds(team, seat, values | {"item": item}, f" for item {at}")]
    results = await run_items(team, seat, chosen, work)
    team.outputs[seat.name] = [one.value for one in results]
    outcome: SeatOutcome = {"agent": seat.name, "status": "completed", "items": len(results)}
    if failed := [one for one in results if one.has_failed]:
        share = f"{len(failed):,} of {count(len(results), 'item')} failed"
        outcome["failedItems"] = [one.number for one in failed]
        outcome["reason"] = f"{share}. Item {failed[0].label}: {reason_of(failed[0].result)}"
        team.run.emit(owner_notice(f"{seat.name}: {outcome['reason']}"))
    _report(team, outcome)
    whole = replace(team.run.result("completed", "endTurn"), text=answer_text(results), parsed=team.outputs[seat.name])
    return Outcome("completed", work_text(results), replace(whole, model=results[0].result.model) if results else whole)


def _leave_out(team: Team, seat: Seat, reason: str) -> None:
    team.outputs[seat.name] = SKIPPED
    _report(team, {"agent": seat.name, "status": "skipped", "reason": reason})
    team.run.emit(Event("agent-skipped", {"agent": seat.name, "reason": reason}))


def _values(team: Team, seat: Seat) -> dict[str, Any]:
    assert seat.rules is not None
    return values_of(seat.rules.definition, replace(team.run, values=team.values))


def _holds(team: Team, seat: Seat, values: Mapping[str, Any] | None = None, about: str = "") -> bool:
    assert seat.rules and seat.rules.when
    try:
        return seat.rules.when.evaluate(values or _values(team, seat))
    except EvaluationError as error:
        _fail(team, seat, "condition", f"Its condition ({seat.rules.when.text}) cannot be worked out{about}: {error}")


def _fail(team: Team, seat: Seat, kind: str, message: str) -> NoReturn:
    raise TeamFailed.at(seat.name, team.run.result("failed", "error", Failure(kind, message))) from None


def _report(team: Team, outcome: SeatOutcome) -> None:
    insort(team.run.state.seat_outcomes, outcome, key=lambda one: team.places[one["agent"]])
