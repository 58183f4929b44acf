"""Put together the teams that an agent asks for with `launch_agency`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from runner.agencies.agency import Agency
from runner.agencies.generated_agents import child_node, generated_agent
from runner.agencies.launch_request import LAUNCH, MEMBER, LaunchOptions
from runner.agencies.launcher import Launcher
from runner.agencies.model_pool import vendor_of
from runner.agencies.team import Candidate, Seat, TeamSpec
from runner.core.messages import Json, Message
from runner.core.results import Result
from runner.core.text import shorten
from runner.core.usage import Usage
from runner.definitions.options import Controls
from runner.engine.layers import Layer, wrap
from runner.engine.run import Run, Runnable
from runner.engine.tool import Tool
from runner.plugin.builder import Builder
from runner.plugin.declaration import Declaration, Offered
from runner.plugin.node import Chain
from runner.safety.approvals import AgentApproval
from runner.safety.builder import asks_before_seat, root_broker
from runner.safety.limits import Limits, remaining
from runner.tools.kinds import AGENT, declarations

_ROUNDS, _MANAGER_STEPS = 2, 10


class TeamLauncher:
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

    def tool(self, offered: Offered, depth: int = 1) -> Tool:
        """For an agent that has `offered`, whose teams are at `depth`."""
        usable = [(self._delegating.get(tool.spec.name, tool), entry) for tool, entry in offered if tool.execute]
        withheld = [tool.spec.name for tool, _ in offered if not tool.execute]
        offer = LaunchOptions(
            self._bounds["maxSeats"],
            [tool.spec.name for tool, _ in usable],
            [*withheld, *(one.name for one in declarations(self._parent.definition) if one.kind.is_server_tool)],
            {key: self._about(key) for key in self._nodes},
            may_nest=depth < self._bounds["maxDepth"],
        )
        return Launcher(
            self._bounds,
            offer,
            lambda args, limits: self._team(args, limits, usable, depth),
            remaining,
            self._is_priced,
        ).tool()

    def _about(self, key: str) -> str:
        definition = self._nodes[key].definition
        return definition.options.get("description") or shorten(definition.rendered_instructions, 200)

    def _is_priced(self) -> bool:
        nodes = (node for node in self._parent.walk() if node.models)
        return all(self._builder.model_for(node, None).cost(Usage(1, 1)) is not None for node in nodes)

    def _team(self, args: Json, limits: Json, offered: Offered, depth: int) -> Agency:
        builder, chain, node = self._builder, self._chain, self._chain[-1]
        assert node.models is not None
        options = node.definition.options.copy()
        options["maxRounds"] = args.get("maxRounds", _ROUNDS)
        spec = TeamSpec(
            [self._seat(seat, offered, depth) for seat in args["seats"]],
            options,
            lead=builder.loop(chain, [], system=lambda run: ""),
            manager=builder.loop(chain, [], max_steps=_MANAGER_STEPS, has_extra_tools=True, system=lambda run: ""),
        )
        layers = [Limits(cast(Controls, limits | {"onLimitReached": "stop"}), None), *builder.turn_layers(chain)]
        return Agency(spec, args["strategy"], node.models.main.choice.id, layers=layers)

    def _seat(self, seat: Json, offered: Offered, depth: int) -> Seat:
        role, named = seat["role"], seat.get("tools", ())
        if key := seat.get("agentKey"):
            layers = [AgentApproval(self._builder.shared(root_broker))] if asks_before_seat(role, self._chain) else []
            models, about = self._nodes[key].models, self._about(key)
            assert models is not None
            member = _Briefed(self._members[key], seat.get("brief", ""), layers)
            candidate = Candidate(member, models.main.choice.id, vendor_of(models.main.choice.id))
        else:
            tools = [(tool, entry) for tool, entry in offered if tool.spec.name in named]
            tools += [(self.tool(tools, depth + 1), self._entry)] if LAUNCH in named else []
            about = shorten(seat["instructions"], 600)
            candidate = generated_agent(self._builder, self._chain, role, seat["instructions"], tools)
        return Seat(role, about, {"": candidate}, list(dict.fromkeys(seat.get("dependsOn", ()))))


class _Briefed:
    """A member in a seat."""

    def __init__(self, member: Runnable, brief: str, layers: Sequence[Layer]) -> None:
        self._brief, self._turn = brief, wrap("turn", layers, member.run)

    async def run(self, run: Run, messages: Sequence[Message]) -> Result:
        *earlier, task = messages
        text = f"{task.text}\n\n# Your brief\n\n{self._brief}" if self._brief else task.text
        return await self._turn(run, [*earlier, replace(task, text=text)])
