"""`triggers`: watch their folders, put stored events in the queue, and run the agent for each."""

import asyncio
import base64
import logging
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from runner.core.errors import InputError, user_message
from runner.definitions.problems import DefinitionError
from runner.frontend_settings.triggers import triggers_of
from runner.runtime.project_host import ProjectHost
from runner.runtime.registry import ServedAgent
from runner.runtime.trigger_input import screened
from runner.store.database import StoreError
from runner.store.trigger_events import TriggerEvent, TriggerEvents
from runner.workers.background_runs import BackgroundRun
from runner.workers.trigger_folder import FolderWatcher
from runner.workers.unattended_runs import UnattendedRuns

if TYPE_CHECKING:
    from runner.workers.queues import Queues

logger = logging.getLogger(__name__)
_POLL_SECONDS, _BURST_SECONDS, _RETRY_SECONDS, _PRUNE_SECONDS = 1.0, 0.1, 5.0, 3600
_QUEUED_AT_ONCE = 200
_UNSERVED_DAYS = 30


class TriggerRunner:
    def __init__(self, host: ProjectHost, unattended: UnattendedRuns) -> None:
        self._host, self._unattended, self._events = host, unattended, TriggerEvents(host.store)
        self._stored = asyncio.Event()

    def wake(self) -> None:
        """An event has been stored."""
        self._stored.set()

    @property
    def _served(self) -> list[str]:
        return [agent.compiled.definition.id for agent in self._host.registry.agents.values()]

    async def has_events(self) -> bool:
        return bool(await self._events.due(self._served, 1))

    async def follow(self, queues: "Queues") -> None:
        await asyncio.gather(self._enqueue(queues), self._watch_folders())

    async def _enqueue(self, queues: "Queues") -> None:
        """The store says what is still to be run, so a kill between storing and queueing loses nothing."""
        next_pruning = 0.0
        while True:
            self._stored.clear()
            with suppress(StoreError):  # Requests and runs report it.
                if due := await self._events.due(self._served, _QUEUED_AT_ONCE):
                    await queues.put_events(due)
                if time.monotonic() >= next_pruning:
                    await self._prune(queues)
                    next_pruning = time.monotonic() + _PRUNE_SECONDS
            await asyncio.sleep(_BURST_SECONDS)
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await self._stored.wait()

    async def _prune(self, queues: "Queues") -> None:
        await self._events.prune()
        await queues.forget_old_events()
        for run_id in await self._events.abandoned(self._served, _UNSERVED_DAYS):
            if event := await self._events.find(run_id):
                await self._run_of(run_id, event, None).fail(f"Nothing served the agent for {_UNSERVED_DAYS} days.")
                await self._events.remove(run_id, scrub=False)

    async def _watch_folders(self) -> None:
        watchers: dict[tuple[str, str, Path], FolderWatcher] = {}
        while not self._host.is_closing:
            earlier, watchers = watchers, {}
            for agent in self._host.registry.agents.values():
                compiled = agent.compiled
                for name, trigger in triggers_of(compiled.definition).items():
                    if not trigger.folder:
                        continue
                    key = compiled.definition.id, name, trigger.folder
                    # A worker has no page, and may be on a machine where the folder does not belong.
                    watchers[key] = earlier.get(key) or FolderWatcher(
                        trigger.folder, self._events, may_create=self._host.url is not None
                    )
                    await watchers[key].look(compiled, trigger)
            await asyncio.sleep(_POLL_SECONDS / 2)

    async def run(self, run_id: str) -> None:
        """The queue's job. An event that is still stored afterwards is queued again."""
        if self._host.is_closing:
            raise asyncio.CancelledError
        try:
            with self._host.unfinished_work():
                if event := await self._events.find(run_id):
                    await self._run(run_id, event)
        except Exception as error:
            logger.error(f"The event of the run {run_id} will be tried again. {user_message(error)}")
            with suppress(StoreError):
                await self._events.postpone(run_id, _RETRY_SECONDS)

    async def _run(self, run_id: str, event: TriggerEvent) -> None:
        if not (agent := await self._agent(event.agent)):
            # It keeps its place meanwhile, or this process would empty the queue ahead of the one that has the agent.
            await asyncio.sleep(_POLL_SECONDS)
            return
        run, files = self._run_of(run_id, event, agent), [(name, base64.b64decode(text)) for name, text in event.files]
        try:
            if event.error:
                raise InputError(event.error)
            message = await agent.message(event.message, files)
        except InputError as error:
            await run.fail(str(error))
        else:
            await run.run(self._unattended, message, {"event": await screened(agent.compiled, event.data)})
        await self._events.remove(run_id, scrub=agent.compiled.input_masks is not None)

    def _run_of(self, run_id: str, event: TriggerEvent, agent: ServedAgent | None) -> BackgroundRun:
        return BackgroundRun(
            self._host.store, event.agent, agent, {"kind": "trigger", "name": event.trigger}, run_id, event.deliver_to
        )

    async def _agent(self, file: str) -> ServedAgent | None:
        """None unless it is among this process's files and loads, which leaves the event to one that serves it."""
        registry, path = self._host.registry, self._host.root / file
        await registry.get(Path(file).stem)
        if isinstance(served := self._host.served(file), ServedAgent):
            return served
        if path not in await asyncio.to_thread(registry.files):
            return None
        try:
            # A worker passes over an agent whose last trigger has been removed since.
            return await asyncio.to_thread(ServedAgent, path, registry.overrides)
        except DefinitionError:
            return None
