"""Read the `input` and `instructions` of a request to the Responses API."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from runner.core.messages import Json, Message
from runner.core.secrets import redact
from runner.core.text import shorten
from runner.runtime.registry import ServedAgent
from runner.server.endpoints import field, invalid
from runner.server.openai_compat.messages import Prompt, prompt_in, split_system

# Instructions hold for one response. The tags let the next one find them in the stored history, and take them out.
_INSTRUCTIONS = re.compile(r"\A<instructions>\n.*?\n</instructions>\n*", re.DOTALL)


async def response_prompt(body: Json, agent: ServedAgent, earlier: Sequence[Message]) -> Prompt:
    """`earlier` is the conversation up to the previous response."""
    given = body.get("input")
    if not isinstance(given, str | list):
        raise invalid("'input' must be text, or a list of messages.")
    if earlier:
        earlier = [replace(earlier[0], text=_INSTRUCTIONS.sub("", earlier[0].text)), *earlier[1:]]
    earlier, kept = split_system(earlier)
    items = [{"role": "user", "content": given}] if isinstance(given, str) else given
    messages, system = await prompt_in(_chat_messages(items), agent, earlier)
    # A system message stays in the history, and clients send theirs again each time.
    parts = [kept] if system in kept else [kept, system]
    if (instructions := redact(field(body, "instructions", str, ""), agent.compiled.secrets)).strip():
        parts.insert(0, f"<instructions>\n{instructions}\n</instructions>")
    return Prompt(messages, "\n\n".join(filter(None, parts)))


def _chat_messages(items: list[Any]) -> list[Json]:
    """The items in the form of Chat Completions, where calls are part of the assistant's message."""
    messages: list[Json] = []
    for item in items:
        kind = field(item, "type", str, "message")
        if kind == "message":
            messages.append({"role": field(item, "role", str), "content": _content(item.get("content"))})
        elif kind == "function_call":
            if not messages or messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant"})
            messages[-1].setdefault("tool_calls", []).append({"id": field(item, "call_id", str), "function": item})
        elif kind == "function_call_output":
            call = field(item, "call_id", str)
            messages.append({"role": "tool", "tool_call_id": call, "content": _content(item.get("output"))})
        elif not _is_another_models_work(kind):
            raise invalid(
                f"'input' cannot hold an item of the type '{shorten(kind, 60)}'. "
                "Send whole messages, function calls and their outputs."
            )
    return messages


def _is_another_models_work(kind: str) -> bool:
    """Its reasoning, its hosted tools or an app's own items, which a chat keeps when its model is changed."""
    return kind == "reasoning" or kind.endswith("_call") or ":" in kind


def _content(content: Any) -> Any:
    return list(map(_part, content)) if isinstance(content, list) else content


def _part(part: Any) -> Any:
    match field(part, "type", str):
        case "input_text" | "output_text":
            return part | {"type": "text"}
        case "input_image":
            return {"type": "image_url", "image_url": {"url": field(part, "image_url", str, "")}}
        case "input_file":
            return {"type": "file", "file": part}
    return part
