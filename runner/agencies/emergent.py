"""`emergent`: the `spawn_specialist` tool, with which a manager adds agents to its team while it works."""

import asyncio
from dataclasses import replace

from runner.agencies.agency import STATE_ORIGIN
from runner.agencies.generated_agents import generated_agent
from runner.agencies.specialist_files import save_specialist
from runner.agencies.strategies import delegation_tool
from runner.agencies.team import ROLE_RULE, Candidate, Team
from runner.core.events import Event
from runner.core.messages import Json, ToolSpec
from runner.core.text import count, shorten
from runner.definitions.seats import SEAT_NAME
from runner.engine.halt import Halt
from runner.engine.run import Run
from runner.engine.tool import Tool, ToolError
from runner.plugin.builder import Builder
from runner.plugin.node import Chain
from runner.plugin.tool_declaration import Offered
from runner.safety.builder import root_broker
from runner.safety.judge import NoVerdict, judge

_RESERVED = ("spawn_specialist", "delegate_to_self", "final_answer", "plan")
_MAX_CHARACTERS = 8192
_FIELDS = {
    "role": {"type": "string", "description": "A short name with no spaces, such as tax_adviser."},
    "instructions": {"type": "string", "description": "What the specialist is, and how it should work."},
    "justification": {"type": "string", "description": "Why nobody on the team can do this."},
}
_VERDICT = {"reason": {"type": "string"}, "approved": {"type": "boolean"}}
_JUDGE = (
    "The manager of a team wants to add a specialist for a task. Approve it only if its instructions are clear, "
    "serve that task, and ask for nothing harmful or deceptive."
)


class SpecialistFactory:
    """Reviews and builds an agency's specialists. It serves many turns at once."""

    def __init__(self, builder: Builder, chain: Chain, tools: Offered) -> None:
        self._builder, self._chain, self.definition = builder, chain, chain[-1].definition
        self.settings = self.definition.options["emergent"]
        # What the calling program carries out cannot be reached from within a delegation.
        self._tools = [(tool, entry) for tool, entry in tools if tool.execute]
        if self.settings["judge"]:
            named = self.definition.written.get("emergent", "planner", "judgeModel")
            self._judge = builder.model_for(chain[-1], named and replace(named, value={"model": named}))

    def add_tools(self, team: Team, manager: Run) -> None:
        """Gives the manager `spawn_specialist`, and the specialists that it made in earlier turns."""
        specialists = _TurnSpecialists(self, team, manager)
        for message in team.messages:
            for role, instructions in (message.replay_for(STATE_ORIGIN) or {}).get("specialists", {}).items():
                # The file may have gained a seat of that name, or a lower cap, since.
                if not specialists.is_taken(role) and not specialists.is_full:
                    specialists.add(role, instructions)
        required = list(_FIELDS) if self.settings["planner"]["requireJustification"] else ["role", "instructions"]
        about = f"Add a specialist when nobody on the team fits. Then hand it tasks. Needs: {', '.join(required)}."
        # Nothing is `required`, so that what is missing is reported in the order of the other checks.
        spec = ToolSpec("spawn_specialist", about, {"type": "object", "properties": _FIELDS})
        manager.add_tool(Tool(spec, specialists.spawn, delegates=True))

    def build(self, role: str, instructions: str) -> Candidate:
        return generated_agent(self._builder, self._chain, role, instructions, self._tools, tools=self.definition.tools)

    async def ask_approver(self, run: Run, args: Json) -> str | None:
        """The approver's objection, if `beforeEmergent` asks for one and there is any."""
        if not any(one.definition.options["hitl"].get("approvals", {}).get("beforeEmergent") for one in self._chain):
            return None
        broker, action = root_broker(self._builder, self._chain), f"the new specialist {args['role']}"
        decided = await broker.decide(run, "emergent", action, "", {"args": args})
        if not decided["approved"]:
            return f"It was not approved. {decided['reason']}".strip()
        if decided["modifications"]:
            return "The approver asked for changes, and a specialist can only be approved as it is."
        return broker.veto(run, action, args)

    async def ask_judge(self, run: Run, subject: Json) -> str | None:
        """The judge's objection, if any."""
        try:
            verdict = await judge(run.branch("judge"), self._judge, _JUDGE, subject, _VERDICT)
        except NoVerdict as error:
            return f"The judge could not decide. {error}"
        return None if verdict["approved"] else f"The judge said no. {verdict['reason']}"


class _TurnSpecialists:
    """The specialists of one manager's turn."""

    def __init__(self, factory: SpecialistFactory, team: Team, manager: Run) -> None:
        self._factory, self._team, self._manager = factory, team, manager
        self._made: dict[str, str] = {}
        self._judge_calls, self._is_waiting, self._one_at_a_time = 0, False, asyncio.Lock()

    @property
    def is_full(self) -> bool:
        return len(self._made) >= self._factory.settings["planner"]["maxSpecialists"]

    def is_taken(self, role: str) -> bool:
        return role in self._team.seated or f"delegate_to_{role}" in self._manager.state.extra_tools

    def add(self, role: str, instructions: str) -> str:
        self._made[role] = instructions
        self._team.saved_state["specialists"] = self._made
        self._team.seated[role] = self._factory.build(role, instructions)
        tool = delegation_tool(self._team, role, shorten(instructions, 600))
        self._manager.add_tool(tool)
        return tool.spec.name

    async def spawn(self, run: Run, args: Json) -> str:
        # The other calls of this reply look their tools up first, as they must again when the run is replayed.
        await asyncio.sleep(0)
        async with self._one_at_a_time:
            # What becomes of an earlier request decides whether there is room for this one.
            if self._is_waiting:
                raise Halt("waiting")
            try:
                return await self._spawn(run, {"role": "", "instructions": "", "justification": ""} | args)
            except Halt:
                self._is_waiting = True
                raise

    async def _spawn(self, run: Run, args: Json) -> str:
        factory, planner, role = self._factory, self._factory.settings["planner"], args["role"]
        instructions = args["instructions"].strip()[:_MAX_CHARACTERS]
        if self.is_full:
            raise ToolError(f"Not made: the team may have only {count(planner['maxSpecialists'], 'specialist')}.")
        if planner["requireJustification"] and not args["justification"].strip():
            raise ToolError("Not made: give a justification.")
        if self.is_taken(role):
            raise ToolError(f"Not made: the team has a {role} already.")
        if objection := await factory.ask_approver(run, args):
            raise ToolError(f"Not made. {objection}")
        if not instructions:
            raise ToolError("Not made: the instructions are empty.")
        if not SEAT_NAME.fullmatch(role) or role in _RESERVED:
            raise ToolError(f"Not made: '{shorten(role, 60)}' cannot be a role. {ROLE_RULE}")
        if factory.settings["judge"]:
            if self._judge_calls >= planner.get("maxJudgeCalls", 2 * planner["maxSpecialists"]):
                raise ToolError("Not made: the judge has been asked as often as it may be.")
            self._judge_calls += 1
            if objection := await factory.ask_judge(
                run, args | {"instructions": instructions, "task": self._team.task}
            ):
                raise ToolError(f"Not made. {objection}")
        for limiter in run.limiters:
            limiter.count(run, "maxEmergentAgents")
        tool = self.add(role, instructions)
        run.emit(Event("emergent-forge", {"agentName": role, "instructions": instructions, "approved": True}))
        if factory.settings["tier"] != "session":
            await save_specialist(factory.definition, run, role, instructions)
        return f"{role} has joined the team. Give it work with {tool}."
