"""Everything that can be known about an agent without running it."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from runner.build.model_plans import plan_models
from runner.definitions.files import Files
from runner.definitions.loader import MAX_AGENTS, MAX_DEPTH, TOO_MANY_AGENTS, Definition, read_definition
from runner.definitions.path_suggestions import read_named
from runner.definitions.problems import DefinitionError, Problem, errors_in, in_order
from runner.definitions.seats import names_a_model
from runner.definitions.setting import Setting
from runner.definitions.source import shown
from runner.models.connect import ModelPlans
from runner.plugin.node import MEMBER, Node
from runner.plugin.overrides import Overrides
from runner.safety.checks import cost_problems, safety_problems
from runner.tools.kinds import declarations, problems_of
from runner.tools.permissions import unknown_names

MEMORY_KEYS = frozenset({"memory", "cognitiveMechanisms", "runtime", "cognition"})
AUDIT_KEYS = frozenset({"on", "provenance", "observability"})


class Checked(NamedTuple):
    root: Node
    warnings: list[Problem]

    @property
    def definition(self) -> Definition:
        return self.root.definition


def check(path: Path, files: Files, overrides: Overrides, *, to_run: bool) -> Checked:
    """Raises DefinitionError with every problem, if any is an error."""
    checker = _Checker(files, overrides, to_run)
    provided = [tool.spec.name for tool in overrides.tools]
    definition = read_definition(path, files, to_run=to_run, variables=overrides.variables, provided_tools=provided)
    root = checker.node(definition, ())
    for node in root.walk():
        tools = {name: tool for inner in node.walk() for name, tool in inner.definition.tools.items()}
        # What a server or an API calls its tools is known only once the agent is built.
        if not any(tool.keys() & {"mcp", "openapi"} for tool in tools.values()):
            built_in = [name for inner in node.walk() for name in inner.built_in_tools]
            checker.problems += unknown_tools(node.definition, [*tools, *provided, *built_in])
        used = [models for inner in node.walk() for models in inner.all_models]
        checker.problems += cost_problems(node.definition, used)
        for limit in node.definition.written.trail(("agencies", "maxLaunchCostUSD"))[2:]:
            as_control = replace(limit, value={"controls": replace(limit, value={"maxCostUSD": limit})})
            checker.problems += cost_problems(replace(node.definition, written=as_control), used)
    if errors_in(checker.problems):
        raise DefinitionError(checker.problems)
    return Checked(root, in_order(checker.problems))


def unknown_tools(definition: Definition, known: Collection[str]) -> Iterator[Problem]:
    """In the agent's own safety settings, and in those for the teams that it launches."""
    yield from unknown_names(definition, known)
    if teams := definition.written.entries.get("agencies"):
        yield from unknown_names(replace(definition, written=teams), known)


class _Checker:
    def __init__(self, files: Files, overrides: Overrides, to_run: bool) -> None:
        self._files, self._overrides, self._to_run = files, overrides, to_run
        self._count = 0
        self.problems: list[Problem] = []

    def node(self, definition: Definition, above: tuple[Definition, ...], agency: ModelPlans | None = None) -> Node:
        chain = (*above, definition)
        self.problems += definition.problems
        self.problems += [problem for tool in declarations(definition) for problem in problems_of(tool)]
        self.problems += safety_problems(chain)
        models, pooled = None, {}
        if agency or not definition.seat:
            plan = partial(
                plan_models, definition, self._overrides.model, self.problems, to_run=self._to_run, agency=agency
            )
            pool = above[-1].written.entries.get("modelPool") if definition.seat and definition.seat[-1] else None
            if pool and not names_a_model(definition.written) and not self._overrides.model:
                names = [name for name in definition.options.get("from", pool.entries) if name in pool.entries]
                pooled = {name: plan(pooled=pool.entries[name]) for name in names}
            models = next(iter(pooled.values())) if pooled else plan()
        if definition.options.keys() & {"rag", "verifyCitations", "guardrails"}:
            from runner.build.document_checks import document_problems

            self.problems += document_problems(chain, models, to_run=self._to_run)
        if definition.options.keys() & MEMORY_KEYS:
            from runner.memory.cognition import memory_problems

            self.problems += memory_problems(definition, models, to_run=self._to_run)
        if definition.options.keys() & AUDIT_KEYS:
            from runner.audit.checks import audit_problems

            self.problems += audit_problems(chain, to_run=self._to_run and not self._overrides.doubles)
        if "channels" in definition.options:
            from runner.frontend_settings.channels import channel_problems

            self.problems += channel_problems(chain)
        if "avatar" in definition.options or definition.prompt.soul.portrait:
            from runner.frontend_settings.avatar import avatar_problems

            self.problems += avatar_problems(definition)
        if "voice" in definition.options:
            from runner.frontend_settings.voice import voice_problems

            self.problems += voice_problems(chain, models, to_run=self._to_run and not self._overrides.doubles)
        if "schedule" in definition.options:
            from runner.frontend_settings.schedule import schedule_problems

            self.problems += schedule_problems(definition)
        delegates = {}
        written = definition.written
        paths = {
            name: written.nearest("tools", name, "agent") for name, tool in definition.tools.items() if "agent" in tool
        }
        for key in definition.options.get("agencies", {}).get("members", {}):
            paths[MEMBER + key] = written.nearest("agencies", "members", key)
        for name, path in paths.items():
            try:
                delegates[name] = self.node(self._other_file(path, chain), chain)
            except DefinitionError as error:
                self.problems += error.problems
        seats = {name: self.node(seat, chain, models) for name, seat in definition.seats.items()}
        chair = self.node(definition.chair, chain, models) if definition.chair else None
        return Node(definition, models, delegates, seats, chair, pooled)

    def _other_file(self, setting: Setting, chain: tuple[Definition, ...]) -> Definition:
        path, paths = read_named(setting, self._files).path, [definition.path for definition in chain]
        self._count += 1
        if path in paths:
            circle = " uses ".join(shown(one) for one in [*paths[paths.index(path) :], path])
            raise DefinitionError(
                [Problem(setting.place, f"This goes round in a circle: {circle}.", "Remove one of them.")]
            )
        if len(chain) >= MAX_DEPTH or self._count > MAX_AGENTS:
            raise DefinitionError([Problem(setting.place, TOO_MANY_AGENTS)])
        return read_definition(
            path, self._files, to_run=self._to_run, variables=self._overrides.variables, is_delegate=True
        )
