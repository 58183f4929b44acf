"""Begins or resumes one turn of a conversation under its lease, and runs it to its end. Only the host uses it."""

import asyncio
import datetime
import hashlib
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from runner.build.compiled_agent import CompiledAgent, build
from runner.core import collector
from runner.core.approvals import Decision
from runner.core.errors import InputError
from runner.core.events import Emit, Event, notice
from runner.core.messages import Json, Message
from runner.core.model import Failure
from runner.core.origin import Origin
from runner.core.results import Result
from runner.core.serialization import encode
from runner.core.usage import Usage
from runner.definitions.snapshot import SnapshotFiles
from runner.engine.batched import current_batcher, left_to_the_batch
from runner.engine.halt import Halt
from runner.engine.run import Gate, Run
from runner.runtime import stopping
from runner.runtime.conversation import Conversation, Sent
from runner.runtime.run_factory import new_run, new_run_log
from runner.runtime.run_log import RunLog
from runner.runtime.run_lookup import RunTaken, already_decided, find_run
from runner.runtime.turn import Turn, storable
from runner.runtime.turn_ending import TurnEnding
from runner.runtime.turn_input import checked_message, turn_for
from runner.store import processes
from runner.store.conversations import StoredExchanges, said_in
from runner.store.database import Database, Statement, StoreError, StoreUnavailable
from runner.store.journal import StoredJournal
from runner.store.leases import lease, retry_in_background
from runner.store.runs import RunRecord, Runs, disown

if TYPE_CHECKING:
    from runner.store.approvals import Approval


class TurnRunner:
    def __init__(self, conversation: Conversation, emit: Emit, gate: Gate) -> None:
        self._gate = gate
        self._conversation, self._agent, self._emit = conversation, conversation.agent, emit
        self._principal, self._user = conversation.principal, conversation.principal.stored_user
        # A test has none.
        self._run_log: RunLog | None = None
        self._claim = ""
        # The turn's first messages, as they may be stored.
        self._opening: Sequence[Message] = ()
        self._question = ""

    async def send(self, message: Sent, variables: Mapping[str, Any], run_id: str) -> Result:
        sent = checked_message(message)
        exchanges = self._conversation.exchanges
        sent_to = await exchanges.id() if isinstance(exchanges, StoredExchanges) else None
        async with self._locked_turn():
            if sent_to and isinstance(exchanges, StoredExchanges) and sent_to != await exchanges.id():
                raise InputError(f"{stopping.DELETED.message} This message was not sent.")
            if self._conversation.before_turn:
                await self._conversation.before_turn()
            compiled, overrides = self._refreshed(), self._agent.overrides
            if self._conversation.name:
                from runner.runtime import with_staff

                if stored := await with_staff.keep(self._conversation, sent, run_id, self._emit):
                    return stored
            run_id = overrides.doubles.next_run_id() if overrides.doubles else run_id
            now, origin = overrides.clock(), self._conversation.origin
            run = self._new_run(compiled, run_id, now, origin)

            async def begin() -> Turn:
                turn = await turn_for(self._conversation, compiled, sent, {**overrides.variables, **variables})
                said = said_in(sent if isinstance(sent, Message) else Message("user"))
                self._opening, said = await storable(compiled, turn.opening, said)
                kept = turn._replace(opening=self._opening)
                given, texts = kept.stored(self._agent, self._principal, is_masked=compiled.input_masks is not None)
                if self._conversation.has_staff and "handover" in compiled.definition.options:
                    run.has_staff = given["hasStaff"] = True
                if origin:
                    given["origin"] = origin
                name = self._conversation.name
                record = RunRecord(
                    run.id, compiled.definition.id, self._user, name, compiled.identity, now, given
                )._replace(owner=self._claim)
                if (place := self._place(compiled, record, said)) and name:
                    from runner.runtime import review_notes

                    place += review_notes.rows_at_start(compiled, self._principal, run.id, said["text"])
                await Runs(compiled.store, compiled.secrets).begin(
                    record, [compiled.snapshot, *texts], turn.senders, [*place, *self._conversation.rows_at_start]
                )
                return turn

            return await self._with_events(compiled, run, begin)

    async def clear_history(self) -> None:
        """Take every exchange out of the model's view, once the turn in progress has ended."""
        from runner.runtime import with_staff

        async with self._locked_turn():
            await with_staff.leave(self._conversation)
            exchanges = self._conversation.exchanges
            if rows := exchanges.trim(await exchanges.read()):
                await self._agent.compiled.store.write(*rows)

    def _place(self, compiled: CompiledAgent, record: RunRecord, said: Json) -> list[Statement]:
        """What gives a turn its place in the conversation, which it keeps however and whenever it ends."""
        self._question = said["text"]
        if not compiled.definition.options["history"]:
            return []
        exchanges = self._conversation.exchanges
        return [
            *exchanges.add(record, self._opening, said, compiled.secrets),
            *exchanges.trim(record.input["continues"]),
        ]

    async def decide(self, approval: "Approval", decided: Decision) -> Result:
        """Store the decision unless there is one already, and resume its run."""
        from runner.store.approvals import TIMED_OUT, Approvals

        compiled = self._agent.compiled
        approvals = Approvals(compiled.store, compiled.secrets)
        # A no counts however late it is, since nothing has run yet.
        too_late = approval.expired and decided["approved"]
        if too_late:
            self._emit(notice("The time for this decision had run out, so hitl.onTimeout applies instead."))
        if not await approvals.decide_once(approval.request["id"], TIMED_OUT if too_late else decided):
            raise already_decided(await approvals.find(approval.request["id"]) or approval)
        return await self.resume(await find_run(compiled.store, approval.request["runId"]))

    async def resume(self, record: RunRecord) -> Result:
        """Run it again on the files that it began with, less any tool that today's no longer offer."""
        # That process also holds the session, so there is no point in waiting for a turn.
        if record.is_being_worked_on:
            raise _taken(record)
        # Whoever approves a row's tool call must not have the rest of it answered at the full price.
        is_batched = await _is_left_to_a_batch(self._agent.compiled.store, record)
        async with self._locked_turn():
            with left_to_the_batch() if is_batched else nullcontext():
                return await self._run_again(record)

    async def _run_again(self, record: RunRecord) -> Result:
        compiled = today = self._refreshed()
        runs = Runs(today.store)
        if await runs.is_discarded(record.id):
            from runner.store.approvals import Approvals

            await Approvals(today.store).withdraw(record.id, stopping.DELETED.message)
            raise InputError(f"The run {record.id} cannot go on, because its conversation was deleted.")
        if not record.input["texts"]:
            raise InputError(f"The run {record.id} never began, so there is nothing to carry on.")
        snapshot, *texts = await runs.texts_of(record)
        if today.identity["hash"] != record.definition["hash"]:
            files = SnapshotFiles(json.loads(snapshot), today.definition.root, today.secrets)
            compiled = build(
                self._agent.path,
                files,
                replace(self._agent.overrides, still_offered=today.offered_tools),
                replaces=today,
            )
            self._emit(notice("The files have changed since this run began. It goes on with the old ones."))
            vars(compiled)["identity"] = record.definition
        if not await runs.claim(record, self._claim):
            raise _taken(record)
        run = self._new_run(compiled, record.id, record.started_at, record.input.get("origin"))
        run.is_anonymous, run.is_resumed = record.input["anonymous"], True
        run.is_input_masked, run.has_staff = record.input.get("masked", False), record.input.get("hasStaff", False)

        async def reopen() -> Turn:
            assert isinstance(run.journal, StoredJournal)
            await run.journal.reopen()
            if self._run_log:
                await self._run_log.reopen()
            turn = Turn.from_stored(record.input, texts)
            self._opening, said = turn.opening, said_in(turn.opening[0])
            if not run.is_input_masked:
                self._opening, said = await storable(compiled, self._opening, said)
            # A run from before version 3 may have no place yet.
            if place := self._place(compiled, record, said):
                await compiled.store.write(*place)
            return turn

        return await self._with_events(compiled, run, reopen)

    @asynccontextmanager
    async def _locked_turn(self) -> AsyncIterator[None]:
        """Hold the conversation against other turns, in any process, and set the claim that the run is held under."""
        async with self._conversation.turn_lock:
            if name := self._conversation.name:
                compiled = self._agent.compiled
                waiting = notice("Waiting for another message in this session to be answered.")
                session = encode([compiled.definition.id, self._principal.channel or ["", self._user], name])
                key = hashlib.sha256(session.encode()).hexdigest()[:32]
                async with lease(compiled.store, key, lambda: self._emit(waiting)) as self._claim:
                    yield
                return
            self._claim = processes.new_claim()
            try:
                yield
            finally:
                processes.held.discard(self._claim)

    def _refreshed(self) -> CompiledAgent:
        if reload := self._agent.refresh():
            self._emit(notice(reload.text))
        elif self._agent.stale:
            self._emit(notice("The files still have an error, so the last good version is answering."))
        return self._agent.compiled

    def _new_run(
        self, compiled: CompiledAgent, run_id: str, started_at: datetime.datetime, origin: Origin | None
    ) -> Run:
        conversation, emit = self._conversation, self._emit
        log = self._run_log = new_run_log(conversation, compiled, run_id, emit)
        return new_run(conversation, compiled, run_id, started_at, origin, run_log=log, gate=self._gate, emit=emit)

    def _ending(self, compiled: CompiledAgent, run: Run, turn: Turn) -> TurnEnding:
        return TurnEnding(
            self._conversation, compiled, run, self._run_log, turn, self._claim, self._opening, self._question
        )

    async def _with_events(self, compiled: CompiledAgent, run: Run, start: Callable[[], Awaitable[Turn]]) -> Result:
        conversation = self._conversation
        conversation.last_result, goes_on = None, False
        run.emit(Event("agent-start", {"agent": compiled.name, "runId": run.id}))
        try:
            starting = asyncio.ensure_future(start())
            try:
                turn = await asyncio.shield(starting)
            except asyncio.CancelledError:
                # It may be stored as running already, and would then pass for one that crashed.
                await self._conclude(compiled, run, await starting, run.result("aborted", "aborted"))
                raise
            await self._run(compiled, run, turn)
            goes_on = await _was_decided_meanwhile(compiled, conversation.last_result)
        except StoreError as error:
            retry_in_background(compiled.store, disown(run.id, self._claim))
            known = conversation.last_result or Result("failed", "", "error", compiled.model.choice.id, run.id, Usage())
            conversation.last_result = replace(
                known, status="failed", error=Failure("store", str(error)), definition=dict(compiled.identity)
            )
        finally:
            if self._run_log:
                self._run_log.leave()
            if (result := conversation.last_result) and not goes_on:
                _emit_end(run, result)
        assert result is not None
        if goes_on:
            # Unless someone else has taken the run on, or withdrawn it.
            with suppress(InputError):
                if (record := await find_run(compiled.store, run.id)).status == "waiting":
                    return await self._run_again(record)
            _emit_end(run, result)
        return result

    async def _run(self, compiled: CompiledAgent, run: Run, turn: Turn) -> None:
        run.variables, run.user_variables, result = turn.variables, turn.user_variables, None
        try:
            try:
                async with (
                    stopping.until_stopped(compiled.store, run.id)
                    if self._conversation.can_be_deleted
                    else nullcontext()
                ):
                    result = await compiled.runnable.run(run, turn.messages)
            except Halt as halt:
                result = run.halted(halt)
            run.emit(Event("agent-end", {"agent": compiled.name}))
            for finalizer in run.finalizers:
                result = await finalizer.finish(result)
        except asyncio.CancelledError:
            await self._conclude(compiled, run, turn, result or run.result("aborted", "aborted"))
            raise
        except StoreUnavailable:
            raise
        except Exception:
            await self._ending(compiled, run, turn).store(run.result("failed", "error"))
            raise
        finally:
            for finalizer in run.finalizers:
                finalizer.cancel()
            collector.note_garbage(turn.size * (1 + len(run.state.tool_calls)))
        await self._conclude(compiled, run, turn, result)

    async def _conclude(self, compiled: CompiledAgent, run: Run, turn: Turn, result: Result) -> None:
        if result.sources:
            from runner.knowledge.attribution import with_cited

            result = with_cited(result)
        self._conversation.last_result = result = replace(result, definition=dict(compiled.identity))
        ending = asyncio.ensure_future(self._ending(compiled, run, turn).store(result))
        try:
            await asyncio.shield(ending)
        finally:
            # A stop that comes this late waits until the turn is stored.
            self._conversation.last_result = await ending


async def _is_left_to_a_batch(store: Database, record: RunRecord) -> bool:
    if record.session or record.input["channel"] or "origin" in record.input or current_batcher.get():
        return False
    from runner.store.economy import is_economy_run

    return await is_economy_run(store, record.id)


def _taken(record: RunRecord) -> RunTaken:
    return RunTaken(f"Another process is working on the run {record.id} right now.")


async def _was_decided_meanwhile(compiled: CompiledAgent, result: Result | None) -> bool:
    """Whether a request that the run waits for has been decided. Its decider could not carry on a run in progress."""
    if not (result and result.approvals):
        return False
    from runner.store.approvals import Approvals

    decided = {one.request["id"] for one in await Approvals(compiled.store).of_run(result.run_id) if one.decision}
    return any(request["id"] in decided for request in result.approvals)


def _emit_end(run: Run, result: Result) -> None:
    if result.error:
        run.emit(Event("error", result.error.to_json()))
    run.emit(Event("final-output", result.to_json()))
