"""Stores how a turn ended: its result, its exchange and its spend, in one transaction."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from runner.build.compiled_agent import CompiledAgent
from runner.core.events import Event
from runner.core.messages import Message
from runner.core.records import record
from runner.core.results import Result
from runner.core.secrets import mask_args
from runner.engine.run import Run
from runner.runtime import history, stopping
from runner.runtime.conversation import Conversation
from runner.runtime.history_trimming import trim_history
from runner.runtime.run_log import RunLog
from runner.runtime.run_lookup import FINAL_STATUSES
from runner.runtime.turn import WITHHELD_MESSAGE, Turn
from runner.store.conversations import said_in
from runner.store.database import Statement, StoreError
from runner.store.journal import StoredJournal
from runner.store.runs import Runs


@record
class TurnEnding:
    conversation: Conversation
    compiled: CompiledAgent
    run: Run
    run_log: RunLog | None
    turn: Turn
    # What the run is held under.
    claim: str
    # The turn's first messages and what the person typed, as they may be stored.
    opening: Sequence[Message]
    question: str

    async def store(self, result: Result) -> Result:
        compiled, run = self.compiled, self.run
        assert isinstance(run.journal, StoredJournal)
        runs, run_log = Runs(compiled.store, compiled.secrets), self.run_log
        result = replace(result, writes=tuple(await run.journal.writes()))
        if result.writes:
            from runner.runtime.result_files import with_files

            result = await with_files(compiled, run, result)
        rows = await self._rows_of_exchange(result)
        if run.masked_args and result.status not in FINAL_STATUSES:
            rows.append(runs.note_masks(run.id, run.masked_args))
        if hands_over := run.has_staff and result.handover == "requested":
            from runner.runtime import with_staff

            rows += await with_staff.request(self.conversation, compiled, run)
        result = await run_log.close(run, result) if run_log else result
        await runs.end(result, self.claim, [*rows, *(await run.ledger.rows_due() if run.ledger else ())])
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
        if (
            self.conversation.can_be_deleted
            and result.status in ("waiting", "aborted")
            and await runs.is_discarded(run.id)
        ):
            from runner.store.approvals import Approvals

            await Approvals(compiled.store).withdraw(run.id, stopping.DELETED.message)
        return result

    async def _rows_of_exchange(self, result: Result) -> list[Statement]:
        compiled, run, turn = self.compiled, self.run, self.turn
        messages: Sequence[Message] = result.messages[sum(map(len, turn.past)) :]
        rows, said = [], None
        if result.status == "blocked" and not messages:
            # The message itself was blocked, perhaps by a judge, which is asked only once it is stored.
            messages, said = [WITHHELD_MESSAGE], said_in(WITHHELD_MESSAGE)
            rows = await Runs(compiled.store).withhold_message(run.id, WITHHELD_MESSAGE)
        elif len(messages) <= len(self.opening):
            # The guardrails may not have had their turn.
            messages = self.opening
        # A test's conversation is not stored, and its recording has the arguments as the model wrote them.
        if (run.masked_args or run.masked_replays) and not run.interceptor:
            messages = [history.with_masked_args(run.with_masked_thinking(one), run.masked_args) for one in messages]
            result = replace(result, writes=tuple(mask_args(result.writes, run.masked_args)))
        if not isinstance(limits := compiled.definition.options["history"], dict):
            return rows
        exchanges, exchange = self.conversation.exchanges, history.exchange_of(result, run.user, messages)
        if exchange.got_somewhere:
            rows += await trim_history(run, exchanges, exchange, limits)
        if self.conversation.name:
            from runner.runtime import review_notes

            question = said["text"] if said else self.question
            rows += review_notes.rows_at_end(compiled, self.conversation.principal, question, result)
        return [*rows, *exchanges.update(exchange, compiled.secrets, said)]
