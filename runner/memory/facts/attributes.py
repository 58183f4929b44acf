"""Finds statements in English of the form "my X is Y", such as a favourite, a size or an account number."""

import re
from collections.abc import Iterator

from runner.memory.facts import places
from runner.memory.facts.fact import Fact
from runner.memory.facts.language import languages
from runner.memory.facts.values import EMAIL, PHONE
from runner.memory.periods import MONTHS

_CLAUSE_BREAK = re.compile(r",? (?:and|but|because|so|though|although) (?=(?:my|our|i|we|please|it)\b)", re.I)
_NOT_STATED = re.compile(r"\b(?:would|not|never|of)\b|n['’]t\b|[\"“]", re.I)
_CHANGE = re.compile(r"\b(?:now|new|changed?|actually|correction|updated?|instead|these days)\b", re.I)
_NOT_A_VALUE = re.compile(
    r"(?:not|no|wrong|incorrect|right|correct|missing|broken|still|the same|the one|being|on (?:file|the|my|your)"
    r"|in|at|by|with|near|from|(?:mis)?spel|below|above|what|where|hard|too|very|so|back|later|if|when|tomorrow|today"
    r"|that|this|it|to|how|because|about|also|always|often|never|really|quite|pretty|out|off|over|gone|sold|shut|open"
    r"|busy|full|empty|good|great|bad|nice|fine|cheap|expensive|unavailable|available|easy|long|short|common|rare"
    r"|different|private|(?:a )?secret|taken|invalid|late|ill|sick|dead|away|amazing|delicious|awful|unusual"
    r"|terrible)\b"
)
_IS = r"(?:\s+is(?:\s+now|\s+actually)?|['’]s|\s+(?:has\s+)?changed\s+(?:from\s+.{1,80}?\s+)?to|\s*:)\s+"
_MY = r"\b(?:my|our)\s+(?:new\s+|current\s+|correct\s+)?"
_OWNED = [
    re.compile(rf"{_MY}(?P<subject>[\w'’ -]{{2,40}}?){_IS}(?P<value>.+)", re.I),
    re.compile(r"\b(?:change|update|changed|updated)\s+my\s+(?P<subject>[\w -]{2,40}?)\s+to\s+(?P<value>.+)", re.I),
]
_SAME_AS = {
    "shipping address": "delivery address", "mailing address": "postal address",
    "favourite color": "favourite colour", "zip code": "postcode", "date of birth": "birthday", "full name": "name",
    "last name": "surname", "timezone": "time zone", "boss": "manager", "gp": "doctor", "home number": "landline",
    "home phone": "landline", "home phone number": "landline", "landline number": "landline",
}  # fmt: skip
_NAME = r"(?![a-z]{2,}ed\b|[a-z]+ing\b)(?:[^\Wa-z].*|\S+(?: \S+){0,2}$)"
_PROPER_NAME = r"(?:the |an? )?[A-Z].*"
_HAS_DIGIT = r"\S*(?: \S*)?\d.*"
# The subjects that have one value, and what that must look like. "My dentist is rude" names no dentist.
_SHAPES = [
    (re.compile(subject), re.compile(shape))
    for subject, shape in (
        (r"(?:(?:first|middle|family|legal|company|business|display) )?name|surname|username", _NAME),
        (r"favou?rite (?:sport|hobby|pastime|activity)", rf"[a-z]+ing$|{_NAME}"),
        (r"favou?rite (?!part|thing|bit|one|memory|moment|way|place|spot)\w+(?: \w+)?|preferred .+", _NAME),
        (r"postcode|(?:account|customer|member(?:ship)?|loyalty|passport) (?:number|id)", _HAS_DIGIT),
        (r"(?:delivery|billing|postal) address", r".+"),
        (r"(?:personal|billing|school) e-?mail(?: address)?", EMAIL.pattern),
        (r"landline", PHONE.pattern),
        (r"birthday", rf"(?=.*\d).*(?:{'|'.join(MONTHS)}).*"),
        (r"time zone", _PROPER_NAME),
        (r"(?:\w+ )?size", r"(?:an? )?(?:\d.*|X*[SML]$|small$|medium$|large$)"),
    )
]
# A person can have several of these, so one is replaced only when they say that it has changed.
_REPLACED_IF_NEW = [
    (re.compile(subject), re.compile(shape))
    for subject, shape in (
        (r"manager|doctor|dentist|landlord|accountant|bank|car|plan|provider|insurer|gym|school", _PROPER_NAME),
        (r"budget|rent|salary|weight|age|pin|room number|flat number|desk|extension", r"[$€£]?\d.*"),
    )
]
# Where the sentence goes on to something else, which must outlive the fact.
_ASIDE = re.compile(
    r",? (?:not|instead of|rather than|with (?:my|our)|who|which|where|because|but|since|please|from now on)\b"
    r"|, (?:I|my|our|we)\b| [-–—] | (?:now|these days)\W*$"
)
_AFTER_A_NAME = re.compile(r"(?:,| and) (?=[a-z])")
_IN_ONE_CASE = re.compile(r"\b(?:(?:in|at|for|from|by|on) (?:the |a )?\w+)$")


def attributes_in(sentence: str) -> Iterator[Fact]:
    if sentence.rstrip().endswith("?") and not re.search(r"\byou (?:please )?(?:change|update) my\b", sentence, re.I):
        return
    english = languages()[0]
    for clause in _CLAUSE_BREAK.split(sentence):
        for match in filter(None, (pattern.search(clause) for pattern in _OWNED)):
            lead_in = sentence[: sentence.index(clause) + match.start()]
            roles = english.roles_of(lead_in)
            is_in_doubt = english.has("doubt", lead_in) if roles is None else "office" in roles
            if is_in_doubt or _NOT_STATED.search(clause[: match.start()]) or _NOT_A_VALUE.match(match["value"]):
                continue
            subject = " ".join(match["subject"].lower().replace("favorite", "favourite").split())
            subject, value = _SAME_AS.get(subject, subject), _value_in(match["value"])
            is_new = bool(_CHANGE.search(clause))
            shape = next((shape for known, shape in (*_SHAPES, *_REPLACED_IF_NEW) if known.fullmatch(subject)), None)
            if not shape or not shape.match(value) or english.has("doubt", value.removeprefix("on ")):
                continue
            if subject.endswith(" address") and "mail " not in subject and not places.kind_of(value):
                continue
            # "My favourite restaurant is Lupe in Rome" leaves the one at home.
            is_general = subject.endswith(("address", "birthday")) or not _IN_ONE_CASE.search(value)
            replaces = is_general and (is_new or any(known.fullmatch(subject) for known, _ in _SHAPES))
            words = clause[match.start() : match.start("value") + len(value)].strip()
            yield Fact(subject, value, words, replaces, is_new)


def _value_in(rest: str) -> str:
    value = _ASIDE.split(rest)[0].rstrip(" ,.!?")
    return _AFTER_A_NAME.split(value)[0] if re.match(r"\S*[A-Z]|\d\S* [A-Z]", value) else value
