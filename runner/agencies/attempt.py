"""Runs a seat once, or on one item, and lets a failure pass where `onError` says so."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from runner.agencies.team import Seat, Team
from runner.core.messages import Json, Message
from runner.core.model import Failure
from runner.core.results import Result
from runner.core.serialization import encode
from runner.core.usage import Usage
from runner.definitions.expressions import reason_for
from runner.definitions.problems import DefinitionError
from runner.engine.delegation import SKIPPED, run_subagent
from runner.engine.model_call import charge
from runner.engine.run import Run, Runnable
from runner.engine.step_hash import hash_of

# They limit one reply, and are no budget.
_REPLY_LIMITS = ("maxSteps", "maxTokens")
_UNTOLD = "It gave no whole answer."


class Attempt(NamedTuple):
    result: Result
    # Why it failed, for the answer and for later seats, which could pass it on. Empty if it completed.
    reason: str


def reason_of(result: Result) -> str:
    """Why a seat gave no whole answer."""
    if result.error:
        return result.error.message
    return "The model declined to answer." if result.status == "refused" else f"It ended as {result.status}."


def value_of(result: Result) -> Any:
    return result.text if result.parsed is None else result.parsed


def was_declined(result: Result) -> bool:
    """Whether a person said no to it."""
    return result.error is not None and result.error.kind in (SKIPPED, "rejected")


def may_go_on(seat: Seat, result: Result) -> bool:
    """Whether `onError` lets the run go on. It never does after a spent budget or a guardrail's block."""
    kind = result.error.kind if result.error else ""
    if not (seat.rules and seat.rules.continues_on_error) or (kind.startswith("max") and kind not in _REPLY_LIMITS):
        return False
    return result.status in ("failed", "refused", "stopped") or was_declined(result)


def _reason_for_asker(run: Run, result: Result) -> str:
    """A model's failure can name hosts and settings. A `tool` seat has worded its own for whoever asked."""
    if result.status == "completed":
        return ""
    may_quote = run.may_see_tool_errors or not result.error or result.error.kind == "tool" or was_declined(result)
    return reason_of(result) if may_quote else _UNTOLD


async def attempt(team: Team, seat: Seat, child: Run, task: str) -> Attempt:
    """A failure that the run goes on from is journalled, since later seats may have acted on it before a resume."""
    key, runnable = f"{child.path}failure", team.seated[seat.name].runnable
    entry = child.journal.entry(key)
    if entry and entry.output and entry.input_hash == hash_of(task):
        stored = json.loads(entry.output)
        # As it was told then, so that later seats' steps match whoever carries the run on.
        return Attempt(await run_subagent(child, _EarlierFailure(stored), task), stored.get("told", stored["message"]))
    result = await run_subagent(child, runnable, task, team.attachments)
    reason = _reason_for_asker(child, result)
    if may_go_on(seat, result) and not was_declined(result):
        kind = result.error.kind if result.error else result.status
        failure = {"status": result.status, "kind": kind, "message": reason_of(result), "model": result.model}
        await child.journal.finish(key, hash_of(task), encode(failure | {"usage": result.usage, "told": reason}))
    return Attempt(result, reason)


class _EarlierFailure:
    def __init__(self, stored: Json) -> None:
        self._stored = stored

    async def run(self, run: Run, messages: Sequence[Message]) -> Result:
        stored = self._stored
        run.state.model = stored["model"]
        await charge(run, Usage.from_json(stored["usage"]))
        return run.result(stored["status"], "error", Failure(stored["kind"], stored["message"]))


class TemplatedSeat:
    """A seat whose instructions use what only a run gives. If they cannot be filled in, the seat fails."""

    def __init__(self, runnable: Runnable) -> None:
        self._runnable = runnable

    async def run(self, run: Run, messages: Sequence[Message]) -> Result:
        try:
            return await self._runnable.run(run, messages)
        except DefinitionError as error:
            message = f"Its instructions cannot be worked out: {reason_for(error)}"
            return run.result("failed", "error", Failure("template", message))
