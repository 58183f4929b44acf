"""Ends the waits that have run out, and tells staff of handovers: in the log, and then through `handover.notify`."""

import asyncio
import logging
from contextlib import suppress
from typing import NamedTuple

from runner.core.text import shorten
from runner.handover.settings import notify_of
from runner.runtime.handover import Handover
from runner.runtime.project_host import ProjectHost
from runner.runtime.registry import ServedAgent
from runner.store.conversations import TranscriptTurn, transcript_of
from runner.store.database import Database, StoreError
from runner.store.deliveries import Deliveries, channels_owed
from runner.store.handovers import NOTICE, ConversationState, Handovers, notices_of
from runner.store.leases import lease

logger = logging.getLogger(__name__)
_POLL_SECONDS = 0.5
_MAX_QUOTED = 500


class Owed(NamedTuple):
    """An entry that is to be sent, to the customer or as a notice to staff."""

    conversation: ConversationState
    entry: TranscriptTurn
    # The row before it, which for a handover is the turn that asked for it.
    before: TranscriptTurn | None

    @property
    def headline(self) -> str:
        is_address = self.entry.kind == "addressLeft"
        return "A customer has left an address." if is_address else "A customer is waiting for a person."

    def link(self, host: ProjectHost) -> str:
        return f"{host.url}/#/conversations/{self.conversation.id}"

    def notice(self, host: ProjectHost, agent: str) -> str:
        """In Markdown. What the customer or the model wrote is code, so that it can neither ping nor link."""
        one, said = self.conversation, self.entry.said
        details = {
            "Agent": agent,
            "Customer": " ".join(filter(None, (one.customer_name, one.customer_email))) or one.customer,
            "Address": said.get("address"),
            "Reason": one.reason,
            "Message": self.before.said["text"] if self.before and self.before.kind == "turn" else "",
        }
        lines = (f"{name}: {shorten(' '.join(text.split()), _MAX_QUOTED)}" for name, text in details.items() if text)
        # Three backticks would end the block.
        quoted = "\n".join(lines).replace("`", "'")
        return f"{self.headline}\n\n```\n{quoted}\n```\n\n<{self.link(host)}>"


async def find_owed(store: Database, key: str) -> Owed | None:
    """None if the key is a run's, or the entry has been erased."""
    handovers = Handovers(store)
    place = await handovers.place_of(key.removesuffix(NOTICE))
    if not place or place[2] == "turn" or not (conversation := await handovers.find(place[0])):
        return None
    rows = {one.position: one for one in await transcript_of(store, conversation.id, after=place[1] - 2)}
    return Owed(conversation, rows[place[1]], rows.get(place[1] - 1)) if place[1] in rows else None


async def follow_handovers(host: ProjectHost) -> None:
    while not host.is_closing:
        with suppress(StoreError):  # Every request reports it too.
            for conversation in await Handovers(host.store).overdue():
                if agent := host.served(conversation.agent):
                    await Handover(agent.compiled, conversation).end_wait()
            owed = await channels_owed(host.store)
            for agent in list(host.registry.agents.values()):
                if notices_of(agent.compiled.definition.id) in owed:
                    await _pass_on(host, agent)
        await asyncio.sleep(_POLL_SECONDS)


async def _pass_on(host: ProjectHost, agent: ServedAgent) -> None:
    """Log each new notice, and leave it for the channel that the file names."""
    definition, name = agent.compiled.definition, agent.path.stem
    notices, target = Deliveries(host.store, notices_of(definition.id)), notify_of(definition)
    async with lease(host.store, f"paying {notices_of(definition.id)}"):
        for pending in await notices.pending():
            if owed := await find_owed(host.store, pending.run_id):
                # Without the customer's words, since nothing erases a log.
                logger.warning(f"{name}: {owed.headline} {owed.link(host)}", extra={"agent": name})
            if owed and target and target[0] in definition.options.get("channels", {}):
                await notices.move(pending.run_id, f"{definition.id} {target[0]}", (target[1], ""))
            else:
                await notices.remove_pending(pending.run_id)
