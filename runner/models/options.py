"""From the model settings of an agent's file, or the same names in Python, to Settings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from runner.models.name_resolution import choose, switch_model
from runner.models.providers import Provider
from runner.models.settings import RetryPolicy, Settings

Options = Mapping[str, Any]

_FIELDS = {
    "model": "model",
    "provider": "provider",
    "apiKey": "api_key",
    "apiKeyVariable": "api_key_variable",
    "baseUrl": "base_url",
    "headers": "headers",
    "temperature": "temperature",
    "maxTokens": "max_tokens",
    "effort": "effort",
    "taskBudget": "task_budget",
    "refusalFallback": "refusal_fallback",
    "contextWindow": "context_window",
    "capabilities": "capabilities",
    "price": "price",
    "customModelParams": "custom_params",
}
_PROTOCOLS = {
    "openai-compatible": "chat",
    "anthropic-compatible": "anthropic",
    "openai-responses": "responses",
    "gemini": "gemini",
}


def settings_from(options: Options, base: Settings | None = None) -> Settings:
    """`base` with `options`, valid by the schema, laid over it. `apiKeyVariable` names a key in messages."""
    base = base or Settings()
    fields = {field: options[name] for name, field in _FIELDS.items() if name in options}
    if "baseUrl" in options and not options["baseUrl"].strip():
        del fields["base_url"]
    if "thinking" in options:
        fields["thinking"], fields["thinking_budget"] = _thinking(options["thinking"])
    if retry := options.get("retry"):
        fields["retry"] = RetryPolicy(
            retry.get("attempts", base.retry.attempts), retry.get("stallTimeoutMs", base.retry.stall_timeout_ms)
        )
    declared = {name.lower(): _declared(name.lower(), one) for name, one in options.get("providers", {}).items()}
    return replace(base, **fields, declared_providers={**base.declared_providers, **declared})


def another_model(entry: str | Options, base: Settings, env: Mapping[str, str]) -> Settings:
    """A model named beside the main one. It takes how to answer from `base`, and a key only from its own provider."""
    options = {"model": entry} if isinstance(entry, str) else dict(entry)
    model, provider = options.pop("model", None), options.pop("provider", None)
    if provider:
        model = choose(replace(base, model=model, provider=provider), env).id
    settings = switch_model(base, model, env) if model else base
    if options.get("baseUrl", "").strip() not in ("", base.base_url):
        settings = replace(settings, api_key=None, api_key_variable=None, headers={})
    return settings_from(options, settings)


def _thinking(value: Any) -> tuple[str, int | None]:
    if isinstance(value, str):
        return value, None
    if isinstance(value, bool):
        return "on" if value else "off", None
    return "on", value.get("budgetTokens")


def _declared(name: str, options: Options) -> Provider:
    return Provider(
        name,
        _PROTOCOLS[options.get("protocol", "openai-compatible")],
        options.get("baseUrl", "").strip() or None,
        key_optional=True,
        key=options.get("apiKey", "").strip() or None,
        key_source=options.get("apiKeyVariable") or f"providers.{name}.apiKey",
        headers=tuple(options.get("headers", {}).items()),
    )
