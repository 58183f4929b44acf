"""Wait for conversations to change, whichever process changes them."""

import asyncio
from contextlib import suppress

from runner.store.database import Database, StoreError

_POLL_SECONDS = 0.25
_IDS_PER_QUERY = 500


class ConversationChanges:
    """One poll serves every listener, and it runs only while there is one."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._listeners: dict[asyncio.Event, tuple[str, int]] = {}
        self._polling: asyncio.Task[None] | None = None

    async def wait(self, conversation_id: str, revision: int, seconds: float) -> bool:
        """Whether, within that time, its revision is another or it is gone."""
        changed = asyncio.Event()
        self._listeners[changed] = conversation_id, revision
        if not self._polling or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), seconds)
            return changed.is_set()
        finally:
            del self._listeners[changed]

    async def _poll(self) -> None:
        while listeners := dict(self._listeners):
            with suppress(StoreError):  # Every request reports it too.
                revisions = await self._revisions(list({key for key, _ in listeners.values()}))
                for changed, (key, revision) in listeners.items():
                    if revisions.get(key) != revision:
                        changed.set()
            await asyncio.sleep(_POLL_SECONDS)

    async def _revisions(self, ids: list[str]) -> dict[str, int]:
        found: dict[str, int] = {}
        for start in range(0, len(ids), _IDS_PER_QUERY):
            some = ids[start : start + _IDS_PER_QUERY]
            sql = f"SELECT id, revision FROM conversations WHERE id IN ({', '.join('?' * len(some))})"
            found.update(await self._database.query(sql, some))
        return found
