"""Routes for requests for approval, and their decisions."""

import asyncio
from typing import Any

from runner.core.errors import InputError
from runner.core.events import ignore
from runner.core.messages import Json
from runner.runtime import run_lookup
from runner.server.auth import HttpError
from runner.server.endpoints import RouteCall, Routes, field, refuse_unknown_fields
from runner.store.approvals import TIMED_OUT, Approvals
from runner.store.runs import Runs

routes = Routes()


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
