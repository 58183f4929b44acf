"""Ask providers which models they have, and remember the answers."""

import asyncio
import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from runner.core.messages import Json
from runner.core.secrets import redact
from runner.core.text import count
from runner.formats.atomic import write_atomic
from runner.formats.cache_folder import cache_root
from runner.models import catalog, failures
from runner.models.catalog import ModelInfo
from runner.models.name_resolution import Choice
from runner.models.providers import Provider, key_set_in, known_providers
from runner.models.routes import Route, route_to
from runner.models.settings import SettingError, Settings

SECONDS_TO_ANSWER = 20.0
_FORMAT_VERSION = 1
_MAX_PAGES = 50
_MAX_PAGE_BYTES = 20_000_000
_PAGE_SIZE = "1000"
_CONTEXT_FIELDS = ("max_input_tokens", "inputTokenLimit", "context_window", "context_length", "max_model_len")
_OUTPUT_FIELDS = ("max_tokens", "outputTokenLimit", "max_completion_tokens")


class ListedModel(NamedTuple):
    model: str
    context_window: int | None
    max_output_tokens: int | None


class RefreshResult(NamedTuple):
    """The lists that were fetched and the reasons why others were not, both by provider."""

    lists: dict[str, list[ListedModel]]
    problems: dict[str, str]


def has_list(provider: Provider) -> bool:
    """Whether a key can list its models. On Azure it cannot: a model has the name of its deployment."""
    return bool(provider.key_variables) and provider.cloud in (None, "aws")


def refresh(providers: Iterable[Provider], env: Mapping[str, str]) -> RefreshResult:
    """Fetch and store the lists of the providers whose key is set. One that fails keeps the list that it had."""
    asked = {one.name: one for one in sorted(providers) if has_list(one) and key_set_in(one, env)}

    async def ask_all() -> list[list[ListedModel] | str]:
        return await asyncio.gather(*(_list_or_problem(one, env) for one in asked.values()))

    answers = dict(zip(asked, asyncio.run(ask_all()), strict=True))
    if lists := {name: answer for name, answer in answers.items() if isinstance(answer, list)}:
        _save(_file(env), _read(_file(env)) | lists)
    return RefreshResult(lists, {name: answer for name, answer in answers.items() if isinstance(answer, str)})


def remembered(env: Mapping[str, str]) -> list[ModelInfo]:
    """The models that earlier refreshes found and the catalog lacks."""
    providers, known = known_providers(), {info.id for info in catalog.models()}
    found = []
    for name, listed in _read(_file(env)).items():
        for model, window, limit in listed:
            if name in providers and f"{name}:{model}" not in known:
                info = catalog.describe(providers[name], model)
                window, limit = window or info.context_window, limit or info.max_output_tokens
                found.append(replace(info, context_window=window, max_output_tokens=limit))
    return found


async def _list_or_problem(provider: Provider, env: Mapping[str, str]) -> list[ListedModel] | str:
    import httpx

    from runner.net.transport import why_unreachable

    try:
        route = route_to(Choice(provider, "models"), Settings(), env)
    except SettingError as error:
        return str(error)
    try:
        async with asyncio.timeout(SECONDS_TO_ANSWER):
            return await _list(route)
    except failures.ProviderFailed as error:
        problem = error.failure.message.replace(route.id, route.host)
    except TimeoutError:
        problem = f"{route.host} did not answer in {count(SECONDS_TO_ANSWER, 'second')}."
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        problem = f"Could not reach {route.host}. {why_unreachable(error)}"
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        problem = f"What {route.host} sent is not a list of models."
    return redact(problem, [route.key])


async def _list(route: Route) -> list[ListedModel]:
    url, headers, query = _first_request(route)
    found: dict[str, ListedModel] = {}
    for _ in range(_MAX_PAGES):
        page = await _get(route, url, headers, query)
        found |= {one.model: one for one in _models_on(route, page)}
        if page.get("nextPageToken"):
            query["pageToken"] = page["nextPageToken"]
        elif page.get("has_more"):
            query["after_id" if route.protocol == "anthropic" else "after"] = page["data"][-1]["id"]
        else:
            return [found[model] for model in sorted(found)]
    raise ValueError("The list has no end.")


def _first_request(route: Route) -> tuple[str, dict[str, str], dict[str, str]]:
    key = route.key or ""
    headers = {"authorization": f"Bearer {key}"}
    if route.protocol == "gemini":
        return f"{route.base_url}/models", {"x-goog-api-key": key}, {"pageSize": _PAGE_SIZE}
    if route.protocol == "anthropic":
        headers = headers if route.key_source == "ANTHROPIC_AUTH_TOKEN" else {"x-api-key": key}
        url = f"{route.base_url.removesuffix('/v1')}/v1/models"
        return url, headers | {"anthropic-version": "2023-06-01"}, {"limit": _PAGE_SIZE}
    if route.provider.cloud == "aws":
        url = route.base_url.replace("//bedrock-runtime.", "//bedrock.")
        return f"{url}/foundation-models", headers, {"byOutputModality": "TEXT"}
    return f"{route.base_url}/models", headers, {}


async def _get(route: Route, url: str, headers: dict[str, str], query: dict[str, str]) -> Json:
    from runner.net.capped_read import DOWNLOAD_HEADERS, read_capped
    from runner.net.client import client_for

    async with (
        client_for(route.base_url, route.env) as client,
        client.stream("GET", url, params=query, headers=DOWNLOAD_HEADERS | headers) as response,
    ):
        if len(body := await read_capped(response, _MAX_PAGE_BYTES)) > _MAX_PAGE_BYTES:
            raise ValueError("The page is too large.")
    if response.status_code != 200:
        failure = failures.from_response(route, response.status_code, response.headers, body)
        if response.status_code == 404:
            failure = replace(failure, message=f"{route.host} has no list of models (status 404).")
        raise failures.ProviderFailed(failure)
    page = json.loads(body)
    # Together sends the bare list.
    return {"data": page} if isinstance(page, list) else dict(page)


def _models_on(route: Route, page: Json) -> list[ListedModel]:
    if route.protocol == "gemini":
        rows = [row for row in page.get("models", ()) if "generateContent" in row["supportedGenerationMethods"]]
        names = [row["name"].removeprefix("models/") for row in rows]
    else:
        field, name = ("modelSummaries", "modelId") if route.provider.cloud == "aws" else ("data", "id")
        rows, names = page[field], [row[name] for row in page[field]]
    # The names are printed, so one that could drive the terminal is left out.
    return [
        ListedModel(name, _limit(row, _CONTEXT_FIELDS), _limit(row, _OUTPUT_FIELDS))
        for name, row in zip(names, rows, strict=True)
        if name.isprintable() and name.strip()
    ]


def _limit(row: Json, fields: Iterable[str]) -> int | None:
    values: Iterable[Any] = map(row.get, fields)
    return next((value for value in values if type(value) is int and value > 0), None)


def _file(env: Mapping[str, str]) -> Path:
    return cache_root(env) / "model-lists.json"


def _read(path: Path) -> dict[str, list[ListedModel]]:
    """The stored lists. A file that is damaged, or of another version, counts as empty."""
    try:
        stored = json.loads(path.read_bytes())
        if stored["version"] != _FORMAT_VERSION:
            return {}
        return {
            name: [
                ListedModel("" + r["model"], _limit(r, ["context_window"]), _limit(r, ["max_output_tokens"]))
                for r in rows
            ]
            for name, rows in stored["providers"].items()
        }
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return {}


def _save(path: Path, lists: Mapping[str, list[ListedModel]]) -> None:
    providers = {name: [one._asdict() for one in listed] for name, listed in sorted(lists.items())}
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomic(path, json.dumps({"version": _FORMAT_VERSION, "providers": providers}).encode())
