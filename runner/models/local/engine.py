"""The loaded models of this process: one server for each file, which answers one call at a time."""

import asyncio
import json
import os
import re
import secrets
import threading
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from runner.core.messages import Json
from runner.models.local.errors import LocalModelError, damaged
from runner.models.local.worker import Worker, WorkerStopped
from runner.net.client import client_for

_SECONDS_TO_ANSWER = 120


@dataclass(frozen=True)
class Server:
    address: str
    key: str = field(repr=False)

    async def ask(self, path: str, body: Json | None = None) -> Any:
        async with client_for(self.address, {}) as client:
            response = await client.request(
                "GET" if body is None else "POST",
                self.address + path,
                content=None if body is None else json.dumps(body),
                headers={"authorization": f"Bearer {self.key}"},
                timeout=_SECONDS_TO_ANSWER,
            )
        if not response.is_success:
            raise LocalModelError(
                f"The local model cannot take this request. It said: {response.json()['error']['message']}"
            )
        return response.json()


@dataclass(frozen=True)
class Loaded:
    server: Server
    worker: Worker
    context: int
    template_has_tools: bool


class Engine:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._loaded: Loaded | None = None
        self._loaded_as: tuple[int, ...] = ()
        self._guard = threading.Lock()
        self._last_turn: Future[None] = Future()
        self._last_turn.set_result(None)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Hold the engine, from any event loop. Calls queue here: in the server, a wait would look like a stall."""
        mine: Future[None] = Future()
        # A running future cannot be cancelled by the call that waits behind it.
        mine.set_running_or_notify_cancel()
        with self._guard:
            before, self._last_turn = self._last_turn, mine
        try:
            await asyncio.wrap_future(before)
            yield
        finally:
            before.add_done_callback(lambda _: mine.set_result(None))

    async def load(self, context: int, threads: int) -> Loaded:
        """Start the server, unless it is running and the file is unchanged. The caller has the turn."""
        try:
            with self._path.open("rb") as file:
                status = os.fstat(file.fileno())
        except FileNotFoundError:
            raise LocalModelError(f"There is no model file at {self._path}. Check the path after 'local:'.") from None
        except OSError as error:
            raise LocalModelError(f"The model file {self._path} cannot be read ({error.strerror}).") from None
        wanted = (status.st_mtime_ns, status.st_size, context, threads)
        if not (self._loaded and self._loaded.worker.running and self._loaded_as == wanted):
            self.unload()
            self._loaded, self._loaded_as = await self._start(context, threads), wanted
        return self._loaded

    def unload(self) -> None:
        if self._loaded:
            self._loaded.worker.stop()
            self._loaded = None

    async def _start(self, context: int, threads: int) -> Loaded:
        # Without a key, any program or web page on this computer could use the model.
        key = secrets.token_urlsafe(32)
        job = {"path": str(self._path), "context": context, "threads": threads, "key": key}
        worker = Worker("runner.models.local.serve", job)
        try:
            server = Server((await worker.report())["address"], key)
            facts = await server.ask("/props")
        except WorkerStopped as stopped:
            worker.stop()
            raise _not_loaded(self._path, stopped) from None
        except BaseException:
            worker.stop()
            raise
        window = facts["default_generation_settings"]["n_ctx"]
        return Loaded(server, worker, window, facts["chat_template_caps"]["supports_tools"])


_engines: dict[Path, Engine] = {}


def engine_for(path: Path) -> Engine:
    path = Path(os.path.realpath(path))
    return _engines.setdefault(path, Engine(path))


def _not_loaded(path: Path, stopped: WorkerStopped) -> LocalModelError:
    if unknown := re.search(r"unknown (?:model architecture|pre-tokenizer type): '([\w.-]*)'", stopped.log):
        return LocalModelError(
            f"{path.name} is a kind of model ('{unknown[1]}') that this version of agentrun cannot run. "
            "Choose another model, or update agentrun."
        )
    if re.search("failed to load model|error loading model", stopped.log) and "alloc" not in stopped.log:
        return damaged(path)
    message = f"{path.name} could not be loaded ({stopped.reason}). It may need more memory than this computer has."
    return LocalModelError(message, "unknown")
