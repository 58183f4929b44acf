"""Statements of which only one can be true at a time, such as an address.

The patterns are narrow on purpose: retiring a true memory is worse than keeping an old one beside a newer.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from runner.formats.sentences import STATEMENTS
from runner.search.content_words import content_words

_CLAUSE_BREAK = re.compile(r",? (?:and|but|because|so|though|although) (?=(?:my|our|i|we|please|it)\b)", re.I)
_SPEAKER = re.compile(r"\s*(?:\[[^\]]{1,40}\]\s*)?([A-Z][\w.-]{0,20}(?: [A-Z]\w{0,20})?): ")
_LABELS = {"update", "note", "correction", "ps", "fyi", "btw", "important", "news", "user", "customer", "also", "edit"}
_NOT_STATED = re.compile(
    r"\b(?:if|whether|wish|suppose|imagine|might|maybe|would|used to|said|says|thinks?|when|years? ago|not|never)\b"
    r"|n['’]t\b|[\"“]",
    re.I,
)
_CHANGE = re.compile(r"\b(?:now|new|changed|actually|correction|updated?|instead|these days)\b", re.I)
_NOT_A_VALUE = re.compile(
    r"(?:not|no|wrong|incorrect|right|correct|missing|broken|still|the same|the one|being|on (?:file|the|my|your)"
    r"|in (?:the|my|your)|(?:mis)?spel|below|above|what|where|hard|too|very|so|back|later|if|when|tomorrow|today"
    r"|that|this|it|to|how|because|about)\b",
    re.I,
)
_IS = r"(?:\s+is(?:\s+now|\s+actually)?|['’]s|\s+(?:has\s+)?changed\s+(?:from\s+.{1,80}?\s+)?to|\s*:)\s+"
_MY = r"\b(?:my|our|(?:the\s+)?(?=new\b))\s*(?:new\s+|current\s+|correct\s+)?"
_VALUE = r"(?P<value>.+)"
_I = r"\b(?:i|we)(?:['’](?:ve|m|re)|\s+(?:have|am|are))?(?:\s+(?:now|just|recently|currently|finally|since))*\s+"
# A proper name or a number, so that "I live in hope" is no address.
_PLACE = r"(?P<value>(?-i:[A-Z\d]).*)"
_OWNED = [
    re.compile(rf"{_MY}(?P<subject>[\w'’ -]{{2,40}}?){_IS}{_VALUE}", re.I),
    re.compile(rf"\b(?:change|update|changed|updated)\s+my\s+(?P<subject>[\w -]{{2,40}}?)\s+to\s+{_VALUE}", re.I),
]
_PHRASES = [
    (subject, re.compile(pattern, re.I))
    for subject, pattern in (
        ("address", rf"{_I}(?:live|living|reside)(?:\s+now)?\s+(?:at|in|on)\s+{_PLACE}"),
        ("address", rf"{_I}(?:moved|relocated)(?:\s+house|\s+home)?(?:\s+from\s+.{{1,60}}?)?\s+to\s+{_PLACE}"),
        ("address", rf"{_I}moved(?:\s+house|\s+home)?,?\s+(?:and\s+)?now\s+(?:live\s+)?(?:at|in)\s+{_PLACE}"),
        ("email", r"\buse\s+(?P<value>\S+@\S+)(?=\s+as\s+my\s+(?:new\s+)?e-?mail\b)"),
        ("employer", rf"{_I}(?:work|working|started working|started a new job)\s+(?:at|for)\s+{_PLACE}"),
        ("job", rf"{_I}(?:work|working)\s+as\s+{_VALUE}"),
        ("address", rf"\b(?:meine (?:neue )?(?:adresse|anschrift) (?:ist|lautet)|ich wohne(?: jetzt)? in)\s+{_VALUE}"),
        ("address", rf"\b(?:mon adresse est|ma nouvelle adresse est|mi (?:nueva )?dirección es)\s+{_VALUE}"),
        ("address", rf"(?:我的新?(?:地址|住址)是|我(?:现在)?住在|我搬到了?){_VALUE}"),
    )
]
_SAME_AS = {
    "home address": "address", "street address": "address", "postal address": "address",
    "mailing address": "address", "delivery address": "address", "shipping address": "address",
    "email address": "email", "e-mail": "email", "e-mail address": "email",
    "phone number": "phone", "telephone number": "phone", "number": "phone", "mobile number": "phone",
    "mobile": "phone", "cell": "phone", "cell number": "phone", "contact number": "phone", "telephone": "phone",
    "favourite color": "favourite colour",
    "zip code": "postcode", "date of birth": "birthday", "job title": "job", "full name": "name",
}  # fmt: skip
_SINGLE = re.compile(
    r"(?:\w+ )?(?:address|email|phone|name|surname|postcode|birthday|employer|job|time ?zone|size|username)"
    r"|(?:account|customer|member(?:ship)?|loyalty) (?:number|id)|preferred .+"
    r"|favou?rite (?!part|thing|bit|one|memory|moment|way|place|spot)\w+(?: \w+)?"
)
# A person has many of these, so a new one leaves the last one true.
_ONE_OF_MANY = re.compile(
    r"(?:old|previous|former|other|second|order|ticket|case|invoice|booking|parcel|tracking|reference|receipt|claim"
    r"|file|product|item|problem|question|issue)\b"
)
# What a value must begin with. "My phone is an iPhone 15" gives no number.
_SHAPES = {
    "email": re.compile(r"<?[\w.+'-]+@[\w-]+(?:\.[\w-]+)+>?"),
    "phone": re.compile(r"\+?(?:[ ().-]{0,2}\d){6,}"),
    "postcode": re.compile(r".*\d.*"),
    "number": re.compile(r".*\d.*"),
    "employer": re.compile(r"(?!\d+ |(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|Christmas|\d+(?:[:.]\d+)?[ap]m).+"),
    "name": re.compile(r"(?![a-z]+ed\b|[a-z]+ing\b)(?:[^\Wa-z].*|\S+(?: \S+){0,2}$)"),
    # "I moved to Premium" is about a subscription.
    "address": re.compile(
        r"(?!\D*\b(?:plan|tier|premium|pro|basic|plus|enterprise|gmail|outlook|windows|linux|mac|android|iphone)\b).+",
        re.I,
    ),
}
# Where the sentence goes on to something else, which must outlive the fact.
_ASIDE = re.compile(
    r",? (?:not|instead of|rather than|with (?:my|our)|who|which|where|because|but|since|please|from now on)\b"
    r"|, (?:I|my|our|we)\b| [-–—] "
)
_AFTER_A_NAME = re.compile(r"(?:,| and) (?=[a-z])")
_NOT_FOR_NOW = re.compile(
    r"\b(?:in (?:19|20)\d\d|years? ago|as a (?:child|kid|student)|temporar\w+"
    r"|for (?:this|that) (?:order|parcel|one))\b",
    re.I,
)
_MOVED = re.compile(r"\b(?:moved|relocated|neue|jetzt|nouvelle|nueva)\b|[搬新]|现在", re.I)
_FOR_POST = re.compile(r"\b(?:delivery|shipping|mailing|postal) address", re.I)
_LIVED_AT = re.compile(r"\b(?:live|living|reside|moved|relocated|home address)\b", re.I)


class Fact(NamedTuple):
    subject: str
    value: str
    words: str
    # One such as "my dog is ill" is no rival to "my dog is Rex", unless the person says that it has changed.
    replaces: bool
    said_to_be_new: bool


def facts_in(text: str) -> list[Fact]:
    speaker = _SPEAKER.match(text)
    whose = f"{speaker[1].lower()}: " if speaker and speaker[1].lower() not in _LABELS else ""
    found = {}
    for sentence in (piece.rstrip("\n;；") for piece in STATEMENTS.split(text)):
        if sentence.rstrip().endswith(("?", "？")) and not re.search(r"\b(?:change|update) my\b", sentence, re.I):
            continue
        for clause in _CLAUSE_BREAK.split(sentence[:500]):
            for fact in _stated(clause):
                found[fact.subject] = fact._replace(subject=whose + fact.subject)
    return list(found.values())


def _stated(clause: str) -> Iterator[Fact]:
    matches = [*((None, pattern) for pattern in _OWNED), *_PHRASES]
    for known, pattern in matches:
        match = pattern.search(clause)
        if not match or _NOT_STATED.search(clause[: match.start("value")]) or _NOT_A_VALUE.match(match["value"]):
            continue
        subject = known or " ".join(match["subject"].lower().replace("favorite", "favourite").split())
        subject = _SAME_AS.get(subject, subject)
        if not (value := _value_in(match["value"], subject)):
            continue
        words = clause[match.start() : match.start("value") + len(value)].strip()
        is_new = bool(_CHANGE.search(clause))
        replaces = bool(_SINGLE.fullmatch(subject) or (is_new and re.match(r"(?:the )?[A-Z\d$€£]", value)))
        is_exempt = _ONE_OF_MANY.match(subject) or _NOT_FOR_NOW.search(clause)
        yield Fact(subject, value, words, replaces and not is_exempt, is_new or bool(_MOVED.search(clause)))


def _value_in(rest: str, subject: str) -> str:
    """The start of the rest of a clause. Empty if that is not what such a subject can be."""
    value = _ASIDE.split(rest)[0].rstrip(" ,.!?。！")
    if re.match(r"\S*[A-Z]|\d\S* [A-Z]", value):
        value = _AFTER_A_NAME.split(value)[0]
    if shape := _SHAPES.get(subject.split()[-1]):
        return found[0] if (found := shape.match(value)) else ""
    return value


def contradicts(newer: Fact, value: str, words: str) -> bool:
    """Whether `newer` rules out an older fact on the same subject, which has this `value` and these `words`."""
    if newer.subject.endswith("address"):
        # A street may well be in the town, and parcels may go to another place than home.
        is_street = [bool(re.search(r"\d", one)) for one in (value, newer.value)]
        if is_street[0] != is_street[1] and not newer.said_to_be_new:
            return False
        if _FOR_POST.search(newer.words) and _LIVED_AT.search(words):
            return False
    # "Leeds" and "12 Elm Street, Leeds" can both be true.
    before, after = (set(content_words(one)) - {"now"} for one in (value, newer.value))
    return bool(before - after and after - before)
