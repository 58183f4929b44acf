"""Tool: a function that a model can call, with its timeout, redaction and journalling."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import field, replace
from functools import partial
from typing import Any, NamedTuple, Protocol

from runner.core.descriptions import IN_DOUBT
from runner.core.errors import AgentrunError
from runner.core.messages import Attachment, Json, ToolCall, ToolResult, ToolSpec
from runner.core.records import record
from runner.core.secrets import redact
from runner.core.text import count
from runner.engine.run import Run


class ToolError(AgentrunError):
    """A call failed, and the model should be told why."""

    # What the model is told instead when it works for someone who may not see how the agent is set up.
    for_strangers = ""


class WithImages(NamedTuple):
    """What a tool returns when it has images for the model beside its value."""

    value: Any
    images: tuple[Attachment, ...]


class DeferredCall(ToolResult):
    """Stands in for the result of a call that the caller carries out. `value` holds its arguments."""


class FixedArguments(Protocol):
    """The arguments of a tool that its file gives. A call carries only the model's, until the moment that it runs."""

    @property
    def parameters(self) -> Json:
        """The tool's schema with them in it."""

    @property
    def names(self) -> Sequence[str]:
        """Those at its top level."""

    def without(self, args: Json) -> Json: ...

    def complete(self, run: Run, args: Json) -> Json:
        """`args` as the tool gets them. Raises ToolError if a value is missing, and then it must not be called."""

    def differ(self, args: Json, edited: Json) -> bool:
        """Whether `edited` has another value for one of them than the complete `args` have."""

    def hide(self, run: Run, text: str) -> str:
        """An error's text without their values."""


def cut_off(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}\n[Cut off: this is the first {limit:,} characters.]"


@record
class Tool:
    spec: ToolSpec
    # Takes valid arguments, and returns text, JSON or WithImages. None when the caller carries the tool out.
    execute: Callable[[Run, Json], Awaitable[Any]] | None = None
    # For a tool under `tools`, its kind's `writes` sets this too.
    changes_world: bool = False
    # The entry under `tools` that it comes from. A server or an API gives many tools from one.
    source: str = ""
    timeout_seconds: float | None = None
    max_result_characters: int = 20_000
    secrets: Collection[str] = ()
    # It runs another agent, whose own steps are journalled instead.
    delegates: bool = False
    fixed: FixedArguments | None = None
    # The name under which a parameter is sent, where the model knows it by another.
    sent_as: Mapping[str, str] = field(default_factory=dict)

    def real_arguments(self, run: Run, args: Json) -> Json:
        """Raises ToolError."""
        return self.fixed.complete(run, args) if self.fixed else args

    async def call(self, run: Run, call: ToolCall) -> ToolResult:
        if self.execute is None:
            return DeferredCall(call.id, call.name, self.real_arguments(run, call.args))
        execute = partial(self._execute, self.execute, run, call)
        if self.delegates:
            return await execute()
        return await run.step(
            "tool",
            execute,
            given=(call.name, call.args),
            decode=ToolResult.from_json,
            changes_world=self.changes_world,
            write=call if self.changes_world or run.is_write else None,
        )

    async def _execute(self, execute: Callable[[Run, Json], Awaitable[Any]], run: Run, call: ToolCall) -> ToolResult:
        try:
            async with asyncio.timeout(self.timeout_seconds):
                output = await execute(run, self.real_arguments(run, call.args))
            value, images = output if isinstance(output, WithImages) else (output, ())
            result = ToolResult(call.id, call.name, value, images=images)
        except ToolError as error:
            why = str(error) if run.may_see_setup else error.for_strangers or str(error)
            result = ToolResult.error(call, self.fixed.hide(run, why) if self.fixed else why)
        except TimeoutError:
            doubt = f" It {IN_DOUBT}, so do not repeat it." if self.changes_world else ""
            result = ToolResult.error(
                call, f"It did not finish in {count(self.timeout_seconds or 0, 'second')}.{doubt}"
            )
        whole = result.text
        text = cut_off(redact(whole, self.secrets), self.max_result_characters)
        # Through JSON, so that the value is the same now as when it is read back from the journal.
        value = json.loads(text) if text == whole and not isinstance(result.value, str) else text
        return replace(result, value=value)
