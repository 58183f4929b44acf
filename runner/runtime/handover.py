"""A conversation's way from the agent to staff and back, and what is said meanwhile."""

import hashlib
import time
from collections.abc import Sequence
from typing import Protocol

from runner.build.compiled_agent import CompiledAgent
from runner.core.errors import InputError
from runner.core.messages import Json, Message
from runner.core.principal import Principal
from runner.core.secrets import redact
from runner.handover.address import address_in
from runner.handover.settings import settings_of, words_of
from runner.runtime.live_agent import LiveAgent
from runner.runtime.registry import AgentRegistry
from runner.runtime.review_notes import is_reviewed
from runner.store.database import Statement
from runner.store.deliveries import Deliveries
from runner.store.handovers import Change, ConversationState, Entry, Handovers, now, statements_for, visible_to_staff

_WITH_STAFF = "state <> 'agent'"
_NOT_WAITING = {"wait_ends": None, "asks_address": 0}
# Each entry is a whole exchange for the model, since some providers want the roles to alternate. Staff's words are
# the assistant's, where a customer cannot put any.
_NOT_ANSWERED = Message("assistant", "(Staff had the conversation, so this was left to them.)")
_STAFF_WRITE = Message("user", "(A member of staff writes next.)")
_AGENTS_TURN = Message("user", "(Staff have handed the conversation back. From here on, you answer again.)")


class _Host(Protocol):
    registry: AgentRegistry


def agents_of_staff(host: _Host, principal: Principal) -> tuple[list[str], list[str]]:
    """The ids of the agents that this member of staff may use, and of those among them with `conversations.review`."""
    definitions = [one.compiled.definition for name, one in host.registry.agents.items() if principal.may_use(name)]
    return [one.id for one in definitions], [one.id for one in definitions if is_reviewed(one)]


def staff_condition(host: _Host, principal: Principal) -> tuple[str, list[str]]:
    """A condition on the table `conversations`: those that this member of staff may see."""
    return visible_to_staff(*agents_of_staff(host, principal))


async def leave_address(agent: LiveAgent, conversation_id: str, text: str) -> bool:
    """Returns False if none is being asked for. Raises InputError, in words for the customer."""
    if not (address := address_in(text)):
        raise InputError("That is not an email address or a phone number.")
    conversation = await Handovers(agent.compiled.store).find(conversation_id)
    return conversation is not None and await Handover(agent.compiled, conversation).leave_address(address)


class Handover:
    """The changes to one conversation. Each checks its state in the store, so none is made twice."""

    def __init__(self, compiled: CompiledAgent, conversation: ConversationState) -> None:
        self._compiled, self._conversation = compiled, conversation
        self._words = words_of(compiled.definition)
        # The page and the website read the transcript instead.
        self._delivers = conversation.channel not in (None, "website")
        # Nobody sits waiting for a mail, and news of who has the conversation would only fill their inbox.
        self._is_mail = conversation.channel == "email"
        if self._is_mail:
            self._words = self._words | {"takenOver": "", "handedBack": ""}

    def request(self, run_id: str, customer: str, reason: str) -> list[Statement]:
        """What goes in the transaction that ends the run which asked for a person."""
        conversation, at, reason = self._conversation, now(), redact(reason, self._compiled.secrets)
        ends = time.time() + 60 * settings_of(self._compiled.definition)["waitMinutes"]
        columns: Json = {"state": "waiting", "state_since": at, "handed_over_at": at, "reason": reason}
        columns |= {"wait_ends": None if self._is_mail else ends, "customer": customer}
        if conversation.customer != customer:
            columns["address"] = None
        entry = Entry("handedOver", {"text": "", "reason": reason}, sender=customer, tells_staff=True)
        statements = statements_for(conversation, Change(entry, "state = 'agent'", columns), delivers=False)
        if self._delivers:
            deliveries = Deliveries(self._compiled.store, f"{conversation.agent} {conversation.channel}")
            statements.append(deliveries.owe(run_id, conversation.name.rpartition("/")[::2]))
        return statements

    async def keep(self, entry_id: str, sender: str, message: Sequence[Message], said: Json, typed: str) -> bool:
        """Store a customer's message, unless the agent has the conversation. `typed` is it before any redaction."""
        messages = [*message, _NOT_ANSWERED] if message else []
        changes = [Change(Entry("customer", said, messages, sender=sender, id=entry_id), _WITH_STAFF)]
        if self._conversation.asks_address and sender == self._conversation.customer and (found := address_in(typed)):
            changes.append(self._address_left(found))
        await self._apply(*changes)
        return await Handovers(self._compiled.store).place_of(entry_id) is not None

    async def take_over(self, by: Principal) -> None:
        await self._apply(self._taken_over(by))

    async def write(self, by: Principal, text: str, key: str = "") -> None:
        """A message from staff, who thereby take over. The same `key` again adds nothing."""
        entry_id = key and hashlib.sha256(f"{self._conversation.id}/{key}".encode()).hexdigest()[:24]
        if entry_id and await Handovers(self._compiled.store).place_of(entry_id):
            return
        text = redact(text, self._compiled.secrets)
        messages = [_STAFF_WRITE, Message("assistant", f"(Written by a member of staff:) {text}")]
        await self._apply(
            self._taken_over(by), Change(Entry("staff", {"text": text}, messages, by.stored_user, id=entry_id))
        )

    async def hand_back(self, by: Principal | None) -> None:
        """Without `by`, the customer has started afresh, and needs no telling."""
        text = self._words["handedBack"] if by else ""
        messages = [_AGENTS_TURN, Message("assistant", text or "(Understood.)")] if by else []
        entry = Entry("handedBack", {"text": text}, messages, by.stored_user if by else None)
        await self._apply(Change(entry, _WITH_STAFF, {"state": "agent", "state_since": now(), **_NOT_WAITING}))

    async def end_wait(self) -> None:
        """Tell the customer that nobody has come. Staff still can."""
        text = self._words["nobodyCame"] + f" {self._words['startAfresh']}" * self._delivers
        entry = Entry("nobodyCame", {"text": text})
        await self._apply(Change(entry, f"wait_ends <= {time.time()!r}", {"wait_ends": None, "asks_address": 1}))

    async def leave_address(self, address: str) -> bool:
        return await self._apply(self._address_left(address))

    def _address_left(self, address: str) -> Change:
        entry = Entry("addressLeft", {"text": self._words["addressLeft"], "address": address}, tells_staff=True)
        return Change(entry, "asks_address = 1", {"address": address, "asks_address": 0})

    def _taken_over(self, by: Principal) -> Change:
        entry, at = Entry("takenOver", {"text": self._words["takenOver"]}, author=by.stored_user), now()
        columns = {"state": "staff", "state_since": at, "handed_over_at": self._conversation.handed_over_at or at}
        return Change(entry, "state <> 'staff'", columns | _NOT_WAITING)

    async def _apply(self, *changes: Change) -> bool:
        return await Handovers(self._compiled.store).apply(self._conversation, *changes, delivers=self._delivers)
