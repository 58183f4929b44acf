"""What of a conversation the model is shown, and what is kept."""

import math
from collections.abc import Mapping

from runner.core.messages import Message, close_open_calls, estimate_tokens
from runner.definitions.options import History
from runner.store.conversations import Exchange


def completed(exchange: Exchange) -> list[Message]:
    """Complete an exchange that was cut short, so that every provider accepts it."""
    messages = close_open_calls(exchange, "Interrupted: this call was not finished.")
    if messages[-1].role == "tool":
        messages.append(Message("assistant", "(I was interrupted before I could answer.)"))
    return messages


def to_drop(older: Mapping[int, Exchange], newest: Exchange, limits: History) -> list[int]:
    """The positions of the exchanges to drop: several at a time, so that a provider's cache of the rest lasts."""
    positions = list(older)
    sizes = [sum(message.characters for message in exchange) for exchange in (*older.values(), newest)]
    droppable = len(sizes) - max(limits["minKeepSends"], 1)
    dropped = 0
    while dropped < droppable and estimate_tokens(sum(sizes[dropped:])) > limits["maxTokens"]:
        dropped = min(droppable, dropped + math.ceil(limits["evictChunkRatio"] * (len(sizes) - dropped)))
    return positions[:dropped]
