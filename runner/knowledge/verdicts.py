"""Gives each claim of an answer a verdict and the source it rests on."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property

from runner.core.events import Emit
from runner.core.messages import Json
from runner.core.passages import Embedder, Passage
from runner.core.usage import Usage
from runner.knowledge.claims import claims_in, yes_or_no_in
from runner.knowledge.clauses import negation_differs, says_the_opposite
from runner.knowledge.evidence import Match, best_matches
from runner.knowledge.names import Words, unfounded_name
from runner.knowledge.numbers import Number, numbers_in
from runner.knowledge.polarity import opening_reply, stance_of_sources, yes_or_no_question

# Gives a verdict for each claim.
Judge = Callable[[list[str]], Awaitable[list[str]]]

_BEST_FIRST = ("supported", "weak", "unverifiable", "contradicted")
_SNIPPET = 200


class _Context:
    """What surrounds a claim's evidence. A tool's result may have hundreds of like sentences, so it is read once."""

    def __init__(self, passage: Passage, question: str) -> None:
        self.text, self._question = f"{passage.source}. {passage.location}. {passage.text}", question

    @cached_property
    def numbers(self) -> list[Number]:
        return numbers_in(self.text)

    @cached_property
    def numbers_asked(self) -> list[Number]:
        return numbers_in(self._question)

    @cached_property
    def with_question(self) -> Words:
        return Words(f"{self.text} {self._question}")


async def check_claims(
    answer: str,
    sources: Sequence[Passage],
    embedder: Embedder | None,
    emit: Emit,
    *,
    support: float = 0.6,
    unverifiable: float = 0.3,
    question: str = "",
    judge: Judge | None = None,
) -> tuple[Json, Usage]:
    """The `grounding` of a result. Raises EmbeddingsUnavailable."""
    opening, asked = opening_reply(answer), yes_or_no_question(question)
    texts = claims_in(answer)
    if opening and asked and len(texts) > 1:
        # "Unfortunately not." is long enough to pass for a claim.
        texts = [text for text in texts if text != opening[0]]
    matches, usage = await best_matches(texts, sources, embedder, emit)
    contexts = [_Context(passage, question) for passage in sources]

    def assess(claim: str, match: Match) -> Json:
        passage = sources[match.evidence.source_index]
        if match.confidence >= support:
            verdict = _verdict_on_details(claim, match.evidence.text, contexts[match.evidence.source_index])
        else:
            verdict = "weak" if match.confidence >= unverifiable else "unverifiable"
        return {
            "text": claim,
            "verdict": verdict,
            "confidence": round(match.confidence, 4),
            "sourceIndex": match.evidence.source_index,
            "sourceSnippet": match.evidence.text[:_SNIPPET],
            "sourceRef": passage.source,
        }

    def best_of(text: str, tied: list[Match]) -> Json:
        found = []
        for match in (one for one in tied if one is tied[0] or one.confidence >= support):
            found.append(assess(text, match))
            if found[-1]["verdict"] == "supported":
                break
        unmatched = {"text": text, "verdict": "unverifiable", "confidence": 0.0}
        return min(found, key=lambda claim: _BEST_FIRST.index(claim["verdict"]), default=unmatched)

    claims = await asyncio.to_thread(lambda: list(map(best_of, texts, matches)))
    if judge or not claims:
        if reply := yes_or_no_in(answer, question) or (opening[0] if claims and opening and asked else ""):
            claims.insert(0, {"text": reply, "verdict": "unverifiable", "confidence": 0.0})
            texts.insert(0, f'{reply} (in answer to "{question}")')
    elif opening and asked:
        supported = [str(claim["text"]) for claim in claims if claim["verdict"] == "supported"]
        stance, at, evidence, spent = await stance_of_sources(asked, supported, sources, embedder, emit)
        reply, is_yes = opening
        usage += spent
        # Sources seldom list what is not so, and so a no needs only that they do not say yes.
        if (stance == "affirms") != is_yes:
            doubt = {
                "text": reply,
                "verdict": "unverifiable" if stance == "open" else "contradicted",
                "confidence": 0.0,
            }
            where = {"sourceIndex": at, "sourceSnippet": evidence[:_SNIPPET], "sourceRef": sources[at].source}
            claims.insert(0, doubt | where)
    if judge and claims:
        verdicts = await judge(texts)
        claims = [claim | {"verdict": verdict} for claim, verdict in zip(claims, verdicts, strict=True)]
    counts = {verdict: sum(claim["verdict"] == verdict for claim in claims) for verdict in _BEST_FIRST}
    return {
        "claims": claims,
        "totalClaims": len(claims),
        **{f"{verdict}Count": count for verdict, count in counts.items()},
        "supportedRatio": counts["supported"] / len(claims) if claims else 1.0,
        "overallGrounded": counts["supported"] == len(claims),
    }, usage


def _verdict_on_details(claim: str, evidence: str, context: _Context) -> str:
    """Checks numbers, denials and names: similarity cannot tell 30 days from 60, or "can" from "cannot"."""
    verdict = _verdict_on_numbers(claim, evidence, context)
    if verdict == "contradicted" or negation_differs(claim, evidence) or says_the_opposite(claim, evidence):
        return "contradicted"
    if verdict == "supported" and unfounded_name(claim, evidence, context.text, context.with_question):
        return "weak"
    return verdict


def _verdict_on_numbers(claim: str, evidence: str, context: _Context) -> str:
    said, written = numbers_in(claim), numbers_in(evidence)
    left_out = [number for number in written if not _among(number, said)]
    verdict = "supported"
    for number in said:
        # Even a number that the evidence has is doubted where it gives another between the same two words.
        in_place = [other for other in written if (other.before, other.unit) == (number.before, number.unit)]
        if number.before and number.unit and in_place and not _among(number, in_place):
            verdict = "weak"
        if _among(number, written):
            continue
        replaces = any(other.unit == number.unit and not (other.doubtful and number.doubtful) for other in left_out)
        if _among(number, context.numbers_asked):
            # Repeating the person's number is fine, but not in place of the one that the source gives.
            if replaces:
                verdict = "weak"
        elif replaces:
            return "contradicted"
        elif not number.doubtful and (left_out or not _is_nearby(number, context)):
            verdict = "weak"
    return verdict


def _is_nearby(number: Number, context: _Context) -> bool:
    return _among(number, [one for one in context.numbers if one.unit == number.unit or one.before == number.before])


def _among(number: Number, others: Sequence[Number]) -> bool:
    return any(map(number.equals, others))
