"""What tokens cost. An unknown price is None, never 0."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from runner.core.events import Emit
from runner.core.model import Model, Reply, Request
from runner.core.usage import Usage
from runner.models.catalog import ModelInfo
from runner.models.providers import Provider

_MILLION = 1_000_000
# A price is worked out from a short call, because long prompts cost more for each token on some models.
_SAMPLE_TOKENS = 1_000


def listed_cost(provider: Provider, model: str, usage: Usage) -> float | None:
    return listed_cost_of_units(
        provider,
        model,
        input_tokens=usage.prompt_tokens,
        output_tokens=usage.completion_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        web_searches=usage.web_searches,
    )


def listed_cost_of_units(provider: Provider, model: str, **units: Any) -> float | None:
    """The cost at the list price in genai-prices, which names the units, and takes a sixth of a second to import."""
    if provider.price_list is None:
        return None
    import genai_prices

    try:
        counts = genai_prices.Usage(**units)
        return float(genai_prices.calc_price(counts, model, provider_id=provider.price_list).total_price)
    except (LookupError, ValueError):
        return None


def declared_cost(price: Mapping[str, float], usage: Usage) -> float:
    uncached = max(usage.prompt_tokens - usage.cache_read_tokens - usage.cache_write_tokens, 0)
    total: float = (
        uncached * price["input"]
        + usage.completion_tokens * price["output"]
        + usage.cache_read_tokens * price.get("cacheRead", price["input"])
        + usage.cache_write_tokens * price.get("cacheWrite", price["input"])
    )
    return total / _MILLION


def cost_of(provider: Provider, info: ModelInfo, usage: Usage) -> float | None:
    if info.price:
        return declared_cost(info.price, usage)
    return 0 if provider.protocol == "local" else listed_cost(provider, info.model, usage)


def price_per_million(provider: Provider, info: ModelInfo) -> tuple[float, float] | None:
    """USD for a million tokens read, and for a million written, without any fee for the call itself."""
    samples = (Usage(), Usage(prompt_tokens=_SAMPLE_TOKENS), Usage(completion_tokens=_SAMPLE_TOKENS))
    fee, read, written = (cost_of(provider, info, usage) for usage in samples)
    if fee is None or read is None or written is None:
        return None
    scale = _MILLION / _SAMPLE_TOKENS
    return round((read - fee) * scale, 6), round((written - fee) * scale, 6)


def with_cost(provider: Provider, info: ModelInfo, reply: Reply, *, look_up: bool = True) -> Reply:
    def cost_for(model: str, usage: Usage) -> float | None:
        if info.price and (model == f"{provider.name}:{info.model}" or provider.protocol == "local"):
            return declared_cost(info.price, usage)
        if usage.cost_usd is not None or not look_up:
            return usage.cost_usd
        return listed_cost(provider, model.partition(":")[2], usage)

    usage = reply.usage
    # A server that reports no counts has not said that the call was free.
    if not usage.total_tokens:
        return reply
    extra = {model: replace(part, cost_usd=cost_for(model, part)) for model, part in usage.extra.items()}
    cost = cost_for(reply.model, usage)
    if cost is None:
        return replace(reply, usage=replace(usage, extra=extra))
    cost += sum(part.cost_usd or 0 for part in extra.values())
    floor = usage.cost_is_floor or any(part.cost_usd is None for part in extra.values())
    return replace(reply, usage=replace(usage, cost_usd=cost, cost_is_floor=floor, extra=extra))


def half_of(usage: Usage, cost: Callable[[Usage], float | None]) -> Usage:
    """`usage` at a batch service's price, which is half for tokens and the same for searches."""
    searches = (cost(Usage(web_searches=usage.web_searches)) or 0) if usage.web_searches else 0
    extra = {model: half_of(part, cost) for model, part in usage.extra.items()}
    return replace(usage, cost_usd=usage.cost_usd and (usage.cost_usd + searches) / 2, extra=extra)


class CostModel:
    """Adds the cost to each reply. Without `look_up`, only a declared price is used."""

    fallbacks: tuple[str, ...] = ()

    def __init__(
        self, model: Model, provider: Provider, info: ModelInfo, output_cap: Callable[[], int], *, look_up: bool
    ) -> None:
        self._model, self._provider, self._info, self._look_up = model, provider, info, look_up
        self.id, self._output_cap = model.id, output_cap

    async def call(self, request: Request, emit: Emit) -> Reply:
        return with_cost(self._provider, self._info, await self._model.call(request, emit), look_up=self._look_up)

    def cost(self, usage: Usage, model: str | None = None, *, look_up: bool = True) -> float | None:
        is_known = look_up or self._info.price or self._provider.protocol == "local"
        return cost_of(self._provider, self._info, usage) if is_known else None

    def max_cost(self, prompt_tokens: int, completion_tokens: int | None = None) -> float:
        read, written, output_cap = self._worst_case
        return prompt_tokens * read + (completion_tokens or output_cap) * written

    @cached_property
    def _worst_case(self) -> tuple[float, float, int]:
        """The price of a token read and of one written, in the dearest tier, and the longest reply."""
        read, both = (self.cost(Usage(_MILLION, written)) or 0 for written in (0, _MILLION))
        return read / _MILLION, (both - read) / _MILLION, self._output_cap()
