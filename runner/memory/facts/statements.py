"""Finds where a person lives and works, their name, and how to reach them, in each language of vocabulary.toml."""

import re
from collections.abc import Iterator, Sequence

from runner.memory.facts import places
from runner.memory.facts.fact import Fact
from runner.memory.facts.language import Language, folded
from runner.memory.facts.values import EMAIL, PHONE, has_contact

# An address has commas in it, so several clauses can be one statement.
_MAX_CLAUSES = 4
# A clause after a fact that is no longer than this is a remark on it, and not a new subject.
_SHORT, _SHORT_UNSPACED = 28, 10
_MAX_WORDS_OF_A_NAME = 4
_YEAR_OR_QUOTE = re.compile(r"(?<![\d-])(?:19|20)\d\d(?![\d-])|[\"“„«「]")
_SAYS_NEW = frozenset({"new", "now", "henceforth", "changed", "moved", "moved_home", "hired"})
_OF_ANOTHER_SUBJECT = frozenset({"live", "moved", "moved_home", "work", "name"})
_SURELY_A_PHONE = re.compile(r"[+0(].*|(?:\d{3}[ .-]){1,2}\d{4}|\d{3} \d{3} \d{3}|1[3-9]\d{9}")
_AS_OR_AT = re.compile(r" (?:as|als|comme|como|come|at|bei|chez) .*")
_WITHIN_A_NAME = frozenset({"&", "of", "de", "la", "del", "van", "von", "der", "da", "di"})
_WELL_KNOWN_EMPLOYER = re.compile(
    "华为|腾讯|阿里巴巴|百度|小米|京东|美团|字节跳动|网易|微软|谷歌|台積電|楽天|ソニー|トヨタ"
)
# Without capitals, only its ending shows that a word is a name.
_UNSPACED_EMPLOYER = re.compile(
    rf"[^\W的家个個]{{2,10}}(?:公司|银行|銀行|医院|醫院|病院|大学|大學|集团|集團|会社)|{_WELL_KNOWN_EMPLOYER.pattern}"
)
_OCCUPATION = re.compile(
    r"(?!.*\b(?:as|on|in|for|to|i|my|hard|well|usual|team|volunteer)\b)[^\W\d]+(?:[ -][^\W\d]+){0,2}"
)
_RELATIVES = "mother|mum|mom|father|dad|parents|wife|husband|partner|sister|brother|son|daughter|boss|manager|landlord"
_SOMEONE_ELSE = re.compile(
    rf"(?:(?:[Aa]nd|[Bb]ut) )?(?:[Mm]y (?P<relative>(?:{_RELATIVES})(?: [A-Z]\w+)?)"
    r"|(?!(?:He|She|They|It|Who|That|This|There|Everyone|Someone|Nobody)\b)(?P<name>[A-Z][a-z]+(?: [A-Z][a-z]+)?))"
    r"(?:(?P<owns>['’]s)(?! moved)|['’]s)? (?(owns)|(?=(?:now |just |no longer |has |have )*(?:lives?|works?|moved)\b))"
)
_THIRD_PERSON = re.compile(r"\b(live|work)s\b")


def stated_in(sentence: str, before: str, language: Language) -> Iterator[Fact]:
    """The facts in one sentence. `before` is the sentence before it."""
    spans = language.clauses(sentence)
    clauses, first = [sentence[start:end] for start, end in spans], 0
    may_state = [has_contact(clause) or language.is_triggered_by(folded(clause)) for clause in clauses]
    while first < len(spans):
        for last in reversed(range(first, min(first + _MAX_CLAUSES, len(spans)))):
            words = sentence[spans[first][0] : spans[last][1]].strip().rstrip(".!?。！？।")
            if any(may_state[first : last + 1]) and (found := _of_anyone(words, language)):
                fact, roles = found
                is_question = sentence.rstrip().endswith(("?", "？", "؟")) and not {"ask", "changed"} <= roles
                earlier, later = clauses[:first], clauses[last + 1 : last + 2]
                is_limited = any(language.has("limits", clause, at_start=True) for clause in later)
                if not is_question and _stands(roles, before, earlier, [] if is_limited else later, language):
                    yield fact._replace(words=words, replaces=fact.replaces and not is_limited)
                first = last
                break
        first += 1


def _stands(
    roles: frozenset[str], before: str, earlier: Sequence[str], later: Sequence[str], language: Language
) -> bool:
    """Whether the sentence before a statement, and the clauses around it, leave it a fact about the speaker."""
    for clause in earlier:
        known = language.roles_of(clause)
        if "office" in known if known is not None else language.has("doubt", clause) or _YEAR_OR_QUOTE.search(clause):
            return False
    short = _SHORT_UNSPACED if language.is_unspaced else _SHORT
    if any(language.has("doubt", clause, at_start=len(clause) > short) for clause in later):
        return False
    if "me" in roles or ("my" in roles and "our" not in roles):
        return True
    # "The new number is ..." is about whoever or whatever was last spoken of.
    if language.has("others", earlier[-1] if earlier else before):
        return False
    last = next((one for one in reversed([before, *earlier]) if language.roles_of(one) is None), "")
    if not last:
        return True
    is_own = "our" in roles or ("address" not in roles and (language.has("me", last) or language.has("my", last)))
    return is_own and not language.has("others", last) and not language.has("doubt", last)


def _of_anyone(words: str, language: Language) -> tuple[Fact, frozenset[str]] | None:
    if found := _of_the_speaker(words, language):
        return found
    if language.code != "en" or not (other := _SOMEONE_ELSE.match(words)):
        return None
    rest = words[other.end() :]
    if not (
        found := _of_the_speaker("my " + rest if other["owns"] else "I " + _THIRD_PERSON.sub(r"\1", rest), language)
    ):
        return None
    (fact, roles), who = found, (other["relative"] or other["name"]).lower()
    # A person can have two sisters, and know two Toms.
    replaces = fact.replaces and (fact.said_to_be_new or fact.has_ended)
    return fact._replace(subject=f"{who}'s {fact.subject}", replaces=replaces), roles


def _of_the_speaker(words: str, language: Language) -> tuple[Fact, frozenset[str]] | None:
    text = re.sub(language.origin, "", words)
    value, roles = _value_and_roles(text, language)
    if not value or ("not" in roles and "ended" not in roles):
        return None
    if "when" in roles and not roles & {"moved", "moved_home", "changed", "hired", "ended", "new", "henceforth"}:
        return None
    if "request" in roles and not roles & {"use", "call", "changed"}:
        return None
    if language.has("doubt", value) or (language.has("doubt", text, at_start=True) and "me" not in roles):
        return None
    if re.match(r"(?:is|can|should|am|have|ist) (?:i|we|my|mein\w*)\b", text, re.I):
        return None
    is_said = bool(roles & {"my", "new", "changed"} or {"me", "name"} <= roles) and bool(
        roles & {"is", "changed"} or (language.implies_is and not roles & {"use", "call", "to"})
    )
    is_new, has_ended = bool(roles & _SAYS_NEW) and "earlier" not in roles, "ended" in roles
    if EMAIL.fullmatch(value) or PHONE.fullmatch(value):
        subject = _contact(value, roles, is_said)
        replaces = is_said or has_ended or bool(roles & {"henceforth", "now"})
    else:
        subject, value = _home_or_work(value, roles, is_said)
        replaces = True
    if not subject:
        return None
    if "office" in roles and not (subject == "address" and _has_moved_for_work(text, roles)):
        if not is_said:
            return None
        subject = f"work {subject}"
    origin = re.search(language.origin, words)
    old = origin and (EMAIL.search(origin[0]) or PHONE.search(origin[0]))
    return Fact(subject, value, words, replaces, is_new, has_ended, old[0] if old else ""), roles


def _has_moved_for_work(text: str, roles: frozenset[str]) -> bool:
    return bool(roles & {"moved", "moved_home"}) and text.endswith("for work")


def _value_and_roles(text: str, language: Language) -> tuple[str, frozenset[str]]:
    """What is left of a clause without the known words at either end, and the roles of those."""
    if contact := EMAIL.search(text) or PHONE.search(text):
        before, after = language.roles_of(text[: contact.start()]), language.roles_of(text[contact.end() :])
        if before is not None and after is not None:
            return contact[0], before | after
        if "@" in contact[0]:
            return "", frozenset()
    left, right = list(language.cuts_from_left(text)), list(language.cuts_from_right(text))
    if len(left) + len(right) == 2:
        return "", frozenset()
    # "New York" starts with a known word, and 华为 ends with one.
    for start, opening in left[-2:]:
        for end, closing in right[-2:]:
            name = text[start:end]
            is_place = len(name) > 2 - language.is_unspaced and places.is_well_known(name)
            if is_place or _WELL_KNOWN_EMPLOYER.fullmatch(name):
                return name, opening | closing
    (start, opening), (end, closing) = left[-1], right[-1]
    return text[start:end], opening | closing


def _contact(value: str, roles: frozenset[str], is_said: bool) -> str:
    is_email = "@" in value
    is_named = bool(roles & {"email", "address"}) if is_email else "phone" in roles
    # "Use 12345678 from now on" may give the number of an account.
    can_be_used = is_email or bool(_SURELY_A_PHONE.fullmatch(value)) or "me" in roles
    is_asked = ("use" in roles and can_be_used) or ("call" in roles and not is_email and "me" in roles)
    is_asked |= "call" in roles and not is_email and "henceforth" in roles
    is_own = bool(roles & {"me", "henceforth", "ended"})
    if roles & _OF_ANOTHER_SUBJECT or not ((is_named and is_said) or ((is_asked or is_named) and is_own)):
        return ""
    return "email" if is_email else "phone"


def _home_or_work(value: str, roles: frozenset[str], is_said: bool) -> tuple[str, str]:
    """The subject, which is empty if there is none, and the value."""
    if roles & {"email", "phone", "use", "call"}:
        return "", value
    if "name" in roles:
        return "name" if is_said and _is_a_name(value) else "", value
    if roles & {"work", "job"}:
        value = _AS_OR_AT.sub("", value)
        if {"work", "at"} <= roles and "job" not in roles:
            is_employer = _is_a_name(value) or _UNSPACED_EMPLOYER.fullmatch(value)
            return "employer" if is_employer and not places.is_well_known(value) else "", value
        is_job = "job" in roles and "me" in roles and (roles & {"work"} or roles.isdisjoint({"live", "to", "address"}))
        return "job" if is_job and _OCCUPATION.fullmatch(value) else "", value
    kind = places.kind_of(value)
    has_number = bool(re.match(r"\d{1,4}[A-Za-z]? \D", value))
    is_home = (
        (kind and "live" in roles)
        or (kind and "moved_home" in roles and ("to" in roles or (has_number and kind == "certain")))
        or (kind and {"moved", "to"} <= roles and (kind != "name" or "home" in roles))
        or (kind and "address" in roles and is_said and (kind != "name" or has_number))
    )
    return "address" if is_home else "", value


def _is_a_name(value: str) -> bool:
    words = [word for word in value.split() if word not in _WITHIN_A_NAME]
    is_capitalised = all(any(map(str.isupper, word[:2])) for word in words) and "," not in value
    is_something_else = re.search(r"day\b|Christmas|Easter|\d[AP]M|['’]s \w|Excel|Word\b|Python|Docs", value)
    return 0 < len(words) <= _MAX_WORDS_OF_A_NAME and is_capitalised and not is_something_else
