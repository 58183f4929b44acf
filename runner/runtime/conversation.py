"""Turns with an agent, one after another. Every way in goes through here."""

import asyncio
import datetime
import hashlib
import json
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

from runner.build.compiled_agent import CompiledAgent, build
from runner.core.errors import InputError
from runner.core.events import Emit, Event, notice
from runner.core.messages import Json, Message, ToolResult, close_open_calls, unanswered_calls, with_results
from runner.core.model import Failure
from runner.core.results import Result
from runner.core.secrets import redact, redact_json
from runner.core.serialization import encode
from runner.core.text import count
from runner.core.usage import Usage
from runner.definitions.snapshot import SnapshotFiles
from runner.engine.halt import Halt
from runner.engine.run import Run
from runner.runtime import history
from runner.runtime.live_agent import LiveAgent
from runner.runtime.run_log import RunLog
from runner.runtime.turn import Turn
from runner.store import processes
from runner.store.database import StoreError
from runner.store.journal import StoredJournal
from runner.store.leases import lease
from runner.store.runs import RunRecord, Runs
from runner.store.sessions import Exchange, Exchanges, StoredExchanges, UnsavedExchanges

MAX_MESSAGE_CHARACTERS = 10_000_000
Sent = str | Message | Mapping[str, Any]


class Conversation:
    """One with a `name` is kept in the store; one without lasts as long as this object."""

    def __init__(
        self,
        agent: LiveAgent,
        name: str | None = None,
        user: str = "",
        *,
        is_anonymous: bool = False,
        channel: str | None = None,
    ) -> None:
        self.agent, self.name, self.user, self.is_anonymous = agent, name, user, is_anonymous
        self.channel = channel
        # Set by a way in that has a person to ask. Without it, a run that needs approval waits.
        self.prompt_approval: Callable[[Json], Awaitable[Json]] | None = None
        # Also set when a turn is cancelled, which leaves no way to return it.
        self.last_result: Result | None = None
        self.turn_lock = asyncio.Lock()
        # That of the turn in progress. A test has none.
        self._run_log: RunLog | None = None
        self._was_observed = False
        self._claim = ""

    @cached_property
    def exchanges(self) -> Exchanges:
        compiled = self.agent.compiled
        return (
            StoredExchanges(compiled.store, compiled.definition.id, self.user, self.name, self.channel)
            if self.name
            else UnsavedExchanges()
        )

    async def send(
        self, message: Sent, emit: Emit, variables: Mapping[str, Any] | None = None, run_id: str | None = None
    ) -> Result:
        """`message` is what the person says, or the results of calls that were handed to the caller, by call id."""
        sent = Message("user", message) if isinstance(message, str) else message
        if not isinstance(sent, Message | Mapping):
            raise TypeError(f"A message is text, not {type(sent).__name__}.")
        if isinstance(sent, Message) and not 0 < len(sent.text.strip()) <= MAX_MESSAGE_CHARACTERS:
            raise InputError(f"A message cannot be empty, or longer than {MAX_MESSAGE_CHARACTERS:,} characters.")
        async with self._locked_turn(emit):
            compiled, overrides = self._refreshed(emit), self.agent.overrides
            run_id = overrides.doubles.next_run_id() if overrides.doubles else run_id or os.urandom(8).hex()
            run = self._new_run(compiled, run_id, overrides.clock(), emit)

            async def begin() -> Turn:
                turn = await self._turn_for(sent, compiled, {**overrides.variables, **(variables or {})})
                given, texts = turn.stored()
                given |= {
                    "model": overrides.model,
                    "anonymous": self.is_anonymous,
                    "channel": self.channel,
                    "path": str(self.agent.path),
                    "programsTools": [t.spec.name for t in overrides.tools],
                }
                record = RunRecord(
                    run.id, compiled.definition.id, self.user, self.name, compiled.identity, run.started_at, given
                )._replace(owner=self._claim)
                is_shared = self.channel and turn.past and isinstance(self.exchanges, StoredExchanges)
                senders = await cast(StoredExchanges, self.exchanges).senders() if is_shared else []
                await Runs(compiled.store, compiled.secrets).begin(record, [compiled.snapshot, *texts], senders)
                return turn

            return await self._reported(compiled, run, begin)

    async def resume(self, record: RunRecord, emit: Emit) -> Result:
        """On the files that the run began with, less any tool that today's no longer offer. Raises InputError."""
        taken = InputError(f"Another process is working on the run {record.id} right now.")
        # That process also holds the session, so there is no point in waiting for a turn.
        if record.is_being_worked_on:
            raise taken
        async with self._locked_turn(emit):
            compiled = today = self._refreshed(emit)
            runs = Runs(today.store)
            snapshot, *texts = await runs.texts_of(record)
            if today.identity["hash"] != record.definition["hash"]:
                files = SnapshotFiles(json.loads(snapshot), today.definition.root, today.secrets)
                compiled = build(
                    self.agent.path, files, replace(self.agent.overrides, still_offered=today.offered_tools)
                )
                emit(notice("The files have changed since this run began. It goes on with the old ones."))
                vars(compiled)["identity"] = record.definition
            if not await runs.claim(record, self._claim):
                raise taken
            run = self._new_run(compiled, record.id, record.started_at, emit)
            run.is_anonymous = record.input["anonymous"]

            async def reopen() -> Turn:
                assert isinstance(run.journal, StoredJournal)
                await run.journal.reopen()
                if self._run_log:
                    await self._run_log.reopen()
                return Turn.from_stored(record.input, texts)

            return await self._reported(compiled, run, reopen)

    @asynccontextmanager
    async def _locked_turn(self, emit: Emit) -> AsyncIterator[None]:
        """Turns of a stored session never interleave, in any process. Sets the claim under which the run is held."""
        async with self.turn_lock:
            if self.name:
                compiled, waiting = (
                    self.agent.compiled,
                    notice("Waiting for another message in this session to be answered."),
                )
                session = encode([compiled.definition.id, self.channel or ["", self.user], self.name])
                name = hashlib.sha256(session.encode()).hexdigest()[:32]
                async with lease(compiled.store, name, lambda: emit(waiting)) as self._claim:
                    yield
                return
            self._claim = processes.new_claim()
            try:
                yield
            finally:
                processes.held.discard(self._claim)

    def wait_for_hooks(self) -> None:
        """Block while hooks and traces are still on their way, for no longer than their own time limit."""
        if self._was_observed:
            from runner.audit.dispatcher import wait_for_deliveries

            wait_for_deliveries()

    def _refreshed(self, emit: Emit) -> CompiledAgent:
        if reload := self.agent.refresh():
            emit(notice("\n\n".join([*map(str, reload.problems), reload.message])))
        elif self.agent.stale:
            emit(notice("The files still have an error, so the last good version is answering."))
        return self.agent.compiled

    def _new_run(self, compiled: CompiledAgent, run_id: str, started_at: datetime.datetime, emit: Emit) -> Run:
        journal = StoredJournal(compiled.store, run_id, compiled.secrets)
        run_log = self._run_log = None if self.agent.overrides.doubles else self._new_run_log(compiled, run_id, emit)
        if run_log:
            journal.rows_due = run_log.rows_due

        def report(event: Event) -> None:
            if event.type in ("text", "thinking"):
                emit(event)
                return
            if run_log:
                run_log.recorder.on_event(event.origin or run, event)
            if event.type != "embedding":
                emit(Event(event.type, redact_json(event.data, compiled.secrets)))

        run = Run(
            run_id,
            journal,
            report,
            started_at,
            self.user,
            self.is_anonymous,
            prompt_approval=self.prompt_approval,
            agent=compiled.name,
            interceptor=self.agent.overrides.doubles,
            recorder=run_log.recorder if run_log else None,
            secrets=compiled.secrets,
        )
        return run

    def _new_run_log(self, compiled: CompiledAgent, run_id: str, emit: Emit) -> RunLog:
        observers, subscribers = compiled.observers, None
        if observers:
            subscribers, self._was_observed = observers.of_run(run_id, self.user, compiled.identity, emit), True
        return RunLog(compiled, run_id, self.user, subscribers)

    async def _turn_for(
        self, sent: Message | Mapping[str, Any], compiled: CompiledAgent, variables: Mapping[str, Any]
    ) -> Turn:
        older = await self.exchanges.read()
        if isinstance(sent, Message):
            continues, opening = [], [replace(sent, text=redact(sent.text, compiled.secrets))]
        else:
            continues = list(older)[-1:]
            opening = _with_callers_results(older.pop(continues[0]) if continues else [], sent)
        past = (
            [history.closed(exchange) for exchange in older.values()] if compiled.definition.options["history"] else []
        )
        return Turn(past, opening, variables, continues)

    async def _reported(self, compiled: CompiledAgent, run: Run, start: Callable[[], Awaitable[Turn]]) -> Result:
        self.last_result = None
        run.emit(Event("agent-start", {"agent": compiled.name, "runId": run.id}))
        try:
            await self._run(compiled, run, await start())
        except StoreError as error:
            known = self.last_result or Result("failed", "", "error", compiled.model.choice.id, run.id, Usage())
            self.last_result = replace(
                known, status="failed", error=Failure("store", str(error)), definition=compiled.identity
            )
        finally:
            if self._run_log:
                self._run_log.leave()
            self._run_log = None
            if result := self.last_result:
                if result.error:
                    run.emit(Event("error", {"kind": result.error.kind, "message": result.error.message}))
                run.emit(Event("final-output", result.to_json()))
        assert self.last_result is not None
        return self.last_result

    async def _run(self, compiled: CompiledAgent, run: Run, turn: Turn) -> None:
        run.variables, result = turn.variables, None
        try:
            try:
                result = await compiled.runnable.run(run, [m for part in (*turn.past, turn.opening) for m in part])
            except Halt as halt:
                result = run.halted(halt)
            run.emit(Event("agent-end", {"agent": compiled.name}))
            for finalizer in run.finalizers:
                result = await finalizer.finish(result)
        except asyncio.CancelledError:
            await self._conclude(compiled, run, turn, result or run.result("aborted", "aborted"))
            raise
        except Exception:
            await self._end(compiled, run, run.result("failed", "error"))
            raise
        finally:
            for finalizer in run.finalizers:
                finalizer.cancel()
        await self._conclude(compiled, run, turn, result)

    async def _conclude(self, compiled: CompiledAgent, run: Run, turn: Turn, result: Result) -> None:
        self.last_result = result = replace(result, definition=compiled.identity)
        exchange, limits = list(result.messages[sum(map(len, turn.past)) :]), compiled.definition.options["history"]
        if result.status == "waiting":
            exchange = close_open_calls(exchange, "Not run yet: it is waiting for a person's approval.")
        # A message that got nowhere is not kept, so that sending it again does not say it twice.
        if isinstance(limits, dict) and len(exchange) > 1:
            older = {at: kept for at, kept in (await self.exchanges.read()).items() if at not in turn.continues}
            dropped = history.to_drop(older, exchange, limits)
            await self.exchanges.add(run.id, exchange, [*turn.continues, *dropped], compiled.secrets)
            if dropped:
                run.emit(notice(f"To stay within history.maxTokens, {count(len(dropped), 'old exchange')} had to go."))
        self.last_result = await self._end(compiled, run, result)

    async def _end(self, compiled: CompiledAgent, run: Run, result: Result) -> Result:
        run_log = self._run_log
        result = await run_log.close(run, result) if run_log else result
        await Runs(compiled.store, compiled.secrets).end(
            result, self._claim, await run_log.rows_due() if run_log else ()
        )
        return result


def _with_callers_results(exchange: Exchange, results: Mapping[str, Any]) -> list[Message]:
    calls = unanswered_calls(exchange)
    if not calls or {call.id for call in calls} != set(results):
        raise InputError(f"Give a result for each call that is waiting, by its id: {[call.id for call in calls]}.")
    return with_results(exchange, [ToolResult(call.id, call.name, results[call.id]) for call in calls])
