"""Cuts text into sentences, and picks those of an answer that state something."""

import json
import re

from runner.core.patterns import lazy_pattern
from runner.formats.sentences import CLAIMS

_FENCED = lazy_pattern(r"(```|~~~).*?(?:\1|\Z)", re.DOTALL)
_LINK = lazy_pattern(r"!?\[([^\[\]]*)\]\([^()]*\)")
# A reference such as [2] is not a number that the text states.
_MARKUP = lazy_pattern(r"\*+|__|`|[ \t]?\[\^?\d{1,3}(?:, ?\d{1,3})*\]")
_ITEM = lazy_pattern(r"\s*(?:[-*+•]\s+(?:\[[ xX]\]\s+)?|\d{1,2}[.)]\s+|\d{1,2}、)")
_HEADING = lazy_pattern(r"\s*#{1,6}\s+")
_RULE = lazy_pattern(r"[\s|:=-]*")
_UNSPACED = lazy_pattern(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_QUESTION = lazy_pattern(r"[?？؟][\"'”’»」)）]*$")
_HEDGE_OR_COURTESY = lazy_pattern(
    r"(?:i think|i believe|i guess|maybe|perhaps|it seems|i hope|hope (?:this|that)|(?:please )?let me know"
    r"|(?:please )?feel free|you're welcome|(?:i'm |i am |i'd be )?(?:happy|glad) to|have a (?:nice|good|great)"
    r"|(?:great|good) question|(?:best|kind) regards|if you have any (?:\w+ )?questions|sources?(?=:)"
    r"|ich glaube|ich denke|ich hoffe|vielleicht|vielen dank|danke|je pense|j'espère|peut-être|merci|n'hésitez pas"
    r"|creo que|quizás?|tal vez|espero que|gracias)\b|我认为|我觉得|也许|希望这|希望对|谢谢|感谢|如有其他",
    re.IGNORECASE,
)
# An apology or thanks, up to where the sentence may go on to state something.
_PREAMBLE = lazy_pattern(
    r"(?:(?:(?:i'm |i am )?(?:\w+ )?sorry|i apologi[sz]e|thanks?)\b[^,;:—]*[,;:—]?\s*(?:and |but )?)+", re.IGNORECASE
)
_NOT_KNOWING = lazy_pattern(
    r"\bi(?: do not| don't| did not| didn't| cannot| can't| could not| couldn't| was unable to| wasn't able to"
    r"|(?: am|'m) (?:unable|not able) to) (?:know|find|see|say|tell|answer|confirm|have (?:\w+ ){0,2}"
    r"(?:information|details|answer))|\bi(?: am|'m) not (?:sure|certain)|\b(?:i have|i found|there is) no information"
    r"|\b(?:documents?|documentation|sources?|passages?|context|information)(?: \w+){0,2} (?:do|does)(?: not|n't)"
    r" (?:say|mention|specify|state|contain|cover|include|provide)"
    r"|\bweiß (?:ich|es|das) (?:leider )?nicht|\bich weiß (?:leider )?nicht"
    r"|\b(?:ich|mir) (?:\w+ ){0,3}keine (?:informationen|angaben)"
    r"|\bje ne (?:sais|trouve) pas|\bje n'ai pas (?:trouvé|d'information)|\bno (?:lo )?sé\b|\bno tengo información"
    r"|\bno encuentro|我不知道|我不确定|我不清楚|我?没有找到|我无法(?:找到|回答|确定)|没有相关信息",
    re.IGNORECASE,
)
# It gives no address, number or promise, so there is nothing in it to check.
_REFERRAL = lazy_pattern(
    r"(?:please |you (?:can|could|may) )?(?:contact|ask|reach out to|get in touch with|check with) "
    r"(?:us|(?:(?:our|the|a) )?(?:(?:customer|support|service|care|team|staff|colleague)\b ?)+)"
    r"(?: ?directly)?(?: ?for (?:more |further )?(?:help|assistance|information|details))?[.!]?$",
    re.IGNORECASE,
)
# What follows "I don't know, but" is stated all the same.
_BUT = lazy_pattern(r"(?:[,;] (?:but|however,?|aber|mais|pero) |; |，但是?)", re.IGNORECASE)
_JSON_ESCAPE = lazy_pattern(r'\\["\\nrt]')
_SHORT = 15
# Short as it is, "It's free." states something.
_SHORT_STATEMENT = lazy_pattern(
    r"(?:(?:yes|no)\W+)?(?:it|they|we)(?:'s|'re| \w+(?:'t)?) "
    r"(?!(?:so )?(?:sorry|ok|okay|fine|here|done|glad|happy|you|it|that|not|so)\W*$)\w",
    re.IGNORECASE,
)
# It takes all its meaning from the question.
_YES_OR_NO = lazy_pattern(
    r"(?:yes|yeah|yep|no|nope|ja|nein|doch|oui|non|sí|(?:that's |that is )?(?:correct|incorrect))"
    r"(?:\s*[,.!—–-](?!\s*(?:i|thanks?)\b)|$)"
    r"|(?:we|you|it|they)(?: (?:do|does|did|can|is|are|will|have|has|may)|'s|'re)(?: ?not|n?'t)?[.!]?$"
    r"|(?:是的?|不是|对的?|可以的?|不可以|不行|能|不能|有的?|没有)(?:[，。！]|$)",
    re.IGNORECASE,
)
_SMALL_TALK = lazy_pattern(
    r"\W*(?:(?:hi|hello|hey)\W+)?(?:(?:can|could|will) you help(?: me)?|are you (?:still )?there"
    r"|(?:can|may) i ask(?: you)? (?:something|a question))(?:,? please)?\W*",
    re.IGNORECASE,
)


def is_unspaced(text: str) -> bool:
    """Whether much of it is in a script that puts no spaces between words."""
    return len(_UNSPACED.findall(text)) * 4 > len(text)


def result_text(result: object) -> str:
    """What a tool returned, as text to compare with. An escaped line break would join the word that follows it."""
    if isinstance(result, str):
        return result
    return _JSON_ESCAPE.sub(lambda escape: json.loads(f'"{escape[0]}"'), json.dumps(result, ensure_ascii=False))


def sentences(text: str) -> list[str]:
    """Its sentences, without Markdown's marks. A list item or a table row ends one, and a wrapped line does not."""
    found = (piece.strip() for block in _blocks(text) for piece in CLAIMS.split(block))
    return [sentence for sentence in found if any(map(str.isalnum, sentence))]


def claims_in(answer: str) -> list[str]:
    lines = _FENCED.sub("\n\n", answer).splitlines()
    # The row above a table's rule names its columns.
    stated = [
        "" if _HEADING.match(line) or ("|" in line and "-" in below and _RULE.fullmatch(below)) else line
        for line, below in zip(lines, [*lines[1:], ""], strict=False)
    ]
    return [claim for sentence in sentences("\n".join(stated)) if (claim := _claim(sentence))]


def statements_in(answer: str) -> list[str]:
    """Its sentences, however short, without questions, courtesies and "I don't know"."""
    found = (_stated_part(one.replace("’", "'")) for one in sentences(answer) if not _QUESTION.search(one))
    return [one for one in found if one and not _REFERRAL.match(one) and (_claim(one) or not _YES_OR_NO.match(one))]


def is_small_talk(question: str) -> bool:
    return bool(_SMALL_TALK.fullmatch(question))


def yes_or_no_in(answer: str, question: str) -> str:
    """The first sentence that says only yes or no, which no source's wording can bear out."""
    if is_small_talk(question):
        return ""
    for sentence in sentences(_FENCED.sub("\n\n", answer)):
        plain = _stated_part(sentence.replace("’", "'"))
        if _YES_OR_NO.match(plain) and not _QUESTION.search(plain) and not _claim(sentence):
            return sentence
    return ""


def _claim(sentence: str) -> str:
    if _QUESTION.search(sentence):
        return ""
    plain = _stated_part(sentence.replace("’", "'"))
    if _REFERRAL.match(plain):
        return ""
    sentence = sentence[len(sentence) - len(plain) :]
    if any(map(str.isdigit, plain)):
        return sentence
    # One character of Chinese says about as much as three letters.
    length = len(plain) + (0 if plain.isascii() else 2 * len(_UNSPACED.findall(plain)))
    says_enough = length > _SHORT or _SHORT_STATEMENT.match(plain)
    return sentence if says_enough and not plain.endswith((":", "：")) else ""


def _stated_part(text: str) -> str:
    while True:
        if preamble := _PREAMBLE.match(text):
            text = text[preamble.end() :]
        elif opening := _HEDGE_OR_COURTESY.match(text) or _NOT_KNOWING.search(text):
            but = _BUT.search(text, opening.end())
            text = text[but.end() :] if but else ""
        else:
            return text


def _blocks(text: str) -> list[str]:
    blocks: list[list[str]] = []
    continues = False
    for line in text.splitlines():
        line = line.lstrip("> \t")
        if _RULE.fullmatch(line):
            continues = False
            continue
        heading = _HEADING.match(line)
        mark = heading or _ITEM.match(line)
        is_row = line.startswith("|")
        line = _MARKUP.sub("", _LINK.sub(r"\1", line[mark.end() if mark else 0 :])).strip("| \t")
        # A short line that is followed by a capital was broken on purpose.
        if continues and not (mark or is_row or (len(blocks[-1][-1]) < 60 and line[:1].isupper())):
            blocks[-1].append(line)
        else:
            blocks.append([line])
        continues = not (heading or is_row)
    return [" ".join(lines) for lines in blocks]
