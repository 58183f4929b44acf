"""Gets a decision on a request for approval: from the store, or else from the handler that the file names."""

import asyncio
import hashlib
import time
from contextlib import ExitStack, suppress
from typing import Any

from runner.core.approvals import ApprovalRequest, Decision
from runner.core.events import Event
from runner.core.messages import Json
from runner.core.model import Failure, PricedModel
from runner.core.serialization import encode
from runner.definitions.options import Hitl
from runner.engine.halt import Halt
from runner.engine.run import Run
from runner.store.approvals import TIMED_OUT, Approvals, decision


class ApprovalBroker:
    def __init__(self, hitl: Hitl, approvals: Approvals, judge: PricedModel | None) -> None:
        self._hitl, self._approvals, self._judge = hitl, approvals, judge

    def with_handler(self, handler: str) -> "ApprovalBroker":
        return ApprovalBroker(self._hitl | {"handler": handler}, self._approvals, self._judge)

    async def decide(self, run: Run, kind: str, action: str, description: str, details: Json) -> Decision:
        """Returns the decision, or raises Halt while there is none. The id hashes the request and its place."""
        bound = encode([run.id, run.next_key("approval"), kind, action, details])
        approval_id = hashlib.sha256(bound.encode()).hexdigest()[:10]
        request = ApprovalRequest(
            id=approval_id,
            runId=run.id,
            type=kind,
            agent=run.agent,
            action=action,
            description=description,
            details=details,
        )
        stored = await self._approvals.find(approval_id)
        if stored is None:
            timeout_ms = self._hitl.get("timeoutMs")
            stored = await self._approvals.add(request, timeout_ms and time.time() + timeout_ms / 1000)
            run.emit(Event("approval-requested", dict(request)))
        decided = stored.decision
        if decided is None:
            answer = TIMED_OUT if stored.expired else await self._ask_in_time(run, request, stored.expires_at)
            if answer is None:
                raise Halt("waiting", approvals=(stored.to_json(),))
            # If someone else got there first, theirs stands.
            decided = await self._approvals.decide(approval_id, answer)
        decided = self._after_timeout(action) if decided == TIMED_OUT else decided
        run.emit(Event("approval-decided", {"id": approval_id, "action": action, **decided}))
        return decided

    def veto(self, run: Run, action: str, approved: Any) -> str | None:
        """Why something that was approved still may not go ahead."""
        if not self._hitl["guardrailOverride"]:
            return None
        from runner.safety.guardrails import veto

        if found := veto(self._hitl["postApprovalGuardrails"], "\n".join(_texts_in(approved))):
            run.emit(
                Event("guardrail-hitl-override", {"guardrailId": found[0], "reason": found[1], "toolName": action})
            )
        return found and f"The {found[0]} check overruled the approval: {found[1]}"

    def _after_timeout(self, action: str) -> Decision:
        if self._hitl["onTimeout"] == "error":
            raise Halt("failed", Failure("approvalTimeout", f"Nobody decided on {action} in time (hitl.timeoutMs)."))
        return decision(self._hitl["onTimeout"] == "approve", "Nobody decided in time.")

    async def _ask_in_time(self, run: Run, request: ApprovalRequest, expires_at: float | None) -> Decision | None:
        with suppress(TimeoutError):
            async with asyncio.timeout(expires_at and expires_at - time.time()):
                return await self._ask(run, request, self._hitl["handler"])
        return TIMED_OUT

    async def _ask(self, run: Run, request: ApprovalRequest, handler: Any) -> Decision | None:
        if handler in ("approve", "reject"):
            return decision(handler == "approve", f"The file says to {handler} every request.")
        if isinstance(handler, dict) and "judge" in handler:
            from runner.safety.handlers import ask_judge

            assert self._judge is not None
            answer, doubt = await ask_judge(run, self._judge, handler["judge"], request)
            fallback = handler["judge"]["fallback"]
            if answer or fallback in ("approve", "reject"):
                return answer or decision(fallback == "approve", doubt)
            return await self._ask(run, request, fallback)
        with ExitStack() as stack:
            for limiter in run.limiters:
                stack.enter_context(limiter.pause_clock())
            if isinstance(handler, dict):
                from runner.safety.handlers import ask_webhook

                return await ask_webhook(
                    handler["webhook"], handler.get("headers", {}), self._approvals.scrubbed(request)
                )
            return await run.prompt_approval(request) if handler == "terminal" and run.prompt_approval else None


def _texts_in(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [text for item in value.values() for text in _texts_in(item)]
    # The items of a list may be the words of one command.
    return [" ".join(text for item in value for text in _texts_in(item))] if isinstance(value, list) else [str(value)]
