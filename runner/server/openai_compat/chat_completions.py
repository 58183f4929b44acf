"""The route of OpenAI's Chat Completions."""

import os
import time

from starlette.responses import JSONResponse, Response

from runner.core.messages import Json
from runner.server.auth import HttpError
from runner.server.endpoints import RouteCall, Routes, field
from runner.server.openai_compat.answer import Answer
from runner.server.openai_compat.errors import error_object
from runner.server.openai_compat.messages import prompt_in
from runner.server.openai_compat.settings import unused_settings
from runner.server.openai_compat.turn import ApiTurn
from runner.server.responses import EventStreamResponse, Write

routes = Routes()
_FINISH_REASONS = {
    "stopped": "length",
    "refused": "content_filter",
    "blocked": "content_filter",
    "toolCalls": "tool_calls",
}


@routes.add("POST", "/v1/chat/completions", "chat")
async def complete(call: RouteCall) -> Response:
    body = await call.json()
    agent = await call.agent(field(body, "model", str))
    unused = unused_settings(body, agent, ("messages", "response_format"), field(body, "response_format", dict, {}))
    turn, prompt = ApiTurn(call, body, agent, unused), await prompt_in(field(body, "messages", list), agent)
    wants_usage = field(field(body, "stream_options", dict, {}), "include_usage", bool, False)
    head = {"id": f"chatcmpl-{os.urandom(12).hex()}", "created": int(time.time()), "model": body["model"]}

    async def whole(write: Write) -> Response:
        answer = await turn.run(prompt)
        message: Json = {"role": "assistant", "content": answer.text, "refusal": None}
        if answer.calls:
            message |= {"content": answer.text or None, "tool_calls": _calls(answer)}
        choice = {"index": 0, "message": message, "finish_reason": _finish_reason(answer)}
        ending = {"usage": _usage(answer.usage), "agentrun": answer.details}
        return JSONResponse(head | {"object": "chat.completion", "choices": [choice]} | ending)

    async def streamed(write: Write) -> None:
        frame, has_begun = head | {"object": "chat.completion.chunk"}, False

        def chunk(delta: Json, finish_reason: str | None = None, **more: Json) -> None:
            nonlocal has_begun
            delta, has_begun = delta if has_begun else {"role": "assistant"} | delta, True
            write(frame | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]} | more)

        try:
            answer = await turn.run(prompt, lambda text: chunk({"content": text}))
        except HttpError as refusal:
            if not has_begun:
                raise
            write(error_object(refusal))
            return
        if answer.calls:
            chunk({"tool_calls": [{"index": at} | one for at, one in enumerate(_calls(answer))]})
        chunk({}, _finish_reason(answer), agentrun=answer.details)
        if wants_usage:
            write(frame | {"choices": [], "usage": _usage(answer.usage)})
        write("[DONE]")

    return EventStreamResponse(streamed if turn.is_streamed else whole)


def _finish_reason(answer: Answer) -> str:
    return _FINISH_REASONS.get(answer.status, "stop")


def _calls(answer: Answer) -> list[Json]:
    return [{"id": key, "type": "function", "function": function} for key, function in answer.calls.items()]


def _usage(usage: Json) -> Json:
    return {
        "prompt_tokens": usage["promptTokens"],
        "completion_tokens": usage["completionTokens"],
        "total_tokens": usage["totalTokens"],
        "prompt_tokens_details": {"cached_tokens": usage["cacheReadTokens"]},
    }
