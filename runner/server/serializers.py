"""How much of a run the person in the conversation is shown.

Tools' arguments and answers, seats' drafts and an answer that awaits approval have not passed the checks on the answer,
so they go only to someone who may approve. A file can open its seats' notes to everyone.
"""

from collections.abc import Collection

from runner.core.approvals import NOT_APPROVED
from runner.core.events import Event
from runner.core.messages import Json
from runner.core.principal import Principal
from runner.core.results import without_hidden_sources
from runner.definitions.loader import Definition
from runner.safety.checks import COST_LIMITS

_PLAIN_EVENTS = (
    "text",
    "agent-start",
    "agent-end",
    "model-start",
    "mood",
    "notice",
    "progress",
    "limit-reached",
)
_OUTLINED_EVENTS = ("tool-call", "tool-result", "approval-requested", "approval-decided", "guardrail-result")
_OUTLINE = ("id", "name", "agent", "action", "approved", "guardrailId", "passed", "status", "outcome", "loop", "item")
_OF_A_RESULT = (
    *("status", "text", "stopReason", "model", "runId", "usage", "definition"),
    *("error", "stopDetails", "parsed", "sources", "cited", "showSources", "grounding", "handover", "files"),
)
_BUSY = "The AI service is busy or cannot be reached just now."
_NOT_YOURS = "If it happens again, tell whoever looks after this agent."
# In place of messages that name hosts, keys and settings, which someone who only chats can do nothing about.
_PLAIN_FAILURES = {
    **dict.fromkeys(("rateLimit", "overloaded", "network"), _BUSY),
    "auth": "The agent cannot use its AI service. Tell whoever looks after this agent.",
    **dict.fromkeys(("invalidRequest", "unknown", "emptyReply", "invalidOutput", "quorum"), _NOT_YOURS),
    # "error" is the kind of any failure of a panel's seat.
    **dict.fromkeys(("store", "template", "internal", "error"), _NOT_YOURS),
}


def readable_seats(definition: Definition) -> Collection[str]:
    """The seats whose notes anyone may read. A `tool` seat's is a tool's answer, so it is never among them."""
    if not definition.options.get("conversations", {}).get("showSeatNotes"):
        return ()
    return [name for name, seat in definition.seats.items() if "tool" not in seat.options]


def _only_chats(principal: Principal) -> bool:
    return set(principal.rights) <= {"chat"}


def _failure_for(principal: Principal, error: Json) -> Json:
    if not _only_chats(principal) or error["kind"] not in _PLAIN_FAILURES:
        return error
    too_long = "That is more than the agent can take at once. Send less, or start a new conversation."
    return error | {"message": too_long if error.get("isTooLong") else _PLAIN_FAILURES[error["kind"]]}


def _outline(record: Json) -> Json:
    error = NOT_APPROVED if str(record.get("error")).startswith(NOT_APPROVED) else "It failed."
    ending = {"error": error} if "error" in record else {"outcome": "done"} if "result" in record else {}
    return ending | {name: record[name] for name in _OUTLINE if name in record}


def _file(principal: Principal, run_id: str, file: Json) -> Json:
    shown = {name: value for name, value in file.items() if name != "path" or principal.kind == "owner"}
    return shown | {"url": f"/api/runs/{run_id}/files/{file['id']}"}


def result_for(principal: Principal, result: Json, seats: Collection[str] = ()) -> Json:
    """`seats` is from `readable_seats`."""
    if "files" in result:
        result = result | {"files": [_file(principal, result["runId"], one) for one in result["files"]]}
    if "approve" in principal.rights:
        return result
    result = without_hidden_sources(result)
    shown = {name: result[name] for name in _OF_A_RESULT if name in result}
    lists = ("toolCalls", "agentCalls", "approvals", "writes")
    shown |= {name: [_outline(one) for one in result[name]] for name in lists if name in result}
    if "error" in shown:
        shown["error"] = _failure_for(principal, shown["error"])
    # The last seat's note may be the very answer that was blocked, or that awaits approval.
    if result.get("status") == "completed":
        for outline, call in zip(shown.get("agentCalls", ()), result.get("agentCalls", ()), strict=True):
            if call["agent"] in seats and call["status"] == "completed":
                outline["output"] = call["output"]
    return shown


def event_for(principal: Principal, event: Event, seats: Collection[str] = ()) -> Json | None:
    if event.type == "final-output":
        return {"type": event.type, **result_for(principal, event.data, seats)}
    if event.data.get("isRetry") and _only_chats(principal):
        return event.to_json() | {"message": f"{_BUSY} Trying again."}
    if event.type == "error":
        return {"type": event.type, **_failure_for(principal, event.data)}
    if event.type == "limit-reached" and event.data["metric"] in COST_LIMITS and not principal.may_see_spend:
        return {name: value for name, value in event.to_json().items() if name not in ("value", "limit")}
    if "approve" in principal.rights or (event.type in _PLAIN_EVENTS and not event.data.get("forOwner")):
        return event.to_json()
    return _outline(event.data) | {"type": event.type} if event.type in _OUTLINED_EVENTS else None
