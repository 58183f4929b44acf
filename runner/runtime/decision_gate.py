"""DecisionGate, the host's check of who may decide a request for approval."""

from runner.core.approvals import AUTOMATIC, ApprovalRequest, ApproverRules, Decider, Decision
from runner.core.events import Emit, notice
from runner.core.principal import Principal
from runner.core.text import listing
from runner.runtime.conversation import Conversation
from runner.runtime.live_agent import LiveAgent


def refusal(
    agent: LiveAgent | None, request: ApprovalRequest, stored: ApproverRules, by: Decider, approves: bool
) -> str | None:
    """Why `by` may not decide so, by the stricter of the stored rules and those that `agent` has now."""
    from runner.safety.approvers import rules_today, strictest

    # In a test, the turn's `approve` stands for someone who may.
    if agent and agent.overrides.doubles:
        return None
    # Whoever has the project's folder can always say no, so that no request is stuck for good.
    if not approves and (by.is_local or by.via in AUTOMATIC):
        return None
    rules = strictest([stored, rules_today(agent.compiled.root, stored, request["agent"]) if agent else {}])
    nameless = "" if by.name or by.via in AUTOMATIC else f" {_how_to_give_a_name(by)}"
    if rules.get("approvers") == []:
        return (
            "hitl.approvers has changed, and nobody is on both lists. Reject this on the command line, and ask again."
        )
    if "approvers" in rules and by.name not in rules["approvers"]:
        is_near = by.name and by.name.casefold() in map(str.casefold, rules["approvers"])
        hint = " Capital and small letters must be as they are there." if is_near else nameless
        return f"Only {listing(rules['approvers'], 'or')} may decide this (hitl.approvers).{hint}"
    if "selfApproval" in rules and (nameless or (by.name and by.name.casefold() == request["askedBy"].casefold())):
        return f"Someone other than the person who asked must decide this (hitl.selfApproval).{nameless}"
    return None


def refreshed(agent: LiveAgent, emit: Emit) -> LiveAgent:
    """The agent on today's files, with a notice of any reload."""
    if reload := agent.refresh():
        emit(notice(reload.text))
    return agent


def _how_to_give_a_name(by: Decider) -> str:
    if by.via == "handler":
        return "The approval service named nobody in 'decidedBy'."
    if by.via == "python":
        return "Say who decides, with by=NAME."
    if by.is_local:
        return "Say who decides:  agentrun approvals approve ID --by NAME"
    return "The owner's token names nobody. Use a personal link:  agentrun invite NAME --rights approve"


class DecisionGate:
    """Applies the host's check to the decisions that are made while a run goes on. `by` started or resumed it."""

    def __init__(self, conversation: Conversation, by: Principal, emit: Emit) -> None:
        self._conversation, self._by, self._emit = conversation, by, emit

    def refusal(self, request: ApprovalRequest, rules: ApproverRules, by: Decider, approves: bool) -> str | None:
        # A person or a service may have taken long to answer.
        return refusal(refreshed(self._conversation.agent, self._emit), request, rules, by, approves)

    @property
    def at_terminal(self) -> Decider | None:
        return (
            Decider(self._by.stored_user, "terminal", self._by.is_local) if self._conversation.prompt_approval else None
        )

    async def prompt(self, request: ApprovalRequest) -> Decision:
        assert self._conversation.prompt_approval is not None
        return await self._conversation.prompt_approval(request)
