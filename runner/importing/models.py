"""Carries over a source's model and its settings, where agentrun can act on them."""

from typing import Any

from runner.core.messages import Json
from runner.definitions.yaml.scalars import number_in
from runner.importing.conversion import Conversion
from runner.importing.trial import problems_of_settings
from runner.models.providers import known_providers

_PROVIDERS = {"google": "gemini", "amazon-bedrock": "bedrock", "together_ai": "together", "fireworks_ai": "fireworks"}
# A name with no provider, as CrewAI and Claude Code take it.
_MAKERS = {
    "gpt-": "openai",
    "o1": "openai",
    "o3": "openai",
    "o4": "openai",
    "claude-": "anthropic",
    "gemini-": "gemini",
}


class Models:
    """With `chosen`, the person's own choice stands in for every model that the source names."""

    def __init__(self, conversion: Conversion, chosen: str) -> None:
        self._conversion, self._chosen = conversion, chosen
        self._verdicts: dict[str, list[str]] = {}

    def model(self, written: str) -> Json:
        """The `model` setting, or nothing."""
        if not written:
            return {}
        provider, slash, name = written.partition("/")
        if not slash:
            provider, name = next((to for start, to in _MAKERS.items() if written.startswith(start)), ""), written
        provider = _PROVIDERS.get(provider, provider)
        setting = {"model": f"{provider}:{name}"}
        if self._chosen:
            why = f"You chose {self._chosen}."
        # A local model's name would start a download.
        elif provider == "local" or provider not in known_providers():
            why = "It is not the full name of a model at a provider that agentrun knows."
        elif objections := self._objections(setting):
            why = objections[0]
        else:
            self._conversion.note(f"Messages can go to {setting['model']}, as in the source.")
            return setting
        self._conversion.leave_out(f"The model {written}", why)
        return {}

    def settings(self, model: Json, wanted: dict[str, Any], of: str) -> Json:
        """The model, with those of the wanted settings that take effect with it."""
        kept, base = dict(model), {"model": self._chosen} if self._chosen else {}
        for key, value in wanted.items():
            if isinstance(value, str) and (number := number_in(value)) is not None:
                value = number
            if value is None:
                continue
            known = self._objections(base | kept)
            if new := [one for one in self._objections(base | kept | {key: value}) if one not in known]:
                self._conversion.leave_out(f"The setting for '{key}' of {of}", new[0])
            else:
                kept[key] = value
        return kept

    def _objections(self, settings: Json) -> list[str]:
        if (key := repr(settings)) not in self._verdicts:
            self._verdicts[key] = [problem.message for problem in problems_of_settings(settings)]
        return self._verdicts[key]
