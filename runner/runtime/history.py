"""What of a conversation the model is shown."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from runner.core.approvals import NOT_YET_APPROVED
from runner.core.messages import Attachment, Message, close_open_calls, estimate_tokens
from runner.core.results import Result, WriteRecord
from runner.core.secrets import mask_args
from runner.core.text import shorten
from runner.definitions.options import History
from runner.store.conversations import Exchange

_INTERRUPTED = "(I was interrupted before I could answer.)"
_OUTCOMES = {
    "done": "It was done, so it must not be repeated",
    "failed": "It failed",
    "unknown": "It may or may not have taken effect, so it must not be repeated unchecked",
}
_MAX_DETAIL = 1000


def exchange_of(result: Result, sender: str, messages: Sequence[Message]) -> Exchange:
    """What the model is to know of a turn. A whole answer speaks for itself; any other needs its writes listed."""
    answered = {(one.call_id, one.name) for message in messages for one in message.tool_results}
    untold = [
        write
        for write in (result.writes if result.status != "completed" else ())
        if "agent" in write or (write["id"], write["name"]) not in answered or not write.keys() & {"result", "error"}
    ]
    if result.status == "waiting":
        messages = close_open_calls(messages, NOT_YET_APPROVED)
    if result.error and result.error.kind == "invalidRequest":
        # The provider would reject every later request for the same reason.
        messages = [_reduced(message) for message in messages]
    return Exchange(result.run_id, sender, messages, untold, result.status == "completed")


def with_masked_args(message: Message, masks: Mapping[str, str]) -> Message:
    calls = tuple(replace(call, args=mask_args(call.args, masks, is_args=True)) for call in message.tool_calls)
    if message.tool_results:
        results = tuple(replace(result, value=mask_args(result.value, masks)) for result in message.tool_results)
        return replace(message, tool_results=results)
    return message if calls == message.tool_calls else message.changed(tool_calls=calls)


def completed(exchange: Exchange) -> list[Message]:
    """Complete an exchange that was cut short, so that every provider accepts it, and say what it did."""
    messages = close_open_calls(exchange.messages, "Interrupted: this call was not finished.")
    if messages[-1].role == "tool" or (exchange.writes and messages[-1].role == "user"):
        messages.append(Message("assistant", _INTERRUPTED))
    if exchange.writes:
        lines = ["(This turn did not end in a whole answer, but these calls were made:", *map(_told, exchange.writes)]
        messages[-1] = Message("assistant", f"{messages[-1].text}\n\n" + "\n".join([*lines, ")"]))
    return messages


def _told(write: WriteRecord) -> str:
    def short(value: object) -> str:
        return shorten(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), _MAX_DETAIL)

    by = f", by {write['agent']}" if "agent" in write else ""
    reply = short(write.get("result", write.get("error", "")))
    return f"- {write['name']} {short(write['args'])}{by}. {_OUTCOMES[write['outcome']]}. {reply}".strip()


def _reduced(message: Message) -> Message:
    message = message.without_attachments()
    results = (
        replace(one, value=shorten(one.text, _MAX_DETAIL)) if len(one.text) > _MAX_DETAIL else one
        for one in message.tool_results
    )
    return replace(message, tool_results=tuple(results))


def to_drop(
    older: Mapping[int, Sequence[Message]], newest: Sequence[Message], limits: History, *, counts_files: bool = True
) -> list[int]:
    """The positions of the exchanges to leave out: several at a time, so that a provider's cache of the rest lasts."""
    positions, every = list(older), (*older.values(), newest)
    sizes = [sum(message.characters for message in exchange) for exchange in every]
    files = [sum(file.tokens for file in attachments_in(exchange)) if counts_files else 0 for exchange in every]
    droppable = len(sizes) - max(limits["minKeepSends"], 1)
    dropped = 0
    while dropped < droppable and estimate_tokens(sum(sizes[dropped:])) + sum(files[dropped:]) > limits["maxTokens"]:
        dropped = min(droppable, dropped + math.ceil(limits["evictChunkRatio"] * (len(sizes) - dropped)))
    return positions[:dropped]


def attachments_in(messages: Sequence[Message]) -> list[Attachment]:
    return [file for message in messages for file in message.files]
