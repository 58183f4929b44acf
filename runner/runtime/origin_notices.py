"""What people are told of a scheduled or triggered run that has no whole answer."""

from runner.core.descriptions import describe_writes
from runner.core.messages import Json
from runner.core.origin import describe_origin
from runner.store.runs import NOT_STARTED, RunRecord

_OUTCOMES = {
    "waiting": "is waiting for a person's approval",
    "stopped": "was stopped by a limit before it had finished",
    "blocked": "was blocked, and has no answer",
    "refused": "was declined by the model",
}


def outcome_in_words(result: Json) -> str:
    kind = result.get("error", {}).get("kind")
    if kind == NOT_STARTED:
        return "could not start"
    if kind in ("rejected", "approvalTimeout"):
        return "was not approved, and has no answer"
    return _OUTCOMES.get(result["status"], "failed, and has no answer")


def details(result: Json) -> list[str]:
    """Why, and what to do. It may name hosts, tools and files, so it is for the owner and staff alone."""
    asked = [
        f"To decide, run:  agentrun approvals approve {one['id']}  (or reject)" for one in result.get("approvals", ())
    ]
    return list(filter(None, [result.get("error", {}).get("message"), describe_writes(result), *asked]))


def recipient_notice(name: str, run: RunRecord, *, with_text: bool = True) -> str:
    """For `deliverTo`, which may be a customer's address."""
    assert run.result
    kind = "scheduled" if run.input["origin"]["kind"] == "schedule" else "triggered"
    then = " The answer will follow here once that is decided." * (run.status == "waiting")
    text = run.result["text"].strip() if with_text and run.status in ("stopped", "refused") else ""
    return f"A {kind} run of {name} {outcome_in_words(run.result)} (run `{run.id}`).{then}\n\n{text}".strip()


def staff_notice(name: str, run: RunRecord) -> str:
    assert run.result
    origin = describe_origin(run.input["origin"]).replace("'", "`")
    headline = f"The run of {name} for the {origin} {outcome_in_words(run.result)}."
    return "\n\n".join([headline, *details(run.result), f"To see more, run:  `agentrun runs show {run.id}`"])
