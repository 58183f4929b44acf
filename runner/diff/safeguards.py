"""Finds safeguards that are looser than before, by each feature's rules. In doubt, a change counts."""

import re
from collections.abc import Iterator
from typing import Any

from runner.build.features import all_features
from runner.diff.settings import Difference, differences
from runner.plugin.changes import Change
from runner.plugin.rules import (
    APPROVAL,
    LIMIT,
    UNSET,
    Rule,
    gained,
    is_number,
    lost,
    lowered,
    never,
    raised,
    turned_off,
)
from runner.plugin.setting_values import defaults, value_at
from runner.plugin.snapshot import AgentSnapshot

# After each feature's own rules. They go by the form of a setting's name, to cover settings yet to come.
_GENERAL_RULES = (
    Rule(r"(vars|output|customModelParams|history)\b.*", never),
    Rule(r".*\.approvals\.before(Tool|Agent)", lost, APPROVAL),
    Rule(r".*\.approvals\.before\w+", turned_off, APPROVAL),
    Rule(r".*\.confidenceThreshold", lowered, "A check is loosened"),
    Rule(r"(.*\.)?(max[A-Z]\w*|maximum|taskBudget|budgetShare|keepDays)", raised, LIMIT),
    Rule(r"(.*\.)?(blocked|denied)\w*", lost, LIMIT),
    Rule(
        r"(?!tools\.)(.*\.)?(allow\w*|\w*([uU]sers|[aA]pprovers|[aA]dmins|[oO]wners))",
        lambda old, new: gained(old, new) or new is UNSET,
        "More people may be able to talk to it or approve",
    ),
    Rule(r"(hitl|security|controls|channels)\..*", lambda old, new: True, "A safety setting has changed"),
)
_DECIDES_SAFETY = re.compile(
    r"extends|memory|(security|guardrails|permissions|hitl|controls)\b.*|.*\.(askWhen|readOnly|method|agent|builtin)"
)


def safeguard_changes(old: AgentSnapshot | None, new: AgentSnapshot) -> Iterator[Change]:
    for feature in all_features():
        yield from feature.changes(old, new)
    # A new agent has lost nothing, but it may start with less care than is usual.
    for whole in differences(old.settings if old else defaults(), new.settings):
        for one in _parts(whole):
            if (verdict := _verdict(one)) and not _still_bound(one, new) and (old or one.new is not UNSET):
                yield Change("power", f"{verdict}: {one.in_words}", (one.key,), is_whole=True)


def _parts(difference: Difference) -> Iterator[Difference]:
    """Splits a group that came or went into its settings, unless its going removes a whole feature."""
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
    for pattern, loosens, verdict in (*(rule for feature in all_features() for rule in feature.rules), *_GENERAL_RULES):
        if re.fullmatch(pattern, name):
            return verdict if loosens(difference.old, difference.new) else None
    return None


def _still_bound(difference: Difference, agent: AgentSnapshot) -> bool:
    """Whether an agent above it still imposes the limit or ban."""
    key, old, _ = difference
    above = [value_at(one.settings, key) for one in agent.chain[:-1]]
    if key[0] == "controls" and is_number(old):
        return any(is_number(limit) and limit <= old for limit in above)
    return key[0] == "permissions" and any(value is False for value in above)
