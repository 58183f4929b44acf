"""Result, and the plain dicts that it holds. Their keys are those that --json prints."""

from dataclasses import field
from typing import Any, Literal, NotRequired, TypedDict

from runner.core.files import FileRecord
from runner.core.messages import Json, Message
from runner.core.model import Failure, StopReason
from runner.core.passages import SourceRecord
from runner.core.records import record
from runner.core.usage import Usage

Status = Literal["completed", "failed", "stopped", "refused", "blocked", "waiting", "toolCalls", "aborted"]


class AgentIdentity(TypedDict):
    """Which version of an agent's files a run used: `definition` in JSON output."""

    hash: str
    commit: str | None
    uncommitted: NotRequired[bool]


class ToolCallRecord(TypedDict):
    id: str
    name: str
    args: Json
    # A call that is left to the caller has neither.
    result: NotRequired[Any]
    error: NotRequired[Any]


class WriteRecord(ToolCallRecord):
    """A call, at any depth, of a tool that changes something or needs approval. It has at least been started."""

    outcome: Literal["done", "failed", "unknown"]
    # The seat or other agent that made it, unless that was the first one.
    agent: NotRequired[str]


class SeatOutcome(TypedDict):
    """What became of one seat of a graph or a sequence. A seat that the run never reached has none."""

    agent: str
    status: Status | Literal["skipped"]
    # Why it was skipped, or failed.
    reason: NotRequired[str]
    # With `forEach`: how many items it ran for, and the number, from 1, of each that failed.
    items: NotRequired[int]
    failedItems: NotRequired[list[int]]


class AgentCallRecord(TypedDict):
    agent: str
    # With `forEach`, a seat has a record for each item. They are counted from 1.
    item: NotRequired[int]
    input: str
    output: str
    status: Status
    model: str
    toolCalls: list[ToolCallRecord]
    usage: Json
    error: NotRequired[dict[str, str]]
    agentCalls: NotRequired[list["AgentCallRecord"]]
    path: NotRequired[list[SeatOutcome]]
    durationMs: int


class Consensus(TypedDict):
    agreement: str
    toolCallsMatch: bool
    textSimilarity: float
    details: list[str]
    models: list[str]
    usageByModel: dict[str, Json]


class TeamReport(TypedDict, total=False):
    strategy: str
    # For each seat that is filled from `modelPool`, the entry that it got.
    seating: dict[str, str | None]
    seats: list[dict[str, str]]
    quorum: dict[str, int]
    chair: dict[str, str]
    review: dict[str, int]


@record
class Result:
    """The outcome of one turn. Only the status `completed` means that `text` is a whole answer."""

    status: Status
    text: str
    stop_reason: StopReason
    model: str
    run_id: str
    usage: Usage
    tool_calls: tuple[ToolCallRecord, ...] = ()
    agent_calls: tuple[AgentCallRecord, ...] = ()
    error: Failure | None = None
    stop_details: Json | None = None
    definition: Json = field(default_factory=dict)
    # The answer as data, when `output` describes it.
    parsed: Any = None
    # The passages that the model was given, and how far they bear the answer out.
    sources: tuple[SourceRecord, ...] = ()
    grounding: Json | None = None
    consensus: Consensus | None = None
    team: TeamReport = field(default_factory=TeamReport)
    # What a run with the status `waiting` is waiting for.
    approvals: tuple[Json, ...] = ()
    provenance_trail: Json | None = field(default=None, repr=False)
    # The conversation as it stands after this turn.
    messages: tuple[Message, ...] = field(default=(), repr=False)
    writes: tuple[WriteRecord, ...] = ()
    # The positions in `sources` of those that the answer drew on.
    cited: tuple[int, ...] = ()
    # False when the agent's file says that whoever asks is not to see them.
    show_sources: bool = True
    # This turn asked for a person; staff have the conversation, so no model was asked; or nobody can come here.
    handover: Literal["requested", "stored", "unavailable"] | None = None
    # What the run made, at any depth, for the person who asked.
    files: tuple[FileRecord, ...] = ()
    path: tuple[SeatOutcome, ...] = ()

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
        optional = {
            "stopDetails": self.stop_details,
            "parsed": self.parsed,
            "consensus": self.consensus,
            "approvals": list(self.approvals) or None,
            "agentCalls": list(self.agent_calls) or None,
            "path": list(self.path) or None,
            "writes": list(self.writes) or None,
            "files": list(self.files) or None,
            "sources": list(self.sources) or None,
            "cited": list(self.cited) if self.sources else None,
            "showSources": None if self.show_sources else False,
            "grounding": self.grounding,
            "handover": self.handover,
            "provenanceTrail": self.provenance_trail,
        }
        if self.error:
            data["error"] = self.error.to_json()
        return {**data, **self.team} | {name: value for name, value in optional.items() if value is not None}


def listed_sources(result: Json) -> list[SourceRecord]:
    """The passages to list under an answer. A result that was stored without `cited` lists all that it had."""
    sources = result.get("sources", []) if result.get("showSources", True) else []
    return [sources[at] for at in result.get("cited", range(len(sources)))] if sources else []


def without_hidden_sources(result: Json) -> Json:
    """A result for someone other than the owner. The verdicts on its claims stay, without what they rest on."""
    if result.get("showSources", True):
        return result
    shown = {name: value for name, value in result.items() if name not in ("sources", "cited")}
    if grounding := result.get("grounding"):
        claims = [{name: one[name] for name in one if not name.startswith("source")} for one in grounding["claims"]]
        shown["grounding"] = grounding | {"claims": claims}
    return shown
