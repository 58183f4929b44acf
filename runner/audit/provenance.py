"""`provenance`: appends one run's events to the audit trail."""

from collections.abc import Mapping, Sequence

from runner.core.events import RunLogEntry
from runner.core.messages import Json
from runner.store.trail import VERSION, Trail


class RunTrail:
    def __init__(self, trail: Trail, about_run: Json, user: str, record: Mapping[str, bool]) -> None:
        """`about_run` has the runId, agent and definition that each event is tied to."""
        self._trail, self._about_run, self._user, self._record = trail, about_run, user, record
        self.events: list[Json] = []
        # How many of them earlier attempts at the run added.
        self.earlier = 0
        self._added: set[str] = set()

    async def reopen(self) -> None:
        self.events = await self._trail.of_run(self._about_run["runId"])
        self.earlier = len(self.events)

    async def add(self, entries: Sequence[RunLogEntry]) -> None:
        new = [one for one in entries if one.is_new and one.id not in self._added]
        first = self.events[-1]["sequence"] + 1 if self.events else 0
        drafts = [
            self._about_run | {"sequence": at, "kind": one.kind, "timestamp": int(one.at * 1000), "payload": one.data}
            for at, one in enumerate((one for one in new if self._record.get(one.kind, True)), first)
        ]
        if drafts:
            self.events += await self._trail.append(drafts, self._user)
        self._added.update(one.id for one in new)

    def to_json(self) -> Json:
        first, last = (self.events[0], self.events[-1]) if self.events else ({}, {})
        times = {"startedAt": first.get("timestamp"), "finalizedAt": last.get("timestamp")}
        tip = {"tipHash": last.get("chainHash"), "tipPosition": last.get("position")}
        return {"version": VERSION, **times, "hashChain": True, "events": list(self.events), **tip}
