"""The routes of OpenAI's Responses API."""

import os
import time
from pathlib import Path

from starlette.responses import JSONResponse, Response

from runner.core.messages import Json, Message
from runner.core.principal import Principal
from runner.runtime.registry import ServedAgent
from runner.server.auth import HttpError
from runner.server.endpoints import RouteCall, Routes, field, invalid
from runner.server.openai_compat.answer import answer_from
from runner.server.openai_compat.response_input import response_prompt
from runner.server.openai_compat.response_output import ResponseStream, new_response, with_answer
from runner.server.openai_compat.settings import unused_settings
from runner.server.openai_compat.stored_responses import find_response, messages_through, not_found, run_id_of
from runner.server.openai_compat.turn import ApiTurn
from runner.server.responses import EventStreamResponse, Write
from runner.store.runs import result_so_far

routes = Routes()
_USED = ("input", "instructions", "previous_response_id", "store", "text")
# Going on without these would answer another question than the one that was asked.
_REFUSED = {
    "conversation": "To carry a conversation on, give 'previous_response_id', or send its messages in 'input'.",
    "prompt": "An agent's prompt is in its file.",
}


@routes.add("POST", "/v1/responses", "chat")
async def create(call: RouteCall) -> Response:
    body = await call.json()
    agent = await call.agent(field(body, "model", str))
    for name, advice in _REFUSED.items():
        if body.get(name):
            raise invalid(f"'{name}' cannot be used here. {advice}")
    unused = unused_settings(body, agent, _USED, field(field(body, "text", dict, {}), "format", dict, {}))
    turn, previous = ApiTurn(call, body, agent, unused), field(body, "previous_response_id", str, "")
    earlier = await _history(call, agent, turn.principal, previous) if previous else []
    prompt = await response_prompt(body, agent, earlier)
    is_stored = field(body, "store", bool, True)
    response = new_response(f"resp_{os.urandom(24).hex()}", body["model"], time.time())
    response |= {"instructions": body.get("instructions"), "previous_response_id": previous or None, "store": is_stored}
    run_id = run_id_of(response["id"], call.principal) if is_stored else None

    async def whole(write: Write) -> Response:
        return JSONResponse(with_answer(response, await turn.run(prompt, run_id=run_id)))

    async def streamed(write: Write) -> None:
        stream = ResponseStream(write, response)
        try:
            stream.finish(await turn.run(prompt, stream.text, run_id))
        except HttpError as refusal:
            if not stream.has_begun:
                raise
            stream.fail(refusal)

    return EventStreamResponse(streamed if turn.is_streamed else whole, names_events=True)


async def _history(call: RouteCall, agent: ServedAgent, user: Principal, response_id: str) -> list[Message]:
    store = call.context.host.store
    run = await find_response(store, response_id, call.principal)
    if not run or (run.user, run.agent) != (user.stored_user, agent.compiled.definition.id):
        raise not_found("previous_response_not_found")
    return await messages_through(store, run)


@routes.add("GET", "/v1/responses/{id}", "chat")
async def retrieve(call: RouteCall) -> Json:
    """A response as it stands now, which is how a client learns the end of one that waited for approval."""
    store = call.context.host.store
    if not (run := await find_response(store, call.part("id"), call.principal)):
        raise not_found("not_found")
    response = new_response(call.part("id"), Path(run.agent).stem, run.started_at.timestamp())
    return with_answer(response, answer_from(await result_so_far(store, run), call.principal))
