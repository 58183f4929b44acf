"""Which tools are offered, and which ask first. Wherever settings differ, the strictest wins."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from runner.core.text import listing, nearest
from runner.definitions.loader import Definition
from runner.definitions.options import Agent, Tool
from runner.definitions.path_suggestions import suggest
from runner.definitions.problems import Problem
from runner.definitions.setting import Setting
from runner.definitions.tool_checks import kind_of
from runner.plugin.node import Node
from runner.plugin.snapshot import AgentSnapshot

TIERS = ("dangerous", "permissive", "balanced", "strict", "paranoid")
_FILE_TOOLS = ("readFile", "listFiles", "writeFile")
_OPEN_WEB = ("fetchPage", "webSearch", "webFetch")
_NAME_LISTS = (("permissions", "tools"), ("permissions", "requireApproval"), ("hitl", "approvals", "beforeTool"))


def runs_code(settings: Tool) -> bool:
    return "command" in settings or "python" in settings or "command" in settings.get("mcp", {})


def _needs(settings: Tool) -> set[str]:
    kind = kind_of(settings)
    # Nothing holds a program to the network or the disk once it runs, so it needs all three.
    if runs_code(settings):
        return {"spawn", "network", "filesystem"}
    if kind in _FILE_TOOLS:
        return {"filesystem"}
    return {"network"} if kind in ("http", "openapi", "mcp", *_OPEN_WEB) else set()


def _tiers_in(options: Agent) -> list[str]:
    guardrails = options.get("guardrails")
    written = options.get("security", {}).get("tier"), guardrails.get("tier") if isinstance(guardrails, dict) else None
    return [tier for tier in written if tier]


class Policy(NamedTuple):
    # The agent that the run began with, then each one that work was handed to, down to this one.
    chain: tuple[Agent, ...]

    @property
    def tier(self) -> str:
        first, *rest = map(_tiers_in, self.chain)
        return max([*(first or ["balanced"]), *(tier for tiers in rest for tier in tiers)], key=TIERS.index)

    def denial(self, settings: Tool, names: Sequence[str] | None, *, changes_world: bool) -> str | None:
        """The setting that rules a tool out. `names` are its own and its entry's, unless they are not known yet."""
        tier, kind = self.tier, kind_of(settings)
        if tier in ("strict", "paranoid") and (changes_world or runs_code(settings)):
            return f"security.tier: {tier}"
        unknown_effect = kind == "handledByCaller" and not settings.get("readOnly")
        if tier == "paranoid" and (unknown_effect or kind in (*_FILE_TOOLS, *_OPEN_WEB)):
            return f"security.tier: {tier}"
        for options in self.chain:
            permissions: dict[str, Any] = dict(options.get("permissions", {}))
            if refused := sorted(need for need in _needs(settings) if permissions.get(need) is False):
                return f"permissions.{refused[-1]}: false"
            allowed = permissions.get("tools", "all")
            if names is not None and allowed != "all" and not set(names) & set(allowed):
                return "permissions.tools"
        return None

    def ask_when(self, settings: Tool, names: Sequence[str], *, changes_world: bool) -> bool | str:
        """Always, never, or on a condition."""
        for options in self.chain:
            before = options["hitl"].get("approvals", {}).get("beforeTool", [])
            listed = [
                *([before] if isinstance(before, str) else before),
                *options.get("permissions", {}).get("requireApproval", ()),
            ]
            if {"*", *names} & set(listed):
                return True
        by_tier = {"dangerous": False, "permissive": runs_code(settings) or "mcp" in settings}.get(self.tier, True)
        return settings.get("askWhen", changes_world and by_tier)


def listed_names(definition: Definition) -> Iterator[Setting]:
    """Each tool's name in a safety setting."""
    for path in _NAME_LISTS:
        trail = definition.written.trail(path)
        if len(trail) > len(path):
            yield from (
                item for item in trail[-1].walk() if isinstance(item.value, str) and item.value not in ("*", "all")
            )


def unknown_names(definition: Definition, known: Collection[str]) -> Iterator[Problem]:
    """A misspelt name here would leave the real tool unguarded."""
    for item in listed_names(definition):
        if item.value not in known and not item.unresolved:
            message = f"There is no tool called '{item.value}'."
            close = nearest(item.value, known)
            hint = f"The tools are {listing(sorted(known))}." if known else "This agent has no tools."
            yield suggest(item, message, close) if close else Problem(item.place, message, hint)


def policy_of(chain: Sequence[Node | AgentSnapshot]) -> Policy:
    return Policy(tuple(one.definition.options for one in chain))
