"""The website's runs. Each outlives the request that began it, and is carried on if the server was killed."""

import asyncio
import datetime
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

from runner.core.errors import user_message
from runner.core.events import Emit, Event
from runner.core.messages import Json
from runner.core.results import Result
from runner.frontend_settings.website import WEBSITE, website_of
from runner.runtime.conversation import Conversation
from runner.runtime.host import Admission, RateLimited, TooManyRuns
from runner.runtime.project_host import ProjectHost
from runner.runtime.run_lookup import RunTaken
from runner.store.database import StoreError
from runner.store.leases import is_live
from runner.store.runs import RunRecord, Runs

logger = logging.getLogger(__name__)
_SWEEP_SECONDS = 3.0
# After this the visitor has gone, and would not expect a tool to act for them.
_RESUMED_WITHIN = datetime.timedelta(hours=1)
_MAX_QUEUED = 3
_FIRST_PAUSE, _MAX_PAUSE = 0.01, 0.5
Listener = Callable[[Json], None]


@dataclass
class _Live:
    """One conversation, in this process."""

    # Both by the run's id.
    tasks: dict[str, asyncio.Task[Result]] = field(default_factory=dict)
    drafts: dict[str, str] = field(default_factory=dict)
    listeners: set[Listener] = field(default_factory=set)


class Answers:
    def __init__(self, host: ProjectHost) -> None:
        self._host = host
        self._live: dict[str, _Live] = {}
        # Runs that were cut off and will not be carried on.
        self.given_up: set[str] = set()

    async def send(
        self,
        conversation: Conversation,
        text: str,
        run_id: str,
        admit: Callable[[], Admission],
        spent: Callable[[float], None],
    ) -> None:
        """Begin to answer a message, unless it has been sent before. Returns once it is stored."""
        name = conversation.name or ""
        task = self._tasks(name).get(run_id)
        if not task and await self._is_stored(run_id):
            return
        if not (task := task or self._tasks(name).get(run_id)):
            if len(self._tasks(name)) >= _MAX_QUEUED:
                raise RateLimited("Earlier messages are still being answered.", 2)
            admission = admit()

            async def answer(emit: Emit) -> Result:
                result = await self._host.send(conversation, text, emit, run_id=run_id, admission=admission)
                spent(result.usage.cost_usd or 0)
                return result

            task = self._start(name, run_id, answer)
        pause = _FIRST_PAUSE
        while True:
            has_ended, _ = await asyncio.wait([task], timeout=pause)
            if await self._is_stored(run_id):
                return
            if has_ended:
                task.result()
                raise StoreError("A message from the website could not be stored.")
            pause = min(2 * pause, _MAX_PAUSE)

    async def _is_stored(self, run_id: str) -> bool:
        return bool(await self._host.store.query("SELECT 1 FROM exchanges WHERE run_id = ?", (run_id,)))

    def _tasks(self, name: str) -> dict[str, asyncio.Task[Result]]:
        return self._live[name].tasks if name in self._live else {}

    def _start(self, name: str, run_id: str, run: Callable[[Emit], Awaitable[Result]]) -> asyncio.Task[Result]:
        live = self._live.setdefault(name, _Live())

        def emit(event: Event) -> None:
            # What is said before a tool is called is no part of the answer.
            if event.text or (event.type == "tool-call" and live.drafts.get(run_id)):
                before = live.drafts.get(run_id, "") if event.text else ""
                live.drafts[run_id] = before + event.text
                for listener in live.listeners:
                    listener(_text_event(run_id, event.text, starts=not before))

        def end(task: asyncio.Task[Result]) -> None:
            del live.tasks[run_id]
            live.drafts.pop(run_id, None)
            self._drop_if_idle(name)
            error = None if task.cancelled() else task.exception()
            if isinstance(error, Exception) and not isinstance(error, TooManyRuns | RateLimited | RunTaken):
                logger.error(f"An answer on the website failed. {user_message(error)}", exc_info=error)
            elif not (error or task.cancelled()) and task.result().status == "waiting":
                logger.warning(f"A customer on the website is waiting for an approval. {self._host.url}/#/approvals")

        task = live.tasks[run_id] = asyncio.ensure_future(run(emit))
        task.add_done_callback(end)
        return task

    @contextmanager
    def listening(self, name: str, listener: Listener) -> Iterator[None]:
        """Tell `listener` what has been written of each answer so far, and then each new piece."""
        live = self._live.setdefault(name, _Live())
        for run_id, text in live.drafts.items():
            listener(_text_event(run_id, text, starts=True))
        live.listeners.add(listener)
        try:
            yield
        finally:
            live.listeners.discard(listener)
            self._drop_if_idle(name)

    def _drop_if_idle(self, name: str) -> None:
        if not (self._live[name].tasks or self._live[name].listeners):
            del self._live[name]

    async def resume_interrupted(self) -> None:
        """Keep looking, since the process that dies may be another that shares the store."""
        while not self._host.is_closing:
            if any(website_of(agent.compiled.definition) for agent in self._host.registry.agents.values()):
                with suppress(StoreError):  # Every request reports it too.
                    await self._sweep()
            await asyncio.sleep(_SWEEP_SECONDS)

    async def _sweep(self) -> None:
        store = self._host.store
        sql = "SELECT id, owner FROM runs WHERE status = 'running' AND user_id LIKE ?"
        running = await store.query(sql, (f"{WEBSITE}:%",))
        self.given_up &= {run_id for run_id, _ in running}
        for run_id, owner in running:
            if run_id not in self.given_up and not await is_live(store, owner):
                for record in await Runs(store).find(run_id):
                    if record.shown_status == "interrupted" and record.principal.channel == WEBSITE:
                        self._resume(record)

    def _resume(self, record: RunRecord) -> None:
        agent, name = self._host.served(record.agent), record.session or ""
        if not agent or not website_of(agent.compiled.definition) or record.id in self._tasks(name):
            return
        if datetime.datetime.now().astimezone() - record.started_at > _RESUMED_WITHIN:
            self.given_up.add(record.id)
            return
        visitor = record.principal._replace(rights=("chat",))

        def note_failure(task: asyncio.Task[Result]) -> None:
            if not task.cancelled() and not isinstance(task.exception(), TooManyRuns | RateLimited | RunTaken | None):
                self.given_up.add(record.id)

        resume = partial(self._host.resume, visitor, self._host.conversation(agent, visitor, name), record)
        self._start(name, record.id, resume).add_done_callback(note_failure)


def _text_event(run_id: str, text: str, *, starts: bool) -> Json:
    return {"type": "text", "id": run_id, "text": text} | ({"starts": True} if starts else {})
