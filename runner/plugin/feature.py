"""Feature: all that loading, building and `diff` ask about one group of settings."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from runner.core.records import record
from runner.definitions.loader import Definition
from runner.definitions.problems import Problem
from runner.definitions.setting import Setting
from runner.engine.run import Runnable
from runner.plugin.builder import Builder, LoopSpec, PlacedLayer
from runner.plugin.node import Chain, Node
from runner.plugin.overrides import Overrides
from runner.plugin.rules import Rule
from runner.plugin.tool_declaration import Offered

if TYPE_CHECKING:
    from runner.plugin.changes import Change, Power
    from runner.plugin.snapshot import AgentSnapshot


class CheckContext(NamedTuple):
    node: Node
    # From the agent that was asked for down to that of `node`.
    chain: Sequence[Definition]
    overrides: Overrides
    # False for `validate`, where a key that this machine lacks is no error.
    to_run: bool

    @property
    def acts_for_real(self) -> bool:
        """It is going to run, and not in a test."""
        return self.to_run and not self.overrides.doubles


def _nothing(*_: object) -> tuple[()]:
    return ()


@record
class Feature:
    """A module that the table in build/features.py names has one, as FEATURE. It fills in only the hooks it needs."""

    # Loading. It may read files, but never starts a program, imports the writer's Python or uses the network.
    check: Callable[[CheckContext], Iterable[Problem]]
    # The other agent files that a definition names, each under its key in `Node.delegates`.
    delegates: Callable[[Definition], Iterable[tuple[str, Setting]]] = _nothing
    # The tools that its settings give, beside those under `tools`.
    tool_names: Callable[[Definition], Iterable[str]] = _nothing
    # The settings under which a `model` or `judgeModel` names a model to judge with.
    judges_under: Sequence[str] = ()

    # Building. `runnable` takes the place of the agent's loop, and `tools` is given those that are offered so far.
    runnable: Callable[[Builder, Chain], Runnable | None] | None = None
    tools: Callable[[Builder, Chain, Offered], Offered] | None = None
    turn_layers: Callable[[Builder, Chain], Iterable[PlacedLayer]] = _nothing
    loop_layers: Callable[[Builder, Chain, LoopSpec], Iterable[PlacedLayer]] = _nothing
    step_limits: Callable[[Chain], Iterable[int]] = _nothing
    # Looking prices up is slow, so it is done only if someone will see them or a feature needs them.
    needs_prices: Callable[[Node], object] = _nothing

    # `diff`, which lists every changed setting anyway. These say what it can newly do, and what holds less than it did.
    powers: "Callable[[AgentSnapshot], Iterable[Power]]" = _nothing
    changes: "Callable[[AgentSnapshot | None, AgentSnapshot], Iterable[Change]]" = _nothing
    rules: Sequence[Rule] = ()
