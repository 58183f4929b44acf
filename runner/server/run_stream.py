"""The response that follows a run: by its events if this server has it, and otherwise by the store."""

import asyncio
from contextlib import suppress

from runner.core.events import Event
from runner.core.messages import Json
from runner.core.principal import Principal
from runner.runtime.conversation import Conversation
from runner.runtime.project_host import ProjectHost
from runner.runtime.run_lookup import RunTaken
from runner.server.auth import HttpError
from runner.server.live_runs import LiveRun
from runner.server.responses import EventStreamResponse, Write
from runner.server.serializers import event_for, readable_seats
from runner.store.conversations import StoredExchanges
from runner.store.runs import RunRecord, Runs, result_so_far

_POLL_SECONDS = 0.5


def exchanges_of(conversation: Conversation) -> StoredExchanges:
    assert isinstance(conversation.exchanges, StoredExchanges)
    return conversation.exchanges


def is_in(conversation: Conversation, agent: str, principal: Principal, name: str | None) -> bool:
    """Whether a run of that agent, person and session belongs to the conversation."""
    ours = conversation.agent.compiled.definition.id, conversation.principal.id, None, conversation.name
    return ours == (agent, principal.id, principal.channel, name)


async def stored_run(conversation: Conversation, run_id: str) -> RunRecord | None:
    found = await Runs(conversation.agent.compiled.store).find(run_id)
    return next((r for r in found if r.id == run_id and is_in(conversation, r.agent, r.principal, r.session)), None)


async def unfinished_runs(conversation: Conversation) -> list[RunRecord]:
    compiled, user = conversation.agent.compiled, conversation.principal.stored_user
    found = await Runs(compiled.store).unfinished_in(compiled.definition.id, user, conversation.name or "")
    return [run for run in found if not run.principal.channel]


class RunStream(EventStreamResponse):
    """It starts at the run's first event, and hanging up only ends the reading."""

    def __init__(self, host: ProjectHost, conversation: Conversation, run_id: str, live: LiveRun | None) -> None:
        super().__init__(self._follow)
        self._host, self._conversation, self._id, self._live = host, conversation, run_id, live
        self._seats = readable_seats(conversation.agent.compiled.definition)

    def _show(self, write: Write, event: Event) -> None:
        if shown := event_for(self._conversation.principal, event, self._seats):
            write(shown)

    async def _follow(self, write: Write) -> None:
        if live := self._live:
            has_ended = False
            async for missed, events in live.events.batches():
                if missed:
                    write({"type": "events-skipped", "count": missed, "runId": self._id})
                for event in events:
                    self._show(write, event)
                has_ended |= any(event.type == "final-output" for event in events)
                await self.flushed()
            # Another request or server may have come first.
            with suppress(RunTaken):
                if not await live.result() and not has_ended:
                    self._show(write, Event("final-output", {"status": "aborted", "text": "", "runId": self._id}))
                return
        await self._follow_store(write)

    async def _follow_store(self, write: Write) -> None:
        if (result := await self._stored_result())["status"] == "running":
            self._show(
                write, Event("agent-start", {"agent": self._conversation.agent.compiled.name, "runId": self._id})
            )
        while result["status"] == "running":
            if self._host.is_closing:
                raise HttpError(503, "server_error", "This server is stopping. The answer goes on elsewhere.")
            await asyncio.sleep(_POLL_SECONDS)
            result = await self._stored_result()
        self._show(write, Event("final-output", result))

    async def _stored_result(self) -> Json:
        if run := await stored_run(self._conversation, self._id):
            if run.shown_status == "interrupted":
                # It may have ended between the look at its row and the look at its owner.
                run = await stored_run(self._conversation, self._id) or run
            return await result_so_far(self._conversation.agent.compiled.store, run)
        # Its run has been pruned, or the message went to staff.
        position = await (exchanges := exchanges_of(self._conversation)).position_of(self._id)
        for row in await exchanges.transcript(position - 1) if position else ():
            if row.run_id == self._id:
                return row.result or {"status": "completed", "text": "", "runId": self._id, "handover": "stored"}
        raise HttpError(404, "not_found", "This conversation has no run with that id.")
