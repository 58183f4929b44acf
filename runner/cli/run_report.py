"""One run, step by step, in plain words."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from runner.core.descriptions import describe_tool_error
from runner.core.messages import Json
from runner.core.results import AgentIdentity
from runner.core.text import count, shorten
from runner.core.usage import Usage
from runner.models.costs import in_dollars
from runner.runtime.spend_report import usage_of

_ENDINGS = {
    "endTurn": "answered",
    "toolCalls": "asked for tools",
    "maxTokens": "was cut off at its length limit",
    "pauseTurn": "paused",
    "refusal": "declined",
    "aborted": "was interrupted",
}
_PURPOSES = {"judge": " as a judge", "opinion": " for a second opinion", "picture": " to read a picture"}
_CHECKED = {"input": "the message", "output": "the answer", "tools": "a tool call"}
_ACTIONS = {"block": "blocked", "redact": "redacted", "warn": "warned about"}


def spend_in_words(usage: Usage) -> str:
    return f"{usage.prompt_tokens:,} tokens in, {usage.completion_tokens:,} out, {in_dollars(usage)}"


def version_in_words(definition: AgentIdentity) -> str:
    commit = f"commit {definition['commit']}" if definition["commit"] else "not in git"
    return f"{definition['hash']}, {commit}" + (" with uncommitted changes" if definition.get("uncommitted") else "")


def steps_in_words(steps: Sequence[Json]) -> Iterator[str]:
    number, root = 0, _first_agent(steps)
    for step in steps:
        first, *more = _in_words(step) or [""]
        if first:
            number += 1
            # Seats work side by side, so each line says whose it is.
            who = f"{step['agent']}: " if step["agent"] != root and step["kind"] != "handoff" else ""
            yield f"{number:3}. {who}{first}"
            yield from (f"       {line}" for line in more)


def _first_agent(steps: Sequence[Json]) -> str:
    first = next((step for step in steps if not step["path"] or step["kind"] == "handoff"), steps[0])
    return str(first.get("fromAgent", first["agent"]))


def _in_words(step: Json) -> list[str]:
    match step["kind"]:
        case "modelCall":
            return [_model_call(step)]
        case "passages":
            found = (
                f"{', '.join(filter(None, [one['source'], one.get('location')]))}: {_brief(one['text'], 70)}"
                for one in step["passages"]
            )
            return [f"Found {count(len(step['passages']), 'passage')} in the documents.", *found]
        case "toolCall":
            return [f"Asked for the tool {step['toolName']} with {_brief(step['args'])}"]
        case "toolResult":
            outcome = (
                describe_tool_error(_brief(step["error"])) if "error" in step else f"gave: {_brief(step['result'])}"
            )
            return [f"The tool {step['toolName']} {outcome}"]
        case "approvalRequested":
            return [f"Asked for approval of {step['action']} (request {step['id']})."]
        case "approvalDecided":
            decided = ("approved" + " with changes" * bool(step["modifications"])) if step["approved"] else "rejected"
            return [f"The request for {step['action']} was {decided}. {_brief(step['reason'])}".strip()]
        case "guardrailResult":
            verb = "passed" if step["passed"] else _ACTIONS[step["action"]]
            reason = _brief(step["reason"])
            return [f"The guardrail {step['guardrailId']} {verb} {_CHECKED[step['on']]}. {reason}".strip()]
        case "guardrailHitlOverride":
            return [f"The check {step['guardrailId']} overruled the approval of {step['toolName']}: {step['reason']}"]
        case "limitReached" if "percent" in step:
            return [f"Told the owner of {step['percent']}% of the limit {step['metric']}, which is {step['limit']}."]
        case "limitReached" if "resetsOn" in step and step["value"] < step["limit"]:
            return [f"Would not fit in what was left of the limit {step['metric']}, which is {step['limit']}."]
        case "limitReached":
            return [f"Reached the limit {step['metric']}, which is {step['limit']}."]
        case "handoff":
            return [f"{step['fromAgent']} handed work to {step['toAgent']}."]
        case "agentEnd" if step["path"]:
            ending = "Finished" if step["status"] == "completed" else f"Ended as {step['status']}"
            return [f"{ending} after {step['durationMs'] / 1000:.1f} s. {_brief(step['output'])}".strip()]
        case "error" if step["path"]:
            return [f"Had a problem: {_brief(step['error']['message'])}"]
        case "failover":
            return [f"{step['from']} failed, so {step['to']} was tried."]
        case "emergentForge":
            return [f"Made a specialist called {step['agentName']}."]
        case "strategyOverride":
            return [f"Chose to work as {step['to']} instead of {step['from']}."]
    return []


def _model_call(step: Json) -> str:
    facts = f"{step['durationMs'] / 1000:.1f} s"
    if "usage" in step:
        facts += f", {'about ' * step.get('estimated', False)}{spend_in_words(usage_of(step['usage']))}"
    if step["purpose"] == "embedding":
        return f"Had {step['model']} prepare text for a search ({facts})."
    asked = f"Asked {step['model']}{_PURPOSES.get(step['purpose'], '')}"
    if "error" in step:
        return f"{asked}, which failed ({facts}): {_brief(step['error']['message'])}"
    return f"{asked}, which {_ENDINGS.get(step['stopReason'], 'stopped')} ({facts})."


def _brief(value: Any, length: int = 200) -> str:
    return shorten(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), length)
