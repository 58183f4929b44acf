"""Turns a run's log into spans, in OpenTelemetry's conventions for generative AI."""

import hashlib
import json
import os
from dataclasses import dataclass, field

from runner.core.events import RunLogEntry
from runner.core.messages import Json

_PROVIDERS = {
    "azure": "azure.ai.openai",
    "bedrock": "aws.bedrock",
    "bedrock-converse": "aws.bedrock",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "openai-responses": "openai",
    "vertex": "gcp.vertex_ai",
    "xai": "x_ai",
}
_FINISH_REASONS = {"endTurn": "stop", "toolCalls": "tool_call", "maxTokens": "length", "refusal": "content_filter"}
# What a span's events may say without quoting anyone.
_PLAIN = ("guardrailId", "on", "passed", "action", "id", "approved", "metric", "value", "limit", "from", "to")


def trace_id_of(run_id: str) -> bytes:
    """Derived from the run's id, so that a resumed run adds to the trace that it began."""
    return hashlib.sha256(run_id.encode()).digest()[:16]


@dataclass
class Span:
    name: str
    parent: "Span | None"
    start: float
    attributes: Json
    end: float | None = None
    is_client: bool = False
    # False while a resumed run has only replayed it.
    has_new_entries: bool = False
    events: list[tuple[float, str, Json]] = field(default_factory=list)
    id: bytes = field(default_factory=lambda: os.urandom(8))


class SpanRecorder:
    def __init__(self, about_run: Json, main_model: str, *, with_content: bool) -> None:
        self._about_run, self._with_content = about_run, with_content
        self._provider = _provider_of(main_model)
        self._all: list[Span] = []
        self._by_path: dict[str, Span] = {}

    def __call__(self, entry: RunLogEntry) -> None:
        kind, data, path = entry.kind, entry.data, entry.path
        span = self._around(path)
        if kind == "agentStart":
            named = {"gen_ai.agent.name": data["agent"], "gen_ai.provider.name": self._provider}
            span = self._by_path[path] = self._open("invoke_agent", data["agent"], entry.at, span, named)
            self._content(span, "gen_ai.input.messages", [_message({"role": "user", "text": data["input"]})])
        elif kind == "toolCall":
            named = {"gen_ai.tool.name": data["toolName"], "gen_ai.tool.call.id": data["callId"]}
            span = self._by_path[path] = self._open("execute_tool", data["toolName"], entry.at, span, named)
            span.attributes["gen_ai.tool.type"] = "function"
            self._content(span, "gen_ai.tool.call.arguments", data["args"])
        elif kind == "modelCall":
            span = self._model_call(entry, span)
        elif span:
            self._within(span, entry)
        while span and entry.is_new:
            span.has_new_entries, span = True, span.parent

    def finished(self, now: float) -> list[Span]:
        spans = [span for span in self._all if span.has_new_entries]
        for span in reversed(spans):
            span.end = span.end or now
            # A second opinion may outlast the answer that it is about.
            if span.parent and span.parent.end:
                span.parent.end = max(span.parent.end, span.end)
        return spans

    def _around(self, path: str) -> Span | None:
        while path and path not in self._by_path:
            path = path[: path[:-1].rfind("/") + 1]
        return self._by_path.get(path)

    def _open(self, operation: str, subject: str, at: float, parent: Span | None, attributes: Json) -> Span:
        attributes = {"gen_ai.operation.name": operation} | attributes | ({} if parent else self._about_run)
        self._all.append(Span(f"{operation} {subject}", parent, max(at, parent.start if parent else 0), attributes))
        return self._all[-1]

    def _within(self, span: Span, entry: RunLogEntry) -> None:
        kind, data = entry.kind, entry.data
        if kind == "toolResult":
            span.end = entry.at
            span.attributes |= {"error.type": "tool_error"} if "error" in data else {}
            self._content(span, "gen_ai.tool.call.result", data.get("result", data.get("error")))
        elif kind in ("agentEnd", "finalOutput"):
            span.end, span.attributes["agentrun.status"] = entry.at, data["status"]
            answer = _message({"role": "assistant", "text": data.get("output", data.get("text"))})
            reason = "stop" if data["status"] == "completed" else data["status"]
            self._content(span, "gen_ai.output.messages", [answer | {"finish_reason": reason}])
        elif kind == "error":
            span.attributes["error.type"] = data["error"]["kind"]
        elif entry.is_new:
            span.events.append((entry.at, f"agentrun.{kind}", {n: data[n] for n in _PLAIN if n in data}))

    def _model_call(self, entry: RunLogEntry, parent: Span | None) -> Span:
        data, usage = entry.data, entry.usage
        asked = _name_of(data.get("askedModel") or data["model"])
        attributes = {
            "gen_ai.provider.name": _provider_of(data["model"]),
            "gen_ai.request.model": asked,
            "gen_ai.response.model": _name_of(data["model"]),
            "agentrun.purpose": data["purpose"],
            "error.type": data.get("error", {}).get("kind"),
        }
        reason = _FINISH_REASONS.get(data.get("stopReason", ""), data.get("stopReason"))
        if reason:
            attributes["gen_ai.response.finish_reasons"] = [reason]
        if usage:
            attributes |= {
                "gen_ai.usage.input_tokens": usage.prompt_tokens,
                "gen_ai.usage.output_tokens": usage.completion_tokens if reason else None,
                "gen_ai.usage.cache_read.input_tokens": usage.cache_read_tokens or None,
                "gen_ai.usage.cache_creation.input_tokens": usage.cache_write_tokens or None,
                "agentrun.cost_usd": usage.cost_usd,
            }
        operation = "embeddings" if data["purpose"] == "embedding" else "chat"
        span = self._open(operation, asked, entry.at - data["durationMs"] / 1000, parent, attributes)
        span.end, span.is_client = max(entry.at, span.start), True
        if self._with_content and entry.content:
            said = entry.content()
            self._content(span, "gen_ai.system_instructions", [{"type": "text", "content": said["system"]}])
            self._content(span, "gen_ai.input.messages", [_message(message) for message in said["messages"]])
            self._content(span, "gen_ai.output.messages", [_message(said["reply"]) | {"finish_reason": reason}])
        return span

    def _content(self, span: Span, name: str, value: object) -> None:
        if self._with_content:
            span.attributes[name] = json.dumps(value, ensure_ascii=False)


def _provider_of(model: str) -> str:
    provider = model.partition(":")[0]
    return _PROVIDERS.get(provider, provider)


def _name_of(model: str) -> str:
    return model.partition(":")[2] or model


def _message(message: Json) -> Json:
    parts = [{"type": "text", "content": message["text"]}] if message["text"] else []
    for call in message.get("tool_calls", ()):
        parts.append({"type": "tool_call", "id": call["id"], "name": call["name"], "arguments": call["args"]})
    for result in message.get("tool_results", ()):
        parts.append({"type": "tool_call_response", "id": result["call_id"], "response": result["value"]})
    return {"role": message["role"], "parts": parts}
