"""A request for approval and the decision on it, as they are stored and sent."""

from typing import TypedDict

from runner.core.messages import Json


class ApprovalRequest(TypedDict):
    id: str
    runId: str
    # tool, output, agent, emergent or unknownOutcome. It says which keys `details` has.
    type: str
    agent: str
    action: str
    description: str
    details: Json


class Decision(TypedDict, total=False):
    """Either `timedOut` alone, or `approved`, `reason` and `modifications`. `by` is for a link or a channel."""

    approved: bool
    reason: str
    modifications: Json
    by: str
    via: str
    timedOut: bool
