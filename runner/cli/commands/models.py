"""`agentrun models`."""

from collections.abc import Mapping

import click

from runner.cli import exits
from runner.core.errors import EXIT_CODES
from runner.core.messages import Json
from runner.core.text import count, listing, nearest
from runner.definitions.environment import Environment
from runner.definitions.files import Files
from runner.definitions.problems import Problem
from runner.definitions.project import absolute, root_above
from runner.formats.text_table import aligned
from runner.models import catalog, discovery, pricing
from runner.models.catalog import ModelInfo
from runner.models.providers import Provider, key_set_in, known_providers
from runner.models.retirement import has_ended

_ABILITIES = {"tools": "tools", "vision": "images", "thinking": "thinking", "caching": "caching"}


@click.command()
@click.argument("name", metavar="[PROVIDER]", required=False)
@click.option("--refresh", is_flag=True, help="Ask each provider whose key is set for its models, and remember them.")
@click.option("--json", "as_json", is_flag=True, help="Print the models and providers as one JSON object.")
def command(name: str | None, refresh: bool, as_json: bool) -> int:
    """List models with their limits and prices, and the providers whose keys are set.

    It uses the network only with --refresh.
    """
    providers = [_provider_called(name)] if name else list(known_providers().values())
    env_problems: list[Problem] = []
    env = Environment(root_above(absolute(".")), Files(), env_problems, must_be_set=False).values
    for problem in env_problems:
        exits.say(f"{problem}\n")
    problems = _refresh(providers, env) if refresh else {}
    names = {provider.name for provider in providers}
    models = [
        _model_row(info, source)
        for source, infos in (("catalog", catalog.models()), ("provider", discovery.remembered(env)))
        for info in infos
        if info.provider in names
    ]
    keys = [_provider_row(provider, env) for provider in providers]
    if as_json:
        errors = [{"provider": provider, "message": message} for provider, message in problems.items()]
        status = "failed" if problems else "completed"
        exits.print_json({"status": status, "models": models, "providers": keys, "errors": errors})
    else:
        _print_models(models, providers[0])
        _print_providers(keys)
    for provider, message in problems.items():
        exits.say(f"The models of {provider} could not be listed. {message}")
    return EXIT_CODES["failed"] if problems else 0


def _provider_called(name: str) -> Provider:
    providers = known_providers()
    if name.lower() in providers:
        return providers[name.lower()]
    close = nearest(name, providers)
    hint = f"Did you mean '{close[0]}'?" if close else "Run  agentrun models  for the list."
    raise click.UsageError(f"There is no provider called '{name}'. {hint}")


def _refresh(providers: list[Provider], env: Mapping[str, str]) -> dict[str, str]:
    first = providers[0]
    if len(providers) > 1:
        # These are a second protocol for the models of a provider that is asked anyway.
        providers = [one for one in providers if one.protocol not in ("responses", "converse")]
    elif not discovery.has_list(first):
        return {first.name: "It has no list that agentrun can ask for."}
    elif not key_set_in(first, env):
        variable = first.key_variables[0]
        return {first.name: f"Add the line  {variable}=your-key  to the file .env in your project's folder."}
    lists, problems = discovery.refresh(providers, env)
    for name, listed in lists.items():
        exits.say(f"{name} has {count(len(listed), 'model')}.")
    if not lists and not problems:
        exits.say("No key is set for a provider that has a list of models, so none was asked.")
    return problems


def _model_row(info: ModelInfo, source: str) -> Json:
    row: Json = {
        "id": info.id,
        "provider": info.provider,
        "model": info.model,
        "source": source,
        "contextWindow": info.context_window,
        "maxOutputTokens": info.max_output_tokens,
        "capabilities": {
            "tools": info.tools,
            "vision": info.vision,
            "caching": info.caching,
            "thinking": info.thinking,
            "thinkingLevels": list(info.thinking_levels) if info.thinking else [],
            "structuredOutput": info.structured_output,
            "webTools": list(info.web_tools),
        },
    }
    provider = known_providers()[info.provider]
    if retirement := catalog.retirement_of(provider, info.model):
        row["retirement"] = {"date": retirement.date, "ended": has_ended(retirement), "successor": retirement.successor}
    if price := pricing.price_per_million(provider, info):
        row["price"] = {"input": price[0], "output": price[1]}
    return row


def _provider_row(provider: Provider, env: Mapping[str, str]) -> Json:
    variable = key_set_in(provider, env)
    return {
        "name": provider.name,
        "keyVariables": list(provider.key_variables),
        "keySet": variable is not None,
        "keySetIn": variable,
        "keyRequired": not (provider.key_optional or provider.cloud),
        "cloud": provider.cloud,
    }


def _print_models(models: list[Json], provider: Provider) -> None:
    if not models:
        print(f"No models of {provider.name} are listed, but any that it has will run:  model: {provider.name}:NAME\n")
        return
    rows = [("Model", "Context", "Output", "$ in", "$ out", "Ends", "Can use")]
    for model in models:
        limits = [f"{model[key]:,}" if model[key] else "unknown" for key in ("contextWindow", "maxOutputTokens")]
        prices = [_dollars(model["price"][key]) if "price" in model else "unknown" for key in ("input", "output")]
        able = ", ".join(word for key, word in _ABILITIES.items() if model["capabilities"][key])
        rows.append((model["id"], limits[0], limits[1], prices[0], prices[1], _end(model), able))
    print(*aligned(rows, "<>>>><<"), sep="\n")
    print("\nLimits are in tokens, and prices in US dollars for a million. Models that are not listed run too.\n")


def _end(model: Json) -> str:
    retirement = model.get("retirement")
    return "" if not retirement else "ended" if retirement["ended"] else retirement["date"]


def _dollars(amount: float) -> str:
    return f"{amount:.2f}" if round(amount, 2) == amount else f"{amount:.6f}".rstrip("0")


def _print_providers(providers: list[Json]) -> None:
    rows = [("Provider", "Key", "Variable")]
    for one in providers:
        unset = "not set" if one["keyRequired"] else "cloud sign-in" if one["cloud"] else "not needed"
        variables = one["keySetIn"] or (listing(one["keyVariables"], "or") if one["keyVariables"] else "")
        rows.append((one["name"], "set" if one["keySet"] else unset, variables))
    print(*aligned(rows), sep="\n")
