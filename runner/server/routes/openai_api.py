"""The agents as models of an OpenAI-compatible API."""

import json
import os
import time
from dataclasses import replace

from starlette.responses import JSONResponse, Response

from runner.core.events import Event
from runner.core.messages import Json, Message, exchanges
from runner.core.principal import Principal
from runner.core.results import Result
from runner.core.text import describe_writes
from runner.runtime import history
from runner.runtime.conversation import Conversation, Sent
from runner.server.auth import HttpError
from runner.server.endpoints import RouteCall, Routes, field
from runner.server.responses import EventStreamResponse, Write
from runner.server.routes.openai_requests import conversation_in, unused_settings
from runner.server.serializers import result_for
from runner.store.conversations import Exchange

routes = Routes()
_FINISH_REASONS = {
    "stopped": "length",
    "refused": "content_filter",
    "blocked": "content_filter",
    "toolCalls": "tool_calls",
}
_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


def error_object(refusal: HttpError) -> Json:
    kind = _TYPES.get(refusal.status, "server_error" if refusal.status >= 500 else "invalid_request_error")
    return {"error": {"message": str(refusal), "type": kind, "param": None, "code": refusal.code}}


def _model(name: str) -> Json:
    return {"id": name, "object": "model", "created": 0, "owned_by": "agentrun"}


@routes.add("GET", "/v1/models", "chat")
async def models(call: RouteCall) -> Json:
    return {"object": "list", "data": [_model(name) for name in sorted(await call.context.host.registry.newest())]}


@routes.add("GET", "/v1/models/{agent}", "chat")
async def model(call: RouteCall) -> Json:
    return _model((await call.agent()).path.stem)


@routes.add("POST", "/v1/responses", "chat")
async def responses(call: RouteCall) -> Json:
    """Point to Chat Completions, since OpenAI's own examples call this route first."""
    raise HttpError(
        404, "unknown_route", "This server has no Responses API. Use Chat Completions: /v1/chat/completions"
    )


@routes.add("POST", "/v1/chat/completions", "chat")
async def complete(call: RouteCall) -> Response:
    body, host, principal = await call.json(), call.context.host, call.principal
    agent = await call.agent(field(body, "model", str))
    unused, messages = unused_settings(body, agent), conversation_in(body, agent)
    chosen = field(body, "user", str, None) or field(body, "safety_identifier", str, "")
    conversation = host.conversation(agent, principal.named(chosen) if principal.kind == "owner" else principal)
    sent = _load_history(conversation, messages)
    is_streamed = field(body, "stream", bool, False)
    wants_usage = field(field(body, "stream_options", dict, {}), "include_usage", bool, False)
    head = {"id": f"chatcmpl-{os.urandom(12).hex()}", "created": int(time.time()), "model": body["model"]}
    if principal.kind != "owner":
        unused += [name for name in ("user", "safety_identifier") if body.get(name) not in (None, principal.id)]
    notes = {"unusedSettings": unused} if unused else {}

    def note(event: Event) -> None:
        if event.type == "notice":
            notes.setdefault("notices", []).append(event.data["message"])

    async def whole(write: Write) -> Response:
        result = _unless_failed(await host.send(conversation, sent, note, admission=call.admission))
        message = {"role": "assistant", "content": (result.text + _remark(result)) or None, "refusal": None}
        choice = {"index": 0, "message": message | _calls(result), "finish_reason": _finish_reason(result)}
        ending = {"usage": _usage(result), "agentrun": _details(result, principal) | notes}
        return JSONResponse(head | {"object": "chat.completion", "choices": [choice]} | ending)

    async def streamed(write: Write) -> None:
        frame, has_begun, gap = head | {"object": "chat.completion.chunk"}, False, ""

        def chunk(delta: Json, finish_reason: str | None = None, **more: Json) -> None:
            nonlocal has_begun
            delta, has_begun = delta if has_begun else {"role": "assistant"} | delta, True
            write(frame | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]} | more)

        def emit(event: Event) -> None:
            nonlocal gap
            note(event)
            if event.text:
                chunk({"content": gap + event.text})
                gap = ""
            elif event.type == "tool-call" and has_begun:
                # What the model said on its way to a tool stands apart from what follows.
                gap = "\n\n"

        try:
            result = _unless_failed(await host.send(conversation, sent, emit, admission=call.admission))
        except HttpError as refusal:
            if not has_begun:
                raise
            write(error_object(refusal))
            return
        if rest := result.text * (not has_begun) + _remark(result):
            chunk({"content": gap + rest})
        if calls := _calls(result):
            chunk({"tool_calls": [{"index": at} | one for at, one in enumerate(calls["tool_calls"])]})
        chunk({}, _finish_reason(result), agentrun=_details(result, principal) | notes)
        if wants_usage:
            write(frame | {"choices": [], "usage": _usage(result)})
        write("[DONE]")

    return EventStreamResponse(streamed if is_streamed else whole)


def _load_history(conversation: Conversation, messages: list[Message]) -> Sent:
    """Put the history that the caller sent into the conversation, and return the new message."""
    *earlier, last = messages
    past = exchanges([replace(one, is_unchecked=True) for one in earlier])
    limits = conversation.agent.compiled.definition.options["history"]
    too_old = history.to_drop(dict(enumerate(past[:-1])), past[-1], limits) if past and isinstance(limits, dict) else []
    for at, exchange in enumerate(past[len(too_old) :]):
        conversation.exchanges.update(Exchange(str(at), "", exchange), ())
    return last if last.role == "user" else {result.call_id: result.value for result in last.tool_results}


def _unless_failed(result: Result) -> Result:
    if result.status != "failed" or result.error is None:
        return result
    # Clients retry by themselves, which would repeat whatever the agent's tools have done.
    message = f"{result.error.message} {describe_writes(result.to_json())}".strip()
    raise HttpError(502, result.error.kind, message, {"x-should-retry": "false"})


def _finish_reason(result: Result) -> str:
    return _FINISH_REASONS.get(result.status, "stop")


def _remark(result: Result) -> str:
    """What follows an answer that is missing or not whole, since many clients show nothing but the text."""
    if result.status in ("completed", "toolCalls"):
        return ""
    writes = describe_writes(result.to_json())
    if result.status == "waiting":
        if writes:
            return f"{writes} The rest is waiting for a person's approval."
        return "This is waiting for a person's approval, and has not been done yet."
    if result.text:
        return writes and f"\n\n{writes}"
    reason = result.error.message if result.error else "The model declined to answer."
    return f"{reason} {writes}".strip()


def _calls(result: Result) -> Json:
    calls = [
        {"id": one["id"], "type": "function", "function": {"name": one["name"], "arguments": json.dumps(one["args"])}}
        for one in result.tool_calls
        if result.status == "toolCalls" and not one.keys() & {"result", "error"}
    ]
    return {"tool_calls": calls} if calls else {}


def _usage(result: Result) -> Json:
    usage = result.usage
    return {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.total_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cache_read_tokens},
    }


def _details(result: Result, principal: Principal) -> Json:
    return {name: value for name, value in result_for(principal, result.to_json()).items() if name != "text"}
