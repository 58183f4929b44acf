"""Tokens and money spent."""

from dataclasses import dataclass, field

from runner.core.messages import Json
from runner.core.serialization import stored_as


@stored_as(
    v1="prompt_tokens completion_tokens cache_read_tokens cache_write_tokens cost_usd cost_is_floor web_searches extra"
)
@dataclass(frozen=True)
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


def add_by_model(first: dict[str, Usage], second: dict[str, Usage]) -> dict[str, Usage]:
    return first | {model: first[model] + usage if model in first else usage for model, usage in second.items()}
