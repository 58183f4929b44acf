"""Runs one turn of a conversation, and stores it. Only the host uses it."""

import asyncio
import datetime
import hashlib
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from runner.build.compiled_agent import CompiledAgent, build
from runner.core import collector
from runner.core.approvals import Decision
from runner.core.errors import InputError
from runner.core.events import Emit, Event, notice
from runner.core.messages import NO_CAPTION, Json, Message, ToolResult, unanswered_calls, with_results
from runner.core.model import Failure
from runner.core.origin import Origin, in_zone_of
from runner.core.principal import USER_VARIABLES
from runner.core.results import Result
from runner.core.secrets import mask_args, redact, redact_json
from runner.core.serialization import encode
from runner.core.usage import Usage
from runner.definitions.snapshot import SnapshotFiles
from runner.engine.batched import left_to_the_batch
from runner.engine.halt import Halt
from runner.engine.run import Gate, Run
from runner.runtime import history, review_notes, stopping, with_staff
from runner.runtime.conversation import MAX_MESSAGE_CHARACTERS, Conversation, Sent
from runner.runtime.history_trimming import trim_history
from runner.runtime.run_log import RunLog, ledger_for
from runner.runtime.run_lookup import FINAL_STATUSES, RunTaken, already_decided, find_run
from runner.runtime.turn import WITHHELD_MESSAGE, Turn, storable
from runner.store import processes
from runner.store.approvals import TIMED_OUT, Approval, Approvals
from runner.store.conversations import StoredExchanges, said_in
from runner.store.database import DiskFull, Statement, StoreError
from runner.store.economy import is_economy_run
from runner.store.files import StoredFiles
from runner.store.journal import StoredJournal
from runner.store.leases import lease
from runner.store.runs import RunRecord, Runs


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
        sent = Message("user", message) if isinstance(message, str) else message
        if not isinstance(sent, Message | Mapping):
            raise TypeError(f"A message is text, not {type(sent).__name__}.")
        if isinstance(sent, Message):
            _check_length(sent)
        exchanges = self._conversation.exchanges
        sent_to = await exchanges.id() if isinstance(exchanges, StoredExchanges) else None
        async with self._locked_turn():
            if sent_to and isinstance(exchanges, StoredExchanges) and sent_to != await exchanges.id():
                raise InputError(f"{stopping.DELETED.message} This message was not sent.")
            if self._conversation.before_turn:
                await self._conversation.before_turn()
            compiled, overrides = self._refreshed(), self._agent.overrides
            if stored := (await with_staff.keep(self._conversation, sent, run_id, self._emit)):
                return stored
            run_id = overrides.doubles.next_run_id() if overrides.doubles else run_id
            now, origin = overrides.clock(), self._conversation.origin
            run = self._new_run(compiled, run_id, now, origin)

            async def begin() -> Turn:
                turn = await self._turn_for(sent, compiled, {**overrides.variables, **variables})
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
                    place += review_notes.rows_at_start(compiled, self._principal, run.id, said["text"])
                await Runs(compiled.store, compiled.secrets).begin(
                    record, [compiled.snapshot, *texts], turn.senders, [*place, *self._conversation.rows_at_start]
                )
                return turn

            return await self._with_events(compiled, run, begin)

    async def clear_history(self) -> None:
        """Take every exchange out of the model's view, once the turn in progress has ended."""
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

    async def decide(self, approval: Approval, decided: Decision) -> Result:
        """Store the decision unless there is one already, and resume its run."""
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
        is_batched = not record.session and await is_economy_run(self._agent.compiled.store, record.id)
        async with self._locked_turn():
            with left_to_the_batch() if is_batched else nullcontext():
                return await self._run_again(record)

    async def _run_again(self, record: RunRecord) -> Result:
        compiled = today = self._refreshed()
        runs = Runs(today.store)
        if await runs.is_discarded(record.id):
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

    @property
    def _can_be_deleted(self) -> bool:
        return bool(self._conversation.name) and not self._principal.channel

    def _refreshed(self) -> CompiledAgent:
        if reload := self._agent.refresh():
            self._emit(notice(reload.text))
        elif self._agent.stale:
            self._emit(notice("The files still have an error, so the last good version is answering."))
        return self._agent.compiled

    def _new_run(
        self, compiled: CompiledAgent, run_id: str, started_at: datetime.datetime, origin: Origin | None
    ) -> Run:
        journal = StoredJournal(compiled.store, run_id, compiled.secrets)
        run_log = self._run_log = None if self._agent.overrides.doubles else self._new_run_log(compiled, run_id)
        ledger = ledger_for(compiled.definition, compiled.store, self._user)
        journal.rows_due, ledger.log_rows = ledger.rows_due, run_log.rows_due if run_log else None
        if self._can_be_deleted:
            journal.before_write = partial(stopping.halt_if_stopped, compiled.store, run_id)

        def report(event: Event) -> None:
            if event.type in ("text", "thinking"):
                self._emit(event)
                return
            if run_log:
                run_log.recorder.on_event(run, event)
            if event.type != "embedding":
                self._emit(Event(event.type, redact_json(event.data, compiled.secrets)))

        run = Run(
            run_id,
            journal,
            report,
            in_zone_of(origin, started_at),
            self._user,
            self._principal.is_anonymous,
            gate=self._gate,
            origin=origin,
            agent=compiled.name,
            interceptor=self._agent.overrides.doubles,
            recorder=run_log.recorder if run_log else None,
            secrets=compiled.secrets,
            ledger=ledger,
            files=StoredFiles(compiled.store, compiled.definition.root),
            may_see_spend=self._principal.may_see_spend,
            may_see_setup=self._principal.may_see_setup,
            may_see_tool_errors=self._principal.may_see_spend or self._principal.kind == "schedule",
        )
        with_ledger = self._agent.overrides.with_ledger
        return with_ledger(run) if with_ledger else run

    def _new_run_log(self, compiled: CompiledAgent, run_id: str) -> RunLog:
        observers = compiled.observers
        self._conversation.has_observers |= observers is not None
        subscribers = observers.of_run(run_id, self._user, compiled.identity, self._emit) if observers else None
        return RunLog(compiled, run_id, subscribers)

    async def _turn_for(
        self, sent: Message | Mapping[str, Any], compiled: CompiledAgent, variables: Mapping[str, Any]
    ) -> Turn:
        older = await self._conversation.exchanges.read()
        if isinstance(sent, Message):
            continues, opening = [], [replace(sent, text=redact(_text_of(sent), compiled.secrets), quoted=())]
        else:
            continues = list(older)[-1:]
            opening = _with_callers_results(older.pop(continues[0]).messages if continues else [], sent)
        past, senders = [], []
        for exchange in older.values() if compiled.definition.options["history"] else ():
            messages = history.completed(exchange)
            if compiled.input_masks and messages[0].is_unchecked:
                messages = await compiled.input_masks.apply_to_exchange(messages)
            if messages:
                past.append(messages)
                senders.append(exchange.sender)
        vouched = self._principal.user_variables
        if self._principal.identity:
            # A server that was started with --var to try things out must not take one customer for another.
            variables = {**variables, **{name: vouched.get(name, "") for name in USER_VARIABLES if name in variables}}
        return Turn(past, opening, variables, continues, senders if self._principal.channel else (), vouched)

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
                async with stopping.until_stopped(compiled.store, run.id) if self._can_be_deleted else nullcontext():
                    result = await compiled.runnable.run(run, turn.messages)
            except Halt as halt:
                result = run.halted(halt)
            run.emit(Event("agent-end", {"agent": compiled.name}))
            for finalizer in run.finalizers:
                result = await finalizer.finish(result)
        except asyncio.CancelledError:
            await self._conclude(compiled, run, turn, result or run.result("aborted", "aborted"))
            raise
        except DiskFull:
            raise
        except Exception:
            await self._end(compiled, run, turn, run.result("failed", "error"))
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
        ending = asyncio.ensure_future(self._end(compiled, run, turn, result))
        try:
            await asyncio.shield(ending)
        finally:
            # A stop that comes this late waits until the turn is stored.
            self._conversation.last_result = await ending

    async def _end(self, compiled: CompiledAgent, run: Run, turn: Turn, result: Result) -> Result:
        assert isinstance(run.journal, StoredJournal)
        runs, run_log = Runs(compiled.store, compiled.secrets), self._run_log
        result = replace(result, writes=tuple(await run.journal.writes()))
        if result.writes:
            from runner.runtime.result_files import with_files

            result = await with_files(compiled, run, result)
        rows = await self._rows_of_exchange(compiled, run, turn, result)
        if run.masked_args and result.status not in FINAL_STATUSES:
            rows.append(runs.note_masks(run.id, run.masked_args))
        if hands_over := run.has_staff and result.handover == "requested":
            rows += await with_staff.request(self._conversation, compiled, run)
        result = await run_log.close(run, result) if run_log else result
        await runs.end(result, self._claim, [*rows, *(await run.ledger.rows_due() if run.ledger else ())])
        if result.usage.cache_read_tokens or result.usage.cache_write_tokens:
            from runner.runtime.spend_report import keep_own_prices

            # The turn is stored already, and must not fail for this.
            with suppress(StoreError):
                await keep_own_prices(compiled.store, compiled.root.all_plans)
        if hands_over:
            run.emit(Event("text", {"text": result.text}))
        is_blocked = result.status == "blocked" and result.error and result.error.kind == "guardrail"
        if is_blocked or (run.masked_args and result.status in FINAL_STATUSES):
            await runs.drop_originals(run.id, run.masked_args)
        # It may have asked for approval just as its conversation was deleted.
        if self._can_be_deleted and result.status in ("waiting", "aborted") and await runs.is_discarded(run.id):
            await Approvals(compiled.store).withdraw(run.id, stopping.DELETED.message)
        return result

    async def _rows_of_exchange(self, compiled: CompiledAgent, run: Run, turn: Turn, result: Result) -> list[Statement]:
        messages: Sequence[Message] = result.messages[sum(map(len, turn.past)) :]
        rows, said = [], None
        if result.status == "blocked" and not messages:
            # The message itself was blocked, perhaps by a judge, which is asked only once it is stored.
            messages, said = [WITHHELD_MESSAGE], said_in(WITHHELD_MESSAGE)
            rows = await Runs(compiled.store).withhold_message(run.id, WITHHELD_MESSAGE)
        elif len(messages) <= len(self._opening):
            # The guardrails may not have had their turn.
            messages = self._opening
        # A test's conversation is not stored, and its recording has the arguments as the model wrote them.
        if (run.masked_args or run.masked_replays) and not run.interceptor:
            messages = [history.with_masked_args(run.with_masked_thinking(one), run.masked_args) for one in messages]
            result = replace(result, writes=tuple(mask_args(result.writes, run.masked_args)))
        if not isinstance(limits := compiled.definition.options["history"], dict):
            return rows
        exchanges, exchange = self._conversation.exchanges, history.exchange_of(result, self._user, messages)
        if exchange.got_somewhere:
            rows += await trim_history(run, exchanges, exchange, limits)
        if self._conversation.name:
            question = said["text"] if said else self._question
            rows += review_notes.rows_at_end(compiled, self._principal, question, result)
        return [*rows, *exchanges.update(exchange, compiled.secrets, said)]


def _text_of(message: Message) -> str:
    return NO_CAPTION if message.attachments and not message.text.strip() else message.text


def _check_length(message: Message) -> None:
    """Attached text has a limit of its own, which was applied as it was read."""
    typed = len(_text_of(message).strip()) - sum(len(file.quotation) for file in message.quoted)
    if typed > MAX_MESSAGE_CHARACTERS or not _text_of(message).strip():
        raise InputError(f"A message cannot be empty, or longer than {MAX_MESSAGE_CHARACTERS:,} characters.")


def _taken(record: RunRecord) -> RunTaken:
    return RunTaken(f"Another process is working on the run {record.id} right now.")


async def _was_decided_meanwhile(compiled: CompiledAgent, result: Result | None) -> bool:
    """Whether a request that the run waits for has been decided. Its decider could not carry on a run in progress."""
    if not (result and result.approvals):
        return False
    decided = {one.request["id"] for one in await Approvals(compiled.store).of_run(result.run_id) if one.decision}
    return any(request["id"] in decided for request in result.approvals)


def _emit_end(run: Run, result: Result) -> None:
    if result.error:
        run.emit(Event("error", result.error.to_json()))
    run.emit(Event("final-output", result.to_json()))


def _with_callers_results(exchange: Sequence[Message], results: Mapping[str, Any]) -> list[Message]:
    calls = unanswered_calls(exchange)
    if not calls or {call.id for call in calls} != set(results):
        raise InputError(f"Give a result for each call that is waiting, by its id: {[call.id for call in calls]}.")
    return with_results(exchange, [ToolResult(call.id, call.name, results[call.id]) for call in calls])
