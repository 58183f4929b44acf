"""What a model may ask of `launch_agency`."""

from collections.abc import Collection, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from runner.agencies.emergent import ROLE, ROLE_RULE
from runner.core.messages import Json, ToolSpec
from runner.core.text import listing
from runner.engine.tool import ToolError

LAUNCH = "launch_agency"
# Put before a member's key in `Node.delegates`. No tool's name can start like this.
MEMBER = "member:"
_STRATEGIES = ["sequential", "parallel", "debate", "review-loop", "hierarchical", "graph"]
_MAX_GOAL, _MAX_ROUNDS = 8000, 3
_TEXT, _NAMES = {"type": "string"}, {"type": "array", "items": {"type": "string"}}


class LaunchRefused(ToolError):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"{code}: {message}")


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

    def check(self, args: Json) -> None:
        """Raises Refusal."""
        seats = args["seats"]
        if len(seats) > self.max_seats:
            raise LaunchRefused("too_many_seats", f"A team may have at most {self.max_seats}.")
        if fault := _fault_in(args):
            raise LaunchRefused("invalid_arguments", fault)
        for seat in seats:
            self._check_seat(seat)
        keys = [seat["agentKey"] for seat in seats if seat.get("agentKey")]
        if len(set(keys)) < len(keys):
            raise LaunchRefused("duplicate_member", "An existing agent can take only one seat.")

    def _check_seat(self, seat: Json) -> None:
        key = seat.get("agentKey")
        if bool(key) == bool(seat.get("instructions", "").strip()) or seat.get("tools" if key else "brief"):
            forms = "either instructions (and tools) or an agentKey (and a brief)"
            raise LaunchRefused("seat_form_unsupported", f"{seat['role']} must have {forms}.")
        if key and str(key) not in self.members:
            raise LaunchRefused("unknown_member", f"The members are {listing(list(self.members) or ['none'])}.")
        for name in seat.get("tools", ()):
            if name == LAUNCH and not self.may_nest:
                raise LaunchRefused("depth_exceeded", "This team may not launch teams of its own.")
            if name in self.withheld:
                raise LaunchRefused("tool_not_allowed", f"'{name}' cannot be passed on to a team.")
            if name not in (*self.tools, LAUNCH):
                raise LaunchRefused("unknown_tool", f"You have no tool called '{name}' to give.")


def _fault_in(args: Json) -> str | None:
    roles = [seat["role"] for seat in args["seats"]]
    needs = {seat["role"]: seat.get("dependsOn", []) for seat in args["seats"]}
    amounts = [args.get(name, 1) for name in ("budgetUsd", "maxTokens", "deadlineMs")]
    rules = {
        f"The goal has 1 to {_MAX_GOAL:,} characters.": 0 < len(args["goal"].strip()) <= _MAX_GOAL,
        "A team needs a seat.": bool(roles),
        ROLE_RULE: all(map(ROLE.fullmatch, roles)),
        "Each role must be different.": len(needs) == len(roles),
        f"maxRounds is 1 to {_MAX_ROUNDS}.": 1 <= args.get("maxRounds", 1) <= _MAX_ROUNDS,
        "budgetUsd, maxTokens and deadlineMs must be above zero.": all(amount > 0 for amount in amounts),
        "A review-loop has two seats: a writer, then a reviewer.": args["strategy"] != "review-loop" or len(roles) == 2,
        "dependsOn is for the strategy graph.": args["strategy"] == "graph" or not any(needs.values()),
        "dependsOn must name roles of this team.": all(set(others) <= set(roles) for others in needs.values()),
    }
    try:
        TopologicalSorter(needs).prepare()
    except CycleError:
        rules["dependsOn goes round in a circle."] = False
    return next((rule for rule, holds in rules.items() if not holds), None)
