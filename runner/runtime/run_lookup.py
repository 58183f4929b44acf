"""Look up what a run needs to go on: its record, its agent, a request for approval and a decision."""

from pathlib import Path
from typing import TYPE_CHECKING

from runner.core.approvals import FIXED, WITHDRAWN, ApprovalRequest, Decision
from runner.core.descriptions import describe_decision
from runner.core.errors import InputError
from runner.core.messages import Json
from runner.formats.json_schema import schema_errors
from runner.plugin.overrides import Overrides
from runner.runtime.live_agent import LiveAgent
from runner.runtime.turn import stored_variables
from runner.store.database import Database
from runner.store.runs import RunRecord, Runs

if TYPE_CHECKING:
    from runner.store.approvals import Approval

FINAL_STATUSES = ("completed", "refused", "blocked", "toolCalls")


class AlreadyDecided(InputError):
    """Another decision on the request came first."""


class RunTaken(InputError):
    """Another process or request is working on the run."""


async def find_run(store: Database, run_id: str) -> RunRecord:
    """The run whose id starts with `run_id`. Raises InputError unless there is exactly one."""
    found = await Runs(store).find(run_id) if run_id else []
    if len(found) != 1:
        raise InputError(f"{'More than one' if found else 'No'} run of this project has the id '{run_id}'.")
    return found[0]


async def find_undecided(store: Database, approval_id: str) -> "Approval":
    from runner.store.approvals import Approvals

    approval = await Approvals(store).find(approval_id)
    if approval is None:
        raise InputError(f"No approval of this project has the id '{approval_id}'.")
    if approval.decision is not None:
        raise already_decided(approval)
    return approval


def already_decided(approval: "Approval") -> AlreadyDecided:
    decided = approval.decision or {}
    ending = (
        "ran out of time" if "approved" not in decided else "was approved" if decided["approved"] else "was rejected"
    )
    ending = "was closed" if decided.get("via") == WITHDRAWN else ending
    return AlreadyDecided(
        f"The request {approval.request['id']} {ending} already, and can be decided only once. "
        + describe_decision(approval.to_json())
    )


def agent_of(record: RunRecord, root: Path, *, shows_cost: bool) -> LiveAgent:
    """Load the agent as the run had it. Raises DefinitionError if today's files do not load: their denials apply."""
    if record.input["programsTools"]:
        raise InputError("This run uses tools of the program that started it, so only that program can carry it on.")
    return LiveAgent(
        file_of(record, root), Overrides(record.input["model"], stored_variables(record.input), shows_cost)
    )


def file_of(record: RunRecord, root: Path) -> Path:
    """Where the run's agent is now. Raises InputError if it is gone."""
    moved, original = root / record.agent, Path(record.input["path"])
    # Projects may share a store, and a project may have moved.
    path = moved if moved.is_file() and ((root / ".agentrun").is_dir() or not original.is_file()) else original
    if not path.is_file():
        raise InputError(f"{record.agent} has been renamed or removed. Put the file back, or reject what is waiting.")
    return path


def decision_on(
    request: ApprovalRequest,
    approved: bool,
    reason: str = "",
    changes: Json | None = None,
    answer: str | None = None,
    fingerprint: str | None = None,
) -> Decision:
    """Build a decision. `changes` replace a tool's arguments; `answer` replaces an answer or adds to a task."""
    from runner.store.approvals import decision

    decided = decision(approved, reason, _modifications(request, changes, answer))
    return decided if fingerprint is None else decided | {"fingerprint": fingerprint}


def _modifications(request: ApprovalRequest, changes: Json | None, answer: str | None) -> Json:
    if (changes and request["type"] != "tool") or (answer is not None and request["type"] not in ("output", "agent")):
        raise InputError("Only a tool call has arguments to change, and only an answer can be given other words.")
    if not changes:
        return {} if answer is None else {"output" if request["type"] == "output" else "instructions": answer}
    details = request["details"]
    fields = details["parameters"].get("properties", {})
    for name in (name for name in changes if isinstance(fields.get(name), dict) and fields[name].get(FIXED)):
        if changes[name] != details["args"].get(name):
            raise InputError(f"'{name}' is fixed in the agent's file, so it cannot be changed. Approve or reject it.")
    if problems := schema_errors(details["args"] | changes, details["parameters"]):
        raise InputError(f"The changed arguments cannot be used: {'; '.join(problems)}.")
    return {"toolArgs": details["args"] | changes}
