"""Routes for approvals, runs and spend."""

import asyncio
import datetime
from typing import Any

from runner.core.errors import InputError
from runner.core.events import ignore
from runner.core.messages import Json
from runner.models.costs import priced
from runner.runtime import run_lookup
from runner.server.auth import HttpError
from runner.server.endpoints import RouteCall, Routes, field, refuse_unknown_fields
from runner.server.serializers import result_for
from runner.store.approvals import TIMED_OUT, Approvals
from runner.store.runs import RunRecord, Runs
from runner.store.usage import sums_since

routes = Routes()
_MAX_RUNS = 100
_DAYS = 30


@routes.add("GET", "/api/approvals", "approve")
async def waiting(call: RouteCall) -> list[Any]:
    store, requests = call.context.host.store, []
    for approval in await Approvals(store).pending():
        for run in await Runs(store).find(approval.request["runId"]):
            requests.append(approval.to_json() | {"user": run.user, "file": run.agent})
    return requests


@routes.add("POST", "/api/approvals/{id}", "approve")
async def decide(call: RouteCall) -> Json:
    host, body = call.context.host, await call.json()
    refuse_unknown_fields(body, "approved", "reason", "args", "answer")
    approved, reason = field(body, "approved", bool), field(body, "reason", str, "")
    try:
        approval = await run_lookup.find_undecided(host.store, call.part("id"))
    except InputError as error:
        is_known = await Approvals(host.store).find(call.part("id"))
        raise HttpError(409 if is_known else 404, "already_decided" if is_known else "not_found", str(error)) from None
    changes, answer = field(body, "args", dict, None), field(body, "answer", str, None)
    decided = run_lookup.decision_on(approval.request, approved, reason, changes, answer)
    conversation = await host.conversation_of(approval)
    # The decision stands once it is made, so the run goes on even if the approver leaves.
    result = await asyncio.shield(host.decide(call.principal, conversation, approval, decided, ignore, call.admission))
    stands = await Approvals(host.store).find(call.part("id"))
    if stands and stands.decision == TIMED_OUT:
        raise HttpError(
            409, "already_decided", "The time for this decision had run out, so hitl.onTimeout was applied."
        )
    if conversation.principal.id == call.principal.id:
        return result.to_json()
    return {"runId": result.run_id, "status": result.status}


def _summary(run: RunRecord) -> Json:
    result = run.result or {}
    return {
        "runId": run.id,
        "agent": run.agent,
        "user": run.user,
        "status": run.shown_status,
        "startedAt": run.started_at.isoformat(timespec="seconds"),
        "definition": run.definition,
        **{name: result[name] for name in ("model", "usage") if name in result},
    }


@routes.add("GET", "/api/runs", "any")
async def runs(call: RouteCall) -> list[Any]:
    """List the latest runs. The owner sees that others' runs took place, but not their words."""
    principal = call.principal
    found = await Runs(call.context.host.store).latest(_MAX_RUNS, None if principal.kind == "owner" else principal.id)
    own = {run.id: {"message": run.input["message"]} for run in found if run.principal.id == principal.id}
    return [_summary(run) | own.get(run.id, {}) for run in found]


@routes.add("GET", "/api/runs/{id}", "chat")
async def one_run(call: RouteCall) -> Json:
    """One run's result, which is how a program learns the end of a run that waited for approval."""
    principal = call.principal
    if principal.kind == "owner":
        principal = principal.named(call.request.query_params.get("user"))
    for run in await Runs(call.context.host.store).find(call.part("id")):
        if (run.id, run.principal.id) == (call.part("id"), principal.id):
            return result_for(principal, run.result or {}) | _summary(run)
    raise HttpError(404, "not_found", "You have no run with that id.")


@routes.add("GET", "/api/usage", "any")
async def usage(call: RouteCall) -> Json:
    since = (datetime.date.today() - datetime.timedelta(_DAYS - 1)).isoformat()
    rows = [
        {"day": one.day, "agent": one.agent, "user": one.user, "model": one.model, "calls": one.calls}
        | priced(one.model, one.usage, one.calls).to_json()
        for one in await sums_since(call.context.host.store, since)
        if call.principal.kind == "owner" or one.user == call.principal.id
    ]
    return {"since": since, "days": _DAYS, "rows": rows}
