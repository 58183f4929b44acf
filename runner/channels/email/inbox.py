"""Which mails of the inbox are still to be dealt with, from one connection to the next."""

import time
from collections import Counter

from runner.channels.email.imap import Fetched, Imap

_DEALT_WITH = {"\\answered", "\\deleted", "\\draft"}
_CLOCK_SKEW_SECONDS, _SECONDS_AFTER_FAILURES = 120, 300


class Inbox:
    """It offers what is unread when it first connects, and from then on all that arrives, whoever opens it first.

    It is kept only in memory. The store knows each mail by its id, which a new UIDVALIDITY does not change.
    """

    def __init__(self) -> None:
        self._validity: int | None = None
        self._next_uid, self._watched_since = 0, 0.0
        self._open: set[int] = set()
        self._offered: set[int] = set()
        self._failures: Counter[int] = Counter()
        self._not_before: dict[int, float] = {}

    @property
    def is_empty(self) -> bool:
        return not self._open

    async def connect(self, imap: Imap, since: float) -> None:
        validity, next_uid = await imap.select()
        if validity != self._validity:
            self._open = set(await imap.unread(since))
            self._validity, self._next_uid, self._watched_since = validity, next_uid, time.time()
            self._failures, self._not_before = Counter(), {}
        self._offered = set()

    def note_failure(self, uid: int) -> None:
        """A mail that keeps breaking the connection waits, so that the others get their turn."""
        self._failures[uid] += 1
        if self._failures[uid] > 1:
            self._not_before[uid] = time.monotonic() + _SECONDS_AFTER_FAILURES

    async def news(self, imap: Imap) -> list[int]:
        """The open mails that have not been offered on this connection, oldest first."""
        if arrived := await imap.starting_at(self._next_uid):
            self._open.update(arrived)
            self._next_uid = arrived[-1] + 1
        due = sorted(uid for uid in self._open - self._offered if self._not_before.get(uid, 0) <= time.monotonic())
        self._offered.update(due)
        return due

    def is_wanted(self, mail: Fetched, since: float) -> bool:
        """Not one that a person has answered, nor one that they have read and moved back."""
        earliest = self._watched_since - _CLOCK_SKEW_SECONDS if "\\seen" in mail.flags else since
        return mail.arrived_at >= earliest and not mail.flags & _DEALT_WITH

    def close(self, uid: int) -> None:
        self._open.discard(uid)
        self._offered.discard(uid)
        self._failures.pop(uid, None)
        self._not_before.pop(uid, None)
