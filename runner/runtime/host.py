"""What every way into a long-running process shares: its agents, their conversations, and a limit on runs."""

import asyncio
import time
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from runner.core.errors import AgentrunError, InputError, user_message
from runner.core.events import Emit, Event, ignore
from runner.core.messages import Json
from runner.core.results import Result
from runner.runtime import resumption
from runner.runtime.conversation import Conversation, Sent
from runner.runtime.live_agent import LiveAgent
from runner.runtime.registry import AgentRegistry
from runner.store.approvals import TIMED_OUT, Approval, Approvals
from runner.store.database import Database, StoreError
from runner.store.runs import RunRecord, Runs

_POLL_SECONDS = 1.0
_SECONDS_BEFORE_REPEATING = 60


class TooManyRuns(AgentrunError):
    """No more runs can start just now."""


class _Overheard(Conversation):
    overhear: Callable[[str, Emit], Emit]

    async def send(
        self, message: Sent, emit: Emit, variables: Mapping[str, Any] | None = None, run_id: str | None = None
    ) -> Result:
        return await super().send(message, self.overhear(self.agent.path.stem, emit), variables, run_id)


class AgentHost:
    def __init__(self, root: Path, registry: AgentRegistry, store: Database, max_runs: int) -> None:
        self.root, self.registry, self.store, self.max_runs = root, registry, store, max_runs
        self.running = self._unfinished = 0
        self.is_closing = False
        self._told: set[str] = set()
        self._told_since = time.monotonic()
        self._locks: weakref.WeakValueDictionary[tuple[object, ...], asyncio.Lock] = weakref.WeakValueDictionary()

    def conversation(
        self, agent: LiveAgent, session: str | None, user: str, channel: str | None = None
    ) -> Conversation:
        """Turns of one session wait for each other."""
        conversation = _Overheard(agent, session, user, is_anonymous=not user, channel=channel)
        conversation.overhear = self._overhear
        if session:
            key = agent.path, session, channel, None if channel else user
            conversation.turn_lock = self._locks.setdefault(key, conversation.turn_lock)
        return conversation

    def _overhear(self, name: str, emit: Emit) -> Emit:
        """Whoever runs the server can put a failure right, and is not the one who gets the answer."""

        def hear(event: Event) -> None:
            if event.type == "notice":
                self._log_once(f"{name}: {event.data['message']}")
            elif event.type == "final-output" and event.data["status"] == "failed" and "error" in event.data:
                self._log_once(f"{name}: An answer failed. {event.data['error']['message']}")
            emit(event)

        return hear

    def _log_once(self, message: str) -> None:
        if time.monotonic() - self._told_since > _SECONDS_BEFORE_REPEATING:
            self._told, self._told_since = set(), time.monotonic()
        if message not in self._told:
            self._told.add(message)
            self.registry.log(message)

    @contextmanager
    def run_slot(self) -> Iterator[None]:
        if self.running >= self.max_runs:
            raise TooManyRuns(
                f"The limit of {self.max_runs:,} answers at once has been reached. Try again in a moment."
            )
        self.running += 1
        try:
            yield
        finally:
            self.running -= 1

    @contextmanager
    def unfinished_work(self) -> Iterator[None]:
        """What is no run, but should not be cut off by a shutdown either, such as sending an answer."""
        self._unfinished += 1
        try:
            yield
        finally:
            self._unfinished -= 1

    async def decide(self, approval: Approval, decided: Json, emit: Emit) -> tuple[RunRecord, Result]:
        """And carry its run on. Raises InputError, DefinitionError or TooManyRuns."""
        record = await resumption.find_run(self.store, approval.request["runId"])
        if not (self.root / record.agent).is_file() and not await asyncio.to_thread(Path(record.input["path"]).is_file):
            raise InputError(f"{record.agent} has been renamed or removed. To decide this, put the file back.")
        agent = await self.registry.get(name := Path(record.agent).stem)
        if agent and agent.compiled.definition.id == record.agent and not record.input["model"]:
            conversation = self.conversation(agent, record.session, record.user, record.input["channel"])
        else:
            # It began elsewhere, such as on the command line.
            conversation = await asyncio.to_thread(resumption.conversation_of, record, self.root, shows_cost=False)
        with self.run_slot():
            return record, await resumption.decide_and_resume(
                conversation, approval, decided, self._overhear(name, emit)
            )

    async def expire_approvals(self) -> None:
        """Apply hitl.onTimeout to the requests of the served agents as their time runs out."""
        tasks: dict[str, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as group:
            while not self.is_closing:
                with suppress(StoreError):  # Every request reports it too.
                    late = {one.request["id"]: one for one in await Approvals(self.store).pending() if one.expired}
                    tasks = {key: task for key, task in tasks.items() if not task.done()}
                    for key in late.keys() - tasks.keys():
                        tasks[key] = group.create_task(self._time_out(late[key]))
                await asyncio.sleep(_POLL_SECONDS)

    async def _time_out(self, approval: Approval) -> None:
        request = approval.request
        try:
            for record in await Runs(self.store).find(request["runId"]):
                agent = self.registry.agents.get(Path(record.agent).stem)
                is_ours = agent and agent.compiled.definition.id == record.agent and not record.input["programsTools"]
                # A run that is still asking someone keeps its own time.
                if is_ours and record.status == "waiting" and not self.is_closing:
                    # With a time limit, it would be taken for a person's late decision.
                    await self.decide(approval._replace(expires_at=None), TIMED_OUT, ignore)
                    self.registry.log(
                        f"{request['agent']}: Nobody decided on {request['action']} in time, "
                        f"so hitl.onTimeout was applied to the run {record.id}."
                    )
        except TooManyRuns:
            return  # The next look tries again.
        except Exception as error:
            self._log_once(f"The time for the request {request['id']} has run out. {user_message(error)}")

    async def drain(self, seconds: float) -> None:
        for _ in range(round(seconds * 20)):
            if not self.running and not self._unfinished:
                return
            await asyncio.sleep(0.05)
