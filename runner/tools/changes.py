"""What `diff` says of a lowered security tier, and of ways round `fixed`. The rest is in diff/tools.py."""

from collections.abc import Iterator

from runner.core.text import listing
from runner.plugin.changes import Change, quote
from runner.plugin.snapshot import AgentSnapshot
from runner.plugin.tool_declaration import Declaration
from runner.tools.kinds import declarations
from runner.tools.permissions import TIERS, policy_of
from runner.tools.placeholders import names_in


def tier_changes(old: AgentSnapshot | None, new: AgentSnapshot) -> Iterator[Change]:
    earlier = old or new.above
    was, now = policy_of(earlier.chain).tier if earlier else "balanced", policy_of(new.chain).tier
    if TIERS.index(now) < TIERS.index(was):
        text = f"The security tier is lowered from {was} to {now}."
        yield Change("power", text, (("security",), ("guardrails", "tier")))


def fixed_changes(old: AgentSnapshot, new: AgentSnapshot) -> Iterator[Change]:
    """What loosens a fixed value though `fixed` itself is as it was."""
    before = {tool.name: tool for tool in declarations(old.definition)}
    was, now = old.settings.get("vars", {}), new.settings.get("vars", {})
    for tool in declarations(new.definition):
        label, earlier = quote(tool.name), before.get(tool.name)
        if earlier and earlier.fixed and tool.fixed:
            for name in sorted(name for name in names_in(tool.written.entries["fixed"]) if name in now):
                if was.get(name) != now[name]:
                    text = f"The fixed value of the tool {label} changes, because 'vars' sets {quote(name)} anew."
                    yield Change("power", text, (("vars", name),))
            for name in sorted(_matched(tool).keys() - _matched(earlier).keys()):
                if tool.is_fixed(name) and earlier.is_fixed(name):
                    text = f"The tool {label} matches its fixed {quote(name)} against another column."
                    yield Change("power", text, (("tools", tool.name, "table"),))
        if earlier and _source(earlier) == _source(tool):
            continue
        alike = (one for one in before.values() if _source(one) and _source(one) == _source(tool))
        if freed := sorted({name for one in alike for name in one.fixed if one.fixed[name] != tool.fixed.get(name)}):
            names = listing(map(quote, freed))
            text = f"The tool {label} reaches the same data as another did, without its fixed {names}."
            yield Change("power", text, (("tools", tool.name),))


def _matched(tool: Declaration) -> dict[str, object]:
    return dict(tool.written.entries_at("table", "match"))


def _source(tool: Declaration) -> object:
    """The file, address or program that carries it out."""
    value = dict(tool.settings).get(tool.kind.name)
    return value.get("path") or value.get("url") or value.get("command") if isinstance(value, dict) else value
