"""Connects a new `Run` to its journal, ledger, log and events."""

import datetime
from functools import partial

from runner.build.compiled_agent import CompiledAgent
from runner.core.events import Emit, Event
from runner.core.origin import Origin, in_zone_of
from runner.core.secrets import redact_json
from runner.engine.run import Gate, Run
from runner.runtime import stopping
from runner.runtime.conversation import Conversation
from runner.runtime.run_log import RunLog, ledger_for
from runner.store.files import StoredFiles
from runner.store.journal import StoredJournal


def new_run_log(conversation: Conversation, compiled: CompiledAgent, run_id: str, emit: Emit) -> RunLog | None:
    """A test has none."""
    if conversation.agent.overrides.doubles:
        return None
    observers, user = compiled.observers, conversation.principal.stored_user
    conversation.has_observers |= observers is not None
    return RunLog(compiled, run_id, observers.of_run(run_id, user, compiled.identity, emit) if observers else None)


def new_run(
    conversation: Conversation,
    compiled: CompiledAgent,
    run_id: str,
    started_at: datetime.datetime,
    origin: Origin | None,
    *,
    run_log: RunLog | None,
    gate: Gate,
    emit: Emit,
) -> Run:
    principal, overrides = conversation.principal, conversation.agent.overrides
    journal = StoredJournal(compiled.store, run_id, compiled.secrets)
    ledger = ledger_for(compiled.definition, compiled.store, principal.stored_user)
    journal.rows_due, ledger.log_rows = ledger.rows_due, run_log.rows_due if run_log else None
    if conversation.can_be_deleted:
        journal.before_write = partial(stopping.halt_if_stopped, compiled.store, run_id)

    def report(event: Event) -> None:
        if event.type in ("text", "thinking"):
            emit(event)
            return
        if run_log:
            run_log.recorder.on_event(run, event)
        if event.type != "embedding":
            emit(Event(event.type, redact_json(event.data, compiled.secrets)))

    run = Run(
        run_id,
        journal,
        report,
        in_zone_of(origin, started_at),
        principal.stored_user,
        principal.is_anonymous,
        gate=gate,
        origin=origin,
        agent=compiled.name,
        interceptor=overrides.doubles,
        recorder=run_log.recorder if run_log else None,
        secrets=compiled.secrets,
        ledger=ledger,
        files=StoredFiles(compiled.store, compiled.definition.root),
        may_see_spend=principal.may_see_spend,
        may_see_setup=principal.may_see_setup,
        may_see_tool_errors=principal.may_see_spend or principal.kind == "schedule",
    )
    return overrides.with_ledger(run) if overrides.with_ledger else run
