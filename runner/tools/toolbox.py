"""The tools that an agent is offered: those of its file and of its program, less any that are denied."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from runner.core.messages import Json
from runner.definitions.problems import DefinitionError, Problem
from runner.engine.run import Run
from runner.engine.tool import Tool, ToolError
from runner.plugin.builder import Builder
from runner.plugin.node import Chain
from runner.plugin.tool_declaration import Declaration, Offered
from runner.tools.factory import build_tools, with_limits
from runner.tools.kinds import AGENT, TOOL_KINDS, declarations
from runner.tools.permissions import policy_of
from runner.tools.placeholders import user_variables_in


def declared_tools(builder: Builder, chain: Chain, so_far: Offered) -> Offered:
    """The tools under `tools`, and the calling program's functions."""
    offered = list(permitted(builder, chain))
    _refuse_name_clashes(offered)
    return offered


def built_in_tool(
    builder: Builder, chain: Chain, entry: Declaration, so_far: Offered, make: Callable[[], Tool]
) -> Offered:
    """The tool that a feature's setting gives, unless it is denied or the file has a tool of that name."""
    builder.known_tools.add(entry.name)
    if entry.name in entry.definition.tools or policy_of(chain).denial(entry, [entry.name], changes_world=False):
        return []
    offered = [(_finished(builder, make()), entry)]
    _refuse_name_clashes(so_far + offered)
    return offered


def permitted(builder: Builder, chain: Chain, only: Sequence[Declaration] = ()) -> Iterator[tuple[Tool, Declaration]]:
    """Builds the agent's entries, or `only` these, and leaves out the tools that are denied."""
    definition, policy, doubles = chain[-1].definition, policy_of(chain), builder.overrides.doubles
    is_top_file = all(one.definition.seat for one in chain[1:])
    provided = {tool.spec.name: tool for tool in builder.overrides.tools if is_top_file}
    python = TOOL_KINDS["python"]
    undeclared = [Declaration(name, python, {}, definition) for name in provided if name not in definition.tools]
    for entry in only or (*declarations(definition), *undeclared):
        builder.known_tools.add(entry.name)
        if entry.kind.is_server_tool:
            continue
        if entry.name in provided:
            # The program's own function, which it is trusted to have thought about, unless the file says more.
            entry = entry._replace(kind=python, settings={"askWhen": False, **entry.settings})
        if policy.denial(entry, None if entry.kind.is_toolset else [entry.name], changes_world=False):
            continue
        build = partial(_built, builder, entry, chain, provided.get(entry.name))
        for tool in _as_offered(doubles.tools(entry, build) if doubles else build(), entry):
            builder.known_tools.add(tool.spec.name)
            if not policy.denial(entry, [tool.spec.name, entry.name], changes_world=tool.changes_world):
                yield _finished(builder, tool), entry


def _as_offered(tools: list[Tool], entry: Declaration) -> list[Tool]:
    if not (entry.fixed or user_variables_in(entry)):
        return tools
    from runner.tools.fixed_arguments import with_fixed

    return with_fixed(tools, entry)


def _built(builder: Builder, entry: Declaration, chain: Chain, provided: Tool | None) -> list[Tool]:
    if provided:
        spec = entry.spec(provided.spec.description, provided.spec.parameters)
        return [with_limits(replace(provided, spec=spec), entry)]
    if entry.kind.name == "sql" and builder.overrides.is_long_running:
        from runner.tools import sql

        return [with_limits(tool, entry) for tool in sql.build(entry, sql.read_schema(entry, may_be_down=True))]
    if entry.kind is not AGENT:
        return build_tools(entry)
    from runner.engine.delegation import delegating_tool

    other = chain[-1].delegates[entry.name]
    about = other.definition.options.get("description") or f"Hand a task to {other.definition.name}."
    description = entry.settings.get("description", about)
    return [with_limits(delegating_tool(entry.name, description, entry.name, builder.runnable(other, chain)), entry)]


def _finished(builder: Builder, tool: Tool) -> Tool:
    """Gives it the secrets to redact. One denied since a run began stays on offer, for the journal, but refuses."""
    still_offered = builder.overrides.still_offered
    is_revoked = still_offered is not None and tool.spec.name not in still_offered
    return replace(tool, secrets=builder.secrets, execute=_refuse if is_revoked else tool.execute)


async def _refuse(run: Run, args: Json) -> Any:
    raise ToolError("Not run: this tool has been taken away since the run began.")


def _refuse_name_clashes(tools: Offered) -> None:
    first: dict[str, Declaration] = {}
    shared: dict[tuple[str, str], list[str]] = {}
    for tool, entry in tools:
        if (other := first.setdefault(tool.spec.name, entry)).name != entry.name:
            shared.setdefault((entry.name, other.name), []).append(tool.spec.name)
    entries = {entry.name: entry for _, entry in tools}
    if problems := [_clash(entries[later], entries[earlier], names) for (later, earlier), names in shared.items()]:
        raise DefinitionError(problems)


def _clash(later: Declaration, earlier: Declaration, names: list[str]) -> Problem:
    more = f", and {len(names) - 1:,} more with the same names" * (len(names) > 1)
    message = f"'{later.name}' and '{earlier.name}' both give a tool called '{names[0]}'{more}."
    hint = "Rename one."
    if toolset := next((one.name for one in (later, earlier) if one.kind.is_toolset), None):
        hint = f"Give '{toolset}' a prefix of its own for its tools' names:  prefix: {toolset}\n"
        hint += "Or leave the tool out with 'allow'."
    return Problem(later.written.key_place, message, hint)
