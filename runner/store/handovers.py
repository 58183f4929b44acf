"""Who has a conversation, and what is said in it without a run. Each change is one transaction, with what it owes."""

import datetime
import os
import time
from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple

from runner.core.messages import Json, Message
from runner.core.serialization import encode
from runner.store.database import Database, Statement
from runner.store.review import note_words

State = Literal["agent", "waiting", "staff"]
Kind = Literal["turn", "customer", "staff", "handedOver", "takenOver", "handedBack", "nobodyCame", "addressLeft"]
# A notice for staff is owed under its entry's id and this.
NOTICE = " notice"
_COLUMNS = """id, agent, user_id, channel, name, state, state_since, handed_over_at, reason, asks_address, address,
    customer, customer_name, customer_email, revision"""
# What `forget` clears in a thread that stays because others wrote in it too.
WITHOUT_CUSTOMER = """UPDATE conversations SET state = 'agent', wait_ends = NULL, asks_address = 0, reason = NULL,
    address = NULL, customer = NULL, customer_name = NULL, customer_email = NULL WHERE customer = ?"""


class ConversationState(NamedTuple):
    id: str
    agent: str
    # One of these two is None.
    user: str | None
    channel: str | None
    name: str
    state: State
    since: str | None
    # None if no person was ever asked for, or took over.
    handed_over_at: str | None
    reason: str | None
    asks_address: bool
    address: str | None
    customer: str | None
    customer_name: str | None
    customer_email: str | None
    revision: int


class Entry(NamedTuple):
    """A row of the transcript that has no run."""

    kind: Kind
    # Its `text` is what the customer is shown.
    said: Json
    # What the model is shown of it, once it has the conversation again.
    messages: Sequence[Message] = ()
    author: str | None = None
    # Without one, it is filed under the conversation's customer, and erased with them.
    sender: str | None = None
    # An entry with an id is stored only once.
    id: str = ""
    tells_staff: bool = False


class Change(NamedTuple):
    """An entry, and the columns that change with it. Neither is stored unless the conversation meets `only_if`."""

    entry: Entry
    only_if: str = "TRUE"
    columns: Json | None = None


def now() -> str:
    return datetime.datetime.now().astimezone().isoformat()


def notices_of(agent: str) -> str:
    """Where an agent's notices are owed until they have been logged."""
    return f"{agent} log"


def visible_to_staff(agents: Collection[str], reviewed: Collection[str]) -> tuple[str, list[str]]:
    """A condition on `conversations`: those of `agents` that staff may see. Of the `reviewed` agents they see all."""

    def among(names: Collection[str]) -> str:
        return f"conversations.agent IN ({', '.join('?' * len(names)) or 'NULL'})"

    is_open = "conversations.channel = 'website' OR conversations.handed_over_at IS NOT NULL"
    return f"({among(agents)} AND ({is_open} OR {among(reviewed)}))", [*agents, *reviewed]


class Handovers:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def find(self, conversation_id: str) -> ConversationState | None:
        return next(iter(await self.select("id = ?", [conversation_id])), None)

    async def select(self, condition: str, parameters: Sequence[Any]) -> list[ConversationState]:
        rows = await self._database.query(f"SELECT {_COLUMNS} FROM conversations WHERE {condition}", parameters)
        return [one._replace(asks_address=bool(one.asks_address)) for one in map(ConversationState._make, rows)]

    async def overdue(self) -> list[ConversationState]:
        return await self.select("wait_ends <= ?", [time.time()])

    async def place_of(self, entry_id: str) -> tuple[str, int, Kind] | None:
        """The conversation that holds an entry or a turn, its position there, and its kind."""
        sql = "SELECT conversation_id, position, kind FROM exchanges WHERE run_id = ?"
        return next((tuple(row) for row in await self._database.query(sql, (entry_id,))), None)

    async def apply(self, conversation: ConversationState, *changes: Change, delivers: bool) -> bool:
        """Store the changes durably, and return whether the last one was made."""
        statements = [one for change in changes for one in statements_for(conversation, change, delivers=delivers)]
        return bool(await self._database.write(*statements, durable=True))


def statements_for(conversation: ConversationState, change: Change, *, delivers: bool) -> list[Statement]:
    """With `delivers`, the entry's words are owed to the conversation's channel. The last one says if it was made."""
    entry, key, at = change.entry, conversation.id, now()
    # It goes in under a new id, by which the later statements know that this transaction added it.
    new_id = os.urandom(8).hex()
    entry_id, added = entry.id or new_id, "EXISTS (SELECT 1 FROM exchanges WHERE run_id = ?)"
    insert = f"""INSERT INTO exchanges
            (conversation_id, position, user_id, run_id, sent_at, messages, said, in_view, kind, author)
        SELECT id, (SELECT COALESCE(MAX(position), 0) + 1 FROM exchanges WHERE conversation_id = id),
            COALESCE(?, customer, user_id, ({_LAST_SENDER}), ''), ?, ?, ?, ?, {int(bool(entry.messages))}, ?, ?
        FROM conversations WHERE id = ? AND {change.only_if} AND NOT {added}"""
    said = encode({"attachments": [], "textFiles": []} | entry.said)
    columns = {"used_at": at} | (change.columns or {})
    update = f"""UPDATE conversations SET revision = revision + 1, {", ".join(f"{name} = ?" for name in columns)}
        WHERE id = ? AND {added}"""
    owed = []
    if delivers and entry.kind != "customer" and entry.said["text"]:
        chat, _, thread = conversation.name.rpartition("/")
        owed.append((entry_id, f"{conversation.agent} {conversation.channel}", encode([chat, thread])))
    if entry.tells_staff:
        owed.append((entry_id + NOTICE, notices_of(conversation.agent), "[]"))
    return [
        # It waits for any other change to the conversation, so that the next position is free.
        ("UPDATE conversations SET name = name WHERE id = ?", (key,)),
        (insert, (entry.sender, new_id, at, encode(entry.messages), said, entry.kind, entry.author, key, entry_id)),
        (update, (*columns.values(), key, new_id)),
        *((f"INSERT INTO owed SELECT ?, ?, ?, '{{}}' WHERE {added}", (*row, new_id)) for row in owed),
        note_words(new_id, entry.said["text"] if entry.kind in ("customer", "staff") else entry.said.get("reason", "")),
        ("UPDATE exchanges SET run_id = ? WHERE run_id = ?", (entry_id, new_id)),
    ]


_LAST_SENDER = "SELECT user_id FROM exchanges WHERE conversation_id = id ORDER BY position DESC LIMIT 1"
