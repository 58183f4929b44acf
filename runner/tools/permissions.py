"""Decides which tools are offered, and which ask first. Where settings differ, the strictest wins."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from runner.definitions.options import Agent
from runner.definitions.setting import Setting
from runner.plugin.node import Node
from runner.plugin.tool_declaration import Declaration
from runner.plugin.tool_kind import Access
from runner.tools.kinds import HANDLED_BY_CALLER

if TYPE_CHECKING:
    from runner.plugin.snapshot import AgentSnapshot

TIERS = ("dangerous", "permissive", "balanced", "strict", "paranoid")
_PERMISSIONS: dict[Access, tuple[str, ...]] = {
    "none": (),
    "files": ("filesystem",),
    "network": ("network",),
    "openWeb": ("network",),
    # Nothing holds a program to the network or the disk once it runs, so it needs all three.
    "programs": ("spawn", "network", "filesystem"),
}
_NAME_LISTS = (("permissions", "tools"), ("permissions", "requireApproval"), ("hitl", "approvals", "beforeTool"))


def _tiers_in(options: Agent) -> list[str]:
    guardrails = options.get("guardrails")
    written = options.get("security", {}).get("tier"), guardrails.get("tier") if isinstance(guardrails, dict) else None
    return [tier for tier in written if tier]


class Policy(NamedTuple):
    """`security.tier`, `permissions` and `hitl.approvals.beforeTool`, over a chain of agents."""

    # The agent that the run began with, then each one that work was handed to, down to this one.
    chain: tuple[Agent, ...]

    @property
    def tier(self) -> str:
        first, *rest = map(_tiers_in, self.chain)
        return max([*(first or ["balanced"]), *(tier for tiers in rest for tier in tiers)], key=TIERS.index)

    def denial(self, tool: Declaration, names: Sequence[str] | None, *, changes_world: bool) -> str | None:
        """The setting that rules a tool out. `names` are its own and its entry's, unless they are not known yet."""
        tier, access = self.tier, tool.access
        if tier in ("strict", "paranoid") and (changes_world or access == "programs"):
            return f"security.tier: {tier}"
        unknown_effect = tool.kind is HANDLED_BY_CALLER and not tool.settings.get("readOnly")
        if tier == "paranoid" and (unknown_effect or access in ("files", "openWeb")):
            return f"security.tier: {tier}"
        for options in self.chain:
            permissions: dict[str, Any] = dict(options.get("permissions", {}))
            if refused := [need for need in _PERMISSIONS[access] if permissions.get(need) is False]:
                return f"permissions.{refused[0]}: false"
            allowed = permissions.get("tools", "all")
            if names is not None and allowed != "all" and not set(names) & set(allowed):
                return "permissions.tools"
        return None

    def ask_when(self, tool: Declaration, names: Sequence[str], *, changes_world: bool) -> bool | str:
        """Whether a call needs approval: always, never, or on the condition that is returned."""
        for options in self.chain:
            before = options["hitl"].get("approvals", {}).get("beforeTool", [])
            listed = [
                *([before] if isinstance(before, str) else before),
                *options.get("permissions", {}).get("requireApproval", ()),
            ]
            if {"*", *names} & set(listed):
                return True
        is_unbounded = tool.access == "programs" or tool.kind.writes == "unknown"
        by_tier = {"dangerous": False, "permissive": is_unbounded}.get(self.tier, True)
        return tool.settings.get("askWhen", changes_world and by_tier)


def listed_names(written: Setting) -> Iterator[Setting]:
    """Each tool's name in a safety setting."""
    for path in _NAME_LISTS:
        if names := written.get(*path):
            yield from (item for item in names.walk() if isinstance(item.value, str) and item.value not in ("*", "all"))


def policy_of(chain: "Sequence[Node | AgentSnapshot]") -> Policy:
    return Policy(tuple(one.definition.options for one in chain))
