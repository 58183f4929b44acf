"""What has gone out for one run, and when to try again what has not."""

import time
from copy import deepcopy

from runner.core.messages import Json
from runner.store.deliveries import Deliveries, PendingReply

# Before each further try. They are long because the platform's own quick retries have failed by then.
WAITS = {5: "5 seconds", 60: "a minute", 300: "5 minutes", 1800: "30 minutes", 7200: "2 hours", 21600: "6 hours"}
# It shares the stored object with the ids of requests, which are hexadecimal.
_TRIES = "tries"


class Outbox:
    """One run's delivery attempts, kept in the store so that a restart neither repeats nor forgets any."""

    def __init__(self, deliveries: Deliveries, owed: PendingReply) -> None:
        self._deliveries, self._run_id = deliveries, owed.run_id
        self._stored = deepcopy(owed.asked)
        self._tries: Json = self._stored.setdefault(_TRIES, {})

    def is_due(self, what: str) -> bool:
        due = self._tries.get(what, {"due": 0})["due"]
        return due is not None and due <= time.time()

    def is_over(self, what: str) -> bool:
        """Whether it went out, or has had its last try."""
        return what in self._tries and self._tries[what]["due"] is None

    async def begin(self, what: str) -> None:
        """Count a try before making it, so that one which ends the process counts too."""
        self._tries[what] = {"count": self._tries.get(what, {"count": 0})["count"] + 1}
        await self.put_off(what)

    async def put_off(self, what: str) -> str | None:
        """Schedule the next try. Returns the wait in words, or None if there will be no other."""
        tries = self._tries[what]
        wait = next(iter(list(WAITS)[tries["count"] - 1 :]), None)
        tries["due"] = time.time() + wait if wait else None
        await self._save()
        return WAITS[wait] if wait else None

    async def done(self, what: str) -> None:
        self._tries[what] = {"due": None}
        await self._save()

    def add_buttons(self, approval: str, buttons: Json) -> None:
        self._stored.setdefault(approval, []).append(buttons)

    async def take_buttons(self, approval: str) -> list[Json]:
        buttons: list[Json] = self._stored.pop(approval, [])
        if buttons:
            await self._save()
        return buttons

    async def _save(self) -> None:
        await self._deliveries.set_asked(self._run_id, self._stored)
