"""Tools that the model's provider runs itself."""

from dataclasses import replace

from runner.core.messages import Json
from runner.core.model import Reply, Request
from runner.engine.layers import Layer, Next
from runner.engine.run import Run


class ServerTools(Layer):
    def __init__(self, tools: tuple[Json, ...]) -> None:
        self._tools = tools

    async def model(self, run: Run, request: Request, proceed: Next[Request, Reply]) -> Reply:
        return await proceed(run, replace(request, server_tools=self._tools))
