"""Gives each claim of an answer a verdict and the source it rests on."""

from collections.abc import Awaitable, Callable, Sequence

from runner.core.events import Emit
from runner.core.messages import Json
from runner.core.passages import Embedder, Passage
from runner.core.usage import Usage
from runner.knowledge.claims import claims_in, yes_or_no_in
from runner.knowledge.clauses import negation_differs, says_the_opposite
from runner.knowledge.evidence import Match, best_matches
from runner.knowledge.names import unfounded_name
from runner.knowledge.numbers import Number, numbers_in
from runner.knowledge.polarity import opening_reply, stance_of_sources, yes_or_no_question

# Takes the claims and the texts of the sources, and gives a verdict for each claim.
Judge = Callable[[list[str], list[str]], Awaitable[list[str]]]

_BEST_FIRST = ("supported", "weak", "unverifiable", "contradicted")
_SNIPPET = 200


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
    """The `grounding` of a result. Raises EmbeddingsUnavailable, and ValueError if the judge leaves a claim out."""
    opening, asked = opening_reply(answer), yes_or_no_question(question)
    texts = claims_in(answer)
    if opening and asked and len(texts) > 1:
        # "Unfortunately not." is long enough to pass for a claim.
        texts = [text for text in texts if text != opening[0]]
    matches, usage = await best_matches(texts, sources, embedder, emit)

    def assess(claim: str, match: Match) -> Json:
        passage = sources[match.evidence.source_index]
        if match.confidence >= support:
            verdict = _verdict_on_details(claim, match.evidence.text, passage, question)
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

    claims = [
        min(
            (assess(text, match) for match in tied if match is tied[0] or match.confidence >= support),
            key=lambda claim: _BEST_FIRST.index(claim["verdict"]),
            default={"text": text, "verdict": "unverifiable", "confidence": 0.0},
        )
        for text, tied in zip(texts, matches, strict=True)
    ]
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
        verdicts = await judge(texts, [source.text for source in sources])
        if len(verdicts) != len(claims) or not set(verdicts) <= set(_BEST_FIRST):
            raise ValueError("The judge did not give one verdict for each claim.")
        claims = [claim | {"verdict": verdict} for claim, verdict in zip(claims, verdicts, strict=True)]
    counts = {verdict: sum(claim["verdict"] == verdict for claim in claims) for verdict in _BEST_FIRST}
    return {
        "claims": claims,
        "totalClaims": len(claims),
        **{f"{verdict}Count": count for verdict, count in counts.items()},
        "supportedRatio": counts["supported"] / len(claims) if claims else 1.0,
        "overallGrounded": counts["supported"] == len(claims),
    }, usage


def _verdict_on_details(claim: str, evidence: str, passage: Passage, question: str) -> str:
    """Checks numbers, denials and names: similarity cannot tell 30 days from 60, or "can" from "cannot"."""
    whole = f"{passage.source}. {passage.location}. {passage.text}"
    verdict = _verdict_on_numbers(claim, evidence, whole, question)
    if negation_differs(claim, evidence) or says_the_opposite(claim, evidence):
        return "contradicted"
    if verdict == "supported" and unfounded_name(claim, evidence, whole, question):
        return "weak"
    return verdict


def _verdict_on_numbers(claim: str, evidence: str, passage: str, question: str) -> str:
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
        nearby = [other for other in numbers_in(passage) if other.unit == number.unit or other.before == number.before]
        if _among(number, numbers_in(question)):
            # Repeating the person's number is fine, but not in place of the one that the source gives.
            if replaces:
                verdict = "weak"
        elif replaces:
            return "contradicted"
        elif not number.doubtful and (left_out or not _among(number, nearby)):
            verdict = "weak"
    return verdict


def _among(number: Number, others: Sequence[Number]) -> bool:
    return any(map(number.equals, others))
