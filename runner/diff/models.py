"""Which model answers, what it costs, and which companies get the text."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from runner.build.model_selection import needs_model, plan_models
from runner.models.connect import ModelPlans
from runner.models.name_resolution import choose
from runner.models.pricing import price_per_million
from runner.models.settings import SettingError, Settings
from runner.plugin.changes import Change, Key, quote
from runner.plugin.setting_values import leaves
from runner.plugin.snapshot import AgentSnapshot

_NAMES_A_MODEL = re.compile(
    r"(fallbackProviders|consensus\.models|modelPool)\.[^.]+(\.provider)?|.*\.(model|\w+Model|embedding(\.provider)?)"
)
_UNNAMED = "whichever provider has a key where it runs"


def _naming(agent: AgentSnapshot) -> dict[str, Any]:
    """The settings that name its model: its own or, for a seat that names none, its agency's."""
    inherits = agent.definition.seat and not agent.settings.keys() & {"model", "provider"}
    return _naming(agent.above) if inherits and agent.above else agent.settings


def vendor_of(entry: dict[str, Any], declared: Any = ()) -> str | None:
    """The company behind a model's settings. None for a local model, and where it is the agent's own."""
    model, provider = str(entry.get("model", "")), entry.get("provider")
    prefix = re.split("[:/]", model)[0]
    if not provider and model and prefix not in declared and "${" not in prefix:
        with suppress(SettingError):
            provider = choose(Settings(model), {}).provider.name
    if not provider and model and prefix not in (*declared, "none", "local"):
        return f"the provider of {quote(model)}"
    name = str(provider or prefix).lower()
    return None if name in ("", "none", "local") else quote(name)


def own_vendor(agent: AgentSnapshot) -> str | None:
    if not needs_model(agent.definition):
        return None
    settings = _naming(agent)
    return vendor_of(settings, _declared(agent)) if settings.keys() & {"model", "provider"} else _UNNAMED


def _declared(agent: AgentSnapshot) -> list[str]:
    return [name for one in agent.chain for name in one.definition.options.get("providers", {})]


def vendors(agent: AgentSnapshot) -> Iterator[tuple[str, Key]]:
    """Each company that gets the text, with the setting that names it."""
    if own := own_vendor(agent):
        yield own, ("provider" if "provider" in agent.settings else "model",)
    for key, text, around in leaves(agent.settings):
        if _NAMES_A_MODEL.fullmatch(".".join(key)) and key[0] not in ("tools", "args", "customModelParams"):
            entry = around[-1] if key[-1] in ("model", "provider") else {"model": text}
            if vendor := vendor_of(entry, _declared(agent)):
                yield vendor, key


def _plans(agent: AgentSnapshot) -> ModelPlans | None:
    agency = _plans(agent.above) if agent.definition.seat and agent.above else None
    return plan_models(agent.definition, None, [], to_run=False, agency=agency)


def _model(agent: AgentSnapshot) -> str:
    settings = _naming(agent)
    if not settings.keys() & {"model", "provider"}:
        return f"that of {_UNNAMED}"
    name = ":".join(str(settings[part]) for part in ("provider", "model") if part in settings)
    plans = None if "${" in name else _plans(agent)
    return quote(plans.main.choice.id if plans else name)


def _price(agent: AgentSnapshot) -> str:
    plans = _naming(agent).keys() & {"model", "provider"} and _plans(agent)
    if not plans or not (price := price_per_million(plans.main.choice.provider, plans.main.info)):
        return "not known"
    return f"${price[0]:.4g} to read and ${price[1]:.4g} to write" if any(price) else "nothing"


def model_changes(old: AgentSnapshot | None, new: AgentSnapshot) -> Iterator[Change]:
    old = old if old and needs_model(old.definition) else None
    if not needs_model(new.definition):
        if old and old.definition.seat == new.definition.seat:
            yield Change("model", "It no longer calls a model.", (("model",), ("provider",)))
        return
    before, after = _model(old) if old else None, _model(new)
    if before != after:
        text = f"The model was {before}, and is now {after}." if old else f"The model is {after}."
        yield Change("model", text, (("model",), ("provider",)), is_whole=True)
    if before != after or (old and old.settings.get("price") != new.settings.get("price")):
        was, now = _price(old) if old else "not known", _price(new)
        if was != now:
            text = f"was {was}, and is now {now}" if old else f"is {now}"
            yield Change("model", f"The price of a million tokens {text}.", (("model",), ("provider",), ("price",)))
