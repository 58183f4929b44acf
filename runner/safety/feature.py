"""The Feature for `hitl`, `guardrails` and `controls`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from runner.plugin.feature import Feature
from runner.plugin.node import Chain
from runner.plugin.rules import APPROVAL, UNSET, Rule, gained, lost, never, turned_off
from runner.safety.builder import tool_layers, turn_layers
from runner.safety.checks import COST_LIMITS, safety_problems

if TYPE_CHECKING:
    from runner.plugin.changes import Change
    from runner.plugin.snapshot import AgentSnapshot


def _step_limits(chain: Chain) -> Iterator[int]:
    return filter(None, (one.definition.options["controls"].get("maxStepsPerAgent") for one in chain))


def _changes(old: "AgentSnapshot | None", new: "AgentSnapshot") -> "Iterator[Change]":
    from runner.safety.guardrails.changes import guardrail_changes

    return guardrail_changes(old, new)


def _less_careful_handler(old: Any, new: Any) -> bool:
    people = ("terminal", "stored")
    return new != "reject" and old != "approve" and not (new in people and old != "reject")


def _more_approvers(old: Any, new: Any) -> bool:
    return old is not UNSET and (new is UNSET or gained(old, new))


FEATURE = Feature(
    check=safety_problems,
    judges_under=("guardrails", "hitl"),
    turn_layers=turn_layers,
    loop_layers=tool_layers,
    step_limits=_step_limits,
    needs_prices=lambda node: node.definition.options["controls"].keys() & COST_LIMITS,
    changes=_changes,
    rules=(
        # The first two are judged by their effect on each check and tool.
        Rule(r"guardrails.*|hitl\.approvals\.beforeTool|hitl\.timeoutMs", never),
        Rule(r"hitl\.postApprovalGuardrails", lost, APPROVAL),
        Rule(r"hitl\.guardrailOverride", turned_off, APPROVAL),
        Rule(r"hitl\.handler(\.judge\.fallback)?", _less_careful_handler, "Who approves has changed"),
        Rule(r"hitl\.approvers", _more_approvers, "More people may approve"),
        Rule(r"hitl\.selfApproval", lambda old, new: old is False, "People may now approve their own requests"),
        Rule(r"hitl\.onTimeout", lambda old, new: new == "approve", "Silence now counts as approval"),
        Rule(r"controls\.onLimitReached", lambda old, new: new == "warn", "Limits now only warn"),
    ),
)
