"""A run that a schedule or a trigger starts: it is run to its end, delivered, and made known if it goes wrong."""

import datetime
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from runner.core.descriptions import describe_files
from runner.core.errors import user_message
from runner.core.events import Emit, ignore
from runner.core.messages import Json
from runner.core.model import Failure
from runner.core.origin import Origin, describe_origin
from runner.core.principal import Principal
from runner.core.results import Result
from runner.core.secrets import redact
from runner.core.usage import Usage
from runner.frontend_settings.delivery import staff_channel
from runner.runtime.conversation import Conversation, Sent
from runner.runtime.live_agent import LiveAgent
from runner.runtime.origin_notices import details
from runner.store.database import Database, Statement, StoreUnavailable
from runner.store.deliveries import FOR_STAFF, Deliveries
from runner.store.runs import NOT_STARTED, RunInput, RunRecord, Runs
from runner.workers.unattended_runs import UnattendedRuns

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class BackgroundRun:
    """Both methods may be called again for the same `id`, after a kill or by another process, and repeat nothing."""

    store: Database
    # The agent's file, as runs are filed under it, and the agent unless that file does not load.
    file: str
    agent: LiveAgent | None
    origin: Origin
    id: str
    deliver_to: Mapping[str, str] = field(default_factory=dict)
    user: str | None = None
    # The conversation and the display of a command that shows the run itself, in place of the log.
    watcher: tuple[Conversation, Emit] | None = None

    def watched(self, conversation: Conversation, emit: Emit) -> "BackgroundRun":
        return replace(self, watcher=(conversation, emit))

    async def run(self, unattended: UnattendedRuns, message: Sent, variables: Mapping[str, Any]) -> Json:
        """Start or resume it, and return its result. Raises StoreUnavailable if the disk is full or the store away."""
        conversation, emit = self.watcher or (self.conversation(unattended), ignore)
        try:
            begun = await Runs(self.store).find(self.id)
            if begun and "origin" not in begun[0].input and begun[0].status in ("running", "aborted"):
                # An earlier version began it, and would have noted the delivery only at the end.
                await self.store.write(*self._owed())
            result = await unattended.run_to_end(conversation, self.id, message, variables, emit=emit)
        except StoreUnavailable:
            raise
        except Exception as error:
            logger.debug("The run %s raised an error.", self.id, exc_info=error)
            return await self.fail(user_message(error))
        await self._log(result)
        return result

    async def fail(self, reason: str) -> Json:
        """Store that it could not start or go on, and tell someone. `reason` is shown only to the owner and staff."""
        given = RunInput(
            message="", vars={}, continues=[], model=None, anonymous=not self.user, channel=None, path=self.file,
            programsTools=[], texts=[], origin=self.origin,
        )  # fmt: skip
        failed, now = self.failure(reason), datetime.datetime.now().astimezone()
        identity: Any = failed.definition
        record = RunRecord(self.id, self.file, self.user or "", None, identity, now, given)
        result = await Runs(self.store).fail(record, failed, self._owed())
        await self._log(result)
        return result

    def failure(self, reason: str) -> Result:
        compiled = self.agent.compiled if self.agent else None
        error = Failure(NOT_STARTED, redact(reason, compiled.secrets if compiled else ()))
        identity: Json = dict(compiled.identity) if compiled else {"hash": ""}
        return Result("failed", "", "error", "", self.id, Usage(), error=error, definition=identity)

    def conversation(self, unattended: UnattendedRuns) -> Conversation:
        assert self.agent
        conversation = unattended.host.conversation(self.agent, Principal("schedule", ("chat",)).named(self.user))
        conversation.origin, conversation.rows_at_start = self.origin, self._owed()
        return conversation

    def _owed(self) -> list[Statement]:
        """Written with the run's own row, so that no kill can lose a delivery or make it twice."""
        places = [(self.id, kind, chat) for kind, chat in self.deliver_to.items()]
        channels: Json = dict(self.agent.compiled.definition.options.get("channels", {})) if self.agent else {}
        if kind := staff_channel(channels, self.deliver_to):
            places.append((self.id + FOR_STAFF, kind, self.deliver_to.get(kind, "")))
        return [Deliveries(self.store, f"{self.file} {kind}").owe(key, (chat, "")) for key, kind, chat in places]

    async def _log(self, result: Json) -> None:
        logged, status = Deliveries(self.store, "log"), result["status"]
        event = f"{self.id} {status}"
        if self.watcher or await logged.has_heard(event):
            return
        how = "on its schedule" if self.origin["kind"] == "schedule" else f"for the {describe_origin(self.origin)}"
        lines = [f"{self.file} ran {how}: {status} (run {self.id})."]
        if status != "completed":
            lines = [f"{lines[0]} It was started by the {describe_origin(self.origin)}.", *details(result)]
        if not self.deliver_to:
            lines += [result["text"], *describe_files(result)]
        level = {"completed": logging.INFO, "failed": logging.ERROR}.get(status, logging.WARNING)
        logger.log(level, "\n".join(filter(None, lines)), extra={"agent": Path(self.file).stem})
        await logged.is_new(event)
