"""Keep the account of one run, and pass it on to whatever the file says should hear it."""

import asyncio
import datetime
from contextlib import suppress
from typing import TYPE_CHECKING

from runner.build.compiled_agent import Version
from runner.core.events import Happening
from runner.core.results import Result
from runner.engine.recorder import Narrator
from runner.engine.run import Run
from runner.store import run_log, usage
from runner.store.database import Statement, StoreError

if TYPE_CHECKING:
    from runner.build.observers import Audience


class Story:
    """With no audience, its rows ride along with the writes that the run makes anyway."""

    def __init__(self, version: Version, run_id: str, user: str, audience: "Audience | None") -> None:
        self._store, self._agent, self._run_id, self._user = version.store, version.definition.id, run_id, user
        self._counts = version.definition.options.get("observability", {}).get("usageLedger", {}).get("enabled", True)
        self.narrator, self._audience = Narrator(self._add), audience
        self._position = 0
        self._rows: list[Statement] = []
        self._unheard: list[Happening] = []
        self._writer: asyncio.Task[None] | None = None
        self._one_write = asyncio.Lock()

    async def reopen(self) -> None:
        self.narrator.told = set(await run_log.story_of(self._store, self._run_id))
        self._position = len(self.narrator.told)
        if self._audience:
            await self._audience.reopen()

    async def rows_due(self) -> list[Statement]:
        if self._audience:
            await self._pass_on(self._audience)
        rows, self._rows = self._rows, []
        return rows

    async def close(self, run: Run, result: Result) -> Result:
        self.narrator.finish()
        if not self._audience:
            return result
        whole = result.to_json()
        run.note("finalOutput", {name: whole[name] for name in ("status", "text", "stopReason", "model", "usage")})
        await self._pass_on(self._audience)
        return await self._audience.finish(result)

    def leave(self) -> None:
        """However the run ended."""
        if self._audience:
            self._audience.hear(self._unheard)
            self._unheard = []
            self._audience.leave()

    def _add(self, happening: Happening) -> None:
        # The run's own record has its start and its end. Only an audience needs to know that they were told.
        if happening.is_new and (self._audience or happening.path or not happening.kind.startswith("agent")):
            self._position += 1
            self._rows.append(run_log.told(self._run_id, self._position, happening))
        if happening.usage and self._counts:
            day = datetime.date.fromtimestamp(happening.at).isoformat()
            self._rows += usage.counted(day, self._agent, self._user, happening.data["model"], happening.usage)
        if self._audience:
            self._unheard.append(happening)
            if self._writer is None or self._writer.done():
                self._writer = asyncio.create_task(self._pass_on_soon(self._audience))

    async def _pass_on_soon(self, audience: "Audience") -> None:
        # The run's own next write tries again, and reports it.
        with suppress(StoreError):
            await self._pass_on(audience)

    async def _pass_on(self, audience: "Audience") -> None:
        """Written down before it is heard, so that a run which is killed and resumed never fires a hook twice."""
        async with self._one_write:
            while self._unheard:
                batch, rows = list(self._unheard), list(self._rows)
                await audience.record(batch)
                if rows:
                    await self._store.write(*rows)
                del self._unheard[: len(batch)], self._rows[: len(rows)]
                audience.hear(batch)
