"""Take one unattended run to its end, whoever began it and however often this is tried."""

import asyncio
import logging
from collections.abc import Mapping
from typing import Any

from runner.core.errors import InputError
from runner.core.events import Emit, Event, ignore
from runner.core.messages import Json
from runner.core.text import count
from runner.engine.halt import interruptible
from runner.runtime.conversation import Conversation, Sent
from runner.runtime.host import AgentHost, TooManyRuns
from runner.store.database import DiskFull, StoreError
from runner.store.journal import retry_of_finish
from runner.store.runs import Runs
from runner.workers.full_disk import when_there_is_room

logger = logging.getLogger(__name__)
_PAUSE_SECONDS = 0.5
_MAX_TRIES = 4
_PATIENCE_SECONDS = 30


class UnattendedRuns:
    """The runs of this process that nobody is watching."""

    def __init__(self, host: AgentHost) -> None:
        self.host = host
        # For each, how many of its tool calls have no result yet.
        self._open_calls: dict[asyncio.Task[Any], int] = {}
        self.is_stopping = False

    async def run_to_end(
        self,
        conversation: Conversation,
        run_id: str,
        message: Sent,
        variables: Mapping[str, Any],
        *,
        retry: bool = False,
        emit: Emit = ignore,
    ) -> Json:
        """Start or resume the run, and return its result. `retry` also resumes one that failed or was stopped."""
        task, runs, tries = asyncio.current_task(), Runs(conversation.agent.compiled.store), 0
        assert task is not None
        reason, token = "", retry_of_finish.set(when_there_is_room)

        def count_calls(event: Event) -> None:
            self._open_calls[task] += {"tool-call": 1, "tool-result": -1}.get(event.type, 0)
            emit(event)

        try:
            while tries < _MAX_TRIES:
                self._open_calls[task] = 0
                run = next(iter(await runs.find(run_id)), None)
                if self.is_stopping:
                    raise asyncio.CancelledError
                if run and run.is_being_worked_on:
                    await asyncio.sleep(_PAUSE_SECONDS)
                    continue
                unfinished = ("running", "aborted", *(("failed", "stopped", "waiting") * retry))
                # Without an approval to wait for, it was waiting for a batch service.
                is_deferred = run and run.status == "waiting" and not (run.result or {}).get("approvals")
                if run and run.result and run.status not in unfinished and not is_deferred:
                    return run.result
                tries += 1
                try:
                    result = await interruptible(
                        self.host.resume(conversation.principal, conversation, run, count_calls)
                        if run
                        else self.host.send(conversation, message, count_calls, variables, run_id)
                    )
                    if not (result.error and result.error.kind == "store"):
                        return result.to_json()
                    if DiskFull.WORDS in (reason := result.error.message):
                        raise DiskFull(reason)
                except InputError as error:
                    # Another process may begin it or claim it first. The next look finds that.
                    reason = str(error)
                except TooManyRuns:
                    # There is nobody to try again later, so it waits for its turn.
                    tries -= 1
                    await asyncio.sleep(_PAUSE_SECONDS)
            raise StoreError(f"The run {run_id} could not be carried out. {reason}")
        finally:
            retry_of_finish.reset(token)
            del self._open_calls[task]

    async def stop(self) -> None:
        """Cancel the runs once their tool calls end: a tool that is cut off leaves its outcome unknown."""
        self.is_stopping, cancelled = True, set()
        if busy := sum(max(0, calls) for calls in self._open_calls.values()):
            logger.info(
                "Stopping. Waiting up to %s seconds for %s to finish.", _PATIENCE_SECONDS, count(busy, "tool call")
            )
        for waited in range(_PATIENCE_SECONDS * 20):
            for task, calls in self._open_calls.items():
                if task not in cancelled and (calls <= 0 or waited > (_PATIENCE_SECONDS - 1) * 20):
                    cancelled.add(task)
                    task.cancel()
            if not self._open_calls:
                return
            await asyncio.sleep(0.05)
