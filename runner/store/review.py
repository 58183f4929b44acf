"""What staff read of conversations. It is kept with the exchanges, so it outlives their runs and is erased with them.

Each query here reads a bounded number of rows, in the order of an index.
"""

import asyncio
import json
import time
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

from runner.core.messages import Json
from runner.core.usage import Usage
from runner.store.database import Database, Statement

PAGE_SIZE, _MAX_COUNTED, MAX_UNANSWERED = 30, 10_000, 1000
_MAX_WORDS = 8000
_SEARCHED_AT_ONCE, _SEARCH_SECONDS, _MAX_SEARCH_TERMS = 250, 0.3, 8
# Word for word as in the index conversations_listed, or SQLite does not use it.
_LISTED = "(channel = 'website' OR handed_over_at IS NOT NULL OR has_reviewed = 1)"
# A colleague's turn is shown if they had been told that it would be, or if it led up to their being handed over.
_SHOWN = """(channel = 'website' OR e.is_reviewed = 1 OR e.kind <> 'turn' OR EXISTS (SELECT 1 FROM exchanges later
    WHERE later.conversation_id = e.conversation_id AND later.position > e.position AND later.kind = 'handedOver'))"""
_ITS_ROWS = f"FROM exchanges e WHERE e.conversation_id = id AND {_SHOWN}"
_LAST_WORD = """(SELECT kind FROM exchanges WHERE conversation_id = id
    AND kind IN ('customer', 'staff', 'addressLeft') ORDER BY position DESC LIMIT 1)"""
# Also whoever has written again to staff, or has left an address, and has had no answer since.
_WAITING = f"""(state = 'waiting' OR (state = 'staff' AND {_LAST_WORD} IN ('customer', 'addressLeft')))"""
_ABOUT_THEM = " || ' ' || ".join(f"COALESCE({one}, '')" for one in ("customer_name", "customer_email", "address"))


class Summary(NamedTuple):
    id: str
    agent: str
    channel: str | None
    user: str | None
    customer_name: str | None
    customer_email: str | None
    address: str | None
    state: str
    state_since: str | None
    handed_over_at: str | None
    reason: str | None
    used_at: str | None
    cost: float
    is_cost_partial: bool
    is_waiting: bool
    has_thumbs_down: bool
    has_unanswered: bool
    needs_approval: bool
    title: str
    # Of the answer, where the row stands for one.
    position: int | None


class Page(NamedTuple):
    rows: list[Summary]
    # Where the next page begins. None at the end.
    next: tuple[str, str] | None


class Unanswered(NamedTuple):
    conversation: str
    agent: str
    position: int
    sent_at: str
    corrected_at: str | None
    question: str


def folded(text: str) -> str:
    """For searching, since SQL knows the letter case of ASCII alone."""
    return unicodedata.normalize("NFKC", text).casefold()


def note_words(run_id: str, *texts: str) -> Statement:
    words = "\n".join(folded(text[:_MAX_WORDS]) for text in texts)
    return "UPDATE exchanges SET words = ? WHERE run_id = ?", (words, run_id)


def note_reviewed(run_id: str) -> list[Statement]:
    """Let staff read a turn of a conversation that is otherwise private."""
    its_conversation = "id = (SELECT conversation_id FROM exchanges WHERE run_id = ?)"
    return [
        ("UPDATE exchanges SET is_reviewed = 1 WHERE run_id = ?", (run_id,)),
        (f"UPDATE conversations SET has_reviewed = 1 WHERE {its_conversation}", (run_id,)),
    ]


def note_outcome(run_id: str, usage: Usage, *, is_unanswered: bool) -> list[Statement]:
    """A resumed run brings its whole cost again, so the conversation's is summed afresh."""
    is_partial = usage.cost_is_floor or (usage.cost_usd is None and usage.total_tokens > 0)
    turn = "UPDATE exchanges SET cost = ?, is_unanswered = ? WHERE run_id = ?"
    whole = """UPDATE conversations SET cost = (SELECT SUM(cost) FROM exchanges WHERE conversation_id = id),
        is_cost_partial = CASE WHEN ? = 1 THEN 1 ELSE is_cost_partial END
        WHERE id = (SELECT conversation_id FROM exchanges WHERE run_id = ?)"""
    return [(turn, (float(usage.cost_usd or 0), int(is_unanswered), run_id)), (whole, (int(is_partial), run_id))]


async def was_told_of_review(database: Database, conversation: str | None, user: str) -> bool:
    """Whether the user's last turn there was one that staff may read."""
    sql = """SELECT is_reviewed FROM exchanges WHERE conversation_id = ? AND user_id = ? AND kind = 'turn'
        ORDER BY position DESC LIMIT 1"""
    return await database.query(sql, (conversation or "", user)) == [(1,)]


async def waiting_by_agent(database: Database) -> dict[str, int]:
    sql = f"SELECT agent, COUNT(*) FROM conversations WHERE state <> 'agent' AND {_WAITING} GROUP BY agent"
    return dict(await database.query(sql))


def _summary_columns(said: str, position: str = "NULL") -> str:
    return f"""id, agent, channel, COALESCE(customer, conversations.user_id), customer_name, customer_email, address,
        state, state_since, handed_over_at, reason, used_at, conversations.cost, is_cost_partial, {_WAITING},
        EXISTS (SELECT 1 {_ITS_ROWS} AND e.rating = 'down'), EXISTS (SELECT 1 {_ITS_ROWS} AND e.is_unanswered = 1),
        EXISTS (SELECT 1 {_ITS_ROWS} AND (SELECT r.status FROM runs r WHERE r.id = e.run_id) = 'waiting'),
        {said}, {position}"""


_SUMMARY = _summary_columns(f"(SELECT e.said {_ITS_ROWS} ORDER BY e.position LIMIT 1)")


def _text_in(said: str | None) -> str:
    stored: Json = json.loads(said or '{"text": "", "attachments": []}')
    return str(stored["text"].strip() or ", ".join(stored["attachments"]))


def _summary(row: Sequence[Any]) -> Summary:
    return Summary._make([*row[:13], *map(bool, row[13:18]), _text_in(row[18]), row[19]])


def _patterns(search: str) -> list[str]:
    terms = list(dict.fromkeys(folded(search).split()))[:_MAX_SEARCH_TERMS]
    return ["%" + term.replace("!", "!!").replace("%", "!%").replace("_", "!_") + "%" for term in terms]


def _matching(search: str) -> Statement:
    """A conversation has each of the words somewhere."""
    has = f"""(LOWER({_ABOUT_THEM}) LIKE ? ESCAPE '!' OR EXISTS (SELECT 1 {_ITS_ROWS} AND e.words LIKE ? ESCAPE '!'))"""
    patterns = _patterns(search)
    return " AND ".join([has] * len(patterns)) or "1 = 1", [one for pattern in patterns for one in (pattern, pattern)]


class Reviews:
    def __init__(self, database: Database, visible: Statement) -> None:
        """`visible` is the condition on `conversations` that the reader's link and the agents' files set."""
        self._database, self._parameters = database, tuple(visible[1])
        # Behind CASE, it cannot draw the planner to an index by agent, whose rows would all have to be sorted.
        self._visible = f"{_LISTED} AND CASE WHEN {visible[0]} THEN 1 ELSE 0 END = 1"

    async def _query(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        return await self._database.query(sql, (*self._parameters, *parameters))

    async def find(self, conversation: str) -> Summary | None:
        sql = f"SELECT {_SUMMARY} FROM conversations WHERE {self._visible} AND id = ?"
        return next(map(_summary, await self._query(sql, conversation)), None)

    async def shown_turns(self, conversation: str, after: int = 0) -> dict[int, str | None]:
        """The positions that staff may read, each with the time of its correction."""
        sql = f"""SELECT position, corrected_at FROM conversations JOIN exchanges e ON conversation_id = id
            WHERE id = ? AND position > ? AND {_SHOWN}"""
        return dict(await self._database.query(sql, (conversation, after)))

    async def note_corrected(self, conversation: str, position: int, at: str) -> None:
        sql = "UPDATE exchanges SET corrected_at = ? WHERE conversation_id = ? AND position = ?"
        await self._database.write((sql, (at, conversation, position)))

    async def latest(self, search: str, after: tuple[str, str] | None) -> Page:
        rows = f"FROM conversations WHERE {self._visible}"
        return await self._page(_SUMMARY, rows, ("used_at", "id"), search, after)

    async def waiting(self, search: str, after: tuple[str, str] | None) -> Page:
        """Whoever has waited longest is first."""
        rows = f"FROM conversations WHERE {self._visible} AND state <> 'agent' AND {_WAITING}"
        return await self._page(_SUMMARY, rows, ("state_since", "id"), search, after, is_rising=True)

    async def disliked(self, search: str, after: tuple[str, str] | None) -> Page:
        """A row for each answer with a thumbs down, under its own question."""
        rows = f"""FROM exchanges e CROSS JOIN conversations
            WHERE {self._visible} AND id = e.conversation_id AND e.rating = 'down' AND {_SHOWN}"""
        return await self._page(
            _summary_columns("e.said", "e.position"), rows, ("e.sent_at", "e.run_id"), search, after
        )

    async def _page(
        self,
        columns: str,
        rows: str,
        order: tuple[str, str],
        search: str,
        after: tuple[str, str] | None,
        *,
        is_rising: bool = False,
    ) -> Page:
        """No index serves a search for part of a word. It reads on for a moment, so its page may be short or empty."""
        key, (beyond, within, direction) = ", ".join(order), (">", "<=", "") if is_rising else ("<", ">=", " DESC")
        in_order, (matches, patterns) = f"ORDER BY {order[0]}{direction}, {order[1]}{direction}", _matching(search)
        found: list[tuple[Any, ...]] = []
        deadline = time.monotonic() + _SEARCH_SECONDS
        while True:
            start = after or (("", "") if is_rising else ("~", ""))
            rest = f"{rows} AND ({key}) {beyond} (?, ?)"
            edge = f"SELECT {key} {rest} {in_order} LIMIT 1 OFFSET {_SEARCHED_AT_ONCE - 1}"
            end = next(iter(await self._query(edge, *start)), ()) if patterns else ()
            window = f"{rest} AND ({key}) {within} (?, ?)" if end else rest
            sql = f"SELECT {columns}, {key} {window} AND {matches} {in_order} LIMIT {PAGE_SIZE + 1 - len(found)}"
            found += await self._query(sql, *start, *end, *patterns)
            last = found[PAGE_SIZE - 1] if len(found) > PAGE_SIZE else end
            after = (last[-2], last[-1]) if last else None
            if len(found) > PAGE_SIZE or not after or time.monotonic() > deadline:
                return Page([_summary(row) for row in found[:PAGE_SIZE]], after)
            await asyncio.sleep(0)

    async def count_waiting(self) -> int:
        rows = f"SELECT 1 FROM conversations WHERE {self._visible} AND state <> 'agent' AND {_WAITING}"
        return int((await self._query(f"SELECT COUNT(*) FROM ({rows} LIMIT {_MAX_COUNTED}) AS waiting"))[0][0])

    async def unanswered(self, search: str) -> list[Unanswered]:
        """Of the latest questions that got no passage, those with the words of `search`. The newest is first."""
        sql = f"""SELECT id, agent, position, sent_at, corrected_at, said FROM exchanges e CROSS JOIN conversations
            WHERE {self._visible} AND id = e.conversation_id AND is_unanswered = 1 AND {_SHOWN}
            ORDER BY sent_at DESC LIMIT {MAX_UNANSWERED}"""
        found = [Unanswered._make([*row[:-1], _text_in(row[-1])]) for row in await self._query(sql)]
        return [one for one in found if all(term in folded(one.question) for term in folded(search).split())]
