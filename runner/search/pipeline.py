"""One search of a snapshot: find candidates, judge whether any fits, and rerank those that are close."""

from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from runner.core.events import Emit
from runner.core.passages import EmbeddingsUnavailable, Hit
from runner.core.records import record
from runner.search import message_kinds, relevance
from runner.search.keywords import query_terms
from runner.search.model_choice import Models, warn_once
from runner.search.neighbours import Neighbours
from runner.search.ranker import MAX_FOLLOW_UP_TERMS, rank
from runner.search.snapshot import Snapshot, candidates
from runner.search.vectors import embedding_text
from runner.search.words import terms

_MAX_RERANKED, _NEAREST = 10, 3
_JUDGED, _RERANKED_IN_DOUBT = 5, 3
# A passage with less than this share of the best one's strength is seldom the right one.
_CLOSE = 0.4
# In the reranker's logits.
_STRENGTH_WEIGHT, _COSINE_WEIGHT = 3.0, 10.0
_WEIGHT_IF_ANSWERED = 0.3
# The documents may themselves be about poems or sums.
_COSINE_OF_SAME_GENRE = 0.5
_MAX_TERMS_REFERRING_BACK = 8
_NO_RERANKER = "Documents are searched without the ranking model for now, so the best passage comes first less often."


@record
class Question:
    text: str
    context: str
    top: int
    min_score: float | None

    @property
    def texts(self) -> list[str]:
        return [self.text, self.context] if self.context else [self.text]

    @cached_property
    def wanted(self) -> list[list[str]]:
        """The terms of each of `texts`."""
        own = query_terms(self.text)
        return [own, query_terms(self.context)] if self.context else [own or terms(self.text)]

    @cached_property
    def needs_search(self) -> bool:
        is_small_talk = self.min_score is None and message_kinds.is_small_talk(self.text)
        return self.top > 0 and bool(self.text.strip()) and not is_small_talk

    async def is_for_unknown_record(self, snapshot: Snapshot) -> bool:
        """Whether it only names a record, such as an order, that no passage has. No model is needed to tell."""
        if self.min_score is not None or not (asked_for := message_kinds.records_asked_for(self.text)):
            return False
        return not (await snapshot.postings.match(self.wanted[0])).has_any(asked_for)


class Meaning(NamedTuple):
    models: Models
    neighbours: Neighbours
    # One for each of the question's texts.
    vectors: Any
    # Gives those of `relevance.UNRELATED_TEXTS`. Raises EmbeddingsUnavailable.
    unrelated: Callable[[], Awaitable[Any]]


class Search:
    """A position is that of a candidate, in the arrays of scores."""

    def __init__(self, question: Question, snapshot: Snapshot, meaning: Meaning | None, among: Any, emit: Emit) -> None:
        self._question, self._snapshot, self._meaning = question, snapshot, meaning
        self._among, self._emit = among, emit
        self._reranker = meaning.models.reranker if meaning else None
        self._logits: dict[tuple[str, int], float] = {}

    async def hits(self) -> list[Hit]:
        question, meaning = self._question, self._meaning
        self._matches = [await self._snapshot.postings.match(wanted) for wanted in question.wanted]
        neighbours, vectors = (meaning.neighbours, meaning.vectors) if meaning else (None, ())
        self._places, self._scores = candidates(self._matches, neighbours, vectors, question.top, self._among)
        if question.min_score is None and not await self._anything_fits():
            return []
        own, earlier = self._scores[0], self._scores[1] if question.context else None
        count = len(set(question.wanted[0]))
        ranked = rank(own, earlier, count, question.top, question.min_score)
        if ranked and self._reranker and not self._may_follow_up():
            ranked = await self._reranked(ranked, rank(own, earlier, count, _MAX_RERANKED, question.min_score))
        passages = await self._snapshot.passages([self._places[at] for at, _ in ranked])
        return [Hit(passage, score) for passage, (_, score) in zip(passages, ranked, strict=True)]

    def _may_follow_up(self) -> bool:
        question = self._question
        most = _MAX_TERMS_REFERRING_BACK if message_kinds.refers_back(question.text) else MAX_FOLLOW_UP_TERMS
        return bool(question.context) and len(set(question.wanted[0])) <= most

    async def _anything_fits(self) -> bool:
        text = self._question.text
        topic, cosines = message_kinds.pastime_topic(text), self._scores[0].cosines
        if topic is not None and (cosines is None or cosines.max() < _COSINE_OF_SAME_GENRE):
            return self._matches[0].coverage(self._places, topic) > 0.99
        if await self._fits(0):
            return True
        # A short message with a subject of its own, such as "Write me a poem", does not continue the one before.
        leans_back = message_kinds.refers_back(text) or not message_kinds.is_new_request(text)
        return self._may_follow_up() and leans_back and await self._fits(1)

    async def _fits(self, number: int) -> bool:
        """Whether anything fits the message, which is number 0, or the conversation before it."""
        text, scores = self._question.texts[number], self._scores[number]
        best = (-scores.strength()).argsort(kind="stable")[:_JUDGED].tolist()
        subject = message_kinds.subject_terms(text)
        evidence = relevance.Evidence(
            self._matches[number].coverage(self._places[best], subject),
            0 if scores.cosines is None else float(scores.cosines.max()),
            len(subject),
            message_kinds.is_personal(text),
            message_kinds.is_general_question(text),
            self._snapshot.size(self._among),
        )
        if not self._meaning:
            return relevance.fits_by_words(evidence)
        if not relevance.is_calibrated(embedder_id := self._meaning.models.embedder.id):
            return relevance.fits_by_words(evidence) or await self._is_above_chance(evidence, self._meaning)
        margin = relevance.margin(evidence, embedder_id)
        if self._reranker and relevance.is_doubtful(evidence, margin):
            for at in best[:_RERANKED_IN_DOUBT]:
                if not (logits := await self._rerank(text, [at])):
                    break
                if margin + relevance.reranker_margin(evidence, logits[0], self._reranker.model) >= 0:
                    return True
            else:
                return False
        return margin >= 0

    async def _is_above_chance(self, evidence: relevance.Evidence, meaning: Meaning) -> bool:
        if not relevance.is_above_chance(evidence, 0):
            return False
        if (neighbours := meaning.neighbours).chance is None:
            try:
                vectors = await meaning.unrelated()
            except EmbeddingsUnavailable:
                return True
            best = sorted(float(neighbours.cosines(one, slice(None)).max()) for one in vectors)
            neighbours.chance = best[len(best) // 2]
        return relevance.is_above_chance(evidence, neighbours.chance)

    async def _reranked(
        self, ranked: list[tuple[int, float]], likely: list[tuple[int, float]]
    ) -> list[tuple[int, float]]:
        """The scores stay in their places, so that they still fall."""
        own = self._scores[0]
        strength = own.strength()
        share, nearest = strength / max(strength.max(), 1e-9), (-own.cosines).argsort()[:_NEAREST].tolist()
        close = [likely[0][0], *(at for at, _ in likely[1:] if share[at] >= _CLOSE)]
        if close == nearest[:1]:
            return ranked
        relevant = own.relevant(self._question.min_score)
        close += [at for at in nearest if at not in close and relevant[at]]
        if len(close) < 2 or not (logits := await self._rerank(self._question.text, close)):
            return ranked
        # A reranker that has found an answer is seldom wrong. One that has not is little better than chance.
        doubt = _WEIGHT_IF_ANSWERED if max(logits) > 0 else 1
        fit = {
            at: logit + doubt * (_STRENGTH_WEIGHT * share[at] + _COSINE_WEIGHT * own.cosines[at])
            for at, logit in zip(close, logits, strict=True)
        }
        order = dict.fromkeys([*sorted(close, key=lambda at: -fit[at]), *(at for at, _ in ranked)])
        return list(zip(order, (score for _, score in ranked), strict=False))

    async def _rerank(self, text: str, positions: Sequence[int]) -> list[float]:
        """The reranker's logits, or none if there is no reranker."""
        if not self._reranker:
            return []
        new = [at for at in positions if (text, at) not in self._logits]
        passages = await self._snapshot.passages([self._places[at] for at in new])
        try:
            logits = await self._reranker.scores(text, list(map(embedding_text, passages)), self._emit)
        except EmbeddingsUnavailable as error:
            warn_once(_NO_RERANKER, error, self._emit)
            return []
        self._logits.update(((text, at), logit) for at, logit in zip(new, logits, strict=True))
        return [self._logits[text, at] for at in positions]
