"""Whether the sources bear out the yes or no with which an answer opens."""

import re
from collections.abc import Sequence
from typing import Literal

from runner.core.events import Emit
from runner.core.passages import Embedder, Passage
from runner.core.usage import Usage
from runner.knowledge.claims import is_small_talk, is_unspaced, sentences
from runner.knowledge.clauses import content, implies_denial, negation_differs, says_the_opposite
from runner.knowledge.evidence import best_matches
from runner.knowledge.numbers import Number, numbers_in

Stance = Literal["affirms", "denies", "open"]

_AUXILIARY = r"(?:am|is|are|was|were|do|does|did|can|could|may|must|will|would|should|has|have)"
_GREETING = re.compile(r"\W*(?:(?:hi|hello|hey|and|so|ok|okay|but|also)\b\W*)*", re.IGNORECASE)
_ASKS = re.compile(rf"{_AUXILIARY}(?:n?'t)? |.*(?:[?？]|吗)\W*$", re.IGNORECASE)
# A yes to one of these only agrees to answer.
_NOT_YES_OR_NO = re.compile(
    r"(?:^|, )(?:what|when|where|which|who|whose|why|how|was ist|wann|wo|wie|warum|welche\w*|quel\w*|quand|où|comment"
    r"|combien|qué|cuándo|dónde|cómo|cuánto\w*)\b(?! (?:i|we|my)\b)|什么|多少|怎么|哪"
    r"|\byou (?:please )?(?:tell|help|explain|show|check|look|know|remind|find|list|give me)\b(?!.*\b(?:if|whether)\b)",
    re.IGNORECASE,
)
# "Don't you ship there?" asks what "Do you ship there?" does.
_LEAD = re.compile(r".*\b(?:(?:know|tell me|check|wondering) if|whether)\b|^\w+n't\b", re.IGNORECASE)
# They frame a question, and an answer need not repeat them.
_FRAMING = frozenset(
    content(
        "offer provide take accept get got go make use want like possible able allowed ok okay still really actually"
        " guys available true right correct anyway ever even there after before within back order buy bought purchase"
        " minute hour day week month year gibt möglich noch kann man nach"
    )
)
# An embedding model cannot stand in for these: to it, "free" is as near to "costs" as "charge" is.
_SYNONYMS = [
    frozenset(content(words))
    for words in (
        "charge cost fee price", "toxic poisonous", "another other different", "pay paid payment", "sell sold",
        "need required mandatory must", "send sent ship deliver", "money refund refundable", "include cover", "old age",
    )
]  # fmt: skip
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_RANGE = re.compile(r"\b({0})s? ?(?:to|through|until|-|–) ?({0})".format("|".join(_DAYS)), re.IGNORECASE)
_AT_MOST = re.compile(
    r"\b(?:within|up to|ha(?:ve|s)|under|below|less than|max\w*|at most|innerhalb|bis zu)\W+(?:\w+ )?\W?\w*\d"
)
_AT_LEAST = re.compile(
    r"\b(?:over|above|more than|at least|min\w*|from|ab|mindestens)\W+(?:\w+ )?\W?\w*\d|\d\w* or more"
)
_REPLY = re.compile(
    r"\W*(?:(?:sorry|unfortunately|sadly|actually|well|i'm afraid|good news)\W+)?(?:"
    r"(?P<yes>yes\b|yeah|yep|ja|doch|oui|sí|sure|absolutely|certainly|definitely|of course|indeed|(?:that's |that is )?"
    r"(?:correct|right)|(?:we|you|it|they) (?:do|does|can|is|are|will|may)(?=[.!]|$)|是的?|对的?|可以的?|能|有的?)"
    r"|no|nope|not|nein|non|(?:we|you|it|they) \w+(?: not|not|n't)(?=[.!]|$)|不是|不可以|不行|不能|没有"
    r")(?:(?=\s*(?:[,.!:—–，。！]|- |$))|(?<=yes))(?!\W*i\b)",
    re.IGNORECASE,
)
# A greeting or a thank-you may come first.
_OPENING_SENTENCES = 3


def opening_reply(answer: str) -> tuple[str, bool] | None:
    """The yes or no with which the answer opens, and whether it is a yes."""
    for sentence in sentences(answer)[:_OPENING_SENTENCES]:
        if found := _REPLY.match(sentence.replace("’", "'")):
            return sentence if len(sentence) - found.end() < 3 else f"{found[0].strip()}.", bool(found["yes"])
    return None


def yes_or_no_question(message: str) -> str:
    """The last sentence of a message that asks for a yes or no. Empty if what it asks is something else."""
    asked = [one[_GREETING.match(one).end() :].replace("’", "'") for one in sentences(message)]  # type: ignore[union-attr]
    question = next((one for one in reversed(asked) if _ASKS.match(one)), "")
    return "" if _NOT_YES_OR_NO.search(question) or is_small_talk(message) else _LEAD.sub("", question).strip()


async def stance_of_sources(
    question: str, supported: Sequence[str], sources: Sequence[Passage], embedder: Embedder | None, emit: Emit
) -> tuple[Stance, int, str, Usage]:
    """What the sentence nearest to the question says to it, with the position of its source, and its text.

    Where that leaves it open, the answer's `supported` claims count, which may put the sources in the question's words.
    """
    sources = [one._replace(text=_DAY_RANGE.sub(_each_day, one.text)) for one in sources]
    (matches,), usage = await best_matches([question], sources, embedder, emit)
    stances: list[tuple[Stance, int, str]] = []
    for evidence in (match.evidence for match in matches[:3]):
        passage = sources[evidence.source_index]
        missing = _missing(question, evidence.words)
        # The rest of the passage may name the subject, but must not lend the sentence its point.
        if len(missing) * 2 <= len(set(content(question)) - _FRAMING):
            missing -= set(content(f"{passage.source} {passage.text}")) - set(content(question)[-1:])
        stances.append((_stance(question, evidence.text, missing), evidence.source_index, evidence.text))
    _, at, text = next(iter(stances), ("open", 0, ""))
    stances += [(_stance(question, one, _missing(question, frozenset(content(one)))), at, text) for one in supported]
    return *next((one for one in stances if one[0] != "open"), ("open", at, text)), usage


def _missing(question: str, words: frozenset[str]) -> set[str]:
    return set(content(question)) - _FRAMING - words.union(*(one for one in _SYNONYMS if one & words))


def _each_day(found: re.Match[str]) -> str:
    first, last = (_DAYS.index(day.lower()) for day in found.groups())
    return ", ".join(_DAYS[day % 7].title() for day in range(first, first + (last - first) % 7 + 1))


def _stance(question: str, evidence: str, missing: set[str]) -> Stance:
    """`missing` are the question's words that the evidence lacks."""
    asked = set(content(question)) - _FRAMING
    is_about_it = len(missing) * 2 <= len(asked) or len(missing) == 1
    if is_about_it and (negation_differs(question, evidence) or says_the_opposite(question, evidence)):
        return "denies"
    if is_about_it and not all(_allows(evidence, number) for number in numbers_in(question) if not number.doubtful):
        return "denies"
    # Chinese words are cut into overlapping pairs, some of which any rewording breaks.
    if len(missing) > (len(asked) // 2 if is_unspaced(question) else 0):
        return "open"
    return "open" if implies_denial(evidence, question) else "affirms"


def _allows(evidence: str, asked: Number) -> bool:
    """Whether the evidence has no figure of this kind, or the same one, or a bound that this one is within."""
    comparable = [(one, ratio) for one in numbers_in(evidence) if (ratio := asked.ratio_to(one)) is not None]
    if not comparable or any(asked.equals(one) for one, _ in comparable):
        return True
    at_most, at_least = (bool(bound.search(evidence.lower())) for bound in (_AT_MOST, _AT_LEAST))
    ratios = [ratio for _, ratio in comparable]
    return (at_most or at_least) and (not at_most or min(ratios) < 1) and (not at_least or max(ratios) > 1)
