"""Put an agent together: its model, its tools, and its layers in their order."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

from runner.build.checker import MEMORY_KEYS, unknown_tools
from runner.build.model_plans import server_tools_of
from runner.build.toolbox import Toolbox
from runner.core.model import PricedModel
from runner.definitions.problems import DefinitionError
from runner.definitions.setting import Setting
from runner.engine.layers import Layer
from runner.engine.loop import Loop
from runner.engine.recorder import RecordInput, RecordTurn
from runner.engine.run import Run, Runnable
from runner.formats.json_schema import full_schema
from runner.plugin.declaration import Offered
from runner.plugin.node import Chain, Node
from runner.plugin.overrides import Overrides
from runner.safety.checks import stricter_handler
from runner.store.database import Database
from runner.tools.permissions import Policy, policy_of

_COST_LIMITS = {"maxCostUSD", "maxDailyCostUSD"}


class AgentBuilder:
    def __init__(self, root: Node, overrides: Overrides, store: Database, secrets: frozenset[str]) -> None:
        self._root, self._overrides, self._secrets = root, overrides, secrets
        # Indexing documents is slow, so even a test keeps that in the project's own store.
        self.store, self.store_for_documents = overrides.doubles.store if overrides.doubles else store, store
        self._look_up_prices = (
            overrides.shows_cost
            or bool(root.seats)
            or any(node.definition.options["controls"].keys() & _COST_LIMITS or node.launches for node in root.walk())
        )
        self.toolbox = Toolbox(self, overrides, secrets)
        # Seats share their agency's, by the id() of its definition.
        self.documents: dict[int, Any] = {}

    def runnable(self, node: Node, above: Chain) -> Runnable:
        chain = (*above, node)
        built: Runnable
        if node.seats:
            from runner.build.agencies import agency_of

            built = agency_of(self, chain)
        else:
            built = self.loop(chain, self.toolbox.offered_to(chain), outer=list(self.outer_layers(chain)))
        if problems := list(unknown_tools(node.definition, self.toolbox.known)):
            raise DefinitionError(problems)
        return built

    def loop(
        self,
        chain: Chain,
        tools: Offered,
        *,
        outer: Sequence[Layer] = (),
        max_steps: int | None = None,
        has_extra_tools: bool = False,
        system: Callable[[Run], str] | None = None,
    ) -> Loop:
        """On the model of the last in the chain and, without `system`, its prompt."""
        node, policy = chain[-1], policy_of(chain)
        definition = node.definition

        def own_prompt(run: Run) -> str:
            return definition.prompt.render(run.variables, run.user, run.started_at.date())

        caps = (one.definition.options["controls"].get("maxStepsPerAgent") for one in chain)
        steps = min([max_steps or definition.options["maxSteps"], *filter(None, caps)])
        layers = [
            *outer,
            *self._inner_layers(chain, policy, with_server_tools=bool(tools or has_extra_tools or not node.seats)),
        ]
        if _has_memory(chain):
            layers[len(outer) : len(outer)] = self._memory.in_loop(chain, with_wiki=system is None)
        if any("rag" in one.definition.options for one in chain):
            from runner.build.documents import retrieval_for

            layers[len(outer) : len(outer)] = retrieval_for(self, chain)
        if definition.options.get("discovery"):
            from runner.build.documents import discovery_for

            layers += discovery_for(node, [tool.spec for tool, _ in tools])
        if tools or has_extra_tools:
            layers += self._tool_layers(chain, policy, tools)
        return Loop(self.model_for(node, None), system or own_prompt, [tool for tool, _ in tools], steps, layers)

    def model_for(self, node: Node, settings: Setting | None) -> PricedModel:
        assert node.models is not None
        own = node.models.side.get(id(settings.entries.get("model"))) if settings else None
        if node.definition.files.is_replay:
            return (own or node.models.main).unconnected()
        return (own or node.models).connect(look_up_prices=self._look_up_prices)

    @cached_property
    def _memory(self) -> Any:
        from runner.build.memory import MemoryLayers

        return MemoryLayers(self, self._secrets)

    @cached_property
    def broker(self) -> Any:
        """The first agent's handler decides at any depth, so that no other can approve its own requests."""
        from runner.safety.broker import ApprovalBroker
        from runner.store.approvals import Approvals

        definition = self._root.definition
        hitl = definition.options["hitl"]
        if self._overrides.doubles and isinstance(hitl["handler"], dict) and "webhook" in hitl["handler"]:
            hitl = hitl | {"handler": "terminal"}
        has_judge = isinstance(hitl["handler"], dict) and "judge" in hitl["handler"]
        judge = (
            self.model_for(self._root, definition.written.nearest("hitl", "handler", "judge")) if has_judge else None
        )
        return ApprovalBroker(hitl, Approvals(self.store, self._secrets), judge)

    def _broker_for(self, chain: Chain) -> Any:
        handler = stricter_handler([one.definition for one in chain])
        return self.broker.with_handler(handler) if handler else self.broker

    def _guardrails(self, node: Node) -> Any:
        if "guardrails" not in node.definition.options:
            return None
        from runner.safety import guardrails

        return guardrails.build(node.definition, lambda entry: self.model_for(node, entry))

    @cached_property
    def _screening_seats(self) -> set[int]:
        seats = (node for node in self._root.walk() if node.definition.seat)
        return {id(seat.definition) for seat in seats if (own := self._guardrails(seat)) and own.input}

    def asks_before(self, seat: str, agencies: Sequence[Node]) -> bool:
        listed = (one.definition.options["hitl"].get("approvals", {}).get("beforeAgent", []) for one in agencies)
        return any({seat, "*"} & set([names] if isinstance(names, str) else names) for names in listed)

    def outer_layers(self, chain: Chain) -> Iterator[Layer]:
        """Around the turn, outermost first."""
        *above, node = chain
        options, own = node.definition.options, self._guardrails(node)
        controls = options["controls"]
        if node.definition.seat and self.asks_before(node.definition.seat[-1], above):
            from runner.safety.approvals import AgentApproval

            yield AgentApproval(self.broker)
        yield RecordTurn(options.get("on"))
        if controls.keys() & {*_COST_LIMITS, "maxTotalTokens", "maxDurationMs", "maxAgentCalls", "maxEmergentAgents"}:
            from runner.safety.limits import Limits
            from runner.store.spend import DailySpend

            yield Limits(
                controls, DailySpend(self.store, node.definition.id) if "maxDailyCostUSD" in controls else None
            )
        if own and own.input:
            yield own.input
        # Another seat's guardrail may be about to take something out of the same message.
        yield RecordInput(withholds=bool(self._screening_seats - {id(one.definition) for one in chain}))
        if _has_memory(chain):
            yield from self._memory.around_turn(chain)
        if options.get("verifyCitations") or (own and own.checks_grounding):
            from runner.build.documents import citations_for

            yield citations_for(self, node)
        if options["hitl"].get("approvals", {}).get("beforeReturn"):
            from runner.safety.approvals import AnswerApproval

            yield AnswerApproval(
                self._broker_for(chain), full_schema(options["output"]) if "output" in options else None
            )
        yield from (
            outer.output_without_models
            for outer in map(self._guardrails, above)
            if outer and outer.output_without_models
        )
        if own and own.output:
            yield own.output

    def _inner_layers(self, chain: Chain, policy: Policy, *, with_server_tools: bool) -> Iterator[Layer]:
        node, options = chain[-1], chain[-1].definition.options
        if shaping := [one.definition.options for one in chain if "output" in one.definition.options]:
            from runner.answers.structured_output import StructuredOutput

            # An agency's is handed to whoever gives its answer.
            own = full_schema(options["output"]) if "output" in options and not node.seats else None
            yield StructuredOutput(own, shaping[-1]["controls"]["maxValidationRetries"])
        server_tools = [
            tool
            for name, tool in server_tools_of(node.definition).items()
            if not policy.denial(node.definition.tools[name], [name], changes_world=False)
            and not policy.ask_when(node.definition.tools[name], [name], changes_world=False)
        ]
        if server_tools and with_server_tools:
            from runner.answers.server_tools import ServerTools

            yield ServerTools(tuple(server_tools))
        if node.models and (panel := node.models.panel(options, connected=not node.definition.files.is_replay)):
            from runner.answers.second_opinion import SecondOpinion

            yield SecondOpinion(panel)

    def _tool_layers(self, chain: Chain, policy: Policy, tools: Offered) -> Iterator[Layer]:
        from runner.safety.approvals import ToolApproval
        from runner.safety.conditions import Condition
        from runner.safety.limits import WithinLimits
        from runner.safety.repeats import RepeatLimit, WriteOnce

        ask_when: dict[str, bool | Condition] = {}
        for tool, entry in tools:
            rule = policy.ask_when(entry.settings, [tool.spec.name, entry.name], changes_world=tool.changes_world)
            ask_when[tool.spec.name] = rule if isinstance(rule, bool) else Condition(entry.written.entries["askWhen"])
        # What a person must approve is treated as a write, whatever carries it out.
        writes = {tool.spec.name for tool, entry in tools if tool.changes_world or entry.settings.get("askWhen")}
        yield WithinLimits()
        yield RepeatLimit(min(one.definition.options["controls"]["maxRepeatedCalls"] for one in chain))
        yield WriteOnce(writes, last=False)
        yield ToolApproval(
            self._broker_for(chain), [tool for tool, _ in tools], ask_when, chain[-1].definition.options.get("vars", {})
        )
        yield from (guardrails.tools for guardrails in map(self._guardrails, chain) if guardrails and guardrails.tools)
        yield WriteOnce(writes, last=True)


def _has_memory(chain: Chain) -> bool:
    return any(one.definition.options.keys() & MEMORY_KEYS or one.definition.prompt.soul.wiki.pages for one in chain)
