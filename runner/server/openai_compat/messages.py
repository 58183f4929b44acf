"""Read the messages of a request, in the form of Chat Completions."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from runner.core.messages import NO_CAPTION, Message, ToolCall, ToolResult, unanswered_calls, with_results
from runner.core.secrets import redact
from runner.runtime.registry import ServedAgent
from runner.server.attachments import decoded
from runner.server.endpoints import field, invalid

_MAX_MESSAGES = 2000
# Some models refuse two messages of the user in a row.
_SYSTEM_REPLY = "(I will bear that in mind.)"
_DATA_URL = re.compile(r"data:[^,]{0,100};base64,")
_NOT_FETCHED = "Send a file as a data: URL in base64. This server fetches nothing, and keeps no uploads."


class Prompt(NamedTuple):
    # The last is the person's, or holds results of calls that were handed to the caller.
    messages: list[Message]
    # The client's system and developer messages.
    system: str


def system_exchange(system: str) -> list[Message]:
    """As a user's message it never outranks the file, and the guardrails see it.

    Standing alone, it is not taken for the question, which is searched for, remembered and shown to approvers.
    """
    return [Message("user", system), Message("assistant", _SYSTEM_REPLY)] if system else []


def split_system(messages: Sequence[Message]) -> Prompt:
    """Take a `system_exchange` off the front again."""
    has_system = len(messages) > 1 and messages[1].text == _SYSTEM_REPLY
    return Prompt(list(messages[2:]), messages[0].text) if has_system else Prompt(list(messages), "")


async def prompt_in(given: list[Any], agent: ServedAgent, earlier: Sequence[Message] = ()) -> Prompt:
    if len(given) > _MAX_MESSAGES:
        raise invalid(f"There are more messages than the limit of {_MAX_MESSAGES:,}.")
    messages, notes, last_role = list(earlier), [], None
    for at, one in enumerate(given, 1):
        role, (text, files) = field(one, "role", str), _content(one.get("content"), agent.compiled.secrets)
        open_calls = {call.id: call for call in unanswered_calls(messages)}
        if role in ("system", "developer"):
            notes.append(text)
            continue
        last_role = role
        if role == "tool":
            if (call := open_calls.get(field(one, "tool_call_id", str))) is None:
                raise invalid("A tool's result must answer a call in the assistant message before it.")
            messages = with_results(messages, [ToolResult(call.id, call.name, text)])
        elif open_calls:
            raise invalid("Each tool call needs its result before the conversation goes on.")
        elif role == "user":
            message = await agent.message(text, decoded(files))
            # A chat app that read a file itself sends an empty message, and the file's text elsewhere.
            is_captionless = not message.text.strip() and (files or notes or at < len(given))
            messages.append(replace(message, text=NO_CAPTION) if is_captionless else message)
        elif role != "assistant":
            raise invalid("A message's 'role' is system, developer, user, assistant or tool.")
        # A greeting that a client puts first is none of the agent's words, and some providers refuse it.
        elif messages and ((calls := tuple(map(_call, field(one, "tool_calls", list, [])))) or text.strip()):
            messages.append(Message("assistant", text, calls))
    if not (last_role and messages) or messages[-1].role == "assistant" or unanswered_calls(messages):
        raise invalid("The conversation must end with a user message, or with a result for each tool call.")
    return Prompt(messages, "\n\n".join(filter(str.strip, notes)))


def _content(content: Any, secrets: Collection[str]) -> tuple[str, list[tuple[str, str]]]:
    if content is None or isinstance(content, str):
        return redact(content or "", secrets), []
    texts, files = [], []
    for part in field({"content": content}, "content", list):
        kind = field(part, "type", str)
        if kind in ("text", "refusal"):
            texts.append(field(part, kind, str))
        elif kind in ("image_url", "file"):
            inner = field(part, kind, dict)
            data = field(inner, "url" if kind == "image_url" else "file_data", str, "")
            start = _DATA_URL.match(data)
            # A file, unlike an image, may also come as bare base64.
            if not start and not (kind == "file" and data):
                raise invalid(_NOT_FETCHED)
            name = field(inner, "filename", str, kind.removesuffix("_url"))
            files.append((name, data[start.end() :] if start else data))
        else:
            raise invalid("A part of a message is text, an image or a file.")
    return redact("\n".join(texts), secrets), files


def _call(call: Any) -> ToolCall:
    function = field(call, "function", dict)
    try:
        args = dict(json.loads(field(function, "arguments", str) or "{}").items())
    except (ValueError, AttributeError, RecursionError):
        raise invalid("The arguments of a tool call must be a JSON object.") from None
    return ToolCall(field(call, "id", str), field(function, "name", str), args)
