"""Dispatcher, which delivers to hooks and collectors on a thread of its own, so that no answer waits."""

import asyncio
import sys
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from contextlib import suppress

from runner.core.errors import AgentrunError
from runner.core.events import Emit, notice
from runner.core.exit_hooks import before_thread_pools_close
from runner.core.text import count
from runner.net.background_loop import BackgroundLoop

_MAX_WAITING, _MAX_CONCURRENT = 20_000, 64
_SECONDS_TO_STOP = 1

_background = BackgroundLoop("agentrun-dispatcher")
_slots = asyncio.Semaphore(_MAX_CONCURRENT)
_pending: dict[Future[None], "Dispatcher"] = {}


class DeliveryError(AgentrunError):
    """A delivery failed. The message says why, for a person."""


class Notices:
    """Takes notices from any thread. They are events while the run lasts, and go to standard error after it."""

    def __init__(self, emit: Emit) -> None:
        self._emit, self._loop, self._lock = emit, asyncio.get_running_loop(), threading.Lock()
        self._waiting: list[str] = []
        self._given: set[str] = set()
        self._is_open = True

    def give(self, message: str) -> None:
        with self._lock:
            if message in self._given:
                return
            self._given.add(message)
            if self._is_open:
                self._waiting.append(message)
                with suppress(RuntimeError):  # The loop has closed.
                    self._loop.call_soon_threadsafe(self._show)
                return
        print(message, file=sys.stderr, flush=True)

    def close(self) -> None:
        with self._lock:
            self._is_open = False
        self._show()

    def _show(self) -> None:
        while self._waiting:
            self._emit(notice(self._waiting.pop(0)))


class Dispatcher:
    """One run's deliveries to one place, which arrive in order."""

    def __init__(self, name: str, seconds: float, log: Callable[[str], None]) -> None:
        self.seconds, self._name, self._log = seconds, name, log
        self._in_order = asyncio.Lock()

    def send(self, deliver: Callable[[], Awaitable[object]]) -> None:
        if len(_pending) >= _MAX_WAITING:
            self.failed("too many deliveries are waiting")
            return
        before_thread_pools_close(wait_for_deliveries)
        future = _background.submit(self._deliver(deliver))
        _pending[future] = self
        future.add_done_callback(lambda done: _pending.pop(done, None))

    def failed(self, reason: str) -> None:
        self._log(f"{self._name} failed: {reason.rstrip('.')}. The run is not affected.")

    async def _deliver(self, deliver: Callable[[], Awaitable[object]]) -> None:
        try:
            async with self._in_order, _slots, asyncio.timeout(self.seconds):
                await deliver()
        except TimeoutError:
            self.failed(f"it did not finish in {count(self.seconds, 'second')}")
        except Exception as error:
            # Other errors may quote the address, which can hold a key.
            self.failed(str(error) if isinstance(error, DeliveryError) else type(error).__name__)


def wait_for_deliveries() -> None:
    """Wait for what is on its way, for as long as one delivery may take, and then give up on the rest."""
    if not (pending := _pending.copy()):
        return
    _, late = wait(pending, max(dispatcher.seconds for dispatcher in pending.values()))
    for future in late:
        pending[future].failed(f"it did not finish in {count(pending[future].seconds, 'second')}")
        future.cancel()
    if late:
        # A command is stopped as its delivery unwinds.
        wait([_background.submit(asyncio.sleep(0.05))], _SECONDS_TO_STOP)
