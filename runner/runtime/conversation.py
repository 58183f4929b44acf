"""The state of a conversation with an agent. The host opens one, and runs its turns."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

from runner.core.approvals import ApprovalRequest, Decision
from runner.core.messages import Message
from runner.core.origin import Origin
from runner.core.principal import Principal
from runner.core.results import Result
from runner.runtime.live_agent import LiveAgent
from runner.store.conversations import Exchanges, StoredExchanges, UnsavedExchanges
from runner.store.database import Statement

MAX_MESSAGE_CHARACTERS = 10_000_000
# What the person says, or the results of calls that were handed to the caller, by call id.
Sent = str | Message | Mapping[str, Any]


class Conversation:
    """A principal's turns with an agent. With a `name` it is stored; without, it lasts as long as this object."""

    def __init__(self, agent: LiveAgent, principal: Principal, name: str | None) -> None:
        self.agent, self.principal, self.name = agent, principal, name
        # Set by a way in that has a person to ask. Without it, a run that needs approval waits.
        self.prompt_approval: Callable[[ApprovalRequest], Awaitable[Decision]] | None = None
        # Also set when a turn is cancelled, which leaves no way to return it.
        self.last_result: Result | None = None
        self.turn_lock = asyncio.Lock()
        # Called once no other turn can begin, in any process. It may raise, to keep a message from being sent.
        self.before_turn: Callable[[], Awaitable[None]] | None = None
        self.has_observers = False
        # Set by a host that serves the page on which staff answer.
        self.has_staff = False
        # Set for a scheduled or triggered run: which it is, and what is stored together with its start.
        self.origin: Origin | None = None
        self.rows_at_start: Sequence[Statement] = ()

    @property
    def can_be_deleted(self) -> bool:
        return bool(self.name) and not self.principal.channel

    @cached_property
    def exchanges(self) -> Exchanges:
        compiled = self.agent.compiled
        if not self.name:
            return UnsavedExchanges()
        return StoredExchanges(compiled.store, compiled.definition.id, self.principal, self.name)

    def wait_for_hooks(self) -> None:
        """Block while hooks and traces are still on their way, for no longer than their own time limit."""
        if self.has_observers:
            from runner.audit.dispatcher import wait_for_deliveries

            wait_for_deliveries()
