"""Bridge, which is what ChannelManager keeps running for each of an agent's channels."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager, suppress
from typing import TypeVar

from runner.core.errors import user_message
from runner.core.messages import Json
from runner.core.secrets import redact
from runner.net.retry import Retry
from runner.runtime.host import TooManyRuns
from runner.runtime.project_host import ProjectHost
from runner.runtime.registry import ServedAgent
from runner.store.deliveries import Deliveries
from runner.store.leases import lease

logger = logging.getLogger(__name__)
T = TypeVar("T")


class Bridge(ABC):
    # What a person calls one of `accounts`.
    account_noun = "bot"

    def __init__(self, host: ProjectHost, agent: ServedAgent, kind: str) -> None:
        self._host, self._agent, self._kind = host, agent, kind
        self._name = f"{agent.compiled.definition.id} {kind}"
        self._deliveries = Deliveries(host.store, self._name)
        host.reset_rate(agent, kind)
        self._last_logged = ""
        self.is_connected = False
        self._tasks: set[asyncio.Task[object]] = set()

    @property
    @abstractmethod
    def accounts(self) -> set[str]:
        """What it signs in as. Two agents with the same one would take each other's messages."""

    @abstractmethod
    async def listen(self) -> None:
        """Take messages until cancelled. If it ends, or raises a ChannelError that is not final, it is called again."""

    @abstractmethod
    async def poll_pending(self) -> None:
        """Send what is owed, until cancelled."""

    @abstractmethod
    async def send_pending(self, only: str | None = None) -> None:
        """Make one try at what is owed, or at that of one run. It needs no `listen`."""

    @property
    def settings(self) -> Json:
        """The channel's current settings, so that taking someone off a list counts at once."""
        channels: Json = dict(self._agent.compiled.definition.options.get("channels", {}))
        return dict(channels.get(self._kind, {}))

    def held_by_this_process(self) -> AbstractAsyncContextManager[str]:
        """The lease that gives a bot one connection, however many processes serve its agent."""
        waiting = "Another process holds this channel. This one takes over if that one ends."
        return lease(self._host.store, f"channel {self._name}", lambda: self.log(waiting, logging.INFO))

    def people(self, name: str) -> list[str]:
        listed = self.settings.get(name, [])
        return [listed] if isinstance(listed, str) else list(listed)

    def log(self, message: str, level: int = logging.WARNING, error: Exception | None = None) -> None:
        if message != self._last_logged:
            self._last_logged, name = message, self._agent.path.stem
            message = redact(f"{name} on {self._kind}: {message}", self._agent.compiled.secrets)
            logger.log(level, message, exc_info=error, extra={"agent": name})

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Log an exception and go on, so that one message cannot take the channel down."""
        try:
            yield
        except Exception as error:
            self.log(user_message(error), logging.ERROR, error)

    def start(self, work: Awaitable[T]) -> asyncio.Task[T | None]:
        async def reported() -> T | None:
            with self.reporting(), self._host.unfinished_work():
                return await work
            return None

        task = asyncio.create_task(reported())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def on_connected(self, name: str) -> None:
        self.is_connected = True
        self.log(f"Connected as {name}.", logging.INFO)


async def when_admitted(run: Callable[[], Awaitable[T]]) -> T:
    """Wait out the limit on runs at once, for what its sender will not send again."""
    async for _ in Retry(max_wait=5):
        with suppress(TooManyRuns):
            return await run()
    raise AssertionError("a Retry without a number of attempts never ends")
