"""Models that turn text into vectors."""

from collections.abc import Mapping

from runner.core.passages import Embedder
from runner.models.embeddings.local import REPOSITORY, LocalEmbedder
from runner.models.name_resolution import choose, switch_model, with_process_default
from runner.models.routes import protocol_for, route_to
from runner.models.settings import SettingError, Settings

_CHOICES = "Write  embeddingModel: local  or name a provider's, such as  openai:text-embedding-3-small"


def embedder_for(name: str, settings: Settings, env: Mapping[str, str]) -> Embedder:
    """The embedder called `name`, not yet loaded. `settings` are the agent's own model's. Raises SettingError."""
    name = name.strip()
    if name.lower().removeprefix("local:") in ("local", REPOSITORY.lower()):
        return LocalEmbedder(env, is_pinned=name.lower().endswith(REPOSITORY.lower()))
    prefix, _, model = name.partition(":")
    if not model.strip():
        # A provider's name alone would pick its chat model, and a model's alone could reach the wrong company.
        raise SettingError("embeddingModel", f"'{name}' does not name both a provider and a model.", _CHOICES)
    settings = switch_model(settings, name, env)
    choice = choose(settings, env)
    settings = with_process_default(choice, settings)
    if choice.provider.protocol == "local":
        raise SettingError("embeddingModel", f"The only local embedding model is {REPOSITORY}.", _CHOICES)
    if protocol_for(choice, settings, env) not in ("chat", "responses", "gemini"):
        raise SettingError("embeddingModel", f"agentrun cannot get embeddings from {prefix}.", _CHOICES)
    route = route_to(choice, settings, env)
    from runner.models.embeddings.remote import RemoteEmbedder

    return RemoteEmbedder(route)
