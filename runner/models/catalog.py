"""Known models: their limits, capabilities and end dates. Prices come from pricing.py."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from runner.core.errors import InputError
from runner.core.messages import Json
from runner.core.records import record
from runner.core.text import nearest, squash
from runner.models.families import LEVELS, Lineage, inferred_capabilities, lineage_of
from runner.models.providers import Provider, known_providers, read_data, with_tuples
from runner.models.settings import Settings

_CAPABILITY_FIELDS = {
    "tools": "tools",
    "vision": "vision",
    "caching": "caching",
    "thinking": "thinking",
    "thinkingLevels": "thinking_levels",
    "thinkingOff": "thinking_off",
    "structuredOutput": "structured_output",
    "refusalFallback": "refusal_fallback",
    "taskBudget": "task_budget",
    "webTools": "web_tools",
}


@record
class ModelInfo:
    """What is known about a model. None means unknown."""

    provider: str
    model: str
    context_window: int | None = None
    max_output_tokens: int | None = None
    tools: bool = True
    vision: bool | None = None
    caching: bool = False
    thinking: bool = False
    thinking_levels: tuple[str, ...] = LEVELS[:3]
    # How thinking is turned off: omit, disabled, betweenTools, or lowEffort where it cannot be.
    thinking_off: str = "omit"
    structured_output: bool = False
    refusal_fallback: bool = False
    task_budget: bool = False
    web_tools: tuple[str, ...] = ()
    # USD for a million tokens, when it was declared.
    price: Json | None = None

    @property
    def id(self) -> str:
        return f"{self.provider}:{self.model}"

    @property
    def lineage(self) -> Lineage:
        return lineage_of(self.model)


class Retirement(NamedTuple):
    # chat, embedding, stt or tts.
    kind: str
    # As in 2027-01-14. None for a model that has ended, on a day that we do not know.
    date: str | None
    # As `provider:model`.
    successor: str | None


_registered: dict[str, Json] = {}


@cache
def _built_in() -> dict[str, Json]:
    return {row["id"]: row for row in read_data("models.json")}


@cache
def _retirements() -> dict[str, Json]:
    return dict(read_data("retirements.json")["models"])


def retirement_of(provider: Provider, model: str) -> Retirement | None:
    """The end that the provider has announced for a model, if any."""
    if provider.price_list is None:
        # Private servers and subscription plans, about which the source knows nothing.
        return None
    # A model that OpenAI has fine-tuned is called ft:BASE:OWNER:NAME:ID, and ends with its base.
    name = ":".join(model.split(":")[:2]) if model.startswith("ft:") else model
    if row := _retirements().get(f"{provider.alias_of or provider.name}:{name}"):
        return Retirement(row["kind"], row.get("date"), row.get("successor") and f"{provider.name}:{row['successor']}")
    return None


def _rows() -> dict[str, Json]:
    return _built_in() | _registered


def register(
    model_id: str = "",
    *,
    id: str = "",
    context_window: int | None = None,
    max_output_tokens: int | None = None,
    capabilities: Mapping[str, Any] | None = None,
    price: Mapping[str, float] | None = None,
) -> ModelInfo:
    """Add or replace `provider:model` for this process. `capabilities` and `price` are as in an agent's file.

    `id` and `model_id` are two names for the first argument.
    """
    if id and model_id:
        raise TypeError("Give the model's id once: 'id' and 'model_id' are the same argument.")
    provider, model = _parts(model_id := id or model_id)
    if provider not in known_providers() or not model:
        raise InputError(f"'{model_id}' is not provider:model with a known provider.")
    if unknown := (capabilities or {}).keys() - _CAPABILITY_FIELDS:
        raise InputError(f"There is no capability called {sorted(unknown)[0]!r}.")
    if price is not None and not {"input", "output"} <= price.keys() <= {"input", "output", "cacheRead", "cacheWrite"}:
        raise InputError("A price has input and output, and may have cacheRead and cacheWrite.")
    limits = {"contextWindow": context_window, "maxOutputTokens": max_output_tokens}
    _registered[f"{provider}:{model}"] = limits | {
        "capabilities": dict(capabilities or {}),
        "price": price and dict(price),
    }
    return get(model_id)


def models(provider: str | None = None) -> list[ModelInfo]:
    """The known models, of one provider or of all. Built-in models come first."""
    listed = (_parts(model_id) for model_id in _rows())
    return [describe(known_providers()[name], model) for name, model in listed if provider in (None, name)]


def find(name: str) -> ModelInfo | None:
    """Look a model up by `provider:model`, or by a bare name that only one provider has."""
    ids = [model_id for model_id in _rows() if ":".join(_parts(name)) == model_id or name == _parts(model_id)[1]]
    if len(ids) != 1:
        return None
    provider, model = _parts(ids[0])
    return describe(known_providers()[provider], model)


def get(name: str) -> ModelInfo:
    """Like `find`, but raises LookupError."""
    if info := find(name):
        return info
    close = near_miss(_parts(name)[1] or name)
    raise LookupError(f"There is no one model called '{name}'." + (f" Did you mean '{close}'?" if close else ""))


def names_its_provider(model_id: str) -> bool:
    """Whether the model's bare name says who provides it. Many companies serve an open model under one name."""
    return model_id in _registered or known_providers()[_parts(model_id)[0]].catalog is not None


def near_miss(model: str, provider: Provider | None = None) -> str | None:
    """The id of the listed model that `model` looks like a typo for. A newer version of one is no typo."""
    if provider and f"{provider.name}:{model}" in _rows():
        return None
    listed = {
        _parts(one)[1]: one
        for one in _rows()
        if (_parts(one)[0] in (provider.name, provider.catalog) if provider else names_its_provider(one))
    }
    if model in listed:
        return None
    same = [name for name in listed if squash(name) == squash(model)]
    words = {word for name in listed for word in re.findall("[a-z]+", name)}
    misspelt = any(
        word not in words and nearest(word, words, cutoff=0.75) for word in re.findall("[a-z]{3,}", model.lower())
    )
    # A last letter typed twice.
    same = same or [name for name in listed if model == name + name[-1] and name[-1].isalpha()]
    close = same or (nearest(model, listed, cutoff=0.8) if misspelt else [])
    return listed[close[0]] if close else None


def describe(
    provider: Provider, model: str, settings: Settings | None = None, protocol: str | None = None
) -> ModelInfo:
    """The catalog's facts, then what the name implies for the rest; whatever `settings` declare wins."""
    row = _row_for(provider, model)
    protocol = protocol or provider.protocol
    capabilities = inferred_capabilities(model, provider)
    if provider.catalog == "openai" or protocol == "responses":
        capabilities["structuredOutput"] = True
    if protocol in ("responses", "openai") and provider.catalog == "openai":
        capabilities["webTools"] = ["webSearch"]
    if provider.name in ("gemini", "vertex") and lineage_of(model).family == "gemini":
        capabilities["webTools"] = ["webSearch", "webFetch"]
    if provider.protocol == "local":
        capabilities["vision"] = False
    declared = row.get("capabilities", {}) | (settings.capabilities if settings else {})
    capabilities |= ({"thinking": True} if "thinkingLevels" in declared else {}) | declared
    fields = {_CAPABILITY_FIELDS[name]: value for name, value in with_tuples(capabilities).items()}
    info = ModelInfo(
        provider.name, model, row.get("contextWindow"), row.get("maxOutputTokens"), price=row.get("price"), **fields
    )
    if settings is None:
        return info
    return replace(
        info, context_window=settings.context_window or info.context_window, price=settings.price or info.price
    )


def _row_for(provider: Provider, model: str) -> Json:
    rows = _rows()
    if row := rows.get(f"{provider.name}:{model}"):
        return row
    if not (provider.catalog or provider.cloud):
        return {}
    # The same model under a cloud's prefix, or with a date after it.
    bare = re.sub(r"^.*(?=claude-)|([-@]\d{8}|-\d{4}-\d\d-\d\d)?(-v\d+(:\d+)?)?$", "", model)
    return next((row for model_id, row in _built_in().items() if _parts(model_id)[1] == bare), {})


def _parts(model_id: str) -> tuple[str, str]:
    provider, *model = re.split("[:/]", model_id, maxsplit=1)
    return provider, "".join(model)
