"""OpenAI's Chat Completions, and the many servers that imitate it."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from typing import Any

from runner.core.events import Emit
from runner.core.messages import Attachment, Json, Message, ToolCall, ToolSpec
from runner.core.model import Failure, Request, StopReason
from runner.core.usage import Usage
from runner.models import reasoning
from runner.models.routes import Route
from runner.models.strictness import is_strict
from runner.models.tool_images import with_images_apart
from runner.models.wire.adapter import Post, Reader, bearer, output_tokens, parse_call, schema_name, without_none

_STOP_REASONS: dict[str, StopReason] = {"length": "maxTokens", "model_length": "maxTokens", "content_filter": "refusal"}
# The addresses and models that have rejected `stream_options`, so that each is asked only once.
_without_stream_options: set[tuple[str, str]] = set()


def post(route: Route, request: Request) -> Post:
    messages: list[Json] = [{"role": "system", "content": request.system}] if request.system else []
    for message in with_images_apart(request.messages):
        if message.role == "user" and messages and messages[-1]["role"] == "tool" and route.provider.name == "mistral":
            # Mistral lets only the assistant follow a result.
            messages.append({"role": "assistant", "content": "I have the results."})
        messages += _messages(route, message)
        if request.tools and message.role == "assistant" and "reasoning_in_every_turn" in route.provider.quirks:
            # Even where it is empty, or another model spoke.
            messages[-1]["reasoning_content"] = _thoughts(route, message).get("reasoning_content", "")
    cap = "max_completion_tokens" if "max_completion_tokens" in route.provider.quirks else "max_tokens"
    body = {
        "model": route.model,
        "messages": messages,
        "stream": True,
        "stream_options": None if (route.base_url, route.model) in _without_stream_options else {"include_usage": True},
        "tools": [_tool(route, tool) for tool in request.tools] or None,
        "response_format": _response_format(route, request.output) if request.output else None,
        **_reasoning(route),
        "temperature": route.temperature,
        cap: route.output_cap,
    }
    return Post(f"{route.base_url}/chat/completions", bearer(route), without_none(body))


def amend_request(route: Route, request: Request, failure: Failure) -> Request | None:
    if failure.kind != "invalidRequest" or not re.search("stream_options|include_usage", failure.message):
        return None
    _without_stream_options.add((route.base_url, route.model))
    return request


def _reasoning(route: Route) -> Json:
    effort = reasoning.for_openai(route.info, route.settings)
    if effort == "none" and "thinking_switch" in route.provider.quirks:
        return {"thinking": {"type": "disabled"}}
    return {"reasoning_effort": effort}


def _strictness(route: Route, schema: Json) -> Json:
    able = route.info.structured_output and route.provider.name != "local"
    return {"strict": True} if able and is_strict(schema, for_openai=True) else {}


def _tool(route: Route, tool: ToolSpec) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", "function": function | _strictness(route, tool.parameters)}


def _response_format(route: Route, schema: Json) -> Json:
    named = {"name": schema_name(schema), "schema": schema}
    return {"type": "json_schema", "json_schema": named | _strictness(route, schema)}


def _attachment(file: Attachment) -> Json:
    if file.is_image:
        return {"type": "image_url", "image_url": {"url": file.data_url}}
    return {"type": "file", "file": {"filename": file.name, "file_data": file.data_url}}


def _messages(route: Route, message: Message) -> list[Json]:
    if message.role == "tool":
        return [
            {
                "role": "tool",
                "tool_call_id": _call_id(route, result.call_id),
                "content": f"Error: {result.text}" if result.is_error else result.text,
            }
            for result in message.tool_results
        ]
    if message.attachments:
        text = [{"type": "text", "text": message.text}] if message.text else []
        return [{"role": message.role, "content": [*map(_attachment, message.attachments), *text]}]
    if not message.tool_calls:
        return [{"role": message.role, "content": message.text}]
    calls = [
        {
            "id": _call_id(route, call.id),
            "type": "function",
            "function": {"name": call.name, "arguments": json.dumps(call.args, ensure_ascii=False)},
        }
        for call in message.tool_calls
    ]
    return [{"role": "assistant", "content": message.text or None, "tool_calls": calls, **_thoughts(route, message)}]


def _thoughts(route: Route, message: Message) -> Json:
    # The same model may have answered in Responses, whose items mean nothing here.
    return replay if isinstance(replay := message.replay_for(route.id), dict) else {}


def _call_id(route: Route, call_id: str) -> str:
    if "short_call_ids" in route.provider.quirks and not (len(call_id) == 9 and call_id.isalnum()):
        return hashlib.sha256(call_id.encode()).hexdigest()[:9]
    return call_id


@dataclass(eq=False, repr=False)
class _Call:
    """A tool call, as its fragments have arrived so far."""

    id: str | None = None
    name: str = ""
    arguments: list[str] = field(default_factory=list)


class ChatReader(Reader):
    def __init__(self, route: Route, emit: Emit) -> None:
        super().__init__(route, emit)
        self._calls: list[_Call] = []
        self._call_at: dict[int | None, _Call] = {}
        self._refusal: list[str] = []
        self._reasoning_content: list[str] = []
        self._reasoning_details: list[Json] = []

    def on_event(self, event: Json) -> None:
        if event.get("error"):
            self.fail(event)
        for choice in event.get("choices") or ():
            if choice.get("index"):
                continue
            if delta := choice.get("delta"):
                self._on_delta(delta)
            if finish := choice.get("finish_reason"):
                if finish == "error":
                    self.fail(choice.get("error") or {})
                self.complete = True
                if finish in _STOP_REASONS:
                    self.stop_reason = _STOP_REASONS[finish]
        if counts := event.get("usage") or ("x_groq" in event and (event["x_groq"] or {}).get("usage")):
            details = counts.get("prompt_tokens_details") or {}
            self.usage = Usage(
                int(counts.get("prompt_tokens") or 0),
                output_tokens(self.route, counts, "prompt_tokens", "completion_tokens"),
                int(details.get("cached_tokens") or counts.get("prompt_cache_hit_tokens") or 0),
                int(details.get("cache_write_tokens") or 0),
                self._charged(counts),
            )

    def _charged(self, counts: Json) -> float | None:
        # Other servers have a `cost` too, in units of their own.
        from_openrouter = self.route.provider.name == "openrouter" or self.route.host == "openrouter.ai"
        if not from_openrouter or not isinstance(counts.get("cost"), int | float):
            return None
        # With the customer's own key for the upstream provider, `cost` is only OpenRouter's fee.
        upstream = counts.get("is_byok") and (counts.get("cost_details") or {}).get("upstream_inference_cost")
        return float(counts["cost"] + (upstream or 0))

    def on_done(self) -> None:
        # Some servers never give a finish reason.
        self.complete = self.closed = True

    def _on_delta(self, delta: Json) -> None:
        content = delta.get("content")
        if type(content) is str and len(delta) == 1:
            self.emit_text(content)
            return
        if thought := delta.get("reasoning_content"):
            self._reasoning_content.append("" + thought)
        self.emit_thinking(thought or delta.get("reasoning") or "")
        if isinstance(content, list):
            for part in content:
                if part.get("type") == "thinking":
                    self.emit_thinking("".join(piece.get("text", "") for piece in part["thinking"]))
                else:
                    self.emit_text(part.get("text", ""))
        elif content:
            self.emit_text(content)
        if refusal := delta.get("refusal"):
            self._refusal.append(refusal)
            self.stop_reason = "refusal"
            self.stop_details = {"category": None, "explanation": "".join(self._refusal)}
        for detail in delta.get("reasoning_details") or ():
            self._on_reasoning_detail(detail)
        for fragment in delta.get("tool_calls") or ():
            self._on_call(fragment)

    def _on_reasoning_detail(self, detail: Json) -> None:
        last = self._reasoning_details[-1] if self._reasoning_details else {}
        if not last or "data" in detail or any(last.get(key) != detail.get(key) for key in ("type", "index")):
            self._reasoning_details.append(detail)
            return
        for key, value in detail.items():
            if key in ("text", "summary"):
                last[key] = (last.get(key) or "") + (value or "")
            elif value:
                last[key] = value

    def _on_call(self, fragment: Json) -> None:
        index, call_id, function = fragment.get("index"), fragment.get("id"), fragment.get("function") or {}
        call = self._call_at.get(index)
        # Some servers give every call the index 0, or none, so a new id also starts a new call.
        if call is None or (call_id and call.id and call_id != call.id):
            call = self._call_at[index] = _Call()
            self._calls.append(call)
        call.id = str(call_id) if call_id else call.id
        call.name = str(function.get("name") or call.name)
        if arguments := function.get("arguments"):
            call.arguments.append(arguments if isinstance(arguments, str) else json.dumps(arguments))

    def as_events(self, whole: Json) -> list[Json]:
        message = whole["choices"][0]["message"]
        calls = [call | {"index": index} for index, call in enumerate(message.get("tool_calls") or ())]
        finish = whole["choices"][0].get("finish_reason") or "stop"
        return [whole | {"choices": [{"delta": message | {"tool_calls": calls}, "finish_reason": finish}]}]

    def tool_calls(self) -> list[ToolCall]:
        ids = [call.id for call in self._calls]
        # Results are matched by id, so an id that a server gave twice is replaced.
        return [
            parse_call(call.id if ids.index(call.id) == position else None, call.name, "".join(call.arguments))
            for position, call in enumerate(self._calls)
        ]

    def replay(self) -> Any:
        # Servers that send these want them back, most of them only beside tool calls.
        is_wanted = self._calls or "reasoning_in_every_turn" in self.route.provider.quirks
        fields = {"reasoning_content": "".join(self._reasoning_content), "reasoning_details": self._reasoning_details}
        return {key: value for key, value in fields.items() if value and is_wanted}


reader = ChatReader
