"""Gets a decision on a request for approval: from the store, or else from the handler that the file names."""

import asyncio
import hashlib
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import field, replace
from typing import Any

from runner.core.approvals import (
    AUTOMATIC,
    BY_FILE,
    BY_JUDGE,
    BY_TIMEOUT,
    ApprovalRequest,
    ApproverRules,
    Decider,
    Decision,
)
from runner.core.events import Event, notice
from runner.core.messages import Json, ToolCall
from runner.core.model import Failure, PricedModel
from runner.core.origin import describe_origin
from runner.core.records import record
from runner.core.serialization import encode
from runner.definitions.options import Hitl
from runner.engine.halt import Halt
from runner.engine.run import Run
from runner.store.approvals import TIMED_OUT, Approval, Approvals, decision, fingerprint, signed

_INTERRUPTED = "It was started before an interruption, and may have happened. Approve only to run it again."
_MAX_MESSAGE_LENGTH = 2000
_NOT_COUNTED = "This needs a person who may decide it, so an answer that came by itself did not count."
_HINTS = {"handler": " The approval service must name such a person in 'decidedBy'."}


class Decided(Decision):
    """The decision that counts, with the id of its request."""

    id: str


@record
class ApprovalBroker:
    hitl: Hitl
    approvals: Approvals
    judge: PricedModel | None
    rules: ApproverRules
    env: Mapping[str, str] = field(repr=False)

    async def decide(self, run: Run, kind: str, action: str, description: str, details: Json) -> Decided:
        """Returns the decision, or raises Halt while there is none."""
        request = self._request(run, run.next_key("approval"), kind, action, description, details)
        stored = await self.approvals.find(request["id"])
        # The inbox files an interrupted write by itself, so the run has yet to report it.
        is_news = stored is None or kind == "unknownOutcome"
        if stored is None:
            timeout_ms = self.hitl.get("timeoutMs")
            stored = await self.approvals.add(request, timeout_ms and time.time() + timeout_ms / 1000, self.rules)
        shown = fingerprint(self.approvals.scrubbed(request))
        if is_news:
            run.emit(Event("approval-requested", {**request, "fingerprint": shown}))
        if stored.decision is None:
            answer = TIMED_OUT if stored.expired else await self._ask_in_time(run, request, stored.expires_at)
            if answer is None:
                raise Halt("waiting", approvals=(stored.to_json(),))
            is_first = await self.approvals.decide_once(request["id"], answer)
            # It is gone only if its user was forgotten meanwhile.
            stored = await self.approvals.find(request["id"]) or stored._replace(decision=decision(False))
            if not is_first:
                run.emit(notice("Someone else decided this first, and their decision stands."))
        return self._counted(run, request, stored, shown)

    def by_hand(self) -> "ApprovalBroker":
        """The same, but only a person decides, and may take any time."""
        hitl = self.hitl | {"handler": "terminal"}
        hitl.pop("timeoutMs", None)
        return replace(self, hitl=hitl)

    @property
    def decider(self) -> str:
        """Who decides: "person", "judge", or the file's "approve" or "reject". A service counts as a person."""
        handler = self.hitl["handler"]
        if isinstance(handler, dict):
            return "judge" if "judge" in handler else "person"
        return handler if handler in ("approve", "reject") else "person"

    async def decide_on_repeating(self, run: Run, call: ToolCall) -> Decided:
        return await self.decide(run, "unknownOutcome", call.name, _INTERRUPTED, {"args": call.args})

    def if_interrupted(self, run: Run, call: ToolCall) -> str:
        """The request that `decide_on_repeating` would make next, and its rules, for the journal to keep."""
        key = run.peek_key("approval")
        return encode(
            [self._request(run, key, "unknownOutcome", call.name, _INTERRUPTED, {"args": call.args}), self.rules]
        )

    def _request(self, run: Run, key: str, kind: str, action: str, description: str, details: Json) -> ApprovalRequest:
        request = ApprovalRequest(
            id=request_id(run, key, kind, action, details),
            runId=run.id,
            type=kind,
            agent=run.agent,
            action=action,
            description=description,
            details=details,
            askedBy=run.user,
        )
        if run.origin:
            request["startedBy"] = describe_origin(run.origin)
        if said := run.ancestry[-1].state.asked:
            request["message"] = said[:_MAX_MESSAGE_LENGTH] + "..." * (len(said) > _MAX_MESSAGE_LENGTH)
        return request

    def _counted(self, run: Run, request: ApprovalRequest, stored: Approval, shown: str) -> Decided:
        """What the stored decision comes to for this request, which it also reports."""
        decided = stored.decision
        assert decided is not None
        if decided == TIMED_OUT:
            decided = self._after_timeout(run, request)
        elif decided.get("fingerprint", shown) != shown:
            decided = decided | decision(False, "The decision was on something other than this.")
        # A decision from an earlier release is reported as it was then, so that it is not logged twice.
        signature = stored.signature if "via" in decided else {}
        run.emit(Event("approval-decided", {"id": request["id"], "action": request["action"], **decided, **signature}))
        return {**decided, "id": request["id"]}

    def veto(self, run: Run, action: str, approved: Any) -> str | None:
        """Why something that was approved still may not go ahead."""
        if not self.hitl["guardrailOverride"]:
            return None
        from runner.safety.guardrails import veto

        if found := veto(self.hitl["postApprovalGuardrails"], "\n".join(_texts_in(approved))):
            run.emit(
                Event("guardrail-hitl-override", {"guardrailId": found[0], "reason": found[1], "toolName": action})
            )
        return found and f"The {found[0]} check overruled the approval: {found[1]}"

    def _after_timeout(self, run: Run, request: ApprovalRequest) -> Decision:
        if self.hitl["onTimeout"] == "error":
            message = f"Nobody decided on {request['action']} in time (hitl.timeoutMs)."
            raise Halt("failed", Failure("approvalTimeout", message))
        approves = self.hitl["onTimeout"] == "approve" and self._may(run, request, Decider("", BY_TIMEOUT), True)
        return decision(approves, "Nobody decided in time.") | {"via": BY_TIMEOUT}

    def _may(self, run: Run, request: ApprovalRequest, by: Decider, approves: bool) -> bool:
        """Whether the host lets `by` decide so. If not, the run says why."""
        if approves and by.via in AUTOMATIC and request["type"] == "unknownOutcome":
            refusal: str | None = "Only a person can say that an interrupted write is to be repeated."
        else:
            refusal = run.gate.refusal(request, self.rules, by, approves) if run.gate else None
        # At a terminal it is the person's own to read. Elsewhere, the asker is not told who the approvers are.
        if refusal:
            run.emit(notice(refusal if by.is_local else f"{_NOT_COUNTED}{_HINTS.get(by.via, '')}"))
        return not refusal

    async def _ask_in_time(self, run: Run, request: ApprovalRequest, expires_at: float | None) -> Decision | None:
        with suppress(TimeoutError):
            async with asyncio.timeout(expires_at and expires_at - time.time()):
                if not (answer := await self._ask(run, request, self.hitl["handler"])):
                    return None
                decided, by = answer
                # A service that fails names nobody, and that is a no whatever the rules are.
                is_plain_no = not decided["approved"] and not by.name
                counts = is_plain_no or self._may(run, request, by, decided["approved"])
                return signed(decided, by, self.approvals.scrubbed(request)) if counts else None
        return TIMED_OUT

    async def _ask(self, run: Run, request: ApprovalRequest, handler: Any) -> tuple[Decision, Decider] | None:
        if handler in ("approve", "reject"):
            return decision(handler == "approve", f"The file says to {handler} every request."), Decider("", BY_FILE)
        if isinstance(handler, dict) and "judge" in handler:
            from runner.safety.handlers import ask_judge

            assert self.judge is not None
            answer, doubt = await ask_judge(run, self.judge, handler["judge"], request)
            fallback = handler["judge"]["fallback"]
            if answer:
                return answer, Decider("", BY_JUDGE)
            if fallback in ("approve", "reject"):
                return decision(fallback == "approve", doubt), Decider("", BY_FILE)
            return await self._ask(run, request, fallback)
        with ExitStack() as stack:
            for limiter in run.limiters:
                stack.enter_context(limiter.pause_clock())
            if isinstance(handler, dict):
                from runner.safety.handlers import ask_webhook

                return await ask_webhook(
                    handler["webhook"], handler.get("headers", {}), self.approvals.scrubbed(request), self.env
                )
            person = run.gate.at_terminal if run.gate and handler == "terminal" else None
            if run.gate and person and self._may(run, request, person, True):
                return await run.gate.prompt(request), person
            return None


def _texts_in(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [text for item in value.values() for text in _texts_in(item)]
    # The items of a list may be the words of one command.
    return [" ".join(text for item in value for text in _texts_in(item))] if isinstance(value, list) else [str(value)]


def request_id(run: Run, key: str, kind: str, action: str, details: Json) -> str:
    """A hash of the request and its place in the run."""
    return hashlib.sha256(encode([run.id, key, kind, action, details]).encode()).hexdigest()[:10]


def call_details(call: ToolCall, parameters: Json) -> Json:
    """The `details` of a request to use a tool."""
    return {"args": call.args, "parameters": parameters}
