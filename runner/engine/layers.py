"""Layer: middleware around a turn, a model call or a tool call."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Literal, TypeVar

from runner.core.messages import Message, ToolCall, ToolResult
from runner.core.model import Reply, Request
from runner.core.results import Result
from runner.engine.run import Run

In = TypeVar("In")
Out = TypeVar("Out")
Next = Callable[[Run, In], Awaitable[Out]]


class Layer:
    """Middleware. Override any of the three methods to change its input or its output, or not to proceed at all."""

    async def turn(self, run: Run, messages: Sequence[Message], proceed: Next[Sequence[Message], Result]) -> Result:
        return await proceed(run, messages)

    async def model(self, run: Run, request: Request, proceed: Next[Request, Reply]) -> Reply:
        return await proceed(run, request)

    async def tool(self, run: Run, call: ToolCall, proceed: Next[ToolCall, ToolResult]) -> ToolResult:
        return await proceed(run, call)


def wrap(point: Literal["turn", "model", "tool"], layers: Sequence[Layer], inner: Next[In, Out]) -> Next[In, Out]:
    """Wraps `inner` in the layers that override `point`. The first layer is the outermost."""
    for layer in reversed(layers):
        if getattr(type(layer), point) is not getattr(Layer, point):
            inner = partial(getattr(layer, point), proceed=inner)
    return inner
