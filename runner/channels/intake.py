"""Intake, which stores a message or a press before it is acknowledged, so that no kill or full disk loses it."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from runner.channels.platform import ButtonPress, Destination, IncomingMessage
from runner.core.messages import Json, Message
from runner.core.principal import Principal
from runner.core.secrets import redact
from runner.net.retry import Retry
from runner.runtime.project_host import ProjectHost
from runner.runtime.registry import ServedAgent
from runner.runtime.turn import storable
from runner.store import processes
from runner.store.conversations import said_in
from runner.store.database import StoreError
from runner.store.inbox import Inbox, StoredMessage

if TYPE_CHECKING:
    from runner.channels.base_bridge import Bridge

# The waits between them double, to about two hours in all. A message that ends the process must not do so for ever.
_MAX_TRIES = 13
_MAX_WAIT_SECONDS = 2

Incoming = IncomingMessage | ButtonPress
# Given what came, an id for its run and whether it was tried before. Raises StoreError if it is to be tried again.
Answer = Callable[[Incoming, str, bool], Awaitable[None]]
# It ends with the reason if the message is still to be answered.
Answering = asyncio.Task[StoreError | None]


class Intake:
    def __init__(self, bridge: "Bridge", host: ProjectHost, agent: ServedAgent, name: str, answer: Answer) -> None:
        self._bridge, self._host, self._agent, self._answer = bridge, host, agent, answer
        self._inbox = Inbox(host.store, name)
        self._in_order = asyncio.Lock()
        # Answered, though the store could not yet be told.
        self._answered: set[str] = set()

    async def accept(self, incoming: Incoming, sender: Principal) -> Answering | None:
        """Store a message and begin to answer it. None if that has been done before. Raises StoreError."""
        content = await self._storable(incoming, sender)
        stored, is_new = StoredMessage(os.urandom(8).hex(), processes.new_claim(), 1, content), False
        try:
            is_new = await self._inbox.add(incoming.event, sender.stored_user, stored)
        finally:
            if not is_new:
                processes.held.discard(stored.owner)
        if is_new:
            return self._bridge.start(self._try(stored, incoming))
        return await self.retry(incoming)

    async def retry(self, incoming: Incoming) -> Answering | None:
        """Take up what is delivered again, if it is stored and nobody is answering it."""
        earlier = await self._inbox.unattended(incoming.event)
        return await self._retry(earlier[0], incoming) if earlier else None

    async def accept_patiently(self, incoming: IncomingMessage, sender: Principal) -> None:
        """Hold a message until the store takes it: Discord never sends one again, and Slack only three times."""
        async with self._in_order:
            async for _ in Retry(first_wait=0.25, max_wait=_MAX_WAIT_SECONDS):
                try:
                    await self.accept(incoming, sender)
                    return
                except StoreError as error:
                    if self._host.is_closing:
                        raise
                    self._bridge.log(f"Messages are waiting until they can be stored. {error}", logging.ERROR)

    async def retry_unattended(self) -> None:
        for stored in [] if self._host.is_closing else await self._inbox.unattended():
            await self._retry(stored, _incoming_in(stored.content))

    async def _retry(self, stored: StoredMessage, incoming: Incoming) -> Answering | None:
        if stored.tries >= _MAX_TRIES:
            self._bridge.log(f"A message from {incoming.sender} was given up after {_MAX_TRIES} tries.", logging.ERROR)
        if stored.tries >= _MAX_TRIES or stored.run_id in self._answered:
            await self._remove(stored)
            return None
        mine, is_mine = stored._replace(owner=processes.new_claim(), tries=stored.tries + 1), False
        try:
            is_mine = await self._inbox.claim(stored, mine.owner)
        finally:
            if not is_mine:
                processes.held.discard(mine.owner)
        return self._bridge.start(self._try(mine, incoming)) if is_mine else None

    async def _try(self, stored: StoredMessage, incoming: Incoming) -> StoreError | None:
        try:
            with self._bridge.reporting():
                try:
                    await self._answer(incoming, stored.run_id, stored.tries > 1)
                except StoreError as error:
                    self._bridge.log(f"A message is kept, and will be tried again. {error}", logging.ERROR)
                    return error
            self._answered.add(stored.run_id)
            with suppress(StoreError):
                await self._remove(stored)
            return None
        finally:
            processes.held.discard(stored.owner)

    async def _remove(self, stored: StoredMessage) -> None:
        await self._inbox.remove(stored.run_id)
        self._answered.discard(stored.run_id)
        if stored.content.get("files") and self._agent.compiled.input_masks:
            # Unlike the text, the files were stored as they came.
            await self._host.store.scrub(quickly=True)

    async def _storable(self, incoming: Incoming, sender: Principal) -> Json:
        """Without what guardrails hide, and with no words at all of someone who may not talk."""
        if isinstance(incoming, ButtonPress):
            return incoming._asdict()
        if "chat" not in sender.rights:
            return incoming._replace(text="", files=())._asdict()
        compiled = self._agent.compiled
        message = Message("user", redact(incoming.text, compiled.secrets))
        _, said = await storable(compiled, [message], said_in(message))
        return incoming._replace(text=said["text"])._asdict()


def _incoming_in(content: Json) -> Incoming:
    if "approval" in content:
        return ButtonPress(**content)
    return IncomingMessage(**content)._replace(place=Destination(*content["place"]))
