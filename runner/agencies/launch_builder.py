"""Builds the teams that an agent asks for with `launch_agency`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import cast

from runner.agencies.agency import Agency
from runner.agencies.generated_agents import child_node, generated_agent
from runner.agencies.launch_request import LAUNCH, MEMBER, LaunchOptions, LaunchRequest, SeatRequest
from runner.agencies.launcher import Grant, Launcher
from runner.agencies.model_pool import candidate
from runner.agencies.team import MANAGER_STEPS, Seat, TeamSpec
from runner.core.messages import Message
from runner.core.results import Result
from runner.core.text import shorten
from runner.core.usage import Usage
from runner.definitions.options import Controls
from runner.engine.layers import Layer, wrap
from runner.engine.run import Run, Runnable
from runner.engine.tool import Tool
from runner.plugin.builder import Builder
from runner.plugin.node import Chain
from runner.plugin.tool_declaration import Declaration, Offered
from runner.safety.approvals import AgentApproval
from runner.safety.builder import asks_before_seat, root_broker
from runner.safety.limits import Limits
from runner.tools.kinds import AGENT, declarations


class LaunchTool:
    """Makes an agent's `launch_agency` tool, and each team that a call of it asks for."""

    def __init__(self, builder: Builder, chain: Chain, entry: Declaration) -> None:
        parent = chain[-1]
        self._builder, self._entry, self._parent = builder, entry, parent
        self._bounds = parent.definition.options["agencies"]
        agent_tools = {name: tool for name, tool in parent.definition.tools.items() if "agent" in tool}
        # The team's approvals stand below the parent's in the chain, so they can only add to them.
        self._chain = (*chain, child_node(parent, None, hitl=self._bounds.get("hitl", {}), tools=agent_tools))
        self._nodes = {key: parent.delegates[MEMBER + key] for key in self._bounds.get("members", {})}
        self._members = {key: builder.runnable(node, self._chain) for key, node in self._nodes.items()}
        # Built again, so that those approvals also hold inside an agent that a seat hands work to.
        self._delegating = {tool.spec.name: tool for tool, one in builder.tools(self._chain) if one.kind is AGENT}

    def build(self, offered: Offered, depth: int = 1) -> Tool:
        """The `launch_agency` tool of an agent that has the tools `offered`, and whose teams are at `depth`."""
        usable = [(self._delegating.get(tool.spec.name, tool), entry) for tool, entry in offered if tool.execute]
        withheld = [tool.spec.name for tool, _ in offered if not tool.execute]
        offer = LaunchOptions(
            self._bounds["maxSeats"],
            [tool.spec.name for tool, _ in usable],
            [*withheld, *(one.name for one in declarations(self._parent.definition) if one.kind.is_server_tool)],
            {key: self._about(key) for key in self._nodes},
            may_nest=depth < self._bounds["maxDepth"],
        )
        return Launcher(self._bounds, offer, partial(self._team, usable, depth), self._is_priced).tool()

    def _about(self, key: str) -> str:
        definition = self._nodes[key].definition
        return definition.options.get("description") or shorten(definition.rendered_instructions, 200)

    def _is_priced(self) -> bool:
        nodes = (node for node in self._parent.walk() if node.models)
        return all(self._builder.model_for(node, None).cost(Usage(1, 1)) is not None for node in nodes)

    def _team(self, offered: Offered, depth: int, request: LaunchRequest, grant: Grant) -> Agency:
        builder, chain, node = self._builder, self._chain, self._chain[-1]
        assert node.models is not None
        spec = TeamSpec(
            [self._seat(seat, offered, depth) for seat in request.seats],
            node.definition.options | {"maxRounds": request.max_rounds},
            lead=builder.loop(chain, [], system=lambda run: ""),
            manager=builder.loop(chain, [], max_steps=MANAGER_STEPS, has_extra_tools=True, system=lambda run: ""),
        )
        layers = [Limits(cast(Controls, {**grant, "onLimitReached": "stop"})), *builder.turn_layers(chain)]
        return Agency(spec, request.strategy, node.models.main.choice.id, layers)

    def _seat(self, seat: SeatRequest, offered: Offered, depth: int) -> Seat:
        role, named = seat.role, seat.tools
        if key := seat.agent_key:
            asks = asks_before_seat(role, self._chain)
            layers = [AgentApproval(root_broker(self._builder, (*self._chain, self._nodes[key])))] if asks else []
            about = self._about(key)
            agent = candidate(_Briefed(self._members[key], seat.brief, layers), self._nodes[key])
        else:
            tools = [(tool, entry) for tool, entry in offered if tool.spec.name in named]
            tools += [(self.build(tools, depth + 1), self._entry)] if LAUNCH in named else []
            about = shorten(seat.instructions, 600)
            agent = generated_agent(self._builder, self._chain, role, seat.instructions, tools)
        return Seat(role, about, {"": agent}, list(dict.fromkeys(seat.depends_on)))


class _Briefed:
    """Wraps an existing agent for a seat, adding its brief to the task."""

    def __init__(self, member: Runnable, brief: str, layers: Sequence[Layer]) -> None:
        self._brief, self._turn = brief, wrap("turn", layers, member.run)

    async def run(self, run: Run, messages: Sequence[Message]) -> Result:
        *earlier, task = messages
        text = f"{task.text}\n\n# Your brief\n\n{self._brief}" if self._brief else task.text
        return await self._turn(run, [*earlier, replace(task, text=text)])
