"""Tokens and money spent."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from contextvars import ContextVar
from dataclasses import field
from typing import NamedTuple

from runner.core.messages import Json
from runner.core.records import record
from runner.core.serialization import stored_as


@stored_as(
    v1="prompt_tokens completion_tokens cache_read_tokens cache_write_tokens cost_usd cost_is_floor web_searches extra"
)
@record
class Usage:
    """Tokens and cost. Prompt tokens include cached ones, completion tokens reasoning. An unknown cost is None."""

    prompt_tokens: int = 0
    completion_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost_usd: float | None = None
    # Some of the tokens had no known price, so the true cost is at least `cost_usd`.
    cost_is_floor: bool = False
    web_searches: int = 0
    # What the provider spent on the side, such as on an advisor, by model. It is in the cost, and not in the counts.
    extra: dict[str, "Usage"] = field(default_factory=dict)

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def __add__(self, other: "Usage") -> "Usage":
        costs = [part.cost_usd for part in (self, other) if part.cost_usd is not None]
        unpriced = any(part.cost_is_floor or (part.cost_usd is None and part.total_tokens) for part in (self, other))
        # Free tokens plus unpriced ones are not free.
        cost = sum(costs) if costs and (any(costs) or not unpriced) else None
        return Usage(
            self.prompt_tokens + other.prompt_tokens,
            self.completion_tokens + other.completion_tokens,
            self.cache_read_tokens + other.cache_read_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
            cost,
            cost_is_floor=unpriced and cost is not None,
            web_searches=self.web_searches + other.web_searches,
            extra=add_by_model(self.extra, other.extra),
        )

    @classmethod
    def from_json(cls, stored: Json) -> "Usage":
        extra: Json = {"extra": {model: cls.from_json(usage) for model, usage in stored["extra"].items()}}
        return cls(**stored | extra)

    def to_json(self) -> Json:
        data: Json = {
            "promptTokens": self.prompt_tokens,
            "completionTokens": self.completion_tokens,
            "totalTokens": self.total_tokens,
            "cacheReadTokens": self.cache_read_tokens,
        }
        if self.cost_usd is not None:
            data["costUSD"] = round(self.cost_usd, 10)
        if self.cost_is_floor:
            data["costIsFloor"] = True
        if self.extra:
            data["extraByModel"] = {model: usage.to_json() for model, usage in self.extra.items()}
        return data

    def to_log(self) -> Json:
        """The public form, with the other counts that a price depends on."""
        searches = {"webSearches": self.web_searches} if self.web_searches else {}
        extra = {"extraByModel": {model: usage.to_log() for model, usage in self.extra.items()}} if self.extra else {}
        return self.to_json() | {"cacheWriteTokens": self.cache_write_tokens} | searches | extra


class Quote(NamedTuple):
    """What a call may cost, in dollars, before it is made."""

    model: str
    # What is sent, which is paid for however short the reply is.
    least: Usage
    most: float
    # Stands for `most` until the model has been seen to bill as expected.
    untried: float
    per_completion_token: float = 0
    # The other models that may end up answering.
    fallbacks: tuple[str, ...] = ()


Meter = Callable[[str, Quote], AbstractAsyncContextManager[Callable[[Usage], None]]]
# Charges the paid calls that know no run, such as embeddings, to whoever they are made for.
meter: ContextVar[Meter | None] = ContextVar("meter", default=None)
# The same, for work that goes on beside or after a turn, on another event loop.
background_meter: ContextVar[Meter | None] = ContextVar("background_meter", default=None)


def is_in_background() -> bool:
    return meter.get() is not None and meter.get() is background_meter.get()


def metered(purpose: str, model: str, likely: Usage) -> AbstractAsyncContextManager[Callable[[Usage], None]]:
    """Goes around such a call, and gives a function that takes its real usage. Raises SpendRefused at a cap."""
    # Text can have a token for each character, which is four times the usual.
    most = 4 * (likely.cost_usd or 0)
    current = meter.get()
    return current(purpose, Quote(model, likely, most, most)) if current else nullcontext(lambda usage: None)


def add_by_model(first: dict[str, Usage], second: dict[str, Usage]) -> dict[str, Usage]:
    return first | {model: first[model] + usage if model in first else usage for model, usage in second.items()}
