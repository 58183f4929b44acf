"""`on`: hand events to a webhook, a command or a Python function."""

import asyncio
import inspect
import json
import os
import signal
import subprocess
import sys
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from runner.audit.dispatcher import DeliveryError, Dispatcher
from runner.core.events import RunLogEntry
from runner.core.messages import Json

Deliver = Callable[[str], Awaitable[None]]


class Hook(NamedTuple):
    name: str
    # Takes the event as JSON.
    deliver: Deliver
    seconds: float


def as_sent(entry: RunLogEntry, run_id: str) -> Json:
    about = {"version": 1, "event": entry.kind, "eventId": entry.id, "runId": run_id}
    return about | {"timestamp": int(entry.at * 1000)} | entry.data


class HookSubscriber:
    """Sends one run's log entries to hooks. `by_agent` has each agent's hooks for each event."""

    def __init__(
        self, by_agent: Mapping[Hashable, Mapping[str, Sequence[Hook]]], run_id: str, notify: Callable[[str], None]
    ) -> None:
        self._by_agent, self._run_id, self._notify = by_agent, run_id, notify
        self._dispatchers: dict[Hook, Dispatcher] = {}

    def __call__(self, entry: RunLogEntry) -> None:
        settings = (self._by_agent.get(agent, {}) for agent in entry.agents if entry.is_new)
        # A seat and its agency may have the same hook from a shared base.
        for hook in dict.fromkeys(hook for setting in settings for hook in setting.get(entry.kind, ())):
            dispatcher = self._dispatchers.setdefault(hook, Dispatcher(hook.name, hook.seconds, self._notify))
            dispatcher.send(partial(hook.deliver, json.dumps(as_sent(entry, self._run_id))))


async def to_command(arguments: Sequence[str], folder: Path, env: Mapping[str, str], event: str) -> None:
    try:
        quiet = subprocess.DEVNULL
        child = await asyncio.create_subprocess_exec(
            *arguments, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, cwd=folder, env=env, start_new_session=True
        )
    except OSError as error:
        raise DeliveryError(f"it could not be started ({error.strerror})") from None
    try:
        await child.communicate(f"{event}\n".encode())
    finally:
        if child.returncode is None:
            with suppress(OSError):
                if sys.platform == "win32":
                    child.kill()
                else:
                    os.killpg(child.pid, signal.SIGKILL)
            await child.wait()
    if child.returncode:
        raise DeliveryError(f"it ended with exit code {child.returncode}")


def to_function(function: Callable[[Json], Any], event: str) -> None:
    """It blocks, and so may an async function, so this needs a thread of its own."""

    async def finish(outcome: Awaitable[Any]) -> None:
        await outcome

    if inspect.isawaitable(outcome := function(json.loads(event))):
        asyncio.run(finish(outcome))
