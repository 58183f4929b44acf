"""An MCP server, which outlives its connections: it is started again when one ends."""

import asyncio
import gc
import re
import threading
import time
import weakref
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from mcp import types

from runner.core.descriptions import IN_DOUBT
from runner.core.messages import Json
from runner.tools.mcp_connection import Address, Connection, ServerError, background, is_lost

if TYPE_CHECKING:
    from runner.oauth.sign_in import SignIn

IDEMPOTENCY_KEY = "agentrun/idempotencyKey"
# How long a turn waits for a server that is started again. The try goes on without it.
_RESTART_SECONDS = 5
# A turn waits for another try only if the last one failed sooner than this.
_QUICK_FAILURE_SECONDS = 2
# Between tries at a server while no turn asks for it. It doubles up to the second figure.
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 5, 30


class ToolList(NamedTuple):
    # By names that every model accepts.
    tools: dict[str, types.Tool]
    # The server says that it announces changes.
    may_change: bool = False


class _Reconnector:
    """Holds the current connection to an address, and makes a new one when that has ended."""

    def __init__(self, address: Address, sign_in: "SignIn | None") -> None:
        self._address, self._sign_in = address, sign_in
        self._current: Connection | None = None
        # The newest that any connection gave.
        self.listed = ToolList({})
        self._names: dict[str, str] = {}
        # Why it is not up, since the last try or the last wait.
        self.outage: ServerError | None = None
        self.keeps_trying = False
        self._is_slow = False
        self._retry_seconds = _FIRST_RETRY_SECONDS
        self._retry: asyncio.Task[None] | None = None
        self._attempt: asyncio.Task[None] | None = None

    def _on_list(self, tools: list[types.Tool], may_change: bool) -> None:
        """A tool keeps the name that it was given. Of new ones, those that need no change choose first."""
        taken = set(self._names.values())
        for remote in (tools := sorted(tools, key=lambda remote: _valid_name(remote.name) != remote.name)):
            if remote.name not in self._names:
                name, number = _valid_name(remote.name), 1
                while name in taken:
                    number += 1
                    name = f"{_valid_name(remote.name)[:58]}_{number}"
                self._names[remote.name] = name
                taken.add(name)
        self.listed = ToolList({self._names[remote.name]: remote for remote in tools}, may_change)

    @property
    def _open_connection(self) -> Connection | None:
        return self._current if self._current and self._current.client and not self._current.is_over else None

    def _start(self, seconds: float) -> Connection:
        if self._current is None or self._current.is_over:
            self._current = Connection(self._address, self._sign_in, seconds, self._on_list)
            self._attempt = asyncio.create_task(self._note_outcome(self._current, seconds))
        return self._current

    async def _start_after(self, pause: float, seconds: float) -> None:
        """A task, because a connection's cancel scope cannot be made in a timer's callback."""
        await asyncio.sleep(pause)
        self._start(seconds)

    async def _note_outcome(self, connection: Connection, seconds: float) -> None:
        began = time.monotonic()
        await connection.settled.wait()
        if self._retry:
            self._retry.cancel()
        if connection.client:
            self.outage, self._is_slow, self._retry_seconds = None, False, _FIRST_RETRY_SECONDS
            return
        self.outage = connection.failure
        self._is_slow = time.monotonic() - began >= min(seconds, _QUICK_FAILURE_SECONDS)
        if self.keeps_trying:
            self._retry = asyncio.create_task(self._start_after(self._retry_seconds, seconds))
            self._retry_seconds = min(self._retry_seconds * 2, _LAST_RETRY_SECONDS)

    async def connect(self, seconds: float, patience: float | None = None) -> Connection:
        """After `patience` it raises ServerError, but the try goes on until `seconds` are over."""
        connection = self._start(seconds)
        assert self._attempt
        if not self._attempt.done():
            await asyncio.wait([self._attempt], timeout=patience)
        if connection.client:
            return connection
        if connection.settled.is_set():
            raise connection.failure.again()
        self._is_slow, self.outage = True, self.outage or ServerError("has not answered yet", connection.errors)
        raise self.outage.again()

    async def load(self, seconds: float, patience: float | None) -> ToolList:
        self.keeps_trying |= patience is not None
        if connection := self._open_connection:
            connection.mark_stale()
            await connection.refresh()
        await self.connect(seconds, 0 if patience and self._is_slow else patience)
        return self.listed

    async def keep_trying(self, seconds: float) -> None:
        if not self.keeps_trying:
            self.keeps_trying = True
            self._start(seconds)

    async def current(self, seconds: float, is_new_turn: bool) -> ToolList:
        if connection := self._open_connection:
            # Over HTTP, the stream that carries announcements can break without anyone knowing.
            if is_new_turn and self._address.url:
                connection.mark_stale()
            await connection.refresh()
        elif self.outage and not is_new_turn:
            raise self.outage.again()
        await self.connect(seconds, 0 if self._is_slow else _RESTART_SECONDS)
        return self.listed

    async def call(self, name: str, args: Json, key: str, seconds: float) -> types.CallToolResult:
        connection = await self.connect(seconds)
        assert connection.client
        if all(tool.name != name for tool in self.listed.tools.values()):
            raise ServerError(f"no longer has the tool '{name}', so it was not run")
        try:
            return await connection.client.call_tool(name, args, meta=cast(Any, {IDEMPOTENCY_KEY: key}))
        except Exception as error:
            connection.close_if_broken(error)
            if not is_lost(error):
                raise connection.explain(error) from None
            await asyncio.wait([connection.task], timeout=3)
            message = f"stopped during the call, which {IN_DOUBT}"
            raise ServerError(message, connection.errors) from None
        finally:
            # The announcement of a change that this call made can arrive after its result.
            if self.listed.may_change or self._address.url:
                connection.mark_stale()

    def close(self) -> None:
        self.keeps_trying = False
        if self._retry:
            self._retry.cancel()
        if self._current:
            self._current.close()


class Server:
    """An MCP server, shared by the tools of every compiled agent. It closes when the last of them is gone."""

    def __init__(self, address: Address, sign_in: "SignIn | None") -> None:
        self._reconnector = _Reconnector(address, sign_in)
        weakref.finalize(self, background.loop.call_soon_threadsafe, self._reconnector.close).atexit = False

    @property
    def last_listed(self) -> ToolList:
        return self._reconnector.listed

    @property
    def is_down(self) -> bool:
        return self._reconnector.outage is not None

    def load(self, seconds: float, patience: float | None = None) -> ToolList:
        """The server's tools. It is started if need be. Raises ServerError.

        With `patience` the server is optional: it is waited for no longer, and tried again until it is up.
        """
        return background.submit(self._reconnector.load(seconds, patience)).result()

    def is_back(self, seconds: float) -> bool:
        """Whether it has given tools since `load` failed. Once asked, it is tried in the background until it is up."""
        background.submit(self._reconnector.keep_trying(seconds))
        return not self.is_down and bool(self.last_listed.tools)

    async def current(self, seconds: float, *, is_new_turn: bool) -> ToolList:
        """Its tools now. One that is down is tried again each turn, without a long wait. Raises ServerError."""
        return await asyncio.wrap_future(background.submit(self._reconnector.current(seconds, is_new_turn)))

    async def call(self, name: str, args: Json, key: str, seconds: float) -> types.CallToolResult:
        """Call a tool. A server that has died is started again first. Raises ServerError."""
        return await asyncio.wrap_future(background.submit(self._reconnector.call(name, args, key, seconds)))


_servers: weakref.WeakValueDictionary[Address, Server] = weakref.WeakValueDictionary()
_lock = threading.Lock()


def server_at(address: Address, sign_in: "SignIn | None") -> Server:
    with _lock:
        if _servers and address not in _servers:
            # This one may replace another, whose old version can linger in a reference cycle while all is idle.
            for seconds in (1, 60):
                background.loop.call_soon_threadsafe(partial(background.loop.call_later, seconds, gc.collect))
        return _servers.get(address) or _servers.setdefault(address, Server(address, sign_in))


def _valid_name(name: str) -> str:
    return re.sub(r"^(?![A-Za-z_])|[^A-Za-z0-9_-]", "_", name)[:64]
