"""Which models search an index. With the default embedding model, that goes by the documents' language."""

from collections.abc import Sequence
from typing import NamedTuple, TypeGuard

from runner.core.events import Emit, notice
from runner.core.passages import Embedder, EmbeddingsUnavailable
from runner.models.embeddings import local, reranker
from runner.models.embeddings.reranker import Reranker

# What has been said in this process.
_warned: set[str] = set()
# A provider's error may name the request, and is then never the same twice.
_MAX_WARNED = 100


class Models(NamedTuple):
    embedder: Embedder
    reranker: Reranker | None = None


def is_automatic(embedder: Embedder | None) -> TypeGuard[local.LocalEmbedder]:
    """Whether the choice of models has been left to us."""
    return isinstance(embedder, local.LocalEmbedder) and not embedder.is_pinned


def choices(embedder: Embedder | None, *, is_english: bool) -> Sequence[Models]:
    """The best first. Each of the rest is for when those before it cannot be had."""
    if not is_automatic(embedder):
        return [Models(embedder)] if embedder else []
    env = embedder.env
    if is_english:
        return [Models(embedder, Reranker(env, reranker.ENGLISH))]
    ranking = Reranker(env, reranker.MULTILINGUAL)
    return [Models(local.LocalEmbedder(env, local.MULTILINGUAL), ranking), Models(embedder, ranking)]


def warn_once(effect: str, error: EmbeddingsUnavailable, emit: Emit) -> None:
    if (message := f"{effect} {error}") not in _warned:
        if len(_warned) >= _MAX_WARNED:
            _warned.clear()
        _warned.add(message)
        emit(notice(message))
