"""`schedule`: keep DBOS's schedules in step with the files, and run an agent when one is due."""

import asyncio
import datetime
import logging
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from runner.core.messages import Json
from runner.definitions.files import Files
from runner.definitions.loader import read_definition
from runner.definitions.problems import DefinitionError, errors_in
from runner.frontend_settings import cron
from runner.frontend_settings.schedule import Schedule, digest, schedules_of
from runner.net.retry import Retry
from runner.runtime.project_host import ProjectHost
from runner.runtime.registry import ServedAgent
from runner.store.database import Database, StoreError
from runner.store.leases import is_held, lease
from runner.store.runs import NOT_STARTED, Runs
from runner.workers.background_runs import BackgroundRun
from runner.workers.unattended_runs import UnattendedRuns

if TYPE_CHECKING:
    from runner.workers.queues import Queues

logger = logging.getLogger(__name__)
_POLL_SECONDS, _MAX_WAIT_SECONDS = 0.5, 15
# A morning's report is of no use in the evening, and a week of missed ones even less.
_LATEST = datetime.timedelta(minutes=15)
_CATCH_UP = datetime.timedelta(seconds=10)


def _entries(agent: ServedAgent) -> list[Schedule]:
    return schedules_of(agent.compiled.definition)


def scheduled_run(
    store: Database, file: str, agent: ServedAgent | None, schedule: Schedule, run_id: str
) -> BackgroundRun:
    settings = schedule.settings
    return BackgroundRun(
        store, file, agent, schedule.origin, run_id, settings.get("deliverTo", {}), settings.get("user")
    )


async def run_schedule(run: BackgroundRun, schedule: Schedule, unattended: UnattendedRuns) -> Json:
    assert run.agent
    try:
        message = schedule.message(run.agent.compiled.definition)
    except DefinitionError as error:
        return await run.fail(str(error))
    return await run.run(unattended, message, {})


class Scheduler:
    def __init__(self, host: ProjectHost) -> None:
        self._host, self.unattended = host, UnattendedRuns(host)
        self._queues: Queues | None = None

    async def sync(self, queues: "Queues") -> None:
        self._queues = queues
        applied: dict[str, dict[str, tuple[str, str]]] = {}
        claims: dict[str, asyncio.Task[None]] = {}
        # For each agent, the time up to which no tick is missing.
        checked: dict[str, datetime.datetime] = {}
        try:
            while True:
                wanted = {
                    agent.compiled.definition.id: {one.key: (one.cron, one.zone) for one in _entries(agent)}
                    for agent in self._host.registry.agents.values()
                }
                for name in [name for name in claims if not wanted.get(name) or claims[name].done()]:
                    claims.pop(name).cancel()
                for name in (name for name in wanted if wanted[name] and name not in claims):
                    claims[name] = asyncio.create_task(self._hold_lease(name))
                with suppress(StoreError):
                    for name in (name for name in wanted if wanted[name] != applied.get(name)):
                        lines = {key: (cron.daily_line(line), zone) for key, (line, zone) in wanted[name].items()}
                        await queues.set_schedules(name, lines)
                        checked[name] = datetime.datetime.now(datetime.UTC)
                    applied, until = wanted, datetime.datetime.now(datetime.UTC) - _CATCH_UP
                    for name in (name for name in wanted if wanted[name] and until - checked[name] > _CATCH_UP):
                        # Its ends are left out, so it overlaps the next.
                        await queues.put_missed_ticks(name, max(checked[name], until - _LATEST), until + _CATCH_UP / 2)
                        checked[name] = until
                await asyncio.sleep(_POLL_SECONDS)
        finally:
            for claim in claims.values():
                claim.cancel()

    async def _hold_lease(self, name: str) -> None:
        """Hold the lease that shows that a process serves this agent, since DBOS keeps a schedule for good."""
        with suppress(StoreError):
            async with lease(self._host.store, f"schedule {name}"):
                await asyncio.Event().wait()

    async def _is_served(self, name: str) -> bool:
        # The lease takes a moment to pass from one process to the next.
        for _ in range(3):
            if await is_held(self._host.store, f"schedule {name}"):
                return True
            await asyncio.sleep(_POLL_SECONDS)
        return False

    async def tick(self, due: datetime.datetime, name: str, key: str) -> None:
        async for retry in Retry(max_wait=_MAX_WAIT_SECONDS):
            if self._host.is_closing:
                raise asyncio.CancelledError
            try:
                with self._host.unfinished_work():
                    await self._run(due, name, key)
                return
            except (DefinitionError, StoreError) as error:
                if isinstance(error, DefinitionError) or datetime.datetime.now(datetime.UTC) - due > _LATEST:
                    logger.error(f"{error}\n\n{name} did not run at {due:%H:%M}.")
                    return
                if retry.attempt == 1:
                    logger.error(f"{error}\n\n{name} was due at {due:%H:%M}, and will be tried again.")

    async def _run(self, due: datetime.datetime, name: str, key: str) -> None:
        host, run_id = self._host, digest([name, key, due.timestamp()])
        assert self._queues is not None
        await self._queues.forget_old_ticks()
        begun, is_late = await Runs(host.store).find(run_id), datetime.datetime.now(datetime.UTC) - due > _LATEST
        if not begun and not await self._is_served(name):
            # While the file is there, its process may only be stalled, and would not set the schedule again.
            if not (host.root / name).is_file():
                await self._queues.set_schedules(name, {})
            elif (broken := host.registry.broken.get(host.root / name)) and broken[1].problems:
                await self._report_broken(due, name, key, run_id, broken[1])
            return
        if not (begun or is_late or host.root / name in await asyncio.to_thread(host.registry.files)):
            # The process that serves it may have other variables, or newer files.
            await self._queues.put_tick(due, name, key)
            return
        try:
            agent = await self._agent(name)
        except DefinitionError as error:
            await self._report_broken(due, name, key, run_id, error)
            return
        schedule = next((one for one in _entries(agent) if one.key == key), None) if agent else None
        if schedule is None:
            logger.warning(f"{name} was due at {due:%H:%M}, but the files here have no such schedule. It is skipped.")
            return
        if not cron.is_due(schedule.cron, schedule.zone, due):
            return
        run = scheduled_run(host.store, name, agent, schedule, run_id)
        if is_late and not begun:
            local = due.astimezone(ZoneInfo(schedule.zone))
            await self._fail(run, f"It was due on {local:%d %B at %H:%M}, when nothing was running, and is skipped.")
            return
        await run_schedule(run, schedule, self.unattended)

    async def _report_broken(
        self, due: datetime.datetime, name: str, key: str, run_id: str, error: DefinitionError
    ) -> None:
        """Store that a schedule could not start, if enough of its file can be read to know that it was due."""
        path = self._host.root / name
        definition = await asyncio.to_thread(read_definition, path, Files(), to_run=False, variables={})
        if (written := definition.written.get("schedule")) and written.has_errors:
            raise error
        for schedule in schedules_of(definition):
            if schedule.key == key and cron.is_due(schedule.cron, schedule.zone, due):
                problem = (errors_in(error.problems) or error.problems)[0]
                run = scheduled_run(self._host.store, name, None, schedule, run_id)
                await self._fail(run, f"Its file does not load. {problem.place}: {problem.message}")

    async def _fail(self, run: BackgroundRun, reason: str) -> None:
        """Its chat is told of the first of a series only, since all the notices would arrive together."""
        last = await Runs(run.store).last_of_schedule(run.file, run.origin["key"])
        is_repeat = last and last.result and last.result.get("error", {}).get("kind") == NOT_STARTED
        await (replace(run, agent=None, deliver_to={}) if is_repeat else run).fail(reason)

    async def _agent(self, name: str) -> ServedAgent | None:
        """The agent in that file, loaded here if only another process serves it."""
        registry, path = self._host.registry, self._host.root / name
        served = await registry.get(path.stem)
        if not path.is_file():
            return None
        if served and served.path == path:
            return served
        return await asyncio.to_thread(ServedAgent, path, registry.overrides)
