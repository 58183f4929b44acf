"""DBOS, for queues, schedules and recovery. It is given only ids: the journal is what makes a second try safe."""

import asyncio
import concurrent.futures
import datetime
from collections import Counter
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, ExceptionContext, event
from sqlalchemy.exc import SQLAlchemyError

from runner.core.availability import why_missing
from runner.store.database import Database, DiskFull, StoreError
from runner.store.leases import in_thread_under_lease
from runner.store.location import database_url, state_folder
from runner.store.processes import this_process
from runner.workers import full_disk

try:
    from dbos import DBOS, DBOSConfig, SetWorkflowID
    from dbos import error as dbos_errors
except ModuleNotFoundError:
    raise StoreError(f"Batches, schedules and triggers need a part that {why_missing('dbos')}") from None

SCHEDULES, TRIGGERS = "schedules", "triggers"
_EVENTS_AT_ONCE = 10
_POLL_SECONDS, _IDLE_POLLS = 2, 3
_POLLING_SECONDS = 0.1
_DELETED_AT_ONCE = 500
_KEPT_DAYS = 2
_DISK_FULL = f"The queues in the store cannot be written: {DiskFull.WORDS}. Make room on it."

Job = Callable[..., Coroutine[Any, Any, None]]
# DBOS is one to a process, and calls its workflows from threads.
_jobs: dict[str, tuple[asyncio.AbstractEventLoop, Job]] = {}
_under_way: set[str | None] = set()


class _LeftToOthers(BaseException):
    """Ends a workflow with no outcome in DBOS, so that the work is taken over once this process has gone."""


def _do(job: str, *arguments: object) -> None:
    try:
        loop, work = _jobs[job]
        future = asyncio.run_coroutine_threadsafe(work(*arguments), loop)
    except (KeyError, RuntimeError):
        raise _LeftToOthers from None
    # The work's own errors must end it: nobody takes work over from a process that is still alive.
    _under_way.add(workflow := DBOS.workflow_id)
    try:
        future.result()
    except concurrent.futures.CancelledError:
        raise _LeftToOthers from None
    finally:
        _under_way.discard(workflow)


@DBOS.workflow(name="rows")
def _rows(batch: str, turn: str, first: int, last: int) -> None:
    _do("rows", batch, turn, first, last)


@DBOS.workflow(name="tick")
def _tick(due: datetime.datetime, about: Any) -> None:
    _do("tick", due, *about)


@DBOS.workflow(name="event")
def _event(run_id: str) -> None:
    _do("event", run_id)


class Queues:
    def __init__(self, store: Database) -> None:
        self._store = store

    async def put(self, queue: str, limits: tuple[int, int], parts: Iterable[tuple[str, str, int, int]]) -> None:
        """Enqueue parts. `limits` are how many may be worked on at once: in all, and in one process."""

        def put() -> None:
            DBOS.register_queue(
                queue,
                global_concurrency=limits[0],
                worker_concurrency=min(limits),
                polling_interval_sec=_POLLING_SECONDS,
                on_conflict="always_update",
            )
            for part in parts:
                DBOS.enqueue_workflow(queue, _rows, *part)

        await _in_thread(put)

    async def take_events(self) -> None:
        """Set up the triggers' queue."""
        limits: dict[str, Any] = {"worker_concurrency": _EVENTS_AT_ONCE, "polling_interval_sec": 2 * _POLLING_SECONDS}
        await _in_thread(lambda: DBOS.register_queue(TRIGGERS, **limits))

    async def put_events(self, run_ids: Sequence[str]) -> None:
        """Enqueue each that is not in the queue or being worked on."""

        def put() -> None:
            names = {f"event {run_id}": run_id for run_id in run_ids}
            statuses = {one.workflow_id: one.status for one in _listed(workflow_ids=list(names))}
            for name, run_id in names.items():
                if statuses.get(name) in ("ENQUEUED", "PENDING"):
                    continue
                if name in statuses:
                    DBOS.delete_workflows([name])
                with SetWorkflowID(name):
                    DBOS.enqueue_workflow(TRIGGERS, _event, run_id)

        await _in_thread(put)

    async def forget_old_events(self) -> None:
        await _in_thread(lambda: _delete(queue_name=TRIGGERS, status=["SUCCESS", "ERROR"]))

    async def has(self, queue: str, *statuses: str) -> bool:
        return bool(await _in_thread(lambda: _listed(queue_name=queue, status=list(statuses), limit=1)))

    async def clear(self, queue: str) -> None:
        def clear() -> None:
            _delete(queue_name=queue)
            DBOS.delete_queue(queue)

        await _in_thread(clear)

    async def set_schedules(self, agent: str, entries: Mapping[str, tuple[str, str]]) -> None:
        """Replace the agent's schedules with `entries`, each a cron line and a time zone."""

        def apply() -> None:
            DBOS.register_queue(SCHEDULES)
            names = {f"{agent}#{key}": key for key in entries}
            known = {one["schedule_name"] for one in DBOS.list_schedules(schedule_name_prefix=f"{agent}#")}
            for name in known - names.keys():
                DBOS.delete_schedule(name)
            DBOS.apply_schedules(
                [
                    {"schedule_name": name, "workflow_fn": _tick, "context": (agent, key), "queue_name": SCHEDULES}
                    | {"schedule": entries[key][0], "cron_timezone": entries[key][1]}  # type: ignore[misc]
                    for name, key in names.items()
                    if name not in known
                ]
            )

        await _in_thread(apply)

    async def put_tick(self, due: datetime.datetime, agent: str, key: str) -> None:
        await _in_thread(DBOS.enqueue_workflow, SCHEDULES, _tick, due, (agent, key))

    async def put_missed_ticks(self, agent: str, start: datetime.datetime, end: datetime.datetime) -> None:
        """DBOS drops a tick that it cannot store, as on a full disk. Those that it did store are passed over."""

        def put() -> None:
            for one in DBOS.list_schedules(schedule_name_prefix=f"{agent}#"):
                # Another process may have just removed it.
                with suppress(dbos_errors.DBOSException):
                    DBOS.backfill_schedule(one["schedule_name"], start, end)

        await _in_thread(put)

    async def forget_old_ticks(self) -> None:
        before = datetime.datetime.now(datetime.UTC) - datetime.timedelta(_KEPT_DAYS)
        await _in_thread(lambda: _delete(queue_name=SCHEDULES, end_time=before.isoformat()))

    async def take_over_from_the_dead(self) -> None:
        """Keep telling DBOS which processes have gone, so that it puts their work back in its queue."""
        idle: Counter[str] = Counter()
        while True:
            with suppress(StoreError):
                pending = await _in_thread(lambda: _listed(status="PENDING"))
                for process in {one.executor_id for one in pending if one.executor_id}:
                    if not await self._store.is_alive(process):
                        await _in_thread(DBOS.recover_workflows, [process])
                # With a full disk, DBOS cannot note that work has ended, and it would hold its place for good.
                own = [
                    one for one in pending if one.executor_id == this_process() and one.workflow_id not in _under_way
                ]
                idle = Counter({one.workflow_id: idle[one.workflow_id] + 1 for one in own})
                for one in (one for one in own if idle[one.workflow_id] > _IDLE_POLLS):
                    await _in_thread(partial(DBOS.resume_workflow, one.workflow_id, queue_name=one.queue_name))
            await asyncio.sleep(_POLL_SECONDS)


def _listed(**filters: Any) -> Any:
    return DBOS.list_workflows(load_input=False, load_output=False, **filters)


def _delete(**filters: Any) -> None:
    while found := _listed(limit=_DELETED_AT_ONCE, **filters):
        DBOS.delete_workflows([one.workflow_id for one in found])


async def _in_thread(function: Callable[..., Any], *arguments: object) -> Any:
    with _as_store_errors():
        return await asyncio.to_thread(function, *arguments)


@contextmanager
def _as_store_errors() -> Iterator[None]:
    try:
        yield
    except SQLAlchemyError as error:
        if _is_disk_full(getattr(error, "orig", None)):
            raise DiskFull(_DISK_FULL) from None
        # The driver's text could hold the database's address.
        raise StoreError(f"The queues in the store cannot be used ({type(error).__name__}).") from None


def _is_disk_full(error: BaseException | None) -> bool:
    """By SQLite's name for it, or PostgreSQL's code."""
    return getattr(error, "sqlite_errorname", "") == "SQLITE_FULL" or getattr(error, "sqlstate", "") == "53100"


@event.listens_for(Engine, "handle_error")
def _report_full_disk(context: ExceptionContext) -> None:
    """DBOS's own threads only try again, so work would stand still without a word."""
    if _is_disk_full(context.original_exception):
        full_disk.report(DiskFull(_DISK_FULL))


@asynccontextmanager
async def open_queues(
    root: Path, env: Mapping[str, str], store: Database, jobs: Mapping[str, Job], only: Sequence[str] | None = None
) -> AsyncIterator[Queues]:
    """Launch DBOS. This process takes on work from the queues in `only`, or from all."""
    # As a URL, so that a % or ? in the name of a folder is quoted.
    file = URL.create("sqlite", database=str(state_folder(root, env) / "queues.sqlite"))
    config: DBOSConfig = {
        "name": "agentrun",
        "system_database_url": database_url(env) or file.render_as_string(),
        # The format of what is queued. Processes of the same one share their work.
        "application_version": "1",
        "executor_id": this_process(),
        "dbos_system_schema": "agentrun_queues",
        "log_level": "CRITICAL",
        "use_listen_notify": False,
        "sys_db_pool_size": 4,
        "scheduler_polling_interval_sec": 1,
        # No notifications are sent, but stopping waits for the thread that polls for them to wake.
        "notification_listener_polling_interval_sec": _POLLING_SECONDS,
    }
    if url := database_url(env):
        from runner.workers.queue_engine import queue_engine

        config["system_database_engine"] = queue_engine(url)

    def launch() -> None:
        DBOS(config=config)
        if only is not None:
            DBOS.listen_queues(only)
        DBOS.launch()

    _jobs.update({name: (asyncio.get_running_loop(), job) for name, job in jobs.items()})
    queues, watching = Queues(store), None
    try:
        # Two that set up its tables at once would collide.
        with _as_store_errors():
            await in_thread_under_lease(store, "queues", launch)
        watching = asyncio.create_task(queues.take_over_from_the_dead())
        yield queues
    finally:
        _jobs.clear()
        if watching:
            watching.cancel()
        await asyncio.to_thread(DBOS.destroy)
        if engine := config.get("system_database_engine"):
            engine.dispose()
