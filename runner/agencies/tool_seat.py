"""A `tool` seat. It runs the ordinary loop with a layer in the model's place, so its call passes every other layer."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from runner.core.approvals import NOT_APPROVED, NOT_REPEATED
from runner.core.events import Event
from runner.core.messages import Json, Message, ToolCall, ToolResult
from runner.core.model import Failure, Reply, Request
from runner.core.results import Result, Status
from runner.definitions.value_template import ValueTemplate
from runner.engine.layers import Layer, Next
from runner.engine.run import Run, Runnable
from runner.engine.tool import cut_off
from runner.models.argument_coercion import with_coerced_args
from runner.plugin.tool_declaration import MAX_DATA_CHARACTERS
from runner.tools.strict_json import parse_json


@dataclass
class _Turn:
    values: Mapping[str, Any]
    is_asked: bool = False
    # As the tool got the call and gave the result, before a layer added a note for the model.
    args: Json | None = None
    result: ToolResult | None = None
    is_blocked: bool = False


def _turn_of(run: Run, values: Mapping[str, Any] | None = None) -> _Turn:
    return run.local(_Turn, lambda: _Turn(values or {}))


class AskForTool(Layer):
    """The innermost layer. It answers the first model call with the seat's tool call, and ends the turn at the next."""

    def __init__(self, name: str, args: ValueTemplate) -> None:
        self._name, self._args = name, args

    async def model(self, run: Run, request: Request, proceed: Next[Request, Reply]) -> Reply:
        turn = _turn_of(run)
        if turn.is_asked:
            return Reply("", Message("assistant"), "endTurn")
        turn.is_asked = True
        schema = next((tool.parameters for tool in request.tools if tool.name == self._name), {})
        # The id is part of an approval's, so it must be the same when the run is resumed.
        call = ToolCall(f"call_{run.idempotency_key[:16]}", self._name, self._args.data(turn.values, schema))
        return Reply("", Message("assistant", tool_calls=(with_coerced_args(call, request),)), "toolCalls")

    async def tool(self, run: Run, call: ToolCall, proceed: Next[ToolCall, ToolResult]) -> ToolResult:
        turn = _turn_of(run)
        turn.args, turn.result = call.args, await proceed(run, call)
        return turn.result


@dataclass
class ToolWork:
    loop: Runnable
    # How much of the result's text a model is shown. None if no model reads it.
    shown_characters: int | None

    async def __call__(self, run: Run, values: Mapping[str, Any]) -> Result:
        turn = _turn_of(run, values)

        def watch(event: Event) -> None:
            is_block = event.type == "guardrail-result" and not event.data["passed"] and event.data["action"] == "block"
            # One with an origin comes from an agent that is the tool.
            turn.is_blocked |= not event.origin and (is_block or event.type == "guardrail-hitl-override")
            run.emit(event)

        result = await self.loop.run(replace(run, emit=watch), run.state.messages)
        if result.status != "completed":
            return result
        [outcome] = result.messages[-1].tool_results
        if outcome.is_error or turn.result is None:
            return _failed(
                result, outcome, is_blocked=turn.is_blocked and turn.result is None, says_why=run.may_see_tool_errors
            )
        value = turn.result.value
        if isinstance(value, str) and len(value) > MAX_DATA_CHARACTERS:
            message = (
                f"The tool {outcome.name} gave more than {MAX_DATA_CHARACTERS:,} characters, the limit for a seat."
            )
            return replace(result, status="failed", error=Failure("tool", message))
        data = _json_in(value) if isinstance(value, str) else value
        text = whole = value if isinstance(value, str) else _readable(value)
        if self.shown_characters:
            text = cut_off(whole, self.shown_characters)
            if outcome.value != value:
                # The model must not tell anyone that what the file asked for is what happened.
                text = f"The approver changed the arguments to {json.dumps(turn.args, ensure_ascii=False)}.\n\n{text}"
        return replace(result, text=text, parsed=value if data is None and text != whole else data)


def _failed(result: Result, outcome: ToolResult, *, is_blocked: bool, says_why: bool) -> Result:
    """Without `says_why`, it is for someone who is shown no tool's arguments or answers."""
    why, kind = outcome.text, "guardrail" if is_blocked else "tool"
    if why.startswith(NOT_APPROVED):
        kind, what, why = "rejected", "was not approved", why.removeprefix(NOT_APPROVED)
    elif why.startswith(NOT_REPEATED):
        kind, what, why = "rejected", "was interrupted, and may have taken effect. It was not repeated", ""
    elif why.startswith("Not run"):
        what, why = "was not run", why.removeprefix("Not run").lstrip(":. ")
    else:
        what = "failed"
    ending = f": {why.strip()}" if says_why and why.strip() else "."
    status: Status = "failed" if kind == "tool" else "blocked"
    return replace(result, status=status, error=Failure(kind, f"{outcome.name} {what}{ending}"))


def _json_in(text: str) -> Any:
    """The list or group that a program or a server gave as text, if it did."""
    if text.lstrip().startswith(("[", "{")):
        with suppress(ValueError):
            return parse_json(text)
    return None


def _readable(value: Any) -> str:
    """JSON, with a line for each field of a group or for each row of a list."""
    if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        return "[\n" + ",\n".join(f"  {json.dumps(item, ensure_ascii=False)}" for item in value) + "\n]"
    return "" if value is None else json.dumps(value, ensure_ascii=False, indent=2 if isinstance(value, dict) else None)
