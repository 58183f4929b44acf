"""How a run ended."""

from dataclasses import dataclass, field
from typing import Any, Literal, NotRequired, TypedDict

from runner.core.messages import Json, Message
from runner.core.model import Failure, StopReason
from runner.core.usage import Usage

Status = Literal["completed", "failed", "stopped", "refused", "blocked", "waiting", "toolCalls", "aborted"]


class AgentIdentity(TypedDict):
    """Which version of an agent's files a run used: `definition` in JSON output."""

    hash: str
    commit: str | None
    uncommitted: NotRequired[bool]


@dataclass(frozen=True)
class Result:
    """The outcome of one turn. Only the status `completed` means that `text` is a whole answer."""

    status: Status
    text: str
    stop_reason: StopReason
    model: str
    run_id: str
    usage: Usage
    # Each has id, name and args, then result or error. A call handed to the caller has neither.
    tool_calls: tuple[Json, ...] = ()
    agent_calls: tuple[Json, ...] = ()
    error: Failure | None = None
    stop_details: Json | None = None
    definition: Json = field(default_factory=dict)
    # The answer as data, when `output` describes it.
    parsed: Any = None
    # The passages that the model was given, and how far they bear the answer out.
    sources: tuple[Json, ...] = ()
    grounding: Json | None = None
    consensus: Json | None = None
    # For an agency: its strategy and, where they apply, seating, seats, quorum, chair and review.
    team: Json = field(default_factory=dict)
    # What a run with the status `waiting` is waiting for.
    approvals: tuple[Json, ...] = ()
    provenance_trail: Json | None = field(default=None, repr=False)
    # The conversation as it stands after this turn.
    messages: tuple[Message, ...] = field(default=(), repr=False)

    def to_json(self) -> Json:
        data: Json = {
            "status": self.status,
            "text": self.text,
            "stopReason": self.stop_reason,
            "model": self.model,
            "runId": self.run_id,
            "toolCalls": list(self.tool_calls),
            "usage": self.usage.to_json(),
            "definition": self.definition,
        }
        if self.error:
            data["error"] = {"kind": self.error.kind, "message": self.error.message}
        optional = {"stopDetails": self.stop_details, "parsed": self.parsed, "consensus": self.consensus}
        optional |= {"approvals": list(self.approvals) or None, "agentCalls": list(self.agent_calls) or None}
        optional |= {"sources": list(self.sources) or None, "grounding": self.grounding}
        optional |= {"provenanceTrail": self.provenance_trail}
        return data | self.team | {name: value for name, value in optional.items() if value is not None}
