"""An event loop on a daemon thread."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


class BackgroundLoop:
    """Starts on first use. Each user needs its own: work on one loop often blocks until work on another is done."""

    def __init__(self, thread_name: str) -> None:
        self._thread_name = thread_name
        # By process id, because a forked child inherits its parent's loop but not the thread that runs it.
        self._loops: dict[int, asyncio.AbstractEventLoop] = {}

    @property
    def loop(self) -> asyncio.AbstractEventLoop:
        if (pid := os.getpid()) not in self._loops:
            # Of two threads that race here, one wins. A lock could be inherited while it is held.
            if self._loops.setdefault(pid, loop := asyncio.new_event_loop()) is loop:
                threading.Thread(target=loop.run_forever, name=self._thread_name, daemon=True).start()
            else:
                loop.close()
        return self._loops[pid]

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self.loop)
