"""Picks, among many tools, those that a request may need."""

import math
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from runner.core.events import Emit, notice
from runner.core.messages import ToolSpec
from runner.core.passages import Embedder, EmbeddingsCapped, EmbeddingsUnavailable
from runner.core.usage import Usage
from runner.models.embeddings.local import SECOND_OPINION, LocalEmbedder
from runner.search.bm25 import idf
from runner.search.content_words import content_words
from runner.search.model_choice import is_automatic, warn_once

Profile = Literal["aggressive", "balanced", "precision"]


class Limits(NamedTuple):
    cap: int
    # From 0 for the average tool to 1 for the best, because each embedding model has its own range of cosines.
    threshold: float


# Measured by benchmarks/discovery.py.
PROFILES: dict[Profile, Limits] = {
    "aggressive": Limits(80, 0.0),
    "balanced": Limits(39, 0.15),
    "precision": Limits(10, 0.5),
}
_KEYWORD_WEIGHT = 0.1
# Below this a tool has nothing to do with the request, even if it is the best.
_MIN_SCORE = 0.02
# The average is taken as if there were this many tools at least, or one of two that both fit would be dropped.
_MIN_TOOLS_AVERAGED = 20
_SECONDS_BEFORE_RETRY = 60
# The model was trained with this in front of every text that it compares with its like.
_E5_PREFIX = "query: "
_WORD_BREAK = re.compile(r"[_.-]+|(?<=[a-z])(?=[A-Z])")


class ToolFinder:
    def __init__(self, specs: Sequence[ToolSpec], embedder: Embedder | None) -> None:
        self._names = [spec.name for spec in specs]
        self._views = [_views_of(spec) for spec in specs]
        self._words = [Counter(content_words(views[0])) for views in self._views]
        self._embedder = embedder
        self._retry_at = 0.0
        self._vectors: Any = None
        self._second = LocalEmbedder(embedder.env, SECOND_OPINION) if is_automatic(embedder) else None
        self._second_vectors: Any = None

    async def relevant(self, query: str, profile: Profile, emit: Emit) -> tuple[list[str], Usage]:
        """The names of the tools that fit the query, best first."""
        if not self._names or not query.strip():
            return [], Usage()
        scores = self._keyword_scores(query)
        cosines, usage = await self._cosines(query, emit)
        if cosines:
            scores = [cosine + _KEYWORD_WEIGHT * score for cosine, score in zip(cosines, scores, strict=True)]
        cap, threshold = PROFILES[profile]
        # Where the cap leaves nothing out, a second model would change too little to be worth loading.
        if cosines and len(scores) > PROFILES["balanced"].cap:
            scores = await self._with_second_opinion(query, scores, emit)
        average = sum(scores) / max(len(scores), _MIN_TOOLS_AVERAGED)
        least = max(_MIN_SCORE, average + threshold * (max(scores) - average))
        ranked = sorted(zip(scores, self._names, strict=True), key=lambda entry: -entry[0])
        return [name for score, name in ranked[:cap] if score >= least], usage

    async def _with_second_opinion(self, query: str, scores: list[float], emit: Emit) -> list[float]:
        """The mean of these scores and another model's, on their scale. Two small models seldom miss the same tool."""
        import numpy

        if self._second is None:
            return scores
        try:
            if self._second_vectors is None:
                self._second_vectors, _ = await self._second.embed([_E5_PREFIX + one[0] for one in self._views], emit)
            asked, _ = await self._second.embed([_E5_PREFIX + query], emit)
        except EmbeddingsUnavailable as error:
            warn_once("Tools are picked with one model instead of two for now, which misses a few more.", error, emit)
            return scores
        first, second = numpy.array(scores), self._second_vectors @ asked[0]
        rescaled = first.mean() + (second - second.mean()) * first.std() / max(second.std(), 1e-6)
        return list((first + rescaled) / 2)

    def _keyword_scores(self, query: str) -> list[float]:
        """BM25, scaled so that a match of two rare words is about 1 and a common word alone counts for little."""
        count = len(self._words)
        usual_length = sum(words.total() for words in self._words) / count or 1
        scores = [0.0] * count
        for word in set(content_words(query)):
            having = [index for index, words in enumerate(self._words) if word in words]
            rarity = idf(len(having), count)
            for index in having:
                times, length = self._words[index][word], self._words[index].total()
                scores[index] += rarity * times * 2.2 / (times + 0.3 + 0.9 * length / usual_length)
        scale = max(*scores, 2 * math.log(1 + count))
        return [score / scale for score in scores]

    async def _cosines(self, query: str, emit: Emit) -> tuple[list[float], Usage]:
        usage = Usage()
        if self._embedder is None or time.monotonic() < self._retry_at:
            return [], usage
        try:
            if self._vectors is None:
                self._vectors, usage = await _embedded(self._views, self._embedder, emit)
            asked, spent = await self._embedder.embed([query], emit)
        except EmbeddingsUnavailable as error:
            effect = "Tools are picked by keywords alone, which misses many, so the model may have to search."
            emit(notice(f"{effect} {error}"))
            if not isinstance(error, EmbeddingsCapped):
                # Asking again at once would make every request wait for the same failure.
                self._retry_at = time.monotonic() + _SECONDS_BEFORE_RETRY
            return [], usage
        return (self._vectors @ asked[0]).tolist(), usage + spent


def _views_of(spec: ToolSpec) -> tuple[str, str, str]:
    """Three texts to embed: the whole tool, its name and its description. In the whole, parameters drown the rest."""
    name = _WORD_BREAK.sub(" ", spec.name).strip() or spec.name
    whole = f"{name}: {spec.description} {', '.join(_schema_words(spec.parameters))}"
    return whole, name, spec.description.strip() or name


async def _embedded(tools: Sequence[Sequence[str]], embedder: Embedder, emit: Emit) -> tuple[Any, Usage]:
    """For each tool, the mean direction of its views."""
    import numpy

    vectors, usage = await embedder.embed([text for views in tools for text in views], emit)
    summed = vectors.reshape(len(tools), len(tools[0]), -1).sum(axis=1)
    return summed / numpy.maximum(numpy.linalg.norm(summed, axis=1, keepdims=True), 1e-9), usage


def _schema_words(schema: object) -> Iterator[str]:
    if not isinstance(schema, dict):
        return
    if isinstance(description := schema.get("description"), str):
        yield description
    if isinstance(choices := schema.get("enum"), list):
        yield from map(str, choices)
    if isinstance(properties := schema.get("properties"), dict):
        for name, inner in properties.items():
            yield _WORD_BREAK.sub(" ", str(name))
            yield from _schema_words(inner)
    yield from _schema_words(schema.get("items"))
