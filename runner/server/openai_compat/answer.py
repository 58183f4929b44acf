"""What a client is told of a run's result, whichever route it called."""

import json
from typing import NamedTuple

from runner.core.descriptions import describe_writes
from runner.core.messages import Json
from runner.core.principal import Principal
from runner.core.usage import Usage
from runner.server.serializers import result_for


class Answer(NamedTuple):
    status: str
    text: str
    # The calls that are handed to the caller, by id: each one's `name`, and its `arguments` as JSON text.
    calls: dict[str, Json]
    usage: Json
    # The reply's `agentrun` field.
    details: Json


def answer_from(result: Json, principal: Principal) -> Answer:
    calls = {
        one["id"]: {"name": one["name"], "arguments": json.dumps(one["args"])}
        for one in result.get("toolCalls", ())
        if result["status"] == "toolCalls" and not one.keys() & {"result", "error"}
    }
    details = {name: value for name, value in result_for(principal, result).items() if name != "text"}
    text = "\n\n".join(filter(None, [result["text"], remark_on(result)]))
    return Answer(result["status"], text, calls, result.get("usage") or Usage().to_json(), details)


def remark_on(result: Json) -> str:
    """What follows an answer that is missing or not whole, since many clients show nothing but the text."""
    if result["status"] in ("completed", "toolCalls", "running"):
        return ""
    writes = describe_writes(result)
    if result["status"] == "waiting":
        if writes:
            return f"{writes} The rest is waiting for a person's approval."
        return "This is waiting for a person's approval, and has not been done yet."
    if result["text"]:
        return writes
    reason = "The model declined to answer." if result["status"] == "refused" else "It ended without an answer."
    return f"{result.get('error', {}).get('message', reason)} {writes}".strip()
