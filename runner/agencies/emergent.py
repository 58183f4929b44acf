"""Specialists that a manager makes up while it works."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from runner.agencies.agency import STATE_ORIGIN
from runner.agencies.strategies import delegation_to
from runner.agencies.team import Candidate, Team
from runner.core.events import Event
from runner.core.messages import Json, ToolSpec
from runner.core.text import count, shorten
from runner.engine.halt import Halt
from runner.engine.run import Run
from runner.engine.tool import Tool, ToolError

ROLE = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,51}")
ROLE_RULE = "A role is a letter followed by up to 51 letters, digits, _ or -."
_RESERVED = ("spawn_specialist", "delegate_to_self", "final_answer", "plan")
_MAX_CHARACTERS = 8192
# Says why a specialist may not be made, or None.
Reviewer = Callable[[Run, Json], Awaitable[str | None]]


class SpecialistFactory(NamedTuple):
    """An agency's rules for making specialists."""

    # From a role and its instructions.
    build: Callable[[str, str], Candidate]
    max_specialists: int
    needs_justification: bool
    max_judge_calls: int
    approver: Reviewer | None
    judge: Reviewer | None
    keep: Callable[[Run, str, str], Awaitable[None]] | None

    async def equip(self, team: Team, manager: Run) -> None:
        specialists = _TurnSpecialists(self, team, manager)
        for message in team.messages:
            for role, instructions in (message.replay_for(STATE_ORIGIN) or {}).get("specialists", {}).items():
                # The file may have gained a seat of that name, or a lower cap, since.
                if not specialists.is_taken(role) and not specialists.is_full:
                    specialists.seat(role, instructions)
        fields = {
            "role": {"type": "string", "description": "A short name with no spaces, such as tax_adviser."},
            "instructions": {"type": "string", "description": "What the specialist is, and how it should work."},
            "justification": {"type": "string", "description": "Why nobody on the team can do this."},
        }
        required = list(fields) if self.needs_justification else ["role", "instructions"]
        about = f"Add a specialist when nobody on the team fits. Then hand it tasks. Needs: {', '.join(required)}."
        # Nothing is `required`, so that what is missing is reported in the order of the other checks.
        spec = ToolSpec("spawn_specialist", about, {"type": "object", "properties": fields})
        manager.extra_tools[spec.name] = Tool(spec, specialists.spawn, delegates=True)


class _TurnSpecialists:
    """The specialists of one manager's turn."""

    def __init__(self, factory: SpecialistFactory, team: Team, manager: Run) -> None:
        self._factory, self._team, self._manager = factory, team, manager
        self._made: dict[str, str] = {}
        self._judge_calls, self._is_waiting, self._one_at_a_time = 0, False, asyncio.Lock()

    @property
    def is_full(self) -> bool:
        return len(self._made) >= self._factory.max_specialists

    def is_taken(self, role: str) -> bool:
        return role in self._team.seated or f"delegate_to_{role}" in self._manager.extra_tools

    def seat(self, role: str, instructions: str) -> str:
        self._made[role] = instructions
        self._team.saved_state["specialists"] = self._made
        self._team.seated[role] = self._factory.build(role, instructions)
        tool = delegation_to(self._team, role, shorten(instructions, 600))
        self._manager.extra_tools[tool.spec.name] = tool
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
        factory, role = self._factory, args["role"]
        instructions = args["instructions"].strip()[:_MAX_CHARACTERS]
        if self.is_full:
            raise ToolError(f"Not made: the team may have only {count(factory.max_specialists, 'specialist')}.")
        if factory.needs_justification and not args["justification"].strip():
            raise ToolError("Not made: give a justification.")
        if self.is_taken(role):
            raise ToolError(f"Not made: the team has a {role} already.")
        if factory.approver and (objection := await factory.approver(run, args)):
            raise ToolError(f"Not made. {objection}")
        if not instructions:
            raise ToolError("Not made: the instructions are empty.")
        if not ROLE.fullmatch(role) or role in _RESERVED:
            raise ToolError(f"Not made: '{shorten(role, 60)}' cannot be a role. {ROLE_RULE}")
        if factory.judge:
            if self._judge_calls >= factory.max_judge_calls:
                raise ToolError("Not made: the judge has been asked as often as it may be.")
            self._judge_calls += 1
            if objection := await factory.judge(run, args | {"instructions": instructions, "task": self._team.task}):
                raise ToolError(f"Not made. {objection}")
        for limiter in run.limiters:
            limiter.count(run, "maxEmergentAgents")
        tool = self.seat(role, instructions)
        run.emit(Event("emergent-forge", {"agentName": role, "instructions": instructions, "approved": True}))
        if factory.keep:
            await factory.keep(run, role, instructions)
        return f"{role} has joined the team. Give it work with {tool}."
