"""Read a reply from Anthropic's Messages API."""

import json
from collections import defaultdict
from dataclasses import replace
from typing import Any

from runner.core.events import Emit
from runner.core.messages import Json, ToolCall
from runner.core.model import StopReason
from runner.core.usage import Usage, add_by_model
from runner.models.routes import Route
from runner.models.wire.adapter import Reader, Splitter, parse_call, without_none

_STOP_REASONS: dict[str, StopReason] = {
    "max_tokens": "maxTokens",
    "model_context_window_exceeded": "maxTokens",
    "pause_turn": "pauseTurn",
    "refusal": "refusal",
}
# The field of a delta that holds its text, which is also the field of the block that it adds to.
_DELTA_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "compaction_delta": "content",
    "input_json_delta": "partial_json",
}


class MessagesReader(Reader):
    def __init__(self, route: Route, emit: Emit, splitter: Splitter | None = None) -> None:
        super().__init__(route, emit, splitter)
        self._blocks: dict[int, Json] = {}
        self._pieces: defaultdict[int, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        self._open: set[int] = set()
        self._counts: Json = {}
        self._handed_over = False

    def on_event(self, event: Json) -> None:
        match event.get("type"):
            case "content_block_delta":
                self._on_delta(event["index"], event["delta"])
            case "content_block_start":
                block = self._blocks[event["index"]] = event["content_block"]
                self._open.add(event["index"])
                if block["type"] == "text":
                    self.emit_text(block.get("text", ""))
                elif block["type"] == "thinking":
                    self.emit_thinking(block.get("thinking", ""))
                elif block["type"] == "fallback":
                    self._hand_over(block["to"]["model"])
            case "content_block_stop":
                self._open.discard(event["index"])
            case "message_start":
                self._on_counts(event["message"].get("usage"))
            case "message_delta":
                self._on_counts(event.get("usage"))
                self._on_stop(event["delta"])
            case "message_stop":
                self.complete = self.closed = True
            case "error":
                self.fail(event)

    def _on_delta(self, index: int, delta: Json) -> None:
        if field := _DELTA_FIELDS.get(delta["type"]):
            piece = "" + (delta.get(field) or "")
            self._pieces[index][field].append(piece)
            if field == "text":
                self.emit_text(piece)
            elif field == "thinking":
                self.emit_thinking(piece)
            elif sealed := delta.get("encrypted_content"):
                self._blocks[index]["encrypted_content"] = sealed
        elif delta["type"] == "citations_delta":
            block = self._blocks[index]
            block["citations"] = [*(block.get("citations") or ()), delta["citation"]]

    def _on_counts(self, counts: Json | None) -> None:
        # Later counts are totals so far, so they replace earlier ones.
        self._counts |= without_none(counts or {})
        iterations = self._counts.get("iterations") or ()
        for iteration in iterations:
            if iteration.get("type") == "fallback_message":
                self._hand_over(iteration["model"])
        extra: dict[str, Usage] = {}
        for iteration in iterations:
            # The other kinds are in the totals already.
            if iteration.get("type") in ("advisor_message", "compaction"):
                model = self._id_of(iteration["model"]) if iteration.get("model") else self.model
                extra = add_by_model(extra, {model: _usage(iteration)})
        searches = int((self._counts.get("server_tool_use") or {}).get("web_search_requests") or 0)
        # The tokens of a model that declined are left out of the counts.
        self.usage = replace(_usage(self._counts), cost_is_floor=self._handed_over, web_searches=searches, extra=extra)

    def _hand_over(self, model: str) -> None:
        self.model, self._handed_over = self._id_of(model), True

    def _id_of(self, model: str) -> str:
        return self.route.provider.name + ":" + model

    def _on_stop(self, delta: Json) -> None:
        reason = delta.get("stop_reason")
        if reason == "schema_enforcement_failed":
            self.fail("The model could not keep to the required format.")
        self.stop_reason = _STOP_REASONS.get(reason or "", self.stop_reason)
        if details := delta.get("stop_details"):
            explanation = without_none({"explanation": details.get("explanation")})
            self.stop_details = {"category": details.get("category"), **explanation}

    def as_events(self, whole: Json) -> list[Json]:
        events: list[Json] = []
        for index, block in enumerate(whole["content"]):
            events.append({"type": "content_block_start", "index": index, "content_block": block})
            events.append({"type": "content_block_stop", "index": index})
        return [
            *events,
            {"type": "message_delta", "delta": whole, "usage": whole.get("usage")},
            {"type": "message_stop"},
        ]

    def _call(self, index: int) -> ToolCall:
        block = self._blocks[index]
        arguments = "".join(self._pieces[index]["partial_json"]) or json.dumps(block.get("input"))
        # A call that was cut off before its first argument would otherwise pass for one without arguments.
        cut = index in self._open and self.stop_reason == "maxTokens"
        return parse_call(block.get("id"), block.get("name", ""), "{" if cut else arguments)

    def _kept(self) -> list[int]:
        """When another model took over in mid-reply, the first one's thinking and calls no longer count."""
        handover = max((index for index, block in self._blocks.items() if block["type"] == "fallback"), default=-1)
        void = ("thinking", "redacted_thinking", "tool_use")
        answered = {block.get("tool_use_id") for block in self._blocks.values()}

        def stands(block: Json) -> bool:
            return block.get("id") in answered if block["type"].endswith("_tool_use") else block["type"] not in void

        return [index for index, block in self._blocks.items() if index > handover or stands(block)]

    def tool_calls(self) -> list[ToolCall]:
        return [self._call(index) for index in self._kept() if self._blocks[index]["type"] == "tool_use"]

    def replay(self) -> Any:
        if self.stop_reason == "refusal":
            return None
        blocks = []
        for index in self._kept():
            block = dict(self._blocks[index])
            for field, pieces in self._pieces[index].items():
                if field != "partial_json" and any(pieces):
                    block[field] = (block.get(field) or "") + "".join(pieces)
            if "input" in block:
                block["input"] = self._call(index).args
            empty_text = block["type"] == "text" and not block.get("text", "").strip()
            unsigned = block["type"] == "thinking" and not block.get("signature")
            if not (empty_text or unsigned):
                blocks.append(block)
        return blocks if any(block["type"] not in ("text", "tool_use") for block in blocks) else None


def _usage(counts: Json) -> Usage:
    read = int(counts.get("cache_read_input_tokens") or 0)
    written = int(counts.get("cache_creation_input_tokens") or 0)
    return Usage(
        int(counts.get("input_tokens") or 0) + read + written, int(counts.get("output_tokens") or 0), read, written
    )
