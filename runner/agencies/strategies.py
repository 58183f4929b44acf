"""The strategies in which seats build on each other's work."""

import asyncio
from dataclasses import replace
from typing import NoReturn

from runner.agencies.team import Seat, Team, TeamFailed, joined, labelled, with_work
from runner.core.events import notice
from runner.core.messages import Json
from runner.core.model import Failure
from runner.core.results import Result
from runner.core.text import count
from runner.engine.delegation import delegating_tool
from runner.engine.halt import Halt, gather_or_halt
from runner.engine.tool import Tool
from runner.models.structured import read_answer

_SKIPPED_NOTE = "(A person chose to skip this step.)"
_REVIEW = {"approved": {"type": "boolean"}, "feedback": {"type": "string"}}
_REVIEW_SCHEMA = {"type": "object", "properties": _REVIEW, "required": ["approved"]}


def _fail_all_skipped(team: Team) -> NoReturn:
    failure = Failure("rejected", "Every seat that could answer was skipped.")
    raise TeamFailed(team.run.result("blocked", "endTurn", failure))


async def sequential(team: Team) -> Result:
    before: list[tuple[str, str]] = []
    result = None
    for name in team.names:
        result = await team.ask(name, with_work(team.task, before), answers=name == team.names[-1])
        before = [(name, result.text)] if result else before
    return result or (team.answer_with(before[0][1]) if before else _fail_all_skipped(team))


async def graph(team: Team) -> Result:
    seats, loop = team.spec.seats, asyncio.get_running_loop()
    needed = {name for seat in seats for name in seat.depends_on}
    ends = [seat.name for seat in seats if seat.name not in needed]
    # None stands for a seat that is waiting for approval, and so holds up those that depend on it.
    outputs: dict[str, asyncio.Future[str | None]] = {seat.name: loop.create_future() for seat in seats}

    async def work(seat: Seat) -> Result | None:
        output = None
        try:
            given = [(name, await asyncio.shield(outputs[name])) for name in seat.depends_on]
            ready = [(name, text) for name, text in given if text is not None]
            if len(ready) < len(given):
                raise Halt("waiting")
            result = await team.ask(seat.name, with_work(team.task, ready), answers=ends == [seat.name])
            output = result.text if result else _SKIPPED_NOTE
            return result
        finally:
            outputs[seat.name].set_result(output)

    results = dict(zip(team.names, await gather_or_halt([work(seat) for seat in seats]), strict=True))
    done = [(name, result) for name in ends if (result := results[name])]
    if not done:
        # As in a sequence, the work that the skipped seats would have built on stands.
        inputs = [name for seat in seats if seat.name in ends for name in seat.depends_on]
        before = {name: result.text for name in inputs if (result := results[name])}
        return team.answer_with(joined(before)) if before else _fail_all_skipped(team)
    if len(ends) == 1:
        return done[0][1]
    texts = [(name, result.text) for name, result in done]
    if team.run.output or team.spec.options.keys() & {"instructions", "soul"}:
        return await combine(team, texts)
    return team.answer_with(labelled(texts))


async def combine(team: Team, outputs: list[tuple[str, str]]) -> Result:
    request = (
        "Combine this work into one answer to the task. Keep what matters from each part, and say where they disagree."
    )
    child = team.child_run("chair" if team.spec.chair else "combiner")
    return await team.conclude(child, team.spec.chair or team.spec.lead, with_work(team.task, outputs, request))


async def debate(team: Team) -> Result:
    transcript: list[tuple[str, str]] = []
    for number in range(1, team.spec.options["maxRounds"] + 1):
        for name in team.names:
            request = (
                f"You are {name}. Answer the strongest point against your side, then add a new one, in about 150 words."
                if transcript
                else "You open a debate on this. Take a side, and give two to four reasons."
            )
            if result := await team.ask(name, with_work(team.task, transcript, request)):
                transcript.append((f"{name}, round {number}", result.text))
    if not transcript:
        _fail_all_skipped(team)
    request = (
        "Judge this debate. Name the winner, or call it a tie, and say why. Give each side's best point and what is "
        "still open. Add no arguments of your own."
    )
    return await team.conclude(team.child_run("judge"), team.spec.lead, with_work(team.task, transcript, request))


async def review_loop(team: Team) -> Result:
    writer, reviewer = team.names
    draft, approved, rounds = None, False, 0
    work: list[tuple[str, str]] = []
    while not approved and rounds < team.spec.options["maxRounds"]:
        request = "Write the draft again, dealing with the feedback. Give only the new draft." if work else ""
        if (revised := await team.ask(writer, with_work(team.task, work, request), structured=True)) is None:
            break
        draft, rounds = revised, rounds + 1
        request = 'Review the draft. Answer only with JSON: {"approved": true or false, "feedback": "what to change"}'
        review = await team.ask(reviewer, with_work(team.task, [("Draft", draft.text)], request))
        team.finished = [(writer, draft.text)]
        if review is None:
            break
        reading = read_answer(review.text, _REVIEW_SCHEMA)
        verdict: Json = {"approved": False} if reading.problems else reading.value
        approved = verdict["approved"]
        work = [("Your draft", draft.text), ("Feedback", verdict.get("feedback", review.text))]
    if draft is None:
        _fail_all_skipped(team)
    team.report["review"] = {"approved": approved, "rounds": rounds}
    if not approved:
        team.run.emit(notice(f"{reviewer} had not approved after {count(rounds, 'round')}. This is the latest draft."))
    return replace(team.answer_with(draft.text), parsed=draft.parsed, model=draft.model)


async def hierarchical(team: Team) -> Result:
    assert team.spec.manager is not None
    manager = team.child_run("manager")
    for seat in team.spec.seats:
        manager.add_tool(delegation_tool(team, seat.name, seat.about))
    if team.spec.add_manager_tools:
        team.spec.add_manager_tools(team, manager)
    return await team.conclude(manager, team.spec.manager, team.task)


def delegation_tool(team: Team, name: str, about: str) -> Tool:
    """The tool with which the manager hands a task to a member of `team.seated`."""
    description = f"Hand a task to {name}. {about}".strip()
    return delegating_tool(f"delegate_to_{name}", description, name, team.seated[name].runnable, team.finished.append)
