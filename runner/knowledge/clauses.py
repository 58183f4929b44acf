"""The words of a sentence that carry its meaning, and what it denies."""

import re
from typing import NamedTuple

from runner.knowledge.numbers import without_numbers
from runner.search.content_words import content_words

_NEGATION = re.compile(
    r"\b(?:not|no|never|none|nothing|nobody|neither|cannot|\w+n't"
    r"|nicht|nichts|nie|niemals|niemand|kein(?:e[mnrs]?)?|weder"
    r"|ne|pas|jamais|aucune?|nunca|jamás|ning[uú]n[oa]?|nadie|tampoco|não|niet|geen|не|нет)\b|\bn'(?=\w)"
    r"|没有|[不没未无無]|并非|ません|ない",
)
# These look like a denial and are none.
_IDIOM = re.compile(
    r"^\W*(?:no|nein|non|不)[,，!]|\b(?:not (?:only|just|merely|solely|simply)|or not|no matter"
    r"|no (?:problem|worries)|no\. ?\d"
    r"|don't (?:worry|hesitate|forget)|nicht (?:nur|allein|bloß)|(?:non|pas) seulement|no s[oó]lo)"
    r"|不[仅但过同断久少管论错]|无[论线数]|未来|[淹沉]没|没收"
)
# These can stand for a denial, as "non-refundable" does for "not refundable", but are not taken as one.
_IMPLIED = re.compile(
    r"\b(?:non|nor|without|un(?!der|it|i[ovqf]|til)\w{4,}|im(?:possible)|in(?:eligible|valid)|exclu\w+|except|free"
    r"|closed|final|only|fail\w*|refus\w+|lack\w*|prohibit\w+|forbid\w*|ohne|ausgeschlossen|kostenlos\w*|nur"
    r"|sans|sauf|gratuit\w*|sin|gratis)\b|[非免禁仅只]"
)
_EXCLUDES = re.compile(
    r"\b(?:(?P<following>except|excluding|apart from|other than|außer|sauf|excepto|non)|excluded|ineligible|unavailable"
    r"|impossible|unable|free of(?! charge\b)|prohibited|forbidden|banned|discontinued|final|sold out"
    r"|ausgeschlossen|verboten)\b"
)
# French and Spanish make one denial of two words.
_SECOND_HALF = re.compile(r"pas|jamais|aucune?|nunca|jamás|ning[uú]n[oa]?|nadie")
_CLAUSE = re.compile(r"[,;:()，；：（）。—]|\.\s|\b(?:but|although|while|whereas|because|aber|sondern|mais|pero)\b")
_FOCUS = 2
_OPPOSITES = (
    ("open", "closed"), ("before", "after"), ("over", "under"), ("above", "below"), ("more", "less"),
    ("minimum", "maximum"), ("included", "excluded"), ("includes", "excludes"), ("required", "optional"),
    ("allowed", "prohibited"), ("allowed", "forbidden"), ("geöffnet", "geschlossen"), ("ouvert", "fermé"),
    ("abierto", "cerrado"), ("safe", "toxic"), ("safe", "poisonous"), ("safe", "harmful"), ("safe", "dangerous"),
    ("mandatory", "optional"), ("allowed", "banned"),
)  # fmt: skip


class Clause(NamedTuple):
    words: frozenset[str]
    # For each denial, the words it bears on.
    denied: list[frozenset[str]]
    implies_denial: bool


def content(text: str) -> list[str]:
    """Its content words, without numbers and denials, so that a claim that has those wrong still finds evidence."""
    return content_words(_NEGATION.sub(" ", without_numbers(_plain(text))))


def negation_differs(claim: str, evidence: str) -> bool:
    said, written = _clauses(claim), _clauses(evidence)
    for clause in said:
        # A clause that denies two things hides a missing or added denial from the tests below.
        twins = [other for other in written if len(other.words & clause.words) > 3 * len(other.words ^ clause.words)]
        if twins and all(
            len(twin.denied) != len(clause.denied) and twin.implies_denial == clause.implies_denial for twin in twins
        ):
            return True
    return _denies_alone(said, written, whole=False) or _denies_alone(written, said, whole=True)


def says_the_opposite(claim: str, evidence: str) -> bool:
    """Whether one has "open" or "used" where the other has "closed" or "unused", with no denial to make up for it."""
    claim, evidence = _IDIOM.sub(" ", _plain(claim)), _IDIOM.sub(" ", _plain(evidence))
    if bool(_NEGATION.search(claim)) != bool(_NEGATION.search(evidence)):
        return False
    said, written = (set(re.findall(r"\w+", text.replace("non-", "non"))) for text in (claim, evidence))
    ours, theirs = said - written, written - said
    prefixed = [(word, prefix + word) for word in ours | theirs if len(word) > 3 for prefix in ("un", "non", "dis")]
    return any(ours.intersection(pair) and theirs.intersection(pair) for pair in (*_OPPOSITES, *prefixed))


def implies_denial(evidence: str, question: str) -> bool:
    """Whether the evidence shuts out something that is asked about, with a word such as "except" or "prohibited"."""
    asked, plain = set(content(question)), _plain(evidence)
    for found in _EXCLUDES.finditer(plain):
        # "Except" bears only on what follows it.
        about = plain[found.end() :] if found["following"] else plain
        if not set(content(found[0])) & asked and asked & set(
            content(_CLAUSE.split(about)[0] if found["following"] else about)
        ):
            return True
    return False


def _denies_alone(clauses: list[Clause], others: list[Clause], *, whole: bool) -> bool:
    """Whether a clause denies something that the nearest of `others` do not.

    With `whole`, the others must speak of what is denied: a claim need not repeat every denial of its source.
    """
    for clause in clauses:
        for focus in clause.denied:
            if whole and not any(_speaks_of(other, clause, focus) for other in others):
                continue
            closeness = [len(other.words & clause.words) + len(other.words & focus) for other in others]
            # Clauses are cut differently in a paraphrase, so any that is half as close as the closest will do.
            near = [
                (other, shared == max(closeness))
                for other, shared in zip(others, closeness, strict=True)
                if shared * 2 >= max(closeness) or other.words & focus
            ]
            if not any(
                other.denied or (closest and other.implies_denial and not clause.implies_denial)
                for other, closest in near
            ):
                return True
    return False


def _speaks_of(other: Clause, clause: Clause, focus: frozenset[str]) -> bool:
    shared = len(other.words & clause.words)
    return bool(shared) and (focus <= other.words or shared * 2 >= min(len(clause.words), len(other.words)) + 1)


def _clauses(text: str) -> list[Clause]:
    clauses = []
    for part in _CLAUSE.split(_IDIOM.sub(" ", _plain(text))):
        denied = [
            frozenset(content(part[match.end() :])[:_FOCUS] or content(part[: match.start()])[-_FOCUS:])
            for index, match in enumerate(_NEGATION.finditer(part))
            if not (index and _SECOND_HALF.fullmatch(match[0]))
        ]
        clauses.append(Clause(frozenset(content(part)), denied, bool(_IMPLIED.search(part))))
    return clauses


def _plain(text: str) -> str:
    return text.lower().replace("’", "'").replace("out of stock", "not in stock")
