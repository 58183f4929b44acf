"""`hand_over`, and the layers that end the turn once it has been called, at whatever depth."""

from collections.abc import Sequence
from dataclasses import replace

from runner.core.events import Event, owner_notice
from runner.core.messages import Json, Message, ToolCall, ToolResult, ToolSpec, close_open_calls
from runner.core.model import Reply, Request
from runner.core.results import Result
from runner.core.text import shorten
from runner.definitions.loader import Definition
from runner.engine.halt import Halt
from runner.engine.layers import Layer, Next
from runner.engine.run import Run
from runner.engine.tool import Tool
from runner.handover.settings import TOOL, settings_of, words_of

_MAX_REASON = 500
_PARAMETERS = {
    "type": "object",
    "properties": {"reason": {"type": "string", "description": "One sentence for staff: what the person needs."}},
    "additionalProperties": False,
}
_NOT_HERE = (
    "The agent asked to hand this conversation over. Under agentrun serve, on the page or in a channel, staff would "
    "now be told, and the agent would stay silent until they hand it back. Here nobody is told."
)


def _can_staff_come(run: Run) -> bool:
    """A test shows what a customer would get. Its conversation is not stored, so nobody is told."""
    return run.has_staff or run.interceptor is not None


def hand_over_tool(definition: Definition) -> Tool:
    async def execute(run: Run, args: Json) -> str:
        return "Staff have been asked to take over." if _can_staff_come(run) else "No person can be reached from here."

    when = " ".join(settings_of(definition)["when"].split())
    description = (
        "Pass this conversation to a person on the staff. This is the only way to reach one. It ends your turn, and "
        f"the person you are talking to is told, so do not announce it. When to use it: {when}"
    )
    return Tool(ToolSpec(TOOL, description, _PARAMETERS), execute)


class _HandedOver(Halt):
    def __init__(self) -> None:
        super().__init__("stopped")


class StopAfterCall(Layer):
    """Stops at the next model call rather than at the tool, so that the other calls of its step finish."""

    async def tool(self, run: Run, call: ToolCall, proceed: Next[ToolCall, ToolResult]) -> ToolResult:
        result = await proceed(run, call)
        if call.name == TOOL and not result.is_error and (top := run.ancestry[-1].state).handover_reason is None:
            top.handover_reason = shorten(call.args.get("reason", "").strip(), _MAX_REASON)
        return result

    async def model(self, run: Run, request: Request, proceed: Next[Request, Reply]) -> Reply:
        if run.ancestry[-1].state.handover_reason is not None:
            raise _HandedOver
        return await proceed(run, request)


class EndTurn(Layer):
    """Answers in the file's words, since a model might promise a person where none can come."""

    def __init__(self, definition: Definition) -> None:
        self._words, self._has_output = words_of(definition), "output" in definition.options

    async def turn(self, run: Run, messages: Sequence[Message], proceed: Next[Sequence[Message], Result]) -> Result:
        try:
            return await proceed(run, messages)
        except _HandedOver:
            pass
        state, can_come = run.state, _can_staff_come(run)
        text = self._words["handedOver" if can_come else "unavailable"]
        state.messages = [*close_open_calls(state.messages, "Not finished."), Message("assistant", text)]
        state.text, state.text_is_open, state.text_is_work = [text], False, False
        # With staff, it is said only once the handover is stored.
        if not run.has_staff:
            run.emit(Event("text", {"text": text}))
        if can_come:
            return replace(run.result("completed", "endTurn"), handover="requested")
        run.emit(owner_notice(_NOT_HERE))
        # A program that was promised data must not take this for it.
        is_refusal = self._has_output or run.output
        result = run.result("refused", "refusal") if is_refusal else run.result("completed", "endTurn")
        return replace(result, handover="unavailable")
