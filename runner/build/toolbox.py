"""Which tools an agent is offered: those of its file, its program and its settings, less any that are denied."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from runner.build.model_plans import server_tools_of
from runner.core.messages import Json
from runner.definitions.problems import DefinitionError, Problem
from runner.definitions.souls import wiki
from runner.engine.run import Run
from runner.engine.tool import Tool, ToolError
from runner.plugin.declaration import Declaration, Offered
from runner.plugin.node import Chain
from runner.plugin.overrides import Overrides
from runner.tools.kinds import build_tools, declarations, with_limits
from runner.tools.permissions import Policy, policy_of

if TYPE_CHECKING:
    from runner.build.builder import AgentBuilder


class Toolbox:
    def __init__(self, builder: "AgentBuilder", overrides: Overrides, secrets: frozenset[str]) -> None:
        self._builder, self._overrides, self._secrets = builder, overrides, secrets
        # Over every agent that has been built so far. Those that are denied are known, but not offered.
        self.offered: set[str] = set()
        self.known: set[str] = set()

    def offered_to(self, chain: Chain) -> Offered:
        node, tools = chain[-1], list(self._tools(chain, policy_of(chain)))
        if pages := node.definition.prompt.soul.wiki.pages:
            from runner.memory.wiki import page_tool

            tools += self._own_tool(
                chain, Declaration(wiki.TOOL, {"returns": ""}, node.definition), lambda: page_tool(pages)
            )
        if problems := list(_name_clashes(tools)):
            raise DefinitionError(problems)
        if not node.launches:
            return tools
        from runner.build.launches import TeamLauncher

        # Like a tool that hands work to an agent, it changes nothing itself.
        entry = Declaration("launch_agency", {"agent": ""}, node.definition)
        return [*tools, *self._own_tool(chain, entry, lambda: TeamLauncher(self._builder, chain, entry).tool(tools))]

    def _own_tool(self, chain: Chain, entry: Declaration, make: Callable[[], Tool]) -> Offered:
        """One that a setting gives, rather than an entry under `tools`."""
        self.known.add(entry.name)
        if entry.name in chain[-1].definition.tools or policy_of(chain).denial(
            entry.settings, [entry.name], changes_world=False
        ):
            return []
        self.offered.add(entry.name)
        return [(self._unless_denied_since(replace(make(), secrets=self._secrets)), entry)]

    def _tools(self, chain: Chain, policy: Policy) -> Iterator[tuple[Tool, Declaration]]:
        node = chain[-1]
        provided = (
            {tool.spec.name: tool for tool in self._overrides.tools}
            if all(one.definition.seat for one in chain[1:])
            else {}
        )
        declared = declarations(node.definition)
        declared += [Declaration(name, {}, node.definition) for name in provided if name not in node.definition.tools]
        for entry in declared:
            self.known.add(entry.name)
            if entry.name in server_tools_of(node.definition):
                continue
            if entry.name in provided:
                # The program's own function, which it is trusted to have thought about, unless the file says more.
                entry = entry._replace(settings={"askWhen": False, "python": entry.name, **entry.settings})
            names = None if entry.kind in ("mcp", "openapi") else [entry.name]
            if policy.denial(entry.settings, names, changes_world=False):
                continue
            build, doubles = partial(self._built, entry, chain, provided.get(entry.name)), self._overrides.doubles
            for tool in doubles.tools(entry, build) if doubles else build():
                self.known.add(tool.spec.name)
                if not policy.denial(entry.settings, [tool.spec.name, entry.name], changes_world=tool.changes_world):
                    self.offered.add(tool.spec.name)
                    yield self._unless_denied_since(replace(tool, secrets=self._secrets)), entry

    def _built(self, entry: Declaration, chain: Chain, provided: Tool | None) -> list[Tool]:
        if provided:
            return [
                with_limits(
                    replace(provided, spec=entry.spec(provided.spec.description, provided.spec.parameters)), entry
                )
            ]
        if entry.kind != "agent":
            return build_tools(entry)
        from runner.engine.delegation import delegating_tool

        other = chain[-1].delegates[entry.name]
        about = other.definition.options.get("description") or f"Hand a task to {other.definition.name}."
        tool = delegating_tool(
            entry.name, entry.settings.get("description", about), entry.name, self._builder.runnable(other, chain)
        )
        return [with_limits(tool, entry)]

    def _unless_denied_since(self, tool: Tool) -> Tool:
        """It stays on offer, so that the run's finished steps still match, but it does nothing new."""
        if self._overrides.still_offered is None or tool.spec.name in self._overrides.still_offered:
            return tool

        async def refuse(run: Run, args: Json) -> Any:
            raise ToolError("Not run: this tool has been taken away since the run began.")

        return replace(tool, execute=refuse)


def _name_clashes(tools: Offered) -> Iterator[Problem]:
    first: dict[str, str] = {}
    for tool, entry in tools:
        if first.setdefault(tool.spec.name, entry.name) != entry.name:
            message = f"'{entry.name}' and '{first[tool.spec.name]}' both give a tool called '{tool.spec.name}'."
            yield Problem(entry.written.key_place, message, "Rename one, or leave it out with 'allow'.")
