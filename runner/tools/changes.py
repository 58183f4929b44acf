"""What `diff` says of a lowered security tier. Changes to the tools themselves are in diff/tools.py."""

from collections.abc import Iterator

from runner.plugin.changes import Change
from runner.plugin.snapshot import AgentSnapshot
from runner.tools.permissions import TIERS, policy_of


def tier_changes(old: AgentSnapshot | None, new: AgentSnapshot) -> Iterator[Change]:
    earlier = old or new.above
    was, now = policy_of(earlier.chain).tier if earlier else "balanced", policy_of(new.chain).tier
    if TIERS.index(now) < TIERS.index(was):
        text = f"The security tier is lowered from {was} to {now}."
        yield Change("power", text, (("security",), ("guardrails", "tier")))
