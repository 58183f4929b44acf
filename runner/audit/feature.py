"""`on`, `provenance` and `observability`. They add no layer: see observers.py."""

from collections.abc import Iterator

from runner.audit.checks import audit_problems
from runner.plugin.changes import Power
from runner.plugin.feature import Feature
from runner.plugin.rules import Rule, turned_off
from runner.plugin.setting_values import name_of, value_at
from runner.plugin.snapshot import AgentSnapshot

_TRACES = ("observability", "otel")


def _powers(agent: AgentSnapshot) -> Iterator[Power]:
    for key in (_TRACES, ("provenance",)):
        group = value_at(agent.settings, key)
        if isinstance(group, dict) and group.get("enabled"):
            if key == _TRACES and "endpoint" not in group:
                yield Power(key, "Traces now go to the collector that is set where it runs.", (key,))
            if group.get("includeContent"):
                yield Power((key, "content"), f"What people say is now copied out, by {name_of(key)}.", (key,))


FEATURE = Feature(
    check=audit_problems,
    powers=_powers,
    rules=(
        Rule(r"provenance(\.enabled)?", turned_off, "The audit trail is turned off"),
        Rule(r"provenance\.record\.\w+|.*\.usageLedger\.enabled", lambda old, new: new is False, "Less is recorded"),
    ),
)
