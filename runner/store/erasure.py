"""Remove all that the store holds of one user."""

from typing import NamedTuple

from runner.core.errors import InputError
from runner.store.approvals import Approvals
from runner.store.database import Database
from runner.store.handovers import WITHOUT_CUSTOMER
from runner.store.mails import ids_of_person
from runner.store.runs import PARTS_OF_A_RUN, Runs
from runner.store.trail import Trail
from runner.store.usage import FORGOTTEN, without_user

_THEIR_RUNS = "run_id IN (SELECT id FROM runs WHERE user_id = ?)"
_FILED_BY_USER = ("minds", "conversations", "exchanges", "texts", "runs", "batch_rows", "call_totals", "mails", "inbox")
_THEIR_MINDS = "mind IN (SELECT id FROM minds WHERE user_id = ?)"
# A thread stays while it holds what others said.
_EMPTY_THREADS = """DELETE FROM conversations WHERE channel IS NOT NULL
    AND NOT EXISTS (SELECT 1 FROM exchanges WHERE conversation_id = conversations.id)"""

# It then ends with the last turn of someone else. Once its run is pruned, a turn has the result, with the status first.
_WITH_NEW_ENDING = """UPDATE conversations SET ends_answered = CASE WHEN NOT (SELECT COALESCE(
        (SELECT status = 'completed' FROM runs WHERE runs.id = run_id), result LIKE '{"status":"completed"%', TRUE)
        FROM exchanges e WHERE conversation_id = conversations.id AND e.user_id <> ? ORDER BY position DESC LIMIT 1)
    THEN 0 ELSE 1 END WHERE channel IS NOT NULL AND id IN (SELECT conversation_id FROM exchanges WHERE user_id = ?)"""


class UserData(NamedTuple):
    memories: int
    sessions: int
    runs: int


async def data_about(database: Database, user: str) -> UserData:
    counted = (
        f"memories WHERE {_THEIR_MINDS}",
        "(SELECT DISTINCT conversation_id FROM exchanges WHERE user_id = ?) AS sessions",
        "runs WHERE user_id = ?",
    )
    counts = [
        sum([(await database.query(f"SELECT COUNT(*) FROM {rows}", (one,)))[0][0] for one in ids_of_person(user)])
        for rows in counted
    ]
    return UserData(*counts)


async def is_known(database: Database, user: str | None) -> bool:
    """Whether anything is filed under the user or, with None, under anyone."""
    named = [] if user is None else ids_of_person(user)
    whose = f"WHERE user_id IN ({', '.join('?' * len(named))})" if named else ""
    for table in (*_FILED_BY_USER, "usage", "spend", "trail"):
        if await database.query(f"SELECT 1 FROM {table} {whose} LIMIT 1", named):
            return True
    return False


async def forget(database: Database, user: str) -> None:
    """Erase a user from every agent of this store. Raises InputError while a run would write their words back."""
    ids = ids_of_person(user)
    if any(run.user in ids and run.is_being_worked_on for run in await Runs(database).newest(0)):
        raise InputError("This user is being answered right now, so nothing was removed. Try again in a moment.")
    for one in ids:
        # The trail would record the erasure of an id that was never used.
        if one == user or await is_known(database, one):
            await _erase(database, one)
    await database.scrub()


async def _erase(database: Database, user: str) -> None:
    await database.write(
        *await Trail(database).announce_erasure(user),
        *await Approvals(database).without_decider(user),
        *without_user(user),
        # A request that is still with its provider stays, so that it is charged for. Its reply will be dropped.
        ("DELETE FROM economy_requests WHERE user_id = ? AND reply IS NOT NULL", (user,)),
        ("UPDATE economy_requests SET user_id = ?, row_key = '' WHERE user_id = ?", (FORGOTTEN, user)),
        (WITHOUT_CUSTOMER, (user,)),
        (_WITH_NEW_ENDING, (user, user)),
        ("UPDATE exchanges SET author = NULL WHERE author = ?", (user,)),
        ("DELETE FROM owed WHERE run_id IN (SELECT run_id FROM exchanges WHERE user_id = ?)", (user,)),
        *((f"DELETE FROM {table} WHERE {_THEIR_RUNS}", (user,)) for table in PARTS_OF_A_RUN),
        *((f"DELETE FROM {table} WHERE {_THEIR_MINDS}", (user,)) for table in ("memories", "cues")),
        *((f"DELETE FROM {table} WHERE user_id = ?", (user,)) for table in _FILED_BY_USER),
        (_EMPTY_THREADS, ()),
        durable=True,
    )
