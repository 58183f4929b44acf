"""Conversations: every turn is an exchange, of which the model is shown some. In the store, or only in memory."""

import json
import os
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from runner.core.messages import Json, Message
from runner.core.principal import Principal
from runner.core.results import WriteRecord
from runner.core.secrets import redact
from runner.core.serialization import encode
from runner.store.database import Database, Statement
from runner.store.journal import writes_of
from runner.store.runs import UNFINISHED, RunRecord
from runner.store.texts import file_keys, with_files, without_files

if TYPE_CHECKING:
    from runner.store.handovers import ConversationState, Kind


class Exchange(NamedTuple):
    """One turn, as the model is to know it."""

    run_id: str
    sender: str
    messages: Sequence[Message]
    # What it did that `messages` do not show.
    writes: Sequence[WriteRecord] = ()
    # It has just ended in a whole answer.
    is_answered: bool = False

    @property
    def got_somewhere(self) -> bool:
        """If not, the model is not shown it, so that sending it again does not say it twice."""
        return len(self.messages) > 1 or bool(self.writes) or self.messages[0].is_unchecked


class Exchanges(Protocol):
    """A conversation's exchanges. A change returns its statements, which go in the transaction of its run."""

    async def read(self) -> dict[int, Exchange]:
        """Those that the model is shown, by position."""

    def add(self, run: RunRecord, opening: Sequence[Message], said: Json, secrets: Collection[str]) -> list[Statement]:
        """Give a run the next position, unless it has one."""

    def update(self, exchange: Exchange, secrets: Collection[str], said: Json | None = None) -> list[Statement]: ...

    def trim(self, positions: Collection[int]) -> list[Statement]:
        """Take exchanges out of the model's view."""

    def rewrite(self, position: int, messages: Sequence[Message]) -> list[Statement]:
        """Change what the model is shown of an exchange."""


class UnsavedExchanges:
    def __init__(self) -> None:
        self._exchanges: dict[int, Exchange] = {}
        self._position_of: dict[str, int] = {}

    async def read(self) -> dict[int, Exchange]:
        return dict(sorted(self._exchanges.items()))

    def add(self, run: RunRecord, opening: Sequence[Message], said: Json, secrets: Collection[str]) -> list[Statement]:
        return []

    def update(self, exchange: Exchange, secrets: Collection[str], said: Json | None = None) -> list[Statement]:
        position = self._position_of.setdefault(exchange.run_id, len(self._position_of) + 1)
        self._exchanges[position] = exchange
        return self.trim([] if exchange.got_somewhere else [position])

    def trim(self, positions: Collection[int]) -> list[Statement]:
        for position in positions:
            self._exchanges.pop(position, None)
        return []

    def rewrite(self, position: int, messages: Sequence[Message]) -> list[Statement]:
        self._exchanges[position] = self._exchanges[position]._replace(messages=messages)
        return []


class StoredExchanges:
    def __init__(self, database: Database, agent: str, principal: Principal, name: str) -> None:
        """In a channel, everyone in a thread shares its conversation. Each exchange is still filed under its sender."""
        self._database, self._identity = database, principal.identity
        self._owner_column = "channel" if principal.channel else "user_id"
        self._key = agent, principal.channel or principal.stored_user, name
        self._row = f"agent = ? AND {self._owner_column} = ? AND name = ?"
        self._this = f"conversation_id = (SELECT id FROM conversations WHERE {self._row})"
        # The keys of the files that the run in progress has stored, which its exchange therefore only refers to.
        self._files: dict[str, Collection[str]] = {}

    async def id(self) -> str | None:
        """None before its first turn. One that is deleted and begun again has another."""
        rows = await self._database.query(f"SELECT id FROM conversations WHERE {self._row}", self._key)
        return rows[0][0] if rows else None

    async def read(self) -> dict[int, Exchange]:
        sql = f"""SELECT position, run_id, user_id, messages, writes, (SELECT status FROM runs WHERE id = run_id)
            FROM exchanges WHERE {self._this} AND in_view = 1 ORDER BY position"""
        shown = {}
        for position, run_id, sender, messages, writes, status in await self._database.query(sql, self._key):
            # A run that was killed has left its writes only in its journal.
            done = await writes_of(self._database, run_id) if status == "running" else json.loads(writes)
            whole = _messages(await with_files(self._database, messages))
            if (exchange := Exchange(run_id, sender, whole, done)).got_somewhere:
                shown[position] = exchange
        return shown

    async def state(self) -> "ConversationState | None":
        from runner.store.handovers import Handovers

        return next(iter(await Handovers(self._database).select(self._row, self._key)), None)

    async def transcript(self, after: int = 0, last: int | None = None) -> "list[TranscriptTurn]":
        return await _transcript(self._database, self._this, self._key, after, last)

    async def position_of(self, run_id: str) -> int | None:
        sql = f"SELECT position FROM exchanges WHERE {self._this} AND run_id = ?"
        return next((position for (position,) in await self._database.query(sql, (*self._key, run_id))), None)

    async def rate(self, position: int, rating: Literal["up", "down"] | None) -> bool:
        """Returns False if there is no answer at that position."""
        sql = f"UPDATE exchanges SET rating = ? WHERE {self._this} AND position = ? AND kind IN ('turn', 'staff')"
        return bool(await self._database.write((sql, (rating, *self._key, position))))

    def add(self, run: RunRecord, opening: Sequence[Message], said: Json, secrets: Collection[str]) -> list[Statement]:
        columns, at = f"agent, {self._owner_column}, name", run.started_at.isoformat()
        touch = f"""INSERT INTO conversations (id, {columns}, started_at, used_at, ends_answered)
            VALUES (?, ?, ?, ?, ?, ?, 0) ON CONFLICT ({columns}) DO UPDATE SET revision = conversations.revision + 1,
            ends_answered =
            CASE WHEN EXISTS (SELECT 1 FROM exchanges WHERE run_id = ?) THEN conversations.ends_answered ELSE 0 END,
            used_at =
            CASE WHEN conversations.used_at > excluded.used_at THEN conversations.used_at ELSE excluded.used_at END"""
        insert = f"""INSERT INTO exchanges (conversation_id, position, user_id, run_id, sent_at, messages, said)
            SELECT id, (SELECT COALESCE(MAX(position), 0) + 1 FROM exchanges WHERE conversation_id = id), ?, ?, ?, ?, ?
            FROM conversations WHERE {self._row} AND NOT EXISTS (SELECT 1 FROM exchanges WHERE run_id = ?)"""
        sent, typed = (redact(encode(one), secrets) for one in (opening, said))
        # A run that is carried on may be from a version that kept its files inside its texts.
        files = run.input.get("files", ()) if "texts" in run.input else file_keys(run.user, sent)
        self._files, texts = {run.id: files}, (without_files(run.user, sent, files), typed)
        vouch = f"UPDATE conversations SET customer = ?, customer_name = ?, customer_email = ? WHERE {self._row}"
        who = self._identity
        return [
            (touch, (os.urandom(8).hex(), *self._key, at, at, run.id)),
            *([(vouch, (run.user, who.name or None, who.email or None, *self._key))] if who else []),
            (insert, (run.user, run.id, at, *texts, *self._key, run.id)),
            ("UPDATE exchanges SET in_view = 1 WHERE run_id = ? AND in_view = 0", (run.id,)),
        ]

    def update(self, exchange: Exchange, secrets: Collection[str], said: Json | None = None) -> list[Statement]:
        sql = "UPDATE exchanges SET messages = ?, writes = ?, in_view = ?, said = COALESCE(?, said) WHERE run_id = ?"
        messages, writes = (redact(encode(one), secrets) for one in (exchange.messages, exchange.writes))
        texts = without_files(exchange.sender, messages, self._files.get(exchange.run_id, ())), writes
        # A turn that waited may end after later ones.
        last = "SELECT run_id FROM exchanges WHERE conversation_id = id ORDER BY position DESC LIMIT 1"
        touch = f"""UPDATE conversations SET revision = revision + 1,
            ends_answered = CASE WHEN ({last}) = ? THEN ? ELSE ends_answered END WHERE {self._row}"""
        return [
            (touch, (exchange.run_id, int(exchange.is_answered), *self._key)),
            (sql, (*texts, int(exchange.got_somewhere), said and encode(said), exchange.run_id)),
        ]

    def trim(self, positions: Collection[int]) -> list[Statement]:
        sql = f"UPDATE exchanges SET in_view = 0 WHERE {self._this} AND position = ?"
        return [(sql, (*self._key, position)) for position in positions]

    def rewrite(self, position: int, messages: Sequence[Message]) -> list[Statement]:
        sql = f"UPDATE exchanges SET messages = ? WHERE {self._this} AND position = ?"
        return [(sql, (encode(messages), *self._key, position))]

    async def delete(self) -> list[str] | None:
        """Delete a user's conversation, and discard its runs. Returns their ids, or None if there was none."""
        its_runs = "agent = ? AND user_id = ? AND session = ?"
        # The first statement waits for an exchange that is being added, which would otherwise be left behind.
        statements = (
            f"UPDATE conversations SET name = name WHERE {self._row}",
            f"UPDATE runs SET is_discarded = 1 WHERE {its_runs} AND EXISTS (SELECT 1 FROM exchanges WHERE run_id = id)",
            f"DELETE FROM files WHERE run_id IN (SELECT id FROM runs WHERE {its_runs} AND is_discarded = 1)",
            f"DELETE FROM exchanges WHERE {self._this}",
            f"DELETE FROM conversations WHERE {self._row}",
        )
        if not await self._database.write(*((sql, self._key) for sql in statements)):
            return None
        discarded = f"SELECT id FROM runs WHERE {its_runs} AND is_discarded = 1"
        return [run_id for (run_id,) in await self._database.query(discarded, self._key)]


class TranscriptTurn(NamedTuple):
    """One turn, or another thing that was said or happened, as a person reads it back."""

    run_id: str
    # None for a turn whose run was pruned before version 3.
    sent_at: str | None
    said: Json
    result: Json
    # None once its run has been pruned.
    run_status: str | None
    position: int
    # Any other kind than a turn has no run, and an empty result.
    kind: "Kind"
    author: str | None
    rating: str | None


async def transcript_of(
    database: Database, conversation_id: str, after: int = 0, last: int | None = None
) -> list[TranscriptTurn]:
    return await _transcript(database, "conversation_id = ?", (conversation_id,), after, last)


async def _transcript(
    database: Database, which: str, key: Sequence[str], after: int, last: int | None
) -> list[TranscriptTurn]:
    """In the order sent: every row after a position or, of those, only the `last` few."""
    if last:
        older = f"SELECT position FROM exchanges WHERE {which} ORDER BY position DESC LIMIT 1 OFFSET ?"
        after = max([after, *(position for (position,) in await database.query(older, (*key, last)))])
    # Before version 3, a turn that waited went to the end, so those go by date.
    sql = f"""SELECT run_id, sent_at, {_SAID}, COALESCE(runs.result, exchanges.result),
            CASE WHEN runs.id IS NULL AND exchanges.result IS NULL AND kind = 'turn' THEN messages END,
            status, position, kind, author, rating
        FROM exchanges LEFT JOIN runs ON runs.id = run_id WHERE {which} AND position > ?
        ORDER BY CASE WHEN said IS NULL THEN COALESCE(sent_at, '') ELSE '~' END, position"""
    turns = []
    for run_id, at, said, result, left, status, position, kind, *rest in await database.query(sql, (*key, after)):
        outcome = json.loads(result) if result else _words_only(left) if kind == "turn" else {}
        turns.append(TranscriptTurn(run_id, at, _said(said), outcome, status, position, kind, *rest))
    return turns


def said_in(message: Message) -> Json:
    """What the person typed, apart from the files that came with it."""
    text = message.text
    files: list[Json] = []
    for file in reversed(message.quoted):
        files.insert(0, {"name": file.name, "text": file.text})
        text = text.removesuffix(file.quotation)
    return {"text": text, "attachments": [one.name for one in message.attachments], "textFiles": files}


# Before version 3, only the model's view was stored.
_SAID = "COALESCE(said, messages)"


def _said(text: str) -> Json:
    stored = json.loads(text)
    return stored if isinstance(stored, dict) else said_in(Message.from_json(stored[0]))


def _title(said: Json) -> str:
    """What was typed or, without that, the names of the files."""
    return str(said["text"].strip()) or ", ".join([*said["attachments"], *(one["name"] for one in said["textFiles"])])


def _words_only(messages: str | None) -> Json:
    """The result of a turn whose run was pruned before version 3. Nothing says whether its answer was whole."""
    last = _messages(messages)[-1] if messages else Message("user")
    return {"status": "unknown", "text": last.text * (last.role == "assistant" and not last.tool_calls)}


def _messages(text: str) -> list[Message]:
    return [Message.from_json(message) for message in json.loads(text)]


async def conversations_of(database: Database, agent: str, user: str) -> list[tuple[str, str, str | None, bool]]:
    """The user's latest 100: each one's name, first message, last use if that is known, and whether it is waiting."""
    sql = f"""SELECT name, (SELECT {_SAID} FROM exchanges WHERE conversation_id = id ORDER BY position LIMIT 1), used_at
        FROM conversations WHERE agent = ? AND user_id = ? ORDER BY COALESCE(used_at, '') DESC LIMIT 100"""
    waits = "SELECT session FROM runs WHERE agent = ? AND user_id = ? AND status = 'waiting'"
    waiting = {name for (name,) in await database.query(waits, (agent, user))}
    rows = await database.query(sql, (agent, user))
    return [(name, _title(_said(first)), at, name in waiting) for name, first, at in rows]


async def prune_conversations(database: Database, before: str) -> int:
    """Delete those last used before that time, unless they have an unfinished run. Returns how many."""
    busy = f"SELECT conversation_id FROM runs JOIN exchanges ON run_id = runs.id WHERE status IN {UNFINISHED}"
    old = f"COALESCE(used_at, '') < ? AND id NOT IN ({busy})"
    its_rows = f"FROM exchanges WHERE conversation_id IN (SELECT id FROM conversations WHERE {old})"
    # The first statement holds them against a turn that is being added.
    statements = (
        f"UPDATE conversations SET name = name WHERE {old}",
        f"DELETE FROM mails WHERE run_id IN (SELECT run_id {its_rows})",
        f"DELETE {its_rows}",
        f"DELETE FROM conversations WHERE {old}",
    )
    return await database.write(*((sql, (before,)) for sql in statements))
