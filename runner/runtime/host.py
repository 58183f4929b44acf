"""The one door to a run. Every way in sends, decides and resumes through a host, which admits or refuses it."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from runner.core import collector
from runner.core.approvals import Decider, Decision
from runner.core.errors import AgentrunError, InputError
from runner.core.events import Emit
from runner.core.messages import Json
from runner.core.principal import Principal, PrincipalKind, Right
from runner.core.rate_limit import RateLimiter
from runner.core.results import Result
from runner.runtime.conversation import Conversation, Sent
from runner.runtime.decision_gate import DecisionGate, refreshed, refusal
from runner.runtime.live_agent import LiveAgent
from runner.runtime.run_lookup import already_decided
from runner.runtime.turn_runner import TurnRunner
from runner.store.database import Database
from runner.store.runs import RunRecord

if TYPE_CHECKING:
    from runner.store.approvals import Approval

# The agent's name and the run's id, for log records.
current_run: ContextVar[tuple[str | None, str | None]] = ContextVar("current_run", default=(None, None))
_ACTIONS = {
    "chat": "chat",
    "approve": "see or decide approvals",
    "edit": "edit agents",
    "review": "review conversations",
}


class PermissionDenied(AgentrunError):
    """The principal lacks the right."""


class NotAnApprover(PermissionDenied, InputError):
    """`hitl.approvers` or `hitl.selfApproval` keeps the principal from deciding."""


class WrongFingerprint(InputError):
    """A decision is on something other than the request that it names."""


class RateLimited(AgentrunError):
    def __init__(self, message: str, retry_after: int) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class TooManyRuns(AgentrunError):
    """No more runs can start just now."""


class Admission:
    """A request that `AgentHost.admit` has counted, so that the run which it starts is not counted again."""

    has_slot = False


class AgentHost:
    """Checks rights, rates and the number of runs at once, and then runs the turn."""

    def __init__(self, max_runs: int | None = None) -> None:
        self.max_runs, self.running, self._has_run = max_runs, 0, False
        # Requests a minute for each principal of a kind. A channel's rate is in its agent's file.
        self.rates: Mapping[PrincipalKind, int] = {}
        self._limiters: defaultdict[object, RateLimiter] = defaultdict(RateLimiter)

    def conversation(self, agent: LiveAgent, principal: Principal, name: str | None = None) -> Conversation:
        return Conversation(agent, principal, name)

    async def send(
        self,
        conversation: Conversation,
        message: Sent,
        emit: Emit,
        variables: Mapping[str, Any] | None = None,
        run_id: str | None = None,
        admission: Admission | None = None,
    ) -> Result:
        """Run a new turn for the conversation's principal."""
        run_id = run_id or os.urandom(8).hex()
        await self._erase_expired(conversation.agent)
        with self._enter(conversation.principal, "chat", conversation, run_id, emit, admission) as turn:
            return await turn.send(message, variables or {}, run_id)

    async def clear_history(self, conversation: Conversation, emit: Emit, admission: Admission | None = None) -> None:
        """Start afresh in a conversation that keeps its name. People can still read what was said."""
        with self._enter(conversation.principal, "chat", conversation, "", emit, admission) as turn:
            await turn.clear_history()

    async def decide(
        self,
        by: Principal,
        conversation: Conversation,
        approval: "Approval",
        decided: Decision,
        emit: Emit,
        admission: Admission | None = None,
        *,
        via: str = "python",
    ) -> Result:
        """Store a decision, and carry its run on. `via` says where it comes from."""
        decided = self.check_decision(by, via, refreshed(conversation.agent, emit), approval, decided)
        with self._enter(by, "approve", conversation, approval.request["runId"], emit, admission) as turn:
            return await turn.decide(approval, decided)

    async def reject_and_end(
        self, by: Principal, via: str, store: Database, approval: "Approval", decided: Decision
    ) -> None:
        """Store a rejection, and end its run, whose agent cannot be loaded to carry it on."""
        from runner.store.approvals import Approvals

        assert not decided["approved"]
        approvals, request = Approvals(store), approval.request
        if not await approvals.decide_once(request["id"], self.check_decision(by, via, None, approval, decided)):
            raise already_decided(await approvals.find(request["id"]) or approval)
        await approvals.add_to_trail(request["id"])
        await approvals.withdraw(request["runId"], "It was not approved, and the agent can no longer carry on.")

    def check_decision(
        self, by: Principal, via: str, agent: LiveAgent | None, approval: "Approval", decided: Decision
    ) -> Decision:
        """The decision as it is stored. Raises PermissionDenied, or WrongFingerprint."""
        from runner.store.approvals import TIMED_OUT, fingerprint, signed

        self.authorize(by, "approve")
        if decided == TIMED_OUT:
            return decided
        request, decider = approval.request, Decider(by.stored_user, via, by.is_local)
        if reason := refusal(agent, request, approval.rules or {}, decider, decided["approved"]):
            raise NotAnApprover(reason)
        if (decided := signed(decided, decider, request))["fingerprint"] != fingerprint(request):
            raise WrongFingerprint(
                f"The request {request['id']} is not the one that has this fingerprint, so nothing was decided. "
                "Read it again."
            )
        return decided

    async def resume(self, by: Principal, conversation: Conversation, record: RunRecord, emit: Emit) -> Result:
        """Carry an unfinished run on. For someone else's run, that takes the right to approve."""
        right: Right = "chat" if by.stored_user == record.user else "approve"
        with self._enter(by, right, conversation, record.id, emit, None) as turn:
            return await turn.resume(record)

    def authorize(self, principal: Principal, right: Right | None) -> None:
        if right and right not in principal.rights:
            raise PermissionDenied(f"Your link does not allow you to {_ACTIONS[right]}.")

    def admit(self, principal: Principal, right: Right | None = None, agent: LiveAgent | None = None) -> Admission:
        """Count a request against the principal's rate, and check the right. A channel user's needs the `agent`."""
        kind, user = principal.kind, principal.stored_user
        if principal.channel and right == "chat":
            # Someone who may not talk is always told that, and never to wait.
            self.authorize(principal, right)
            assert agent is not None
            channels: Json = dict(agent.compiled.definition.options["channels"])
            limit = channels[principal.channel]["messagesPerMinute"]
            if wait := self._limiters[agent.path, principal.channel].retry_after(user, limit):
                message = f"That is more than the limit of {limit} messages a minute. Send it again in {wait} seconds."
                raise RateLimited(message, wait)
        elif (limit := self.rates.get(kind)) and (wait := self._limiters[kind].retry_after(user, limit)):
            message = f"That is more than the limit of {limit:,} requests a minute. Try again in {wait} s."
            raise RateLimited(message, wait)
        self.authorize(principal, right)
        return Admission()

    def reset_rate(self, agent: LiveAgent, channel: str) -> None:
        """Forget what a channel's users have sent, as it is being connected anew."""
        self._limiters.pop((agent.path, channel), None)

    @contextmanager
    def run_slot(self, admission: Admission) -> Iterator[None]:
        """Hold one of `max_runs`. A run takes its own, unless its request holds one already for work around the run."""
        if admission.has_slot:
            yield
            return
        if self.max_runs and self.running >= self.max_runs:
            raise TooManyRuns(
                f"The limit of {self.max_runs:,} answers at once has been reached. Try again in a moment."
            )
        self.running, admission.has_slot = self.running + 1, True
        try:
            yield
        finally:
            self.running, admission.has_slot = self.running - 1, False

    @contextmanager
    def _enter(
        self,
        by: Principal,
        right: Right,
        conversation: Conversation,
        run_id: str,
        emit: Emit,
        admitted: Admission | None,
    ) -> Iterator[TurnRunner]:
        admission, name = admitted or self.admit(by, right, conversation.agent), conversation.agent.path.stem
        self.authorize(by, right)
        if not by.may_use(conversation.agent.path.name):
            raise PermissionDenied("Your link is for other agents.")
        if self._has_run:
            # This process is more than a one-shot.
            collector.resume()
        self._has_run = True
        token = current_run.set((name, run_id))
        try:
            with self.run_slot(admission), self._logged(name, emit) as emit:
                yield TurnRunner(conversation, emit, DecisionGate(conversation, by, emit))
        finally:
            current_run.reset(token)

    async def _erase_expired(self, agent: LiveAgent) -> None:
        if "keepDays" in agent.compiled.definition.options.get("conversations", {}):
            from runner.runtime.retention import erase_before_turn

            await erase_before_turn(agent)

    def _logged(self, name: str, emit: Emit) -> AbstractContextManager[Emit]:
        """A command or a program shows its own events, so there is nothing to log."""
        return nullcontext(emit)
