"""An event loop with a virtual clock, on which several simulated processes take turns in a repeatable order."""

import asyncio
import heapq
import itertools
from contextvars import ContextVar, copy_context

current_process: ContextVar["Process | None"] = ContextVar("current_process", default=None)
_MAX_CALLBACKS = 500_000


class Stuck(Exception):
    """Something waits for ever."""


class Process:
    """A group of tasks and timers. None of them runs while it is suspended, and a killed one stays suspended."""

    def __init__(self, loop, number):
        self.loop, self.name = loop, f"p{number}"
        # Above any real id, so that /proc knows nothing of it.
        self.pid = 10_000_000 + number
        self.is_suspended, self.backlog = False, []
        self.death = loop.create_future()

    @property
    def is_dead(self):
        return self.death.done()

    def start(self, coroutine):
        context = copy_context()
        context.run(current_process.set, self)
        return self.loop.create_task(coroutine, context=context)

    def kill(self):
        self.is_suspended = True
        self.death.set_result(None)

    async def block(self, seconds):
        """Stand still, as in a blocking call, while other processes go on. If killed meanwhile, never return."""
        woken = self.loop.create_future()

        def wake():
            if not self.is_dead and not woken.done():
                woken.set_result(None)
                self.release()

        self.is_suspended = True
        outside = copy_context()
        outside.run(current_process.set, None)
        self.loop.call_later(seconds, wake, context=outside)
        await woken

    def release(self):
        self.loop._ready.extend(self.backlog)
        self.is_suspended, self.backlog = False, []


class _Task(asyncio.Task):
    """Hashed by number, because a TaskGroup cancels its tasks in the order of a set."""

    def __init__(self, coroutine, *, loop, **options):
        self._number = next(loop.task_numbers)
        super().__init__(coroutine, loop=loop, **options)

    def __hash__(self):
        return self._number


class VirtualLoop(asyncio.BaseEventLoop):
    """Has no sockets and no threads. When nothing is ready, its clock jumps to the next timer."""

    def __init__(self):
        super().__init__()
        self._now, self._callbacks, self.task_numbers = 0.0, 0, itertools.count()
        self.set_task_factory(lambda loop, coroutine, **options: _Task(coroutine, loop=loop, **options))

    def time(self):
        return self._now

    def run_in_executor(self, executor, function, *args):
        future = self.create_future()
        try:
            future.set_result(function(*args))
        except Exception as error:
            future.set_exception(error)
        return future

    def _write_to_self(self):
        """There is no selector to wake."""

    def _run_once(self):
        self._callbacks += 1
        if self._callbacks == _MAX_CALLBACKS or not (self._ready or self._scheduled):
            raise Stuck
        handle = self._ready.popleft() if self._ready else heapq.heappop(self._scheduled)
        if handle.cancelled():
            return
        if isinstance(handle, asyncio.TimerHandle):
            self._now = max(self._now, handle.when())
        process = handle._context.get(current_process)
        if process and process.is_suspended:
            process.backlog.append(handle)
        else:
            handle._run()
