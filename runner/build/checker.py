"""Finds every problem of an agent that can be known without running it."""

from pathlib import Path
from typing import NamedTuple

from runner.build.features import OWNED_SETTINGS, features_of
from runner.build.model_selection import plan_seat
from runner.build.soul_warnings import exposed_notes, long_soul
from runner.definitions.agent_file import refuse_cycle
from runner.definitions.files import Files
from runner.definitions.loader import MAX_AGENTS, MAX_DEPTH, TOO_MANY_AGENTS, Definition, read_definition
from runner.definitions.path_suggestions import read_named
from runner.definitions.problems import DefinitionError, Problem, collect_into, errors_in, in_order, without_notes
from runner.definitions.setting import Setting
from runner.models.connect import ModelPlans
from runner.plugin.feature import CheckContext
from runner.plugin.node import Node
from runner.plugin.overrides import Overrides


class Checked(NamedTuple):
    root: Node
    warnings: list[Problem]

    @property
    def definition(self) -> Definition:
        return self.root.definition


def check(path: Path, files: Files, overrides: Overrides, *, to_run: bool, with_notes: bool = False) -> Checked:
    """Reads the file and all that it names. Raises DefinitionError with every problem, if any is an error."""
    checker = _Checker(files, overrides, to_run)
    root = checker.node(read_definition(path, files, to_run=to_run, variables=overrides.variables), ())
    if errors_in(checker.problems):
        raise DefinitionError(checker.problems)
    return Checked(root, in_order(checker.problems if with_notes else without_notes(checker.problems)))


class _Checker:
    def __init__(self, files: Files, overrides: Overrides, to_run: bool) -> None:
        self._files, self._overrides, self._to_run = files, overrides, to_run
        self._count = 0
        self.problems: list[Problem] = []

    def node(self, definition: Definition, above: tuple[Definition, ...], agency: ModelPlans | None = None) -> Node:
        chain, features, entries = (*above, definition), features_of([definition]), definition.written.entries
        self.problems += definition.problems
        for name in entries.keys() - OWNED_SETTINGS:
            self.problems.append(Problem(entries[name].key_place, f"This version of agentrun cannot act on '{name}'."))
        models, pooled = plan_seat(chain, self._overrides.model, self.problems, to_run=self._to_run, agency=agency)
        self.problems += long_soul(definition, models)
        if self._overrides.is_served or chain[0].options.get("channels"):
            self.problems += exposed_notes(definition)
        delegates = {}
        for name, path in (named for feature in features for named in feature.delegates(definition)):
            with collect_into(self.problems):
                delegates[name] = self.node(self._other_file(path, chain), chain)
        seats = {name: self.node(seat, chain, models) for name, seat in definition.seats.items()}
        chair = self.node(definition.chair, chain, models) if definition.chair else None
        built_in_tools = tuple(name for feature in features for name in feature.tool_names(definition))
        node = Node(definition, models, delegates, seats, chair, pooled, built_in_tools)
        for feature in features:
            self.problems += feature.check(CheckContext(node, chain, self._overrides, self._to_run))
        return node

    def _other_file(self, setting: Setting, chain: tuple[Definition, ...]) -> Definition:
        path, paths = read_named(setting, self._files).path, [definition.path for definition in chain]
        self._count += 1
        refuse_cycle(setting, path, paths)
        if len(chain) >= MAX_DEPTH or self._count > MAX_AGENTS:
            raise DefinitionError([Problem(setting.place, TOO_MANY_AGENTS)])
        return read_definition(
            path, self._files, to_run=self._to_run, variables=self._overrides.variables, is_delegate=True
        )
