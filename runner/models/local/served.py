"""ServedModel, which makes one attempt at a call to a model whose file is on this computer."""

import asyncio
from dataclasses import dataclass, replace
from pathlib import Path

import httpx

from runner.core.events import Emit, notice
from runner.core.messages import Json
from runner.core.model import Failure, Reply, Request
from runner.models.http_model import HttpModel
from runner.models.json_tools import JsonTools
from runner.models.local.engine import Loaded, engine_for
from runner.models.local.errors import LocalModelError
from runner.models.local.sources import Source
from runner.models.local.window import fit
from runner.models.providers import Provider
from runner.models.request_adapter import asking_for_json, with_context
from runner.models.retry import OutputWatch
from runner.models.routes import Route
from runner.models.settings import Settings
from runner.models.wire import chat

# Small models wander at the usual temperature, and some never stop.
_TEMPERATURE = 0.2
_REPLY_TOKENS = 1024
_SECONDS_BEFORE_REASSURING = 20
_SECONDS_TO_DIE = 0.2
_PROVIDER = Provider("local", "chat")

_said: set[str] = set()


def say_once(message: str, emit: Emit) -> None:
    if message not in _said:
        _said.add(message)
        emit(notice(message))


@dataclass(frozen=True)
class ServedModel:
    source: Source
    path: Path
    settings: Settings
    threads: int

    @property
    def id(self) -> str:
        return f"local:{self.source.name}"

    async def call(self, request: Request, emit: Emit) -> Reply:
        engine = engine_for(self.path)
        async with engine.turn():
            loaded = None
            try:
                loaded = await engine.load(self.settings.context_window or self.source.context, self.threads)
                reply = await self._answer(loaded, request, emit)
            except LocalModelError as problem:
                return Reply.failed(self.id, problem.failure)
            except httpx.HTTPError:
                reply = Reply.failed(self.id, Failure("network", f"{self.id} stopped answering."))
            except OSError as error:
                return Reply.failed(self.id, Failure("unknown", f"{self.id} could not be started ({error.strerror})."))
            if reply.error and reply.error.kind == "network":
                # Loopback does not fail: the server has died or is stuck, so the next try gets a new one.
                await asyncio.sleep(_SECONDS_TO_DIE)
                if loaded and not loaded.worker.running:
                    message = f"{self.id} stopped unexpectedly. The computer may be short of memory."
                    reply = replace(reply, error=Failure("network", message))
                engine.unload()
            return reply

    async def _answer(self, loaded: Loaded, request: Request, emit: Emit) -> Reply:
        calls_tools = loaded.template_has_tools if self.source.calls_tools is None else self.source.calls_tools
        model = _LoadedModel(self, loaded, shows_schema=True)
        if self.settings.capabilities.get("tools", calls_tools):
            return await model.call(request, emit)
        # A choice of tool is taught by examples. Its schema would only be more for a slow reader to get lost in.
        chooser = replace(model, shows_schema=False)
        return await JsonTools(model, chooser, tiny=self.source.tiny).call(request, emit)

    async def ask(self, loaded: Loaded, request: Request, emit: Emit) -> Reply:
        route = self._route(loaded)

        async def measure(candidate: Request) -> int:
            body = chat.post(route, candidate).body | route.settings.custom_params
            return int((await loaded.server.ask("/v1/chat/completions/input_tokens", body))["input_tokens"])

        cap = route.settings.max_tokens or _REPLY_TOKENS
        request = await fit(with_context(request), self.id, loaded.context, cap, measure, emit)
        output = OutputWatch(emit)

        def reassure() -> None:
            if not output.began:
                emit(notice(f"{self.id} is still working. Reading a long text can take it a few minutes."))

        timer = asyncio.get_running_loop().call_later(_SECONDS_BEFORE_REASSURING, reassure)
        try:
            return await HttpModel(route).call(request, output.emit)
        finally:
            timer.cancel()

    def _route(self, loaded: Loaded) -> Route:
        # Reports of progress through a long prompt keep the stall timeout from firing.
        extras: Json = {"return_progress": True, "chat_template_kwargs": self.source.template_kwargs}
        settings = replace(
            self.settings,
            temperature=_TEMPERATURE if self.settings.temperature is None else self.settings.temperature,
            max_tokens=self.settings.max_tokens or _REPLY_TOKENS,
            # The engine holds a model to a schema itself, and `fit` measures the window exactly.
            capabilities={"structuredOutput": True, "vision": False},
            context_window=None,
            custom_params=extras | self.settings.custom_params,
        )
        return Route(_PROVIDER, self.source.name, "chat", f"{loaded.server.address}/v1", settings, loaded.server.key)


@dataclass(frozen=True)
class _LoadedModel:
    """The loaded model, while it is this call's turn."""

    served: ServedModel
    loaded: Loaded
    shows_schema: bool

    @property
    def id(self) -> str:
        return self.served.id

    async def call(self, request: Request, emit: Emit) -> Reply:
        if request.output and self.shows_schema:
            # The engine limits what the model can write, but does not show it the schema.
            request = asking_for_json(request, request.output)
        return await self.served.ask(self.loaded, request, emit)
