"""Routes that choose the model for agents that name none: a provider's, one at an address, or a local one."""

from collections.abc import Mapping
from contextlib import suppress

from runner.core.messages import Json
from runner.definitions.environment import environment_of, is_overridden
from runner.definitions.problems import ISSUED_KEY
from runner.models.name_resolution import NO_KEY, Choice, choose
from runner.models.providers import Provider, key_set_in, known_providers
from runner.models.settings import SettingError, Settings
from runner.server.endpoints import RouteCall, Routes, field, invalid
from runner.server.studio.history.commits import commit_options
from runner.server.studio.home.access import on_disk, require_whole_project
from runner.server.studio.home.env_file import write_variables
from runner.server.studio.home.key_trial import try_model
from runner.server.studio.home.keys import overridden_note

routes = Routes()
_DEFAULT_MODEL, _COMPATIBLE = "AGENTRUN_MODEL", "openai-compatible"
# Those for which a key is all that it takes.
_TITLES = {
    "anthropic": "Anthropic (Claude)",
    "openai": "OpenAI (GPT)",
    "gemini": "Google (Gemini)",
    "openrouter": "OpenRouter",
    "mistral": "Mistral",
    "groq": "Groq",
    "together": "Together",
    "xai": "xAI (Grok)",
    "deepseek": "DeepSeek",
}
_Values = dict[str, str | None]


def _default_in(env: Mapping[str, str]) -> Choice | None:
    with suppress(SettingError):
        return choice if (choice := choose(Settings(), env)).reason != NO_KEY else None
    return None


def _with(env: Mapping[str, str], values: _Values) -> dict[str, str]:
    return {name: value for name, value in {**env, **values}.items() if value is not None}


@routes.add("GET", "/api/studio/provider", "edit")
async def current(call: RouteCall) -> Json:
    if call.principal.agents is not None:
        return {"provider": None, "model": None, "providers": []}
    root = call.context.host.root
    env = (await on_disk(lambda: environment_of(root))).values
    choice, known = _default_in(env), known_providers()
    return {
        "provider": choice and choice.provider.name,
        "model": choice and choice.id,
        "providers": [
            {"id": name, "title": title, "hasKey": bool(key_set_in(known[name], env))}
            for name, title in _TITLES.items()
        ],
    }


@routes.add("POST", "/api/studio/provider", "edit")
async def choose_provider(call: RouteCall) -> Json:
    """Tries the key, unless "untried" is true, and saves it only if it works."""
    root, body = require_whole_project(call), await call.json()
    env = (await on_disk(lambda: environment_of(root))).values
    name, key = field(body, "provider", str), field(body, "key", str, "").strip()
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise invalid("That has a space or another character that no key has. Copy only the key.")
    if name == "local":
        values: _Values = {_DEFAULT_MODEL: "local"}
        message = "The first message will download the model, which takes a while."
    elif name == _COMPATIBLE or name in _TITLES:
        provider = known_providers()[name]
        values = _for_address(provider, body, key) if name == _COMPATIBLE else _for_vendor(provider, env, key)
        message = "It is saved, and has not been tried."
        if not field(body, "untried", bool, False):
            await try_model(_with(env, values), _TITLES.get(name, "The server"))
            message = "It works, and is saved."
    else:
        raise invalid("Choose a provider first.")
    commit = await on_disk(lambda: write_variables(root, values, commit_options(call.principal, body)))
    await call.context.host.registry.newest()
    overridden = overridden_note(values)
    notes = [message, overridden, commit["message"] if commit else ""]
    return {"message": " ".join(filter(None, notes)), "isOverridden": bool(overridden)}


def _for_vendor(provider: Provider, env: Mapping[str, str], key: str) -> _Values:
    if not key and not key_set_in(provider, env):
        raise invalid("Paste the key first.")
    # Of a provider's variables the first that is set is used, so that is the one to replace.
    usual = (provider.detected_by or provider.key_variables)[0]
    variable = next(name for name in provider.key_variables if name == usual or env.get(name, "").strip())
    values: _Values = {variable: key} if key else {}
    choice = _default_in(_with(env, values))
    return values if choice and choice.provider == provider else values | {_DEFAULT_MODEL: provider.name}


def _for_address(provider: Provider, body: Json, key: str) -> _Values:
    address, model = field(body, "address", str, "").strip(), field(body, "model", str, "").strip()
    if not address.startswith(("http://", "https://")) or "@" in address:
        raise invalid("The address should look like http://localhost:11434/v1, with no password in it.")
    if not model or ISSUED_KEY.search(model):
        raise invalid("Give the model's name, as that server calls it.")
    url_variable, key_variable = provider.url_variable or "", provider.key_variables[0]
    # An address and its key only ever change together, so that no key goes to an address that it was not given for.
    if fixed := next(filter(is_overridden, (url_variable, key_variable)), None):
        raise invalid(f"The server was started with a {fixed} of its own, so this cannot be changed here.")
    return {url_variable: address, key_variable: key or None, _DEFAULT_MODEL: f"{provider.name}:{model}"}
