"""Statements of which only one can be true at a time, such as an address.

The rules are narrow on purpose: retiring a true memory is worse than keeping an old one beside a newer.
"""

import re

from runner.formats.sentences import STATEMENTS
from runner.memory.facts import places
from runner.memory.facts.attributes import attributes_in
from runner.memory.facts.fact import Fact
from runner.memory.facts.language import folded, languages
from runner.memory.facts.statements import stated_in
from runner.memory.facts.values import EMAIL, are_different, has_contact, is_part_of, is_same_number

__all__ = ["Fact", "contradicts", "facts_in"]

_SPEAKER = re.compile(r"\s*(?:\[[^\]]{1,40}\]\s*)?([^\W\d][\w.-]{0,20}(?: [A-Z]\w{0,20})?)(?:: |：)")
_MAX_SENTENCE = 500


def facts_in(text: str) -> list[Fact]:
    lowered, in_any_language = folded(text), has_contact(text)
    likely = [language for language in languages() if in_any_language or language.is_triggered_by(lowered)]
    has_attributes = ("my " in lowered or "our " in lowered) and not languages()[0].has("pretence", text)
    if not likely and not has_attributes:
        return []
    whose = ""
    # "Update: ..." names no speaker.
    if (speaker := _SPEAKER.match(text)) and all(one.roles_of(speaker[1]) is None for one in languages()):
        whose, text = f"{speaker[1].lower()}: ", text[speaker.end() :]
    sentences = [piece.strip().rstrip(";；") for piece in STATEMENTS.split(text) if piece.strip()]
    found: dict[str, Fact] = {}
    for before, sentence in zip(["", *sentences], sentences, strict=False):
        if len(sentence) > _MAX_SENTENCE:
            continue
        facts = list(attributes_in(sentence)) if has_attributes else []
        for language in likely:
            if stated := list(stated_in(sentence, before, language)):
                facts += [] if language.has("pretence", text) else stated
                break
        for fact in facts:
            if not fact.has_ended or fact.subject not in found:
                found[fact.subject] = fact._replace(subject=whose + fact.subject)
    return list(found.values())


def contradicts(newer: Fact, value: str) -> bool:
    """Whether `newer` rules out an older fact on the same subject, which has this `value`."""
    if not value:
        return False
    if newer.instead_of:
        return contradicts(newer._replace(value=newer.instead_of, has_ended=True, instead_of=""), value)
    if EMAIL.fullmatch(newer.value):
        return (value.strip("<>").casefold() == newer.value.casefold()) == newer.has_ended
    if newer.subject.endswith(("phone", "landline")):
        return is_same_number(value, newer.value) == newer.has_ended
    if newer.has_ended:
        return is_part_of(newer.value, value) or places.is_within(value, newer.value)
    if newer.subject.endswith("address"):
        return places.is_elsewhere(value, newer.value, said_to_be_new=newer.said_to_be_new)
    if newer.subject.endswith(("postcode", "number", " id")):
        return re.sub(r"\W", "", value).casefold() != re.sub(r"\W", "", newer.value).casefold()
    return are_different(value, newer.value)
