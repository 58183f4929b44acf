"""A stored response is a run, so it is pruned and forgotten with it, and shows what came of an approval."""

import hashlib

from runner.core.approvals import NOT_YET_APPROVED
from runner.core.messages import Json, Message, ToolCall, ToolResult, close_open_calls, with_results
from runner.core.principal import Principal
from runner.core.serialization import encode
from runner.runtime import history
from runner.runtime.turn import Turn
from runner.server.auth import HttpError
from runner.store.conversations import Exchange
from runner.store.database import Database
from runner.store.runs import RunRecord, Runs, result_so_far


def run_id_of(response_id: str, caller: Principal) -> str:
    """One way, and different for each token: the owner can list everyone's runs, and must not get at their history."""
    return hashlib.sha256(encode([caller.kind, caller.id, response_id]).encode()).hexdigest()[:16]


async def find_response(store: Database, response_id: str, caller: Principal) -> RunRecord | None:
    return next(
        (run for run in await Runs(store).find(run_id_of(response_id, caller)) if caller.may_use(run.agent)), None
    )


def not_found(code: str) -> HttpError:
    message = "You have no response with that id. It may be another user's or agent's, not stored, or pruned."
    return HttpError(404, code, message)


async def messages_through(store: Database, run: RunRecord) -> list[Message]:
    """The conversation as it stood after the run."""
    if run.shown_status == "running":
        raise HttpError(409, "response_in_progress", "That response has not finished. Try again when it has.")
    _, *texts = await Runs(store).texts_of(run)
    turn, result = Turn.from_stored(run.input, texts), await result_so_far(store, run)
    past, messages = [one for exchange in turn.past for one in exchange], _with_outcome(list(turn.opening), result)
    if result["status"] == "toolCalls":
        return [*past, *messages]
    if result["status"] == "waiting":
        messages = close_open_calls(messages, NOT_YET_APPROVED)
    writes = result.get("writes", ()) if result["status"] != "completed" else ()
    if len(messages) == 1 and not writes:
        return past
    return [*past, *history.completed(Exchange(run.id, run.user, messages, writes))]


def _with_outcome(messages: list[Message], result: Json) -> list[Message]:
    """Add the calls and the answer. A result does not say which calls were one step, so each is a step of its own."""
    open_calls = []
    for one in result.get("toolCalls", ()):
        call = ToolCall(one["id"], one["name"], one["args"])
        if not one.keys() & {"result", "error"}:
            open_calls.append(call)
            continue
        outcome = ToolResult(call.id, call.name, one.get("error", one.get("result")), is_error="error" in one)
        messages = with_results([*messages, Message("assistant", tool_calls=(call,))], [outcome])
    if result["text"].strip() or open_calls:
        messages.append(Message("assistant", result["text"], tuple(open_calls)))
    return messages
