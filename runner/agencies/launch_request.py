"""The arguments of `launch_agency`: their schema, their typed form and their validation."""

import re
from collections.abc import Collection, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from runner.agencies.team import ROLE_RULE
from runner.core.messages import Json, ToolSpec
from runner.core.text import listing
from runner.definitions.seats import SEAT_NAME
from runner.engine.tool import ToolError

LAUNCH = "launch_agency"
# Put before a member's key in `Node.delegates`. No tool's name can start like this.
MEMBER = "member:"
_STRATEGIES = ["sequential", "parallel", "debate", "review-loop", "hierarchical", "graph"]
_MAX_GOAL, _DEFAULT_ROUNDS, _MAX_ROUNDS = 8000, 2, 3
_TEXT, _NAMES = {"type": "string"}, {"type": "array", "items": {"type": "string"}}


class LaunchRefused(ToolError):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"{code}: {message}")


class SeatRequest(NamedTuple):
    role: str
    instructions: str = ""
    tools: Sequence[str] = ()
    depends_on: Sequence[str] = ()
    agent_key: str = ""
    brief: str = ""


class LaunchRequest(NamedTuple):
    goal: str
    strategy: str
    seats: Sequence[SeatRequest]
    max_rounds: int = _DEFAULT_ROUNDS
    budget_usd: float | None = None
    max_tokens: int | None = None
    deadline_ms: int | None = None

    @classmethod
    def from_args(cls, args: Json) -> "LaunchRequest":
        seats = [SeatRequest(**_known(seat, SeatRequest._fields)) for seat in args["seats"]]
        return cls(**_known(args | {"seats": seats}, cls._fields))


def _known(args: Json, fields: Sequence[str]) -> Json:
    """The arguments that are among `fields`, renamed from camel case."""
    names = {re.sub("_(.)", lambda match: match[1].upper(), field): field for field in fields}
    return {names[name]: value for name, value in args.items() if name in names}


class LaunchOptions(NamedTuple):
    """What one agent can give a team."""

    max_seats: int
    tools: Collection[str]
    # Tools that it has and cannot pass on.
    withheld: Collection[str]
    # What each is for, by its key.
    members: Mapping[str, str]
    may_nest: bool

    def spec(self) -> ToolSpec:
        tools = [*self.tools, *([LAUNCH] if self.may_nest else [])]
        seat: Json = {
            "role": _TEXT | {"description": "A short name with no spaces."},
            "instructions": _TEXT,
            "tools": _NAMES | {"description": f"Any of: {', '.join(tools) or 'none'}."},
            "dependsOn": _NAMES | {"description": "For graph: the roles whose work it needs."},
        }
        if self.members:
            known = "; ".join(f"{key} ({about})" for key, about in self.members.items())
            seat["agentKey"] = _TEXT | {"description": f"An existing agent, in place of instructions: {known}"}
            seat["brief"] = _TEXT | {"description": "With agentKey: its part of the goal."}
        fields = {
            "goal": _TEXT | {"description": "The whole task. The team sees nothing of this conversation."},
            "strategy": _TEXT | {"enum": _STRATEGIES, "default": "sequential"},
            "seats": {
                "type": "array",
                "description": f"At most {self.max_seats}.",
                "items": {"type": "object", "properties": seat, "required": ["role"]},
            },
            "maxRounds": {"type": "integer", "description": f"For debate and review-loop: 1 to {_MAX_ROUNDS}."},
            "budgetUsd": {"type": "number"},
            "maxTokens": {"type": "integer"},
            "deadlineMs": {"type": "integer"},
        }
        about = "Put a temporary team to work on a goal that is too large for you alone, and get its answer."
        return ToolSpec(LAUNCH, about, {"type": "object", "properties": fields, "required": ["goal", "seats"]})

    def check(self, request: LaunchRequest) -> None:
        """Raises LaunchRefused unless this agent can give all that is asked for."""
        seats = request.seats
        if len(seats) > self.max_seats:
            raise LaunchRefused("too_many_seats", f"A team may have at most {self.max_seats}.")
        if fault := _broken_rule(request):
            raise LaunchRefused("invalid_arguments", fault)
        for seat in seats:
            self._check_seat(seat)
        keys = [seat.agent_key for seat in seats if seat.agent_key]
        if len(set(keys)) < len(keys):
            raise LaunchRefused("duplicate_member", "An existing agent can take only one seat.")

    def _check_seat(self, seat: SeatRequest) -> None:
        key = seat.agent_key
        if bool(key) == bool(seat.instructions.strip()) or (seat.tools if key else seat.brief):
            forms = "either instructions (and tools) or an agentKey (and a brief)"
            raise LaunchRefused("seat_form_unsupported", f"{seat.role} must have {forms}.")
        if key and str(key) not in self.members:
            raise LaunchRefused("unknown_member", f"The members are {listing(list(self.members) or ['none'])}.")
        for name in seat.tools:
            if name == LAUNCH and not self.may_nest:
                raise LaunchRefused("depth_exceeded", "This team may not launch teams of its own.")
            if name in self.withheld:
                raise LaunchRefused("tool_not_allowed", f"'{name}' cannot be passed on to a team.")
            if name not in (*self.tools, LAUNCH):
                raise LaunchRefused("unknown_tool", f"You have no tool called '{name}' to give.")


def _broken_rule(request: LaunchRequest) -> str | None:
    roles, strategy = [seat.role for seat in request.seats], request.strategy
    needs = {seat.role: seat.depends_on for seat in request.seats}
    amounts = [one for one in (request.budget_usd, request.max_tokens, request.deadline_ms) if one is not None]
    rules = {
        f"The goal has 1 to {_MAX_GOAL:,} characters.": 0 < len(request.goal.strip()) <= _MAX_GOAL,
        "A team needs a seat.": bool(roles),
        ROLE_RULE: all(map(SEAT_NAME.fullmatch, roles)),
        "Each role must be different.": len(needs) == len(roles),
        f"maxRounds is 1 to {_MAX_ROUNDS}.": 1 <= request.max_rounds <= _MAX_ROUNDS,
        "budgetUsd, maxTokens and deadlineMs must be above zero.": all(amount > 0 for amount in amounts),
        "A review-loop has two seats: a writer, then a reviewer.": strategy != "review-loop" or len(roles) == 2,
        "dependsOn is for the strategy graph.": strategy == "graph" or not any(needs.values()),
        "dependsOn must name roles of this team.": all(set(others) <= set(roles) for others in needs.values()),
    }
    try:
        TopologicalSorter(needs).prepare()
    except CycleError:
        rules["dependsOn goes round in a circle."] = False
    return next((rule for rule, holds in rules.items() if not holds), None)
