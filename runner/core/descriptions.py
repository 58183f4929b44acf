"""Approval requests, decisions and what a run did, in words for people."""

import json
from collections import Counter

from runner.core.approvals import NOT_APPROVED, WITHDRAWN, ApprovalRequest
from runner.core.messages import Json
from runner.core.text import listing

# In the error of a write whose outcome nobody knows.
IN_DOUBT = "may or may not have taken effect"

_NAMELESS = {
    "owner": "the owner",
    "file": "the file's handler, automatically",
    "judge": "a model as judge, automatically",
    "handler": "the approval service",
}
_OUTCOMES = {
    "done": "It was done.",
    "failed": "It failed.",
    "unknown": "It is unknown whether it took effect.",
    "pending": "It has not finished yet.",
}


def describe_approval(request: ApprovalRequest | Json) -> str:
    """An approval request, whole: what is cut short could hide the part that matters."""
    details = request["details"]
    if request["type"] == "output":
        files = f", and to hand over {listing(details['files'])}" if "files" in details else ""
        return f"{request['agent']} wants to answer{files}:\n{details['output']}"
    if request["type"] == "agent":
        return f"{request['agent']} is to be given this task:\n{details['input']}"
    lines = [f"{request['agent']} wants to use {request['action']}. {request['description']}".strip()]
    return "\n".join(
        lines
        + [
            f"  {json.dumps(name)[1:-1]}: {json.dumps(value, ensure_ascii=False)}"
            for name, value in details["args"].items()
        ]
    )


def describe_asker(request: ApprovalRequest | Json) -> str:
    """Who asked and what they wrote, on one line, so that their words cannot pass for part of the request."""
    if "startedBy" in request:
        said = f", with: {json.dumps(request['message'], ensure_ascii=False)}" if "message" in request else "."
        return f"Started by the {request['startedBy']}{said}"
    wrote = f", who wrote: {json.dumps(request['message'], ensure_ascii=False)}" if "message" in request else "."
    return f"Asked by {request['askedBy'] or 'someone with no name'}{wrote}"


def describe_decision(approval: Json) -> str:
    """Who decided a request and what came of it, from `Approval.to_json`."""
    decided, via = approval.get("decision", {}), approval.get("decidedVia", "")
    if "approved" not in decided:
        words = "Nobody decided in time."
    elif via == WITHDRAWN:
        words = "Withdrawn."
    else:
        verdict = "Approved" + " with changes" * bool(decided["modifications"]) if decided["approved"] else "Rejected"
        name = decided.get("by") or _NAMELESS.get(who := approval.get("decidedBy", ""), who)
        words = f"{verdict} by {name}." if name else f"{verdict}."
    return " ".join(filter(None, [words, _OUTCOMES.get(approval.get("outcome", "")), approval.get("outcomeDetail")]))


def describe_tool_error(error: str) -> str:
    """What follows a tool's name. A call that was rejected, or that may have gone through, did not fail."""
    if error.startswith(NOT_APPROVED):
        return f"was not run, because it was not approved.{error.removeprefix(NOT_APPROVED)}"
    return f"has an unknown outcome: {error}" if IN_DOUBT in error else f"failed: {error}"


def describe_files(result: Json) -> list[str]:
    """Where each of a result's files is, for the owner."""
    elsewhere = "{}, which could not be saved on this computer".format
    return [f"File: {one.get('path') or elsewhere(one['name'])}" for one in result.get("files", ())]


def describe_writes(result: Json) -> str:
    """What a run that gave no whole answer did all the same, without the arguments. Empty if nothing."""
    writes = () if result["status"] == "completed" else result.get("writes", ())
    endings = {"done": "was done", "failed": "failed", "unknown": IN_DOUBT}
    alike = Counter(f"{one['name']} {endings[one['outcome']]}" for one in writes)
    told = [f"{words} ({times:,} times)" if times > 1 else words for words, times in alike.items()]
    return f"So far, {listing(told)}." if told else ""
