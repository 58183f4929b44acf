"""Makes a turn's input from what was sent and the conversation so far."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from runner.build.compiled_agent import CompiledAgent
from runner.core.errors import InputError
from runner.core.messages import NO_CAPTION, Message, ToolResult, unanswered_calls, with_results
from runner.core.principal import USER_VARIABLES
from runner.core.secrets import redact
from runner.runtime import history
from runner.runtime.conversation import MAX_MESSAGE_CHARACTERS, Conversation, Sent
from runner.runtime.turn import Turn


def checked_message(message: Sent) -> Message | Mapping[str, Any]:
    """Attached text has a limit of its own, which was applied as it was read."""
    sent = Message("user", message) if isinstance(message, str) else message
    if not isinstance(sent, Message | Mapping):
        raise TypeError(f"A message is text, not {type(sent).__name__}.")
    if isinstance(sent, Message):
        text = _text_of(sent).strip()
        if not text or len(text) - sum(len(file.quotation) for file in sent.quoted) > MAX_MESSAGE_CHARACTERS:
            raise InputError(f"A message cannot be empty, or longer than {MAX_MESSAGE_CHARACTERS:,} characters.")
    return sent


async def turn_for(
    conversation: Conversation, compiled: CompiledAgent, sent: Message | Mapping[str, Any], variables: Mapping[str, Any]
) -> Turn:
    principal, older = conversation.principal, await conversation.exchanges.read()
    if isinstance(sent, Message):
        continues, opening = [], [replace(sent, text=redact(_text_of(sent), compiled.secrets), quoted=())]
    else:
        continues = list(older)[-1:]
        opening = _with_callers_results(older.pop(continues[0]).messages if continues else [], sent)
    past, senders = [], []
    for exchange in older.values() if compiled.definition.options["history"] else ():
        messages = history.completed(exchange)
        if compiled.input_masks and messages[0].is_unchecked:
            messages = await compiled.input_masks.apply_to_exchange(messages)
        if messages:
            past.append(messages)
            senders.append(exchange.sender)
    vouched = principal.user_variables
    if principal.identity:
        # A server that was started with --var to try things out must not take one customer for another.
        variables = {**variables, **{name: vouched.get(name, "") for name in USER_VARIABLES if name in variables}}
    return Turn(past, opening, variables, continues, senders if principal.channel else (), vouched)


def _text_of(message: Message) -> str:
    return NO_CAPTION if message.attachments and not message.text.strip() else message.text


def _with_callers_results(exchange: Sequence[Message], results: Mapping[str, Any]) -> list[Message]:
    calls = unanswered_calls(exchange)
    if not calls or {call.id for call in calls} != set(results):
        raise InputError(f"Give a result for each call that is waiting, by its id: {[call.id for call in calls]}.")
    return with_results(exchange, [ToolResult(call.id, call.name, results[call.id]) for call in calls])
