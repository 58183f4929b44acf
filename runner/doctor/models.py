"""The checks of models, for chat, search and speech, and what they show about each key."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from runner.core.availability import why_missing
from runner.core.errors import AgentrunError
from runner.core.events import ignore
from runner.core.model import Model
from runner.core.passages import Embedder
from runner.core.text import count
from runner.doctor.checks import Check, Finding, KeyRefused, Outcome, known
from runner.models.connect import Plan
from runner.models.failures import ProviderFailed
from runner.models.local.cache import Cache
from runner.models.local.errors import HubRefused
from runner.models.local.hub import open_repository
from runner.models.local.runtimes import CHAT_RUNTIME, SEARCH_RUNTIME
from runner.models.local.sources import default_sources, source_named
from runner.models.probe import REQUEST, for_probe, once
from runner.models.providers import key_set_in, known_providers
from runner.models.routes import Route
from runner.models.settings import MissingCredentials, SettingError

_RUNTIME_TO_COME = "Its engine is not downloaded yet, and the first run will fetch it."
# On a small or busy computer a sound model may take longer than a check can.
LOCAL_SECONDS = 35.0
ANSWERS = "It answers."


def chat_check(plan: Plan) -> Check:
    name = plan.choice.id
    plan = for_probe(plan)
    try:
        route = plan.route()
    except SettingError as error:
        return unusable(name, error)
    if route is None:
        return Check("model", name, partial(_local_chat, plan))
    return remote_check(route, partial(_ask, plan.connect(look_up_prices=False)))


def remote_check(route: Route, ask: Callable[[], Awaitable[object]]) -> Check:
    if "${" in f"{route.key} {route.base_url} {route.extra_headers}":
        return known("model", route.id, "skipped", "Not tried, because a variable that it needs is not set.")

    async def run() -> str:
        try:
            await ask()
        except AgentrunError as error:
            if isinstance(error.__cause__, ProviderFailed) and error.__cause__.failure.kind == "auth":
                raise KeyRefused(str(error)) from None
            raise
        return f"It answers at {route.host}."

    identity = route.base_url, route.key, tuple(route.extra_headers.items())
    key = f"apiKey for {route.host}" if route.key_source == "apiKey" else route.key_source
    return Check("model", route.id, run, identity, key)


def unusable(name: str, error: SettingError) -> Check:
    """For a model that cannot be asked."""
    if isinstance(error, MissingCredentials) and error.variable:

        async def refuse() -> str:
            raise KeyRefused(error.message, error.hint)

        return Check("model", name, refuse, key=error.variable)
    return known("model", name, "failed", str(error))


async def downloadable(repositories: Iterable[str], env: Mapping[str, str]) -> str:
    """For a local model that is not here yet. It asks the hub for each in turn, as a run would, but fetches none."""
    *preferred, last = repositories
    for name in (*preferred, last):
        try:
            async with open_repository(name, env) as repository:
                await repository.file_names()
            break
        except HubRefused:
            if name == last:
                raise
    return f"It is not downloaded yet. {repository.host} has {name}, and the first run will fetch it."


async def _ask(model: Model) -> None:
    if failure := (await model.call(REQUEST, ignore)).error:
        raise AgentrunError(failure.message) from ProviderFailed(failure)


async def _local_chat(plan: Plan) -> str | Outcome:
    sources = [source_named(plan.choice.model)] if plan.choice.model else default_sources()
    needs_runtime = CHAT_RUNTIME.needs_download(plan.env)
    if (needs_runtime or CHAT_RUNTIME.is_present(plan.env)) and not any(map(Cache(plan.env).has, sources)):
        return await downloadable((source.repo for source in sources), plan.env)
    if needs_runtime:
        return _RUNTIME_TO_COME
    try:
        await asyncio.wait_for(_ask(plan.connect(look_up_prices=False)), LOCAL_SECONDS)
    except TimeoutError:
        slow = f"It is downloaded, but had not answered after {count(LOCAL_SECONDS, 'second')}."
        return Outcome("warning", f"{slow} Close other programs, or choose a smaller model or a provider's.")
    return ANSWERS


def embedding_check(embedder: Embedder, env: Mapping[str, str]) -> Check:
    from runner.models.embeddings.remote import RemoteEmbedder
    from runner.models.embeddings.truncated import TruncatedEmbedder

    embedder = embedder.whole if isinstance(embedder, TruncatedEmbedder) else embedder
    if isinstance(embedder, RemoteEmbedder):
        route = replace(embedder.route, settings=once(embedder.route.settings))
        return remote_check(route, partial(RemoteEmbedder(route).embed, ["OK"], ignore))
    return Check("model", embedder.id, partial(_local_embedding, embedder, env))


async def _local_embedding(embedder: Embedder, env: Mapping[str, str]) -> str | Outcome:
    from runner.models.embeddings.local import REPOSITORY, WEIGHTS

    needs_runtime = SEARCH_RUNTIME.needs_download(env)
    if not (needs_runtime or SEARCH_RUNTIME.is_present(env)):
        return Outcome("warning", f"Search goes by keywords alone, since its engine {why_missing('onnxruntime')}")
    if not (Cache(env).folder / REPOSITORY / WEIGHTS).exists():
        return await downloadable([REPOSITORY], env)
    if needs_runtime:
        return _RUNTIME_TO_COME
    await embedder.embed(["OK"], ignore)
    return ANSWERS


def with_keys(models: list[Finding], env: Mapping[str, str]) -> Iterator[Finding]:
    """A line for each key, by how the models that use it fared, and then those models."""
    used = dict.fromkeys(model.key for model in models if model.key)
    refused = set()
    for key in used:
        tries = [model for model in models if model.key == key]
        refusal = next((model for model in tries if model.is_key_refused), None)
        if any(model.status == "ok" for model in tries):
            yield Finding("key", key, "ok", "It is accepted.")
        elif refusal:
            refused.add(key)
            yield Finding("key", key, "failed", refusal.message)
        else:
            yield Finding(
                "key", key, "skipped", f"It is set, but nothing is known of it until {tries[0].name} answers."
            )
    for key in dict.fromkeys(filter(None, (key_set_in(provider, env) for provider in known_providers().values()))):
        if key not in used:
            yield Finding(
                "key", key, "skipped", "It is set, but nothing that was tried uses it, so it was sent nowhere."
            )
    for model in models:
        if model.is_key_refused and model.key in refused:
            model = model._replace(status="skipped", message=f"It needs a working key in {model.key}.")
        yield model
