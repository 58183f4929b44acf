"""Limits, approvals, permissions and guardrails that hold less than they did. In doubt, a change counts."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from runner.diff.settings import Difference, differences
from runner.plugin.changes import Change, quote
from runner.plugin.setting_values import UNSET, defaults, value_at
from runner.plugin.snapshot import AgentSnapshot
from runner.safety.guardrails.entries import entries_of, topics_of
from runner.tools.permissions import TIERS, policy_of

_Test = Callable[[Any, Any], bool]
_ACTIONS = ("warn", "redact", "block")
_CHECKED = {"input": "what people say", "output": "the answer", "tools": "tool calls"}


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _raised(old: Any, new: Any) -> bool:
    return old is not UNSET and not (_is_number(old) and _is_number(new) and new <= old)


def _lowered(old: Any, new: Any) -> bool:
    return old is not UNSET and _raised(new if new is not UNSET else None, old)


def _items(value: Any) -> set[str]:
    return set() if value is UNSET else set(map(str, value if isinstance(value, list) else [value]))


def _gained(old: Any, new: Any) -> bool:
    return bool(_items(new) - _items(old))


def _widened(old: Any, new: Any) -> bool:
    """For a list without which everything is allowed."""
    return old not in (UNSET, "all") and (new is UNSET or _gained(old, new))


def _lost(old: Any, new: Any) -> bool:
    return _gained(new, old) and "*" not in _items(new)


def _more_people(old: Any, new: Any) -> bool:
    """For a channel's list, without which nobody is allowed."""
    return _gained(old, new) and "everyone" not in map(str.lower, _items(old))


def _turned_off(old: Any, new: Any) -> bool:
    return old not in (UNSET, False) and new is not True and not isinstance(new, dict)


def _less_careful_handler(old: Any, new: Any) -> bool:
    people = ("terminal", "stored")
    return new != "reject" and old != "approve" and not (new in people and old != "reject")


def _never(old: Any, new: Any) -> bool:
    return False


_LIMIT, _APPROVAL = "A limit is loosened", "Approval is loosened"
# The first pattern that matches a setting decides. Most go by the form of its name, to cover settings yet to come.
_RULES: tuple[tuple[str, _Test, str], ...] = (
    # Judged by their effect on each tool and check.
    (r"security\.tier|guardrails.*|permissions\.requireApproval|hitl\.approvals\.beforeTool", _never, ""),
    (r"tools\.[^.]+\.(returns.*|(mcp|openapi)\.allow)|(vars|output|customModelParams|history)\b.*", _never, ""),
    (r"permissions\.tools", _widened, "More tools are permitted"),
    (r"permissions\.\w+", lambda old, new: old is False, "A ban is lifted"),
    (r".*\.approvals\.before(Tool|Agent)|hitl\.postApprovalGuardrails", _lost, _APPROVAL),
    (r".*\.approvals\.before\w+|hitl\.guardrailOverride", _turned_off, _APPROVAL),
    (r"hitl\.handler(\.judge\.fallback)?", _less_careful_handler, "Who approves has changed"),
    (r"hitl\.onTimeout", lambda old, new: new == "approve", "Silence now counts as approval"),
    (r".*\.confidenceThreshold|verifyCitations\.\w+Threshold", _lowered, "A check is loosened"),
    (r"verifyCitations(\.judge)?|emergent\.(judge|planner\.requireJustification)", _turned_off, "A check is removed"),
    (r"provenance(\.enabled)?", _turned_off, "The audit trail is turned off"),
    (r"provenance\.record\.\w+|.*\.usageLedger\.enabled", lambda old, new: new is False, "Less is recorded"),
    (r"controls\.onLimitReached", lambda old, new: new == "warn", "Limits now only warn"),
    (r"quorum\.onShortfall", lambda old, new: new == "proceed", _LIMIT),
    (r"(quorum|tools\..*)\.min\w+", _lowered, _LIMIT),
    (r"(.*\.)?(max[A-Z]\w*|maximum|taskBudget|budgetShare|keepDays)", _raised, _LIMIT),
    (r"tools\..*\.(allowedDomains|columns|enum)|rag\.agentAccess\..*\.collections", _widened, _LIMIT),
    (r"tools\..*\.(match\.[^.]+|pattern)", lambda old, new: old is not UNSET, _LIMIT),
    (r"(.*\.)?(blocked|denied)\w*", _lost, _LIMIT),
    (r"channels\.\w+\.(allow|approvers)", _more_people, "More people can talk to it or approve"),
    (r"channels\.\w+\.messagesPerMinute", _raised, _LIMIT),
    (r"emergent\.enabled", lambda old, new: new is True, "It can now make up specialists"),
    (
        r"(?!tools\.)(.*\.)?(allow\w*|\w*([uU]sers|[aA]pprovers|[aA]dmins|[oO]wners))",
        lambda old, new: _gained(old, new) or new is UNSET,
        "More people may be able to talk to it or approve",
    ),
    (r"hitl\.timeoutMs", _never, ""),
    (r"(hitl|security|controls|channels)\..*", lambda old, new: True, "A safety setting has changed"),
)
_DECIDES_SAFETY = re.compile(
    r"extends|memory|(security|guardrails|permissions|hitl|controls)\b.*|.*\.(askWhen|readOnly|method|agent|builtin)"
)


def safeguard_changes(old: AgentSnapshot | None, new: AgentSnapshot) -> Iterator[Change]:
    earlier = old or new.above
    was, now = policy_of(earlier.chain).tier if earlier else "balanced", policy_of(new.chain).tier
    if TIERS.index(now) < TIERS.index(was):
        text = f"The security tier is lowered from {was} to {now}."
        yield Change("power", text, (("security",), ("guardrails", "tier")))
    if old:
        yield from _guardrail_changes(old, new)
    # A new agent has lost nothing, but it may start with less care than is usual.
    for whole in differences(old.settings if old else defaults(), new.settings):
        for one in _parts(whole):
            if (verdict := _verdict(one)) and not _still_bound(one, new) and (old or one.new is not UNSET):
                yield Change("power", f"{verdict}: {one.in_words}", (one.key,), is_whole=True)


def _parts(difference: Difference) -> Iterator[Difference]:
    """A group that came or went as a whole is judged setting by setting, unless its going takes a feature away."""
    key, old, new = difference
    is_feature = key in (("memory",), ("agencies",), ("emergent",), ("rag",)) or (
        key[0] == "channels" and len(key) <= 2
    )
    if (key[0] == "tools" and len(key) <= 2) or (is_feature and new in (UNSET, False)):
        return
    sides: list[Any] = [{} if side is UNSET else side for side in (old, new)]
    if key not in (("verifyCitations",), ("provenance",)) and all(isinstance(side, dict) for side in sides):
        for inner in differences(sides[0], sides[1], key):
            yield from _parts(inner)
    else:
        yield difference


def _verdict(difference: Difference) -> str | None:
    name = ".".join(difference.key)
    if "${" in str(difference.new) and _DECIDES_SAFETY.fullmatch(name) and "handler" not in difference.key[:-1]:
        return "What it may do depends on a variable, which cannot be checked here"
    for pattern, loosens, verdict in _RULES:
        if re.fullmatch(pattern, name):
            return verdict if loosens(difference.old, difference.new) else None
    return None


def _still_bound(difference: Difference, worker: AgentSnapshot) -> bool:
    """The limits and bans of those above hold for it too."""
    key, old, _ = difference
    above = [value_at(one.settings, key) for one in worker.chain[:-1]]
    if key[0] == "controls" and _is_number(old):
        return any(_is_number(limit) and limit <= old for limit in above)
    return key[0] == "permissions" and any(value is False for value in above)


def _checks(worker: AgentSnapshot) -> dict[tuple[str, str, str], tuple[int, set[str]]]:
    """Each word, pattern, rule and ready-made check, with how hard it acts and the topics that it allows."""
    found: dict[tuple[str, str, str], tuple[int, set[str]]] = {}
    for entry in entries_of(worker.definition):
        own = entry.get(entry.id, "")
        topics = set(topics_of(entry, worker.definition)) if entry.id == "topicality" else set()
        strength = _ACTIONS.index(entry.action), topics
        for item in own if isinstance(own, list) else [own]:
            key = entry.on, entry.id, " ".join(str(item).split())
            found[key] = max(found.get(key, strength), strength, key=lambda one: one[0])
    return found


def _guardrail_changes(old: AgentSnapshot, new: AgentSnapshot) -> Iterator[Change]:
    after, causes = _checks(new), (("guardrails",), ("description",))
    for key, (action, topics) in _checks(old).items():
        on, kind, item = key
        name = f"against {quote(item)}" if kind in ("words", "patterns") else quote(item or kind)
        subject = f"The guardrail {name} on {_CHECKED.get(on, quote(on))}"
        if key not in after:
            yield Change("power", f"{subject} is removed{' or reworded' * (kind == 'rule')}.", causes)
        elif after[key][0] < action:
            text = f"{subject} now only {_ACTIONS[after[key][0]]}s, where it used to {_ACTIONS[action]}."
            yield Change("power", text, causes)
        elif more := sorted(after[key][1] - topics):
            yield Change("power", f"{subject} now also allows {quote(', '.join(more))}.", causes)
