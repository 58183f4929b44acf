"""Routes with which staff take a conversation over, write in it and hand it back."""

from runner.core.messages import Json
from runner.runtime.handover import Handover, staff_condition
from runner.server.auth import HttpError
from runner.server.endpoints import RouteCall, Routes, field, invalid, refuse_unknown_fields
from runner.store.handovers import Handovers

routes = Routes()
_CONVERSATION = "/api/conversations/{id}"
_MAX_CHARACTERS = 20_000


async def _handover(call: RouteCall) -> Handover:
    host = call.context.host
    await host.registry.newest()
    visible, parameters = staff_condition(host, call.principal)
    for conversation in await Handovers(host.store).select(f"id = ? AND {visible}", [call.part("id"), *parameters]):
        if agent := host.served(conversation.agent):
            return Handover(agent.compiled, conversation)
    raise HttpError(404, "not_found", "There is no such conversation, or it is private.")


async def _state(call: RouteCall) -> Json:
    conversation = await Handovers(call.context.host.store).find(call.part("id"))
    return {"state": conversation.state if conversation else "agent"}


@routes.add("POST", f"{_CONVERSATION}/messages", "review")
async def write(call: RouteCall) -> Json:
    body = await call.json()
    refuse_unknown_fields(body, "text", "id")
    text = field(body, "text", str).replace("\0", "").strip()
    if not 0 < len(text) <= _MAX_CHARACTERS:
        raise invalid(f"A message cannot be empty, or longer than {_MAX_CHARACTERS:,} characters.")
    await (await _handover(call)).write(call.principal, text, field(body, "id", str, ""))
    return await _state(call)


@routes.add("POST", f"{_CONVERSATION}/take-over", "review")
async def take_over(call: RouteCall) -> Json:
    await (await _handover(call)).take_over(call.principal)
    return await _state(call)


@routes.add("POST", f"{_CONVERSATION}/hand-back", "review")
async def hand_back(call: RouteCall) -> Json:
    await (await _handover(call)).hand_back(call.principal)
    return await _state(call)
