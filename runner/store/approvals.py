"""Requests for approval, and their decisions."""

import datetime
import json
import time
from collections.abc import Collection
from typing import NamedTuple, TypeVar

from runner.core.approvals import ApprovalRequest, Decision
from runner.core.messages import Json
from runner.core.secrets import redact
from runner.core.serialization import encode
from runner.store.database import Database, Statement

T = TypeVar("T")
_SELECT = "SELECT request, asked_at, expires_at, decision FROM approvals"

TIMED_OUT: Decision = {"timedOut": True}
WITHDRAWN = "withdrawal"


def decision(approved: bool, reason: str = "", modifications: Json | None = None) -> Decision:
    return {"approved": approved, "reason": reason, "modifications": modifications or {}}


class Approval(NamedTuple):
    request: ApprovalRequest
    asked_at: float
    expires_at: float | None
    decision: Decision | None

    @property
    def expired(self) -> bool:
        return self.expires_at is not None and time.time() >= self.expires_at

    def to_json(self) -> Json:
        times = {"askedAt": self.asked_at, "expiresAt": self.expires_at}
        return dict(self.request) | {
            name: datetime.datetime.fromtimestamp(at).astimezone().isoformat(timespec="seconds")
            for name, at in times.items()
            if at
        }


class Approvals:
    def __init__(self, database: Database, secrets: Collection[str] = ()) -> None:
        self._database, self._secrets = database, secrets

    def scrubbed(self, value: T) -> T:
        scrubbed: T = json.loads(redact(encode(value), self._secrets))
        return scrubbed

    async def add(self, request: ApprovalRequest, expires_at: float | None) -> Approval:
        approval = Approval(self.scrubbed(request), time.time(), expires_at, None)
        sql = """INSERT INTO approvals (id, run_id, request, asked_at, expires_at) VALUES (?, ?, ?, ?, ?)
            ON CONFLICT DO NOTHING"""
        await self._database.write(
            (sql, (request["id"], request["runId"], encode(approval.request), approval.asked_at, expires_at))
        )
        return approval

    async def find(self, approval_id: str) -> Approval | None:
        return next(iter(await self._select("id = ?", approval_id)), None)

    async def pending(self) -> list[Approval]:
        return await self._select("decision IS NULL")

    async def of_run(self, run_id: str) -> list[Approval]:
        return await self._select("run_id = ?", run_id)

    async def decide_once(self, approval_id: str, decision: Decision) -> bool:
        """Store the decision. Returns False if there was one already."""
        sql = "UPDATE approvals SET decision = ?, decided_at = ? WHERE id = ? AND decision IS NULL"
        return bool(
            await self._database.write((sql, (encode(self.scrubbed(decision)), time.time(), approval_id)), durable=True)
        )

    async def decide(self, approval_id: str, decision: Decision) -> Decision:
        """Store the decision, and return the one that stands, which is the first."""
        await self.decide_once(approval_id, decision)
        stands = await self.find(approval_id)
        return (stands and stands.decision) or decision

    async def withdraw(self, run_id: str, reason: str) -> None:
        """Close a run's open requests, and end it as `blocked` if it waits, so that nothing can carry it on."""
        withdrawn = decision(False, reason) | {"via": WITHDRAWN}
        close = "UPDATE approvals SET decision = ?, decided_at = ? WHERE run_id = ? AND decision IS NULL"
        statements: list[Statement] = [(close, (encode(withdrawn), time.time(), run_id))]
        waiting = "id = ? AND status = 'waiting'"
        for (stored,) in await self._database.query(f"SELECT result FROM runs WHERE {waiting}", (run_id,)):
            result = json.loads(stored) | {"status": "blocked", "error": {"kind": "rejected", "message": reason}}
            result.pop("approvals", None)
            end = f"UPDATE runs SET status = 'blocked', result = ? WHERE {waiting}"
            statements.append((end, (encode(result), run_id)))
        await self._database.write(*statements, durable=True)

    async def _select(self, condition: str, *parameters: str) -> list[Approval]:
        rows = await self._database.query(f"{_SELECT} WHERE {condition} ORDER BY asked_at", parameters)
        return [
            Approval(json.loads(request), asked, expires, made and json.loads(made))
            for request, asked, expires, made in rows
        ]
